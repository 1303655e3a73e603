//! A reply, what it answers, and how long it may take.

use std::ops::Range;
use std::time::Duration;

use crate::config::{ConfigError, Key, Time};

/// The two timeouts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience {
    pub timeout: Duration,
    pub silence: Option<Duration>,
}

/// What a reply answers.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    /// Nothing: the system speaks first.
    Nothing,
    /// These bytes, and then the barrier if there is one.
    Message(&'a [u8]),
    /// The closing of our side. The reply ends when the system closes its own.
    Close,
}

/// One reply. It is reused, so that a step need not allocate.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub bytes: Vec<u8>,
    /// Where in the bytes each frame is.
    pub frames: Vec<Range<usize>>,
    /// It is the one frame that was due.
    pub single: bool,
    /// The output for the closing that ended it.
    pub closed: Option<String>,
}

impl Reply {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.frames.clear();
        self.single = false;
        self.closed = None;
    }

    pub fn frames(&self) -> impl Iterator<Item = &[u8]> {
        self.frames.iter().map(|range| &self.bytes[range.clone()])
    }

    /// Whether the system closed the connection without a word.
    pub fn is_only_closed(&self) -> bool {
        self.closed.is_some() && self.bytes.is_empty()
    }
}

impl Patience {
    pub const USUAL: Self = Self { timeout: Duration::from_secs(2), silence: None };

    /// With the overrides of the table at `key`.
    pub fn with(
        self,
        timeout: Option<Time>,
        silence: Option<Time>,
        key: &Key,
    ) -> Result<Self, ConfigError> {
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
