//! What a job's thread does: one run of its spec.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::access::Caller;
use super::clients::{ClientOracle, ClientSystem, Roles, Roster};
use super::error::Error;
use super::json;
use super::policy::Policy;
use super::proto::{self, JobState, job_spec::Subject as Named};
use crate::automata::Model;
use crate::check::{self, Verdict};
use crate::conformance::Oracle;
use crate::job::check::{Plan as CheckPlan, agree_on_kind};
use crate::job::{Hooks, Invalid, Job, Plan, Report, Start, Status, Target};
use crate::query::System;
use crate::store::{Identity, Store};

/// How long a client may take for one answer, unless the job says otherwise.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(300);

/// A spec that its caller may run.
pub struct Task {
    spec: Arc<proto::JobSpec>,
    caller: Caller,
    job: Job,
    /// The system, unless the clients are.
    target: Option<Target>,
    /// The model, if the job is a check.
    against: Option<Model>,
    timeout: Duration,
}

/// What a job must have before it can run.
pub struct Needs {
    /// What no other job may have at the same time.
    pub resources: Vec<String>,
    pub roles: Roles,
}

/// How a job stopped.
#[derive(Default)]
pub struct Outcome {
    pub state: JobState,
    pub error: String,
    pub report: Option<proto::job::Report>,
    /// The model or the last hypothesis.
    pub dot: Option<String>,
}

impl Outcome {
    /// The outcome of a job that has no report.
    pub fn bare(state: JobState, error: impl ToString) -> Self {
        Self { state, error: error.to_string(), ..Self::default() }
    }

    /// The outcome of a run, even of one that panics.
    pub fn of_run(run: impl FnOnce() -> Result<Self, Error>) -> Self {
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error @ Error::Internal(_))) => Self::bare(JobState::Failed, error),
            Ok(Err(error)) => Self::bare(JobState::Refused, error),
            Err(panic) => {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                Self::bare(JobState::Failed, format!("a bug in myhill stopped this job: {cause}"))
            }
        }
    }

    fn of_learning(mut report: Report) -> Result<Self, Error> {
        Ok(Self {
            dot: report.dot.take(),
            state: match report.status {
                Status::Done | Status::Violated => JobState::Finished,
                Status::Limited => JobState::Limited,
                Status::Cancelled => JobState::Cancelled,
                Status::Failed => JobState::Failed,
            },
            report: Some(proto::job::Report::LearnReport(json::write(&report)?)),
            error: report.error.unwrap_or_default(),
        })
    }

    fn of_check(report: check::Report, cancelled: bool) -> Result<Self, Error> {
        Ok(Self {
            dot: None,
            state: match report.verdict {
                Verdict::Unfinished if cancelled => JobState::Cancelled,
                Verdict::Unfinished => JobState::Failed,
                _ => JobState::Finished,
            },
            report: Some(proto::job::Report::CheckReport(json::write(&report)?)),
            error: report.error.unwrap_or_default(),
        })
    }
}

impl Task {
    pub fn new(spec: &Arc<proto::JobSpec>, caller: Caller, policy: &Policy) -> Result<Self, Error> {
        let mut job = policy.admit(spec, caller)?;
        let against = spec.against.as_deref().map(|text| {
            let document = job.learn.read_model(text, None);
            let document = document.map_err(|error| Invalid::at("against", error))?;
            agree_on_kind(&mut job, &document.model)
        });
        let against = against.transpose().map_err(|invalid| blame(spec, invalid))?;
        if against.is_some() && spec.reuse.is_some() {
            return Err(Error::invalid("reuse", "a check never uses stored answers"));
        }
        let target = match spec.subject {
            Some(Named::Client(_)) => Ok(None),
            _ => Target::open(&job).map(Some),
        };
        let target = target.map_err(|invalid| blame(spec, invalid))?;
        let timeout = spec.client_timeout.map_or(Ok(CLIENT_TIMEOUT), Duration::try_from);
        let timeout = timeout.ok().filter(|timeout| !timeout.is_zero());
        let timeout = timeout
            .ok_or_else(|| Error::invalid("client_timeout", "the timeout must be above 0"))?;
        Ok(Self { spec: spec.clone(), caller, job, target, against, timeout })
    }

    /// Checks all that can be checked without sending anything.
    pub fn needs(&self) -> Result<Needs, Error> {
        let (hooks, roster) = (Hooks::default(), Roster::default());
        let planned = match &self.against {
            Some(model) => self.plan_check(model, &hooks, &roster).map(drop),
            None => self.plan(&hooks, &roster).map(drop),
        };
        planned.map_err(|invalid| blame(&self.spec, invalid))?;
        let blueprint = self.target.as_ref().and_then(Target::blueprint);
        let mut resources = blueprint.map(|blueprint| blueprint.resources()).unwrap_or_default();
        if let Some(Named::Declared(name)) = &self.spec.subject {
            resources.push(format!("declared:{name}"));
        }
        let roles = Roles { system: self.target.is_none(), oracle: self.spec.client_oracle };
        Ok(Needs { resources, roles })
    }

