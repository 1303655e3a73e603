//! The command line.

mod args;
mod check;
mod diff;
mod init;
mod jobs;
mod learn;
mod logging;
mod model;
mod output;
mod overwrite;
mod probe;
mod progress;
mod remote;
mod serve;
mod show;
mod simulate;
mod summary;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::job::Invalid;

/// Learns the state machine of a program, a server or a device by talking to it.
#[derive(Debug, Parser)]
#[command(version, max_term_width = 100, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    logging: logging::Args,
}

const EXIT_CODES: &str = "Exit codes: 0 done, or the same; 1 different, or a finding; \
    2 bad usage or a bad file; 3 could not finish; 130 interrupted";

#[derive(Debug, Subcommand)]
enum Command {
    /// Learn a model of a system
    Learn(Box<learn::Args>),
    /// Test that a system still behaves like a model
    Check(Box<check::Args>),
    /// Compare the behaviour of two models
    Diff(diff::Args),
    /// Show a model as a table, a picture or a page
    Show(show::Args),
    /// Write a starter job file
    Init(init::Args),
    /// Send inputs by hand, or check a job's set-up
    Probe(probe::Args),
    /// Serve a model as if it were the system
    Simulate(simulate::Args),
    /// List, show and remove runs
    Jobs(jobs::Args),
    /// Run the gRPC daemon
    Serve(serve::Args),
    /// Print the completion script for a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// Where to, such as ~/.local/share/man/man1
        directory: PathBuf,
    },
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Different = 1,
    Usage = 2,
    Unfinished = 3,
    Interrupted = 130,
}

/// The end of a command that has nothing to show but a message.
#[derive(Debug)]
struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    /// Bad usage or a bad file.
    fn usage(message: impl ToString) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    /// The work could not be finished.
    fn unfinished(message: impl ToString) -> Self {
        Self { exit: Exit::Unfinished, message: message.to_string() }
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::usage(invalid)
    }
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = (matches.subcommand())
        .map_or(Ok(()), |(_, arguments)| overwrite::check(arguments))
        .and_then(|()| cli.logging.start())
        .and_then(|()| run(cli.command));
    let result = logging::transcript_failure().map_or(result, Err);
    let exit = result.unwrap_or_else(|failure| {
        output::say(&format!("error: {}", failure.message));
        failure.exit
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit, Failure> {
    match command {
        Command::Learn(args) => learn::run(*args),
        Command::Check(args) => check::run(*args),
        Command::Diff(args) => diff::run(args),
        Command::Show(args) => show::run(args),
        Command::Init(args) => init::run(args),
        Command::Probe(args) => probe::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Jobs(args) => jobs::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "myhill", &mut script);
            output::print(script).map(|()| Exit::Done)
        }
        Command::Man { directory } => fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &directory))
            .map(|()| Exit::Done)
            .map_err(|error| {
                Failure::usage(format!("cannot write to {}: {error}", directory.display()))
            }),
    }
}
