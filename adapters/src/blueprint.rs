//! A checked description of a system.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::acceptor::{self, Acceptor};
use crate::adapter::{self, Adapter};
use crate::config::{self, Config, ConfigError, Key};
use crate::host::{Server, Site};
use crate::input::Input;
use crate::template::Scope;
use crate::transport::Scopes;
use crate::verdict::{NoVerdict, Table, Verdict};
use crate::{identity, pattern};

/// A checked description of a system, from which its copies are made. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Blueprint {
    plan: Plan,
    site: Arc<Site>,
    verdicts: Arc<Table<String>>,
    identity: Arc<str>,
    has_hard_reset: bool,
}

#[derive(Clone, Debug)]
enum Plan {
    Stepwise(Arc<adapter::Plan>),
    WholeWord(Arc<acceptor::Plan>),
}

impl Blueprint {
    /// Checks `config`, whose relative paths start at `base_dir`. It starts nothing.
    pub fn new(config: &Config, base_dir: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let (system, key) = (&config.system, Key::new("system"));
        key.at_most_one(&[
            ("subprocess", system.subprocess.is_some()),
            ("tcp", system.tcp.is_some()),
            ("serial", system.serial.is_some()),
            ("acceptor", system.acceptor.is_some()),
        ])?;
        let directory = Path::new(".").join(base_dir);
        let directory = directory.canonicalize().map_err(|error| {
            key.error(format!("cannot work in {}: {error}", directory.display()))
        })?;

        let mut command = Scope::from(["tmp".to_owned()]);
        let mut server = None;
        if config.server != config::Server::default() {
            command.insert("port".to_owned());
            server = Some(Server::new(&config.server, &command)?);
        }
        let mut place = command.clone();
        if let Some(ready) = server.as_ref().and_then(|server| server.ready.as_ref()) {
            pattern::declare(ready, &mut place);
        }
        let scopes = Scopes { command: &command, place: &place };
        let plan = match &system.acceptor {
            Some(acceptor) => {
                Plan::WholeWord(Arc::new(acceptor::Plan::new(config, acceptor, &scopes)?))
            }
            None => Plan::Stepwise(Arc::new(adapter::Plan::new(config, &scopes)?)),
        };

        let config::Verdicts { accept, reject, dont_care } = &config.verdicts;
        let verdicts = Table::new([accept, reject, dont_care], &Key::new("verdicts"))?;
        let identity = identity::of_system(config, &directory);
        // A placeholder can stand in almost any string.
        let needs_tmp = server.is_some() || format!("{config:?}").contains("{{tmp");
        let scripted = config.reset != config::Reset::default();
        Ok(Self {
            has_hard_reset: system.acceptor.is_none() && (needs_tmp || scripted),
            plan,
            site: Arc::new(Site { directory, needs_tmp, server }),
            verdicts: Arc::new(verdicts),
            identity: identity.into(),
        })
    }

    /// An adapter for the given copy of a stepwise system. It starts nothing before its first reset.
    ///
    /// # Panics
    ///
    /// If the system [is whole-word](Self::is_whole_word).
    pub fn adapter(&self, copy: usize, cancel: Arc<AtomicBool>) -> Adapter {
        let plan = self.stepwise().expect("a whole-word system has acceptors, not adapters");
        Adapter::new(Arc::clone(plan), &self.site, copy, cancel)
    }

    /// An acceptor for a whole-word system. All copies are alike.
    ///
    /// # Panics
    ///
    /// Unless the system [is whole-word](Self::is_whole_word).
    pub fn acceptor(&self, cancel: Arc<AtomicBool>) -> Acceptor {
        match &self.plan {
            Plan::WholeWord(plan) => Acceptor::new(Arc::clone(plan), &self.site, cancel),
            Plan::Stepwise(_) => panic!("a stepwise system has adapters, not acceptors"),
        }
    }