    /// Runs as job `id`. Learning starts from the answers that the store has under that number.
    pub fn run(
        &self,
        id: u64,
        store: &Store,
        hooks: &Hooks,
        roster: &Roster,
    ) -> Result<Outcome, Error> {
        let refuse = |mut invalid: Invalid| {
            if self.caller == Caller::Guest {
                // Further lines show how two systems differ, and so the operator's description.
                invalid.message = invalid.message.lines().take(1).collect();
            }
            blame(&self.spec, invalid)
        };
        if let Some(model) = &self.against {
            let report = self.plan_check(model, hooks, roster).map_err(refuse)?.run();
            return Outcome::of_check(report, hooks.monitor.is_cancelled());
        }
        let start = Start::Own { id, reuse: self.spec.reuse };
        let plan =
            self.plan(hooks, roster).and_then(|plan| plan.stored(|| Ok(store.clone()), start));
        Outcome::of_learning(plan.map_err(refuse)?.run())
    }

    fn plan<'b>(&'b self, hooks: &'b Hooks, roster: &'b Roster) -> Result<Plan<'b>, Invalid> {
        let job = &self.job;
        let mut oracles = match (&self.target, self.spec.client_oracle) {
            (Some(target), false) => return Plan::new(job, target, hooks),
            (_, true) if job.learn.oracles.is_empty() => Vec::new(),
            (Some(target), true) => target.oracles(job)?,
            (None, _) => job.learn.build_oracles(None)?,
        };
        oracles.extend(self.client_oracle(roster));
        let (system, identity) = self.system(hooks, roster)?;
        Plan::with_system(job, system, oracles, identity, hooks)
    }

    fn plan_check<'b>(
        &'b self,
        model: &'b Model,
        hooks: &'b Hooks,
        roster: &'b Roster,
    ) -> Result<CheckPlan<'b>, Invalid> {
        let job = &self.job;
        let mut stages = match (&self.target, self.spec.client_oracle) {
            (Some(target), false) => return CheckPlan::new(job, target, model, hooks),
            (target, _) => job.learn.stages(target.as_ref().and_then(Target::simulated))?,
        };
        stages.extend(self.client_oracle(roster));
        CheckPlan::with_system(job, self.system(hooks, roster)?.0, stages, model, hooks)
    }

    fn client_oracle<'b>(&self, roster: &'b Roster) -> Option<Box<dyn Oracle + 'b>> {
        let oracle = ClientOracle { roster, timeout: self.timeout };
        self.spec.client_oracle.then(|| Box::new(oracle) as _)
    }

    fn system<'b>(
        &'b self,
        hooks: &'b Hooks,
        roster: &'b Roster,
    ) -> Result<(Box<dyn System + 'b>, Option<Identity>), Invalid> {
        let job = &self.job;
        Ok(match (&self.target, &self.spec.subject) {
            (Some(target), _) => (target.system(job, hooks), target.identity(job)),
            (None, Some(Named::Client(played))) => {
                let system = ClientSystem::new(played, job, roster, &hooks.monitor, self.timeout)?;
                let identity = system.identity();
                (Box::new(system), Some(identity))
            }
            (None, _) => unreachable!("any other subject has a target"),
        })
    }
}

/// An error that names the field of the spec, where `invalid` names a key of the job file.
fn blame(spec: &proto::JobSpec, invalid: Invalid) -> Error {
    let in_spec =
        |key: &String| proto::descriptor::<proto::JobSpec>().get_field_by_name(key).is_some();
    let subject = match spec.subject {
        _ if invalid.key.first().is_some_and(in_spec) => "",
        Some(Named::Described(_)) => "described.config",
        Some(Named::Simulated(_)) => "simulated.dot",
        Some(Named::Samples(_)) => "samples.text",
        Some(Named::Client(_)) => "client",
        _ => "declared",
    };
    let part = |key: &String| match key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", key.replace('-', "_")),
    };
    let field = subject.to_owned() + &invalid.key.iter().map(part).collect::<String>();
    Error::invalid(field.trim_start_matches('.'), invalid.message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure_with_its_message() {
        let outcome = Outcome::of_run(|| panic!("row {} is missing", std::hint::black_box(3)));
        assert_eq!(outcome.state, JobState::Failed);
        assert!(outcome.error.ends_with("row 3 is missing"));
    }
}
