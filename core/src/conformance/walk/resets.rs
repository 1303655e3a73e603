//! How the tests change where resets are dear.
//!
//! They do not avoid sinks: a transition into one must be tried all the same, and costs its reset
//! whenever that is. They get more out of each chain before it ends.

/// About what a walk costs, in inputs.
const WALK_COST: f64 = 5.0;
/// The chance of a cheap reset after each walk, since some states are only near the start.
const RESET_CHANCE: f64 = 0.12;
/// The chance of taking self-loops in a state, where resets are dearest.
const SELF_LOOP_CHANCE: f64 = 0.5;

/// What one reset costs, in inputs.
#[derive(Clone, Copy)]
pub(crate) struct ResetCost(pub f64);

impl ResetCost {
    /// The cost of a walk with a cheap reset, over its cost with this one: 1 for cheap resets, and
    /// near 0 for dear ones.
    fn cost_ratio(self) -> f64 {
        ((WALK_COST + 1.0) / (WALK_COST + self.0)).min(1.0)
    }

    /// The chance of a reset after a walk.
    pub fn reset_chance(self) -> f64 {
        RESET_CHANCE * self.cost_ratio().cbrt()
    }

    /// The chance of testing a few self-loops of a state on the way, which needs no reset.
    pub fn self_loop_chance(self) -> f64 {
        SELF_LOOP_CHANCE * (1.0 - self.cost_ratio())
    }

    /// The factor on the greatest length of a chain.
    pub fn stretch(self) -> f64 {
        self.cost_ratio().sqrt().recip()
    }

    /// What a test of so many inputs takes from the budget. Its reset counts with the square root of
    /// its cost, since at the full cost too few tests would be run.
    pub fn worth(self, inputs: usize) -> f64 {
        self.0.max(1.0).sqrt() + inputs as f64
    }

    /// The factor on the part of the budget that grows with the cost of earlier counterexamples.
    /// That cost is already higher where resets are dear.
    pub fn patience(self) -> f64 {
        self.cost_ratio().cbrt().sqrt()
    }
}
