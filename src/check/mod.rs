//! Regression checks, and their wiring to the system of a job.

pub use myhill_core::check::*;

use crate::automata::{Alphabet, Input, Kind, Model};
use crate::job::{Hooks, Invalid, Job, Subject, Target, read_text};
use crate::query::{Observations, System};
use crate::simulation;

/// Tests the system of a job against a model. No stored answer is used, and none is stored.
///
/// The job's oracles replace the default tests, and its time limit is their budget.
pub fn run(job: &Job, model: &Model, hooks: &Hooks) -> Result<Report, Invalid> {
    let model = &comparable(model, job.learn.kind)?;
    let mut job = job.clone();
    job.learn.kind = Some(model.automaton.kind());
    let target = Target::open(&job)?;
    let stages = match target.samples() {
        Some(_) => target.oracles(&job)?,
        None => stages(&job.learn.oracles, &job.learn.setup(target.simulated()))
            .map_err(|error| Invalid::at("learn.oracles", error))?,
    };
    run_on(
        &job,
        model,
        target.system(&job, hooks).as_mut(),
        stages,
        hooks,
    )
}

/// Like [`run`], on any system whose kind is the model's.
pub fn run_on(
    job: &Job,
    model: &Model,
    system: &mut dyn System,
    stages: Vec<Box<dyn crate::conformance::Oracle + '_>>,
    hooks: &Hooks,
) -> Result<Report, Invalid> {
    let requirements = &job.requirements(&system.interface().inputs)?;
    let check = Check {
        model,
        stages,
        requirements,
    };
    let observations = Observations::new(system);
    Ok(check.run(&mut observations.watched(hooks.monitor.clone(), job.limits.start())))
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
    report.conclude(None);
    Ok(report)
}

/// The model in the kind as which the system is to be observed.
fn comparable(model: &Model, asked: Option<Kind>) -> Result<Model, Invalid> {
    let own = model.automaton.kind();
    let kind = match asked {
        Some(Kind::Moore) if own == Kind::Mealy => own,
        _ => asked.unwrap_or(own),
    };
    let misfit = format!("the model is of the kind {own}, and the job of the kind {kind}");
    simulation::target(model, kind).map_err(|_| Invalid::at("learn.kind", misfit))
}

impl Job {
    /// The job's properties, for a system with these inputs.
    pub fn requirements(&self, inputs: &Alphabet<Input>) -> Result<Vec<Requirement>, Invalid> {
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
