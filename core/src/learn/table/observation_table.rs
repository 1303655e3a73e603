//! Angluin's observation table (S, E, row).

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::automata::{Id, Input, Kind, Output, Word};
use crate::learn::definite;
use crate::query::{Executor, Stop};
use crate::sul::Interface;

/// How many cells are asked at once.
const BATCH: usize = 4096;

/// A word of S ∪ S·A. Rows are numbered as they are added.
pub(super) type Row = usize;

/// The row of the empty word.
pub(super) const EMPTY: Row = 0;

struct Entry {
    word: Word,
    /// One for each column of E.
    cells: Vec<Output>,
    /// A leader has one for each sparse column.
    sparse_cells: Vec<Output>,
    leader: Row,
    /// A row of S has its successors side by side, from this one on.
    successors: Option<Row>,
}

/// A cell holds the last output of its row's word followed by its column's.
///
/// The first of the rows that are equal on E is their *leader*. A *sparse* column is asked of
/// leaders alone, and the other rows are taken to follow them. Sparse columns come after E.
///
/// After any change, [`Self::fill`] must run before cells or leaders are read.
pub(super) struct Table {
    inputs: usize,
    rows: Vec<Entry>,
    /// S, which is prefix-closed.
    upper: Vec<Row>,
    /// E.
    columns: IndexSet<Word, FxBuildHasher>,
    sparse_columns: IndexSet<Word, FxBuildHasher>,
    leaders: FxHashMap<Vec<Output>, Row>,
    /// The rows before this one have all their cells.
    filled: Row,
}

impl Table {
    /// S = {ε} and E = {ε}. A Mealy machine has no output for ε, and starts with E = A.
    pub fn new(interface: &Interface) -> Self {
        let inputs = interface.inputs.len();
        let mut table = Self {
            inputs,
            rows: Vec::new(),
            upper: Vec::new(),
            columns: match interface.kind {
                Kind::Mealy => Input::range(inputs).map(|a| vec![a]).collect(),
                _ => IndexSet::from_iter([Word::new()]),
            },
            sparse_columns: IndexSet::default(),
            leaders: FxHashMap::default(),
            filled: 0,
        };
        table.add_row(Word::new());
        table.promote(EMPTY);
        table
    }

    /// A.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Input> + Clone + use<> {
        Input::range(self.inputs)
    }

    /// S ∪ S·A.
    pub fn rows(&self) -> std::ops::Range<Row> {
        0..self.rows.len()
    }

    /// S, in the order in which it grew.
    pub fn upper(&self) -> &[Row] {
        &self.upper
    }

    pub fn is_upper(&self, row: Row) -> bool {
        self.rows[row].successors.is_some()
    }

    pub fn word(&self, row: Row) -> &Word {
        &self.rows[row].word
    }

    /// The row s·a, for a row s of S.
    pub fn successor(&self, row: Row, input: Input) -> Row {
        self.rows[row].successors.expect("a row of S") + input.index()
    }

    /// Two rows are equal if their leaders are the same.
    pub fn leader(&self, row: Row) -> Row {
        self.rows[row].leader
    }

    /// The numbers of the columns, sparse or not.
    pub fn columns(&self) -> std::ops::Range<usize> {
        0..self.columns.len() + self.sparse_columns.len()
    }

    pub fn is_sparse(&self, column: usize) -> bool {
        column >= self.columns.len()
    }

    pub fn suffix(&self, column: usize) -> &Word {
        match column.checked_sub(self.columns.len()) {
            Some(sparse) => &self.sparse_columns[sparse],
            None => &self.columns[column],
        }
    }

    /// The number of the column with this suffix.
    pub fn column(&self, suffix: &[Input]) -> Option<usize> {
        let sparse = || Some(self.columns.len() + self.sparse_columns.get_index_of(suffix)?);
        self.columns.get_index_of(suffix).or_else(sparse)
    }

    pub fn cell(&self, row: Row, column: usize) -> Output {
        match column.checked_sub(self.columns.len()) {
            Some(sparse) => self.rows[self.leader(row)].sparse_cells[sparse],
            None => self.rows[row].cells[column],
        }
    }

    /// Moves a row to S, and adds its successors. Returns whether it was not there yet.
    pub fn promote(&mut self, row: Row) -> bool {
        if self.is_upper(row) {
            return false;
        }
        self.upper.push(row);
        self.rows[row].successors = Some(self.rows.len());
        for a in self.inputs() {
            self.add_row([self.word(row), &[a][..]].concat());
        }
        true
    }

    /// Adds a column to E, be it new or sparse so far. Returns whether it was not there yet.
    pub fn add_column(&mut self, suffix: Word) -> bool {
        if let Some((sparse, _)) = self.sparse_columns.shift_remove_full(&suffix) {
            for entry in &mut self.rows {
                if sparse < entry.sparse_cells.len() {
                    entry.sparse_cells.remove(sparse);
                }
            }
        }
        let is_new = self.columns.insert(suffix);
        if is_new {
            self.leaders.clear();
            self.filled = 0;
        }
        is_new
    }

    /// Adds a sparse column, unless the table has one for this suffix.
    pub fn add_sparse_column(&mut self, suffix: Word) {
        if !self.columns.contains(&suffix) && self.sparse_columns.insert(suffix) {
            self.filled = 0;
        }
    }

    /// Asks a membership query for each cell that is missing.
    pub fn fill(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        let rows = &mut self.rows[self.filled..];
        let all = rows.iter_mut().map(|row| (&row.word, &mut row.cells));
        ask(executor, &self.columns, all)?;
        let mut leaders = Vec::new();
        for (row, entry) in (self.filled..).zip(rows) {
            entry.leader = self.leaders.get(&entry.cells).copied().unwrap_or_else(|| {
                self.leaders.insert(entry.cells.clone(), row);
                row
            });
            if entry.leader == row {
                leaders.push((&entry.word, &mut entry.sparse_cells));
            }
        }
        ask(executor, &self.sparse_columns, leaders)?;
        self.filled = self.rows.len();
        Ok(())
    }

    fn add_row(&mut self, word: Word) {
        self.rows.push(Entry {
            word,
            cells: Vec::new(),
            sparse_cells: Vec::new(),
            leader: self.rows.len(),
            successors: None,
        });
    }
}

/// Extends each word's cells to one for every column.
fn ask<'t>(
    executor: &mut Executor,
    columns: &IndexSet<Word, FxBuildHasher>,
    rows: impl IntoIterator<Item = (&'t Word, &'t mut Vec<Output>)>,
) -> Result<(), Stop> {
    let mut rows = rows.into_iter().peekable();
    while rows.peek().is_some() {
        executor.check_time()?;
        let (mut words, mut waiting) = (Vec::new(), Vec::new());
        while words.len() < BATCH
            && let Some((prefix, cells)) = rows.next()
        {
            let missing = columns[cells.len()..].iter();
            words.extend(missing.map(|suffix| [&prefix[..], suffix].concat()));
            waiting.push(cells);
        }
        let mut outputs = definite(executor, words)?.into_iter();
        for cells in waiting {
            cells.extend(outputs.by_ref().take(columns.len() - cells.len()));
        }
    }
    Ok(())
}
