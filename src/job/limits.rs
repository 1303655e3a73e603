//! The table `[limits]`.

use std::time::Instant;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::query;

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
