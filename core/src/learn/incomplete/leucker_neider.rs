//! Leucker and Neider's learner: L* on rows that look similar, with a solver for the hypothesis.

use fixedbitset::FixedBitSet;

use super::budget::{Budget, Halt};
use super::colouring::Colouring;
use super::table::{Words, fill, lower_rows};
use super::{Encoding, Progress, TableLearner};
use crate::automata::{Id, Input, Machine, Output, Word};
use crate::query::Executor;
use crate::traces::{Node, Tree};

pub(super) struct LeuckerNeider {
    encoding: Encoding,
    /// Prefix-closed.
    upper: Words,
    /// Suffix-closed.
    columns: Words,
}

struct Row {
    cells: Vec<Node>,
    accepted: FixedBitSet,
    rejected: FixedBitSet,
}

impl Row {
    fn new(cells: Vec<Node>, tree: &Tree) -> Self {
        let columns =
            |verdict| (0..cells.len()).filter(|&i| tree.output(cells[i]) == verdict).collect();
        Self { accepted: columns(Output::ACCEPT), rejected: columns(Output::REJECT), cells }
    }

    /// A column in which no filling of the blanks makes the rows equal.
    fn difference(&self, other: &Self) -> Option<usize> {
        let one_way = self.accepted.intersection(&other.rejected);
        one_way.chain(self.rejected.intersection(&other.accepted)).min()
    }

    fn is_similar(&self, other: &Self) -> bool {
        self.accepted.is_disjoint(&other.rejected) && self.rejected.is_disjoint(&other.accepted)
    }
}

impl LeuckerNeider {
    pub fn new(encoding: Encoding) -> Self {
        let empty = Words::from_iter([Word::new()]);
        Self { encoding, upper: empty.clone(), columns: empty }
    }

    /// Makes the table weakly closed and weakly consistent, and returns its rows.
    fn complete(&mut self, budget: &mut Budget, executor: &mut Executor) -> Result<Vec<Row>, Halt> {
        let inputs = executor.interface().inputs.len();
        loop {
            let mut words = self.upper.clone();
            words.extend(lower_rows(&self.upper, inputs));
            let mut rows = Vec::new();
            for word in &words {
                let cells = fill(word, &self.columns, budget, executor)?;
                rows.push(Row::new(cells, executor.tree()));
                budget.spend(self.upper.len(), executor)?;
            }
            let (upper, lower) = rows.split_at(self.upper.len());
            if let Some(i) = lower.iter().position(|row| !upper.iter().any(|u| u.is_similar(row))) {
                self.upper.insert(words[upper.len() + i].clone());
            } else if let Some(column) = self.inconsistency(&words, &rows, executor)? {
                self.columns.insert(column);
            } else {
                return Ok(rows);
            }
        }
    }

    /// A new column for two upper rows that look similar, while their successors do not.
    fn inconsistency(
        &self,
        words: &Words,
        rows: &[Row],
        executor: &Executor,
    ) -> Result<Option<Word>, Halt> {
        for a in Input::range(executor.interface().inputs.len()) {
            let successor = |word: &Word| {
                let index = words.get_index_of(&[&word[..], &[a]].concat());
                &rows[index.expect("each successor has a row")]
            };
            let successors: Vec<&Row> = self.upper.iter().map(successor).collect();
            for j in 0..successors.len() {
                executor.check_time()?;
                let mut similar = (0..j).filter(|&i| rows[i].is_similar(&rows[j]));
                if let Some(column) = similar.find_map(|i| successors[i].difference(successors[j]))
                {
                    return Ok(Some([&[a], &self.columns[column][..]].concat()));
                }
            }
        }
        Ok(None)
    }
}

impl TableLearner for LeuckerNeider {
    fn refine(&mut self, counterexample: &[Input]) {
        let prefixes = (1..=counterexample.len()).map(|i| counterexample[..i].to_vec());
        self.upper.extend(prefixes);
    }

    fn smallest(
        &mut self,
        executor: &mut Executor,
        progress: &mut Progress,
    ) -> Result<Machine, Halt> {
        let rows = self.complete(&mut progress.budget, executor)?;
        progress.explain(|| {
            format!("a table of {} rows and {} columns", rows.len(), self.columns.len())
        });
        let cells = rows.into_iter().flat_map(|row| row.cells);
        let colouring = Colouring::new(cells, &mut progress.budget, executor)?;
        progress.prove(colouring.fewest_states(), executor)?;
        // The size seldom grows by much in a round, so counting up beats a binary search.
        loop {
            let states = progress.lower_bound;
            match colouring.solve(states, self.encoding, &mut progress.budget, executor)? {
                Some(machine) => return Ok(machine),
                None => progress.prove(states + 1, executor)?,
            }
        }
    }
}
