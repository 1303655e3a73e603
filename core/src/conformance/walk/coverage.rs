//! How often each transition, and each pair of them, has been tried.

use crate::automata::{Id, Input, Machine};
use crate::traces::Tree;

/// The most counters of pairs, to bound memory. Beyond, several pairs share one.
const MAX_PAIRS: usize = 1 << 24;

pub(super) struct Coverage {
    inputs: usize,
    transitions: Vec<u32>,
    pairs: Vec<u16>,
}

impl Coverage {
    /// Counts what the tree has seen of a machine.
    pub fn new(machine: &Machine, tree: &Tree) -> Self {
        let inputs = machine.input_count();
        let transitions = machine.len() * inputs;
        let mut coverage = Self {
            inputs,
            transitions: vec![0; transitions],
            pairs: vec![0; (transitions * inputs).min(MAX_PAIRS)],
        };
        let states = tree.fold(machine);
        for (parent, input, node) in tree.edges(0) {
            if tree.output(node).is_definite() {
                let previous = tree
                    .parent(parent)
                    .map(|(above, a)| machine.transition(states[above.index()], a));
                coverage.add(previous, machine.transition(states[parent.index()], input), input);
            }
        }
        coverage
    }

    /// Counts a transition, on `input`, after a `previous` one.
    pub fn add(&mut self, previous: Option<usize>, transition: usize, input: Input) {
        self.transitions[transition] = self.transitions[transition].saturating_add(1);
        if let Some(previous) = previous {
            let pair = self.slot(previous, input);
            self.pairs[pair] = self.pairs[pair].saturating_add(1);
        }
    }

    pub fn transition(&self, transition: usize) -> f64 {
        self.transitions[transition].into()
    }

    /// A weight for `input` after a `previous` transition, which falls as that pair is tried.
    pub fn novelty(&self, previous: usize, input: Input) -> f64 {
        (0.5 + f64::from(self.pairs[self.slot(previous, input)])).powi(-2)
    }

    fn slot(&self, previous: usize, input: Input) -> usize {
        (previous * self.inputs + input.index()) % MAX_PAIRS
    }
}
