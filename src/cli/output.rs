//! Writing to stdout, to stderr and to files.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::MultiProgress;
use tempfile::NamedTempFile;

use super::Failure;

/// The live part of stderr, which must make way for each line that is written there.
pub(super) static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static READER_GONE: AtomicBool = AtomicBool::new(false);

/// Whether nobody reads stdout any more.
pub(super) fn reader_gone() -> bool {
    READER_GONE.load(Ordering::Relaxed)
}

/// Writes a result to stdout. A reader that has gone is no error.
pub(super) fn print(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            READER_GONE.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result.map_err(|error| Failure::unfinished(format!("stdout: {error}"))),
    }
}

/// Writes one JSON value to stdout.
pub(super) fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(serde_json::to_string(value).map_err(Failure::unfinished)? + "\n")
}

/// Writes lines for the user to stderr.
pub(super) fn say(text: &str) {
    // There is nowhere left to report a failure.
    let _ = SCREEN.suspend(|| writeln!(io::stderr(), "{}", printable(text)));
}

/// Text whose control characters cannot drive a terminal.
pub(super) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Fails now if [`write_file`] could not write there later.
pub(super) fn check_writable(path: &Path) -> Result<(), Failure> {
    let result = match fs::metadata(path) {
        Ok(file) if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(file) if !file.is_file() => Ok(()),
        _ => draft(path).map(drop),
    };
    result.map_err(|error| {
        let cause = match error.kind() {
            io::ErrorKind::NotFound => "there is no such directory".to_owned(),
            kind => kind.to_string(),
        };
        Failure::usage(format!("cannot write {}: {cause}", path.display()))
    })
}

/// Writes a file, which appears whole or not at all.
pub(super) fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let write = || match fs::metadata(path) {
        // A device or a pipe must not be replaced.
        Ok(file) if !file.is_file() => fs::write(path, bytes),
        old => {
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let mut file = draft(&target)?;
            if let Ok(old) = old {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.write_all(bytes.as_ref())?;
            file.as_file().sync_data()?;
            file.persist(target).map(drop).map_err(io::Error::from)
        }
    };
    write()
        .map_err(|error| Failure::unfinished(format!("cannot write {}: {error}", path.display())))
}

/// A temporary file beside `path`, with the permissions of an ordinary new file.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(Path::new("."));
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)
}
