//! `myhill diff`.

use std::path::{Path, PathBuf};

use super::model::{Format, ReadingArgs, draw};
use super::output::{check_writable, print, print_json, write_file};
use super::{Exit, Failure};
use crate::automata::Kind;
use crate::check::{self, Diff, Incomparable, MAX_LISTED};
use crate::report::html::Page;
use crate::report::picture::Picture;
use crate::report::text;

/// How many changes of each sort a terminal gets. JSON and HTML have more.
const LISTED: usize = 40;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The old model, as DOT or JSON
    #[arg(value_name = "A.dot")]
    old: PathBuf,

    /// The new model
    #[arg(value_name = "B.dot")]
    new: PathBuf,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// Also draw the changes, in a file that ends in .svg, .png or .html
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    reading: ReadingArgs,
}

/// What `--json` prints. The kind and the states are the new model's.
#[derive(serde::Serialize)]
struct Json<'a> {
    kind: Kind,
    states: usize,
    #[serde(flatten)]
    diff: &'a Diff,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let format = args.output.as_deref().map(picture_format).transpose()?;
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| args.reading.read(&args.old));
        let new = args.reading.read(&args.new);
        (old.join().expect("reading does not panic"), new)
    });
    let (old, new) = (old?, new?);
    let names = [&args.old, &args.new].map(|path| path.to_string_lossy());
    let names = [&*names[0], &*names[1]];
    let diff = &check::diff(&old, &new).map_err(|error| {
        let message = format!("{} and {}: {error}", names[0], names[1]);
        match error {
            Incomparable::Kinds(..) => Failure::usage(message),
            Incomparable::TooHard => Failure::unfinished(message),
        }
    })?;
    if args.json {
        let (kind, states) = (new.model.automaton.kind(), new.state_names.len());
        print_json(&Json { kind, states, diff })?;
    } else {
        print(text::plain(&text::diff(diff, names, LISTED)))?;
    }
    if let Some((path, format)) = args.output.as_ref().zip(format) {
        let changes = diff.changes.as_ref();
        let document = changes.and_then(|c| c.model.as_ref()).unwrap_or(&new);
        let page = Page {
            title: names[1],
            document,
            picture: Picture::new(document, changes),
            findings: text::diff(diff, names, MAX_LISTED),
            run: None,
        };
        write_file(path, draw(page, format)?)?;
    }
    Ok(if diff.same { Exit::Done } else { Exit::Different })
}

fn picture_format(path: &Path) -> Result<Format, Failure> {
    let Some(format @ (Format::Svg | Format::Png | Format::Html)) = Format::of(path) else {
        let path = path.display();
        return Err(Failure::usage(format!("{path}: the extension must be svg, png or html")));
    };
    check_writable(path).map(|()| format)
}
