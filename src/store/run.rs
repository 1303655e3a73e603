//! One run's files.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags, params};
use serde::Serialize;
use tempfile::TempDir;

use super::record::{Decoder, Entry, read_blocks};
use super::{Cause, Error, RunJournal, at, migration};
use crate::automata::{Id, Input};
use crate::query::{Cost, Evidence};
use crate::sul::Interface;
use crate::traces::Traces;

/// The version of the files that this release writes.
pub const FORMAT_VERSION: u32 = 2;

const FILE: &str = "run.sqlite";
/// The name of its job, and an empty file if it has finished. Each run looks for these in all others,
/// and to open their databases would take fifty times as long.
const JOB: &str = "job";
const FINISHED: &str = "finished";

const SCHEMA: &str = "
    CREATE TABLE run (
        system TEXT NOT NULL,
        started INTEGER NOT NULL,
        states INTEGER,
        observations INTEGER NOT NULL DEFAULT 0,
        backing_resets INTEGER NOT NULL DEFAULT 0,
        backing_inputs INTEGER NOT NULL DEFAULT 0,
        hypothesis INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE inputs (id INTEGER PRIMARY KEY, name TEXT NOT NULL, meaning TEXT NOT NULL);
    CREATE TABLE outputs (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE observations (id INTEGER PRIMARY KEY, records BLOB NOT NULL, crc INTEGER NOT NULL);
";

/// What the observations of a run are about. They hold for another run only where it agrees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// All that decides the system's answers, but for the inputs.
    pub system: String,
    /// Each input's name, and what it sends.
    pub inputs: Vec<(String, String)>,
}

/// A run in the list of runs.
#[derive(Clone, Debug, Serialize)]
pub struct RunInfo {
    /// Its number.
    pub id: u64,
    /// The job file.
    pub job: String,
    /// When it began, in RFC 3339.
    pub started: String,
    /// Whether it ended with a model.
    pub finished: bool,
    /// Whether a process is working on it.
    pub running: bool,
    /// The states of its last hypothesis.
    pub states: Option<u32>,
    /// The answers that it holds.
    pub observations: u64,
    /// The space that it takes.
    pub bytes: u64,
}

/// A run that this process has to itself.
#[derive(Debug)]
pub struct Run {
    id: u64,
    path: PathBuf,
    connection: Connection,
    _lock: File,
}

pub(super) fn lock(directory: &Path) -> Result<File, Cause> {
    let file = File::open(directory).map_err(missing)?;
    // A listing holds the lock for a moment, and so does a child between fork and exec.
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Err(Cause::Locked)
}

fn missing(error: io::Error) -> Cause {
    if error.kind() == io::ErrorKind::NotFound { Cause::Missing } else { error.into() }
}

fn connect(directory: &Path) -> Result<Connection, Cause> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(directory.join(FILE), flags)?;
    match version(&connection)? {
        1..=FORMAT_VERSION => {}
        0 => return Err(Cause::Damaged("it has no format version")),
        version => return Err(Cause::Newer(version)),
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub(super) fn is_of(directory: &Path, job: &str) -> bool {
    fs::read(directory.join(JOB)).is_ok_and(|name| name == job.as_bytes())
}

pub(super) fn is_finished(directory: &Path) -> bool {
    directory.join(FINISHED).exists()
}

pub(super) fn info(id: u64, directory: &Path) -> Result<RunInfo, Error> {
    at(directory, || {
        let running = File::open(directory).map_err(missing)?.try_lock_shared().is_err();
        let files = fs::read_dir(directory)?.filter_map(|entry| entry.ok()?.metadata().ok());
        let bytes = files.map(|file| file.len()).sum();
        let query = "SELECT started, states, observations FROM run";
        let job = fs::read_to_string(directory.join(JOB))?;
        Ok(connect(directory)?.query_one(query, [], |row| {
            let started =
                SystemTime::UNIX_EPOCH + Duration::from_secs(row.get::<_, u32>(0)?.into());
            Ok(RunInfo {
                id,
                job,
                started: humantime::format_rfc3339_seconds(started).to_string(),
                finished: is_finished(directory),
                running,
                states: row.get(1)?,
                observations: row.get::<_, i64>(2)? as u64,
                bytes,
            })
        })?)
    })
}

impl Run {
    pub(super) fn create(
        id: u64,
        draft: TempDir,
        path: PathBuf,
        job: &str,
        identity: &Identity,
    ) -> Result<Self, Error> {
        at(&path.clone(), || {
            let lock = lock(draft.path())?;
            fs::write(draft.path().join(JOB), job)?;
            let mut connection = Connection::open(draft.path().join(FILE))?;
            // Nothing can be lost yet, so the start need not wait for the disk.
            connection.pragma_update(None, "synchronous", "OFF")?;
            let transaction = connection.transaction()?;
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            let insert = "INSERT INTO run (system, started) VALUES (?, unixepoch())";
            transaction.execute(insert, [&identity.system])?;
            for (id, (name, meaning)) in (0u32..).zip(&identity.inputs) {
                transaction
                    .execute("INSERT INTO inputs VALUES (?, ?, ?)", params![id, name, meaning])?;
            }
            transaction.commit()?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            drop(connection);
            fs::rename(draft.path(), &path).map_err(|error| match error.kind() {
                io::ErrorKind::DirectoryNotEmpty => io::ErrorKind::AlreadyExists.into(),
                _ => error,
            })?;
            Ok(Self { id, connection: connect(&path)?, path, _lock: lock })
        })
    }

    pub(super) fn open(id: u64, path: PathBuf) -> Result<Self, Error> {
        at(&path.clone(), || {
            let run = Self { id, _lock: lock(&path)?, connection: connect(&path)?, path };
            if version(&run.connection)? == 1 {
                migration::from_version_1(&run.connection)?;
            }
            Ok(run)
        })
    }

    /// Its number.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// What its observations are about.
    pub fn identity(&self) -> Result<Identity, Error> {
        at(&self.path, || {
            let system =
                self.connection.query_one("SELECT system FROM run", [], |row| row.get(0))?;
            let mut rows =
                self.connection.prepare("SELECT name, meaning FROM inputs ORDER BY id")?;
            let inputs = rows.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
            Ok(Identity { system, inputs })
        })
    }

    /// Hands over the entries that hold for `identity`, which is of the same system: those whose
    /// inputs all still have their names and meanings. Their outputs are added to the interface's,
    /// as `rename` calls them.
    pub fn replay(
        &self,
        identity: &Identity,
        interface: &Interface,
        rename: impl Fn(&str) -> String,
        take: &mut dyn FnMut(Entry),
    ) -> Result<(), Error> {
        let place = |old| identity.inputs.iter().position(|new| new == old).map(Input::new);
        let inputs = self.identity()?.inputs.iter().map(place).collect();
        at(&self.path, || {
            let names: Vec<String> = self.output_names()?.iter().map(|name| rename(name)).collect();
            let mut decoder = Decoder::new(inputs, &names, &mut interface.outputs.lock());
            read_blocks(&self.connection, |block| decoder.block(block, take))
        })
    }

    /// Its own traces.
    pub fn traces(&self, interface: &Interface) -> Result<Traces, Error> {
        let mut traces = Traces::new(interface);
        self.replay(&self.identity()?, interface, str::to_owned, &mut |entry| {
            entry.record(&mut traces)
        })?;
        Ok(traces)
    }

    /// The tests that its last hypothesis had passed.
    pub fn evidence(&self) -> Result<Evidence, Error> {
        let query = "SELECT hypothesis, backing_resets, backing_inputs FROM run";
        let row: (i64, i64, i64) = self.with(|c| c.query_one(query, [], |row| row.try_into()))?;
        let [hypothesis, resets, inputs] = <[i64; 3]>::from(row).map(|number| number as u64);
        Ok(Evidence { hypothesis, cost: Cost { resets, inputs } })
    }

    pub(super) fn output_names(&self) -> rusqlite::Result<Vec<String>> {
        let mut rows = (self.connection).prepare("SELECT name FROM outputs ORDER BY id")?;
        rows.query_map([], |row| row.get(0))?.collect()
    }

    /// Starts keeping the traces of a system with this interface.
    pub fn journal(self, interface: &Interface) -> Result<RunJournal, Error> {
        RunJournal::start(self, interface.outputs.clone())
    }

    pub(super) fn finish(&self) -> Result<(), Error> {
        at(&self.path, || Ok(fs::write(self.path.join(FINISHED), "")?))
    }

    /// Runs `work`, and names the run's directory in its error.
    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        at(&self.path, || Ok(work(&self.connection)?))
    }
}
