//! Helpers that several subjects share.

use myhill_core::automata::{Id, Input, Model, Word};

/// Every word of up to `length` inputs, shortest first.
pub fn words_up_to(inputs: usize, length: usize) -> Vec<Word> {
    let mut words = vec![Word::new()];
    let mut next = 0;
    while next < words.len() && words[next].len() < length {
        for a in Input::range(inputs) {
            words.push([&words[next][..], &[a]].concat());
        }
        next += 1;
    }
    words
}

/// A shortest word on which two models differ, with their symbols matched by name.
pub fn difference(left: &Model, right: &Model) -> Option<Word> {
    let aligned = right.align(&left.inputs, &mut left.outputs.clone()).expect("the same inputs");
    left.automaton.difference(&aligned)
}
