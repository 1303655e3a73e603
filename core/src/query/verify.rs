//! Replays samples of the tree, to see that its answers are those of the system at hand.

use std::collections::BTreeSet;

use super::{Cause, Diagnosis, Dispatcher, Stop};
use crate::automata::{Id, Output};
use crate::sul::{Reply, Sort};
use crate::traces::{Node, Tree};

/// The most words that are replayed for their last input and output.
const DISTINCT: usize = 32;
/// The most that are taken evenly from the whole run, at one for every `SPACING` answers.
const SPREAD: usize = 8;
const SPACING: usize = 100;
/// How far a word is replayed on a stepwise system.
const LENGTH: usize = 20;
/// How often another answer must come before it counts.
const REPEATS: u64 = 4;

/// Checks answers from a journal. One that had come only once may differ, for it could have been
/// noise.
pub(super) fn verify(dispatcher: &mut Dispatcher) -> Result<(), Stop> {
    let mut excused = None;
    for end in sample(dispatcher.recorder.traces.tree(), dispatcher.recorder.interface.sort) {
        let Some((node, now)) = lasting_deviation(dispatcher, end, |_| {})? else {
            continue;
        };
        let (interface, tree) = (&dispatcher.recorder.interface, dispatcher.recorder.traces.tree());
        if tree.sightings(node) > 1 || *excused.get_or_insert(node) != node {
            let votes = [(tree.output(node), tree.sightings(node)), (now, REPEATS)];
            return Err(Diagnosis::new(interface, &tree.word(node), &votes, Cause::Changed).into());
        }
    }
    Ok(())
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

/// The first node on the way to `end` that keeps getting another answer than the tree's, and the
/// last such answer. Each replay comes after a call of `prepare`.
pub(crate) fn lasting_deviation(
    dispatcher: &mut Dispatcher,
    end: Node,
    mut prepare: impl FnMut(&mut Dispatcher),
) -> Result<Option<(Node, Output)>, Stop> {
    let word = dispatcher.recorder.traces.tree().word(end);
    let mut last: Option<(Node, Output)> = None;
    for _ in 0..REPEATS {
        prepare(dispatcher);
        let reply = dispatcher.sample(&word)?;
        match deviation(dispatcher, end, &reply) {
            Some(found) if last.is_none_or(|last| last.0 == found.0) => last = Some(found),
            _ => return Ok(None),
        }
    }
    Ok(last)
}

/// The first node on the way to `end` whose output differs in a reply, and that output.
pub(crate) fn deviation(
    dispatcher: &Dispatcher,
    end: Node,
    reply: &Reply,
) -> Option<(Node, Output)> {
    let tree = dispatcher.recorder.traces.tree();
    let mut path: Vec<Node> = tree.path(end).collect();
    if dispatcher.recorder.interface.sort == Sort::Stepwise {
        path.reverse();
    }
    let steps = path.into_iter().zip(reply.outputs.iter().copied());
    let mut answers = [(Node::ROOT, reply.first)].into_iter().chain(steps);
    answers.find(|&(node, output)| tree.output(node).contradicts(output))
}
