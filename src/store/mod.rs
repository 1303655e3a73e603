//! Runs and their traces on disk.
//!
//! Each run is a directory with an SQLite file of its own, so that damage to one harms no other and
//! removing one frees its space. The process that works on a run holds a lock on its directory.

mod journal;
mod migration;
mod record;
mod run;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

pub use journal::RunJournal;
pub use record::Entry;
pub use run::{FORMAT_VERSION, Identity, Run, RunInfo};

/// How many finished runs are kept, for `--reuse`. Unfinished ones stay until they are removed.
pub const FINISHED_RUNS_KEPT: usize = 20;

/// Why the store cannot be used. Nothing in it has been changed.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file or directory.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with a file of the store.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error("there is no such run")]
    Missing,
    #[error("another myhill is working on this run")]
    Locked,
    #[error("this run has format version {0}, and needs a newer myhill")]
    Newer(u32),
    #[error("this run is damaged: {0}")]
    Damaged(&'static str),
    #[error("this run {}: {}", trouble(.0), .0)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn trouble(error: &rusqlite::Error) -> &'static str {
    use rusqlite::ErrorCode::*;
    match error.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked) => "is locked by another program",
        Some(DiskFull | SystemIoFailure) => "cannot be written, and the disk may be full",
        Some(CannotOpen | PermissionDenied | ReadOnly) => "cannot be opened",
        _ => "is damaged",
    }
}

/// Runs `work`, and names `path` in its error.
fn at<T>(path: &Path, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Error> {
    work().map_err(|cause| Error { path: path.to_owned(), cause })
}

/// Where myhill keeps its state: `MYHILL_STATE_DIR`, else the platform's directory for that.
pub fn state_directory() -> Result<PathBuf, Error> {
    let platform = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("myhill"));
    let chosen = std::env::var_os("MYHILL_STATE_DIR").filter(|path| !path.is_empty());
    let path = chosen.map(PathBuf::from).or_else(platform);
    let homeless = || io::Error::other("there is no home directory, so this must be set");
    let path = at(Path::new("MYHILL_STATE_DIR"), || Ok(path.ok_or_else(homeless)?))?;
    private_directory(&path)?;
    Ok(path)
}

/// Creates a directory that only its owner can enter, unless it is there.
pub fn private_directory(path: &Path) -> Result<(), Error> {
    at(path, || Ok(DirBuilder::new().recursive(true).mode(0o700).create(path)?))
}

/// A directory of numbered runs.
#[derive(Clone, Debug)]
pub struct Store {
    directory: PathBuf,
}

impl Store {
    /// The runs of the command, in the [state directory](state_directory).
    pub fn open_default() -> Result<Self, Error> {
        Self::open(state_directory()?.join("runs"))
    }

    /// The runs in a directory, which is created if need be.
    pub fn open(directory: PathBuf) -> Result<Self, Error> {
        private_directory(&directory)?;
        Ok(Self { directory })
    }

    /// The directory of a run.
    pub fn path(&self, id: u64) -> PathBuf {
        self.directory.join(id.to_string())
    }

    /// The numbers of all runs, newest first.
    pub fn ids(&self) -> Result<Vec<u64>, Error> {
        at(&self.directory, || {
            let mut ids = Vec::new();
            for entry in fs::read_dir(&self.directory)? {
                ids.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
            }
            ids.sort_unstable_by(|a, b| b.cmp(a));
            Ok(ids)
        })
    }

    /// The numbers of a job's runs that have not finished, newest first.
    pub fn unfinished(&self, job: &str) -> Result<Vec<u64>, Error> {
        let fits = |path: PathBuf| run::is_of(&path, job) && !run::is_finished(&path);
        Ok(self.ids()?.into_iter().filter(|&id| fits(self.path(id))).collect())
    }

    /// What is known of a run, which may be going on.
    pub fn info(&self, id: u64) -> Result<RunInfo, Error> {
        run::info(id, &self.path(id))
    }

    /// Starts a run with the next free number.
    pub fn create(&self, job: &str, identity: &Identity) -> Result<Run, Error> {
        let mut id = self.ids()?.first().copied().unwrap_or(0);
        loop {
            id += 1;
            match self.create_as(id, job, identity) {
                Err(Error { cause: Cause::Io(e), .. })
                    if e.kind() == io::ErrorKind::AlreadyExists => {}
                result => return result,
            }
        }
    }

    /// Starts a run with a number that is not in use.
    pub fn create_as(&self, id: u64, job: &str, identity: &Identity) -> Result<Run, Error> {
        // A run appears whole, or not at all.
        let draft = at(&self.directory, || Ok(tempfile::tempdir_in(&self.directory)?))?;
        Run::create(id, draft, self.path(id), job, identity)
    }

    /// Takes up a run that nobody is working on, and migrates it if it has an older format.
    pub fn take(&self, id: u64) -> Result<Run, Error> {
        Run::open(id, self.path(id))
    }

    /// Removes a run that nobody is working on, even a damaged one.
    pub fn remove(&self, id: u64) -> Result<(), Error> {
        let path = self.path(id);
        at(&path, || {
            let _lock = run::lock(&path)?;
            Ok(fs::remove_dir_all(&path)?)
        })
    }

    /// Removes all but the newest [`FINISHED_RUNS_KEPT`] finished runs.
    pub fn prune(&self) -> Result<(), Error> {
        let finished = self.ids()?.into_iter().filter(|&id| run::is_finished(&self.path(id)));
        // One that is damaged, or of a newer myhill, is left for its user to look at.
        for id in finished.skip(FINISHED_RUNS_KEPT).filter(|&id| self.info(id).is_ok()) {
            // Another run may be reading it, or removing it too.
            let _ = self.remove(id);
        }
        Ok(())
    }
}
