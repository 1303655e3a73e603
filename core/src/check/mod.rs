//! Regression checks: a system against a model, a model against another, and either against
//! properties.

mod diff;
mod live;
pub mod mutants;
mod pairs;
mod property;
mod shrink;
mod stages;
mod step;

use std::borrow::Cow;

pub use diff::{
    Change, Changes, Counts, Diff, Incomparable, MAX_LISTED, Move, StateChange, TransitionChange,
    diff,
};
pub use live::{Check, Report, Verdict};
pub use property::{Event, Guarded, Property, PropertyError, PropertyResult, Requirement};
pub use stages::stages;
pub use step::Step;

use crate::automata::{Automaton, Machine};

/// The most states of an NFA's DFA that is built to list changes or to check properties.
const MAX_SUBSETS: usize = 10_000;

/// An automaton as a deterministic machine, unless that is too large.
fn machine<'a>(automaton: &'a Automaton) -> Option<Cow<'a, Machine>> {
    match automaton {
        Automaton::Machine(machine) => Some(Cow::Borrowed(machine)),
        Automaton::Nfa(nfa) => {
            let subsets = nfa.determinize(MAX_SUBSETS);
            subsets.complete.then_some(Cow::Owned(subsets.machine))
        }
    }
}
