//! `lsharp` where its folding is hardest pressed, and with an old model.

use std::sync::Arc;

use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Id, Kind, Machine, Model, Output, State, random};
use myhill_core::check::mutants::Mutation;
use myhill_core::experiment::Experiment;
use myhill_core::learn::LearnerName;
use myhill_core::simulation::Simulation;
use myhill_core::{Rng, Settings};
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

/// A machine that mostly gives output 0 and loops, so that wrong guesses go unnoticed for long.
fn quiet(rng: &mut Rng, kind: Kind) -> Machine {
    let (states, inputs) = (rng.random_range(2..25), rng.random_range(1..6));
    let machine = random::machine(rng, kind, states, inputs, 8);
    let inputs: Vec<_> = machine.inputs().collect();
    let hush = |output: Output| {
        if output.index() < 3 { output } else { Output::new(0) }
    };
    let mut machine = machine.rename(&inputs, hush);
    for q in machine.states() {
        for &a in inputs.iter().filter(|_| rng.random_bool(0.2)) {
            machine.set_target(q, a, q);
        }
    }
    machine.minimize()
}

/// The cost of learning exactly `machine`, and the size of the largest hypothesis.
fn learn(
    machine: &Machine,
    learner: LearnerName,
    oracles: [OracleName; 2],
    from: Option<Model>,
) -> (u64, usize) {
    let model = random::named(machine);
    let mut system = Simulation::new(&model, machine.kind());
    let settings =
        Settings { learner, oracles: oracles.into(), effort: 0.2, ..Settings::default() };
    let mut experiment = Experiment { from: from.map(Arc::new), ..Experiment::new(&settings) };
    experiment.standards.target = Some(&model.automaton);
    let outcome = experiment.run_on(&mut system);
    assert_eq!(outcome.model.unwrap().automaton.difference(&model.automaton), None);
    let rounds = outcome.statistics.rounds;
    (rounds.last().unwrap().cost.total(), rounds.iter().map(|round| round.states).max().unwrap())
}

const KINDS: [Kind; 3] = [Kind::Mealy, Kind::Moore, Kind::Dfa];
const ORACLES: [[OracleName; 2]; 3] = [
    [OracleName::Walk, OracleName::Exact],
    [OracleName::RandomWalk, OracleName::Exact],
    [OracleName::ExactSampled, OracleName::Exact],
];

#[test]
fn no_hypothesis_is_too_large() {
    for seed in 0..270 {
        let machine = quiet(&mut Rng::seed_from_u64(seed as u64), KINDS[seed % 3]);
        let (_, largest) = learn(&machine, LearnerName::Lsharp, ORACLES[seed / 3 % 3], None);
        assert_eq!(largest, machine.len(), "seed {seed}");
    }
}

#[test]
fn an_unrelated_old_model_costs_only_time() {
    for seed in 0..270 {
        let rng = &mut Rng::seed_from_u64(seed as u64);
        let (machine, old) =
            (quiet(rng, KINDS[seed % 3]), quiet(rng, KINDS[(seed + seed / 250) % 3]));
        let learner = if seed % 7 == 0 { LearnerName::Kv } else { LearnerName::Lsharp };
        learn(&machine, learner, ORACLES[seed / 3 % 3], Some(random::named(old)));
    }
}

#[test]
fn an_old_model_makes_relearning_cheaper() {
    let (mut guided, mut afresh) = (0, 0);
    for seed in 0..30 {
        let rng = &mut Rng::seed_from_u64(seed as u64);
        let old = random::machine(rng, Kind::Mealy, 20, 5, 2).minimize();
        let mutant = Mutation::VARIANTS[seed % 3].apply(&old, rng);
        guided += learn(&mutant, LearnerName::Lsharp, ORACLES[0], Some(random::named(old))).0;
        afresh += learn(&mutant, LearnerName::Lsharp, ORACLES[0], None).0;
    }
    assert!(2 * guided < afresh, "{guided} against {afresh}");
}

#[test]
fn states_deeper_than_any_chain_are_learned() {
    let mut counter = Machine::new(Kind::Mealy, 2);
    for i in 0..250 {
        let q = counter.add_state(Output::NONE);
        for a in counter.inputs() {
            counter.set_target(q, a, State::new((i + 1) % 250));
            counter.set_output(q, a, Output::new(i));
        }
    }
    assert_eq!(learn(&counter, LearnerName::Lsharp, ORACLES[0], None).1, 250);
}
