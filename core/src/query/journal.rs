//! What must outlive the process.

use super::{Cost, Node};
use crate::automata::{Input, Output};

/// One change to the [`Tree`](super::Tree). Recording the same ones in order gives the same tree,
/// with the same numbers for its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Observation {
    /// The parent and the last input; `None` for the empty word.
    pub edge: Option<(Node, Input)>,
    /// What the system answered.
    pub output: Output,
}

/// Keeps observations as they arrive.
pub trait Journal {
    /// Appends observations, with the testing that the current hypothesis has passed so far.
    /// An error ends the run.
    fn append(&mut self, observations: &[Observation], backing: Cost) -> Result<(), String>;
}
