//! The records of a run's journal: protobuf messages, one after another, in checksummed blocks.

use prost::Message;
use rusqlite::{Connection, params};

use super::Cause;
use crate::automata::{Alphabet, Id, Input, Output};
use crate::sul::{Incident, IncidentKind};
use crate::traces::{Occurrence, Segment, Traces};

/// The size at which a block is full.
const BLOCK: usize = 1 << 20;
/// An output is stored as its number plus this, which wraps the two special ones to 0 and 1.
const OUTPUT_OFFSET: u32 = 2;

/// A segment of a trace or, if it has an `incident`, an occurrence.
#[derive(Message)]
pub(super) struct Record {
    #[prost(uint32, tag = 1)]
    instance: u32,
    #[prost(uint32, optional, tag = 2)]
    first: Option<u32>,
    #[prost(uint32, repeated, tag = 3)]
    word: Vec<u32>,
    #[prost(uint32, repeated, tag = 4)]
    outputs: Vec<u32>,
    #[prost(uint32, repeated, tag = 5)]
    silences: Vec<u32>,
    #[prost(bool, tag = 6)]
    is_final: bool,
    #[prost(bool, tag = 7)]
    is_aside: bool,
    #[prost(uint32, tag = 8)]
    incident: u32,
    #[prost(string, tag = 9)]
    detail: String,
}

/// Records that are ready to be stored.
#[derive(Default)]
pub(super) struct Blocks {
    blocks: Vec<Vec<u8>>,
    /// How many answers they hold.
    pub answers: u64,
}

impl Blocks {
    /// Adds a segment. `number` gives an output's number in the run.
    pub fn push(&mut self, segment: &Segment, mut number: impl FnMut(Output) -> Output) {
        let mut encode = |output| (number(output).index() as u32).wrapping_add(OUTPUT_OFFSET);
        self.add(&Record {
            instance: segment.instance as u32,
            first: segment.first.map(&mut encode),
            word: segment.word.iter().map(|a| a.index() as u32).collect(),
            outputs: segment.outputs.iter().copied().map(encode).collect(),
            silences: segment.silences.iter().map(|&place| place as u32).collect(),
            is_final: segment.is_final,
            is_aside: segment.is_aside,
            ..Record::default()
        });
    }

    /// Adds an occurrence, whose output has this number in the run.
    pub fn push_occurrence(
        &mut self,
        Occurrence { word, incident, .. }: &Occurrence,
        output: Output,
    ) {
        self.add(&Record {
            first: Some((output.index() as u32).wrapping_add(OUTPUT_OFFSET)),
            word: word.iter().map(|a| a.index() as u32).collect(),
            incident: incident.kind as u32,
            detail: incident.detail.clone(),
            ..Record::default()
        });
    }

    fn add(&mut self, record: &Record) {
        if self.blocks.last().is_none_or(|block| block.len() > BLOCK) {
            self.blocks.push(Vec::new());
        }
        let block = self.blocks.last_mut().expect("there is one now");
        record.encode_length_delimited(block).expect("a vector grows");
        self.answers += record.answers();
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Appends them to a run, within the caller's transaction.
    pub fn insert(&self, connection: &Connection) -> rusqlite::Result<()> {
        for block in &self.blocks {
            let insert = "INSERT INTO observations (records, crc) VALUES (?, ?)";
            connection.execute(insert, params![block, crc32fast::hash(block)])?;
        }
        let count = "UPDATE run SET observations = observations + ?";
        connection.execute(count, [self.answers as i64]).map(drop)
    }
}

/// Hands over each block of a run, in order. `read` says how many observations one held.
pub(super) fn read_blocks(
    connection: &Connection,
    mut read: impl FnMut(&[u8]) -> Result<u64, Cause>,
) -> Result<(), Cause> {
    let mut missing: i64 =
        connection.query_one("SELECT observations FROM run", [], |row| row.get(0))?;
    let mut rows = connection.prepare("SELECT records, crc FROM observations ORDER BY id")?;
    let mut rows = rows.query([])?;
    while let Some(row) = rows.next()? {
        let block = row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?;
        if crc32fast::hash(block) != row.get::<_, u32>(1)? {
            return Err(Cause::Damaged("its observations fail their checksum"));
        }
        missing -= read(block)? as i64;
    }
    if missing == 0 { Ok(()) } else { Err(Cause::Damaged("some of its observations are missing")) }
}

pub(super) const DANGLING: Cause = Cause::Damaged("an observation refers to nothing");

/// What a record stands for.
pub enum Entry<'a> {
    /// A part of a trace.
    Segment(Segment<'a>),
    /// A crash, a hang or a fault.
    Occurrence(Occurrence),
}

impl Entry<'_> {
    /// Adds it to the views. An experiment that an earlier process set aside stays there, since
    /// the system may have been put right since.
    pub fn record(self, traces: &mut Traces) {
        match self {
            Self::Segment(segment) if segment.is_aside => {}
            Self::Segment(segment) => traces.record(&segment),
            Self::Occurrence(occurrence) => traces.record_occurrence(occurrence),
        }
    }
}

