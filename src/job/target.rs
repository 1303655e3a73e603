//! The system that a job is about: as data, and ready to be run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Hooks, Invalid, Job};
use crate::adapters::{Blueprint, config::Config};
use crate::automata::{Automaton, Kind, Model};
use crate::conformance::Oracle;
use crate::format::samples::{self, Samples};
use crate::query::System;
use crate::simulation::{self, Simulation};
use crate::store::Identity;
use crate::system::adapted;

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
    /// One that the caller brings to [`Plan::with_system`](super::Plan::with_system).
    Brought,
}

/// A [`Subject`] that has been read and checked, and the kind of model to learn from it.
pub struct Target {
    kind: Kind,
    source: Source,
    assumptions: Vec<String>,
}

enum Source {
    Described(Box<Blueprint>),
    Simulated(Model),
    Samples(Samples),
}

pub(super) fn blueprint(
    config: &Config,
    directory: &std::path::Path,
) -> Result<Blueprint, Invalid> {
    Blueprint::new(config, directory)
        .map_err(|error| Invalid { key: error.path, message: error.cause })
}

impl Target {
    /// Reads and checks a job's subject. Nothing is started.
    pub fn open(job: &Job) -> Result<Self, Invalid> {
        job.validate()?;
        let choose = |natural| job.learn.kind.unwrap_or(job.learn.learner.default_kind(natural));
        let in_file =
            |error: &dyn std::fmt::Display| Invalid::at("", format!("{}: {error}", job.name));
        let mut assumptions = Vec::new();
        let (kind, source) = match &job.subject {
            Subject::Described { config, directory } => {
                let blueprint = blueprint(config, directory)?;
                let judged = blueprint.is_whole_word() || blueprint.has_verdicts();
                let kind = choose(if judged { Kind::Dfa } else { Kind::Mealy });
                if kind.is_acceptor() && !judged {
                    let message = format!(
                        "the kind {kind} needs [verdicts]: which outputs accept and which reject"
                    );
                    return Err(Invalid::at("learn.kind", message));
                }
                if let Some(most) =
                    blueprint.max_copies().filter(|&most| job.learn.instances > most)
                {
                    return Err(Invalid::at(
                        "learn.instances",
                        format!(
                            "{} instances would share state, for the job describes only {most}; list an address or a port for each, or let the job start its own server",
                            job.learn.instances
                        ),
                    ));
                }
                (kind, Source::Described(Box::new(blueprint)))
            }
            Subject::Simulated { dot, initial } => {
                let document = job.learn.read_model(dot, initial.as_deref());
                let document = document.map_err(|error| in_file(&error))?;
                let model = document.model;
                assumptions = document.assumptions;
                let kind = choose(model.automaton.kind());
                (
                    kind,
                    Source::Simulated(
                        simulation::target(&model, kind).map_err(|error| in_file(&error))?,
                    ),
                )
            }
            Subject::Brought => return Err(Invalid::at("", "the job describes no system")),
            Subject::Samples { text } => {
                let kind = choose(Kind::Dfa);
                if !kind.is_acceptor() {
                    return Err(Invalid::at(
                        "learn.kind",
                        format!("samples give a dfa or an rfsa, not the kind {kind}"),
                    ));
                }
                (kind, Source::Samples(samples::read(text).map_err(|error| in_file(&error))?))
            }
        };
        Ok(Self { kind, source, assumptions })
    }

    /// How a simulated model's file was read, where it could be read in more than one way.
    pub fn assumptions(&self) -> &[String] {
        &self.assumptions
    }

    /// The system. A real one starts at its first reset, and stops when it is dropped.
    pub fn system(&self, job: &Job, hooks: &Hooks) -> Box<dyn System + '_> {
        match &self.source {
            Source::Described(blueprint) => {
                let cancel = hooks.monitor.cancel_flag();
                Box::new(adapted(
                    blueprint,
                    self.kind,
                    job.learn.instances,
                    &job.limits.repeats,
                    &cancel,
                ))
            }
            Source::Simulated(model) => Box::new(Simulation::new(model, self.kind)),
            Source::Samples(samples) => Box::new(samples.system(self.kind)),
        }
    }

    /// The chain of oracles that the job asks for. Samples are always checked exactly.
    pub fn oracles(&self, job: &Job) -> Result<Vec<Box<dyn Oracle + '_>>, Invalid> {
        match &self.source {
            Source::Samples(samples) => Ok(vec![Box::new(samples.oracle())]),
            Source::Simulated(model) => job.learn.build_oracles(Some(&model.automaton)),
            Source::Described(_) => job.learn.build_oracles(None),
        }
    }

    /// The model, if it is the system.
    pub fn simulated(&self) -> Option<&Automaton<'static>> {
        match &self.source {
            Source::Simulated(model) => Some(&model.automaton),
            _ => None,
        }
    }

    /// The labelled words, if they are the system.
    pub fn samples(&self) -> Option<&Samples> {
        match &self.source {
            Source::Samples(samples) => Some(samples),
            _ => None,
        }
    }

    /// The description of a real system.
    pub fn blueprint(&self) -> Option<&Blueprint> {
        match &self.source {
            Source::Described(blueprint) => Some(blueprint),
            _ => None,
        }
    }

    /// What the observations of a real system are about. Those of any other are not worth storing.
    pub fn identity(&self, job: &Job) -> Option<Identity> {
        let blueprint = self.blueprint()?;
        // A DFA and an RFSA are learned from the same answers.
        let kind = if self.kind.is_acceptor() { Kind::Dfa } else { self.kind };
        let input = |(i, name): (usize, &str)| {
            let cap = job.limits.repeats.get(name).map(|most| format!(", at most {most} times"));
            (name.to_owned(), format!("{}{}", blueprint.input_identity(i), cap.unwrap_or_default()))
        };
        Some(Identity {
            system: format!("kind = {kind}\n{}", blueprint.identity()),
            inputs: blueprint.input_names().enumerate().map(input).collect(),
        })
    }
}
