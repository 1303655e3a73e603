//! Tells a transition's candidate targets apart, by evidence at hand and by choosing inputs.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::folding::{Cursor, Folding, Transition};
use crate::automata::{Id, Input, Output, State, Word};
use crate::traces::{Node, Tree};

/// How many pieces of evidence are held against the candidates. More seldom rule out more.
const EVIDENCE_BUDGET: usize = 64;
/// How far below a piece of evidence to look. Distant conflicts are another transition's fault.
const EVIDENCE_DEPTH: usize = 4;
/// How many of the likeliest candidates the choice of an input looks at.
pub(super) const CONSIDERED: usize = 48;
/// How many pairs of cursors are searched for a word that separates two candidates.
const SEARCH_BUDGET: usize = 20_000;

/// How much an input is marked down for the pairs of candidates that it makes inseparable.
const LOSS: f64 = 3.0;
/// A candidate weighs 1, and so much more for being the source itself, for each resolved transition
/// with the same output that did likewise, and for each with the same input too.
const LOOP_WEIGHT: f64 = 4.0;
const OUTPUT_WEIGHT: f64 = 1.0;
const INPUT_WEIGHT: f64 = 6.0;

/// A view of the folded tree for reasoning about candidates.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub folding: &'a Folding,
    pub tree: &'a Tree,
}

/// A candidate that is still being followed.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub cursor: Cursor,
    pub weight: f64,
}

