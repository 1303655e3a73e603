//! The votes on one word whose answers conflict.

use std::cmp::Reverse;

use crate::automata::{Output, Word};

/// Dissent that is too much for chance, in a row or in a fifth of the votes.
const SUSPECT: u32 = 4;

/// How often each output came at the end of one word.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// The leader comes first.
    votes: Vec<(Output, u32)>,
    /// Votes in a row against the recorded output.
    streak: u32,
    /// The word before the reset at the start of that streak.
    pub before_reset: Word,
}

impl Tally {
    pub fn new(output: Output, count: u32) -> Self {
        Self { votes: vec![(output, count)], ..Self::default() }
    }

    /// Counts a vote on a word for which the tree holds `recorded`.
    pub fn vote(&mut self, output: Output, recorded: Output, before_reset: impl FnOnce() -> Word) {
        self.add(output);
        self.streak = (self.streak + 1) * u32::from(output != recorded);
        if self.streak == 1 {
            self.before_reset = before_reset();
        }
    }

    pub fn add(&mut self, output: Output) {
        match self.votes.iter_mut().find(|(other, _)| *other == output) {
            Some((_, count)) => *count += 1,
            None => self.votes.push((output, 1)),
        }
        self.votes.sort_by_key(|&(_, count)| Reverse(count));
    }

    /// Each output with its count, the commonest first.
    pub fn votes(&self) -> &[(Output, u32)] {
        &self.votes
    }

    pub fn count(&self, output: Output) -> u32 {
        let vote = self.votes.iter().find(|vote| vote.0 == output);
        vote.map_or(0, |vote| vote.1)
    }

    pub fn leader(&self) -> Output {
        self.votes[0].0
    }

    /// The votes for all but the leader.
    pub fn dissent(&self) -> u32 {
        self.votes.iter().skip(1).map(|vote| vote.1).sum()
    }

    /// The output that leads all others together by two votes.
    pub fn winner(&self) -> Option<Output> {
        let (leader, count) = self.votes[0];
        (count >= self.dissent() + 2).then_some(leader)
    }

    /// Whether more than a fifth of the votes dissent.
    pub fn is_split(&self) -> bool {
        self.dissent() * 4 > self.votes[0].1
    }

    /// Whether noise, which is rare and does not repeat, would hardly give these votes.
    pub fn is_suspect(&self) -> bool {
        self.streak >= SUSPECT || self.dissent() >= SUSPECT && self.is_split()
    }
}
