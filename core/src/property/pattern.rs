//! Which steps an event stands for.

use fixedbitset::FixedBitSet;

use super::{Event, PropertyError};
use crate::automata::{Alphabet, Id, Input, Output};

/// An input with its output. The reset has no input.
pub type Letter = (Option<Input>, Output);

/// An [`Event`] over given alphabets.
pub struct Matcher {
    /// `None` matches the reset too.
    inputs: Option<FixedBitSet>,
    outputs: Option<FixedBitSet>,
}

impl Matcher {
    pub fn new(event: &Event, inputs: &Alphabet<Input>, outputs: &Alphabet<Output>) -> Self {
        Self { inputs: select(&event.inputs, inputs), outputs: select(&event.outputs, outputs) }
    }

    pub fn takes_input(&self, (input, _): Letter) -> bool {
        (self.inputs.as_ref()).is_none_or(|set| input.is_some_and(|a| set.contains(a.index())))
    }

    pub fn matches(&self, letter: Letter) -> bool {
        let has_output = |set: &FixedBitSet| set.contains(letter.1.index());
        self.takes_input(letter) && self.outputs.as_ref().is_none_or(has_output)
    }
}

fn select<S: Id>(patterns: &[String], alphabet: &Alphabet<S>) -> Option<FixedBitSet> {
    let is_selected = |name| patterns.iter().any(|pattern| matches(pattern, name));
    let names = alphabet.names().enumerate();
    let selected = names.filter_map(|(index, name)| is_selected(name).then_some(index));
    (!patterns.is_empty()).then(|| selected.collect())
}

/// The first pattern that matches no name.
pub fn unmatched<'a, S: Id>(patterns: &'a [String], alphabet: &Alphabet<S>) -> Option<&'a String> {
    let is_unmatched = |pattern: &&String| !alphabet.names().any(|name| matches(pattern, name));
    patterns.iter().find(is_unmatched)
}

/// A misspelt input would make a property hold for nothing.
pub fn check_inputs(event: &Event, inputs: &Alphabet<Input>) -> Result<(), PropertyError> {
    match unmatched(&event.inputs, inputs) {
        Some(name) => Err(PropertyError::UnknownInput {
            name: name.clone(),
            known: inputs.names().take(40).collect::<Vec<_>>().join(", "),
        }),
        None => Ok(()),
    }
}

/// Whether a name fits a pattern, in which `*` is any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces: Vec<String> = Vec::new();
    for piece in pattern.split('*') {
        match pieces.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!("*{piece}")),
            None => pieces.push(piece.to_owned()),
        }
    }
    let [first, middle @ .., last] = &pieces[..] else {
        return pieces[0] == name;
    };
    let inner = name.strip_prefix(first).and_then(|n| n.strip_suffix(last));
    let behind = |rest| (middle.iter()).try_fold(rest, |r: &str, p| Some(r.split_once(p)?.1));
    inner.and_then(behind).is_some()
}
