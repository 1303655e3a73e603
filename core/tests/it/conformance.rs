//! What the testers must find.

use myhill_core::Rng;
use myhill_core::automata::{Id, Input, Kind, Machine, Output, State, Word, random};
use myhill_core::conformance::{Guarantee, Oracle, OracleName, Setup, Walk};
use myhill_core::experiment::simulate;
use myhill_core::learn::LearnerName;
use myhill_core::query::Observations;
use myhill_core::simulation::Simulation;
use rand::SeedableRng;

use crate::support::difference;

/// What an oracle says of a hypothesis about `system`.
fn test(
    oracle: OracleName,
    extra_states: usize,
    hypothesis: &Machine,
    system: &Machine,
) -> (Option<Word>, Guarantee) {
    let model = random::named(system);
    let mut system = Simulation::new(&model, system.kind());
    let mut oracle = oracle.build(&Setup { extra_states, ..Setup::default() }).unwrap();
    let word = oracle.counterexample(&mut Observations::new(&mut system), &hypothesis.into());
    (word.unwrap(), oracle.guarantee())
}

/// Every machine of that size with two inputs and two outputs.
fn all_machines(kind: Kind, states: usize) -> impl Iterator<Item = Machine> {
    let output_bits = if kind == Kind::Mealy { 2 * states } else { states };
    (0..states.pow(2 * states as u32) << output_bits).map(move |mut code| {
        let mut digit = |base: usize| (code % base, code /= base).0;
        let mut machine = Machine::new(kind, 2);
        for _ in 0..states {
            let q = machine.add_state(if kind == Kind::Mealy {
                Output::NONE
            } else {
                Output::new(digit(2))
            });
            for a in machine.inputs() {
                machine.set_target(q, a, State::new(digit(states)));
                if kind == Kind::Mealy {
                    machine.set_output(q, a, Output::new(digit(2)));
                }
            }
        }
        machine
    })
}

#[test]
fn w_and_wp_fail_every_other_machine_within_their_guarantee() {
    let mut rng = Rng::seed_from_u64(2);
    for (kind, states) in
        [(Kind::Mealy, 2), (Kind::Moore, 2), (Kind::Dfa, 2), (Kind::Dfa, 1), (Kind::Dfa, 3)]
    {
        let drawn =
            std::iter::repeat_with(|| random::machine(&mut rng, kind, states, 2, 2).minimize());
        let hypothesis = drawn.take(100).find(|machine| machine.len() == states).unwrap();
        for system in all_machines(kind, 3) {
            for oracle in [OracleName::W, OracleName::Wp] {
                let (word, guarantee) = test(oracle, 3 - states, &hypothesis, &system);
                assert_eq!(
                    word.is_some(),
                    hypothesis.difference(&system).is_some(),
                    "{oracle}: {system:?}"
                );
                assert_eq!(guarantee, Guarantee::UpToStates(3));
            }
        }
    }
}

#[test]
fn a_huge_suite_is_generated_lazily_and_shallow_first() {
    let hypothesis = random::machine(&mut Rng::seed_from_u64(3), Kind::Mealy, 5, 20, 4);
    let mut system = hypothesis.clone();
    system.set_output(State::new(4), Input::new(19), Output::new(4));
    for oracle in [OracleName::W, OracleName::Wp] {
        assert!(test(oracle, 6, &hypothesis, &system).0.unwrap().len() <= 5);
    }
}

/// Accepts one word of 8 letters.
fn keyword(bits: usize) -> Machine {
    let mut dfa = Machine::new(Kind::Dfa, 2);
    for i in 0..10 {
        let q = dfa.add_state(Output::verdict(i == 8));
        for a in dfa.inputs() {
            dfa.set_target(
                q,
                a,
                State::new(if i < 8 && a.index() == bits >> i & 1 { i + 1 } else { 9 }),
            );
        }
    }
    dfa
}

#[test]
fn the_defaults_find_a_keyword_of_8_letters() {
    for bits in [0, 0b1011_0010, 0b0110_1101, 255] {
        for model in [random::named(keyword(bits)), random::named(keyword(bits).to_mealy())] {
            let outcome = simulate(&model, LearnerName::Auto, &[OracleName::Walk], 0).unwrap();
            assert_eq!(difference(&model, &outcome.model.unwrap()), None, "{bits:b}");
        }
    }
}

#[test]
fn the_defaults_find_a_lock_out_after_20_failures() {
    // Input 0 fails, input 1 starts the count anew, and the others do nothing.
    let mut machine = Machine::new(Kind::Mealy, 6);
    let states: Vec<State> = (0..=20).map(|_| machine.add_state(Output::NONE)).collect();
    for (&q, &next) in states.iter().zip(&states[1..]) {
        machine.inputs().for_each(|a| machine.set_output(q, a, Output::new(a.index())));
        machine.set_target(q, Input::new(0), next);
        machine.set_target(q, Input::new(1), State::INITIAL);
    }
    machine.inputs().for_each(|a| machine.set_output(states[20], a, Output::new(6)));
    let model = random::named(machine);
    for seed in 0..5 {
        let outcome = simulate(&model, LearnerName::Auto, &[OracleName::Walk], seed).unwrap();
        assert_eq!(difference(&model, &outcome.model.unwrap()), None, "{seed}");
    }
}

#[test]
fn walks_reset_less_where_that_is_dear() {
    let machine = random::machine(&mut Rng::seed_from_u64(0), Kind::Mealy, 12, 6, 3).minimize();
    let model = random::named(&machine);
    let [cheap, dear] = [1.0, 100.0].map(|reset_cost| {
        let mut system = Simulation::new(&model, Kind::Mealy);
        let mut observations = Observations::new(&mut system);
        let mut walk = Walk::new(&Setup { reset_cost, ..Setup::default() });
        assert_eq!(walk.counterexample(&mut observations, &model.automaton).unwrap(), None);
        observations.cost()
    });
    assert!(
        3 * dear.resets < cheap.resets && 3 * dear.inputs > 2 * cheap.inputs,
        "{cheap:?} {dear:?}"
    );
}

#[test]
#[ignore = "needs the corpus"]
fn the_defaults_learn_the_protocol_corpus_cheaply() {
    let (mut gains, mut wrong) = (Vec::new(), Vec::new());
    for (cells, text) in crate::corpus::table("protocols", "reference.tsv") {
        let model = myhill_core::format::dot::read(&text, &Default::default()).unwrap();
        for seed in 0..3 {
            let outcome = simulate(&model, LearnerName::Auto, &[OracleName::Walk], seed).unwrap();
            let cost = outcome.statistics.rounds.last().unwrap().cost.total();
            gains.push((cells[4].parse::<f64>().unwrap() / cost as f64).ln());
            wrong.extend(
                difference(&model, &outcome.model.unwrap()).map(|_| format!("{} {seed}", cells[0])),
            );
        }
    }
    assert!(wrong.len() * 100 <= gains.len() * 3, "{wrong:?}");
    assert!((gains.iter().sum::<f64>() / gains.len() as f64).exp() >= 4.0);
}
