//! Keeps a command from writing to a file that it reads.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::Failure;
use crate::job::JobFile;

/// The arguments that name a file to write. Every other path is taken to be read.
const OUTPUTS: [&str; 4] = ["output", "junit", "html", "transcript"];

/// Fails if an output of a command is one of its inputs, or a file that its job names.
pub(super) fn check(arguments: &ArgMatches) -> Result<(), Failure> {
    let path = |id| Some((id, arguments.try_get_one::<PathBuf>(id).ok()??));
    let paths = arguments.ids().filter_map(|id| path(id.as_str()));
    let (outputs, inputs): (Vec<_>, Vec<_>) = paths.partition(|(id, _)| OUTPUTS.contains(id));
    for (role, output) in outputs.into_iter().filter(|(_, path)| path.is_file()) {
        let is_read = |&(id, input): &(&str, &PathBuf)| match (id, role) {
            // A model may be relearned in place.
            ("from", "output") => false,
            // A pipe can be read only once. A bad job is reported by the command itself.
            ("job", _) if input.is_file() => {
                let named = JobFile::load(input).map(|job| job.files()).unwrap_or_default();
                named.iter().chain([input]).any(|file| is_same_file(file, output))
            }
            _ => is_same_file(input, output),
        };
        if inputs.iter().any(is_read) {
            let output = output.display();
            return Err(Failure::usage(format!("{output} is an input, and would be overwritten")));
        }
    }
    Ok(())
}

/// Whether both paths lead to one file, through whatever links.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
