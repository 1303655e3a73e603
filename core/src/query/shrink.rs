//! Shortens a word that shows something.

use rustc_hash::FxHashSet;

use super::Stop;
use crate::automata::{Id, Input, Machine, State, Word};

/// What a model says about shorter ways to the same place.
#[derive(Clone, Copy)]
pub(crate) struct Shortcuts<'a> {
    pub machine: &'a Machine,
    /// A shortest word to each state.
    pub access: &'a [Word],
}

impl Shortcuts<'_> {
    /// The word with all but its last `kept` inputs replaced by a shortest way to their state.
    pub fn keeping(self, word: &[Input], kept: usize) -> Word {
        let (way, rest) = word.split_at(word.len().saturating_sub(kept));
        [&self.access[self.machine.reach(State::INITIAL, way).index()], rest].concat()
    }
}

/// Replaces a word by ever shorter ones, of which it tries at most `tries`. `shows` gives a
/// candidate, or a prefix of it, if that shows the same. The word does so whatever stops this.
pub(crate) fn shrink(
    word: &mut Word,
    shortcuts: Option<Shortcuts>,
    tries: usize,
    mut shows: impl FnMut(&[Input]) -> Result<Option<Word>, Stop>,
) -> Result<(), Stop> {
    let mut tried = FxHashSet::default();
    'shorter: loop {
        let current = &word.clone();
        let states: &Vec<State> =
            &shortcuts.map_or_else(Vec::new, |Shortcuts { machine, .. }| {
                let step = |q: &mut State, &a| Some(std::mem::replace(q, machine.target(*q, a)));
                current.iter().scan(State::INITIAL, step).collect()
            });
        // The cause is usually recent, so the shortest way to a late state comes first.
        let endings = (1..=current.len()).map(|kept| match shortcuts {
            Some(shortcuts) => shortcuts.keeping(current, kept),
            None => current[current.len() - kept..].to_vec(),
        });
        let endings = endings.take(if shortcuts.is_some() { usize::MAX } else { tries / 4 });
        let cuts = (1..current.len()).rev().flat_map(|length| {
            // Long pieces are cut only where they are loops, or halves, quarters and so on.
            let is_worthwhile = move |&start: &usize| {
                length <= 2
                    || !states.is_empty() && states[start] == states[start + length]
                    || length.is_power_of_two() && start % length == 0
            };
            let starts = (0..current.len() - length).filter(is_worthwhile);
            starts.map(move |start| [&current[..start], &current[start + length..]].concat())
        });
        for candidate in endings.chain(cuts) {
            if tried.len() >= tries {
                break;
            }
            if candidate.len() < current.len()
                && tried.insert(candidate.clone())
                && let Some(shorter) = shows(&candidate)?
            {
                *word = shorter;
                continue 'shorter;
            }
        }
        return Ok(());
    }
}
