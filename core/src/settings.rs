//! How to learn and to test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::acceptance::OracleName;
use crate::automata::Kind;
use crate::learn::LearnerName;
use crate::learn::incomplete::Search;

/// How to learn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Learn")]
pub struct Settings {
    /// The kind of model. By default `dfa` where there are verdicts, and otherwise `mealy`.
    pub kind: Option<Kind>,
    /// The learning algorithm.
    pub learner: LearnerName,
    /// The oracles that each hypothesis must pass, in this order. By default `walk`.
    pub oracles: Vec<OracleName>,
    /// The same seed gives the same queries.
    pub seed: u64,
    /// How many more states than the model `w` and `wp` allow for.
    pub extra_states: usize,
    /// A factor on how long the random oracles test before they accept a model.
    pub effort: f64,
    /// How many inputs take as long as one reset. `myhill probe` measures it.
    pub reset_cost: f64,
    /// How many copies of the system to drive at once.
    pub instances: usize,
    /// Stores nothing and counts every query; for simulations.
    pub no_cache: bool,
    /// Shows each step of a table learner.
    pub explain: bool,
    /// Learns the whole model even if the system breaks a property.
    pub keep_going: bool,
    /// The search for the smallest DFA, where answers may be "don't care".
    pub search: Search,
}

impl Settings {
    /// The kind to learn from a system whose `natural` kind is this.
    pub fn kind_for(&self, natural: Kind) -> Kind {
        self.kind.unwrap_or(self.learner.default_kind(natural))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kind: None,
            learner: LearnerName::Auto,
            oracles: Vec::new(),
            seed: 0,
            extra_states: 1,
            effort: 1.0,
            reset_cost: 1.0,
            instances: 1,
            no_cache: false,
            explain: false,
            keep_going: false,
            search: Search::default(),
        }
    }
}
