//! The tables `[learn]` and `[limits]`.

use std::time::Instant;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Invalid;
use crate::automata::{Automaton, Kind};
use crate::conformance::{self, Oracle, OracleName};
use crate::format::{self, Document, ReadError, ReadOptions};
use crate::learn::{LearnerName, incomplete::Search};
use crate::query;

/// The most copies of a system that one job drives.
const MAX_INSTANCES: usize = 256;

/// How to learn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Learn {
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
    /// The search for the smallest DFA, where answers may be "don't care".
    pub search: Search,
}

impl Default for Learn {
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
            search: Search::default(),
        }
    }
}

impl Learn {
    pub(super) fn validate(&self) -> Result<(), Invalid> {
        for (key, value) in [("effort", self.effort), ("reset-cost", self.reset_cost)] {
            if !(value > 0.0 && value <= 1e6) {
                let message = format!("{key} must be above 0 and at most 1000000, not {value}");
                return Err(Invalid::at(&format!("learn.{key}"), message));
            }
        }
        if !(1..=MAX_INSTANCES).contains(&self.instances) {
            let message = format!("instances must be from 1 to {MAX_INSTANCES}");
            return Err(Invalid::at("learn.instances", message));
        }
        Ok(())
    }

    /// Reads a model. The kind to learn is a hint, for a text that does not show its own.
    pub fn read_model(&self, text: &str, initial: Option<&str>) -> Result<Document, ReadError> {
        let read =
            |kind| format::read(text, &ReadOptions { kind, initial: initial.map(str::to_owned) });
        read(None).or_else(|error| self.kind.map_or(Err(error), |kind| read(Some(kind))))
    }

    /// What the oracles are built from. The exact ones need a simulated `target`.
    fn setup<'a>(&self, target: Option<&'a Automaton<'a>>) -> conformance::Setup<'a> {
        conformance::Setup {
            seed: self.seed,
            extra_states: self.extra_states,
            effort: self.effort,
            reset_cost: self.reset_cost,
            target,
        }
    }

    /// The oracles that these settings name.
    pub fn build_oracles<'a>(
        &self,
        target: Option<&'a Automaton<'a>>,
    ) -> Result<Vec<Box<dyn Oracle + 'a>>, Invalid> {
        let setup = self.setup(target);
        let names = if self.oracles.is_empty() { &[OracleName::Walk][..] } else { &self.oracles };
        names
            .iter()
            .map(|name| name.build(&setup).map_err(|error| Invalid::at("learn.oracles", error)))
            .collect()
    }

    /// The tests of a check with these settings.
    pub fn stages<'a>(
        &self,
        target: Option<&'a Automaton<'a>>,
    ) -> Result<Vec<Box<dyn Oracle + 'a>>, Invalid> {
        crate::check::stages(&self.oracles, &self.setup(target))
            .map_err(|error| Invalid::at("learn.oracles", error))
    }
}

/// When to give up, and how to keep an endless system finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// The longest run, such as "2h".
    pub time: Option<Duration>,
    /// The most resets.
    pub resets: Option<u64>,
    /// The most inputs.
    pub inputs: Option<u64>,
    /// The most states.
    pub states: Option<usize>,
    /// The most answers held in memory, at 24 bytes each.
    pub observations: Option<usize>,
    /// For some inputs, how often each may occur in one word.
    pub repeats: IndexMap<String, u32>,
}

impl Limits {
    /// These limits for a run that starts now.
    pub fn start(&self) -> query::Limits {
        query::Limits {
            deadline: self.time.and_then(|time| Instant::now().checked_add(time.0)),
            resets: self.resets,
            inputs: self.inputs,
            states: self.states,
            observations: self.observations,
        }
    }
}

/// A length of time, written as "90s" or "2h".
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Duration(pub std::time::Duration);

impl TryFrom<String> for Duration {
    type Error = humantime::DurationError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        humantime::parse_duration(&text).map(Self)
    }
}

impl From<Duration> for String {
    fn from(duration: Duration) -> Self {
        humantime::format_duration(duration.0).to_string()
    }
}
