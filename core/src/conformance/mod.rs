//! Oracles: each answers equivalence queries, most of them by testing the system.

mod exact;
mod random;
mod suite;
mod w;
mod walk;

pub use exact::Exact;
pub use suite::{first_failure, guide};
pub use walk::Walk;

use rand::SeedableRng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Rng;
use crate::automata::{Automaton, Word};
use crate::query::{Observations, Stop};

/// Answers equivalence queries.
pub trait Oracle {
    /// A word whose last output, and no earlier one that is known, refutes the hypothesis.
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop>;

    /// What holds of the last hypothesis, if it passed.
    fn guarantee(&self) -> Guarantee {
        Guarantee::None
    }
}

/// What is proved of a model, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    /// It has passed tests, which prove nothing.
    #[default]
    None,
    /// It is right, unless the system has more states than this.
    UpToStates(usize),
    /// It is right.
    Exact,
}

/// A chain: a hypothesis must pass each oracle in turn.
impl Oracle for Vec<Box<dyn Oracle + '_>> {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let mut results =
            self.iter_mut().map(|oracle| oracle.counterexample(observations, hypothesis));
        results.find_map(Result::transpose).transpose()
    }

    fn guarantee(&self) -> Guarantee {
        self.iter().map(|oracle| oracle.guarantee()).max().unwrap_or_default()
    }
}

/// What the oracles are built from.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// For all random choices.
    pub seed: u64,
    /// How many more states than the hypothesis `w` and `wp` allow for.
    pub extra_states: usize,
    /// A factor on how long `walk`, `random-walk` and `random-wp` test before they accept.
    pub effort: f64,
    /// What one reset costs, in inputs.
    pub reset_cost: f64,
    /// The system's own model, if it is simulated.
    pub target: Option<&'a Automaton<'a>>,
}

impl Default for Setup<'_> {
    fn default() -> Self {
        Self { seed: 0, extra_states: 1, effort: 1.0, reset_cost: 1.0, target: None }
    }
}

/// The oracles.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum OracleName {
    /// Weighted coverage walks.
    #[default]
    Walk,
    /// Uniformly random words.
    RandomWalk,
    /// A random state, random inputs, then a word that identifies the state reached.
    RandomWp,
    /// Chow and Vasilevskii's complete test suite.
    W,
    /// A smaller suite with the same guarantee.
    Wp,
    /// A shortest counterexample from a simulated model, for free.
    Exact,
    /// Like `exact`, but up to 2,000 random words of length 20 are tried first.
    ExactSampled,
}

impl OracleName {
    /// A new oracle, or why there can be none.
    pub fn build<'a>(self, setup: &Setup<'a>) -> Result<Box<dyn Oracle + 'a>, String> {
        let rng = Rng::seed_from_u64(setup.seed);
        let target = || setup.target.ok_or(format!("the oracle {self} needs a simulated model"));
        Ok(match self {
            Self::Walk => Box::new(Walk::new(setup)),
            Self::RandomWalk => Box::new(random::RandomWalk { rng, effort: setup.effort }),
            Self::RandomWp => Box::new(random::RandomWp { rng, effort: setup.effort }),
            Self::W | Self::Wp => Box::new(w::W::new(self == Self::Wp, setup.extra_states)),
            Self::Exact => Box::new(Exact::shortest(target()?)),
            Self::ExactSampled => Box::new(Exact::sampled(target()?, rng)),
        })
    }
}
