//! The W and Wp methods: test suites that are complete up to a number of extra states.

use std::collections::BTreeSet;

use super::suite::{bounded_guide, words_of_length};
use super::{Guarantee, Oracle, first_failure};
use crate::automata::{Automaton, Id, SplittingTree, State, Word};
use crate::query::{Observations, Sort, Stop};

/// The most subsets of an RFSA for which a suite is built.
const MAX_SUBSETS: usize = 10_000;

pub(super) struct W {
    /// Wp: the longest tests end only in the reached state's own identifier.
    partial: bool,
    extra_states: usize,
    /// The states of the minimal machine for the last hypothesis.
    states: usize,
    /// Whether some tests could have had no answer.
    dont_care: bool,
}

impl W {
    pub fn new(partial: bool, extra_states: usize) -> Self {
        Self { partial, extra_states, states: 0, dont_care: false }
    }
}

impl Oracle for W {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let guide = bounded_guide(hypothesis, MAX_SUBSETS);
        if !guide.complete {
            return Err(Stop::Failed(format!(
                "w and wp need the DFA of the hypothesis, which has over {MAX_SUBSETS} states; \
                 the oracles walk, random-walk and random-wp need none"
            )));
        }
        let machine = &guide.machine;
        (self.states, self.dont_care) = (machine.len(), observations.interface().dont_care);
        let stepwise = observations.interface().sort == Sort::Stepwise;
        let separators = SplittingTree::new(machine);
        let identifiers: &Vec<Vec<Word>> =
            &machine.states().map(|q| suffixes(separators.identifier(q), stepwise)).collect();
        let all = &suffixes(identifiers.concat(), stepwise);
        let access: &Vec<Word> = &machine.access_words().into_iter().flatten().collect();
        let (partial, depth) = (self.partial, self.extra_states.saturating_add(1));
        // Shallow tests come first, and none is built before it is run.
        let tests = (0..=depth).flat_map(|length| {
            words_of_length(machine.input_count(), length).flat_map(move |infix| {
                access.iter().flat_map(move |prefix| {
                    let word = [&prefix[..], &infix].concat();
                    let suffixes = match partial && length == depth {
                        true => &identifiers[machine.reach(State::INITIAL, &word).index()],
                        false => all,
                    };
                    suffixes.iter().map(move |suffix| [&word[..], suffix].concat())
                })
            })
        });
        first_failure(observations, hypothesis, tests)
    }

    fn guarantee(&self) -> Guarantee {
        match self.dont_care {
            true => Guarantee::None,
            false => Guarantee::UpToStates(self.states.saturating_add(self.extra_states)),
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
