//! What must outlive the process.

use crate::automata::{Input, Output, Word};
use crate::query::Evidence;
use crate::sul::Incident;

/// A part of a trace: what one instance was sent in one request, and what it answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Segment<'a> {
    /// The instance.
    pub instance: usize,
    /// The answer to the reset, or [`Output::NONE`] if it has none. Without a reset, the segment goes
    /// on from the instance's last one.
    pub first: Option<Output>,
    /// The inputs.
    pub word: &'a [Input],
    /// The answers to the last inputs: to all of them, or just one from a whole-word system.
    pub outputs: &'a [Output],
    /// The places of the answers that are silences.
    pub silences: &'a [usize],
    /// Whether the last answer is final.
    pub is_final: bool,
    /// Whether it is from an experiment on a system that is under suspicion, and so casts no votes.
    pub is_aside: bool,
}

/// A crash, a hang or a fault, with the word that led to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// The inputs since the reset.
    pub word: Word,
    /// The output that stands for it; [`Output::NONE`] for a fault, and if the next reset found it.
    pub output: Output,
    /// What happened.
    pub incident: Incident,
}

/// Keeps what a run sees, as it comes. An error ends the run.
pub trait Journal {
    /// Appends a segment, and notes the tests that the current hypothesis has passed with it.
    fn append(&mut self, segment: &Segment, evidence: Evidence) -> Result<(), String>;

    /// Appends a crash, a hang or a fault.
    fn append_occurrence(&mut self, occurrence: &Occurrence) -> Result<(), String>;
}
