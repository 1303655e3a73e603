//! Commands that a daemon carries out.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tokio::runtime::Runtime;
use tonic::{Code, Response, Status};

use super::{Exit, Failure};
use crate::automata::Model;
use crate::check;
use crate::daemon::json::{self, Form};
use crate::daemon::proto::job_service_client::JobServiceClient;
use crate::daemon::proto::{self, JobSpec, JobState, get_model_response::Part, remark::Text};
use crate::daemon::{Address, Connection, Token};
use crate::format::dot;
use crate::job::{self, Event, Hooks, Job, Learn, Limits, Report};

/// How often a watch looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

/// Where the daemon is.
#[derive(Debug, clap::Args)]
pub(super) struct DaemonArgs {
    /// Use the daemon at unix:PATH or HOST:PORT; unix: alone is the default socket
    #[arg(long, value_name = "ADDRESS", global = true, help_heading = "Daemon")]
    pub daemon: Option<Address>,

    /// The token for a daemon at HOST:PORT [default: the variable MYHILL_TOKEN]
    #[arg(long, value_name = "FILE", requires = "daemon", global = true, help_heading = "Daemon")]
    token_file: Option<PathBuf>,

    /// Use TLS, and trust these certificates; needed for any address beyond loopback
    #[arg(long, value_name = "PEM", requires = "daemon", global = true, help_heading = "Daemon")]
    tls_ca: Option<PathBuf>,
}

/// A daemon, for code that blocks.
pub(super) struct Remote {
    address: Address,
    client: JobServiceClient<Connection>,
    runtime: Runtime,
}

impl DaemonArgs {
    pub fn connect(&self) -> Result<Remote, Failure> {
        let address =
            self.daemon.clone().ok_or_else(|| Failure::usage("this needs --daemon ADDRESS"))?;
        let token = match (&address, &self.token_file, std::env::var("MYHILL_TOKEN")) {
            (Address::Unix(_), ..) => Ok(None),
            (_, Some(path), _) => Token::read(path).map(Some),
            (_, _, Ok(text)) => {
                Token::new(&text).map(Some).map_err(|cause| format!("MYHILL_TOKEN: {cause}"))
            }
            _ => Err(format!("{address} needs a token: give --token-file, or set MYHILL_TOKEN")),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Failure::unfinished)?;
        let connection =
            runtime.block_on(async { address.connect(token?, self.tls_ca.as_deref()) });
        let client = JobServiceClient::new(connection.map_err(Failure::usage)?)
            .max_decoding_message_size(usize::MAX);
        Ok(Remote { address, client, runtime })
    }
}

impl Remote {
    /// Makes calls, and tells a request that is wrong from a daemon that is away.
    pub fn call<T>(
        &mut self,
        calls: impl AsyncFnOnce(&mut JobServiceClient<Connection>) -> Result<T, Status>,
    ) -> Result<T, Failure> {
        self.runtime.block_on(calls(&mut self.client)).map_err(|status| match status.code() {
            Code::InvalidArgument
            | Code::NotFound
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::FailedPrecondition
            | Code::OutOfRange => Failure::usage(status.message()),
            _ => {
                let causes = std::iter::successors(std::error::Error::source(&status), |error| {
                    error.source()
                });
                let cause =
                    causes.last().map_or_else(|| status.message().to_owned(), ToString::to_string);
                Failure::unfinished(format!("{}: {cause}", self.address))
            }
        })
    }

    /// All jobs, or those of one name, newest first.
    pub fn list(&mut self, name: Option<&str>) -> Result<Vec<proto::Job>, Failure> {
        self.call(async |client| {
            let mut request =
                proto::ListJobsRequest { name: name.map(str::to_owned), ..Default::default() };
            let mut jobs = Vec::new();
            loop {
                let page = client.list_jobs(request.clone()).await?.into_inner();
                jobs.extend(page.jobs);
                request.page_token = page.next_page_token;
                if request.page_token.is_empty() {
                    return Ok(jobs);
                }
            }
        })
    }

