//! Finds the transition that a counterexample blames (Rivest and Schapire).

use super::definite;
use crate::automata::{Id, Input, Kind, Machine, State, Word};
use crate::query::{Executor, Stop};

/// A wrong transition: `suffix` separates the access word of `state`, followed by `input`, from
/// the access word of the transition's target.
#[derive(Clone, Copy)]
pub(super) struct Breakpoint<'w> {
    pub state: State,
    pub input: Input,
    pub suffix: &'w [Input],
}

/// Binary search for the place where replacing a prefix by its state's access word makes the
/// system agree with the hypothesis. The hypothesis must be right about each access word's own
/// output, and a Mealy machine about the outputs of one input more.
pub(super) fn breakpoint<'w>(
    executor: &mut Executor,
    hypothesis: &Machine,
    access: &[Word],
    counterexample: &'w [Input],
) -> Result<Breakpoint<'w>, Stop> {
    let claimed = hypothesis.answer(State::INITIAL, counterexample);
    let mut suspects = Vec::new();
    let mut state = State::INITIAL;
    for (i, &input) in counterexample.iter().enumerate() {
        let (target, suffix) = (hypothesis.target(state, input), &counterexample[i + 1..]);
        // A transition that spells its target's access word cannot be wrong, nor can an output.
        let is_right = access[target.index()].split_last()
            == Some((&input, &access[state.index()]))
            || suffix.is_empty() && hypothesis.kind() == Kind::Mealy;
        if !is_right {
            suspects.push(Breakpoint { state, input, suffix });
        }
        state = target;
    }
    // The system differs before the first of these transitions, and agrees after the last.
    let mut suspects = &suspects[..];
    while suspects.len() > 1 {
        let (early, late) = suspects.split_at(suspects.len() / 2);
        let last = early[early.len() - 1];
        let target = hypothesis.target(last.state, last.input);
        let word = [&access[target.index()], last.suffix].concat();
        let agrees = definite(executor, vec![word])?[0] == claimed;
        suspects = if agrees { early } else { late };
    }
    // There is none only where the cache, which would have noticed, is off.
    let wrong = suspects.first().copied();
    wrong.ok_or_else(|| contradiction(executor, counterexample))
}

/// The error for a repair that changed nothing, which no deterministic system allows.
pub(super) fn contradiction(executor: &Executor, word: &[Input]) -> Stop {
    let word = executor.interface().inputs.show(word);
    Stop::Failed(format!(
        "the system's answers contradict each other; that came to light at the word {word}"
    ))
}
