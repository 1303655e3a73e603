//! A response, what it answers, and how long it may take.

use std::ops::Range;
use std::time::Duration;

use crate::config::{Checked, Key, Time};
use crate::process::Exit;

/// The deadline for a response, and the wait after which silence is one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    pub timeout: Duration,
    pub silence: Option<Duration>,
}

/// What a reply answers.
#[derive(Clone, Copy)]
pub(crate) enum Stimulus<'a> {
    /// Nothing: the system speaks first.
    Nothing,
    /// These bytes, and then the barrier if there is one.
    Message(&'a [u8]),
    /// The closing of our side. The reply ends when the system closes its own.
    Close,
}

/// How a response ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Outcome {
    /// With the one frame that was due.
    Frame,
    /// As the job says that it ends, after any number of frames.
    #[default]
    Frames,
    /// Nothing came within `silence`.
    Silence,
    /// The system closed the connection.
    Closed,
    /// The program ended.
    Exited(Exit),
}

/// What the system did for one stimulus. It is reused, so that a step need not allocate.
#[derive(Debug, Default)]
pub(crate) struct Response {
    /// The bytes as they came.
    pub wire: Vec<u8>,
    /// The decoded frames end to end, and where each is.
    content: Vec<u8>,
    frames: Vec<Range<usize>>,
    pub outcome: Outcome,
}

impl Response {
    /// Starts a new response.
    pub fn clear(&mut self, outcome: Outcome) {
        self.wire.clear();
        self.content.clear();
        self.frames.clear();
        self.outcome = outcome;
    }

    pub fn push(&mut self, frame: &[u8]) {
        self.frames.push(self.content.len()..self.content.len() + frame.len());
        self.content.extend(frame);
    }

    pub fn frames(&self) -> impl Iterator<Item = &[u8]> {
        self.frames.iter().map(|range| &self.content[range.clone()])
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.outcome, Outcome::Closed | Outcome::Exited(_))
    }
}

impl Timeouts {
    pub const DEFAULT: Self = Self { timeout: Duration::from_secs(2), silence: None };

    /// With the overrides of the table at `key`.
    pub fn with(self, timeout: Option<Time>, silence: Option<Time>, key: &Key) -> Checked<Self> {
        let timeout = timeout.map_or(self.timeout, |time| time.0);
        let silence = silence.map(|time| time.0).or(self.silence);
        key.at("timeout").require(!timeout.is_zero(), "a timeout must be longer than 0")?;
        key.at("silence").require(
            silence.is_none_or(|silence| !silence.is_zero() && silence < timeout),
            "`silence` must be longer than 0 and shorter than `timeout`",
        )?;
        Ok(Self { timeout, silence })
    }
}
