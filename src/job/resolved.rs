//! A job that has been read and checked: once, whether it learns or checks, here or in the daemon.

use std::sync::Arc;

use super::{Hooks, Invalid, Job, Subject};
use crate::Settings;
use crate::acceptance::{Acceptance, Finding, Goal, Oracle, Standards};
use crate::adapters::{Blueprint, Interrupt};
use crate::automata::{Kind, Model};
use crate::format::samples::{self, Samples};
use crate::learn::LearnerName;
use crate::property::Requirement;
use crate::query::Limits;
use crate::simulation::{self, Simulation};
use crate::store::Identity;
use crate::sul::{Interface, Pool, Single, Threads};

/// A job that can be run, and has sent nothing yet.
pub struct Resolved {
    pub(super) job: Job,
    pub(super) source: Source,
    pub(super) interface: Interface,
    requirements: Vec<Requirement>,
    pub(super) purpose: Purpose,
    /// How its files were read, where they could be read in more than one way.
    pub(super) notes: Vec<String>,
}

pub(super) enum Source {
    Described(Box<Blueprint>),
    Simulated(Model),
    Samples(Samples),
    Played,
}

pub(super) enum Purpose {
    Learn { learner: LearnerName, from: Option<Arc<Model>> },
    Check(Model),
}

/// The parts of a run that its caller brings.
#[derive(Default)]
pub struct Outside<'a> {
    /// The instances of a [played](Subject::Played) system, or a stand-in for the job's own.
    pub pool: Option<Box<dyn Pool + 'a>>,
    /// An oracle, after any that the job names.
    pub teacher: Option<Box<dyn Oracle + 'a>>,
}

impl Job {
    /// Reads and checks all that the job names. With a model to hold it `against`, it is a check.
    pub fn resolve(mut self, against: Option<&Model>) -> Result<Resolved, Invalid> {
        self.check_settings()?;
        let against = against.map(|model| self.agree_on_kind(model)).transpose()?;
        let mut notes = Vec::new();
        let (source, interface) = self.open(&mut notes)?;
        if matches!(source, Source::Samples(_)) {
            // Samples are always checked exactly.
            self.learn.oracles.clear();
        }
        let purpose = match against {
            Some(model) => Purpose::Check(model),
            None => self.learning(&source, &interface, &mut notes)?,
        };
        let requirements = self.requirements(&interface.inputs)?;
        let resolved = Resolved { job: self, source, interface, requirements, purpose, notes };
        let acceptance =
            Acceptance::new(Goal::Learn, resolved.settings(), resolved.standards(None));
        acceptance.map(drop).map_err(|error| Invalid::at("learn.oracles", error))?;
        Ok(resolved)
    }

    /// Sets the kind as which the system is observed, and returns the model in that kind.
    fn agree_on_kind(&mut self, model: &Model) -> Result<Model, Invalid> {
        let own = model.automaton.kind();
        let kind = match self.learn.kind {
            // A Mealy machine says nothing about the reply to a reset.
            Some(Kind::Moore) if own == Kind::Mealy => own,
            asked => asked.unwrap_or(own),
        };
        self.learn.kind = Some(kind);
        let misfit = format!("the model is of the kind {own}, and the job of the kind {kind}");
        simulation::target(model, kind).map_err(|_| Invalid::at("learn.kind", misfit))
    }

    fn in_file(&self, error: impl std::fmt::Display) -> Invalid {
        Invalid::at("", format!("{}: {error}", self.name))
    }

    fn open(&self, notes: &mut Vec<String>) -> Result<(Source, Interface), Invalid> {
        let Settings { instances, .. } = self.learn;
        Ok(match &self.subject {
            Subject::Described { .. } => {
                let blueprint = self.blueprint()?.expect("it is described");
                let judged = blueprint.is_whole_word() || blueprint.has_verdicts();
                let kind = self.learn.kind_for(if judged { Kind::Dfa } else { Kind::Mealy });
                if kind.is_acceptor() && !judged {
                    let message = format!(
                        "the kind {kind} needs [verdicts]: which outputs accept and which reject"
                    );
                    return Err(Invalid::at("learn.kind", message));
                }
                if let Some(most) = blueprint.max_copies().filter(|&most| instances > most) {
                    let message = format!(
                        "{instances} instances would share state, for the job describes only {most}; \
                         list an address or a port for each, or let the job start its own server"
                    );
                    return Err(Invalid::at("learn.instances", message));
                }
                let interface = blueprint.interface(kind);
                (Source::Described(Box::new(blueprint)), interface)
            }
            Subject::Simulated { dot, initial } => {
                let document =
                    self.read_model(dot, initial.as_deref()).map_err(|e| self.in_file(e))?;
                notes.extend(
                    document.assumptions.iter().map(|note| format!("{}: {note}", self.name)),
                );
                let kind = self.learn.kind_for(document.model.automaton.kind());
                let model =
                    simulation::target(&document.model, kind).map_err(|e| self.in_file(e))?;
                let interface = Simulation::new(&model, kind).interface().clone();
                (Source::Simulated(model), interface)
            }
            Subject::Samples { text } => {
                let kind = self.learn.kind_for(Kind::Dfa);
                if !kind.is_acceptor() {
                    let message = format!("samples give a dfa or an rfsa, not the kind {kind}");
                    return Err(Invalid::at("learn.kind", message));
                }
                let samples = samples::read(text).map_err(|e| self.in_file(e))?;
                let interface = samples.system(kind).interface().clone();
                (Source::Samples(samples), interface)
            }
            Subject::Played(played) => (Source::Played, played.interface(self)?),
        })
    }

