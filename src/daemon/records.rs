//! The list of jobs on disk. A job that has stopped is nowhere else.

use std::path::Path;

use prost::Message;
use rusqlite::{Connection, OptionalExtension, params};

use super::access::Caller;
use super::error::Error;
use super::proto::{Job, JobSpec, JobState, Remark, WatchJobResponse};

const FORMAT_VERSION: u32 = 1;

/// Large values have a table of their own, so that a change of state rewrites none of them.
const SCHEMA: &str = "
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        guest INTEGER NOT NULL,
        request_id TEXT,
        request_crc INTEGER NOT NULL,
        name TEXT NOT NULL DEFAULT '',
        state INTEGER NOT NULL DEFAULT 0,
        crashes INTEGER NOT NULL DEFAULT 0,
        summary BLOB NOT NULL DEFAULT x'',
        UNIQUE (guest, request_id)
    );
    CREATE TABLE parts (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        part TEXT NOT NULL,
        bytes BLOB NOT NULL,
        PRIMARY KEY (job, part)
    );
";

/// The jobs, with their specs and results.
pub struct Records(Connection);

impl Records {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let records = Self(Connection::open(path)?);
        match records.0.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => records.0.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
                 BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            ))?,
            FORMAT_VERSION => {}
            version => {
                return Err(Error::Internal(format!(
                    "format version {version} needs a newer myhill"
                )));
            }
        }
        records.0.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
        Ok(records)
    }

    /// Makes all of some changes, or none.
    pub fn atomically<T>(
        &self,
        change: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let transaction = self.0.unchecked_transaction()?;
        let result = change(self)?;
        transaction.commit()?;
        Ok(result)
    }

    /// The job that this request has created before, if any.
    pub fn created_by(
        &self,
        caller: Caller,
        request_id: &str,
        spec: &JobSpec,
    ) -> Result<Option<u64>, Error> {
        let query = "SELECT id, request_crc FROM jobs WHERE guest = ? AND request_id = ?";
        let key = params![caller == Caller::Guest, request_id];
        let row: Option<(i64, u32)> =
            self.0.query_one(query, key, |row| row.try_into()).optional()?;
        match row {
            Some((id, known)) if known != crc(spec) => Err(Error::Conflict(id as u64)),
            _ => Ok(row.map(|(id, _)| id as u64)),
        }
    }

    /// A number for a new job, which no other has ever had.
    pub fn insert(&self, caller: Caller, request_id: &str, spec: &JobSpec) -> Result<u64, Error> {
        let insert =
            "INSERT INTO jobs (guest, request_id, request_crc) VALUES (?, nullif(?, ''), ?)";
        self.0.execute(insert, params![caller == Caller::Guest, request_id, crc(spec)])?;
        Ok(self.0.last_insert_rowid() as u64)
    }

    pub fn save(&self, job: &Job) -> Result<(), Error> {
        let mut summary = job.clone();
        let report = Job { report: summary.report.take(), ..Job::default() };
        let update = "UPDATE jobs SET name = ?, state = ?, summary = ? WHERE id = ?";
        self.0.execute(
            update,
            params![job.name, job.state, summary.encode_to_vec(), job.id as i64],
        )?;
        self.set_part(job.id, "report", &report.encode_to_vec())
    }

    pub fn delete(&self, id: u64) -> Result<(), Error> {
        self.0.execute("DELETE FROM jobs WHERE id = ?", [id as i64])?;
        Ok(())
    }

    /// A job with its report, if the caller may know of it.
    pub fn job(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        let mut query =
            self.0.prepare_cached("SELECT summary FROM jobs WHERE id = ? AND (guest OR ?)")?;
        let key = params![id as i64, caller == Caller::Owner];
        let summary: Option<Vec<u8>> = query.query_one(key, |row| row.get(0)).optional()?;
        let mut job = Job::decode(&*summary.ok_or_else(|| Error::NotFound(format!("job {id}")))?)?;
        job.merge(&*self.part(id, "report")?)?;
        Ok(job)
    }

    /// The newest jobs below a number that the caller may know of, without their reports.
    pub fn page(
        &self,
        caller: Caller,
        below: i64,
        name: Option<&str>,
        size: u32,
    ) -> Result<Vec<Job>, Error> {
        let query =
            "SELECT summary FROM jobs WHERE id < ? AND (guest OR ?) AND coalesce(name = ?, TRUE)
                     ORDER BY id DESC LIMIT ?";
        self.summaries(query, params![below, caller == Caller::Owner, name, size])
    }

    /// The jobs that had not stopped when the daemon did. Those that were running count a crash.
    pub fn recover(&self) -> Result<Vec<Job>, Error> {
        let states = [JobState::Queued as i32, JobState::Running as i32];
        self.0
            .execute("UPDATE jobs SET crashes = crashes + 1, state = ? WHERE state = ?", states)?;
        self.summaries("SELECT summary FROM jobs WHERE state = ?", [states[0]])
    }

    /// In how many crashes of the daemon a job was running.
    pub fn crashes(&self, id: u64) -> Result<u32, Error> {
        Ok(self
            .0
            .query_one("SELECT crashes FROM jobs WHERE id = ?", [id as i64], |row| row.get(0))?)
    }

    pub fn spec(&self, id: u64) -> Result<JobSpec, Error> {
        Ok(JobSpec::decode(&*self.part(id, "spec")?)?)
    }

    pub fn set_spec(&self, id: u64, spec: &JobSpec) -> Result<(), Error> {
        self.set_part(id, "spec", &spec.encode_to_vec())
    }

    /// The DOT of a job's model; empty if it has none.
    pub fn dot(&self, id: u64) -> Result<String, Error> {
        String::from_utf8(self.part(id, "dot")?).map_err(Error::internal)
    }

    pub fn set_dot(&self, id: u64, dot: &str) -> Result<(), Error> {
        self.set_part(id, "dot", dot.as_bytes())
    }

    pub fn remarks(&self, id: u64) -> Result<Vec<Remark>, Error> {
        Ok(WatchJobResponse::decode(&*self.part(id, "remarks")?)?.remarks)
    }

    pub fn set_remarks(&self, id: u64, remarks: Vec<Remark>) -> Result<(), Error> {
        self.set_part(id, "remarks", &WatchJobResponse { job: None, remarks }.encode_to_vec())
    }

    fn summaries(&self, query: &str, parameters: impl rusqlite::Params) -> Result<Vec<Job>, Error> {
        let mut query = self.0.prepare_cached(query)?;
        let rows = query.query_map(parameters, |row| row.get::<_, Vec<u8>>(0))?;
        rows.map(|summary| Ok(Job::decode(&*summary?)?)).collect()
    }

    fn part(&self, id: u64, part: &str) -> Result<Vec<u8>, Error> {
        let mut query =
            self.0.prepare_cached("SELECT bytes FROM parts WHERE job = ? AND part = ?")?;
        let bytes = query.query_one(params![id as i64, part], |row| row.get(0));
        Ok(bytes.optional()?.unwrap_or_default())
    }

    fn set_part(&self, id: u64, part: &str, bytes: &[u8]) -> Result<(), Error> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)")?;
        insert.execute(params![id as i64, part, bytes])?;
        Ok(())
    }
}

fn crc(spec: &JobSpec) -> u32 {
    crc32fast::hash(&spec.encode_to_vec())
}
