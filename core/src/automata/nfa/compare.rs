//! Compares NFAs without determinising them: bisimulation up to congruence (Bonchi and Pous).

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Nfa, StateSet};
use crate::automata::{Id, Input, State, Word};

/// States in ascending order. Unlike a [`StateSet`], it is small however large the NFA is.
type Subset = Vec<State>;

/// What it takes to keep a pair, beyond its states.
const PAIR_STEPS: usize = 32;

impl Nfa {
    /// A shortest word that only one of two NFAs over the same inputs accepts.
    ///
    /// That can take exponential time, so `spend` hears of the steps taken, and can end the search.
    /// Each step adds at most a few bytes to its memory.
    pub fn difference<E>(
        &self,
        other: &Self,
        spend: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Option<Word>, E> {
        if self == other {
            return Ok(None);
        }
        let shift = |q: usize| State::new(self.len() + q);
        let mut both = self.clone();
        both.initial.grow(self.len() + other.len());
        both.accepting.grow(self.len() + other.len());
        both.accepting.extend(other.accepting.ones().map(|q| shift(q).index()));
        let shifted = |targets: &Vec<State>| targets.iter().map(|q| shift(q.index())).collect();
        both.targets.extend(other.targets.iter().map(shifted));
        let left = self.initial.ones().map(State::new).collect();
        both.separate([left, other.initial.ones().map(shift).collect()], spend)
    }

    /// A shortest word that only one of two sets of states accepts.
    ///
    /// Explores pairs of sets breadth first, but skips a pair that follows from earlier ones by
    /// unions and transitivity. A word that separates it would separate one of those too, and they
    /// are no deeper, so the word found is still a shortest.
    pub(super) fn separate<E>(
        &self,
        start: [Subset; 2],
        mut spend: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Option<Word>, E> {
        let accepts = |set: &Subset| set.iter().any(|q| self.accepting.contains(q.index()));
        let differs = |[left, right]: &[Subset; 2]| accepts(left) != accepts(right);
        if differs(&start) {
            return Ok(Some(Word::new()));
        }
        let mut relation = Congruence::new(self.len());
        relation.insert(start);
        // For each pair, the pair and the input that led to it.
        let mut origins = vec![(0, Input::default())];
        let mut seen = StateSet::with_capacity(self.len());
        let mut level = 0..1;
        while !level.is_empty() {
            let mut successors = Vec::new();
            for mut source in level.clone() {
                for a in Input::range(self.inputs) {
                    let sets = &relation.pairs[source];
                    let steps = sets.iter().flatten().map(|&q| 1 + self.targets(q, a).len());
                    spend(PAIR_STEPS + steps.sum::<usize>())?;
                    let pair = sets.each_ref().map(|set| self.step_sparse(set, a, &mut seen));
                    if differs(&pair) {
                        let mut word = vec![a];
                        while source != 0 {
                            word.push(origins[source].1);
                            source = origins[source].0;
                        }
                        word.reverse();
                        return Ok(Some(word));
                    }
                    successors.push((pair, (source, a)));
                }
            }
            // Small pairs come first, since the large ones tend to be their unions.
            successors.sort_by_key(|([left, right], _)| left.len() + right.len());
            for (pair, origin) in successors {
                if !relation.implies(&pair) {
                    relation.insert(pair);
                    origins.push(origin);
                }
                spend(std::mem::take(&mut relation.steps))?;
            }
            level = level.end..origins.len();
        }
        Ok(None)
    }

    /// `seen` is empty before and after.
    fn step_sparse(&self, states: &Subset, input: Input, seen: &mut StateSet) -> Subset {
        let targets = states.iter().flat_map(|&q| self.targets(q, input));
        let mut next: Subset = targets.copied().filter(|q| !seen.put(q.index())).collect();
        next.iter().for_each(|q| seen.remove(q.index()));
        next.sort_unstable();
        next
    }
}

/// A pair, and which of its sides is the premise: a set that holds the premise may take in the
/// other side without changing its language.
type Rule = (usize, usize);

/// Pairs of sets that are supposed to be equivalent, and what follows from that.
///
/// Two sets are congruent if the rules saturate each to a superset of the other. As in a SAT
/// solver, a rule watches one state of its premise, and is looked at only when that state comes in.
struct Congruence {
    pairs: IndexSet<[Subset; 2], FxBuildHasher>,
    watchers: Vec<Vec<Rule>>,
    /// The states that were paired with the empty set. Every set may take them in.
    void: StateSet,
    /// The set being saturated; empty between calls.
    saturated: StateSet,
    /// How many states of rules were looked at.
    steps: usize,
}

impl Congruence {
    fn new(states: usize) -> Self {
        Self {
            pairs: IndexSet::default(),
            watchers: vec![Vec::new(); states],
            void: StateSet::with_capacity(states),
            saturated: StateSet::with_capacity(states),
            steps: 0,
        }
    }

    fn insert(&mut self, pair: [Subset; 2]) {
        for side in 0..2 {
            match pair[side].iter().find(|q| !self.void.contains(q.index())) {
                Some(q) => self.watchers[q.index()].push((self.pairs.len(), side)),
                None => self.void.extend(pair[1 - side].iter().map(|q| q.index())),
            }
        }
        self.pairs.insert(pair);
    }

    fn implies(&mut self, pair @ [left, right]: &[Subset; 2]) -> bool {
        // The smaller side is the likelier to fail at once.
        let (small, large) = match left.len() <= right.len() {
            true => (left, right),
            false => (right, left),
        };
        self.pairs.contains(pair) || self.covers(small, large) && self.covers(large, small)
    }

    /// Whether the rules saturate `start` to a superset of `goal`.
    fn covers(&mut self, start: &Subset, goal: &Subset) -> bool {
        let mut members = start.clone();
        self.saturated.extend(start.iter().map(|q| q.index()));
        let holds = |set: &StateSet, q: &State| set[q.index()] || self.void[q.index()];
        let mut missing = goal.iter().peekable();
        let mut next = 0;
        let covered = loop {
            while missing.next_if(|q| holds(&self.saturated, q)).is_some() {}
            let (Some(_), Some(&q)) = (missing.peek(), members.get(next)) else {
                break missing.peek().is_none();
            };
            for rule @ (pair, side) in std::mem::take(&mut self.watchers[q.index()]) {
                let (premise, conclusion) = (&self.pairs[pair][side], &self.pairs[pair][1 - side]);
                let absent = premise
                    .iter()
                    .inspect(|_| self.steps += 1)
                    .find(|p| !holds(&self.saturated, p));
                self.watchers[absent.unwrap_or(&q).index()].push(rule);
                if absent.is_none() {
                    self.steps += conclusion.len();
                    members.extend(conclusion.iter().filter(|p| !self.saturated.put(p.index())));
                }
            }
            next += 1;
        };
        members.iter().for_each(|q| self.saturated.remove(q.index()));
        covered
    }
}
