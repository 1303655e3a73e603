//! Helpers that several subjects share.

use myhill_core::Settings;
use myhill_core::acceptance::{Acceptance, Goal, OracleName, Standards};
use myhill_core::automata::{Id, Input, Model, Word};
use myhill_core::check::{self, Report};
use myhill_core::experiment::{self, Outcome};
use myhill_core::learn::LearnerName;
use myhill_core::property::Requirement;
use myhill_core::query::Executor;
use myhill_core::sul::Pool;

/// Every word of up to `length` inputs, shortest first.
pub fn words_up_to(inputs: usize, length: usize) -> Vec<Word> {
    let mut words = vec![Word::new()];
    let mut next = 0;
    while next < words.len() && words[next].len() < length {
        for a in Input::range(inputs) {
            words.push([&words[next][..], &[a]].concat());
        }
        next += 1;
    }
    words
}

/// A shortest word on which two models differ, with their symbols matched by name.
pub fn difference(left: &Model, right: &Model) -> Option<Word> {
    let aligned = right.align(&left.inputs, &mut left.outputs.clone()).expect("the same inputs");
    left.automaton.difference(&aligned)
}

/// Learns a model as a black box, with default settings but for those given.
pub fn simulate(
    model: &Model,
    learner: LearnerName,
    oracles: &[OracleName],
    seed: u64,
) -> Result<Outcome, String> {
    let settings = Settings { learner, oracles: oracles.to_vec(), seed, ..Settings::default() };
    experiment::simulate(model, &settings)
}

/// Checks a system against a model, under these settings and properties.
pub fn check(
    model: &Model,
    system: &mut dyn Pool,
    settings: &Settings,
    requirements: &[Requirement],
) -> Report {
    let standards = Standards { requirements, ..Standards::default() };
    let acceptance = Acceptance::new(Goal::Check, settings, standards).unwrap();
    check::check(model, acceptance, &mut Executor::new(system))
}
