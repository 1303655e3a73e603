//! What can go wrong while talking to a system.

use std::io;
use std::time::Duration;

use humantime::format_duration;
use myhill_core::sul::Fault;

use crate::exchange::Exchange;
use crate::text::excerpt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The cause of a [`Fault`], without its place and the bytes that passed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cancelled, or out of time")]
    Interrupted,
    #[error("no complete reply within {}", format_duration(*.0))]
    NoReply(Duration),
    /// The reply began, but did not end.
    #[error("no complete reply within {}", format_duration(*.0))]
    Unfinished(Duration),
    /// The system missed the timeout, and was then seen to be alive.
    #[error("no complete reply within {}, but {evidence}", format_duration(*limit))]
    Alive { limit: Duration, evidence: String, fix: String },
    #[error("{what} within {}", format_duration(*.limit))]
    Timeout { what: String, limit: Duration },
    #[error("the system closed the connection")]
    Closed,
    #[error("the program ended before it had read any input")]
    EndedEarly,
    #[error("the system sent more than was expected: {}", excerpt(.0))]
    Unread(Vec<u8>),
    #[error("a reply came {when}; left over: {}", excerpt(bytes))]
    Late { when: String, fix: String, bytes: Vec<u8> },
    #[error("the reply is longer than the limit of {0} bytes")]
    TooLong(usize),
    #[error("{0}")]
    Failed(String),
    /// Something that no retry will mend.
    #[error("{0}")]
    Unusable(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rustix::io::Errno> for Error {
    fn from(errno: rustix::io::Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl Error {
    /// The fault at `place`. `reports` tell how the processes involved are doing.
    pub fn fault(&self, place: &str, exchange: &Exchange, reports: &str) -> Fault {
        let mut message = format!("{place}: {self}");
        // A last word before an exit, or the start of a reply whose rest came late.
        if matches!(self, Self::Closed | Self::EndedEarly | Self::Unread(_) | Self::Late { .. })
            && !exchange.earlier.is_empty()
        {
            message += &format!("\n  earlier:  {}", excerpt(&exchange.earlier));
        }
        if !(exchange.sent.is_empty() && exchange.received.is_empty()) {
            message += &format!("\n  sent:     {}", excerpt(&exchange.sent));
            message += &format!("\n  received: {}", excerpt(&exchange.received));
        }
        message += reports;
        if let Some(hint) = self.hint() {
            message += &format!("\n  hint: {hint}");
        }
        let retry = !matches!(self, Self::Interrupted | Self::Unusable(_));
        Fault { message, retry, incident: None }
    }

    /// Whether the system let a timeout pass without a sign of life.
    pub fn is_stall(&self) -> bool {
        matches!(self, Self::NoReply(_) | Self::Timeout { .. })
    }

    fn hint(&self) -> Option<&str> {
        Some(match self {
            Self::NoReply(_) => {
                "check the terminator, and that the system flushes its output; \
                 if it is slow, raise `reply.timeout`; if silence is an answer, set `reply.silence`"
            }
            Self::Unfinished(_) => "[reply] says where a reply ends; these bytes did not end one",
            Self::Closed => "if closing is part of its behaviour, set `reply.closed`",
            Self::EndedEarly => "check its arguments; it must read its inputs on stdin",
            Self::Unread(_) => {
                "these bytes would shift every later output; a banner or a first prompt needs `reply.greeting`, \
                 and a reply of several frames `reply.until`, `prompt` or `barrier`"
            }
            Self::Late { fix, .. } | Self::Alive { fix, .. } => fix,
            Self::TooLong(_) => "if such replies are right, raise `reply.limit`",
            _ => return None,
        })
    }
}

/// A limit to suggest for something that took `delay`.
pub(crate) fn roomy(delay: Duration) -> String {
    format!("\"{}ms\"", (2 * delay.as_millis()).next_multiple_of(10).max(10))
}
