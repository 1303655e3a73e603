//! A real daemon in a directory of its own, and clients for it. The benchmark uses them too.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use myhill::automata::{Kind, Model, random};
use myhill::daemon::proto::job_service_client::JobServiceClient;
use myhill::daemon::proto::{self, Job, JobSpec, JobState, get_model_response::Part};
use myhill::daemon::{Address, Connection, Token, json};
use myhill::format::dot;
use rand::SeedableRng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tonic::{Code, Status};
use tonic_types::StatusExt;

/// How long anything may take before it counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A running `myhill serve`, which is killed when it is dropped.
pub struct Daemon {
    pub child: Child,
    /// Its Unix socket.
    pub socket: String,
    /// Its loopback port, as `HOST:PORT`.
    pub port: String,
    pub token: String,
}

impl Daemon {
    /// Starts one that works in `directory`, with its state in `state` and its log in `daemon.log`.
    pub fn start(directory: &Path, args: &[&str]) -> Self {
        let log = directory.join("daemon.log");
        let mut child = Command::new(env!("CARGO_BIN_EXE_myhill"))
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(args)
            .current_dir(directory)
            .env("MYHILL_STATE_DIR", directory.join("state"))
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let [port, socket] = [(); 2].map(|()| {
            let line =
                lines.next().unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(&log)));
            line.unwrap().strip_prefix("listening on ").unwrap().to_owned()
        });
        let token = std::fs::read_to_string(directory.join("state/token")).unwrap_or_default();
        Self { child, socket, port, token: token.trim().to_owned() }
    }

    pub fn owner(&self) -> Api {
        Api::new(&self.socket, None)
    }

    pub fn guest(&self) -> Api {
        Api::new(&self.port, Some(&self.token))
    }

    pub fn stop(mut self, signal: Signal) -> ExitStatus {
        signal_and_wait(&mut self.child, signal)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn signal_and_wait(child: &mut Child, signal: Signal) -> ExitStatus {
    kill_process(Pid::from_child(child), signal).unwrap();
    child.wait().unwrap()
}

pub fn connect(address: &str, token: Option<&str>) -> Connection {
    let token = token.map(|token| Token::new(token).unwrap());
    address.parse::<Address>().unwrap().connect(token, None).unwrap()
}

/// The generated client, with its requests spelled out.
#[derive(Clone)]
pub struct Api(pub JobServiceClient<Connection>);

impl Api {
    pub fn new(address: &str, token: Option<&str>) -> Self {
        Self(JobServiceClient::new(connect(address, token)))
    }

    pub async fn request(&self, request_id: &str, spec: JobSpec) -> Result<u64, Status> {
        let request =
            proto::CreateJobRequest { spec: Some(spec), request_id: request_id.to_owned() };
        Ok(self.0.clone().create_job(request).await?.into_inner().job.unwrap().id)
    }

    /// Creates the job whose spec has this JSON form.
    pub async fn create(&self, spec: Value) -> Result<u64, Status> {
        self.request("", json::write(&spec).unwrap()).await
    }

    pub async fn get(&self, job_id: u64) -> Result<Job, Status> {
        let request = proto::GetJobRequest { job_id, with_spec: false };
        let response = self.0.clone().get_job(request).await?;
        Ok(response.into_inner().job.unwrap())
    }

    pub async fn list(
        &self,
        page_size: i32,
        page_token: &str,
    ) -> Result<(Vec<u64>, String), Status> {
        let request =
            proto::ListJobsRequest { page_size, page_token: page_token.to_owned(), name: None };
        let page = self.0.clone().list_jobs(request).await?.into_inner();
        Ok((page.jobs.iter().map(|job| job.id).collect(), page.next_page_token))
    }

    pub async fn cancel(&self, job_id: u64) -> Result<Job, Status> {
        let response = self.0.clone().cancel_job(proto::CancelJobRequest { job_id }).await?;
        Ok(response.into_inner().job.unwrap())
    }

    pub async fn resume(&self, job_id: u64, spec: Option<Value>) -> Result<(), Status> {
        let spec = spec.map(|spec| json::write(&spec).unwrap());
        self.0.clone().resume_job(proto::ResumeJobRequest { job_id, spec }).await.map(drop)
    }

    pub async fn delete(&self, job_id: u64) -> Result<(), Status> {
        self.0.clone().delete_job(proto::DeleteJobRequest { job_id }).await.map(drop)
    }

    /// Watches a job until it passes a test, which it must before it stops.
    pub async fn until(&self, job_id: u64, test: impl Fn(&Job) -> bool) -> Result<Job, Status> {
        let mut updates =
            self.0.clone().watch_job(proto::WatchJobRequest { job_id }).await?.into_inner();
        let mut job = Job::default();
        while let Some(update) = tokio::time::timeout(PATIENCE, updates.message()).await.unwrap()? {
            job = update.job.unwrap();
            if test(&job) {
                return Ok(job);
            }
        }
        panic!("it never got there: {job:?}");
    }

    pub async fn reaches(&self, job_id: u64, state: JobState) -> Job {
        self.until(job_id, |job| job.state() == state).await.unwrap()
    }

    pub async fn parts(
        &self,
        job_id: u64,
        format: proto::ModelFormat,
    ) -> Result<Vec<Part>, Status> {
        let request = proto::GetModelRequest { job_id, format: format as i32 };
        let (mut stream, mut parts) =
            (self.0.clone().get_model(request).await?.into_inner(), Vec::new());
        while let Some(message) = stream.message().await? {
            parts.extend(message.part);
        }
        Ok(parts)
    }

    pub async fn dot(&self, job_id: u64) -> Result<String, Status> {
        let text = |part| match part {
            Part::Dot(text) => text,
            Part::Model(_) => panic!("DOT was asked for"),
        };
        Ok(self.parts(job_id, proto::ModelFormat::Dot).await?.into_iter().map(text).collect())
    }

    /// The model of a job that must finish.
    pub async fn learned(&self, job_id: u64) -> String {
        self.reaches(job_id, JobState::Finished).await;
        self.dot(job_id).await.unwrap()
    }
}

/// A random machine over three inputs.
pub fn machine(kind: Kind, states: usize) -> Model {
    random::named(random::machine(&mut myhill::Rng::seed_from_u64(7), kind, states, 3, 3))
}

pub fn simulated(model: &Model) -> Value {
    json!({ "simulated": { "dot": dot::write(model) } })
}

/// A spec with more fields.
pub fn with(mut spec: Value, more: Value) -> Value {
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    spec
}

pub fn report(job: &Job) -> &proto::LearnReport {
    match &job.report {
        Some(proto::job::Report::LearnReport(report)) => report,
        _ => panic!("no report: {job:?}"),
    }
}

/// Checks a call's code, the field that it blames (empty for none), and a part of its message.
#[track_caller]
pub fn refused<T: std::fmt::Debug>(result: Result<T, Status>, code: Code, field: &str, says: &str) {
    let status = result.unwrap_err();
    let blamed = status.get_details_bad_request().map(|bad| bad.field_violations[0].field.clone());
    assert_eq!(
        (status.code(), &*blamed.unwrap_or_default()),
        (code, field),
        "{}",
        status.message()
    );
    assert!(status.message().contains(says), "{}", status.message());
}
