//! What the testers must find.

use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Id, Input, Kind, Machine, Output, State, random};
use myhill_core::check::Report;
use myhill_core::conformance::Guarantee;
use myhill_core::learn::LearnerName;
use myhill_core::simulation::Simulation;
use myhill_core::{Rng, Settings};
use rand::SeedableRng;

use crate::support::{check, difference, simulate};

/// What a check with one oracle says of a hypothesis about `system`.
fn test(oracle: OracleName, extra_states: usize, hypothesis: &Machine, system: &Machine) -> Report {
    let (model, other) = (random::named(hypothesis), random::named(system));
    let settings = Settings { oracles: vec![oracle], extra_states, ..Settings::default() };
    check(&model, &mut Simulation::new(&other, system.kind()), &settings, &[])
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
                let report = test(oracle, 3 - states, &hypothesis, &system);
                let differs = hypothesis.difference(&system).is_some();
                assert_eq!(report.witness.is_some(), differs, "{oracle}: {system:?}");
                assert!(differs || report.guarantee == Guarantee::UpToStates(3));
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
        assert!(test(oracle, 6, &hypothesis, &system).witness.unwrap().len() <= 5);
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

/// Input 0 fails and input 1 logs in, which starts the count anew. After `limit` failures that no
/// longer works, though nothing else shows it.
fn lock_out(limit: usize) -> Machine {
    let mut machine = Machine::new(Kind::Mealy, 6);
    let states: Vec<State> = (0..=limit + 1).map(|_| machine.add_state(Output::NONE)).collect();
    let (locked, inside) = (states[limit], states[limit + 1]);
    for &q in &states {
        machine.inputs().for_each(|a| machine.set_output(q, a, Output::new(a.index())));
    }
    for (&q, &next) in states.iter().zip(&states[1..=limit]) {
        machine.set_target(q, Input::new(0), next);
        machine.set_target(q, Input::new(1), inside);
    }
    machine.set_output(locked, Input::new(1), Output::new(0));
    machine.set_output(inside, Input::new(2), Output::new(6));
    machine.set_target(inside, Input::new(3), State::INITIAL);
    machine
}

/// Input 0 logs in, and input 1 reads. The session ends with read number `limit`.
fn session(limit: usize) -> Machine {
    let mut machine = Machine::new(Kind::Mealy, 4);
    let states: Vec<State> = (0..=limit).map(|_| machine.add_state(Output::NONE)).collect();
    for (i, &q) in states.iter().enumerate() {
        machine.inputs().for_each(|a| machine.set_output(q, a, Output::new(a.index())));
        if i > 0 {
            machine.set_output(q, Input::new(1), Output::new(4));
            machine.set_target(q, Input::new(1), states[(i + 1) % states.len()]);
            machine.set_target(q, Input::new(2), State::INITIAL);
        }
    }
    machine.set_target(State::INITIAL, Input::new(0), states[1]);
    machine
}

#[test]
fn learn_and_check_find_a_lock_out_and_a_session_limit_of_up_to_64() {
    for (system, seed) in [lock_out, session].into_iter().zip(0..) {
        // A limit that is out of reach gives the model without one.
        let unlimited =
            simulate(&random::named(system(200)), LearnerName::Auto, &[], seed).unwrap();
        assert_eq!(unlimited.statistics.counted, Some(64));
        let unlimited = unlimited.model.unwrap();
        assert_eq!(unlimited.automaton.states(), 2);
        for limit in [20, 22, 32, 47, 64] {
            let model = random::named(system(limit));
            let outcome = simulate(&model, LearnerName::Auto, &[], seed).unwrap();
            assert_eq!(difference(&model, &outcome.model.unwrap()), None, "{limit}");
            let mut limited = Simulation::new(&model, Kind::Mealy);
            let report = check(&unlimited, &mut limited, &Settings::default(), &[]);
            assert!(report.witness.unwrap().len() > limit);
        }
    }
}

#[test]
fn walks_reset_less_where_that_is_dear() {
    let machine = random::machine(&mut Rng::seed_from_u64(0), Kind::Mealy, 12, 6, 3).minimize();
    let model = random::named(&machine);
    let [cheap, dear] = [1.0, 100.0].map(|reset_cost| {
        let settings = Settings { reset_cost, ..Settings::default() };
        myhill_core::experiment::simulate(&model, &settings).unwrap().statistics.backing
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
