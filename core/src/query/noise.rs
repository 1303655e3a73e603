//! Answers that conflict: voting on them, and telling noise from nondeterminism.
//!
//! Noise is rare and does not repeat, so a few more votes settle it. An answer that keeps being
//! disputed is put to [`REPEATS`] fresh runs, which either settle it or give a [`Diagnosis`].

use std::fmt;

use serde::{Deserialize, Serialize};

use super::wire::Wire;
use super::{Request, Sort, Stop};
use crate::automata::{Input, Output, Word};

/// How often a suspect word is run. More than a fifth of dissent is nondeterminism.
const REPEATS: u32 = 20;
/// Dissent that is too much for chance, in a row or in a fifth of the votes.
const SUSPECT: u32 = 4;
/// How many shorter words are tried for a diagnosis.
const SHRINK_TRIES: usize = 24;

/// An answer that was outvoted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The inputs.
    pub word: Vec<String>,
    /// The output that was dropped.
    pub wrong: String,
    /// The output that was kept.
    pub right: String,
}

/// Why no model can describe the system.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The shortest word found whose last output varies.
    pub word: Vec<String>,
    /// Those outputs, with how often each came.
    pub answers: Vec<(String, u32)>,
    /// What had been sent before the reset when the answer changed.
    pub before_reset: Vec<String>,
    /// The likeliest reason.
    pub cause: Cause,
}

/// A reason for answers that vary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The answer was steady, then changed and was steady again.
    LeakingReset,
    /// One answer is a piece of another.
    ShortTimeout,
    /// The answers differ only in their numbers, or hardly ever repeat.
    Counter,
    /// None of these.
    Unknown,
}

impl Cause {
    fn of(answers: &[(String, u32)]) -> Self {
        let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let names = || answers.iter().map(|(name, _)| name.as_str());
        let piece = |name: &str| {
            name.eq_ignore_ascii_case("silence")
                || names().any(|other| other != name && other.starts_with(name))
        };
        let numbered = names().all(|name| letters(name) == letters(&answers[0].0));
        if answers.len() > REPEATS as usize / 2 || answers.len() > 2 && numbered {
            Self::Counter
        } else if names().any(piece) {
            Self::ShortTimeout
        } else {
            Self::Unknown
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.word.as_slice() {
            [] => writeln!(f, "the system is not deterministic: a reset gave")?,
            word => {
                let word = word.join(" ");
                writeln!(
                    f,
                    "the system is not deterministic: after a reset, {word} ended in"
                )?;
            }
        }
        for (answer, count) in self.answers.iter().take(6) {
            writeln!(f, "  {count:>3} × {answer:?}")?;
        }
        if self.answers.len() > 6 {
            writeln!(f, "  and {} more answers", self.answers.len() - 6)?;
        }
        if self.cause == Cause::LeakingReset && !self.before_reset.is_empty() {
            let before = self.before_reset.join(" ");
            writeln!(
                f,
                "The answer changed when the word before the reset was: {before}"
            )?;
        }
        f.write_str(match self.cause {
            Cause::LeakingReset => "Likely cause: the reset leaves some state behind.",
            Cause::ShortTimeout => "Likely cause: a timeout is too short, and cuts replies off.",
            Cause::Counter => {
                "Likely cause: a counter or a timestamp in the output. Drop it with an output rule."
            }
            Cause::Unknown => {
                "Likely causes: the reset leaves some state behind, a timeout is too short, or the \
                 system chooses at random."
            }
        })
    }
}

/// The votes on one word's last output.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// The leader comes first.
    votes: Vec<(Output, u32)>,
    /// Votes in a row against the recorded output.
    streak: u32,
    /// The word before the reset at the start of that streak.
    before_reset: Word,
}

impl Tally {
    pub fn new(output: Output, count: u32) -> Self {
        Self {
            votes: vec![(output, count)],
            ..Self::default()
        }
    }

