//! Runs a job: wires the system, the store and the user to the run loop.

use std::sync::Arc;
use std::time::Instant;

use super::history::History;
use super::{Event, Hooks, Invalid, Job, Report, Start, Status, Target, advice};
use crate::automata::{Automaton, Model};
use crate::check::{Guarded, Requirement};
use crate::conformance::Oracle;
use crate::experiment::{Experiment, Outcome, Round, Statistics};
use crate::format::{self, dot, samples::Samples};
use crate::learn::{self, LearnerName};
use crate::query::{Observations, Stop, System};
use crate::store::{Identity, Store};

/// A job that has passed every check, and has sent nothing yet.
pub struct Plan<'a> {
    job: &'a Job,
    hooks: &'a Hooks,
    system: Box<dyn System + 'a>,
    oracles: Vec<Box<dyn Oracle + 'a>>,
    requirements: Vec<Requirement>,
    learner: LearnerName,
    from: Option<Arc<Model>>,
    identity: Option<Identity>,
    history: Option<History>,
    /// Words whose labels are free, and that the learner is given at once.
    revealed: Option<&'a Samples>,
}

impl<'a> Plan<'a> {
    /// The plan for a job on its own target.
    pub fn new(job: &'a Job, target: &'a Target, hooks: &'a Hooks) -> Result<Self, Invalid> {
        let plan = Self::with_system(
            job,
            target.system(job, hooks),
            target.oracles(job)?,
            target.identity(job),
            hooks,
        )?;
        for assumption in target.assumptions() {
            hooks.note(format!("{}: {assumption}", job.name));
        }
        // A learner that is named finds the words by queries, as in its paper.
        let revealed = target.samples().filter(|_| job.learn.learner == LearnerName::Auto);
        Ok(Self { revealed, ..plan })
    }

    /// The plan for a job's settings on any system. Only one with an identity can be stored.
    pub fn with_system(
        job: &'a Job,
        system: Box<dyn System + 'a>,
        oracles: Vec<Box<dyn Oracle + 'a>>,
        identity: Option<Identity>,
        hooks: &'a Hooks,
    ) -> Result<Self, Invalid> {
        job.learn.validate()?;
        let learner = job.learn.learner.choose(system.interface(), !job.learn.no_cache);
        let learner = learner.map_err(|error| Invalid::at("learn.learner", error))?;
        let from = job.from.as_ref().map(|text| format::read(text, &Default::default()));
        let from = from.transpose().map_err(|error| Invalid::at("from", error))?;
        for assumption in from.iter().flat_map(|document| &document.assumptions) {
            hooks.note(format!("the old model: {assumption}"));
        }
        let identity = identity.filter(|_| !job.learn.no_cache);
        Ok(Self {
            job,
            hooks,
            requirements: job.requirements(&system.interface().inputs)?,
            system,
            oracles,
            learner,
            from: from.map(|document| Arc::new(document.model)),
            identity,
            history: None,
            revealed: None,
        })
    }

    /// Keeps the observations of a real system in a store, which is opened only for such a one.
    pub fn stored(
        mut self,
        store: impl FnOnce() -> Result<Store, crate::store::Error>,
        start: Start,
    ) -> Result<Self, Invalid> {
        let Some(identity) = &self.identity else {
            return match start {
                Start::Afresh | Start::Own { reuse: None, .. } => Ok(self),
                _ => Err(Invalid::at(
                    "",
                    "there is nothing to resume or reuse: only cached runs on real systems are stored",
                )),
            };
        };
        let store = store()?;
        let interface = self.system.interface();
        self.history =
            Some(History::open(store, start, &self.job.name, identity, interface, self.hooks)?);
        Ok(self)
    }

