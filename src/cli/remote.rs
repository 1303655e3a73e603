//! Commands that a daemon carries out.

use super::Failure;
use crate::job::{Hooks, Report};

/// Where the daemon is.
#[derive(Debug, clap::Args)]
pub(super) struct DaemonArgs {
    /// Run on the daemon at unix:PATH or HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    pub daemon: Option<String>,
}

/// Runs `myhill learn` on the daemon. Cancelling the monitor cancels the job.
pub(super) fn learn(_: &super::learn::Args, _: &Hooks) -> Result<Report, Failure> {
    Err(Failure::usage("not built yet"))
}
