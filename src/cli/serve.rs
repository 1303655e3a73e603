//! `myhill serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::output::{print, printable};
use super::{Exit, Failure};
use crate::daemon::{self, Address, Options, Policy, Tls};
use crate::job::{Duration, Limits};

const LIMITS: &str = "Limits for each job, which a TCP client cannot raise";

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Listen on unix:PATH or HOST:PORT; may be repeated. Without a unix: address, the owner's
    /// socket is daemon.sock in the state directory
    #[arg(long, value_name = "ADDRESS")]
    listen: Vec<Address>,

    /// Declare each NAME.toml and NAME/job.toml in this directory as a system that clients may use
    #[arg(long, value_name = "DIR")]
    systems: Option<PathBuf>,

    /// The token that TCP clients need [default: token in the state directory, created if need be]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Serve TCP over TLS with this certificate; needed for any address beyond loopback
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// How many jobs run at once; others queue
    #[arg(long, value_name = "N", default_value = "8")]
    max_jobs: NonZeroUsize,

    /// The longest run, such as 90s or 2h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = LIMITS)]
    max_time: Option<std::time::Duration>,

    /// The most resets
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_resets: Option<u64>,

    /// The most inputs
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    max_inputs: Option<u64>,

    /// The most states
    #[arg(long, value_name = "N", default_value = "1000000", help_heading = LIMITS)]
    max_states: usize,

    /// The most answers held in memory
    #[arg(long, value_name = "N", default_value = "20000000", help_heading = LIMITS)]
    max_observations: usize,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let systems = args.systems.as_deref().map(Policy::read_systems).transpose();
    let options = Options {
        addresses: args.listen,
        token_file: args.token_file,
        tls: args.tls_cert.zip(args.tls_key).map(|(certificate, key)| Tls { certificate, key }),
        policy: Policy {
            jobs: args.max_jobs.get(),
            limits: Limits {
                time: args.max_time.map(Duration),
                resets: args.max_resets,
                inputs: args.max_inputs,
                states: Some(args.max_states),
                observations: Some(args.max_observations),
                ..Limits::default()
            },
            systems: systems.map_err(Failure::usage)?.unwrap_or_default(),
        },
    };
    let ready = |addresses: &[Address]| {
        let lines: String =
            addresses.iter().map(|address| format!("listening on {address}\n")).collect();
        // The daemon is of use even if nobody can read this.
        let _ = print(printable(&lines));
    };
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::unfinished)?;
    let served = runtime.block_on(daemon::serve(options, ready));
    runtime.shutdown_background();
    served.map(|()| Exit::Done).map_err(Failure::usage)
}
