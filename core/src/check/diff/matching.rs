//! Which state of a new machine corresponds to which of an old one.
//!
//! The matching with the fewest changes is hard to find. As in Walkinshaw and Bogdanov's LTSDiff,
//! pairs are scored by how alike they behave and matched greedily, outwards from those matched
//! already.

use std::collections::BinaryHeap;

use crate::automata::{Id, Machine, State};

/// Pairs of states times inputs, up to which all pairs are scored by more than their own outputs.
const TABLE_LIMIT: usize = 1 << 21;
/// How many steps ahead those scores look.
const LOOKAHEAD: usize = 8;

/// For each old state, its new state. Both machines are over the same symbols.
pub fn match_states(old: &Machine, new: &Machine) -> Vec<Option<State>> {
    let mut scores = Scores { old, new, table: Vec::new() };
    if old.len() * new.len() * old.input_count().max(1) > TABLE_LIMIT {
        return scores.greedy(1.0);
    }
    for _ in 0..LOOKAHEAD {
        let pairs = old.states().flat_map(|p| new.states().map(move |q| (p, q)));
        scores.table = pairs.map(|(p, q)| scores.of(p, q)).collect();
    }
    // Trust in the way to a state suits a changed output, and trust in its behaviour a new state
    // on that way.
    let matchings = [1.0, 0.1, 0.01, 0.0001].map(|trust| scores.greedy(trust));
    let fewest = matchings.into_iter().min_by_key(|m| changes(old, new, m));
    fewest.expect("four matchings")
}

struct Scores<'a> {
    old: &'a Machine,
    new: &'a Machine,
    /// The score of each pair with one step less of lookahead, or nothing.
    table: Vec<f32>,
}

impl Scores<'_> {
    /// From 0 to 1: the share of outputs that agree, those of each further step counting half.
    fn of(&self, p: State, q: State) -> f32 {
        let (old, new) = (self.old, self.new);
        let input = |a| {
            let now = f32::from(old.output(p, a) == new.output(q, a));
            let pair = old.target(p, a).index() * new.len() + new.target(q, a).index();
            (now + self.table.get(pair).unwrap_or(&now)) / 2.0
        };
        let own = f32::from(old.label(p) == new.label(q));
        (own + old.inputs().map(input).sum::<f32>()) / (old.input_count() + 1) as f32
    }

    /// Matches the best pairs first. The successors of a matched pair get `trust` on top.
    fn greedy(&self, trust: f32) -> Vec<Option<State>> {
        let (old, new) = (self.old, self.new);
        // Positive floats are in the order of their bits.
        let candidate = |p, q, bonus: f32| ((self.of(p, q) + bonus).to_bits(), p, q);
        let mut candidates = BinaryHeap::from([candidate(State::INITIAL, State::INITIAL, trust)]);
        for (pair, &score) in self.table.iter().enumerate().filter(|(_, s)| **s > 0.5) {
            let (p, q) = (State::new(pair / new.len()), State::new(pair % new.len()));
            candidates.push((score.to_bits(), p, q));
        }
        let mut matching = vec![None; old.len()];
        let mut taken = vec![false; new.len()];
        while let Some((_, p, q)) = candidates.pop() {
            if matching[p.index()].is_some() || taken[q.index()] {
                continue;
            }
            (matching[p.index()], taken[q.index()]) = (Some(q), true);
            for a in old.inputs() {
                let (p, q) = (old.target(p, a), new.target(q, a));
                if matching[p.index()].is_none() && !taken[q.index()] {
                    candidates.push(candidate(p, q, trust));
                }
            }
        }
        matching
    }
}

/// How many states and transitions a matching leaves added, removed or changed.
fn changes(old: &Machine, new: &Machine, matching: &[Option<State>]) -> usize {
    let kept = |(p, &q): (State, &Option<State>)| {
        let q = q?;
        let is_same = |&a: &_| {
            old.output(p, a) == new.output(q, a)
                && matching[old.target(p, a).index()] == Some(new.target(q, a))
        };
        let same = old.inputs().filter(is_same).count() + usize::from(old.label(p) == new.label(q));
        Some(old.input_count() + 1 + same)
    };
    let all = (old.len() + new.len()) * (old.input_count() + 1);
    let moved_start = matching[0] != Some(State::INITIAL);
    all + usize::from(moved_start) - old.states().zip(matching).filter_map(kept).sum::<usize>()
}
