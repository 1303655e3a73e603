//! The languages, and one run of a learner on one of them.

use cpu_time::ThreadTime;
use myhill_core::Rng;
use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Automaton, Kind, Model, random};
use myhill_core::experiment::simulate;
use myhill_core::learn::LearnerName::{self, *};
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::from_the_right::from_the_right;

pub const LEARNERS: [LearnerName; 9] =
    [Lstar, LstarCol, LstarRs, Nlstar, NlstarNoCons, NlstarRs, Kv, Ttt, Lsharp];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Random minimal DFAs; the size is their number of states.
    Random,
    /// "The i-th letter from the right is `a`"; the size is i.
    FromTheRight,
}

/// A language over two letters.
pub struct Language {
    family: Family,
    size: usize,
    seed: u64,
    model: Model,
}

/// A line of the CSV file.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub family: Family,
    pub size: usize,
    pub seed: u64,
    pub learner: LearnerName,
    pub membership_queries: u64,
    pub equivalence_queries: usize,
    pub states: usize,
    pub resets: u64,
    pub inputs: u64,
    /// Whether the oracle let the right language through, and not a wrong one.
    pub right: bool,
    pub cpu_seconds: f64,
}

impl Language {
    pub fn new(family: Family, size: usize, seed: u64) -> Self {
        let automaton = match family {
            Family::Random => minimal_dfa(size, seed),
            Family::FromTheRight => from_the_right(size).into(),
        };
        Self { family, size, seed, model: random::named(automaton) }
    }

    pub fn learn(&self, learner: LearnerName, oracle: OracleName) -> Run {
        let start = ThreadTime::now();
        let settings = myhill_core::Settings {
            learner,
            oracles: vec![oracle],
            seed: self.seed,
            ..Default::default()
        };
        let outcome = simulate(&self.model, &settings).unwrap();
        let cpu_seconds = start.elapsed().as_secs_f64();
        let (learned, statistics) = (outcome.model.unwrap().automaton, outcome.statistics);
        Run {
            family: self.family,
            size: self.size,
            seed: self.seed,
            learner,
            membership_queries: statistics.membership_queries,
            equivalence_queries: statistics.equivalence_queries,
            states: learned.states(),
            resets: statistics.cost.resets,
            inputs: statistics.cost.inputs,
            right: learned.difference(&self.model.automaton).is_none(),
            cpu_seconds,
        }
    }
}

fn minimal_dfa(states: usize, seed: u64) -> Automaton<'static> {
    let mut rng = Rng::seed_from_u64((states as u64) << 32 | seed);
    loop {
        let dfa = random::machine(&mut rng, Kind::Dfa, states, 2, 2).minimize();
        if dfa.len() == states {
            return dfa.into();
        }
    }
}

/// Something that is measured of each run.
pub type Measure = fn(&Run) -> f64;

pub const MEMBERSHIP: Measure = |run| run.membership_queries as f64;
pub const EQUIVALENCE: Measure = |run| run.equivalence_queries as f64;
pub const STATES: Measure = |run| run.states as f64;

pub fn mean<'r>(runs: impl IntoIterator<Item = &'r Run>, measure: Measure) -> f64 {
    let values: Vec<f64> = runs.into_iter().map(measure).collect();
    values.iter().sum::<f64>() / values.len() as f64
}
