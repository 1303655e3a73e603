//! Arguments that several commands share.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::Failure;
use crate::Settings;
use crate::acceptance::{Finding, OracleName};
use crate::automata::Kind;
use crate::job::{Job, JobFile, Subject, add_commands, read_text};

/// Parses one of an enum's names, and lists them in the help.
pub(super) fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

/// The system: exactly one of these.
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct SystemArgs {
    /// The job file that describes the system
    #[arg(value_name = "JOB.toml")]
    pub job: Option<PathBuf>,

    /// Use a model as the system
    #[arg(long, value_name = "MODEL.dot")]
    pub simulate: Option<PathBuf>,

    /// Use a file of labelled words as the system
    #[arg(long, value_name = "FILE")]
    pub samples: Option<PathBuf>,

    /// Use a system that the daemon's operator declared
    #[arg(long, value_name = "NAME", requires = "daemon")]
    pub declared: Option<String>,
}

impl SystemArgs {
    /// Reads the file that was named. `initial` is a simulated model's initial state.
    pub fn load(&self, initial: Option<&str>) -> Result<Job, Failure> {
        let job = |path: &Path, subject| Job::new(path.display(), subject);
        match (&self.job, &self.simulate, &self.samples) {
            (Some(path), ..) => JobFile::load(path).map_err(|invalid| {
                let is_other = path.is_file() && path.extension().is_none_or(|end| end != "toml");
                let hint = "\nA job file is TOML. A model needs --simulate, and samples --samples.";
                Failure::usage(format!("{invalid}{}", if is_other { hint } else { "" }))
            }),
            (_, Some(path), _) => Ok(job(
                path,
                Subject::Simulated { dot: read_text(path)?, initial: initial.map(str::to_owned) },
            )),
            (.., Some(path)) => Ok(job(path, Subject::Samples { text: read_text(path)? })),
            _ => Err(Failure::usage("a declared system exists only on a daemon")),
        }
    }

    /// Gives findings their commands, with the job file as the user named it.
    pub fn add_commands(&self, findings: &mut [Finding]) {
        self.job.iter().for_each(|path| add_commands(findings, &path.to_string_lossy()));
    }
}

/// How a system is tested. Each flag overrides the job file.
#[derive(Debug, clap::Args)]
pub(super) struct TestingArgs {
    /// The kind of model [default: the simulated model's; dfa where there are verdicts; else mealy]
    #[arg(long, ignore_case = true, value_parser = one_of::<Kind>())]
    pub kind: Option<Kind>,

    /// How to test; several, separated by commas, run in turn [default: walk]
    #[arg(long = "oracle", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of::<OracleName>())]
    pub oracles: Vec<OracleName>,

    /// How many more states than the model w and wp allow for [default: 1]
    #[arg(long, value_name = "K")]
    pub extra_states: Option<usize>,

    /// A factor on how long the random oracles test before they accept [default: 1]
    #[arg(long, value_name = "FACTOR")]
    pub effort: Option<f64>,

    /// How many inputs take as long as one reset [default: 1]
    #[arg(long, value_name = "INPUTS")]
    pub reset_cost: Option<f64>,

    /// The same seed gives the same queries [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// How many copies of the system to drive at once [default: 1]
    #[arg(long, value_name = "N")]
    pub instances: Option<usize>,
}

impl TestingArgs {
    /// Puts the flags that were given into the settings.
    pub fn apply(&self, learn: &mut Settings) {
        learn.kind = self.kind.or(learn.kind);
        if !self.oracles.is_empty() {
            learn.oracles.clone_from(&self.oracles);
        }
        learn.extra_states = self.extra_states.unwrap_or(learn.extra_states);
        learn.effort = self.effort.unwrap_or(learn.effort);
        learn.reset_cost = self.reset_cost.unwrap_or(learn.reset_cost);
        learn.seed = self.seed.unwrap_or(learn.seed);
        learn.instances = self.instances.unwrap_or(learn.instances);
    }
}