impl Evidence<'_> {
    /// Drops the candidates whose known behaviour contradicts a transition's evidence.
    pub fn filter(self, t: Transition, candidates: &mut Vec<State>) {
        let Self { folding, tree } = self;
        if folding.has_labels() {
            candidates.retain(|&c| tree.output(folding.node(c)) == folding.output(t));
        }
        let mut refuted = Vec::new();
        for &top in folding.evidence(t).iter().take(EVIDENCE_BUDGET) {
            if candidates.is_empty() {
                return;
            }
            refuted.clear();
            refuted.resize(candidates.len(), false);
            self.refute(top, candidates, |candidate, _| refuted[candidate] = true);
            let mut refuted = refuted.iter();
            candidates.retain(|_| refuted.next() == Some(&false));
        }
        if let Some(direct) = folding.direct(tree, t) {
            candidates.retain(|&c| tree.witness(direct, folding.node(c), false).is_none());
        }
    }

    /// The words by which a transition's evidence rules out a candidate.
    pub fn refutations(self, t: Transition, candidate: State) -> Vec<Word> {
        let mut words = Vec::new();
        for &top in self.folding.evidence(t).iter().take(EVIDENCE_BUDGET) {
            self.refute(top, &[candidate], |_, node| words.push(self.tree.word_between(top, node)));
        }
        words
    }

    /// Runs all candidates side by side down the traces below `top`, and reports each one's
    /// position with every node whose output it would not have given.
    fn refute(self, top: Node, candidates: &[State], mut report: impl FnMut(usize, Node)) {
        if self.tree.children(top).next().is_none() {
            return;
        }
        let mut cursors: Vec<_> =
            candidates.iter().map(|&c| Cursor::State(c)).enumerate().collect();
        let mut pending = vec![(top, 0..cursors.len(), 1)];
        while let Some((node, range, depth)) = pending.pop() {
            for (input, child) in self.tree.children(node) {
                let (seen, first) = (self.tree.output(child), cursors.len());
                for i in range.clone() {
                    let (candidate, cursor) = cursors[i];
                    match self.folding.step(self.tree, cursor, input) {
                        Some((output, _)) if output.contradicts(seen) => report(candidate, child),
                        Some((_, next)) => cursors.push((candidate, next)),
                        None => {}
                    }
                }
                if cursors.len() > first && depth < EVIDENCE_DEPTH {
                    pending.push((child, first..cursors.len(), depth + 1));
                }
            }
        }
    }

    /// Runs a candidate along a trace. `Err` if it would have answered
    /// otherwise, and `Ok(None)` if what it would answer is not known.
    pub fn follow(self, candidate: State, trace: &[(Input, Output)]) -> Result<Option<Cursor>, ()> {
        let mut cursor = Cursor::State(candidate);
        for &(input, seen) in trace {
            match self.folding.step(self.tree, cursor, input) {
                None => return Ok(None),
                Some((output, _)) if output.contradicts(seen) => return Err(()),
                Some((_, next)) => cursor = next,
            }
        }
        Ok(Some(cursor))
    }

    /// The input that is expected to rule out the most weight, or else the start of a word that
    /// separates the likeliest lead from another. `None` if they cannot be told apart from here.
    pub fn next_inputs(self, leads: &mut Vec<Lead>) -> Option<Word> {
        leads.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        leads.truncate(CONSIDERED);
        let mut steps = Vec::new();
        let mut best = (0.0, None);
        for input in Input::range(self.folding.inputs) {
            let gain = self.gain(leads, input, &mut steps);
            if gain > best.0 {
                best = (gain, Some(vec![input]));
            }
        }
        let (first, others) = leads.split_first()?;
        best.1
            .or_else(|| others.iter().find_map(|other| self.separator(first.cursor, other.cursor)))
    }

    /// The weight of the pairs of leads that an input separates. It is discounted by the pairs that
    /// it makes inseparable, and by the chance of ending the chain in a sink.
    fn gain(self, leads: &[Lead], input: Input, steps: &mut Vec<((Output, Cursor), f64)>) -> f64 {
        steps.clear();
        steps.extend(leads.iter().filter_map(|lead| {
            Some((self.folding.step(self.tree, lead.cursor, input)?, lead.weight))
        }));
        if steps.iter().all(|step| step.0.0 == steps[0].0.0) {
            return 0.0;
        }
        steps.sort_unstable_by_key(|step| step.0);
        let weight = |steps: &[(_, f64)]| steps.iter().map(|step| step.1).sum::<f64>();
        let squares = |same: fn(&(Output, Cursor), &(Output, Cursor)) -> bool| {
            steps.chunk_by(|a, b| same(&a.0, &b.0)).map(|group| weight(group).powi(2)).sum::<f64>()
        };
        let all: f64 = leads.iter().map(|lead| lead.weight).sum();
        let separated = weight(steps).powi(2) - squares(|a, b| a.0 == b.0);
        let merged = squares(|a, b| a == b) - steps.iter().map(|step| step.1.powi(2)).sum::<f64>();
        let lost = merged + all.powi(2) - weight(steps).powi(2);
        let sink = |step: &&((Output, Cursor), f64)| matches!(step.0.1, Cursor::State(q) if self.is_sink(q));
        let sunk: f64 = steps.iter().filter(sink).map(|step| step.1).sum::<f64>() / all;
        separated / (1.0 + LOSS * lost / (separated + lost) + sunk)
    }

    fn is_sink(self, state: State) -> bool {
        Input::range(self.folding.inputs)
            .all(|a| self.folding.target(self.folding.transition(state, a)) == Some(state))
    }

    /// A shortest word for which two cursors are known to give different last outputs.
    fn separator(self, left: Cursor, right: Cursor) -> Option<Word> {
        let mut seen = FxHashSet::from_iter([(left, right)]);
        let mut queue = VecDeque::from([(left, right, Word::new())]);
        while let Some((left, right, word)) =
            queue.pop_front().filter(|_| seen.len() < SEARCH_BUDGET)
        {
            for input in Input::range(self.folding.inputs) {
                let step = |cursor| self.folding.step(self.tree, cursor, input);
                let Some((left, right)) = step(left).zip(step(right)) else {
                    continue;
                };
                if left.0.contradicts(right.0) {
                    return Some([&word[..], &[input]].concat());
                }
                if left.1 != right.1 && seen.insert((left.1, right.1)) {
                    queue.push_back((left.1, right.1, [&word[..], &[input]].concat()));
                }
            }
        }
        None
    }
}

/// What targets have been common. Transitions with the same output tend to do the same.
#[derive(Default)]
pub(super) struct Habits {
    /// By output, by input or any, and by target or "the source itself".
    counts: FxHashMap<(Output, Option<Input>, Option<State>), u32>,
}

impl Habits {
    pub fn note(&mut self, folding: &Folding, t: Transition, target: State) {
        for key in Self::keys(folding, t, target) {
            *self.counts.entry(key).or_default() += 1;
        }
    }

    pub fn weight(&self, folding: &Folding, t: Transition, candidate: State) -> f64 {
        let [alike, same] = Self::keys(folding, t, candidate)
            .map(|key| f64::from(self.counts.get(&key).copied().unwrap_or(0)));
        let looping = if folding.source(t).0 == candidate { LOOP_WEIGHT } else { 0.0 };
        1.0 + looping + OUTPUT_WEIGHT * alike + INPUT_WEIGHT * same
    }

    fn keys(
        folding: &Folding,
        t: Transition,
        target: State,
    ) -> [(Output, Option<Input>, Option<State>); 2] {
        let (source, input) = folding.source(t);
        [None, Some(input)]
            .map(|input| (folding.output(t), input, (target != source).then_some(target)))
    }
}
