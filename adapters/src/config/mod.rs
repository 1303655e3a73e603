//! The part of a job file that says how to talk to the system.
//!
//! These types hold what was written and check only its shape. [`Blueprint`](crate::Blueprint)
//! checks its meaning. An empty list or a false flag always means the same as a missing key.

mod inputs;
mod reply;
mod reset;
mod system;
mod time;

pub use inputs::{Input, Inputs};
pub use reply::{Barrier, Closed, Length, Outputs, Reply, Rule, Verdicts};
pub use reset::{Reset, Step};
pub use system::{Acceptor, FlowControl, Parity, Serial, Server, Subprocess, System, Tcp};
pub use time::Time;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to reach a system, what to send it and how to read its replies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The transport.
    pub system: System,
    /// A server to start first and stop afterwards.
    pub server: Server,
    /// The input alphabet.
    pub inputs: Inputs,
    /// Where a reply ends, and how long to wait for it.
    pub reply: Reply,
    /// How replies become outputs.
    pub outputs: Outputs,
    /// How to bring the system back to its initial state.
    pub reset: Reset,
    /// Which outputs accept and reject.
    pub verdicts: Verdicts,
}

/// Why a job's description of its system makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.join("."))]
pub struct ConfigError {
    /// The keys that lead to the value at fault. A list's items are numbered from 0, and an input
    /// goes by its name. The last keys may be missing from the file.
    pub path: Vec<String>,
    /// What is wrong with the value.
    pub cause: String,
}

/// What comes of checking a part of the job file.
pub(crate) type Checked<T> = Result<T, ConfigError>;

/// A place in the job file.
#[derive(Clone, Debug)]
pub(crate) struct Key(Vec<String>);

impl Key {
    pub fn new(table: &str) -> Self {
        Self(vec![table.to_owned()])
    }

    pub fn at(&self, key: impl ToString) -> Self {
        let mut path = self.0.clone();
        path.push(key.to_string());
        Self(path)
    }

    pub fn error(&self, cause: impl ToString) -> ConfigError {
        ConfigError { path: self.0.clone(), cause: cause.to_string() }
    }

    /// Fails with `cause` unless `holds`.
    pub fn require(&self, holds: bool, cause: &str) -> Checked<()> {
        if holds { Ok(()) } else { Err(self.error(cause)) }
    }

    /// Fails if more than one of these keys of this table is given.
    pub fn at_most_one(&self, keys: &[(&str, bool)]) -> Checked<()> {
        let mut given = keys.iter().filter(|(_, given)| *given);
        match (given.next(), given.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(self.at(second).error(format!("`{first}` and `{second}` exclude each other")))
            }
            _ => Ok(()),
        }
    }
}
