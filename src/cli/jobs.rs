//! `myhill jobs`.

use indicatif::{HumanBytes, HumanCount};
use serde_json::Value;

use super::output::{print, print_json, printable, say};
use super::remote::{DaemonArgs, Remote};
use super::{Exit, Failure};
use crate::daemon::json::{self, Form};
use crate::daemon::proto::{self, JobState};
use crate::store::{RunInfo, Store};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    remote: DaemonArgs,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List all runs, newest first (the default)
    List,
    /// Show one run
    Show { run: u64 },
    /// Remove runs, with their observations
    #[command(alias = "rm")]
    Remove {
        #[arg(required = true)]
        runs: Vec<u64>,
    },
    /// Stop a daemon's job, and keep its answers
    Cancel { run: u64 },
    /// Let a daemon's stopped job go on
    Resume { run: u64 },
    /// Print the model of a daemon's job, or its current hypothesis
    Model { run: u64 },
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let action = args.action.unwrap_or(Action::List);
    match args.remote.daemon {
        Some(_) => on_daemon(action, args.json, args.remote.connect()?),
        None => here(action, args.json),
    }
    .map(|()| Exit::Done)
}

fn here(action: Action, json: bool) -> Result<(), Failure> {
    let store = Store::open_default().map_err(Failure::usage)?;
    match action {
        Action::List => {
            let ids = store.ids().map_err(Failure::usage)?;
            let readable =
                |id| store.info(id).inspect_err(|error| say(&format!("warning: {error}"))).ok();
            let runs: Vec<RunInfo> = ids.into_iter().filter_map(readable).collect();
            if json { print_json(&runs) } else { print(table(&runs)) }?;
        }
        Action::Show { run } => {
            let info = store.info(run).map_err(Failure::usage)?;
            let place = format!("stored in {}\n", store.path(run).display());
            if json { print_json(&info) } else { print(table(&[info]) + &printable(&place)) }?;
        }
        Action::Remove { runs } => {
            runs.into_iter().try_for_each(|id| store.remove(id)).map_err(Failure::usage)?
        }
        _ => return Err(Failure::usage("this needs --daemon ADDRESS")),
    }
    Ok(())
}

fn on_daemon(action: Action, json: bool, mut remote: Remote) -> Result<(), Failure> {
    let as_json =
        |job: &proto::Job| json::read::<Value, _>(job, Form::Report).map_err(Failure::unfinished);
    let job = match action {
        Action::List if json => {
            return print_json(
                &remote.list(None)?.iter().map(as_json).collect::<Result<Value, _>>()?,
            );
        }
        Action::List => return print(job_table(&remote.list(None)?)),
        Action::Model { run } => {
            let none = || Failure::usage(format!("job {run} has no model or hypothesis"));
            return print(remote.dot(run)?.ok_or_else(none)?);
        }
        Action::Remove { runs } => {
            return runs.into_iter().try_for_each(|job_id| {
                remote
                    .call(async |client| {
                        client.delete_job(proto::DeleteJobRequest { job_id }).await
                    })
                    .map(drop)
            });
        }
        Action::Show { run: job_id } => {
            remote
                .call(async |client| client.get_job(proto::GetJobRequest { job_id }).await)?
                .into_inner()
                .job
        }
        Action::Cancel { run: job_id } => {
            remote
                .call(async |client| client.cancel_job(proto::CancelJobRequest { job_id }).await)?
                .into_inner()
                .job
        }
        Action::Resume { run: job_id } => {
            let request = proto::ResumeJobRequest { job_id, spec: None };
            remote.call(async |client| client.resume_job(request).await)?.into_inner().job
        }
    };
    let job = job.unwrap_or_default();
    if json {
        return print_json(&as_json(&job)?);
    }
    let error = job
        .error
        .lines()
        .filter(|_| job.state() != JobState::Cancelled)
        .map(|line| printable(line) + "\n");
    print(job_table(std::slice::from_ref(&job)) + &error.collect::<String>())
}

fn job_table(jobs: &[proto::Job]) -> String {
    let row = |[id, status, created, caller, states, resets, inputs, name]: [&str; 8]| {
        format!(
            "{id:>5}  {status:<9}  {created:<20}  {caller:<6}  {states:>6}  {resets:>9}  {inputs:>10}  {name}\n"
        )
    };
    let mut text =
        row(["JOB", "STATUS", "CREATED", "CALLER", "STATES", "RESETS", "INPUTS", "NAME"]);
    for job in jobs {
        let created = prost_types::Timestamp { nanos: 0, ..job.create_time.unwrap_or_default() };
        let proto::Progress { states, resets, inputs, .. } = job.progress.unwrap_or_default();
        let [states, resets, inputs] = [states, resets, inputs].map(|n| HumanCount(n).to_string());
        text += &row([
            &job.id.to_string(),
            &format!("{:?}", job.state()).to_lowercase(),
            &created.to_string(),
            if job.guest { "guest" } else { "owner" },
            &states,
            &resets,
            &inputs,
            &printable(&job.name).replace('\n', "\\n"),
        ]);
    }
    text
}

fn table(runs: &[RunInfo]) -> String {
    let row = |[id, status, started, states, answers, size, job]: [&str; 7]| {
        format!(
            "{id:>5}  {status:<10}  {started:<20}  {states:>6}  {answers:>10}  {size:>10}  {job}\n"
        )
    };
    let mut text = row(["RUN", "STATUS", "STARTED", "STATES", "ANSWERS", "SIZE", "JOB"]);
    for run in runs {
        let status = match (run.running, run.finished) {
            (true, _) => "running",
            (_, true) => "finished",
            _ => "unfinished",
        };
        let states = run.states.map_or("-".to_owned(), |states| states.to_string());
        let (answers, size) =
            (HumanCount(run.observations).to_string(), HumanBytes(run.bytes).to_string());
        text += &row([
            &run.id.to_string(),
            status,
            &run.started,
            &states,
            &answers,
            &size,
            &printable(&run.job),
        ]);
    }
    text + &format!("{} in all\n", HumanBytes(runs.iter().map(|run| run.bytes).sum()))
}
