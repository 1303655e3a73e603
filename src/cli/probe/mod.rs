//! `myhill probe`: talking to a system by hand.

mod audit;
mod console;
mod driver;

use std::path::PathBuf;
use std::sync::Arc;

use signal_hook::consts::SIGINT;

use super::{Exit, Failure};
use crate::adapters::Fault;
use crate::job::{JobFile, Subject};
use console::Console;
use driver::Driver;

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
    let mut driver = Driver::new(config, directory)?;
    if args.check {
        return audit::run(&mut driver, &job.learn);
    }
    let word = driver.word(args.word.iter().map(String::as_str))?;
    let mut console = Console::new(driver, &config.outputs.rules);
    if word.is_empty() {
        return console.converse().map(|()| Exit::Done);
    }
    console.reset(false)?;
    console.send(&word).map(|()| Exit::Done)
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::unfinished(fault)
    }
}