/// Turns a run's records into entries over the symbols of the system at hand.
pub(super) struct Decoder {
    /// What each stored input is now, unless it is gone or sends something else.
    inputs: Vec<Option<Input>>,
    outputs: Vec<Output>,
    /// For each instance, whether its trace has met such an input, and is left out until its reset.
    is_cut: Vec<bool>,
}

impl Decoder {
    /// As many as a daemon's job has clients.
    const MOST_INSTANCES: usize = 256;

    pub fn new(
        inputs: Vec<Option<Input>>,
        names: &[String],
        alphabet: &mut Alphabet<Output>,
    ) -> Self {
        let outputs = names.iter().map(|name| alphabet.intern(name)).collect();
        Self { inputs, outputs, is_cut: vec![false; Self::MOST_INSTANCES] }
    }

    /// Hands over the entries of a block, and returns how many answers it held.
    pub fn block(&mut self, mut block: &[u8], take: &mut dyn FnMut(Entry)) -> Result<u64, Cause> {
        let (mut answers, mut record) = (0, Record::default());
        while !block.is_empty() {
            record.clear();
            record.merge_length_delimited(&mut block).map_err(|_| DANGLING)?;
            answers += record.answers();
            self.record(&record, take).ok_or(DANGLING)?;
        }
        Ok(answers)
    }

    fn record(&mut self, record: &Record, take: &mut dyn FnMut(Entry)) -> Option<()> {
        let output = |&number: &u32| match Output::new(number.wrapping_sub(OUTPUT_OFFSET) as usize)
        {
            output if output.is_definite() => self.outputs.get(output.index()).copied(),
            special => Some(special),
        };
        let inputs = record.word.iter().map(|&a| self.inputs.get(a as usize).copied());
        let word: Vec<Input> =
            inputs.collect::<Option<Vec<_>>>()?.into_iter().map_while(|a| a).collect();
        let first = record.first.as_ref().map_or(Some(None), |first| output(first).map(Some))?;
        let lost = record.word.len() - word.len();
        if record.incident != 0 {
            let kind = IncidentKind::from_repr(record.incident.try_into().ok()?)?;
            let incident = Incident { kind, detail: record.detail.clone() };
            let occurrence = Occurrence { word, output: first?, incident };
            if lost == 0 {
                take(Entry::Occurrence(occurrence));
            }
            return Some(());
        }
        record.word.len().checked_sub(record.outputs.len())?;
        let mut outputs = record.outputs.iter().map(output).collect::<Option<Vec<_>>>()?;
        outputs.truncate(outputs.len().saturating_sub(lost));
        let silences = record.silences.iter().map(|&place| place as usize);
        let silences: Vec<usize> = silences.filter(|&place| place < outputs.len()).collect();
        let instance = record.instance as usize;
        let is_cut = self.is_cut.get_mut(instance)?;
        if first.is_some() || !*is_cut {
            *is_cut = lost > 0;
            let (is_final, is_aside) = (record.is_final && lost == 0, record.is_aside);
            let (word, outputs, silences) = (&word[..], &outputs[..], &silences[..]);
            take(Entry::Segment(Segment {
                instance,
                first,
                word,
                outputs,
                silences,
                is_final,
                is_aside,
            }));
        }
        Some(())
    }
}

impl Record {
    /// An occurrence counts as one, so that its loss shows too.
    fn answers(&self) -> u64 {
        self.outputs.len().max(1) as u64
    }
}