    fn learning(
        &self,
        source: &Source,
        interface: &Interface,
        notes: &mut Vec<String>,
    ) -> Result<Purpose, Invalid> {
        if let Source::Samples(samples) = source {
            samples.require_both_labels().map_err(|e| self.in_file(e))?;
        }
        let learner = self.learn.learner.choose(interface, !self.learn.no_cache);
        let learner = learner.map_err(|error| Invalid::at("learn.learner", error))?;
        let from = self.from.as_ref().map(|text| crate::format::read(text, &Default::default()));
        let from = from.transpose().map_err(|error| Invalid::at("from", error))?;
        notes.extend(
            from.iter()
                .flat_map(|old| &old.assumptions)
                .map(|note| format!("the old model: {note}")),
        );
        Ok(Purpose::Learn { learner, from: from.map(|document| Arc::new(document.model)) })
    }
}

impl Resolved {
    /// The job as data.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// What is known of its system.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Whether it is a check.
    pub fn is_check(&self) -> bool {
        matches!(self.purpose, Purpose::Check(_))
    }

    /// What no other job may use at the same time.
    pub fn resources(&self) -> Vec<String> {
        match &self.source {
            Source::Described(blueprint) => blueprint.resources(),
            _ => Vec::new(),
        }
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.job.learn
    }

    pub(super) fn standards<'a>(&'a self, teacher: Option<Box<dyn Oracle + 'a>>) -> Standards<'a> {
        let (requirements, expected) = (&self.requirements[..], &self.job.expected[..]);
        let mut standards = Standards { requirements, expected, target: None, teacher };
        match &self.source {
            Source::Simulated(model) => standards.target = Some(&model.automaton),
            Source::Samples(samples) => {
                _ = standards.teacher.get_or_insert(Box::new(samples.oracle()))
            }
            _ => {}
        }
        standards
    }

    /// The system's instances, unless others are `brought`. Real ones start at their first reset,
    /// and stop when they are dropped.
    pub(super) fn pool<'a>(
        &'a self,
        brought: Option<Box<dyn Pool + 'a>>,
        hooks: &Hooks,
        limits: &Limits,
    ) -> Result<Box<dyn Pool + 'a>, Invalid> {
        let (interface, kind) = (self.interface.clone(), self.interface.kind);
        Ok(match (brought, &self.source) {
            (Some(pool), _) => pool,
            (_, Source::Described(blueprint)) => {
                let interrupt =
                    Interrupt { cancel: hooks.monitor.cancel_flag(), deadline: limits.deadline };
                let sul =
                    |copy| blueprint.sul(kind, copy, &self.job.limits.repeats, interrupt.clone());
                match self.job.learn.instances {
                    1 => Box::new(Single { sul: sul(0), interface }),
                    many => Box::new(Threads::new(
                        interface,
                        (0..many).map(|i| (sul(i), blueprint.place(i))),
                    )),
                }
            }
            (_, Source::Simulated(model)) => Box::new(Simulation::new(model, kind)),
            (_, Source::Samples(samples)) => Box::new(samples.system(kind)),
            (_, Source::Played) => return Err(Invalid::at("", "nobody plays the job's system")),
        })
    }

    /// What the answers of a real system are about. Those of any other are not worth storing.
    pub(super) fn identity(&self) -> Option<Identity> {
        let names = self.interface.inputs.names().map(str::to_owned);
        let (system, inputs) = match (&self.source, &self.job.subject) {
            (Source::Described(blueprint), _) => {
                let input = |(i, name): (usize, String)| {
                    let cap = self
                        .job
                        .limits
                        .repeats
                        .get(&name)
                        .map(|most| format!(", at most {most} times"));
                    (name, blueprint.input_identity(i) + &cap.unwrap_or_default())
                };
                (blueprint.identity().to_owned(), names.enumerate().map(input).collect())
            }
            (_, Subject::Played(played)) => {
                (played.identity(), names.map(|name| (name, String::new())).collect())
            }
            _ => return None,
        };
        // A DFA and an RFSA are learned from the same answers.
        let kind = if self.interface.kind.is_acceptor() { Kind::Dfa } else { self.interface.kind };
        Some(Identity { system: format!("kind = {kind}\n{system}"), inputs })
    }

    /// Gives findings their commands, if the job's name is that of its file.
    pub(super) fn add_commands(&self, findings: &mut [Finding]) {
        if matches!(self.source, Source::Described(_))
            && std::path::Path::new(&self.job.name).is_file()
        {
            super::add_commands(findings, &self.job.name);
        }
    }
}
