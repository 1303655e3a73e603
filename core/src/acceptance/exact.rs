//! The oracle that can see a simulated system's model.

use super::Oracle;
use crate::Rng;
use crate::automata::{Automaton, Output, State, Word, random};
use crate::conformance::Guarantee;
use crate::query::{Executor, Stop};

const SAMPLES: usize = 2000;
const SAMPLE_LENGTH: usize = 20;

/// Compares each hypothesis with the target. It sends nothing.
pub struct Exact<'a> {
    target: &'a Automaton<'a>,
    sampler: Option<Rng>,
}

impl<'a> Exact<'a> {
    /// Gives shortest counterexamples.
    pub fn shortest(target: &'a Automaton<'a>) -> Self {
        Self { target, sampler: None }
    }

    /// Tries random words first, which is faster on large machines.
    pub fn sampled(target: &'a Automaton<'a>, rng: Rng) -> Self {
        Self { target, sampler: Some(rng) }
    }

    fn sample(&mut self, hypothesis: &Automaton) -> Option<Word> {
        let rng = self.sampler.as_mut()?;
        (0..SAMPLES).find_map(|_| {
            let mut word = random::word(rng, self.target.input_count(), SAMPLE_LENGTH);
            let place = match (self.target, hypothesis) {
                // In step, the two machines' waits for memory overlap.
                (Automaton::Machine(right), Automaton::Machine(claimed)) => mismatch(
                    right.trace(State::INITIAL, &word),
                    claimed.trace(State::INITIAL, &word),
                ),
                (right, claimed) => mismatch(right.trace(&word), claimed.trace(&word)),
            };
            word.truncate(1 + place?);
            Some(word)
        })
    }
}

fn mismatch(
    right: impl IntoIterator<Item = Output>,
    claimed: impl IntoIterator<Item = Output>,
) -> Option<usize> {
    right.into_iter().zip(claimed).position(|(right, claimed)| right != claimed)
}

impl Oracle for Exact<'_> {
    fn counterexample(
        &mut self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        if self.target.answer(&[]).contradicts(hypothesis.answer(&[])) {
            return Ok(Some(Word::new()));
        }
        match self.sample(hypothesis) {
            None => self.target.try_difference(hypothesis, |_| executor.check_time()),
            word => Ok(word),
        }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Exact
    }
}
