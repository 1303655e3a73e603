//! How a process ends.

use std::fmt;

use myhill_core::sul::IncidentKind;
use rustix::process::Signal;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

/// The signals by which others stop a process.
const KILLS: [(Signal, &str); 4] =
    [(Signal::KILL, "KILL"), (Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::HUP, "HUP")];

/// The usual signals of a crash.
const CRASHES: [(Signal, &str); 8] = [
    (Signal::SEGV, "SEGV"),
    (Signal::ABORT, "ABRT"),
    (Signal::BUS, "BUS"),
    (Signal::FPE, "FPE"),
    (Signal::ILL, "ILL"),
    (Signal::TRAP, "TRAP"),
    (Signal::PIPE, "PIPE"),
    (Signal::SYS, "SYS"),
];

impl Exit {
    /// Reads a status of 128 + n as a shell means it: its command was killed by signal n.
    pub fn through_shell(self) -> Self {
        match self {
            Self::Code(code @ 129..=159) => Self::Signal(code - 128),
            other => other,
        }
    }

    /// The sort of incident that it is, unless the job expects it.
    pub fn kind(self) -> IncidentKind {
        let is_kill = KILLS.iter().any(|(signal, _)| self == Self::Signal(signal.as_raw()));
        if is_kill { IncidentKind::Kill } else { IncidentKind::Crash }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(number) => {
                write!(f, "was killed by signal {number}")?;
                let known =
                    KILLS.iter().chain(&CRASHES).find(|(signal, _)| signal.as_raw() == number);
                known.map_or(Ok(()), |(_, name)| write!(f, " (SIG{name})"))
            }
        }
    }
}
