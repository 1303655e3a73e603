//! Replays samples of the tree, to see that its answers are those of the system at hand.

use std::collections::BTreeSet;

use super::inquiry::{after_restarts, diagnose};
use super::wire::Wire;
use super::{Cause, Node, Reply, Request, Sort, Stop, Tree};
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

/// Replays words on a restarted system, and fails if one keeps getting another answer there.
/// Returns false if there is no way to restart it.
pub(super) fn audit_reset(tree: &Tree, ends: &[Node], wire: &mut Wire) -> Result<bool, Stop> {
    if !wire.system.restart() {
        return Ok(false);
    }
    let is_final = |node| wire.interface.finals.contains(&tree.output(node));
    let was_sent = |&end: &Node| !tree.path(end).skip(1).any(is_final);
    let ends: Vec<Node> = ends.iter().copied().filter(was_sent).collect();
    let words = ends.iter().map(|&end| tree.word(end)).collect();
    for (end, reply) in ends.into_iter().zip(wire.insist_all(words, |reply| reply)?) {
        if let Some((node, _)) = deviation(tree, end, reply, wire.interface.sort)
            && let Some(fresh) = after_restarts(node, wire, tree)?
        {
            let usual = (tree.output(node), tree.sightings(node).into());
            let votes = [vec![usual], fresh.votes().to_vec()].concat();
            let cause = |answers: &[_]| Cause::LastingLeak.or_evident(answers);
            return Err(diagnose(&wire.interface, &tree.word(node), &votes, cause));
        }
    }
    Ok(true)
}

/// Some of the examples, and some words from all over.
fn sample(tree: &Tree, sort: Sort) -> BTreeSet<Node> {
    let is_answered = |&node: &Node| tree.output(node) != Output::NONE;
    let distinct = tree.examples();
    let stride = distinct.len().div_ceil(DISTINCT).max(1);

    let count = (tree.len() / SPACING).min(SPREAD);
    let spread = (0..count).filter_map(|i| {
        let from = (2 * i + 1) * tree.len() / (2 * count);
        let node = (from..tree.len()).map(Node::new).find(is_answered)?;
        let late = if sort == Sort::WholeWord { 0 } else { tree.path(node).skip(LENGTH).count() };
        tree.path(node).nth(late)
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
    let (request, sort) = (Request::afresh(tree.word(end)), wire.interface.sort);
    let mut replay = || wire.insist(&request).map(|reply| deviation(tree, end, reply, sort));
    let first = replay()?;
    for _ in 1..REPEATS {
        if first.is_none() || replay()? != first {
            return Ok(None);
        }
    }
    Ok(first)
}

/// The first node on the way to `end` whose output now differs, and that output.
fn deviation(tree: &Tree, end: Node, reply: Reply, sort: Sort) -> Deviation {
    let mut path: Vec<Node> = tree.path(end).collect();
    if sort == Sort::Stepwise {
        path.reverse();
    }
    let steps = path.into_iter().zip(reply.outputs);
    let mut answers = [(Node::ROOT, reply.first)].into_iter().chain(steps);
    answers.find(|&(node, output)| tree.output(node).contradicts(output))
}
