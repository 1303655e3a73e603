//! Checks of a system against a model.

use std::time::Instant;

use myhill_core::acceptance::{Acceptance, Goal, OracleName};
use myhill_core::automata::{Kind, Machine, Model, State, Word, random};
use myhill_core::check::mutants::{Mishap, Mutation, Unreliable, noise};
use myhill_core::check::{self, Report, Verdict};
use myhill_core::conformance::Guarantee;
use myhill_core::query::{Executor, Limits};
use myhill_core::simulation::Simulation;
use myhill_core::{Rng, Settings};
use rand::SeedableRng;
use strum::VariantArray;

use crate::diff::model;
use crate::support::check;

fn run(model: &Model, system: &Model) -> Report {
    check(model, &mut Simulation::new(system, system.automaton.kind()), &Settings::default(), &[])
}

fn run_noisy(model: &Model, system: &Machine, rate: f64, seed: u64) -> Report {
    let noise = noise([(Mishap::Wrong, rate)]);
    let mut system = Unreliable::new(system, model, Rng::seed_from_u64(seed), noise);
    check(model, &mut system, &Settings::default(), &[])
}

#[test]
fn every_mutant_is_found_with_a_true_and_short_witness() {
    let rng = &mut Rng::seed_from_u64(0);
    for (seed, &mutation) in (0..).zip(&Mutation::VARIANTS.repeat(100)) {
        let machine = random::machine(rng, Kind::Mealy, 12, 4, 2).minimize();
        let (model, mutant) = (random::named(&machine), mutation.apply(&machine, rng));
        let report = run_noisy(&model, &mutant, [0.0, 0.002][seed as usize % 2], seed);
        assert_eq!(report.verdict, Verdict::Different, "{mutation}, seed {seed}");
        let names = report.witness.unwrap();
        let word: Word = names.iter().flat_map(|a| model.inputs.get(a)).collect();
        let name = |machine: &Machine| model.outputs.name(machine.answer(State::INITIAL, &word));
        let last = report.steps.last().unwrap();
        assert_eq!(last.expected.as_deref(), Some(name(&machine)));
        assert_eq!(last.actual.as_deref(), Some(name(&mutant)));
        assert_ne!(last.expected, last.actual);
        assert!(word.len() <= machine.difference(&mutant).unwrap().len() + 4);
    }
}

#[test]
fn wrong_replies_raise_no_alarm() {
    let rng = &mut Rng::seed_from_u64(0);
    let mut repaired = 0;
    for (seed, kind) in (0..).zip([Kind::Mealy, Kind::Moore, Kind::Dfa].repeat(20)) {
        let machine = random::machine(rng, kind, 12, 4, 2);
        let report = run_noisy(&random::named(&machine), &machine, 0.002, seed);
        assert_eq!(report.verdict, Verdict::Same, "{report:?}");
        repaired += report.repaired.len();
    }
    assert!(repaired > 60);
}

#[test]
fn acceptors_and_first_outputs_are_checked() {
    let nfa = model("b [shape=doublecircle]; a 0 a; a 1 a; a 1 b").model;
    let dfa = "b [shape=doublecircle]; a 0 a; a 1 b; b 0 a; b 1 b";
    assert_eq!(run(&nfa, &model(dfa).model).verdict, Verdict::Same);
    let other = model(&dfa.replace("b 1 b", "b 1 a")).model;
    assert_eq!(run(&nfa, &other).witness.unwrap(), ["1", "1"]);

    let moore = |first| model(&format!("a [label=\"a|{first}\"]; b [label=\"b|x\"]; a i b; b i b"));
    let report = run(&moore("p").model, &moore("q").model);
    assert_eq!(report.witness, Some(Vec::new()));
    assert_eq!(report.steps[0].actual.as_deref(), Some("q"));
}

#[test]
fn other_inputs_are_a_difference() {
    let report = run(&model("a i/x a").model, &model("a i/x a; a j/x a").model);
    assert_eq!((report.verdict, report.inputs_added), (Verdict::Different, vec!["j".into()]));
}

#[test]
fn wp_keeps_its_guarantee() {
    let plain = model("a i/x a; a j/x a").model;
    let counter = model("a i/x b; b i/x c; c i/x d; d i/y a; a j/x a; b j/x a; c j/x a; d j/x a");
    let wp = |extra_states| {
        let settings =
            Settings { oracles: vec![OracleName::Wp], extra_states, ..Settings::default() };
        check(&plain, &mut Simulation::new(&counter.model, Kind::Mealy), &settings, &[])
    };
    assert_eq!(wp(2).guarantee, Guarantee::UpToStates(3));
    assert_eq!(wp(3).witness.unwrap(), ["i"; 4]);
}

#[test]
fn a_check_without_time_for_every_transition_does_not_pass() {
    let model = model("a i/x a").model;
    let mut system = Simulation::new(&model, Kind::Mealy);
    let limits = Limits { deadline: Some(Instant::now()), ..Limits::default() };
    let mut executor = Executor::new(&mut system).watched(Default::default(), limits);
    let acceptance = Acceptance::new(Goal::Check, &Settings::default(), Default::default());
    let report = check::check(&model, acceptance.unwrap(), &mut executor);
    assert_eq!(report.skipped[..2], ["every transition", "every pair of transitions"]);
    assert!(report.verdict == Verdict::Unfinished && report.out_of_time);
}
