//! What a run tells its user, as it goes and at its end.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::acceptance::Finding;
use crate::automata::{Kind, Model};
use crate::experiment::{Round, Statistics};
use crate::learn::LearnerName;
use crate::query::Monitor;

/// Something that happened during a run.
#[derive(Clone, Debug)]
pub enum Event {
    /// A hypothesis is about to be tested. A large one comes only if it has grown noticeably.
    Hypothesis(Round, Option<Arc<Model>>),
    /// Something that the user should know now.
    Note(String),
    /// A step of a table learner.
    Explanation(String),
}

/// How a run is watched and stopped from outside.
#[derive(Clone)]
pub struct Hooks {
    /// Its counters, and the switch that cancels it.
    pub monitor: Arc<Monitor>,
    /// Called on the run's thread, so it must not block.
    pub events: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Default for Hooks {
    fn default() -> Self {
        Self { monitor: Arc::default(), events: Arc::new(drop) }
    }
}

impl Hooks {
    pub(super) fn note(&self, note: String) {
        (self.events)(Event::Note(note));
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A model was accepted.
    Done,
    /// The system breaks a property.
    Violated,
    /// A limit was reached.
    Limited,
    /// The user stopped it.
    Cancelled,
    /// The system or the store failed.
    Failed,
}

/// The result of a run: the object that `--json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// Why, unless it is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The kind of the model.
    pub kind: Kind,
    /// The states of the model, or of the last hypothesis.
    pub states: Option<usize>,
    /// The learner that ran.
    pub learner: LearnerName,
    /// What it cost.
    #[serde(flatten)]
    pub statistics: Statistics,
    /// The wall time.
    pub seconds: f64,
    /// The inputs that show a broken property.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Vec<String>>,
    /// What the system was seen to break.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Reasons to doubt the model.
    pub warnings: Vec<String>,
    /// The run in the store that holds the observations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<u64>,
    /// The model; after a limit or a cancellation the last hypothesis, marked as unfinished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dot: Option<String>,
}

/// Gives each finding the command that reproduces it with this job file.
pub fn add_commands(findings: &mut [Finding], job: &str) {
    for finding in findings {
        // Five times the mean wait for a rare answer misses it once in 150.
        let is_rare = finding.times < finding.tries;
        let repeat = is_rare
            .then(|| (5 * finding.tries).div_ceil(finding.times.max(1)).next_multiple_of(10));
        finding.command = probe_command(job, &finding.word, repeat);
    }
}

/// The command that sends a word, unless it is empty or no shell could take it.
pub fn probe_command(job: &str, word: &[String], repeat: Option<u64>) -> Option<String> {
    let (inputs, repeat) = (word.iter().map(String::as_str), repeat.map(|n| n.to_string()));
    let dashes = inputs.clone().any(|input| input.starts_with('-')).then_some("--");
    let words = ["myhill", "probe", job]
        .into_iter()
        .chain(repeat.iter().flat_map(|n| ["--repeat", n]))
        .chain(dashes)
        .chain(inputs);
    shlex::try_join(words).ok().filter(|line| !word.is_empty() && !line.contains(char::is_control))
}
