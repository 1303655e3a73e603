//! A job: its description, and the runner that the command and the daemon share.

mod advice;
mod check;
mod file;
mod history;
mod learn;
mod limits;
mod mistake;
mod report;
mod resolved;
mod subject;

pub use check::check_offline;
pub use file::{JobFile, Origin, read_text};
pub use history::Start;
pub use limits::{Duration, Limits};
pub use report::{Event, Hooks, Report, Status, add_commands, probe_command};
pub use resolved::{Outside, Resolved};
pub use subject::{MAX_SYMBOL, Played, Subject};

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::acceptance::Expected;
use crate::adapters::Blueprint;
use crate::automata::{Alphabet, Input};
use crate::format::{self, Document, ReadError, ReadOptions};
use crate::property::{Property, Requirement};

/// The most copies of a system that one job drives.
const MAX_INSTANCES: usize = 256;

/// Everything that one run needs, with no file left to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// What messages and the list of runs call it: the path of the file that describes the system.
    pub name: String,
    /// The system.
    pub subject: Subject,
    /// How to learn it.
    pub learn: Settings,
    /// When to give up.
    pub limits: Limits,
    /// Rules that the system must keep.
    pub properties: Vec<Property>,
    /// The text of an old model that guides the queries. It is never taken as data.
    pub from: Option<String>,
    /// The findings that are no failure.
    #[serde(default)]
    pub expected: Vec<Expected>,
    /// The file that it was read from, into which errors point.
    #[serde(skip)]
    pub origin: Option<Origin>,
}

impl Job {
    /// A job with default settings.
    pub fn new(name: impl ToString, subject: Subject) -> Self {
        Self {
            name: name.to_string(),
            subject,
            learn: Settings::default(),
            limits: Limits::default(),
            properties: Vec::new(),
            from: None,
            expected: Vec::new(),
            origin: None,
        }
    }

    /// Reads a model. The kind to learn is a hint, for a text that does not show its own.
    pub fn read_model(&self, text: &str, initial: Option<&str>) -> Result<Document, ReadError> {
        let read =
            |kind| format::read(text, &ReadOptions { kind, initial: initial.map(str::to_owned) });
        read(None).or_else(|error| self.learn.kind.map_or(Err(error), |kind| read(Some(kind))))
    }

    /// What the job may name as a file: the words of its commands, and its properties' automata.
    pub fn files(&self) -> Vec<PathBuf> {
        let Subject::Described { config, directory } = &self.subject else {
            return Vec::new();
        };
        let steps = config.reset.steps.iter().chain(&config.reset.hard);
        let words = (config.system.subprocess.iter().flat_map(|program| &program.command))
            .chain(config.system.acceptor.iter().flat_map(|program| &program.command))
            .chain(&config.server.command)
            .chain(steps.flat_map(|step| &step.run));
        // A name may be part of a word, as in `--config=FILE` or a line for `sh -c`.
        let names = words.flat_map(|word| word.split([' ', '\n', '=', ';']).chain([&**word]));
        let automata = self.properties.iter().filter_map(|property| property.forbidden.as_deref());
        names.chain(automata).map(|name| directory.join(name)).collect()
    }

    /// The checked description of a real system; `None` for any other.
    pub fn blueprint(&self) -> Result<Option<Blueprint>, Invalid> {
        let Subject::Described { config, directory } = &self.subject else {
            return Ok(None);
        };
        let blueprint = Blueprint::new(config, directory)
            .map_err(|error| self.point(Invalid { key: error.path, message: error.cause }))?;
        let is_unknown = |name: &&String| blueprint.input_names().all(|input| input != *name);
        if let Some(name) = self.limits.repeats.keys().find(is_unknown) {
            let key = vec!["limits".into(), "repeats".into(), name.clone()];
            return Err(self.point(Invalid { key, message: format!("there is no input {name:?}") }));
        }
        Ok(Some(blueprint))
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let Settings { effort, reset_cost, instances, .. } = self.learn;
        for (key, value) in [("effort", effort), ("reset-cost", reset_cost)] {
            if !(value > 0.0 && value <= 1e6) {
                let message = format!("{key} must be above 0 and at most 1000000, not {value}");
                return Err(Invalid::at(&format!("learn.{key}"), message));
            }
        }
        if !(1..=MAX_INSTANCES).contains(&instances) {
            let message = format!("instances must be from 1 to {MAX_INSTANCES}");
            return Err(Invalid::at("learn.instances", message));
        }
        Ok(())
    }

    /// An error in a setting, with its line if the job is from a file.
    fn point(&self, invalid: Invalid) -> Invalid {
        self.origin.as_ref().map_or(invalid.clone(), |origin| origin.point(&invalid))
    }

    /// The job's properties, for a system with these inputs, which its expected findings must fit too.
    pub fn requirements(&self, inputs: &Alphabet<Input>) -> Result<Vec<Requirement>, Invalid> {
        if let Some(index) =
            self.expected.iter().position(|expected| !expected.fits(inputs.names()))
        {
            let name = self.expected[index].input.as_deref().unwrap_or_default();
            let invalid = Invalid::at(
                &format!("expected.{index}.input"),
                format!("there is no input {name:?}"),
            );
            return Err(self.point(invalid));
        }
        let load = |path: &str| match &self.subject {
            Subject::Described { directory, .. } => {
                read_text(&directory.join(path)).map_err(|error| error.message)
            }
            _ => Err("only a job file can name a file; give the DOT itself".to_owned()),
        };
        let requirement = |(index, property)| {
            Requirement::new(property, inputs, load)
                .map_err(|error| self.point(Invalid::at(&format!("properties.{index}"), error)))
        };
        (self.properties.iter().enumerate().map(requirement)).collect()
    }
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
