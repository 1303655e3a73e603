//! `myhill probe`: talking to a system by hand.

mod audit;
mod console;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::SIGINT;

use super::{Exit, Failure};
use crate::adapters::{Blueprint, Probe};
use crate::automata::{Input, Kind, Word};
use crate::job::{JobFile, Subject};
use crate::sul::{Fault, Interface, Reply, Request, Sort};
use console::Console;

/// How long to listen for the rest of a reply.
const LINGER: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The job file that describes the system
    #[arg(value_name = "JOB.toml")]
    job: PathBuf,

    /// The names of the inputs to send after a reset [default: read them from stdin]
    #[arg(value_name = "INPUT")]
    word: Vec<String>,

    /// Check that answers repeat, that the reset resets, and that the timeouts fit
    #[arg(long, conflicts_with = "word")]
    check: bool,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let job = JobFile::load(&args.job)?;
    let Subject::Described { config, directory } = &job.subject else {
        unreachable!("a job file describes a real system");
    };
    // There is nothing to save, so Ctrl-C ends at once. The adapter's watchdog cleans up.
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        Exit::Interrupted as i32,
        Arc::new(true.into()),
    )
    .map_err(Failure::unfinished)?;
    let blueprint = Blueprint::new(config, directory).map_err(Failure::usage)?;
    let interface = blueprint.interface(Kind::Moore);
    if args.check {
        return audit::run(&blueprint, &interface, &job.learn);
    }
    let word = parse(&interface, args.word.iter().map(String::as_str))?;
    let mut console = Console::new(&blueprint, &interface, &config.outputs.rules);
    if word.is_empty() {
        return console.converse().map(|()| Exit::Done);
    }
    console.reset(false)?;
    console.send(&word).map(|()| Exit::Done)
}

/// The inputs of these names.
fn parse<'a>(
    interface: &Interface,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Word, Failure> {
    let unknown = |name| {
        let known = interface.inputs.names().collect::<Vec<_>>().join(", ");
        Failure::usage(format!("there is no input {name:?}; the inputs are {known}"))
    };
    names.into_iter().map(|name| interface.inputs.get(name).ok_or_else(|| unknown(name))).collect()
}

/// The parts of `word` that get one answer each.
fn parts<'a>(interface: &Interface, word: &'a [Input]) -> Vec<&'a [Input]> {
    if interface.sort == Sort::WholeWord { vec![word] } else { word.chunks(1).collect() }
}

/// Sends one such part.
fn send(sul: &mut dyn Probe, interface: &Interface, part: &[Input]) -> Result<Reply, Fault> {
    let mut reply =
        sul.run(&Request { resume: Some(0), ..Request::afresh(part.into()) }, interface);
    reply.fault.take().map_or(Ok(reply), Err)
}

/// Resets a stepwise system, and gives the output of that. A whole-word system has none.
fn reset(sul: &mut dyn Probe, interface: &Interface) -> Result<Option<String>, Fault> {
    if interface.sort == Sort::WholeWord {
        return Ok(None);
    }
    sul.reset()?;
    Ok(Some(interface.outputs.name(interface.output(&sul.initial()?.symbol))))
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::unfinished(fault)
    }
}
