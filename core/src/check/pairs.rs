//! A tour of all pairs of consecutive transitions: Chow's 1-switch cover.
//!
//! It finds a state that answers some input differently according to the way it was entered, which
//! is how a new state usually begins. Tests are chained, so it costs a fraction of Wp.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::automata::{Id, Input, Machine, State, Word};

/// The most states that are searched for a way on, before a reset is preferred.
const SEARCH_LIMIT: usize = 64;

/// The words of the tour, each to be run from a reset.
pub struct Pairs<'a> {
    machine: &'a Machine,
    access: Vec<Word>,
    /// For each transition, how many of the inputs have followed it.
    followed: Vec<usize>,
    /// All transitions before this one have been followed by every input.
    first_open: usize,
    /// The length at which a word ends. With 0, each ends after one pair.
    chain_limit: usize,
}

impl<'a> Pairs<'a> {
    /// The machine is minimal, with its states in the order of their access words.
    pub fn new(machine: &'a Machine, chain_limit: usize) -> Self {
        Self {
            machine,
            access: machine.access_words().into_iter().flatten().collect(),
            followed: vec![0; machine.len() * machine.input_count()],
            first_open: 0,
            chain_limit,
        }
    }

    fn is_open(&self, transition: usize) -> bool {
        self.followed[transition] < self.machine.input_count()
    }

    /// A shortest word from `start` whose last transition is open, if it has at most `limit` inputs.
    /// It does not take the transition `previous`.
    fn way_on(&self, start: State, previous: usize, limit: usize) -> Option<Word> {
        let mut seen = FxHashSet::from_iter([start]);
        let mut queue = VecDeque::from([(start, Word::new())]);
        while let Some((q, way)) = queue.pop_front().filter(|(_, way)| way.len() < limit) {
            for a in self.machine.inputs() {
                let (transition, target) =
                    (self.machine.transition(q, a), self.machine.target(q, a));
                if self.is_open(transition) && (transition != previous || !way.is_empty()) {
                    return Some([&way[..], &[a]].concat());
                }
                if seen.len() < SEARCH_LIMIT && seen.insert(target) {
                    queue.push_back((target, [&way[..], &[a]].concat()));
                }
            }
        }
        None
    }
}

impl Iterator for Pairs<'_> {
    type Item = Word;

    fn next(&mut self) -> Option<Word> {
        let (machine, inputs) = (self.machine, self.machine.input_count());
        self.first_open = (self.first_open..self.followed.len()).find(|&t| self.is_open(t))?;
        let access = &self.access[self.first_open / inputs];
        let mut way = [access, &[Input::new(self.first_open % inputs)][..]].concat();
        let restart = way.len() + 1;
        let (mut word, mut state, mut last) = (Word::new(), State::INITIAL, usize::MAX);
        loop {
            // The second of two equal self-loops is not counted, for a new state that the first
            // entered would have been left again.
            let mut repeated = false;
            for &a in &way {
                let transition = machine.transition(state, a);
                repeated = std::mem::replace(&mut last, transition) == transition;
                state = machine.target(state, a);
            }
            let is_first = word.is_empty();
            word.append(&mut way);
            if !is_first && word.len() >= self.chain_limit {
                return Some(word);
            }
            if self.is_open(last) && !repeated {
                way.push(Input::new((last + self.followed[last]) % inputs));
                self.followed[last] += 1;
            } else if let Some(found) = self.way_on(state, last, restart) {
                way = found;
            } else {
                return Some(word);
            }
        }
    }
}
