//! The cells of an observation table with blanks. They live in the tree, so that all the cells that
//! spell one word are one node.

use super::budget::{Budget, Halt};
use crate::automata::{Id, Input, Output, Word};
use crate::query::{Executor, Purpose, Query};
use crate::traces::Node;

/// What it takes to look a cell up, and to ask for it.
const CELL_STEPS: usize = 5;
const QUERY_STEPS: usize = 500;

/// Words in the order in which they were added.
pub(super) type Words = indexmap::IndexSet<Word, rustc_hash::FxBuildHasher>;

/// The rows of the table's lower part: the successors of `upper` that are not in it.
pub(super) fn lower_rows(upper: &Words, inputs: usize) -> Words {
    let successors =
        upper.iter().flat_map(|row| Input::range(inputs).map(move |a| [&row[..], &[a]].concat()));
    successors.filter(|row| !upper.contains(row)).collect()
}

/// The cells of a row. What was never asked is asked now.
pub(super) fn fill(
    row: &[Input],
    columns: &Words,
    budget: &mut Budget,
    executor: &mut Executor,
) -> Result<Vec<Node>, Halt> {
    let tree = executor.tree();
    let start = tree.find(Node::ROOT, row);
    let known =
        |column: &Word| tree.find(start?, column).filter(|&cell| tree.output(cell) != Output::NONE);
    let cells: Vec<Option<Node>> = columns.iter().map(known).collect();
    let missing = columns.iter().zip(&cells).filter(|(_, cell)| cell.is_none());
    let query =
        |(column, _): (&Word, _)| Query { word: [row, column].concat(), ..Query::default() };
    let queries: Vec<Query> = missing.map(query).collect();
    budget.spend(CELL_STEPS * cells.len() + QUERY_STEPS * queries.len(), executor)?;
    let mut answers = executor.ask(Purpose::Learning, &queries)?.into_iter();
    Ok(cells.into_iter().filter_map(|cell| cell.or_else(|| answers.next())).collect())
}
