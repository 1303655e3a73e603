//! `myhill show`.

use std::path::{Path, PathBuf};

use super::model::{Format, ReadingArgs, check_replaceable, draw};
use super::output::{check_writable, print, write_file};
use super::{Exit, Failure};
use crate::format::{Document, dot, json};
use crate::job::{self, read_text};
use crate::report::findings;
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

pub(super) fn run(mut args: Args) -> Result<Exit, Failure> {
    args.output.take_if(|path| path == "-");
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
    match (&args.output, format) {
        (Some(path), Format::Dot | Format::Json) => check_replaceable(path)?,
        (Some(path), _) => check_writable(path)?,
        (None, _) => {}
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
                findings: run
                    .iter()
                    .flat_map(|run| &run.findings)
                    .flat_map(findings::describe)
                    .collect(),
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
