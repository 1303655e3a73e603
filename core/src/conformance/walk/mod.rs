//! Weighted coverage walks.

use rand::SeedableRng;

use super::{Oracle, Setup, random::RandomWp};
use crate::automata::{Automaton, Word};
use crate::query::{Observations, Stop};

/// The default tester.
pub struct Walk(RandomWp);

impl Walk {
    /// A new tester.
    pub fn new(setup: &Setup) -> Self {
        Self(RandomWp {
            rng: crate::Rng::seed_from_u64(setup.seed),
            effort: setup.effort,
        })
    }
}

impl Oracle for Walk {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        self.0.counterexample(observations, hypothesis)
    }
}
