//! Shortens the word of something that may happen only now and then, and measures how often it does.

use crate::automata::{Input, Word};
use crate::conformance::Guide;
use crate::query::noise::Count;
use crate::query::{Executor, Mode, Stop, shrink};
use crate::sul::{Reply, Request};
use crate::traces::Occurrence;

/// How many sightings a word's tries should yield, at the rate that is known so far.
const SIGHTINGS: f64 = 4.0;
/// The most runs of one word, and of all shorter words together.
const MOST_TRIES: u64 = 600;
const SEARCH_TRIES: u64 = 2400;

/// One run of a word, and the reset after it if that is wanted.
pub(super) struct Run<'a> {
    pub word: &'a [Input],
    /// The answer, unless there was a fault.
    pub reply: Option<Reply>,
    /// The crashes, hangs and faults that it met.
    pub occurrences: &'a [Occurrence],
}

/// What is to be reproduced.
pub(super) struct Subject<F> {
    /// A word on which it was seen.
    pub word: Word,
    /// The share of that word's runs in which it may be expected.
    pub rate: f64,
    /// Whether it shows only at the next reset.
    pub at_reset: bool,
    /// The word on which a run shows it, if it does: the run's own, or a prefix.
    pub shown_by: F,
}

impl<F: Fn(Run) -> Option<Word>> Subject<F> {
    /// The shortest word found, and its count in fresh runs. Whatever stops the search, there is a
    /// word on which it was seen.
    pub fn reproduce(mut self, executor: &mut Executor, guide: Option<&Guide>) -> (Word, Count) {
        let tries = ((SIGHTINGS / self.rate).ceil() as u64).min(MOST_TRIES);
        let (mut word, mut count) = (std::mem::take(&mut self.word), Count::default());
        let candidates = (SEARCH_TRIES / tries) as usize;
        let shows = |candidate: &[Input]| {
            (0..tries)
                .map(|_| self.run(executor, candidate))
                .find_map(Result::transpose)
                .transpose()
        };
        if shrink(&mut word, guide.map(Guide::shortcuts), candidates, shows).is_ok() {
            while count.times < SIGHTINGS as u64
                && count.tries < 2 * tries
                && let Ok(shown) = self.run(executor, &word)
            {
                count = count + Count { times: (shown.as_ref() == Some(&word)).into(), tries: 1 };
            }
        }
        (word, count)
    }

    fn run(&self, executor: &mut Executor, word: &[Input]) -> Result<Option<Word>, Stop> {
        let (before, mut answer) = (executor.traces().occurrences().len(), None);
        let dispatcher = &mut executor.dispatcher;
        dispatcher.send(&[Request::afresh(word.to_vec())], Mode::Aside, |_, r| answer = Some(r))?;
        if self.at_reset {
            dispatcher.sample(&[])?;
        }
        let occurrences = &executor.traces().occurrences()[before..];
        Ok((self.shown_by)(Run { word, reply: answer, occurrences }))
    }
}

/// A count of fresh runs as it is reported: if they showed nothing, with the one run that did.
pub(super) fn reported(count: Count) -> Count {
    if count.times > 0 { count } else { count + Count { times: 1, tries: 1 } }
}
