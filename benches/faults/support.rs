//! What the parts share: a place to run the command, and the tally of noisy runs.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use myhill::store::Store;
use tempfile::TempDir;

pub const REDIS: &str = include_str!("../../examples/redis/job.toml");

/// A directory with a job file and a store.
pub struct Desk(TempDir);

impl Desk {
    pub fn new(job: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::write(desk.path("job.toml"), job).unwrap();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn store(&self) -> Store {
        Store::open(self.path("state/runs")).unwrap()
    }

    /// `myhill learn job.toml --json`, not yet started.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_myhill"));
        command.args(["learn", "job.toml", "--json"]).args(args);
        command.current_dir(self.0.path());
        command.env("MYHILL_STATE_DIR", self.path("state"));
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }

    /// The report of a whole run.
    pub fn learn(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_slice(&self.command(args).output().unwrap().stdout).unwrap()
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// How a run under noise ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Right,
    /// With a model that lacks something, as a run without noise may.
    Incomplete,
    /// With a state or an output that the system does not have.
    Polluted,
    Stopped,
}

/// Runs under noise, each with its cost as a multiple of that without.
#[derive(Default)]
pub struct Score(pub Vec<(End, f64)>);

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let runs = self.0.len() as f64;
        let count = |end| self.0.iter().filter(|run| run.0 == end).count();
        let ratios = || self.0.iter().map(|run| run.1);
        write!(
            f,
            "{runs} runs, {:.1}% right ({} incomplete, {} polluted, {} stopped), \
             cost {:.2} times in the geometric mean and {:.2} at worst",
            100.0 * count(End::Right) as f64 / runs,
            count(End::Incomplete),
            count(End::Polluted),
            count(End::Stopped),
            (ratios().map(f64::ln).sum::<f64>() / runs).exp(),
            ratios().fold(0.0, f64::max),
        )
    }
}
