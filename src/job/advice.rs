//! Signs that a job is not set up as its author meant.

use crate::automata::{Automaton, Id, Input, Model, State};

/// So many of one input on the shortest way to a state suggest that the system counts them.
const COUNTED: usize = 6;

/// A warning if the hypothesis counts some inputs, as one of an endless system does.
pub(super) fn growth(hypothesis: &Model) -> Option<String> {
    let Automaton::Machine(machine) = &hypothesis.automaton else {
        return None;
    };
    let deepest = machine
        .access_words()
        .into_iter()
        .flatten()
        .max_by_key(Vec::len)?;
    let counted = |&a: &Input| deepest.iter().filter(|&&b| b == a).count() >= COUNTED;
    let blamed: Vec<Input> = machine.inputs().filter(counted).collect();
    // With so few inputs, any large machine repeats them.
    if blamed.is_empty()
        || deepest.len() >= COUNTED * machine.input_count() / 2 && machine.input_count() < 4
    {
        return None;
    }
    let names = hypothesis.inputs.spell(&blamed);
    Some(format!(
        "the system seems to count {}, so it may have no end of states; if it keeps growing, cap \
         that in the job file with `repeats = {{ {:?} = 2 }}` under [limits]",
        names.join(" and "),
        names[0]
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
