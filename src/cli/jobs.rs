//! `myhill jobs`.

use indicatif::{HumanBytes, HumanCount};
use serde_json::Value;

use super::model::dot_to_json;
use super::output::{print, print_json, printable, say};
use super::remote::{DaemonArgs, Remote};
use super::summary::summary;
use super::{Exit, Failure};
use crate::daemon::json::{self, Form};
use crate::daemon::proto::{self, JobState};
use crate::report::text;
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
    Show(One),
    /// Remove runs, with their answers
    #[command(alias = "rm")]
    Remove {
        /// Their numbers in the list
        #[arg(required = true, value_name = "N")]
        ids: Vec<u64>,
    },
    /// Stop a daemon's job, and keep its answers
    Cancel(One),
    /// Let a daemon's stopped job go on
    Resume(One),
    /// Print the model of a daemon's job, or its current hypothesis
    Model(One),
}

#[derive(Debug, clap::Args)]
struct One {
    /// Its number in the list
    #[arg(value_name = "N")]
    id: u64,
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
        Action::Show(One { id }) => {
            let info = store.info(id).map_err(Failure::usage)?;
            let place = format!("stored in {}\n", store.path(id).display());
            if json { print_json(&info) } else { print(table(&[info]) + &printable(&place)) }?;
        }
        Action::Remove { ids } => each(ids, |id| store.remove(id).map_err(Failure::usage))?,
        _ => {
            return Err(Failure::usage(
                "this needs --daemon ADDRESS; `myhill learn --resume` goes on with a local run",
            ));
        }
    }
    Ok(())
}

fn on_daemon(action: Action, json: bool, mut remote: Remote) -> Result<(), Failure> {
    let as_json =
        |job: &proto::Job| json::read::<Value, _>(job, Form::Report).map_err(Failure::unfinished);
    let job = match action {
        Action::List if json => {
            let jobs: Result<Value, _> = remote.list(None)?.iter().map(as_json).collect();
            return print_json(&jobs?);
        }
        Action::List => return print(job_table(&remote.list(None)?)),
        Action::Model(One { id }) => {
            let none = || Failure::usage(format!("job {id} has no model or hypothesis"));
            let dot = remote.dot(id)?.ok_or_else(none)?;
            return print(if json { dot_to_json(&dot)? } else { dot });
        }
        Action::Remove { ids } => {
            return each(ids, |job_id| {
                let request = proto::DeleteJobRequest { job_id };
                remote.call(async |client| client.delete_job(request).await).map(drop)
            });
        }
        Action::Show(One { id }) => remote.get(id, false)?.job,
        Action::Cancel(One { id }) => {
            let request = proto::CancelJobRequest { job_id: id };
            remote.call(async |client| client.cancel_job(request).await)?.into_inner().job
        }
        Action::Resume(One { id }) => {
            let request = proto::ResumeJobRequest { job_id: id, spec: None };
            remote.call(async |client| client.resume_job(request).await)?.into_inner().job
        }
    };
    let job = job.unwrap_or_default();
    if json {
        return print_json(&as_json(&job)?);
    }
    print(job_table(std::slice::from_ref(&job)) + &printable(&result(&job)?))
}

/// Does all that can be done, as `rm` does.
fn each(ids: Vec<u64>, act: impl FnMut(u64) -> Result<(), Failure>) -> Result<(), Failure> {
    let report_and_go_on = |failure: Failure, next| {
        say(&format!("error: {}", failure.message));
        next
    };
    ids.into_iter().map(act).filter_map(Result::err).reduce(report_and_go_on).map_or(Ok(()), Err)
}

/// What came of a job, in the words of the command that runs one.
fn result(job: &proto::Job) -> Result<String, Failure> {
    let mut lines: Vec<String> = job.error.lines().map(str::to_owned).collect();
    lines.retain(|_| job.state() != JobState::Cancelled);
    match &job.report {
        Some(proto::job::Report::LearnReport(report)) => {
            lines.extend(summary(&json::read(report, Form::Report).map_err(Failure::unfinished)?));
        }
        Some(proto::job::Report::CheckReport(report)) => {
            let report = json::read(report, Form::Report).map_err(Failure::unfinished)?;
            let findings = text::check(&report, text::Files { model: "the model", job: None });
            lines.extend(text::plain(&findings).lines().map(str::to_owned));
        }
        None => {}
    }
    Ok(lines.iter().map(|line| format!("{line}\n")).collect())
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
