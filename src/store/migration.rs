//! Brings a run in format 1 to format 2, in one transaction, so that a kill leaves one or the other.
//!
//! Format 1 holds changes to the observation tree, of ten bytes each: the parent, the input and the
//! output. The same output again is a second sighting, and another one has outvoted the first.

use std::collections::HashSet;

use rusqlite::Connection;

use super::Cause;
use super::record::{Blocks, DANGLING, read_blocks};
use crate::automata::{Id, Input, Output};
use crate::traces::{Node, Segment, Tree};

const NO_PARENT: u32 = u32::MAX;

pub(super) fn from_version_1(connection: &Connection) -> Result<(), Cause> {
    let transaction = connection.unchecked_transaction()?;
    let (tree, outvoted) = read(connection)?;
    let mut blocks = Blocks::default();
    let mut push = |end: Node, outputs: &[Output]| {
        let (first, outputs) =
            if end == Node::ROOT { (outputs[0], &[][..]) } else { (Output::NONE, outputs) };
        let segment =
            Segment { first: Some(first), word: &tree.word(end), outputs, ..Segment::default() };
        blocks.push(&segment, |output| output);
    };
    for sightings in [1, 2] {
        // The nodes of one trace were added one after another.
        let nodes: Vec<Node> =
            Node::range(tree.len()).filter(|&n| tree.sightings(n) >= sightings).collect();
        let follows = |&up: &Node, &node: &Node| {
            up != Node::ROOT && tree.parent(node).is_some_and(|p| p.0 == up)
        };
        for run in nodes.chunk_by(follows) {
            push(run[run.len() - 1], &Vec::from_iter(run.iter().map(|&node| tree.output(node))));
        }
    }
    outvoted.into_iter().for_each(|(node, output)| push(node, &[output]));
    // The tests that were counted belong to no known hypothesis.
    transaction.execute_batch(
        "DELETE FROM observations;
         ALTER TABLE run ADD COLUMN hypothesis INTEGER NOT NULL DEFAULT 0;
         UPDATE run SET observations = 0;
         PRAGMA user_version = 2;",
    )?;
    blocks.insert(&transaction)?;
    Ok(transaction.commit()?)
}

/// The tree, and the answers that were outvoted in it.
fn read(connection: &Connection) -> Result<(Tree, Vec<(Node, Output)>), Cause> {
    let count = |table| {
        let query = format!("SELECT count(*) FROM {table}");
        connection.query_one(&query, [], |row| row.get::<_, u32>(0))
    };
    let (inputs, outputs) = (count("inputs")?, count("outputs")?);
    let (mut tree, mut outvoted, mut replaced) = (Tree::default(), Vec::new(), HashSet::new());
    read_blocks(connection, |block| {
        let records = block.as_chunks::<10>().0;
        for &[p0, p1, p2, p3, i0, i1, o0, o1, o2, o3] in records {
            let (parent, input) =
                (u32::from_le_bytes([p0, p1, p2, p3]), u16::from_le_bytes([i0, i1]));
            let output = Output::new(u32::from_le_bytes([o0, o1, o2, o3]) as usize);
            let node = match parent {
                _ if output.is_definite() && output.index() >= outputs as usize => {
                    return Err(DANGLING);
                }
                NO_PARENT => Node::ROOT,
                _ if parent as usize >= tree.len() || u32::from(input) >= inputs => {
                    return Err(DANGLING);
                }
                _ => tree.insert(Node::new(parent as usize), Input::new(input.into())),
            };
            let old = tree.output(node);
            if old != output && old != Output::NONE {
                // What lay behind a final output fell with it, and was never an answer.
                let fell = output == Output::NONE
                    || tree.parent(node).is_some_and(|p| replaced.contains(&p.0));
                outvoted.extend((!fell).then_some((node, old)));
                replaced.insert(node);
            }
            let earlier = if old == output { tree.sightings(node) } else { 0 };
            tree.set(node, output, if output == Output::NONE { 0 } else { earlier + 1 });
        }
        Ok(records.len() as u64)
    })?;
    Ok((tree, outvoted))
}
