//! Machines that are unlike the protocol corpus, so that the defaults do not just fit that.

use std::hash::Hash;

use indexmap::IndexSet;
use myhill_core::Rng;
use myhill_core::automata::{Id, Input, Kind, Machine, Output, State};
use rand::{RngExt, SeedableRng};

/// The minimal Mealy machine of a step function.
fn explore<S: Clone + Eq + Hash>(
    inputs: usize,
    initial: S,
    step: impl Fn(&mut S, usize) -> usize,
) -> Machine {
    let mut machine = Machine::new(Kind::Mealy, inputs);
    let mut states = IndexSet::from([initial]);
    while let Some(state) = states.get_index(machine.len()).cloned() {
        let q = machine.add_state(Output::NONE);
        for a in 0..inputs {
            let mut next = state.clone();
            machine.set_output(q, Input::new(a), Output::new(step(&mut next, a)));
            machine.set_target(q, Input::new(a), State::new(states.insert_full(next).0));
        }
    }
    machine.minimize()
}

/// Input 0 logs in, 1 fails to, 2 logs out, and the rest need a login. Failures lock it for good.
fn counter(failures: usize, inputs: usize) -> Machine {
    explore(inputs, (false, 0), |(inside, failed), a| match a {
        _ if *failed == failures => 0,
        0 | 2 => {
            *inside = a == 0;
            1
        }
        1 if !*inside => {
            *failed += 1;
            2
        }
        _ => 3 + usize::from(*inside),
    })
}

/// Opens on one word, and silently starts over on any wrong input.
fn lock(code: &[usize], inputs: usize) -> Machine {
    explore(inputs, 0, |typed, a| {
        *typed = if a == code[*typed] { *typed + 1 } else { 0 };
        let open = *typed == code.len();
        *typed %= code.len();
        open.into()
    })
}

/// Inputs 0 and 1 are put in, 2 takes the oldest out, and 3 empties it.
fn queue(capacity: usize) -> Machine {
    explore(4, Vec::new(), |items, a| match a {
        0 | 1 if items.len() == capacity => 3,
        0 | 1 => {
            items.push(a);
            4
        }
        2 if !items.is_empty() => items.remove(0),
        _ => {
            items.clear();
            2
        }
    })
}

/// A random table in which so many transitions loop, and so many give output 0.
fn table(
    seed: u64,
    states: usize,
    inputs: usize,
    loops: f64,
    quiet: f64,
) -> Vec<Vec<(usize, usize)>> {
    let mut rng = Rng::seed_from_u64(seed);
    let mut transition = |q, a| {
        let target = match a == q % inputs {
            true => (q + 1) % states,
            false if rng.random_bool(loops) => q,
            false => rng.random_range(0..states),
        };
        (target, if rng.random_bool(quiet) { 0 } else { rng.random_range(1..4) })
    };
    (0..states).map(|q| (0..inputs).map(|a| transition(q, a)).collect()).collect()
}

/// Random components side by side, each with its own inputs.
fn product(
    seed: u64,
    parts: usize,
    states: usize,
    inputs: usize,
    loops: f64,
    quiet: f64,
) -> Machine {
    let tables: Vec<_> =
        (0..parts as u64).map(|i| table(seed + i, states, inputs, loops, quiet)).collect();
    explore(parts * inputs, vec![0; parts], |state, a| {
        let (part, output);
        part = a / inputs;
        (state[part], output) = tables[part][state[part]][a % inputs];
        output
    })
}

/// The machines, with their names.
pub fn all() -> Vec<(&'static str, Machine)> {
    vec![
        ("counter of 3", counter(3, 10)),
        ("counter of 6", counter(6, 6)),
        ("lock of 3", lock(&[4, 1, 3], 6)),
        ("lock of 5", lock(&[2, 0, 1, 1, 2], 3)),
        ("queue of 3", queue(3)),
        ("product of 2", product(1, 2, 4, 4, 0.5, 0.7)),
        ("product of 3", product(11, 3, 3, 3, 0.5, 0.7)),
        ("random", product(21, 1, 25, 6, 0.0, 0.25)),
        ("random, quiet", product(31, 1, 20, 6, 0.5, 0.9)),
        ("60 inputs", product(41, 1, 6, 60, 0.95, 0.98)),
    ]
}
