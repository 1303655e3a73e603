//! The oracle that can see a simulated system's model.

use super::{Guarantee, Oracle};
use crate::Rng;
use crate::automata::{Automaton, Word, random};
use crate::query::{Observations, Stop};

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
            let mut outputs = self.target.trace(&word).into_iter().zip(hypothesis.trace(&word));
            word.truncate(1 + outputs.position(|(right, claimed)| right != claimed)?);
            Some(word)
        })
    }
}

impl Oracle for Exact<'_> {
    fn counterexample(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        if self.target.answer(&[]).contradicts(hypothesis.answer(&[])) {
            return Ok(Some(Word::new()));
        }
        match self.sample(hypothesis) {
            None => self.target.try_difference(hypothesis, |_| observations.check_time()),
            word => Ok(word),
        }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Exact
    }
}
