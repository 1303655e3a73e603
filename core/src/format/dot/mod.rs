//! Models as Graphviz DOT.
//!
//! Reading goes from text to tokens (`lexer`), to nodes and edges (`parser`), to states and
//! transitions (`dialect`, with `label` for the text on them), to a model (`draft`).

mod dialect;
mod document;
pub(super) mod draft;
pub(super) mod error;
mod label;
mod lexer;
mod parser;
mod writer;

pub use document::Document;
pub use draft::{MAX_TRANSITIONS, ReadOptions};
pub use error::{Cause, ReadError};
pub use label::{escape, quote};
pub use writer::{write, write_unfinished};

use crate::automata::Model;

/// Reads a model. Its inputs are in alphabetical order, and its states in that of their access
/// words, whatever their names and places in the file. Unreachable states are left out.
pub fn read(text: &str, options: &ReadOptions) -> Result<Model, ReadError> {
    read_document(text, options).map(|document| document.model)
}

/// Reads a model as [`read`] does, with the names of its states and what had to be assumed.
pub fn read_document(text: &str, options: &ReadOptions) -> Result<Document, ReadError> {
    let text = text.trim_start_matches('\u{feff}');
    parser::parse(text)
        .and_then(|graph| dialect::interpret(graph, options.kind))
        .and_then(|draft| draft.finish(options))
        .map_err(|problem| problem.locate(text))
}

/// Reads DOT or, if the text starts with a brace, which no DOT does, [JSON](super::json).
pub fn read_any(text: &str, options: &ReadOptions) -> Result<Document, ReadError> {
    match text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        true => super::json::read_document(text, options),
        false => read_document(text, options),
    }
}
