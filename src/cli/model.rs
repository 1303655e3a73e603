//! Reading and drawing the models that commands are given.

use std::path::Path;

use clap::ValueEnum;

use super::Failure;
use super::args::one_of;
use super::output::{check_writable, say};
use crate::automata::{Kind, Output};
use crate::format::{self, Cause, Document, ReadOptions};
use crate::job::read_text;
use crate::report::html::Page;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[value(alias = "txt")]
    Table,
    Svg,
    Png,
    #[value(alias = "htm")]
    Html,
    #[value(alias = "gv")]
    Dot,
    Json,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }
}

/// What a model file may leave open.
#[derive(Debug, clap::Args)]
pub(super) struct ReadingArgs {
    /// The kind of a model whose file does not state it
    #[arg(long, ignore_case = true, value_parser = one_of::<Kind>())]
    pub kind: Option<Kind>,

    /// The initial state of a model that does not mark one; of an NFA several, with commas
    #[arg(long, value_name = "STATE")]
    pub initial: Option<String>,
}

impl ReadingArgs {
    /// Reads a model. One set of flags serves two files, so each fills in only what a file lacks.
    pub fn read(&self, path: &Path) -> Result<Document, Failure> {
        let text = read_text(path)?;
        let mut options = ReadOptions { kind: self.kind, initial: None };
        let document = loop {
            let error = match format::read(&text, &options) {
                Ok(document) => break document,
                Err(error) => error,
            };
            match error.cause {
                Cause::OtherKind { .. } => options.kind = None,
                Cause::NoInitial | Cause::UnclearInitial(..) | Cause::SeveralInitial(..)
                    if options.initial != self.initial =>
                {
                    options.initial.clone_from(&self.initial);
                }
                _ => return Err(Failure::usage(format!("{}: {error}", path.display()))),
            }
        };
        let kind = document.model.automaton.kind();
        let mut notes = document.assumptions.clone();
        if self.kind != options.kind {
            notes.push(format!("its kind is {kind}, as the file states"));
        }
        if kind.is_acceptor() && document.states().all(|(_, label)| label != Output::ACCEPT) {
            notes.push("it accepts no word".to_owned());
        }
        if document.unfinished {
            notes.push("it is from a run that did not finish".to_owned());
        }
        for note in notes {
            say(&format!("note: {}: {note}", path.display()));
        }
        Ok(document)
    }
}

/// Fails now unless a model can be written to `path`, and would replace nothing but another model.
pub(super) fn check_replaceable(path: &Path) -> Result<(), Failure> {
    check_writable(path)?;
    if !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Ok(());
    }
    // One that lacks only its initial state or some transitions is a model all the same.
    let read = |text: String| {
        format::read(&text, &Default::default()).map(drop).map_err(|error| error.cause)
    };
    match read_text(path).map(read) {
        Ok(Ok(()) | Err(Cause::NoInitial | Cause::UnclearInitial(..) | Cause::Partial { .. })) => {
            Ok(())
        }
        _ => Err(Failure::usage(format!(
            "{} is not a model, and would be overwritten; remove it or choose another name",
            path.display()
        ))),
    }
}

/// The DOT of a run's model as JSON.
pub(super) fn dot_to_json(dot: &str) -> Result<String, Failure> {
    let document = format::read(dot, &Default::default()).map_err(Failure::unfinished)?;
    Ok(format::json::write(&document))
}

/// A page's picture as SVG or PNG, or else the page itself.
pub(super) fn draw(page: Page, format: Format) -> Result<Vec<u8>, Failure> {
    match format {
        Format::Svg => page.picture.map(|picture| picture.svg().into()),
        Format::Png => page.picture.and_then(|picture| picture.png()),
        _ => {
            if let Err(cause) = &page.picture {
                say(&format!("warning: the page has no picture: {cause}"));
            }
            Ok(page.render().into())
        }
    }
    .map_err(Failure::unfinished)
}
