//! The machine that tests are drawn from.

use std::cell::OnceCell;
use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::automata::nfa::Subsets;
use crate::automata::{Automaton, Id, Input, Machine, SplittingTree, State, Word};
use crate::query::Shortcuts;

/// The most subsets of an RFSA that guide tests without a guarantee.
const GUIDE_STATES: usize = 500;
/// The most states that are searched for a way on, before a reset is preferred.
const SEARCH_LIMIT: usize = 64;
/// What a smaller alphabet counts as in [`Guide::pairs`].
const FEWEST_INPUTS: usize = 8;

/// A hypothesis as a minimal machine. Its numbering depends on behaviour alone, and so do the tests.
pub struct Guide<'a> {
    /// The hypothesis, which judges each test.
    pub hypothesis: &'a Automaton<'a>,
    /// The machine. For an RFSA with many subsets it is only a part.
    pub machine: Machine,
    /// Whether it is not just a part.
    pub is_complete: bool,
    /// A shortest word to each state.
    pub access: Vec<Word>,
    identifiers: OnceCell<Vec<Vec<Word>>>,
}

impl<'a> Guide<'a> {
    /// The guide to a hypothesis.
    pub fn new(hypothesis: &'a Automaton<'a>) -> Self {
        Self::bounded(hypothesis, GUIDE_STATES)
    }

    /// The same, from up to `limit` subsets of an RFSA.
    pub fn bounded(hypothesis: &'a Automaton<'a>, limit: usize) -> Self {
        let (machine, is_complete) = match hypothesis {
            Automaton::Machine(machine) => (machine.minimize(), true),
            Automaton::Nfa(nfa) => {
                let Subsets { machine, complete } = nfa.determinize(limit);
                (machine.minimize(), complete)
            }
        };
        let access = machine.access_words().into_iter().flatten().collect();
        Self { hypothesis, machine, is_complete, access, identifiers: OnceCell::new() }
    }

    /// The words that tell a state from all others.
    pub fn identifier(&self, state: State) -> &[Word] {
        let all = self.identifiers.get_or_init(|| {
            let separators = SplittingTree::new(&self.machine);
            self.machine.states().map(|q| separators.identifier(q)).collect()
        });
        &all[state.index()]
    }

    /// The number of pairs of consecutive transitions. Few inputs count as more, since they hide
    /// their states behind longer words.
    pub fn pairs(&self) -> f64 {
        let inputs = self.machine.input_count();
        (self.machine.len() * inputs * inputs.max(FEWEST_INPUTS)) as f64
    }

    /// Every transition, those of the states nearest to the start first.
    pub fn transitions(&self) -> impl Iterator<Item = (State, Input)> + Clone {
        self.machine.states().flat_map(|q| self.machine.inputs().map(move |a| (q, a)))
    }

    /// A shortest word that ends in a transition.
    pub fn word_to(&self, state: State, input: Input) -> Word {
        [&self.access[state.index()][..], &[input]].concat()
    }

    /// The transition that a word ends in.
    pub fn last_transition(&self, word: &[Input]) -> Option<(State, Input)> {
        word.split_last().map(|(&a, way)| (self.machine.reach(State::INITIAL, way), a))
    }

    /// A shortest word from `start` that ends in a `wanted` transition, if one is near and has at
    /// most `limit` inputs. `wanted` also sees how many inputs come before the transition.
    pub(crate) fn way_to(
        &self,
        start: State,
        limit: usize,
        wanted: impl Fn(State, Input, usize) -> bool,
    ) -> Option<Word> {
        let mut seen = FxHashSet::from_iter([start]);
        let mut queue = VecDeque::from([(start, Word::new())]);
        while let Some((q, way)) = queue.pop_front().filter(|(_, way)| way.len() < limit) {
            for a in self.machine.inputs() {
                if wanted(q, a, way.len()) {
                    return Some([&way[..], &[a]].concat());
                }
                let target = self.machine.target(q, a);
                if seen.len() < SEARCH_LIMIT && seen.insert(target) {
                    queue.push_back((target, [&way[..], &[a]].concat()));
                }
            }
        }
        None
    }

    pub(crate) fn shortcuts(&self) -> Shortcuts<'_> {
        Shortcuts { machine: &self.machine, access: &self.access }
    }
}
