//! The two classic random testers.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Oracle, first_failure, guide};
use crate::Rng;
use crate::automata::{Automaton, Id, SplittingTree, State, Word, random};
use crate::query::{Observations, Stop};

/// The mean length of a random walk.
const WALK_LENGTH: f64 = 10.0;
/// The mean number of random inputs in a test of random Wp, beyond the one it always has.
const INFIX_LENGTH: f64 = 3.0;

/// How many tests a hypothesis must pass: 20 for each transition, and at least 2,000.
fn test_count(hypothesis: &Automaton, effort: f64) -> usize {
    let tests = (20 * hypothesis.states() * hypothesis.input_count()).max(2000);
    (tests as f64 * effort) as usize
}

pub(super) struct RandomWalk {
    pub rng: Rng,
    pub effort: f64,
}

impl Oracle for RandomWalk {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let tests = (0..test_count(hypothesis, self.effort)).map(|_| {
            let length = 1 + random::length(&mut self.rng, WALK_LENGTH);
            random::word(&mut self.rng, hypothesis.input_count(), length)
        });
        first_failure(observations, hypothesis, tests)
    }
}

pub(super) struct RandomWp {
    pub rng: Rng,
    pub effort: f64,
}

impl Oracle for RandomWp {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let machine = guide(hypothesis);
        let (access, separators) = (machine.access_words(), SplittingTree::new(&machine));
        let rng = &mut self.rng;
        let tests = (0..test_count(hypothesis, self.effort)).map(|_| {
            let mut word = access.choose(rng).cloned().flatten().unwrap_or_default();
            let length = 1 + random::length(rng, INFIX_LENGTH);
            word.extend(random::word(rng, machine.input_count(), length));
            // Half the suffixes are another state's, as in the first phase of Wp.
            let state = match rng.random() {
                true => machine.reach(State::INITIAL, &word),
                false => State::new(rng.random_range(0..machine.len())),
            };
            word.extend(separators.identifier(state).choose(rng).into_iter().flatten());
            word
        });
        first_failure(observations, hypothesis, tests)
    }
}
