//! Waiting that ends on time, or when the job is interrupted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, Timespec, poll};
use rustix::io::Errno;

use crate::error::{Error, Result};

/// The longest that a wait goes without looking at the cancel flag.
const SLICE: Duration = Duration::from_millis(50);

/// What ends every wait early, with a fault.
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    /// Set to cancel the job.
    pub cancel: Arc<AtomicBool>,
    /// When the job's time is up.
    pub deadline: Option<Instant>,
}

/// The end of a wait.
#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    start: Instant,
    pub limit: Duration,
    pub interrupt: &'a Interrupt,
}

impl<'a> Deadline<'a> {
    pub fn after(limit: Duration, interrupt: &'a Interrupt) -> Self {
        Self { start: Instant::now(), limit, interrupt }
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.start.elapsed())
    }

    /// How long to block before asking again; `None` once the time is up.
    pub fn slice(&self) -> Result<Option<Duration>> {
        let Interrupt { cancel, deadline } = self.interrupt;
        let now = Instant::now();
        if cancel.load(Ordering::Relaxed) || deadline.is_some_and(|end| now >= end) {
            return Err(Error::Interrupted);
        }
        let left = self.limit.saturating_sub(now - self.start);
        Ok(Some(left.min(SLICE)).filter(|slice| !slice.is_zero()))
    }

    /// Waits until a descriptor is ready, and tells whether one was in time.
    pub fn poll(&self, fds: &mut [PollFd]) -> Result<bool> {
        loop {
            // Look once more when the time is up: it may be this thread that was held up.
            let slice = self.slice()?;
            let timeout =
                Timespec { tv_sec: 0, tv_nsec: slice.unwrap_or_default().subsec_nanos() as _ };
            match poll(fds, Some(&timeout)) {
                Ok(0) if slice.is_none() => return Ok(false),
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) => return Ok(true),
                Err(errno) => return Err(errno.into()),
            }
        }
    }

    /// Calls `attempt`, ever less often, until it gives something or the time is up.
    pub fn retry<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        loop {
            let slice = self.slice()?;
            match (attempt()?, slice) {
                (None, Some(slice)) => std::thread::sleep(slice.min(self.start.elapsed() / 8)),
                (outcome, _) => return Ok(outcome),
            }
        }
    }

    /// Does nothing until the time is up.
    pub fn sleep(&self) -> Result<()> {
        while let Some(slice) = self.slice()? {
            std::thread::sleep(slice);
        }
        Ok(())
    }

    /// The error for a missed deadline; `what` says what did not happen.
    pub fn missed(&self, what: impl Into<String>) -> Error {
        Error::Timeout { what: what.into(), limit: self.limit }
    }
}
