//! The default tester: weighted coverage walks.

mod coverage;
mod map;
mod resets;
mod steps;
mod words;

use super::{Guide, Suite, Tester};
use crate::Rng;
use crate::query::{Executor, Stop};
use crate::sul::{Interface, Sort};
use coverage::Coverage;
use map::Map;
pub(crate) use resets::ResetCost;
use steps::Walker;

/// The cost of passed tests, for each pair of transitions, by which the walks are halfway from
/// short and weighted to long and uniform.
const HALFWAY: f64 = 3.0;
/// How long a chain may be at first, where several run at once.
const FIRST_CHAIN: f64 = 20.0;

/// Walks the system without end, favouring the transitions that do something and were tried least.
pub struct Walk {
    rng: Rng,
    reset_cost: ResetCost,
}

impl Walk {
    /// A tester for a system on which a reset costs so many inputs.
    pub fn new(rng: Rng, reset_cost: f64) -> Self {
        Self { rng, reset_cost: ResetCost(reset_cost) }
    }
}

impl Tester for Walk {
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop> {
        let Interface { sort, dont_care, .. } = *executor.interface();
        let reset_cost = self.reset_cost;
        let start = move |executor: &Executor, rng| {
            let (machine, tree) = (&guide.machine, executor.tree());
            Walker::new(Map::new(machine, tree), Coverage::new(machine, tree), rng, reset_cost)
        };
        let (mut walker, mut redraw) = (Some(start(executor, &mut self.rng)), None);
        Ok(Box::new(move |executor, passed| {
            // Tests show where the system does not care, so the map is then drawn again and again.
            if dont_care && passed >= *redraw.get_or_insert(2.0 * passed + 100.0) {
                (walker, redraw) = (Some(start(executor, walker.take()?.rng)), None);
            }
            let walker = walker.as_mut()?;
            walker.exploration = passed / (passed + HALFWAY * guide.pairs());
            Some(match sort == Sort::Stepwise && !dont_care {
                true => walker.chain(longest_chain(executor, reset_cost, passed)),
                false => walker.word(),
            })
        }))
    }
}

/// How long a chain of walks may grow.
fn longest_chain(executor: &Executor, reset_cost: ResetCost, passed: f64) -> usize {
    let mut longest = executor.chain_limit() as f64;
    if executor.calm().is_none() {
        longest *= reset_cost.stretch();
    }
    if executor.batch_size() > 1 {
        // What runs beside a failing test is wasted, so batches start small.
        longest = longest.min(FIRST_CHAIN + passed / (2 * executor.positions().len()) as f64);
    }
    longest as usize
}
