//! Noticing that a program was replaced during a run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Files up to this size go by their contents, and larger ones by their inode and date.
const SMALL: u64 = 1 << 20;

const SCRIPT_EXTENSIONS: [&str; 14] =
    ["bash", "cjs", "exp", "jar", "js", "lua", "mjs", "php", "pl", "py", "rb", "sh", "tcl", "ts"];

/// Programs whose first argument is a script, whatever it is called.
const INTERPRETERS: [&str; 9] =
    ["bash", "dash", "lua", "node", "perl", "php", "python", "ruby", "sh"];

/// The programs and scripts of a job's commands, as they were at one time.
#[derive(Debug)]
pub(super) struct Stamps(Vec<(PathBuf, u64)>);

impl Stamps {
    /// Relative paths start at `directory`.
    pub fn take(commands: &[Vec<String>], directory: &Path) -> Self {
        let files = commands.iter().flat_map(|command| code_files(command, directory));
        Self(files.filter_map(|file| stamp(&file).map(|stamp| (file, stamp))).collect())
    }

    /// The first file that has changed or gone since.
    pub fn changed(&self) -> Option<&Path> {
        self.0.iter().find(|(file, old)| stamp(file) != Some(*old)).map(|(file, _)| &**file)
    }
}

/// The program, and the arguments that are code. Any other file may be data that it writes.
fn code_files(command: &[String], directory: &Path) -> Vec<PathBuf> {
    let Some((program, arguments)) = command.split_first() else {
        return Vec::new();
    };
    let is_executable = |file: &PathBuf| {
        file.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    let mut files = Vec::new();
    if program.contains('/') {
        files.push(directory.join(program));
    } else if let Some(path) = std::env::var_os("PATH") {
        files.extend(std::env::split_paths(&path).map(|bin| bin.join(program)).find(is_executable));
    }
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    files.extend(
        arguments
            .first()
            .filter(|_| INTERPRETERS.contains(&name))
            .map(|script| directory.join(script)),
    );
    // An argument may be a shell command.
    let words = arguments.iter().flat_map(|argument| argument.split([' ', ';', '\n']));
    let is_script = |file: &PathBuf| {
        SCRIPT_EXTENSIONS.iter().any(|known| file.extension() == Some(known.as_ref()))
    };
    files.extend(
        words
            .map(|word| directory.join(word))
            .filter(|file| is_script(file) || is_executable(file)),
    );
    files.iter().map(|file| file.components().collect()).collect()
}

fn stamp(file: &Path) -> Option<u64> {
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    let mut hasher = DefaultHasher::new();
    match (metadata.len() <= SMALL).then(|| std::fs::read(file).ok()).flatten() {
        Some(contents) => contents.hash(&mut hasher),
        None => (metadata.ino(), metadata.len(), metadata.modified().ok()).hash(&mut hasher),
    }
    Some(hasher.finish())
}
