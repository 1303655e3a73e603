//! Waiting that ends on time, or when the job is cancelled.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, Timespec, poll};
use rustix::io::Errno;

use crate::fault::Cause;

/// The longest that a wait goes without looking at the cancel flag.
const SLICE: Duration = Duration::from_millis(50);

/// The end of a wait.
#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    start: Instant,
    pub limit: Duration,
    pub cancel: &'a AtomicBool,
}

impl<'a> Deadline<'a> {
    pub fn after(limit: Duration, cancel: &'a AtomicBool) -> Self {
        Self { start: Instant::now(), limit, cancel }
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.start.elapsed())
    }

    /// How long to block before asking again; `None` once the time is up.
    pub fn slice(&self) -> Result<Option<Duration>, Cause> {
        if self.cancel.load(Ordering::Relaxed) {
            return Err(Cause::Cancelled);
        }
        Ok(Some(self.left().min(SLICE)).filter(|slice| !slice.is_zero()))
    }

    /// Waits until a descriptor is ready, and tells whether one was in time.
    pub fn poll(&self, fds: &mut [PollFd]) -> Result<bool, Cause> {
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
    pub fn retry<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Option<T>, Cause>,
    ) -> Result<Option<T>, Cause> {
        loop {
            let slice = self.slice()?;
            match (attempt()?, slice) {
                (None, Some(slice)) => std::thread::sleep(slice.min(self.start.elapsed() / 8)),
                (outcome, _) => return Ok(outcome),
            }
        }
    }

    /// Does nothing until the time is up.
    pub fn sleep(&self) -> Result<(), Cause> {
        while let Some(slice) = self.slice()? {
            std::thread::sleep(slice);
        }
        Ok(())
    }

    /// The fault of having waited in vain; `what` says what did not happen.
    pub fn missed(&self, what: impl Into<String>) -> Cause {
        Cause::Timeout { what: what.into(), limit: self.limit }
    }
}
