//! Random machines and words, for tests, benchmarks and testers.

use rand::RngExt;

use super::{Alphabet, Automaton, Id, Input, Kind, Machine, Model, Output, State, Word};
use crate::Rng;

/// One of `inputs` inputs.
#[inline]
pub fn input(rng: &mut Rng, inputs: usize) -> Input {
    Input::new(rng.random_range(0..inputs))
}

/// A word of the given length.
pub fn word(rng: &mut Rng, inputs: usize, length: usize) -> Word {
    (0..length).map(|_| input(rng, inputs)).collect()
}

/// A geometrically distributed length, from 0, with the given mean.
pub fn length(rng: &mut Rng, mean: f64) -> usize {
    let go_on = mean / (mean + 1.0);
    (0..).take_while(|_| rng.random_bool(go_on)).count()
}

/// A machine in which every state is reachable. A few may be equivalent. A DFA has two outputs.
pub fn machine(rng: &mut Rng, kind: Kind, states: usize, inputs: usize, outputs: usize) -> Machine {
    let outputs = if kind.is_acceptor() { 2 } else { outputs };
    let mut machine = Machine::new(kind, inputs);
    let mut unused: Vec<(State, Input)> = Vec::new();
    for _ in 0..states {
        let q = machine.add_state(Output::new(rng.random_range(0..outputs)));
        if !unused.is_empty() {
            let (source, a) = unused.swap_remove(rng.random_range(0..unused.len()));
            machine.set_target(source, a, q);
        }
        for a in machine.inputs() {
            machine.set_output(q, a, Output::new(rng.random_range(0..outputs)));
            unused.push((q, a));
        }
    }
    for (q, a) in unused {
        machine.set_target(q, a, State::new(rng.random_range(0..states)));
    }
    machine
}

/// Names the symbols of an automaton `i0`, `i1`, … and `o0`, `o1`, …
pub fn named<'a>(automaton: impl Into<Automaton<'a>>) -> Model {
    let automaton = automaton.into().to_static();
    let outputs = match &automaton {
        Automaton::Machine(machine) if !machine.kind().is_acceptor() => {
            let row = |q| machine.inputs().map(move |a| machine.output(q, a));
            let used = machine.states().flat_map(row).chain([machine.label(State::INITIAL)]);
            let last = used.filter(|output| output.is_definite()).max().unwrap_or_default();
            (0..=last.index()).map(|i| format!("o{i}")).collect()
        }
        _ => Alphabet::verdicts(),
    };
    let inputs = (0..automaton.input_count()).map(|i| format!("i{i}")).collect();
    Model { inputs, outputs, automaton }
}
