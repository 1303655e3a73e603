//! The default tester: weighted coverage walks.

mod coverage;
mod map;
mod steps;
mod words;

use rand::SeedableRng;

use super::suite::words_of_length;
use super::{Oracle, Setup, first_failure, guide};
use crate::Rng;
use crate::automata::{Automaton, Word};
use crate::query::{Observations, Sort, Stop};
use coverage::Coverage;
use map::Map;

/// The fruitless cost that a hypothesis must withstand, for each pair of consecutive transitions.
const COST_PER_PAIR: f64 = 15.0;
/// Few inputs make few pairs, but hide their states behind longer words.
const FEWEST_INPUTS: usize = 8;
/// The least fruitless cost, however small the hypothesis is.
const FLOOR: f64 = 3000.0;
/// The least, as a multiple of all that came before: a system that was hard to find out has more.
const PATIENCE: f64 = 2.0;
/// What the sweep over all short words may cost. With two inputs that reaches a length of 8.
const SWEEP: usize = 2400;

/// Walks the system, favouring the transitions that do something and have been tried least.
pub struct Walk {
    rng: Rng,
    effort: f64,
    reset_cost: f64,
}

impl Walk {
    /// A new tester.
    pub fn new(setup: &Setup) -> Self {
        Self {
            rng: Rng::seed_from_u64(setup.seed),
            effort: setup.effort,
            reset_cost: setup.reset_cost,
        }
    }

    /// The cost of fruitless tests after which a hypothesis is accepted.
    fn budget(&self, observations: &Observations, states: usize, inputs: usize) -> u64 {
        let pairs = (states * inputs * inputs.max(FEWEST_INPUTS)) as f64;
        let before =
            (observations.tree().len() as u64).saturating_sub(observations.backing().inputs);
        let budget = (COST_PER_PAIR * pairs)
            .max(FLOOR)
            .max(PATIENCE * before as f64);
        (budget * self.effort) as u64
    }
}

impl Oracle for Walk {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        if let Some(word) = observations.tree().disagreement(hypothesis) {
            return Ok(Some(word));
        }
        let machine = guide(hypothesis);
        let inputs = machine.input_count();
        let budget = self.budget(observations, machine.len(), inputs);
        let stepwise = observations.interface().sort == Sort::Stepwise;
        let coverage = Coverage::new(&machine, observations.tree());
        let mut walker =
            steps::Walker::new(Map::new(&machine), coverage, &mut self.rng, self.reset_cost);
        let batch_size = observations.batch_size();
        // A test that the cache answers counts too, or a system with few words would never pass.
        let mut spent = observations.backing().total();
        while spent < budget {
            let mut longest = observations.chain_limit();
            if batch_size > 1 {
                // What runs beside a failing test is wasted, so batches start small.
                longest = longest.min(spent as usize / (2 * batch_size));
            }
            let test = |_| {
                if stepwise {
                    walker.chain(longest)
                } else {
                    walker.word()
                }
            };
            let tests: Vec<Word> = (0..batch_size).map(test).collect();
            spent += tests.iter().map(|test| 1 + test.len() as u64).sum::<u64>();
            if let Some(word) = first_failure(observations, hypothesis, tests)? {
                return Ok(Some(word));
            }
        }
        // No guide points to a keyword that the hypothesis knows nothing of.
        let affordable = |&length: &usize| {
            inputs
                .saturating_pow(length as u32)
                .saturating_mul(length + 1)
                <= SWEEP
        };
        let longest = (0..64).take_while(affordable).last().unwrap_or(0);
        let shortest = if stepwise { longest } else { 0 };
        first_failure(
            observations,
            hypothesis,
            (shortest..=longest).flat_map(|length| words_of_length(inputs, length)),
        )
    }
}
