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
use crate::acceptance::Finding;
use crate::check::{self, Verdict};
use crate::job::{Hooks, Invalid, Outside, Report, Resolved, Start, Status};
use crate::store::Store;

/// How long a client may take for one answer, unless the job says otherwise.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(300);

/// A spec that its caller may run.
pub struct Task {
    spec: Arc<proto::JobSpec>,
    caller: Caller,
    job: Resolved,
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
        let job = policy.admit(spec, caller)?;
        if spec.against.is_some() && spec.reuse.is_some() {
            return Err(Error::invalid("reuse", "a check never uses stored answers"));
        }
        let against = spec.against.as_deref().map(|text| job.read_model(text, None)).transpose();
        let job = (against.map_err(|error| Invalid::at("against", error)))
            .and_then(|against| job.resolve(against.as_ref().map(|document| &document.model)))
            .map_err(|invalid| blame(spec, invalid))?;
        let timeout = spec.client_timeout.map_or(Ok(CLIENT_TIMEOUT), Duration::try_from);
        let timeout = timeout.ok().filter(|timeout| !timeout.is_zero());
        let timeout = timeout
            .ok_or_else(|| Error::invalid("client_timeout", "the timeout must be above 0"))?;
        Ok(Self { spec: spec.clone(), caller, job, timeout })
    }

    pub fn needs(&self) -> Needs {
        let mut resources = self.job.resources();
        if let Some(Named::Declared(name)) = &self.spec.subject {
            resources.push(format!("declared:{name}"));
        }
        let system = matches!(self.spec.subject, Some(Named::Client(_)));
        Needs { resources, roles: Roles { system, oracle: self.spec.client_oracle } }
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
        let (Roles { system, oracle }, timeout) = (self.needs().roles, self.timeout);
        let outside = Outside {
            pool: system.then(|| {
                Box::new(ClientSystem::new(&self.job, roster, &hooks.monitor, timeout)) as _
            }),
            teacher: oracle.then(|| Box::new(ClientOracle { roster, timeout }) as _),
        };
        if self.job.is_check() {
            let mut report = self.job.check(hooks, outside).map_err(refuse)?;
            self.redact(&mut report.findings);
            return Outcome::of_check(report, hooks.monitor.is_cancelled());
        }
        let start = Start::Own { id, reuse: self.spec.reuse };
        let mut report =
            self.job.learn(|| Ok(store.clone()), start, hooks, outside).map_err(refuse)?;
        self.redact(&mut report.findings);
        Outcome::of_learning(report)
    }

    /// A guest hears how the operator's program ended, and not what it wrote or where it is.
    fn redact(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|_| self.caller == Caller::Guest) {
            finding.detail = finding.detail.take().map(|detail| detail.lines().take(1).collect());
            finding.command = None;
        }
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
