//! What a system answers, and how it can fail to.

use std::borrow::Cow;

/// What a system did for one input. Text and `bool` convert into it.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    /// What the model shows for it.
    pub symbol: Symbol<'a>,
    /// Whether it answers every later input too, until the reset. Nothing is then sent behind it,
    /// so this must hold wherever the same symbol comes.
    pub is_final: bool,
    /// Whether it rests on a wait that ran out before the timeout, so that a reply may yet come.
    pub is_silence: bool,
    /// The crash or the hang that it stands for. It enters the model only if it repeats.
    pub incident: Option<Incident>,
}

/// An output of a transducer, or the verdict of an acceptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol<'a> {
    /// The output of this name.
    Named(Cow<'a, str>),
    /// Whether the word so far is accepted.
    Verdict(bool),
    /// Either verdict would do.
    DontCare,
}

impl<'a> From<Symbol<'a>> for Answer<'a> {
    fn from(symbol: Symbol<'a>) -> Self {
        Self { symbol, is_final: false, is_silence: false, incident: None }
    }
}

impl<'a> From<&'a str> for Answer<'a> {
    fn from(name: &'a str) -> Self {
        Symbol::Named(name.into()).into()
    }
}

impl From<String> for Answer<'_> {
    fn from(name: String) -> Self {
        Symbol::Named(name.into()).into()
    }
}

impl From<bool> for Answer<'_> {
    fn from(accepted: bool) -> Self {
        Symbol::Verdict(accepted).into()
    }
}

/// A crash or a hang of the system itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    /// What happened.
    pub kind: IncidentKind,
    /// A first line with the signal, the exit status or the wait, then the end of its stderr.
    pub detail: String,
}

/// The sorts of [`Incident`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::FromRepr)]
#[repr(u8)]
pub enum IncidentKind {
    /// The program brought about its own end. One sighting is a finding.
    Crash = 1,
    /// It was ended by a signal that others send too, such as SIGKILL. It counts if it recurs.
    Kill = 2,
    /// It stopped answering. A lost reply looks the same, so it counts if it recurs.
    Hang = 3,
    /// An input got no answer for any other reason. It never enters the model.
    Fault = 4,
}

/// A failure to get an answer. It is never learned as behaviour.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What was sent and received, and what went wrong.
    pub message: String,
    /// Whether another try, from a hard reset, might succeed.
    pub retry: bool,
    /// For a reset: the crash or the hang that the word before it has left behind.
    pub incident: Option<Incident>,
}

impl Fault {
    /// A fault that is worth another try.
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), retry: true, incident: None }
    }
}
