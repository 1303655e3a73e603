//! A word for one instance of a system, and what came of it.

use super::{Answer, Fault, Incident, Interface};
use crate::automata::{Output, Word};

/// A word for one instance of the system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The instance that goes on from where it stands, or `None` for any instance, after a reset.
    pub resume: Option<usize>,
    /// The inputs to send.
    pub word: Word,
    /// Outputs for the first inputs. The system may stop at one that is contradicted.
    pub expected: Vec<Output>,
    /// Whether to [listen](super::Sul::listen) for a late reply after the last input.
    pub listen: bool,
}

impl Request {
    /// A whole word, after a reset.
    pub fn afresh(word: Word) -> Self {
        Self { word, ..Self::default() }
    }

    /// Whether the rest of the word is of no use once input number `index` gave `output`.
    #[inline]
    pub fn ends_at(&self, index: usize, output: Output, finals: &[Output]) -> bool {
        self.expected.get(index).is_some_and(|e| e.contradicts(output)) || finals.contains(&output)
    }
}

/// What came of a [`Request`].
#[derive(Clone, Debug)]
pub struct Reply {
    /// The instance that answered.
    pub instance: usize,
    /// The output of the reset, if there was one.
    pub first: Output,
    /// An output for each input that was answered, or a whole-word system's one verdict.
    pub outputs: Vec<Output>,
    /// How many inputs reached the system.
    pub sent: usize,
    /// The places of the outputs that are [silences](Answer::is_silence).
    pub silences: Vec<usize>,
    /// Whether the last output is [final](Answer::is_final).
    pub is_final: bool,
    /// The crash or the hang that the last output stands for.
    pub incident: Option<Box<Incident>>,
    /// Why the request failed, if it did. The outputs then count for nothing.
    pub fault: Option<Fault>,
}

impl Default for Reply {
    /// Nothing sent, and nothing answered.
    fn default() -> Self {
        Self {
            instance: 0,
            first: Output::NONE,
            outputs: Vec::new(),
            sent: 0,
            silences: Vec::new(),
            is_final: false,
            incident: None,
            fault: None,
        }
    }
}

impl Reply {
    /// A whole-word system's reply to a request.
    #[inline]
    pub fn verdict(request: &Request, verdict: Result<Output, Fault>) -> Self {
        let (outputs, fault) = match verdict {
            Ok(verdict) => (vec![verdict], None),
            Err(fault) => (Vec::new(), Some(fault)),
        };
        Self { outputs, sent: request.word.len(), fault, ..Self::default() }
    }

    /// Adds the answer to the next input.
    pub fn push(&mut self, answer: Answer, interface: &Interface) {
        self.silences.extend(answer.is_silence.then_some(self.outputs.len()));
        self.outputs.push(interface.output(&answer.symbol));
        (self.is_final, self.incident) = (answer.is_final, answer.incident.map(Box::new));
    }

    /// The last output, which for the empty word is that of the reset.
    pub fn last(&self) -> Output {
        self.outputs.last().copied().unwrap_or(self.first)
    }

    /// Whether the rest of the request's word need not be sent.
    pub fn may_end(&self, request: &Request, interface: &Interface) -> bool {
        let unwanted = |last| request.ends_at(last, self.last(), &interface.finals);
        self.is_final
            || self.incident.is_some()
            || self.outputs.len().checked_sub(1).is_some_and(unwanted)
    }
}
