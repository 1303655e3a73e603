//! A job: its description, and the runner that the command and the daemon share.

mod advice;
mod file;
mod history;
mod report;
mod runner;
mod settings;
mod target;

pub use file::{JobFile, read_text};
pub use history::{History, Start};
pub use report::{Event, Hooks, Report, Status};
pub use runner::Plan;
pub use settings::{Duration, Learn, Limits};
pub use target::{Subject, Target};

use serde::{Deserialize, Serialize};

/// Everything that one run needs, with no file left to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// What messages and the list of runs call it: the path of the file that describes the system.
    pub name: String,
    /// The system.
    pub subject: Subject,
    /// How to learn it.
    pub learn: Learn,
    /// When to give up.
    pub limits: Limits,
    /// Rules that the system must keep.
    pub properties: Vec<crate::check::Property>,
    /// The text of an old model that guides the queries. It is never taken as data.
    pub from: Option<String>,
}

/// Why a job cannot be run as it is described. Nothing has been sent.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// The setting to blame, as keys of a job file; empty if there is none.
    pub key: Vec<String>,
    /// The cause.
    pub message: String,
}

impl Invalid {
    /// Blames the setting at a dotted `key`, or none if that is empty.
    pub fn at(key: &str, message: impl ToString) -> Self {
        let key = key.split_terminator('.').map(str::to_owned).collect();
        Self { key, message: message.to_string() }
    }
}
