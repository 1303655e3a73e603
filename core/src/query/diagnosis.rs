//! Why a system's answers vary, in words for its user.

use std::fmt;

/// The most answers that a message lists.
const ANSWERS_SHOWN: usize = 6;
/// So many different answers to one word never repeat, in effect.
const ENDLESS: usize = 10;
/// A number with so many digits is a time or an identifier, and no status code.
const LONG_NUMBER: usize = 5;

/// Why no model can describe the system.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The shortest word found whose last output varies.
    pub word: Vec<String>,
    /// Those outputs, with how often each came.
    pub answers: Vec<(String, u32)>,
    /// The likeliest reason.
    pub cause: Cause,
}

/// A reason for answers that vary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The answer was steady, then changed and was steady again.
    LeakingReset {
        /// What had been sent before the reset at which it changed.
        before: Vec<String>,
    },
    /// The second answer comes only from a system that has just been restarted.
    LastingLeak,
    /// The answer changed from one that an earlier run got.
    Changed,
    /// Each copy of the system is steady, and those named here differ from the most.
    Copies(Vec<String>),
    /// One answer is that none came.
    Silence,
    /// One answer is a piece of another.
    ShortTimeout,
    /// The answers differ only in their numbers, or hardly ever repeat.
    Counter,
    /// None of these.
    Unknown,
}

impl Cause {
    /// What the answers themselves suggest, if anything.
    pub(super) fn evident(answers: &[(String, u32)]) -> Option<Self> {
        let names = || answers.iter().map(|(name, _)| name.as_str());
        let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let (first, pattern) = (&answers[0].0, letters(&answers[0].0));
        let numbered = names().all(|name| letters(name) == pattern)
            && (answers.len() > 2 || first.len() - pattern.len() >= LONG_NUMBER);
        let is_piece = |name: &str| names().any(|other| other != name && other.starts_with(name));
        if numbered || answers.len() > ENDLESS {
            Some(Self::Counter)
        } else if names().any(|name| name == "SILENCE") {
            Some(Self::Silence)
        } else {
            names().any(is_piece).then_some(Self::ShortTimeout)
        }
    }

    /// This, unless the answers themselves suggest a better reason why each of them is steady.
    pub(super) fn or_evident(self, answers: &[(String, u32)]) -> Self {
        match Self::evident(answers) {
            Some(Self::Silence) if self != Self::Changed => Self::Silence,
            Some(Self::Counter) => Self::Counter,
            _ => self,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeakingReset { before } => {
                if !before.is_empty() {
                    let before = before.join(" ");
                    writeln!(f, "It changed when the word before the reset was: {before}")?;
                }
                f.write_str("Likely cause: the reset leaves some state behind.")
            }
            Self::LastingLeak => f.write_str(
                "The second answer comes only after a hard reset.\n\
                 Likely cause: the usual reset leaves some state behind.",
            ),
            Self::Changed => f.write_str(
                "Likely cause: the system has changed since its answers were stored. \
                 Put it back, or start a new run.",
            ),
            Self::Copies(odd) => write!(
                f,
                "The copies disagree, and the odd answers come from {}.\n\
                 Likely cause: another version or set-up there, or state that a reset leaves behind.",
                odd.join(" and ")
            ),
            Self::Silence => f.write_str(
                "Likely causes: `silence` is too short, so that a late reply is taken for none; or \
                 the reset leaves some state behind.",
            ),
            Self::ShortTimeout => {
                f.write_str("Likely cause: a timeout is too short, and cuts replies off.")
            }
            Self::Counter => f.write_str(
                "Likely cause: a counter or a timestamp in the output. Drop it with an output rule.",
            ),
            Self::Unknown => f.write_str(
                "Likely causes: the reset leaves some state behind, a timeout is too short, or the \
                 system chooses at random.",
            ),
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.cause {
            Cause::Changed => "the system contradicts its stored answers: ",
            _ => "the system is not deterministic: ",
        })?;
        match self.word.as_slice() {
            [] => writeln!(f, "a reset gave")?,
            word => writeln!(f, "after a reset, {} ended in", word.join(" "))?,
        }
        for (answer, count) in self.answers.iter().take(ANSWERS_SHOWN) {
            writeln!(f, "  {count:>3} × {answer:?}")?;
        }
        if self.answers.len() > ANSWERS_SHOWN {
            let more = self.answers.len() - ANSWERS_SHOWN;
            writeln!(f, "  and {more} more")?;
        }
        self.cause.fmt(f)
    }
}
