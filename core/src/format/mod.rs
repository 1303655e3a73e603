//! Models and samples as text.
//!
//! The readers of [DOT](dot) and [JSON](json) both list states and transitions in a `draft`, which
//! makes a [`Document`] of them.

mod document;
pub mod dot;
mod draft;
mod error;
pub mod json;
pub mod samples;

pub use document::Document;
pub use draft::ReadOptions;
pub use error::{Cause, ReadError};

/// Reads DOT or, if the text starts with a brace, which no DOT does, JSON.
///
/// The model's inputs are in alphabetical order, and its states in that of their access words,
/// whatever their names and places in the file. Unreachable states are left out.
pub fn read(text: &str, options: &ReadOptions) -> Result<Document, ReadError> {
    let text = text.trim_start_matches('\u{feff}');
    let draft = match text.trim_start().starts_with('{') {
        true => json::parse(text),
        false => dot::parse(text, options.kind),
    };
    draft.and_then(|draft| draft.finish(options)).map_err(|problem| problem.locate(text))
}
