//! How the tests change where resets are dear.
//!
//! They do not shun sinks: a transition into one must be tried all the same, and costs its reset
//! whenever that is. They get more out of each chain before it ends.

/// About what a walk costs, in inputs.
const WALK_COST: f64 = 5.0;
/// The chance of a reset after each walk, since some states are only near the start.
const RESTART: f64 = 0.12;
/// The most that the chance of lingering in a state grows to.
const LINGER: f64 = 0.5;

/// What one reset costs, in inputs.
#[derive(Clone, Copy)]
pub(super) struct ResetCost(pub f64);

impl ResetCost {
    /// The cost of a walk with a cheap reset, over its cost with this one.
    fn thrift(self) -> f64 {
        ((WALK_COST + 1.0) / (WALK_COST + self.0)).min(1.0)
    }

    /// The chance of a reset after a walk.
    pub fn restart(self) -> f64 {
        RESTART * self.thrift().cbrt()
    }

    /// The chance of trying a few loops in a state on the way, which need no reset.
    pub fn linger(self) -> f64 {
        LINGER * (1.0 - self.thrift())
    }

    /// The factor on the length of a chain.
    pub fn stretch(self) -> f64 {
        self.thrift().sqrt().recip()
    }

    /// What a test of so many inputs counts for. At the reset's full cost, too few would be run.
    pub fn worth(self, inputs: usize) -> f64 {
        self.0.max(1.0).sqrt() + inputs as f64
    }

    /// The factor on the patience, which multiplies tests that already count for more.
    pub fn patience(self) -> f64 {
        self.thrift().cbrt().sqrt()
    }
}
