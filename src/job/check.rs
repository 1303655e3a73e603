//! Runs a regression check on the system of a job.

use super::resolved::Purpose;
use super::{Hooks, Invalid, Job, Outside, Resolved};
use crate::acceptance::{Acceptance, Finding, Goal};
use crate::automata::Model;
use crate::check::{Report, check};
use crate::query::Executor;

impl Resolved {
    /// Tests the system against the model that the job was resolved with. No stored answer is used,
    /// and none is stored. The job's time limit is the budget. The system is stopped on return.
    pub fn check<'a>(&'a self, hooks: &Hooks, outside: Outside<'a>) -> Result<Report, Invalid> {
        let Purpose::Check(model) = &self.purpose else {
            return Err(Invalid::at("against", "there is no model to check against"));
        };
        let acceptance =
            Acceptance::new(Goal::Check, self.settings(), self.standards(outside.teacher));
        let acceptance = acceptance.map_err(|error| Invalid::at("learn.oracles", error))?;
        let limits = self.job.limits.start();
        let mut pool = self.pool(outside.pool, hooks, &limits)?;
        let mut executor = Executor::new(pool.as_mut()).watched(hooks.monitor.clone(), limits);
        let mut report = check(model, acceptance, &mut executor);
        self.add_commands(&mut report.findings);
        Ok(report)
    }
}

/// Checks the properties of a job on a model alone. The system is not started.
pub fn check_offline(job: &Job, model: &Model) -> Result<Report, Invalid> {
    if job.properties.is_empty() {
        let message = format!("{}: there are no [[properties]] to check", job.name);
        return Err(Invalid::at("", message));
    }
    job.blueprint()?;
    let mut report = Report::new(model);
    for requirement in job.requirements(&model.inputs)? {
        let result = requirement.on_model(model).map_err(|error| Invalid::at("", error))?;
        report.findings.extend(Finding::in_model(&result, &job.expected));
        report.properties.push(result);
    }
    report.offline = true;
    report.conclude(None);
    Ok(report)
}
