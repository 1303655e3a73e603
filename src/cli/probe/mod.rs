//! `myhill probe`: talking to a system by hand.

mod audit;
mod console;
mod repeat;
mod trace;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use signal_hook::consts::SIGINT;

use super::{Exit, Failure};
use crate::automata::{Kind, Word};
use crate::job::{JobFile, Subject};
use crate::sul::{Fault, Interface};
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

    /// Run the word N times, and count how often each last answer comes
    #[arg(long, value_name = "N", conflicts_with = "check")]
    repeat: Option<NonZeroU32>,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let job = JobFile::load(&args.job)?;
    let (Subject::Described { config, .. }, Some(blueprint)) = (&job.subject, job.blueprint()?)
    else {
        unreachable!("a job file describes a real system");
    };
    // There is nothing to save, so Ctrl-C ends at once. The adapter's watchdog cleans up.
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        Exit::Interrupted as i32,
        Arc::new(true.into()),
    )
    .map_err(Failure::unfinished)?;
    let interface = blueprint.interface(Kind::Moore);
    let mut sul = blueprint.probe(0, Default::default());
    // A pause between two inputs could outlast a session on the device.
    sul.skip_surplus_checks();
    if args.check {
        return audit::run(sul, &blueprint, &interface, &job.learn);
    }
    let word = parse(&interface, args.word.iter().map(String::as_str))?;
    if let Some(times) = args.repeat {
        return repeat::run(&mut *sul, &interface, &word, times.get());
    }
    let mut console = Console::new(sul, &blueprint, &interface, &config.outputs.rules);
    console.reset(false)?;
    if word.is_empty() {
        console.converse()?
    } else {
        console.send(&word)?
    }
    console.finish()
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

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::unfinished(fault)
    }
}
