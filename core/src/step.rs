//! Traces as reports show them.

use serde::{Deserialize, Serialize};

use crate::automata::{Alphabet, Automaton, Input, Output};

/// One step of a word that shows a difference or breaks a property.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// `None` for the reset, which a Moore machine and an acceptor answer.
    pub input: Option<String>,
    /// What the model, or the first of two models, gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What the system, or the second model, gives. `None` if it was not asked.
    pub actual: Option<String>,
}

/// The answer to each prefix of a word, from the empty one.
pub(crate) fn answers(automaton: &Automaton, word: &[Input]) -> Vec<Output> {
    [vec![automaton.answer(&[])], automaton.trace(word)].concat()
}

/// The steps of a word, given the [`answers`] of two sides. `expected` may be empty.
pub(crate) fn steps(
    (inputs, outputs): (&Alphabet<Input>, &Alphabet<Output>),
    word: &[Input],
    expected: &[Output],
    actual: &[Output],
) -> Vec<Step> {
    let name = |answers: &[Output], position: usize| {
        let answer = answers.get(position).filter(|&&o| o != Output::NONE)?;
        Some(outputs.name(*answer).to_owned())
    };
    let step = |position: usize| Step {
        input: (position.checked_sub(1)).map(|last| inputs.name(word[last]).to_owned()),
        expected: name(expected, position),
        actual: name(actual, position),
    };
    let says_something = |step: &Step| step.input.is_some() || step.actual.is_some();
    (0..=word.len()).map(step).filter(says_something).collect()
}
