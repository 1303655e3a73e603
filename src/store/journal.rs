//! Writes traces behind the run's back, so that a step never waits for the disk.

use std::collections::HashMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::params;

use super::record::Blocks;
use super::{Error, Run};
use crate::automata::{Alphabet, Id, Output};
use crate::query::Evidence;
use crate::sul::OutputNames;
use crate::traces::{Journal, Occurrence, Segment};

/// How long an answer may wait in memory.
const INTERVAL: Duration = Duration::from_millis(50);

/// The [`Journal`] of a [`Run`].
pub struct RunJournal {
    id: u64,
    numbering: Numbering,
    pending: Arc<Mutex<Pending>>,
    stop: Sender<()>,
    writer: JoinHandle<Result<Run, Error>>,
}

/// The run's own numbers for its outputs, which a process that resumes it may number otherwise.
struct Numbering {
    names: OutputNames,
    stored: Alphabet<Output>,
    known: HashMap<Output, Output>,
}

/// What the writer has yet to take.
#[derive(Default)]
struct Pending {
    blocks: Blocks,
    outputs: Vec<(Output, String)>,
    evidence: Evidence,
    failure: Option<String>,
}

fn lock(pending: &Mutex<Pending>) -> MutexGuard<'_, Pending> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Numbering {
    /// The number of an output. One that the run has not had is added to `new`.
    fn of(&mut self, output: Output, new: &mut Vec<(Output, String)>) -> Output {
        if !output.is_definite() {
            return output;
        }
        *self.known.entry(output).or_insert_with(|| {
            let (name, before) = (self.names.name(output), self.stored.len());
            let number = self.stored.intern(&name);
            new.extend((self.stored.len() > before).then_some((number, name)));
            number
        })
    }
}

impl Pending {
    fn write(&self, run: &Run) -> Result<(), Error> {
        run.with(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for (number, name) in &self.outputs {
                let insert = "INSERT INTO outputs VALUES (?, ?)";
                transaction.execute(insert, params![number.index() as i64, name])?;
            }
            self.blocks.insert(&transaction)?;
            let Evidence { hypothesis, cost } = self.evidence;
            transaction.execute(
                "UPDATE run SET hypothesis = ?, backing_resets = ?, backing_inputs = ?",
                [hypothesis, cost.resets, cost.inputs].map(|number| number as i64),
            )?;
            transaction.commit()
        })
    }
}

impl RunJournal {
    pub(super) fn start(run: Run, names: OutputNames) -> Result<Self, Error> {
        let stored = run.with(|connection| {
            // A lock that another program holds shows now, before anything is asked.
            connection.execute_batch("BEGIN IMMEDIATE; COMMIT")?;
            Ok(run.output_names()?.iter().collect())
        })?;
        let (id, pending) = (run.id(), Arc::<Mutex<Pending>>::default());
        let shared = pending.clone();
        let (stop, stopped) = channel();
        let writer = std::thread::spawn(move || {
            loop {
                let last = stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                let taken = {
                    let mut pending = lock(&shared);
                    let rest = Pending { evidence: pending.evidence, ..Pending::default() };
                    std::mem::replace(&mut *pending, rest)
                };
                if !taken.blocks.is_empty() {
                    let fail = |error: &Error| lock(&shared).failure = Some(error.to_string());
                    taken.write(&run).inspect_err(fail)?;
                }
                if last {
                    return Ok(run);
                }
            }
        });
        let numbering = Numbering { names, stored, known: HashMap::new() };
        Ok(Self { id, numbering, pending, stop, writer })
    }

    /// The run's number.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Writes what is left, and how the run ended.
    pub fn close(self, finished: bool, states: Option<usize>) -> Result<(), Error> {
        drop(self.stop);
        let run = self.writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let update = "UPDATE run SET states = coalesce(?, states)";
        run.with(|connection| connection.execute(update, [states.map(|n| n as i64)]))?;
        if finished { run.finish() } else { Ok(()) }
    }
}

impl Journal for RunJournal {
    fn append(&mut self, segment: &Segment, evidence: Evidence) -> Result<(), String> {
        let pending = &mut *lock(&self.pending);
        pending.blocks.push(segment, |output| self.numbering.of(output, &mut pending.outputs));
        pending.evidence = evidence;
        pending.failure.clone().map_or(Ok(()), Err)
    }

    fn append_occurrence(&mut self, occurrence: &Occurrence) -> Result<(), String> {
        let pending = &mut *lock(&self.pending);
        let output = self.numbering.of(occurrence.output, &mut pending.outputs);
        pending.blocks.push_occurrence(occurrence, output);
        pending.failure.clone().map_or(Ok(()), Err)
    }
}