    /// The names of the inputs. An input's number is its position here.
    pub fn input_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.inputs().iter().map(|input| input.name.as_str())
    }

    /// Whether the system answers once for each word, rather than once for each input.
    pub fn is_whole_word(&self) -> bool {
        self.stepwise().is_none()
    }

    /// Whether [`Adapter::run`] sends a whole word before it reads the replies.
    pub fn pipelines(&self) -> bool {
        self.stepwise().is_some_and(|plan| plan.pipeline)
    }

    /// Whether a hard reset may clear what the usual one leaves behind.
    pub fn has_hard_reset(&self) -> bool {
        self.has_hard_reset
    }

    /// Whether the job says which outputs accept and reject.
    pub fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    /// Whether [`Verdict::DontCare`] can occur.
    pub fn has_dont_care(&self) -> bool {
        match &self.plan {
            Plan::Stepwise(_) => self.verdicts.has_dont_care(),
            Plan::WholeWord(plan) => plan.codes.has_dont_care(),
        }
    }

    /// What an output of a stepwise system says of the word so far.
    pub fn verdict(&self, output: &str) -> Result<Verdict, NoVerdict> {
        self.verdicts.get(output).ok_or_else(|| NoVerdict(output.to_owned()))
    }

    /// Whether `output`, once given, is the answer to every input until the next reset.
    pub fn is_final(&self, output: &str) -> bool {
        self.finals().iter().any(|name| name == output)
    }

    /// All final outputs: those that the job lists, and `CLOSED` where a connection stays so.
    pub fn finals(&self) -> &[String] {
        self.stepwise().map_or(&[], |plan| &plan.finals)
    }

    /// Whether all the outputs with this verdict are final, and there are some.
    pub fn is_final_verdict(&self, verdict: Verdict) -> bool {
        let outputs = self.verdicts.answers(verdict);
        outputs.is_some_and(|outputs| {
            !outputs.is_empty() && outputs.iter().all(|output| self.is_final(output))
        })
    }

    /// Whether the system's frames are better shown in hex than as text.
    pub fn is_binary(&self) -> bool {
        self.stepwise().is_some_and(|plan| plan.reader.namer.binary)
    }

    /// The settings that decide the system's answers, one on each line: no deadline and no input.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// A text that changes whenever what is done for `input` does.
    pub fn input_identity(&self, input: usize) -> String {
        let Input { message, connection, patience, .. } = &self.inputs()[input];
        let mut identity = message.as_ref().map_or_else(|| "close".to_owned(), ToString::to_string);
        if let Some(name) = self.stepwise().and_then(|plan| plan.connections[*connection].as_ref())
        {
            identity += &format!(" on {name}");
        }
        if let Some(silence) = patience.silence {
            identity += &format!(" silent after {}", humantime::format_duration(silence));
        }
        identity
    }

    /// The deadline for the reply to `input`, and the wait after which silence is its output.
    pub fn timeouts(&self, input: usize) -> (Duration, Option<Duration>) {
        let patience = self.inputs()[input].patience;
        (patience.timeout, patience.silence)
    }

    /// What no other job may use at the same time, as `tcp:ADDRESS` or `serial:PATH`.
    pub fn resources(&self) -> Vec<String> {
        self.stepwise().map_or_else(Vec::new, |plan| plan.transport.resources(&self.site.directory))
    }

    /// The address or serial path that the job lists for this copy alone.
    pub fn place(&self, copy: usize) -> Option<String> {
        let listed = copy < self.max_copies()?;
        listed.then_some(self.stepwise()?.transport.title(copy, &Default::default()))
    }

    /// How many independent copies of the system there can be; `None` for any number.
    pub fn max_copies(&self) -> Option<usize> {
        self.stepwise()?.transport.copies()
    }

    fn stepwise(&self) -> Option<&Arc<adapter::Plan>> {
        match &self.plan {
            Plan::Stepwise(plan) => Some(plan),
            Plan::WholeWord(_) => None,
        }
    }

    fn inputs(&self) -> &[Input] {
        match &self.plan {
            Plan::Stepwise(plan) => &plan.inputs,
            Plan::WholeWord(plan) => &plan.inputs,
        }
    }
}