    /// A job's model, or its last hypothesis, if it has one.
    pub fn dot(&mut self, job_id: u64) -> Result<Option<String>, Failure> {
        self.call(async |client| {
            let request = proto::GetModelRequest { job_id, format: proto::ModelFormat::Dot as i32 };
            let mut parts = match client.get_model(request).await {
                Err(status) if status.code() == Code::FailedPrecondition => return Ok(None),
                parts => parts?.into_inner(),
            };
            let mut dot = String::new();
            while let Some(Part::Dot(part)) =
                parts.message().await?.and_then(|message| message.part)
            {
                dot += &part;
            }
            Ok(Some(dot))
        })
    }

    /// The spec for a declared system, whose settings `apply` may change.
    fn declared(
        &mut self,
        name: &str,
        apply: impl FnOnce(&mut Learn, &mut Limits),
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

    fn create(&mut self, spec: JobSpec) -> Result<u64, Failure> {
        let request = proto::CreateJobRequest { spec: Some(spec), ..Default::default() };
        let created = self.call(async |client| client.create_job(request).await)?;
        Ok(created.into_inner().job.unwrap_or_default().id)
    }

    /// Goes on with the latest unfinished job of the spec's name, which may be running still.
    fn resume(&mut self, spec: JobSpec, hooks: &Hooks) -> Result<u64, Failure> {
        let guest = matches!(self.address, Address::Tcp(_));
        let unfinished = |job: &proto::Job| {
            job.guest == guest
                && (!job.state().has_stopped()
                    || job.answers_kept && job.state() != JobState::Finished)
        };
        let Some(job) = self.list(Some(&spec.name))?.into_iter().find(unfinished) else {
            return Err(Failure::usage(format!(
                "{}: there is no unfinished run to resume",
                spec.name
            )));
        };
        if job.state().has_stopped() {
            let request = proto::ResumeJobRequest { job_id: job.id, spec: Some(spec) };
            self.call(async |client| client.resume_job(request).await)?;
        } else {
            (hooks.events)(Event::Note(format!(
                "job {} has not stopped, and keeps its settings",
                job.id
            )));
        }
        Ok(job.id)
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
                "{}\nThe daemon keeps job {job_id}; `myhill jobs` shows it.",
                failure.message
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

/// The spec of a job that was read here.
fn spec(job: &Job) -> Result<JobSpec, Failure> {
    let mut tables = serde_json::to_value(job).map_err(Failure::usage)?;
    if let Value::Object(tables) = &mut tables
        && let Some(Value::Object(subject)) = tables.remove("subject")
    {
        tables.extend(subject);
    }
    json::write(&tables).map_err(Failure::usage)
}

/// Runs `myhill learn` on the daemon.
pub(super) fn learn(args: &super::learn::Args, hooks: &Hooks) -> Result<Report, Failure> {
    let mut remote = args.remote.connect()?;
    let spec = match &args.system.declared {
        Some(name) => JobSpec {
            from: args.old_model()?,
            ..remote.declared(name, |learn, limits| args.apply(learn, limits))?
        },
        None => spec(&args.job()?)?,
    };
    let id = match args.resume {
        true => remote.resume(spec, hooks)?,
        false => remote.create(JobSpec { reuse: args.reuse, ..spec })?,
    };
    let proto::job::Report::LearnReport(report) = remote.follow(id, hooks)? else {
        return Err(Failure::usage(format!("job {id} is a check")));
    };
    let report: Report = json::read(&report, Form::Report).map_err(Failure::unfinished)?;
    let dot = match report.status {
        job::Status::Failed | job::Status::Violated => None,
        _ => remote.dot(id)?,
    };
    Ok(Report { dot, ..report })
}

/// Runs `myhill check` on the daemon.
pub(super) fn check(
    args: &super::check::Args,
    model: &Model,
    hooks: &Hooks,
) -> Result<check::Report, Failure> {
    let mut remote = args.remote.connect()?;
    let spec = match &args.system.declared {
        Some(name) => remote.declared(name, |learn, limits| args.apply(learn, limits))?,
        None => spec(&args.job()?)?,
    };
    // Under its own name, `learn --resume` does not take it for a run of the job file.
    let name = format!("check of {}", spec.name);
    let id = remote.create(JobSpec { name, against: Some(dot::write(model)), ..spec })?;
    let proto::job::Report::CheckReport(report) = remote.follow(id, hooks)? else {
        return Err(Failure::usage(format!("job {id} is no check")));
    };
    json::read(&report, Form::Report).map_err(Failure::unfinished)
}
