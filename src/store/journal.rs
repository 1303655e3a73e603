//! Writes observations behind the run's back, so that a step never waits for the disk.

use std::collections::HashMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::params;

use super::{Error, Run};
use crate::automata::{Alphabet, Id, Input, Output};
use crate::query::{Cost, Journal, Node, Observation, OutputNames};

/// How long an observation may wait in memory.
const INTERVAL: Duration = Duration::from_millis(50);
/// A record is the parent (`NO_PARENT` for the root), the input and the output, little-endian.
const RECORD: usize = 4 + 2 + 4;
const NO_PARENT: u32 = u32::MAX;
/// The most bytes in one row.
const BLOCK: usize = RECORD << 16;

/// The [`Journal`] of a [`Run`].
pub struct RunJournal {
    id: u64,
    pending: Arc<Mutex<Pending>>,
    stop: Sender<()>,
    writer: JoinHandle<Result<Run, Error>>,
}

#[derive(Default)]
struct Pending {
    observations: Vec<Observation>,
    backing: Cost,
    failure: Option<String>,
}

fn lock(pending: &Mutex<Pending>) -> MutexGuard<'_, Pending> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn decode(records: &[u8]) -> impl Iterator<Item = Observation> {
    records.as_chunks::<RECORD>().0.iter().map(|&[p0, p1, p2, p3, i0, i1, o0, o1, o2, o3]| {
        let parent = u32::from_le_bytes([p0, p1, p2, p3]);
        let input = Input::new(u16::from_le_bytes([i0, i1]).into());
        Observation {
            edge: (parent != NO_PARENT).then(|| (Node::new(parent as usize), input)),
            output: Output::new(u32::from_le_bytes([o0, o1, o2, o3]) as usize),
        }
    })
}

struct Writer {
    run: Run,
    names: OutputNames,
    /// The stored outputs, which a resumed run may number otherwise.
    stored: Alphabet<Output>,
}

impl Writer {
    fn write(&mut self, observations: &[Observation], backing: Cost) -> Result<(), Error> {
        let known = self.stored.len();
        let mut numbers = HashMap::new();
        let mut records = Vec::with_capacity(observations.len() * RECORD);
        for &Observation { edge, mut output } in observations {
            if output.is_definite() {
                output = *numbers
                    .entry(output)
                    .or_insert_with(|| self.stored.intern(&self.names.name(output)));
            }
            let (parent, input) =
                edge.map_or((NO_PARENT, 0), |(node, a)| (node.index() as u32, a.index() as u16));
            records.extend(parent.to_le_bytes());
            records.extend(input.to_le_bytes());
            records.extend((output.index() as u32).to_le_bytes());
        }
        self.run.with(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for (id, name) in (0u32..).zip(self.stored.names()).skip(known) {
                transaction.execute("INSERT INTO outputs VALUES (?, ?)", params![id, name])?;
            }
            for block in records.chunks(BLOCK) {
                let insert = "INSERT INTO observations (records, crc) VALUES (?, ?)";
                transaction.execute(insert, params![block, crc32fast::hash(block)])?;
            }
            transaction.execute(
                "UPDATE run SET observations = observations + ?, backing_resets = ?, backing_inputs = ?",
                [observations.len() as i64, backing.resets as i64, backing.inputs as i64],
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
        let id = run.id();
        let mut writer = Writer { run, names, stored };
        let pending = Arc::<Mutex<Pending>>::default();
        let shared = pending.clone();
        let (stop, stopped) = channel();
        let writer = std::thread::spawn(move || {
            loop {
                let last = stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                let (observations, backing) = {
                    let mut pending = lock(&shared);
                    (std::mem::take(&mut pending.observations), pending.backing)
                };
                if !observations.is_empty() {
                    let fail = |error: &Error| lock(&shared).failure = Some(error.to_string());
                    writer.write(&observations, backing).inspect_err(fail)?;
                }
                if last {
                    return Ok(writer.run);
                }
            }
        });
        Ok(Self { id, pending, stop, writer })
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
    fn append(&mut self, observations: &[Observation], backing: Cost) -> Result<(), String> {
        let mut pending = lock(&self.pending);
        pending.observations.extend_from_slice(observations);
        pending.backing = backing;
        pending.failure.clone().map_or(Ok(()), Err)
    }
}