    /// Learns until a model is accepted or something stops the run. The system is stopped on return.
    pub fn run(mut self) -> Report {
        let started = Instant::now();
        let interface = self.system.interface().clone();
        let (job, hooks) = (self.job, self.hooks);
        let growth = advice::Growth {
            inputs: &interface.inputs,
            limits: &job.limits,
            hooks,
            warning: Default::default(),
        };
        let on_state = |way: &[_], states| growth.state(way, states);
        let mut observations = Observations::new(self.system.as_mut())
            .watched(hooks.monitor.clone(), job.limits.start());
        if self.identity.is_some() {
            observations = observations.reporting(&on_state);
        }
        if job.learn.no_cache {
            observations = observations.uncached();
        }
        if let Some(History { journal, stored, .. }) = &mut self.history {
            observations =
                observations.journaled(journal, std::mem::take(&mut stored.tree), stored.backing);
        }

        let mut last: Option<Arc<Model>> = None;
        let mut offered = |hypothesis: &Automaton, round: Round| {
            // Copying each of thousands of large hypotheses would cost more than learning them.
            let kept = last.as_ref().map_or(0, |model| model.automaton.states());
            let model = (kept < 256 || round.states > kept + kept / 16)
                .then(|| Arc::new(interface.model(hypothesis.to_static())));
            if self.identity.is_some() && model.is_some() {
                growth.hypothesis(hypothesis);
            }
            last = model.clone().or(last.take());
            (hooks.events)(Event::Hypothesis(round, model));
        };
        let events = hooks.events.clone();
        let explain: learn::Explain =
            Arc::new(move |line| events(Event::Explanation(line.to_owned())));
        let setup = learn::Setup {
            seed: job.learn.seed,
            from: self.from,
            reset_cost: job.learn.reset_cost,
            search: job.learn.search.clone(),
            explain: job.learn.explain.then_some(explain),
        };
        let experiment = Experiment {
            learner: self.learner,
            setup,
            oracle: &mut Guarded { requirements: &self.requirements, oracle: self.oracles },
            offered: &mut offered,
        };
        let prepare = |observations: &mut Observations| match self.revealed {
            Some(samples) => samples.reveal(observations),
            None => observations.verify(),
        };
        let prepared = prepare(&mut observations);
        let started_well = prepared.is_ok();
        let Outcome { model, sketch, statistics } = match prepared {
            Ok(()) => experiment.run(&mut observations),
            Err(stop) => Outcome {
                model: Err(stop),
                sketch: None,
                statistics: Statistics { cost: observations.cost(), ..Statistics::default() },
            },
        };
        let answered = started_well && observations.tree().len() > 1;
        let last = sketch.map(Arc::new).or(last);
        let last_fault = observations.last_fault().map(|fault| format!("the last fault: {fault}"));
        drop(observations);
        drop(self.system);

        let mut report = Report {
            status: Status::Done,
            error: model.as_ref().err().map(Stop::to_string),
            kind: interface.kind,
            states: last.as_ref().map(|model| model.automaton.states()),
            learner: self.learner,
            statistics,
            seconds: started.elapsed().as_secs_f64(),
            witness: None,
            warnings: growth.warning.into_inner().into_iter().collect(),
            run: None,
            dot: None,
        };
        match model {
            Ok(model) => {
                let model = model.canonical();
                // A system that stopped growing gave no cause for the warning.
                report.warnings = advice::monotony(&model)
                    .filter(|_| self.identity.is_some())
                    .into_iter()
                    .collect();
                (report.states, report.dot) =
                    (Some(model.automaton.states()), Some(dot::write(&model)));
            }
            Err(Stop::Violated { word, .. }) => {
                (report.status, report.witness) = (Status::Violated, Some(word))
            }
            Err(stop @ (Stop::Cancelled | Stop::Limit(_))) => {
                report.status = if matches!(stop, Stop::Cancelled) {
                    Status::Cancelled
                } else {
                    Status::Limited
                };
                report.warnings.extend(last_fault);
                report.dot = last.as_deref().map(dot::write_unfinished);
            }
            Err(_) => (report.status, report.states) = (Status::Failed, None),
        }
        if let Some(history) = self.history {
            history.close(&mut report, answered);
        }
        report
    }
}
