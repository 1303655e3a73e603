//! A tour of all pairs of consecutive transitions: Chow's 1-switch cover.
//!
//! It finds a state that answers some input differently according to the way it was entered, which
//! is how a new state usually begins. Tests are chained, so it costs a fraction of Wp.

use super::{Guide, Suite, Tester, fixed};
use crate::automata::{Id, Input, State, Word};
use crate::query::{Executor, Stop};

/// Every pair of consecutive transitions.
pub struct Pairs;

impl Tester for Pairs {
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop> {
        let followed = vec![0; guide.machine.len() * guide.machine.input_count()];
        fixed(Tour { guide, followed, first_open: 0, chain_limit: executor.chain_limit() })
    }
}

/// The words of the tour.
struct Tour<'a> {
    guide: &'a Guide<'a>,
    /// For each transition, how many of the inputs have followed it.
    followed: Vec<usize>,
    /// All transitions before this one have been followed by every input.
    first_open: usize,
    /// The length at which a word ends. With 0, each ends after one pair.
    chain_limit: usize,
}

impl Tour<'_> {
    fn is_open(&self, transition: usize) -> bool {
        self.followed[transition] < self.guide.machine.input_count()
    }

    /// A shortest word from `start` whose last transition is open, if it has at most `limit` inputs.
    /// It does not take the transition `previous`.
    fn way_on(&self, start: State, previous: usize, limit: usize) -> Option<Word> {
        self.guide.way_to(start, limit, |q, a, before| {
            let transition = self.guide.machine.transition(q, a);
            self.is_open(transition) && (transition != previous || before > 0)
        })
    }
}

impl Iterator for Tour<'_> {
    type Item = Word;

    fn next(&mut self) -> Option<Word> {
        let (machine, inputs) = (&self.guide.machine, self.guide.machine.input_count());
        self.first_open = (self.first_open..self.followed.len()).find(|&t| self.is_open(t))?;
        let access = &self.guide.access[self.first_open / inputs];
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
