//! Signs that a job is not set up as its author meant.

use super::Limits;
use crate::automata::{Automaton, Id, Input, Model, State, Word};

/// So many of one input on the shortest way to a state suggest that the system counts them.
/// Finite protocols reach four, as FTP does with its failed logins.
const COUNTED: usize = 5;

/// A warning if the hypothesis counts some inputs that have no cap, as one of an endless system does.
pub(super) fn growth(hypothesis: &Model, limits: &Limits) -> Option<String> {
    let Automaton::Machine(machine) = &hypothesis.automaton else {
        return None;
    };
    // With few inputs, the ways to the states of any large machine repeat them.
    let depth = (machine.len() as f64).log(machine.input_count().max(2) as f64);
    let least = COUNTED.max((2.0 * depth).ceil() as usize);
    let ways: Vec<Word> = machine.access_words().into_iter().flatten().collect();
    let is_counted = |&a: &Input| {
        let count = |way: &Word| way.iter().filter(|&&b| b == a).count();
        !limits.repeats.contains_key(hypothesis.inputs.name(a))
            && ways.iter().any(|way| count(way) >= least)
    };
    let blamed: Vec<Input> = machine.inputs().filter(is_counted).collect();
    let names = hypothesis.inputs.spell(&blamed);
    Some(format!(
        "the system seems to count {}, so it may have no end of states; if it keeps growing, cap \
         that in the job file with `repeats = {{ {:?} = 2 }}` under [limits]",
        names.join(" and "),
        names.first()?
    ))
}

/// A warning if the model gives one output to everything.
pub(super) fn monotony(model: &Model) -> Option<String> {
    let automaton = &model.automaton;
    let first = automaton.answer(&[Input::new(0)]);
    let constant = match automaton {
        Automaton::Machine(machine) => {
            machine.len() == 1
                && machine
                    .inputs()
                    .all(|a| machine.output(State::INITIAL, a) == first)
        }
        Automaton::Nfa(nfa) => nfa.is_empty(),
    };
    let output = model.outputs.name(first);
    constant.then(|| {
        format!("the system answered {output:?} to everything, so the set-up is probably wrong; `myhill probe` shows what is sent and received")
    })
}
