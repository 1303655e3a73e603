//! The W and Wp methods: test suites that are complete up to a number of extra states.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Guarantee, Guide, Suite, Tester, fixed, words_of_length};
use crate::automata::{Id, MAX_SUBSETS, State, Word};
use crate::query::{Executor, Stop};
use crate::sul::Sort;

/// The W method, or Wp.
pub struct W {
    /// Wp: the longest tests end only in the reached state's own identifier.
    partial: bool,
    extra_states: usize,
}

impl W {
    /// A suite that allows for so many more states than the hypothesis has.
    pub fn new(partial: bool, extra_states: usize) -> Self {
        Self { partial, extra_states }
    }
}

impl Tester for W {
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop> {
        let larger = (!guide.is_complete).then(|| Guide::bounded(guide.hypothesis, MAX_SUBSETS));
        let guide = larger.as_ref().unwrap_or(guide);
        if !guide.is_complete {
            return Err(Stop::Failed(format!(
                "w and wp need the DFA of the hypothesis, which has over {MAX_SUBSETS} states; \
                 the oracles walk, random-walk and random-wp need none"
            )));
        }
        let stepwise = executor.interface().sort == Sort::Stepwise;
        let own = |q| Rc::from(suffixes(guide.identifier(q).to_vec(), stepwise));
        let identifiers: Vec<Rc<[Word]>> = guide.machine.states().map(own).collect();
        let all: Rc<[Word]> = suffixes(identifiers.concat(), stepwise).into();
        let (machine, access) = (guide.machine.clone(), guide.access.clone());
        let (partial, depth) = (self.partial, self.extra_states.saturating_add(1));
        // Shallow tests come first, and none is built before it is run.
        let (inputs, states) = (machine.input_count(), machine.len());
        let infixes = (0..=depth).flat_map(move |length| words_of_length(inputs, length));
        let starts = infixes.flat_map(move |infix| (0..states).map(move |q| (q, infix.clone())));
        fixed(starts.flat_map(move |(q, infix)| {
            let word = [&access[q][..], &infix].concat();
            let suffixes = match partial && infix.len() == depth {
                true => identifiers[machine.reach(State::INITIAL, &word).index()].clone(),
                false => all.clone(),
            };
            (0..suffixes.len()).map(move |i| [&word[..], &suffixes[i]].concat())
        }))
    }

    fn guarantee(&self, guide: &Guide, executor: &Executor) -> Guarantee {
        let larger = (!guide.is_complete).then(|| Guide::bounded(guide.hypothesis, MAX_SUBSETS));
        let states = larger.as_ref().unwrap_or(guide).machine.len();
        match executor.interface().dont_care {
            true => Guarantee::None,
            false => Guarantee::UpToStates(states.saturating_add(self.extra_states)),
        }
    }
}

/// The suffixes to run for these separators. The empty one checks the output before it; a stepwise
/// system shows that, and every other prefix of a suffix, anyway.
fn suffixes(separators: Vec<Word>, stepwise: bool) -> Vec<Word> {
    let sorted: Vec<Word> =
        separators.into_iter().chain([Word::new()]).collect::<BTreeSet<_>>().into_iter().collect();
    let covered =
        |i: usize| stepwise && sorted.get(i + 1).is_some_and(|next| next.starts_with(&sorted[i]));
    (0..sorted.len()).filter(|&i| !covered(i)).map(|i| sorted[i].clone()).collect()
}
