//! The system that a job is about, as data.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Invalid, Job};
use crate::adapters::config::Config;
use crate::automata::{Kind, MAX_INPUTS};
use crate::sul::{Interface, Sort};

/// The longest name of an input or an output of a [`Played`] system.
pub const MAX_SYMBOL: usize = 64 << 10;

/// A system, as data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A real one, as a job file describes it.
    Described {
        /// The description.
        config: Box<Config>,
        /// Where its relative paths start.
        directory: PathBuf,
    },
    /// A model that stands in for one.
    Simulated {
        /// The model.
        dot: String,
        /// Its initial state, if it does not say.
        initial: Option<String>,
    },
    /// Labelled words.
    Samples {
        /// The text of their file.
        text: String,
    },
    /// One whose instances the caller brings, as the daemon does with its clients.
    Played(Played),
}

/// What is known of a system that others play.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Played {
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// Whether it gives one verdict at the end of a word.
    pub whole_word: bool,
    /// Whether it may answer "don't care".
    pub dont_care: bool,
    /// Outputs that answer every later input too.
    pub final_outputs: Vec<String>,
}

impl Played {
    /// Its interface, or why the job cannot have it.
    pub(super) fn interface(&self, job: &Job) -> Result<Interface, Invalid> {
        let Self { inputs, whole_word, dont_care, final_outputs } = self;
        let natural = if *whole_word || *dont_care { Kind::Dfa } else { Kind::Mealy };
        let kind = job.learn.kind_for(natural);
        let verdicts = kind.is_acceptor() || *whole_word;
        for (wrong, key, message) in [
            (
                !(1..=MAX_INPUTS).contains(&inputs.len()),
                "inputs",
                &*format!("list from 1 to {MAX_INPUTS} inputs"),
            ),
            (
                *dont_care && !kind.is_acceptor(),
                "dont_care",
                "only an acceptor may answer \"don't care\"",
            ),
            (
                verdicts && !final_outputs.is_empty(),
                "final_outputs",
                "a system with verdicts has no outputs",
            ),
            (
                !job.limits.repeats.is_empty(),
                "limits.repeats",
                "a client caps its own inputs: let it answer with a final output",
            ),
            (
                job.learn.instances > 1,
                "learn.instances",
                "each client that attaches is one instance",
            ),
        ] {
            if wrong {
                return Err(Invalid::at(key, message));
            }
        }
        let mut seen = HashSet::new();
        for (i, name) in inputs.iter().enumerate() {
            let message =
                if !(1..=MAX_SYMBOL).contains(&name.len()) || name.contains(char::is_control) {
                    format!("a name has from 1 to {MAX_SYMBOL} bytes, and no control characters")
                } else if !seen.insert(name) {
                    format!("two inputs are named {name:?}")
                } else {
                    continue;
                };
            return Err(Invalid::at(&format!("inputs.{i}"), message));
        }
        let sort = if *whole_word { Sort::WholeWord } else { Sort::Stepwise };
        let mut interface = Interface::new(kind, sort, inputs.iter().collect());
        interface.dont_care = *dont_care;
        interface.finals =
            final_outputs.iter().map(|name| interface.outputs.lock().intern(name)).collect();
        Ok(interface)
    }

    /// What its stored answers are about, beside their kind.
    pub(super) fn identity(&self) -> String {
        let Self { whole_word, dont_care, final_outputs, .. } = self;
        format!(
            "client.whole_word = {whole_word}\nclient.dont_care = {dont_care}\nclient.final_outputs = {final_outputs:?}"
        )
    }
}
