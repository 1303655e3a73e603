//! Small suites that each cover one thing completely.

use rustc_hash::FxHashSet;

use super::{Guide, Suite, Tester, fixed, words_of_length};
use crate::automata::{Id, Input, Output, State, Word};
use crate::query::{Executor, Stop};
use crate::sul::Sort;

/// What all the short words may cost. With two inputs that reaches a length of 8.
const SHORT_WORDS_COST: usize = 2400;
/// Where they end if there is just one input.
const LONGEST_SHORT_WORD: usize = 64;

/// All short words. No guide points to a keyword that the hypothesis knows nothing of.
pub struct ShortWords {
    /// What one reset costs, in inputs.
    pub reset_cost: f64,
}

impl Tester for ShortWords {
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop> {
        let (inputs, reset) = (guide.machine.input_count(), self.reset_cost.ceil() as usize);
        let affordable = |&length: &usize| {
            inputs.saturating_pow(length as u32).saturating_mul(length + reset) <= SHORT_WORDS_COST
        };
        let longest = (0..LONGEST_SHORT_WORD).take_while(affordable).last().unwrap_or(0);
        let shortest = if executor.interface().sort == Sort::Stepwise { longest } else { 0 };
        fixed((shortest..=longest).flat_map(move |length| words_of_length(inputs, length)))
    }
}

/// Words that take each transition as often as `due` says, in chains of about `longest` inputs.
pub fn visits(guide: &Guide, mut due: Vec<u64>, longest: usize) -> Vec<Word> {
    let machine = &guide.machine;
    let mut words = Vec::new();
    // The deepest come first, for the way to them takes others along.
    for (q, a) in guide.transitions().collect::<Vec<_>>().into_iter().rev() {
        while due[machine.transition(q, a)] > 0 {
            let (mut word, mut state) = (Word::new(), State::INITIAL);
            let mut way = Some(guide.word_to(q, a));
            let afresh = guide.access[q.index()].len() + 2;
            while let Some(next) = way {
                for a in next {
                    let left = &mut due[machine.transition(state, a)];
                    *left = left.saturating_sub(1);
                    state = machine.target(state, a);
                    word.push(a);
                }
                let is_due = |q, a, _| word.len() < longest && due[machine.transition(q, a)] > 0;
                // A transition into a sink ends the chain, so it is the last choice.
                let goes_on = |q, a, _| is_due(q, a, 0) && !machine.is_sink(machine.target(q, a));
                way =
                    guide.way_to(state, 1, goes_on).or_else(|| guide.way_to(state, afresh, is_due));
            }
            words.push(word);
        }
    }
    words
}

/// Words that end in a run of silent transitions, and together hold each of those in such a run. A
/// late reply in that run passes for no other input's.
pub fn silent_runs(guide: &Guide, silences: &FxHashSet<(Input, Output)>) -> Vec<Word> {
    let machine = &guide.machine;
    let is_silent = |&(q, a): &(State, Input)| silences.contains(&(a, machine.output(q, a)));
    let mut open: FxHashSet<_> = guide.transitions().filter(is_silent).collect();
    let mut words = Vec::new();
    for (mut state, first) in guide.transitions() {
        while open.contains(&(state, first)) {
            let (start, mut word) = (state, guide.access[state.index()].clone());
            while let Some(a) = (machine.inputs().filter(|&a| open.contains(&(state, a))))
                .min_by_key(|&a| machine.target(state, a) != state)
            {
                open.remove(&(state, a));
                word.push(a);
                state = machine.target(state, a);
            }
            words.push(word);
            state = start;
        }
    }
    words
}
