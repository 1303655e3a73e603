//! One run's SQLite file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags, params};
use serde::Serialize;
use tempfile::TempDir;

use super::journal::{self, RunJournal};
use super::{Cause, Error, at};
use crate::automata::{Id, Input, Output};
use crate::query::{Cost, Interface, Node, Observation, Tree};

/// The version of the files that this release writes.
pub const FORMAT_VERSION: u32 = 1;

const FILE: &str = "run.sqlite";

const SCHEMA: &str = "
    CREATE TABLE run (
        job TEXT NOT NULL,
        system TEXT NOT NULL,
        started INTEGER NOT NULL,
        finished INTEGER NOT NULL DEFAULT 0,
        states INTEGER,
        observations INTEGER NOT NULL DEFAULT 0,
        backing_resets INTEGER NOT NULL DEFAULT 0,
        backing_inputs INTEGER NOT NULL DEFAULT 0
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

/// What a run has kept.
#[derive(Debug, Default)]
pub struct Stored {
    /// The observations.
    pub tree: Tree,
    /// The tests that its last hypothesis had passed.
    pub backing: Cost,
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
    if error.kind() == io::ErrorKind::NotFound {
        Cause::Missing
    } else {
        error.into()
    }
}

fn connect(directory: &Path) -> Result<Connection, Cause> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(directory.join(FILE), flags)?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        FORMAT_VERSION => {}
        0 => return Err(Cause::Damaged("it has no format version")),
        version => return Err(Cause::Newer(version)),
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

pub(super) fn info(id: u64, directory: &Path) -> Result<RunInfo, Error> {
    at(directory, || {
        let running = File::open(directory)
            .map_err(missing)?
            .try_lock_shared()
            .is_err();
        let files = fs::read_dir(directory)?.filter_map(|entry| entry.ok()?.metadata().ok());
        let bytes = files.map(|file| file.len()).sum();
        let query = "SELECT job, started, finished, states, observations FROM run";
        Ok(connect(directory)?.query_one(query, [], |row| {
            let started =
                SystemTime::UNIX_EPOCH + Duration::from_secs(row.get::<_, u32>(1)?.into());
            Ok(RunInfo {
                id,
                job: row.get(0)?,
                started: humantime::format_rfc3339_seconds(started).to_string(),
                finished: row.get(2)?,
                running,
                states: row.get(3)?,
                observations: row.get::<_, i64>(4)? as u64,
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
            let mut connection = Connection::open(draft.path().join(FILE))?;
            // Nothing can be lost yet, so the start need not wait for the disk.
            connection.pragma_update(None, "synchronous", "OFF")?;
            let transaction = connection.transaction()?;
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            let insert = "INSERT INTO run (job, system, started) VALUES (?, ?, unixepoch())";
            transaction.execute(insert, [job, &identity.system])?;
            for (id, (name, meaning)) in (0u32..).zip(&identity.inputs) {
                transaction.execute(
                    "INSERT INTO inputs VALUES (?, ?, ?)",
                    params![id, name, meaning],
                )?;
            }
            transaction.commit()?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            drop(connection);
            fs::rename(draft.path(), &path).map_err(|error| match error.kind() {
                io::ErrorKind::DirectoryNotEmpty => io::ErrorKind::AlreadyExists.into(),
                _ => error,
            })?;
            Ok(Self {
                id,
                connection: connect(&path)?,
                path,
                _lock: lock,
            })
        })
    }

    pub(super) fn open(id: u64, path: PathBuf) -> Result<Self, Error> {
        at(&path.clone(), || {
            Ok(Self {
                id,
                _lock: lock(&path)?,
                connection: connect(&path)?,
                path,
            })
        })
    }

    /// Its number.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// What its observations are about.
    pub fn identity(&self) -> Result<Identity, Error> {
        at(&self.path, || {
            let system = self
                .connection
                .query_one("SELECT system FROM run", [], |row| row.get(0))?;
            let mut rows = self
                .connection
                .prepare("SELECT name, meaning FROM inputs ORDER BY id")?;
            let inputs = rows
                .query_map([], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            Ok(Identity { system, inputs })
        })
    }

    /// The observations that hold for `identity`, which is of the same system: those whose inputs
    /// all still have their names and meanings. Their outputs are added to the interface's.
    pub fn load(&self, identity: &Identity, interface: &Interface) -> Result<Stored, Error> {
        let place = |old| {
            identity
                .inputs
                .iter()
                .position(|new| new == old)
                .map(Input::new)
        };
        let stored = self.identity()?;
        let inputs: Vec<Option<Input>> = stored.inputs.iter().map(place).collect();
        at(&self.path, || {
            let mut names = interface.outputs.lock();
            let mut rows = self
                .connection
                .prepare("SELECT name FROM outputs ORDER BY id")?;
            let outputs = rows.query_map([], |row| Ok(names.intern(row.get_ref(0)?.as_str()?)))?;
            let outputs: Vec<Output> = outputs.collect::<Result<_, _>>()?;
            let mut tree = Tree::default();
            let mut rows = self
                .connection
                .prepare("SELECT id, records, crc FROM observations ORDER BY id")?;
            let (mut rows, mut blocks) = (rows.query([])?, 0);
            while let Some(row) = rows.next()? {
                let records = row.get_ref(1)?.as_blob().map_err(rusqlite::Error::from)?;
                blocks += 1;
                if row.get::<_, u32>(0)? != blocks
                    || crc32fast::hash(records) != row.get::<_, u32>(2)?
                {
                    return Err(Cause::Damaged("its observations fail their checksum"));
                }
                for observation in journal::decode(records) {
                    let Observation { edge, output } = observation;
                    let edge_known = edge.is_none_or(|(node, a)| {
                        node.index() < tree.len() && a.index() < inputs.len()
                    });
                    if !edge_known || output.is_definite() && output.index() >= outputs.len() {
                        return Err(Cause::Damaged("an observation refers to nothing"));
                    }
                    let output = if output.is_definite() {
                        outputs[output.index()]
                    } else {
                        output
                    };
                    tree.record(Observation { edge, output });
                }
            }
            if stored != *identity {
                return Ok(Stored {
                    tree: translate(&tree, &inputs),
                    backing: Cost::default(),
                });
            }
            let query = "SELECT backing_resets, backing_inputs FROM run";
            let (resets, inputs): (i64, i64) =
                self.connection.query_one(query, [], |row| row.try_into())?;
            Ok(Stored {
                tree,
                backing: Cost {
                    resets: resets as u64,
                    inputs: inputs as u64,
                },
            })
        })
    }

    /// Starts keeping observations, after those that [`Self::load`] gave for this interface.
    pub fn journal(self, interface: &Interface) -> Result<RunJournal, Error> {
        RunJournal::start(self, interface.outputs.clone())
    }

    /// Runs `work` on the run's database.
    pub(super) fn with<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        at(&self.path, || Ok(work(&mut self.connection)?))
    }
}

/// The part of a tree whose inputs have new numbers.
fn translate(old: &Tree, inputs: &[Option<Input>]) -> Tree {
    let mut new = Tree::default();
    let mut nodes = vec![Some(new.record(Observation {
        edge: None,
        output: old.output(Node::ROOT),
    }))];
    for (parent, a, node) in old.edges(0) {
        let edge = nodes[parent.index()].zip(inputs[a.index()]);
        nodes.push(edge.map(|edge| {
            new.record(Observation {
                edge: Some(edge),
                output: old.output(node),
            })
        }));
    }
    new
}
