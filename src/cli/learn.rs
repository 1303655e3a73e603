//! `myhill learn`.

use std::fs;
use std::path::{Path, PathBuf};

use super::args::{SystemArgs, TestingArgs, one_of};
use super::model::{Format, check_replaceable, dot_to_json};
use super::output::{print, print_json, say, write_file};
use super::overwrite::is_same_file;
use super::progress::Progress;
use super::remote::{self, DaemonArgs};
use super::summary::summary;
use super::{Exit, Failure};
use crate::Settings;
use crate::daemon::proto::JobSpec;
use crate::format;
use crate::job::{Duration, Hooks, Job, Limits, Outside, Report, Start, Status, read_text};
use crate::learn::LearnerName;
use crate::store::Store;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    system: SystemArgs,

    /// Write the model here, and not to stdout; as JSON if the name ends in .json
    #[arg(short, long, value_name = "MODEL.dot")]
    output: Option<PathBuf>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// The learning algorithm [default: auto]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of::<LearnerName>())]
    learner: Option<LearnerName>,

    #[command(flatten)]
    testing: TestingArgs,

    /// Go on with the latest unfinished run of this job file
    #[arg(long)]
    resume: bool,

    /// Start from the answers of an earlier run of the same system (see `myhill jobs`)
    #[arg(long, value_name = "RUN", conflicts_with = "resume")]
    reuse: Option<u64>,

    /// Relearn a changed system cheaply, guided by its old model
    #[arg(long, value_name = "OLD.dot")]
    from: Option<PathBuf>,

    /// Store nothing and count every query; for simulations
    #[arg(long)]
    no_cache: bool,

    /// Learn the whole model even if the system breaks a property
    #[arg(long)]
    keep_going: bool,

    /// Show each step of a table learner
    #[arg(long)]
    explain: bool,

    /// With don't-care answers: the most steps in the search for a smaller DFA
    #[arg(long, value_name = "STEPS")]
    budget: Option<u64>,

    /// The initial state of a simulated model that does not mark one
    #[arg(long, value_name = "STATE", requires = "simulate")]
    initial: Option<String>,

    #[command(flatten)]
    remote: DaemonArgs,

    /// Start no query after this long, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = "Limits")]
    max_time: Option<std::time::Duration>,

    /// Give up after this many resets
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_resets: Option<u64>,

    /// Give up after this many inputs
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_inputs: Option<u64>,

    /// Give up past this many states
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_states: Option<usize>,
}

impl Args {
    /// The job, with the flags put in.
    fn job(&self) -> Result<Job, Failure> {
        let mut job = self.system.load(self.initial.as_deref())?;
        self.apply(&mut job.learn, &mut job.limits);
        job.from = self.old_model()?;
        Ok(job)
    }

    /// The text of the model that `--from` names, which is checked here, where its name is known.
    fn old_model(&self) -> Result<Option<String>, Failure> {
        let Some(path) = &self.from else {
            return Ok(None);
        };
        let text = read_text(path)?;
        format::read(&text, &Default::default())
            .map_err(|error| Failure::usage(format!("{}: {error}", path.display())))?;
        Ok(Some(text))
    }

    /// Puts the flags that were given into the settings.
    fn apply(&self, learn: &mut Settings, limits: &mut Limits) {
        self.testing.apply(learn);
        learn.learner = self.learner.unwrap_or(learn.learner);
        learn.no_cache |= self.no_cache;
        learn.explain |= self.explain;
        learn.keep_going |= self.keep_going;
        learn.search.budget = self.budget.unwrap_or(learn.search.budget);
        limits.time = self.max_time.map(Duration).or(limits.time);
        limits.resets = self.max_resets.or(limits.resets);
        limits.inputs = self.max_inputs.or(limits.inputs);
        limits.states = self.max_states.or(limits.states);
    }
}

pub(super) fn run(mut args: Args) -> Result<Exit, Failure> {
    args.output.take_if(|path| path.as_os_str() == "-");
    if let Some(path) = &args.output {
        if !matches!(Format::of(path), Some(Format::Dot | Format::Json))
            && path.extension().is_some()
        {
            let drawn = format!(
                "; learn with -o model.dot, then run: myhill show model.dot -o {}",
                path.display()
            );
            return Err(Failure::usage(format!(
                "{}: a model is written as DOT (.dot, .gv) or JSON (.json){}",
                path.display(),
                Format::of(path).map_or("", |_| &drawn)
            )));
        }
        check_replaceable(path)?;
    }
    let progress = Progress::start()?;
    let report = match args.remote.daemon {
        Some(_) => learn_on_daemon(&args, &progress.hooks),
        None => learn(&args, &progress.hooks),
    };
    drop(progress);
    match report {
        Ok(report) => deliver(&args, report),
        Err(failure) if args.json && failure.exit == Exit::Unfinished => {
            print_json(
                &serde_json::json!({ "status": Status::Failed, "error": failure.message, "findings": [] }),
            )?;
            Err(failure)
        }
        Err(failure) => Err(failure),
    }
}

