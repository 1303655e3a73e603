//! Runs a regression check on the system of a job.

use super::{Hooks, Invalid, Job, Target};
use crate::automata::{Kind, Model};
use crate::check::{Check, Report, Requirement};
use crate::conformance::Oracle;
use crate::query::{Observations, System};
use crate::simulation;

/// Tests the system of a job against a model. No stored answer is used, and none is stored.
pub fn run(mut job: Job, model: &Model, hooks: &Hooks) -> Result<Report, Invalid> {
    let model = &agree_on_kind(&mut job, model)?;
    let target = Target::open(&job)?;
    Ok(Plan::new(&job, &target, model, hooks)?.run())
}

/// Sets the kind as which the job's system is observed, and returns the model in that kind.
pub fn agree_on_kind(job: &mut Job, model: &Model) -> Result<Model, Invalid> {
    let own = model.automaton.kind();
    let kind = match job.learn.kind {
        // A Mealy machine says nothing about the reply to a reset.
        Some(Kind::Moore) if own == Kind::Mealy => own,
        asked => asked.unwrap_or(own),
    };
    job.learn.kind = Some(kind);
    let misfit = format!("the model is of the kind {own}, and the job of the kind {kind}");
    simulation::target(model, kind).map_err(|_| Invalid::at("learn.kind", misfit))
}

/// A check that is valid, and has sent nothing yet. Its job and model have [agreed](agree_on_kind).
///
/// The job's oracles replace the default tests, and its time limit is their budget.
pub struct Plan<'a> {
    job: &'a Job,
    model: &'a Model,
    hooks: &'a Hooks,
    system: Box<dyn System + 'a>,
    stages: Vec<Box<dyn Oracle + 'a>>,
    requirements: Vec<Requirement>,
}

impl<'a> Plan<'a> {
    /// The plan for a job on its own target. Samples are checked exactly.
    pub fn new(
        job: &'a Job,
        target: &'a Target,
        model: &'a Model,
        hooks: &'a Hooks,
    ) -> Result<Self, Invalid> {
        let stages = match target.samples() {
            Some(_) => target.oracles(job)?,
            None => job.learn.stages(target.simulated())?,
        };
        Self::with_system(job, target.system(job, hooks), stages, model, hooks)
    }

    /// The plan for a job's settings on any system, with tests such as those of
    /// [`Learn::stages`](super::Learn::stages).
    pub fn with_system(
        job: &'a Job,
        system: Box<dyn System + 'a>,
        stages: Vec<Box<dyn Oracle + 'a>>,
        model: &'a Model,
        hooks: &'a Hooks,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            requirements: job.requirements(&system.interface().inputs)?,
            job,
            model,
            hooks,
            system,
            stages,
        })
    }

    /// Runs the check. The system is stopped on return.
    pub fn run(mut self) -> Report {
        let check =
            Check { model: self.model, stages: self.stages, requirements: &self.requirements };
        let (monitor, limits) = (self.hooks.monitor.clone(), self.job.limits.start());
        check.run(&mut Observations::new(self.system.as_mut()).watched(monitor, limits))
    }
}

/// Checks the properties of a job on a model alone. The system is not started.
pub fn run_offline(job: &Job, model: &Model) -> Result<Report, Invalid> {
    if job.properties.is_empty() {
        let message = format!("{}: there are no [[properties]] to check", job.name);
        return Err(Invalid::at("", message));
    }
    let mut report = Report::new(model);
    for requirement in job.requirements(&model.inputs)? {
        let result = requirement.on_model(model);
        (report.properties).push(result.map_err(|error| Invalid::at("", error))?);
    }
    report.offline = true;
    report.conclude(None);
    Ok(report)
}
