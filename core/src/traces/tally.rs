//! The votes on one word.

use std::cmp::Reverse;

use crate::automata::Output;

/// How often each output came at the end of one word.
#[derive(Clone, Debug, Default)]
pub struct Tally(Vec<(Output, u64)>);

impl Tally {
    /// Counts votes for an output.
    pub fn add(&mut self, output: Output, votes: u64) {
        match self.0.iter_mut().find(|(other, _)| *other == output) {
            Some((_, count)) => *count += votes,
            None => self.0.push((output, votes)),
        }
        self.0.sort_by_key(|&(_, count)| Reverse(count));
    }

    /// Each output with its count, the commonest first.
    pub fn votes(&self) -> &[(Output, u64)] {
        &self.0
    }

    /// The votes for one output.
    pub fn count(&self, output: Output) -> u64 {
        self.0.iter().find(|vote| vote.0 == output).map_or(0, |vote| vote.1)
    }

    /// All votes.
    pub fn total(&self) -> u64 {
        self.0.iter().map(|vote| vote.1).sum()
    }

    /// The commonest output; [`Output::NONE`] if there are no votes.
    pub fn leader(&self) -> Output {
        self.0.first().map_or(Output::NONE, |vote| vote.0)
    }
}

impl FromIterator<Output> for Tally {
    fn from_iter<T: IntoIterator<Item = Output>>(outputs: T) -> Self {
        let mut tally = Self::default();
        outputs.into_iter().for_each(|output| tally.add(output, 1));
        tally
    }
}
