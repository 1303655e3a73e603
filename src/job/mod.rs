//! A job: its description, and the runner that the command and the daemon share.

mod advice;
pub mod check;
mod file;
mod history;
mod mistake;
mod report;
mod runner;
mod settings;
mod target;

pub use file::{JobFile, read_text};
pub use history::Start;
pub use report::{Event, Hooks, Report, Status};
pub use runner::Plan;
pub use settings::{Duration, Learn, Limits};
pub use target::{Subject, Target};

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::automata::{Alphabet, Input};
use crate::check::{Property, Requirement};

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
    pub properties: Vec<Property>,
    /// The text of an old model that guides the queries. It is never taken as data.
    pub from: Option<String>,
}

impl Job {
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

    /// Checks the settings and the description of a real system.
    fn validate(&self) -> Result<(), Invalid> {
        self.learn.validate()?;
        let Subject::Described { config, directory } = &self.subject else {
            return Ok(());
        };
        let blueprint = target::blueprint(config, directory)?;
        self.requirements(&blueprint.input_names().collect())?;
        match self
            .limits
            .repeats
            .keys()
            .find(|name| blueprint.input_names().all(|input| input != *name))
        {
            Some(name) => Err(Invalid {
                key: vec!["limits".into(), "repeats".into(), name.clone()],
                message: format!("there is no input {name:?}"),
            }),
            None => Ok(()),
        }
    }

    /// The job's properties, for a system with these inputs.
    fn requirements(&self, inputs: &Alphabet<Input>) -> Result<Vec<Requirement>, Invalid> {
        let load = |path: &str| match &self.subject {
            Subject::Described { directory, .. } => {
                read_text(&directory.join(path)).map_err(|error| error.message)
            }
            _ => Err("only a job file can name a file; give the DOT itself".to_owned()),
        };
        let requirement = |(index, property)| {
            Requirement::new(property, inputs, load)
                .map_err(|error| Invalid::at(&format!("properties.{index}"), error))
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
