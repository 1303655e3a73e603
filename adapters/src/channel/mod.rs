//! Channels move bytes or messages. Each sort is one file, and one line in [`transport`].

mod serial;
mod stream;
mod subprocess;
mod tcp;
mod terminal;

use std::fmt::Debug;

use std::path::Path;

pub(crate) use stream::feed;

use crate::config::{Checked, Key, System};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::{Host, Process};
use crate::template::{Scope, Template, Values};

/// Opens channels to the copies of a system.
pub(crate) trait Transport: Debug + Send + Sync {
    /// Makes one attempt to open a channel to the given copy.
    fn open(&self, copy: usize, host: &mut Host, deadline: &Deadline) -> Result<Box<dyn Channel>>;

    /// The address or command of a copy, for messages.
    fn title(&self, copy: usize, values: &Values) -> String;

    /// How many copies there are; `None` for any number.
    fn copies(&self) -> Option<usize> {
        None
    }

    /// What no other job may use at the same time. Relative paths start at `directory`.
    fn resources(&self, _directory: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Fails if something else stands where the job's own server is about to.
    fn check_vacant(&self, _copy: usize, _deadline: &Deadline) -> Result<()> {
        Ok(())
    }

    /// Whether it is a wire: the system does not notice a channel's opening or closing, old bytes can
    /// come over a new channel, and the channel may vanish while the system restarts.
    fn is_wire(&self) -> bool {
        false
    }
}

/// How a wait for bytes ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrival {
    /// Part of a stream came, for the codec to cut into frames.
    Data,
    /// One whole message came, which is a frame.
    Message,
    /// Nothing came in time.
    Nothing,
    /// The system will send no more.
    Closed,
}

/// An open, two-way path to the system.
pub(crate) trait Channel: Send {
    /// Sends the start of `bytes`, and tells how many. 0 means that there is something to receive
    /// first, which may be the close.
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize>;

    /// Appends what arrives to `inbox`. Without a deadline it does not wait.
    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Option<&Deadline>) -> Result<Arrival>;

    /// Tells the system that no more will be sent.
    fn finish(&mut self) {}

    /// Prepares for a close that the device does not notice, and tells whether that worked.
    fn detach(&mut self) -> bool {
        false
    }

    fn set_line(&mut self, _line: Line, _level: bool) -> Result<()> {
        Err(Error::Unusable("only a serial port has control lines".into()))
    }

    /// How many of the bytes sent the system left unread when it closed the channel, if that is known.
    fn left_unread(&self) -> Option<u64> {
        None
    }

    /// The process that is the system.
    fn process(&self) -> Option<&Process> {
        None
    }
}

/// What a serial port can signal beside bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Line {
    Dtr,
    Rts,
    Break,
}

/// The placeholders that a transport may use.
pub(crate) struct Scopes<'a> {
    /// In a command.
    pub command: &'a Scope,
    /// In an address or a path: also those read from the server's output.
    pub place: &'a Scope,
}

/// The transport that `system` names, and its terminator.
pub(crate) fn transport<'a>(
    system: &'a System,
    scopes: &Scopes,
) -> Checked<(Box<dyn Transport>, &'a Option<String>)> {
    let key = Key::new("system");
    Ok(if let Some(config) = &system.subprocess {
        (
            Box::new(subprocess::SubprocessTransport::new(config, scopes, &key.at("subprocess"))?),
            &config.terminator,
        )
    } else if let Some(config) = &system.tcp {
        (Box::new(tcp::TcpTransport::new(config, scopes, &key.at("tcp"))?), &config.terminator)
    } else if let Some(config) = &system.serial {
        (
            Box::new(serial::SerialTransport::new(config, scopes, &key.at("serial"))?),
            &config.terminator,
        )
    } else {
        return Err(key.error(
            "name the system with [system.subprocess], [system.tcp], [system.serial] or [system.acceptor]",
        ));
    })
}

/// The addresses or paths of the copies; never empty.
#[derive(Debug)]
struct Endpoints(Vec<Template>);

impl Endpoints {
    /// From a table's key for `one` place or its key for `many`. `check` sees those without
    /// placeholders.
    fn new(
        one: (&str, Option<&str>),
        many: (&str, &[String]),
        scope: &Scope,
        key: &Key,
        check: impl Fn(&str, &Key) -> Checked<()>,
    ) -> Checked<Self> {
        key.at_most_one(&[(one.0, one.1.is_some()), (many.0, !many.1.is_empty())])?;
        let listed =
            many.1.iter().enumerate().map(|(index, place)| (&**place, key.at(many.0).at(index)));
        let mut places = Vec::new();
        for (source, key) in one.1.map(|place| (place, key.at(one.0))).into_iter().chain(listed) {
            let place = Template::text(source, scope, &key)?;
            key.require(!places.contains(&place), "this is listed twice")?;
            if place.is_fixed() {
                check(source, &key)?;
            }
            places.push(place);
        }
        key.require(!places.is_empty(), &format!("`{}` is missing", one.0))?;
        Ok(Self(places))
    }

    fn get(&self, copy: usize, values: &Values) -> String {
        String::from_utf8_lossy(&self.0[copy % self.0.len()].render(values)).into_owned()
    }

    /// Those that are the same for every job, unlike one that a job's own server chose.
    fn fixed(&self) -> impl Iterator<Item = String> {
        let copies = (0..self.0.len()).filter(|&copy| self.0[copy].is_fixed());
        copies.map(|copy| self.get(copy, &Values::new()))
    }

    fn copies(&self) -> Option<usize> {
        self.0.iter().any(Template::is_fixed).then_some(self.0.len())
    }
}
