//! Replays samples of the tree, to see that its answers are those of the system at hand.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::inquiry::{RESTARTS, diagnose, follows_restarts};
use super::wire::Wire;
use super::{Cause, Node, Request, Sort, Stop, Tree};
use crate::automata::{Id, Output};

/// The most words that are replayed for their last input and output.
const DISTINCT: usize = 32;
/// The most that are taken evenly from the whole run, at one for every `SPACING` answers.
const SPREAD: usize = 8;
const SPACING: usize = 100;
/// How far a word is replayed on a stepwise system.
const LENGTH: usize = 20;
/// How often another answer must come before it counts.
const REPEATS: u32 = 4;

/// Checks answers from a journal. One that had come only once may differ, for it could have been
/// noise.
pub(super) fn verify(tree: &Tree, wire: &mut Wire) -> Result<(), Stop> {
    let mut excused = None;
    for end in sample(tree, wire.interface.sort) {
        let Some((node, now)) = lasting_deviation(tree, end, wire)? else {
            continue;
        };
        let sightings = tree.sightings(node).into();
        if sightings > 1 || *excused.get_or_insert(node) != node {
            let votes = [(tree.output(node), sightings), (now, REPEATS)];
            let (interface, word) = (&wire.interface, tree.word(node));
            return Err(diagnose(interface, &word, &votes, |_| Cause::Changed));
        }
    }
    Ok(())
}

/// Looks for state that outlasts every reset and that no input undoes, and so causes no conflict.
///
/// An answer that shows such state first came after the input that left it. So on a restarted
/// system the answers are asked for in the opposite order.
pub(super) fn audit_reset(tree: &Tree, wire: &mut Wire) -> Result<(), Stop> {
    if !wire.system.restart() {
        return Ok(());
    }
    let finals = wire.interface.finals.clone();
    let was_sent =
        |&node: &Node| !tree.path(node).skip(1).any(|up| finals.contains(&tree.output(up)));
    for end in witnesses(tree, &depths(tree)).into_iter().rev().filter(was_sent) {
        if let Some((node, fresh)) = deviation(tree, end, wire)?
            && follows_restarts(node, fresh, wire, tree)?
        {
            let votes = [(tree.output(node), tree.sightings(node).into()), (fresh, RESTARTS + 1)];
            let cause = |answers: &[_]| match Cause::evident(answers) {
                Some(Cause::Counter) => Cause::Counter,
                _ => Cause::LastingLeak,
            };
            return Err(diagnose(&wire.interface, &tree.word(node), &votes, cause));
        }
    }
    Ok(())
}

fn depths(tree: &Tree) -> Vec<u8> {
    let mut depths = vec![0u8; tree.len()];
    for (parent, _, node) in tree.edges(0) {
        depths[node.index()] = depths[parent.index()].saturating_add(1);
    }
    depths
}

/// The shortest word for each pair of a last input and its output, in the order in which the pairs
/// were first seen.
fn witnesses(tree: &Tree, depths: &[u8]) -> Vec<Node> {
    let mut shortest = IndexMap::<_, _, FxBuildHasher>::default();
    for (_, a, node) in tree.edges(0).filter(|edge| tree.output(edge.2) != Output::NONE) {
        let best = shortest.entry((a, tree.output(node))).or_insert(node);
        if depths[node.index()] < depths[best.index()] {
            *best = node;
        }
    }
    shortest.into_values().collect()
}

/// Some of the witnesses, and some words from all over.
fn sample(tree: &Tree, sort: Sort) -> BTreeSet<Node> {
    let is_answered = |&node: &Node| tree.output(node) != Output::NONE;
    let depths = depths(tree);
    let distinct = witnesses(tree, &depths);
    let stride = distinct.len().div_ceil(DISTINCT).max(1);

    let count = (tree.len() / SPACING).min(SPREAD);
    let spread = (0..count).filter_map(|i| {
        let from = (2 * i + 1) * tree.len() / (2 * count);
        let node = (from..tree.len()).map(Node::new).find(is_answered)?;
        let early = |node: &Node| usize::from(depths[node.index()]) <= LENGTH;
        (tree.path(node)).find(|node| sort == Sort::WholeWord || early(node))
    });
    let mut ends: BTreeSet<Node> = distinct.into_iter().step_by(stride).chain(spread).collect();
    if sort == Sort::Stepwise {
        // A word is checked along with any that extends it.
        for node in ends.clone().into_iter().flat_map(|e| tree.path(e).skip(1)) {
            ends.remove(&node);
        }
    }
    ends
}

type Deviation = Option<(Node, Output)>;

fn lasting_deviation(tree: &Tree, end: Node, wire: &mut Wire) -> Result<Deviation, Stop> {
    let first = deviation(tree, end, wire)?;
    for _ in 1..REPEATS {
        if first.is_none() || deviation(tree, end, wire)? != first {
            return Ok(None);
        }
    }
    Ok(first)
}

/// The first node on the way to `end` whose output now differs, and that output.
fn deviation(tree: &Tree, end: Node, wire: &mut Wire) -> Result<Deviation, Stop> {
    let reply = wire.insist(&Request::afresh(tree.word(end)))?;
    let mut path: Vec<Node> = tree.path(end).collect();
    if wire.interface.sort == Sort::Stepwise {
        path.reverse();
    }
    let steps = path.into_iter().zip(reply.outputs);
    let mut answers = [(Node::ROOT, reply.first)].into_iter().chain(steps);
    Ok(answers.find(|&(node, output)| tree.output(node).contradicts(output)))
}
