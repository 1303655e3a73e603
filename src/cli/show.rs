//! `myhill show`, and the reading and drawing of models that `diff` and `check` share with it.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::args::one_of;
use super::output::{check_distinct, check_writable, print, say, write_file};
use super::{Exit, Failure};
use crate::automata::{Kind, Output};
use crate::format::{self, Cause, Document, ReadOptions, dot, json};
use crate::job::{self, read_text};
use crate::report::html::Page;
use crate::report::picture::Picture;
use crate::report::text;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A model, as DOT or JSON
    model: PathBuf,

    /// Write here, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// What to write [default: by the output's extension; a table on stdout]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,

    /// What `learn --json` printed, for the cost and the learning curve of an HTML page
    #[arg(long, value_name = "RUN.json")]
    run: Option<PathBuf>,

    #[command(flatten)]
    reading: ReadingArgs,
}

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

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let format = match (args.format, &args.output) {
        (Some(format), _) => format,
        (None, None) => Format::Table,
        (None, Some(path)) => Format::of(path).ok_or_else(|| {
            let known = "svg, png, html, dot, json or txt; or pass --format";
            Failure::usage(format!("{}: the extension must be {known}", path.display()))
        })?,
    };
    if args.run.is_some() && format != Format::Html {
        return Err(Failure::usage("--run is for an HTML page, such as -o report.html"));
    }
    if let Some(path) = &args.output {
        check_writable(path)?;
        check_distinct(path, std::iter::once(&args.model).chain(&args.run))?;
    }
    let document = &args.reading.read(&args.model)?;
    let run = args.run.as_deref().map(read_run).transpose()?;
    let bytes = match format {
        Format::Table => table(document).into(),
        Format::Dot if document.unfinished => dot::write_unfinished(&document.model).into(),
        Format::Dot => dot::write(&document.model).into(),
        Format::Json => json::write(document).into(),
        Format::Svg | Format::Png | Format::Html => {
            let page = Page {
                title: &args.model.to_string_lossy(),
                document,
                picture: Picture::new(document, None),
                findings: Vec::new(),
                run: run.as_ref(),
            };
            draw(page, format)?
        }
    };
    match &args.output {
        Some(path) => write_file(path, bytes),
        None => print(bytes),
    }?;
    Ok(Exit::Done)
}

fn read_run(path: &Path) -> Result<job::Report, Failure> {
    serde_json::from_str(&read_text(path)?).map_err(|error| {
        let path = path.display();
        Failure::usage(format!("{path}: not what `myhill learn --json` prints: {error}"))
    })
}

fn table(document: &Document) -> String {
    let terminal = console::Term::stdout().size_checked();
    let width = terminal.map_or(120, |(_, columns)| columns.into());
    let table = text::transitions(document, width);
    format!("This is {}.\n\n{table}", text::size(document))
}
