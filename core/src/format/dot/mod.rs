//! Models as Graphviz DOT.
//!
//! Reading goes from text to tokens (`lexer`), to nodes and edges (`parser`), to states and
//! transitions (`dialect`, with `label` and `flexfringe` for the text on them).

mod dialect;
mod flexfringe;
mod label;
mod lexer;
mod parser;
mod writer;

pub use label::{escape, quote};
pub use writer::{write, write_unfinished};

use super::draft::Draft;
use super::error::Problem;
use super::{ReadError, ReadOptions};
use crate::automata::{Kind, Model};

/// The model that [`format::read`](super::read) finds, without the names of its states.
pub fn read(text: &str, options: &ReadOptions) -> Result<Model, ReadError> {
    super::read(text, options).map(|document| document.model)
}

pub(super) fn parse(text: &str, kind: Option<Kind>) -> Result<Draft, Problem> {
    dialect::interpret(parser::parse(text)?, kind)
}
