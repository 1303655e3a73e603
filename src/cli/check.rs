//! `myhill check`.

use std::path::PathBuf;

use super::args::{SystemArgs, TestingArgs};
use super::model::{Format, ReadingArgs, draw};
use super::output::{check_writable, print, print_json, say, write_file};
use super::progress::Progress;
use super::remote::{self, DaemonArgs};
use super::{Exit, Failure};
use crate::Settings;
use crate::automata::Model;
use crate::check::{Report, Verdict};
use crate::format::{self, Document};
use crate::job::{Duration, Hooks, Job, Limits, Outside, Subject, check_offline, read_text};
use crate::report::html::{self, Page};
use crate::report::junit;
use crate::report::picture::Picture;
use crate::report::text::{self, Files};

#[derive(Debug, clap::Args)]
#[command(mut_arg("oracles", |arg| arg.help(
    "Further tests, once each transition has passed; several, separated by commas, run in turn \
     [default: each pair of transitions, counters, repeated visits, walk and short words]"
)))]
#[command(mut_arg("kind", |arg| arg.help("The kind of a model whose file does not state it")))]
pub(super) struct Args {
    #[command(flatten)]
    system: SystemArgs,

    /// What the system should behave like, as DOT or JSON
    #[arg(long, value_name = "MODEL.dot")]
    against: PathBuf,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also write the result as a page, with the model
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Stop testing after this long, such as 90s; it passes if each transition was tested by then
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_time: Option<std::time::Duration>,

    /// Check only the job's properties, on the model, and start no system
    #[arg(long, requires = "job", conflicts_with = "daemon")]
    offline: bool,

    #[command(flatten)]
    testing: TestingArgs,

    /// The initial state of a model that does not mark one
    #[arg(long, value_name = "STATE")]
    initial: Option<String>,

    #[command(flatten)]
    remote: DaemonArgs,
}

impl Args {
    /// The job, with the flags put in.
    fn job(&self) -> Result<Job, Failure> {
        let mut job = self.system.load(None)?;
        if let Subject::Simulated { dot, initial } = &mut job.subject
            && self.initial.is_some()
            && format::read(dot, &Default::default()).is_err()
        {
            initial.clone_from(&self.initial);
        }
        self.apply(&mut job.learn, &mut job.limits);
        Ok(job)
    }

    /// Puts the flags that were given into the settings.
    fn apply(&self, learn: &mut Settings, limits: &mut Limits) {
        self.testing.apply(learn);
        limits.time = self.max_time.map(Duration).or(limits.time);
    }
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    for path in args.junit.iter().chain(&args.html) {
        check_writable(path)?;
    }
    // However this run ends, the report of an earlier one must not pass for its own.
    withdraw(&args, "the check has not finished")?;
    check(&args).or_else(|failure| withdraw(&args, &failure.message).and(Err(failure)))
}

/// Replaces the reports that an earlier check left by ones that say why there is no result.
fn withdraw(args: &Args, why: &str) -> Result<(), Failure> {
    let files = Files { model: &args.against.to_string_lossy(), job: None };
    let reports = [
        (&args.junit, junit::MARK, junit::not_run(why, files)),
        (&args.html, html::MARK, html::not_run(why)),
    ];
    for (path, mark, text) in reports {
        let is_report =
            |path: &&PathBuf| path.is_file() && read_text(path).is_ok_and(|old| old.contains(mark));
        path.iter().filter(is_report).try_for_each(|path| write_file(path, &text))?;
    }
    Ok(())
}

fn check(args: &Args) -> Result<Exit, Failure> {
    let reading = ReadingArgs { kind: args.testing.kind, initial: args.initial.clone() };
    let document = reading.read(&args.against)?;
    let progress = Progress::start()?;
    let mut report = match args.offline {
        true => check_offline(&args.job()?, &document.model)?,
        false if args.remote.daemon.is_some() => {
            check_on_daemon(args, &document.model, &progress.hooks)?
        }
        false => args
            .job()?
            .resolve(Some(&document.model))?
            .check(&progress.hooks, Outside::default())?,
    };
    let cancelled = progress.hooks.monitor.is_cancelled();
    drop(progress);
    if let Some(error) = report.error.as_ref().filter(|_| !cancelled) {
        say(&format!("error: {error}"));
    }
    args.system.add_commands(&mut report.findings);
    deliver(args, &document, &report)?;
    Ok(match report.verdict {
        Verdict::Same => Exit::Done,
        Verdict::Different | Verdict::Violated | Verdict::Unreliable => Exit::Different,
        Verdict::Unfinished if cancelled => Exit::Interrupted,
        Verdict::Unfinished => Exit::Unfinished,
    })
}

fn check_on_daemon(args: &Args, model: &Model, hooks: &Hooks) -> Result<Report, Failure> {
    let run = || {
        let mut remote = args.remote.connect()?;
        let spec = match &args.system.declared {
            Some(name) => remote.declared(name, |learn, limits| args.apply(learn, limits))?,
            None => remote::spec(&args.job()?)?,
        };
        remote.check(spec, model, hooks)
    };
    match run() {
        // A daemon that is away leaves a report for CI, as a system that is away does.
        Err(Failure { exit: Exit::Unfinished, message }) => {
            let mut report = Report::new(model);
            report.conclude(Some(message));
            Ok(report)
        }
        result => result,
    }
}

fn deliver(args: &Args, document: &Document, report: &Report) -> Result<(), Failure> {
    let job = args.system.job.as_ref().map(|path| path.to_string_lossy());
    let files = Files { model: &args.against.to_string_lossy(), job: job.as_deref() };
    let findings = text::check(report, files);
    if args.json {
        say(text::plain(&findings).trim_end());
        print_json(report)?;
    } else {
        print(text::plain(&findings))?;
    }
    if let Some(path) = &args.junit {
        write_file(path, junit::write(report, files))?;
    }
    if let Some(path) = &args.html {
        let page = Page {
            title: files.model,
            document,
            picture: Picture::new(document, None),
            findings: [findings, text::error(report)].concat(),
            run: None,
        };
        write_file(path, draw(page, Format::Html)?)?;
    }
    Ok(())
}