fn learn(args: &Args, hooks: &Hooks) -> Result<Report, Failure> {
    let job = args.job()?;
    let start =
        args.reuse.map_or(if args.resume { Start::Resume } else { Start::Afresh }, Start::Reuse);
    Ok(job.resolve(None)?.learn(Store::open_default, start, hooks, Outside::default())?)
}

fn learn_on_daemon(args: &Args, hooks: &Hooks) -> Result<Report, Failure> {
    let mut remote = args.remote.connect()?;
    let mut spec = match &args.system.declared {
        Some(name) => {
            let from = args.old_model()?;
            JobSpec { from, ..remote.declared(name, |learn, limits| args.apply(learn, limits))? }
        }
        None => remote::spec(&args.job()?)?,
    };
    spec.reuse = args.reuse;
    let id = if args.resume { remote.resume(spec, hooks)? } else { remote.create(spec)? };
    remote.learned(id, hooks)
}

/// Puts the model where it belongs, and tells the user how the run went.
fn deliver(args: &Args, mut report: Report) -> Result<Exit, Failure> {
    let done = report.status == Status::Done;
    args.system.add_commands(&mut report.findings);
    let mut lines = summary(&report);
    let in_store = || {
        let run = report.run.filter(|_| !done && args.remote.daemon.is_none())?;
        Some(Store::open_default().ok()?.path(run).join("unfinished.dot"))
    };
    let beside = |path: &PathBuf| if done { Some(path.clone()) } else { unfinished(path) };
    let mut written = Ok(());
    if let Some((dot, path)) =
        report.dot.as_ref().zip(args.output.as_ref().and_then(beside).or_else(in_store))
    {
        written = write_model(&path, dot);
        // A model that could not be written goes to stdout instead.
        if written.is_ok() {
            report.dot = None;
            if done {
                remove_hypothesis(&path, args);
            } else {
                lines.push(format!("The last hypothesis is in {}.", path.display()));
            }
        }
    }
    if args.json {
        print_json(&report)?;
    } else if let Some(dot) = report.dot.as_ref().filter(|_| done) {
        print(dot)?;
    }
    if report.run.is_some() && !matches!(report.status, Status::Done | Status::Violated) {
        lines.push("The answers so far are kept; --resume goes on from them.".to_owned());
    }
    if report.status == Status::Violated {
        lines.push("--keep-going learns the whole model in spite of it.".to_owned());
    }
    if let Some(error) = report.error.as_ref().filter(|_| report.status != Status::Cancelled) {
        lines.insert(0, format!("error: {error}"));
    }
    say(&lines.join("\n"));
    written.map(|()| match report.status {
        Status::Cancelled => Exit::Interrupted,
        _ if report.findings.iter().any(|finding| !finding.expected) => Exit::Different,
        Status::Done => Exit::Done,
        Status::Violated => Exit::Different,
        Status::Limited | Status::Failed => Exit::Unfinished,
    })
}

/// Where a run that is cut short leaves its last hypothesis. A device has nothing beside it.
fn unfinished(output: &Path) -> Option<PathBuf> {
    let is_device = output.parent().is_some_and(|parent| parent == "/dev" || parent == "/dev/fd");
    (!is_device).then(|| output.with_extension("unfinished.dot"))
}

fn write_model(path: &Path, dot: &str) -> Result<(), Failure> {
    match Format::of(path) {
        Some(Format::Json) => write_file(path, dot_to_json(dot)?),
        _ => write_file(path, dot),
    }
}

/// Removes what an earlier run left beside `output`, unless that file is something else, or in use.
fn remove_hypothesis(output: &Path, args: &Args) {
    let Some(path) = &unfinished(output) else {
        return;
    };
    let document = |text: String| format::read(&text, &Default::default()).ok();
    let stale = read_text(path).ok().and_then(document).is_some_and(|old| old.unfinished);
    if stale
        && !args.from.iter().chain(&args.system.simulate).any(|input| is_same_file(input, path))
    {
        // The model is safe, and a file that stays does no harm.
        let _ = fs::remove_file(path);
    }
}
