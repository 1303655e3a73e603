//! Runs a job on a daemon as if it ran here.

use std::time::Duration;

use serde_json::Value;
use tonic::Response;

use super::Remote;
use crate::Settings;
use crate::automata::Model;
use crate::check;
use crate::cli::{Exit, Failure};
use crate::daemon::Address;
use crate::daemon::json::{self, Form};
use crate::daemon::proto::{self, JobSpec, JobState, remark::Text};
use crate::format::dot;
use crate::job::{Event, Hooks, Job, Limits, Report, Status};

/// How often a watch looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

/// The spec of a job that was read here.
pub fn spec(job: &Job) -> Result<JobSpec, Failure> {
    // Only here can a mistake be shown in its line.
    if let Some(blueprint) = job.blueprint()? {
        job.requirements(&blueprint.input_names().collect())?;
    }
    let mut tables = serde_json::to_value(job).map_err(Failure::usage)?;
    if let Value::Object(tables) = &mut tables
        && let Some(Value::Object(subject)) = tables.remove("subject")
    {
        tables.extend(subject);
    }
    json::write(&tables).map_err(Failure::usage)
}

impl Remote {
    /// The spec for a declared system, whose settings `apply` may change.
    pub fn declared(
        &mut self,
        name: &str,
        apply: impl FnOnce(&mut Settings, &mut Limits),
    ) -> Result<JobSpec, Failure> {
        let request = proto::ListSystemsRequest {};
        let systems =
            self.call(async |client| client.list_systems(request).await)?.into_inner().systems;
        let Some(system) = systems.iter().find(|system| system.name == name) else {
            let names: Vec<&str> = systems.iter().map(|system| &*system.name).collect();
            return Err(Failure::usage(format!(
                "there is no declared system {name:?}; the daemon has {names:?}"
            )));
        };
        let mut learn = json::read(&system.learn.clone().unwrap_or_default(), Form::Settings)
            .map_err(Failure::unfinished)?;
        let mut limits = json::read(&system.limits.clone().unwrap_or_default(), Form::Settings)
            .map_err(Failure::unfinished)?;
        apply(&mut learn, &mut limits);
        let spec =
            serde_json::json!({ "name": name, "declared": name, "learn": learn, "limits": limits });
        json::write(&spec).map_err(Failure::usage)
    }

    pub fn create(&mut self, spec: JobSpec) -> Result<u64, Failure> {
        let request = proto::CreateJobRequest { spec: Some(spec), ..Default::default() };
        let created = self.call(async |client| client.create_job(request).await)?;
        Ok(created.into_inner().job.unwrap_or_default().id)
    }

    /// Goes on with the latest job of the spec's name that has not given its result. It may be
    /// running still, or have finished with nobody there.
    pub fn resume(&mut self, spec: JobSpec, hooks: &Hooks) -> Result<u64, Failure> {
        let mut jobs = self.list(Some(&spec.name))?;
        jobs.retain(|job| job.guest == matches!(self.address, Address::Tcp(_)));
        let open = |job: &&proto::Job| match job.state() {
            JobState::Finished => !job.fetched && job.id == jobs[0].id,
            state => !state.has_stopped() || job.answers_kept,
        };
        let Some(job) = jobs.iter().find(open) else {
            let message = format!("{}: there is no unfinished run to resume", spec.name);
            return Err(Failure::usage(message));
        };
        let id = job.id;
        let news = match job.state() {
            JobState::Finished => "has finished meanwhile",
            state if !state.has_stopped() => "has not stopped",
            _ => {
                let request = proto::ResumeJobRequest { job_id: id, spec: Some(spec) };
                return self.call(async |client| client.resume_job(request).await).map(|_| id);
            }
        };
        let own = self.get(id, true)?.spec.unwrap_or_default();
        if own.subject != spec.subject
            || own.properties != spec.properties
            || own.expected != spec.expected
        {
            let message = format!("job {id} {news}, but is of another system or other properties");
            return Err(Failure::usage(message));
        }
        (hooks.events)(Event::Note(format!("job {id} {news}, and keeps its settings")));
        Ok(id)
    }

    /// The result of a job that learns.
    pub fn learned(&mut self, id: u64, hooks: &Hooks) -> Result<Report, Failure> {
        let proto::job::Report::LearnReport(report) = self.follow(id, hooks)? else {
            return Err(Failure::usage(format!("job {id} is a check")));
        };
        let report: Report = json::read(&report, Form::Report).map_err(Failure::unfinished)?;
        // Asking is also what marks the job as fetched.
        let dot = self.dot(id)?.filter(|_| report.status != Status::Violated);
        Ok(Report { dot, ..report })
    }

    /// Checks the spec's system against a model.
    pub fn check(
        &mut self,
        spec: JobSpec,
        model: &Model,
        hooks: &Hooks,
    ) -> Result<check::Report, Failure> {
        // Under its own name, `learn --resume` does not take it for a run of the job file.
        let name = format!("check of {}", spec.name);
        let id = self.create(JobSpec { name, against: Some(dot::write(model)), ..spec })?;
        let proto::job::Report::CheckReport(report) = self.follow(id, hooks)? else {
            return Err(Failure::usage(format!("job {id} is no check")));
        };
        json::read(&report, Form::Report).map_err(Failure::unfinished)
    }

    /// Shows a job until it has stopped, and returns its report. Cancelling the monitor cancels it.
    fn follow(&mut self, job_id: u64, hooks: &Hooks) -> Result<proto::job::Report, Failure> {
        let watched = self.call(async |client| {
            let request = proto::WatchJobRequest { job_id };
            let mut updates = client.watch_job(request).await.map(Response::into_inner)?;
            let (mut job, mut cancelled) = (proto::Job::default(), false);
            loop {
                if hooks.monitor.is_cancelled() && !std::mem::replace(&mut cancelled, true) {
                    client.cancel_job(proto::CancelJobRequest { job_id }).await?;
                }
                let Ok(update) = tokio::time::timeout(POLL, updates.message()).await else {
                    continue;
                };
                let Some(update) = update? else {
                    return Ok(job);
                };
                let before = std::mem::replace(&mut job, update.job.unwrap_or_default());
                if job.state() == JobState::Queued && before.state != job.state {
                    let note = format!("job {job_id} waits for its turn, or for its system");
                    (hooks.events)(Event::Note(note));
                }
                job.progress.unwrap_or_default().mirror(&hooks.monitor);
                for text in update.remarks.into_iter().filter_map(|remark| remark.text) {
                    (hooks.events)(match text {
                        Text::Note(text) => Event::Note(text),
                        Text::Explanation(text) => Event::Explanation(text),
                    });
                }
            }
        });
        let job = watched.map_err(|failure| Failure {
            message: format!(
                "{}\nThe daemon keeps job {job_id}; `myhill jobs --daemon {}` shows it.",
                failure.message, self.address
            ),
            ..failure
        })?;
        let exit = match job.state() {
            JobState::Refused => Exit::Usage,
            JobState::Cancelled => Exit::Interrupted,
            _ => Exit::Unfinished,
        };
        job.report.ok_or(Failure { exit, message: job.error })
    }
}