    /// Counts a vote on a word for which the tree holds `recorded`.
    pub fn vote(&mut self, output: Output, recorded: Output, before_reset: impl FnOnce() -> Word) {
        self.add(output);
        self.streak = if output == recorded {
            0
        } else {
            self.streak + 1
        };
        if self.streak == 1 {
            self.before_reset = before_reset();
        }
    }

    fn add(&mut self, output: Output) {
        match self.votes.iter_mut().find(|(other, _)| *other == output) {
            Some((_, count)) => *count += 1,
            None => self.votes.push((output, 1)),
        }
        self.votes
            .sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    }

    fn count(&self, output: Output) -> u32 {
        self.votes
            .iter()
            .find(|vote| vote.0 == output)
            .map_or(0, |vote| vote.1)
    }

    fn dissent(&self) -> u32 {
        self.votes.iter().skip(1).map(|vote| vote.1).sum()
    }

    /// The output that leads all others together by two votes.
    pub fn winner(&self) -> Option<Output> {
        let (leader, count) = self.votes[0];
        (count >= self.dissent() + 2).then_some(leader)
    }

    pub fn is_suspect(&self) -> bool {
        let dissent = self.dissent();
        self.streak >= SUSPECT || dissent >= SUSPECT && dissent * 4 > self.votes[0].1
    }

    fn is_split(&self) -> bool {
        self.dissent() > REPEATS / 5
    }

    /// Settles a suspect word by fresh runs, or says why it cannot be settled. An output that had
    /// come `steady` times is not outvoted: the system has changed.
    pub fn examine(
        &self,
        wire: &mut Wire,
        word: Word,
        recorded: Output,
        steady: u32,
    ) -> Result<Self, Stop> {
        let fresh = repeat(wire, &word)?;
        let changed = fresh.votes[0].0 != recorded && self.count(recorded) >= steady;
        let (word, votes, cause) = if fresh.is_split() {
            let (word, tally) = shrink(wire, word, fresh)?;
            (word, tally.votes, None)
        } else if changed {
            let votes = [&[(recorded, self.count(recorded))], &fresh.votes[..1]].concat();
            (word, votes, Some(Cause::LeakingReset))
        } else {
            return Ok(fresh);
        };
        let interface = wire.system.interface();
        let answers: Vec<_> = votes
            .iter()
            .map(|&(o, n)| (interface.outputs.name(o), n))
            .collect();
        Err(Stop::Nondeterministic(Box::new(Diagnosis {
            word: interface.inputs.spell(&word),
            before_reset: interface.inputs.spell(&self.before_reset),
            cause: cause.unwrap_or_else(|| Cause::of(&answers)),
            answers,
        })))
    }
}

/// The last outputs of [`REPEATS`] runs of a word.
fn repeat(wire: &mut Wire, word: &[Input]) -> Result<Tally, Stop> {
    let request = [Request {
        word: word.to_vec(),
        ..Request::default()
    }];
    let mut tally = Tally::default();
    let mut runs = 0;
    while runs < REPEATS {
        let reply = wire.send(&request)?.remove(0);
        if reply.fault.is_none() {
            let reset = word.is_empty() && wire.system.interface().sort == Sort::Stepwise;
            tally.add(if reset {
                reply.first
            } else {
                reply.outputs[reply.outputs.len() - 1]
            });
            runs += 1;
        }
    }
    Ok(tally)
}

/// Cuts ever smaller pieces out of a word, as long as its last output stays split.
fn shrink(wire: &mut Wire, mut word: Word, mut tally: Tally) -> Result<(Word, Tally), Stop> {
    let (mut piece, mut start) = (word.len().saturating_sub(1), 0);
    for _ in 0..SHRINK_TRIES {
        while piece > 0 && start + piece >= word.len() {
            (piece, start) = (piece / 2, 0);
        }
        if piece == 0 {
            break;
        }
        let shorter = [&word[..start], &word[start + piece..]].concat();
        let votes = repeat(wire, &shorter)?;
        if votes.is_split() {
            (word, tally) = (shorter, votes);
        } else {
            start += piece;
        }
    }
    Ok((word, tally))
}
