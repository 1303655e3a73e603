//! L* with blanks (Moeller, Wiener, Solko-Breslin, Koch, Foster and Silva).
//!
//! A solver fills in the blanks so that the table is closed. If it cannot, some lower row is a new
//! state, but which is unknown: the worklist gets a table for each. It always holds one whose upper
//! rows reach different states of a minimal DFA, and the smallest tables come first.
//!
//! The formula does not ask for distinct rows. The upper rows themselves are the states, so a closed
//! table gives a DFA that agrees with it in any case, and "unsatisfiable" never rests on columns
//! that are yet to come.

use std::collections::BTreeSet;

use batsat::Lit;
use rustc_hash::FxHashMap;

use super::budget::{Budget, Halt};
use super::sat::Formula;
use super::table::{Words, fill, lower_rows};
use super::{Progress, TableLearner};
use crate::automata::{Id, Input, Kind, Machine, Output, State, Word};
use crate::query::Executor;
use crate::traces::Node;

pub(super) struct Blanks {
    /// Each table's size and sorted upper rows. As tables only grow, and the smallest is taken
    /// first, a set is enough to visit none twice.
    worklist: BTreeSet<(usize, Vec<Word>)>,
    /// Suffix-closed, and shared by all tables.
    columns: Words,
}

enum Closing {
    Closed(Machine),
    /// Lower rows that cannot all be given the values of upper ones.
    Core(Vec<Word>),
}

impl Blanks {
    pub fn new() -> Self {
        Self {
            worklist: BTreeSet::from([(1, vec![Word::new()])]),
            columns: Words::from_iter([Word::new()]),
        }
    }

    fn close(
        &self,
        upper: &Words,
        budget: &mut Budget,
        executor: &mut Executor,
    ) -> Result<Closing, Halt> {
        let inputs = executor.interface().inputs.len();
        let lower = lower_rows(upper, inputs);
        let cells =
            upper.iter().chain(&lower).map(|row| fill(row, &self.columns, budget, executor));
        let cells = cells.collect::<Result<Vec<_>, _>>()?;

        let mut formula = Formula::new(budget, executor);
        let mut blanks: FxHashMap<Node, Lit> = FxHashMap::default();
        let mut literal = |&cell: &Node| match executor.tree().output(cell) {
            Output::DONT_CARE => *blanks.entry(cell).or_insert_with(|| formula.variable()),
            verdict => formula.constant(verdict == Output::ACCEPT),
        };
        let rows: Vec<Vec<Lit>> =
            cells.iter().map(|row| row.iter().map(&mut literal).collect()).collect();
        let (upper_cells, lower_cells) = rows.split_at(upper.len());

        // For each lower row: that it appears above, and which upper row it equals.
        let closed = formula.variables(lower.len());
        let mut equals = Vec::new();
        for (row, &closed) in lower_cells.iter().zip(&closed) {
            let choices = upper_cells.iter().map(|other| equality(&mut formula, row, other));
            let choices = choices.collect::<Result<Vec<_>, _>>()?;
            formula.add(&[&choices[..], &[!closed]].concat())?;
            equals.push(choices);
        }
        if !formula.solve(&closed)? {
            let core = minimal_core(&mut formula, &closed)?;
            let rows = lower.into_iter().zip(closed).filter(|(_, closed)| core.contains(closed));
            return Ok(Closing::Core(rows.map(|(row, _)| row).collect()));
        }

        let mut machine = Machine::new(Kind::Dfa, inputs);
        for row in upper_cells {
            machine.add_state(Output::verdict(formula.holds(row[0])));
        }
        let lower_targets = equals.iter().map(|choices| formula.first_true(choices));
        for (row, target) in upper.iter().zip(0..).chain(lower.iter().zip(lower_targets)) {
            if let Some((&a, parent)) = row.split_last() {
                let source = upper.get_index_of(parent).expect("it is prefix-closed");
                machine.set_target(State::new(source), a, State::new(target));
            }
        }
        Ok(Closing::Closed(machine))
    }
}

impl TableLearner for Blanks {
    fn refine(&mut self, counterexample: &[Input]) {
        let suffixes = (0..counterexample.len()).rev().map(|i| counterexample[i..].to_vec());
        self.columns.extend(suffixes);
    }

    fn smallest(
        &mut self,
        executor: &mut Executor,
        progress: &mut Progress,
    ) -> Result<Machine, Halt> {
        loop {
            let (size, upper) = self.worklist.first().expect("one table fits a minimal DFA");
            progress.prove(*size, executor)?;
            progress.explain(|| {
                let rows = upper.iter().map(|row| executor.interface().inputs.show(row));
                format!("worklist item: {}", rows.collect::<Vec<_>>().join(", "))
            });
            let rows = upper.iter().cloned().collect();
            let core = match self.close(&rows, &mut progress.budget, executor)? {
                Closing::Closed(machine) => return Ok(machine),
                Closing::Core(core) => core,
            };
            self.worklist.pop_first();
            for row in core {
                let mut upper: Vec<Word> = rows.iter().cloned().chain([row]).collect();
                upper.sort_unstable();
                self.worklist.insert((upper.len(), upper));
            }
        }
    }
}

/// A literal that makes two rows equal.
fn equality(formula: &mut Formula, left: &[Lit], right: &[Lit]) -> Result<Lit, Halt> {
    let cells = || left.iter().zip(right);
    if cells().any(|(&l, &r)| l == !r) {
        return Ok(formula.constant(false));
    }
    let equal = formula.variable();
    for (&l, &r) in cells() {
        formula.add(&[!equal, !l, r])?;
        formula.add(&[!equal, l, !r])?;
    }
    Ok(equal)
}

/// Assumptions that fail together, none of them needlessly. Each one less is a table less.
fn minimal_core(formula: &mut Formula, failed: &[Lit]) -> Result<Vec<Lit>, Halt> {
    let mut doubtful: Vec<Lit> = failed.iter().copied().filter(|&a| formula.blames(a)).collect();
    let mut needed = Vec::new();
    while let Some(assumption) = doubtful.pop() {
        if formula.solve(&[&needed[..], &doubtful].concat())? {
            needed.push(assumption);
        } else {
            doubtful.retain(|&a| formula.blames(a));
        }
    }
    Ok(needed)
}
