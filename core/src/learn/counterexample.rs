//! Finds the transition that a counterexample blames (Rivest and Schapire).

use super::definite;
use crate::automata::{Id, Input, Kind, Machine, State, Word};
use crate::query::{Observations, Stop};

/// A wrong transition: `suffix` separates the access word of `state`, followed by `input`, from
/// the access word of the transition's target.
pub(super) struct Breakpoint<'w> {
    pub state: State,
    pub input: Input,
    pub suffix: &'w [Input],
}

/// Binary search for the place where replacing a prefix by its state's access word makes the
/// system agree with the hypothesis. The hypothesis must be right about each access word's own
/// output, and a Mealy machine about the outputs of one input more.
pub(super) fn breakpoint<'w>(
    observations: &mut Observations,
    hypothesis: &Machine,
    access: &[Word],
    counterexample: &'w [Input],
) -> Result<Breakpoint<'w>, Stop> {
    let claimed = hypothesis.answer(State::INITIAL, counterexample);
    let state = |split| hypothesis.reach(State::INITIAL, &counterexample[..split]);
    let (mut differs, mut agrees) = (0, counterexample.len());
    if hypothesis.kind() == Kind::Mealy {
        agrees = agrees.saturating_sub(1);
    }
    if agrees == 0 {
        // Possible only where the cache, which would have noticed, is off.
        let word = observations.interface().inputs.show(counterexample);
        return Err(Stop::Failed(format!(
            "the system gave two answers to {word}"
        )));
    }
    while agrees - differs > 1 {
        let split = differs.midpoint(agrees);
        let word = [&access[state(split).index()], &counterexample[split..]].concat();
        if definite(observations, vec![word])?[0] == claimed {
            agrees = split;
        } else {
            differs = split;
        }
    }
    Ok(Breakpoint {
        state: state(differs),
        input: counterexample[differs],
        suffix: &counterexample[agrees..],
    })
}
