//! Why a system's answers vary, in words for its user.

use std::fmt;

use super::Stop;
use crate::automata::{Input, Output};
use crate::sul::Interface;

/// The most answers that a message lists.
const ANSWERS_SHOWN: usize = 6;

/// Why no model can describe the system.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The shortest word found whose last output varies.
    pub word: Vec<String>,
    /// Those outputs, with how often each came.
    pub answers: Vec<(String, u64)>,
    /// What the experiments showed.
    pub cause: Cause,
}

/// What an experiment has shown about answers that vary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Each of two pasts leads to its own answer, again and again. A past is the word before the
    /// reset, or `None` for a hard reset.
    LeakingReset([Option<Vec<String>>; 2]),
    /// The answers come in a fixed cycle, though each follows a reset.
    Cycle,
    /// The first use of each of these inputs got an answer that never came again.
    FirstUse(Vec<String>),
    /// The answer changed for good, and so did this file of the program.
    Replaced(String),
    /// The answer changed from one that an earlier run got.
    Changed,
    /// The answer changed for good, and nothing that was tried brought the old one back.
    Lasting,
    /// Each copy of the system is steady, even after a restart, and these differ from the most.
    Copies(Vec<String>),
    /// No answer returns once another has come.
    Counter,
    /// The answers keep varying, and nothing that was tried decided them.
    Random,
}

impl Diagnosis {
    pub(crate) fn new(
        interface: &Interface,
        word: &[Input],
        votes: &[(Output, u64)],
        cause: Cause,
    ) -> Self {
        let named = |&(output, count): &(Output, u64)| (interface.outputs.name(output), count);
        Self {
            word: interface.inputs.spell(word),
            answers: votes.iter().map(named).collect(),
            cause,
        }
    }
}

impl From<Diagnosis> for Stop {
    fn from(diagnosis: Diagnosis) -> Self {
        Self::Nondeterministic(Box::new(diagnosis))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeakingReset(pasts) => {
                let [one, other] = pasts.each_ref().map(|past| match past.as_deref() {
                    None => "after a hard reset".to_owned(),
                    Some([]) => "when nothing was sent before the reset".to_owned(),
                    Some(word) => format!("when the word before the reset was {}", word.join(" ")),
                });
                match one == other {
                    true => writeln!(f, "The answers take turns {one}.")?,
                    false => writeln!(f, "The first answer comes {one}, and the second {other}.")?,
                }
                f.write_str("Cause: the reset leaves some state behind.")
            }
            Self::Cycle => f.write_str(
                "The answers come in a fixed cycle.\nCause: the reset leaves some state behind.",
            ),
            Self::FirstUse(inputs) => write!(
                f,
                "The first use of {} got answers that never came again.\n\
                 Cause: the reset leaves some state behind, such as a file. Clear it under [reset].",
                inputs.join(" and ")
            ),
            Self::Replaced(file) => write!(
                f,
                "The answer changed for good.\n\
                 Cause: the program was replaced; {file} has changed during the run."
            ),
            Self::Changed => f.write_str(
                "The system has changed since its answers were stored, or keeps data that no reset \
                 clears. Put it back, or start a new run.",
            ),
            Self::Lasting => f.write_str(
                "The answer changed for good, and nothing brought the old one back.\n\
                 Either the system was replaced during the run, or its reset leaves some state behind.",
            ),
            Self::Copies(odd) => write!(
                f,
                "The copies disagree: each keeps to its answer, and the odd ones come from {}.\n\
                 Compare their versions, their set-up and their data.",
                odd.join(" and ")
            ),
            Self::Counter => f.write_str(
                "No answer returns once another has come.\n\
                 Cause: an id, a counter or a timestamp in the output. Drop it with an output rule.",
            ),
            Self::Random => f.write_str(
                "The same answers keep returning, in no order, whatever was sent before.\n\
                 The system seems to choose at random, or its answer depends on timing.",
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
            writeln!(f, "  and {} more", self.answers.len() - ANSWERS_SHOWN)?;
        }
        self.cause.fmt(f)
    }
}
