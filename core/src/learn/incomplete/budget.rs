//! The limit on searching, in steps rather than seconds, so that runs repeat.

use crate::query::{Executor, Stop};

/// Why a search has no result.
pub(super) enum Halt {
    /// The budget is spent. That proves nothing.
    Spent,
    /// The run is over.
    Stop(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// A step is the folding of one node onto another. Other work is charged by what it takes in
/// comparison.
pub(super) struct Budget {
    left: u64,
}

impl Budget {
    pub fn new(steps: u64) -> Self {
        Self { left: steps }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    /// Pays for some work. This is also where a search notices that the run was cancelled.
    #[inline]
    pub fn spend(&mut self, steps: usize, executor: &Executor) -> Result<(), Halt> {
        executor.check_time()?;
        self.left = self.left.saturating_sub(steps as u64);
        if self.left == 0 { Err(Halt::Spent) } else { Ok(()) }
    }

    /// Gives up on work that is too large to start.
    pub fn forfeit(&mut self) -> Halt {
        self.left = 0;
        Halt::Spent
    }
}
