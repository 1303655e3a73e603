//! The default tester: weighted coverage walks.

mod coverage;
mod map;
mod repeat;
mod resets;
mod steps;
mod words;

use rand::SeedableRng;

use super::suite::words_of_length;
use super::{Oracle, Setup, first_failure, guide};
use crate::Rng;
use crate::automata::{Automaton, Machine, Output, Word};
use crate::query::{Interface, Node, Observations, Sort, Stop};
use coverage::Coverage;
use map::Map;
use resets::ResetCost;
use steps::Walker;

/// The fruitless cost that a hypothesis must withstand, for each pair of consecutive transitions.
const COST_PER_PAIR: f64 = 12.0;
/// Few inputs make few pairs, but hide their states behind longer words.
const FEWEST_INPUTS: usize = 8;
/// The least fruitless cost, however small the hypothesis is, times the number of inputs.
const FLOOR: f64 = 24_000.0;
/// The factor on that where a whole word gives one answer.
const WHOLE_WORD_FLOOR: f64 = 2.5;
/// The least, as a multiple of the tests that found states: where those hid well, more do.
const PATIENCE: f64 = 16.0;
/// The fruitless cost, for each pair, by which the walks are halfway from greedy to blind.
const HALF_LATE: f64 = 3.0;
/// The most of the budget that the tests of an earlier run count for. The rest would show if the
/// system has changed since.
const INHERITED: f64 = 0.75;
/// What a test that ends in "don't care" counts for.
const BLANK_WORTH: f64 = 0.2;
/// How long a chain may be at first, where several run at once.
const FIRST_CHAIN: f64 = 20.0;
/// The most that the search for counters may cost, as a share of the budget.
const REPEATING: f64 = 0.1;
/// What the sweep over all short words may cost. With two inputs that reaches a length of 8.
const SWEEP: usize = 2400;
/// Where it ends if there is just one input.
const SWEEP_LENGTH: usize = 64;

/// Walks the system, favouring the transitions that do something and have been tried least.
pub struct Walk {
    rng: Rng,
    effort: f64,
    reset_cost: ResetCost,
    /// For each counterexample, the states of the hypothesis and what finding it cost.
    finds: Vec<(usize, f64)>,
}

impl Walk {
    /// A new tester.
    pub fn new(setup: &Setup) -> Self {
        Self {
            rng: Rng::seed_from_u64(setup.seed),
            effort: setup.effort,
            reset_cost: ResetCost(setup.reset_cost),
            finds: Vec::new(),
        }
    }

    /// The cost of fruitless tests after which a hypothesis is accepted, at an effort of 1.
    fn budget(&self, observations: &Observations, states: usize, pairs: f64) -> f64 {
        // A counterexample that led to no more states, as one of noise does, says nothing.
        let fruitful: f64 =
            self.finds.iter().filter(|find| find.0 < states).map(|find| find.1).sum();
        let Interface { sort, inputs, .. } = observations.interface();
        let floor = FLOOR / inputs.len().max(2) as f64
            * if *sort == Sort::Stepwise { 1.0 } else { WHOLE_WORD_FLOOR };
        let patient = PATIENCE * self.reset_cost.patience() * fruitful;
        (COST_PER_PAIR * pairs).max(floor).max(patient)
    }

    /// Walks until one fails or the budget is spent.
    fn walk(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let machine = guide(hypothesis);
        let inputs = machine.input_count();
        let pairs = (machine.len() * inputs * inputs.max(FEWEST_INPUTS)) as f64;
        let usual = self.budget(observations, machine.len(), pairs);
        let budget = usual * self.effort;
        let Interface { sort, dont_care, .. } = *observations.interface();
        let chained = sort == Sort::Stepwise && !dont_care;
        let reset_cost = self.reset_cost;
        let credited = observations.cost().total() as f64 + INHERITED * budget;
        let mut spent = credited.min(observations.backing().total() as f64);
        while spent < budget {
            // Tests show where the system does not care, so the map is then drawn again and again.
            let stage = if dont_care { budget.min(2.0 * spent + 100.0) } else { budget };
            let mut walker = self.walker(&machine, observations);
            while spent < stage {
                walker.exploration = spent / (spent + HALF_LATE * pairs);
                let longest = longest_chain(observations, reset_cost, spent);
                let (mut tests, mut planned) = (Vec::new(), spent);
                while tests.len() < observations.batch_size() && planned < stage {
                    let test = if chained { walker.chain(longest) } else { walker.word() };
                    planned += reset_cost.worth(test.len());
                    tests.push(test);
                }
                if let Some(word) = first_failure(observations, hypothesis, tests.iter().cloned())?
                {
                    self.finds.push((machine.len(), spent));
                    return Ok(Some(word));
                }
                let tree = observations.tree();
                let blank = |test| {
                    dont_care
                        && tree
                            .find(Node::ROOT, test)
                            .is_some_and(|end| tree.output(end) == Output::DONT_CARE)
                };
                let share = |test| if blank(test) { BLANK_WORTH } else { 1.0 };
                // A test that the cache answers counts too, or a system with few words would never pass.
                spent += tests
                    .iter()
                    .map(|test| share(test) * reset_cost.worth(test.len()))
                    .sum::<f64>();
            }
        }
        if !chained {
            return Ok(None);
        }
        let mut walker = self.walker(&machine, observations);
        let tests = walker.repetitions((REPEATING * usual) as usize, observations.chain_limit());
        first_failure(observations, hypothesis, tests)
    }

    fn walker<'a>(&'a mut self, machine: &'a Machine, observations: &Observations) -> Walker<'a> {
        let tree = observations.tree();
        let (map, coverage) = (Map::new(machine, tree), Coverage::new(machine, tree));
        Walker::new(map, coverage, &mut self.rng, self.reset_cost)
    }
}

/// How long a chain of walks may grow.
fn longest_chain(observations: &Observations, reset_cost: ResetCost, spent: f64) -> usize {
    let mut longest = observations.chain_limit() as f64;
    if observations.retries() == 0 && observations.repairs().is_empty() {
        longest *= reset_cost.stretch();
    }
    if observations.batch_size() > 1 {
        // What runs beside a failing test is wasted, so batches start small.
        longest = longest.min(FIRST_CHAIN + spent / (2 * observations.positions().len()) as f64);
    }
    longest as usize
}

/// All short words. No guide points to a keyword that the hypothesis knows nothing of.
fn sweep(
    observations: &mut Observations,
    hypothesis: &Automaton,
    reset_cost: ResetCost,
) -> Result<Option<Word>, Stop> {
    let inputs = hypothesis.input_count();
    let affordable = |&length: &usize| {
        inputs.saturating_pow(length as u32).saturating_mul(length + reset_cost.0.ceil() as usize)
            <= SWEEP
    };
    let longest = (0..SWEEP_LENGTH).take_while(affordable).last().unwrap_or(0);
    let shortest = if observations.interface().sort == Sort::Stepwise { longest } else { 0 };
    first_failure(
        observations,
        hypothesis,
        (shortest..=longest).flat_map(|length| words_of_length(inputs, length)),
    )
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
        match self.walk(observations, hypothesis)? {
            None => sweep(observations, hypothesis, self.reset_cost),
            found => Ok(found),
        }
    }
}
