//! Signs that a job is not set up as its author meant.

use std::cell::OnceCell;

use super::{Hooks, Limits};
use crate::automata::{Alphabet, Automaton, Id, Input, Model, State};

/// So many of one input on the shortest way to a state suggest that the system counts them.
/// Finite protocols reach four, as FTP does with its failed logins.
const COUNTED: usize = 5;

/// Warns, once, when the states count some inputs that have no cap, as those of an endless system do.
pub(super) struct Growth<'a> {
    pub inputs: &'a Alphabet<Input>,
    pub limits: &'a Limits,
    pub hooks: &'a Hooks,
    pub warning: OnceCell<String>,
}

impl Growth<'_> {
    /// Looks at the shortest way to each state of a hypothesis.
    pub fn hypothesis(&self, hypothesis: &Automaton) {
        if let (Automaton::Machine(machine), None) = (hypothesis, self.warning.get()) {
            for way in machine.access_words().into_iter().flatten() {
                self.look(&way, machine.len(), COUNTED);
            }
        }
    }

    /// Looks at the way by which a learner found a state, which may be a little longer.
    pub fn state(&self, way: &[Input], states: usize) {
        self.look(way, states, COUNTED + 1);
    }

    fn look(&self, way: &[Input], states: usize, counted: usize) {
        // With few inputs, the ways to the states of any large machine repeat them.
        let depth = (states as f64).log(self.inputs.len().max(2) as f64);
        let least = counted.max((2.0 * depth).ceil() as usize);
        if way.len() < least || self.warning.get().is_some() {
            return;
        }
        let mut sorted = way.to_vec();
        sorted.sort_unstable();
        let runs = sorted.chunk_by(|a, b| a == b).filter(|run| run.len() >= least);
        let names = runs.map(|run| self.inputs.name(run[0]));
        let is_free = |name: &&str| !self.limits.repeats.contains_key(*name);
        let names: Vec<&str> = names.filter(is_free).collect();
        if let Some(first) = names.first() {
            let warning = format!(
                "the system seems to count {}, so it may have no end of states; if it keeps growing, \
                 cap that in the job file with `repeats = {{ {first:?} = 2 }}` under [limits]",
                names.join(" and "),
            );
            self.hooks.note(self.warning.get_or_init(|| warning).clone());
        }
    }
}

/// A warning if the model gives one output to everything.
pub(super) fn monotony(model: &Model) -> Option<String> {
    let automaton = &model.automaton;
    let first = automaton.answer(&[Input::new(0)]);
    let constant = match automaton {
        Automaton::Machine(machine) => {
            machine.len() == 1
                && machine.inputs().all(|a| machine.output(State::INITIAL, a) == first)
        }
        Automaton::Nfa(nfa) => nfa.is_empty(),
    };
    let output = model.outputs.name(first);
    constant.then(|| {
        format!("the system answered {output:?} to everything, so the set-up is probably wrong; `myhill probe` shows what is sent and received")
    })
}
