//! Nondeterministic acceptors.

mod canonical;
mod compare;
mod order;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Id, Input, Kind, Machine, Output, State, Word};

/// A set of an NFA's states.
pub type StateSet = FixedBitSet;

/// An acceptor with any number of initial states, and of targets for each transition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nfa {
    inputs: usize,
    initial: StateSet,
    accepting: StateSet,
    /// Row-major.
    targets: Vec<Vec<State>>,
}

/// The part of an NFA's subset automaton that fits a limit.
#[derive(Debug)]
pub struct Subsets {
    /// Transitions to the subsets that were left out loop instead.
    pub machine: Machine,
    /// Whether nothing was left out, so that `machine` has the NFA's language.
    pub complete: bool,
}

impl Nfa {
    /// An NFA with no transitions, in which no state is initial or accepting.
    pub fn new(states: usize, inputs: usize) -> Self {
        Self {
            inputs,
            initial: StateSet::with_capacity(states),
            accepting: StateSet::with_capacity(states),
            targets: vec![Vec::new(); states * inputs],
        }
    }

    /// Makes a state initial.
    pub fn set_initial(&mut self, state: State) {
        self.initial.insert(state.index());
    }

    /// Makes a state accepting.
    pub fn set_accepting(&mut self, state: State) {
        self.accepting.insert(state.index());
    }

    /// Adds a transition, unless it is there.
    pub fn add_transition(&mut self, state: State, input: Input, target: State) {
        let targets = &mut self.targets[state.index() * self.inputs + input.index()];
        if let Err(place) = targets.binary_search(&target) {
            targets.insert(place, target);
        }
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.initial.len()
    }

    /// Whether there is no state, as in the smallest NFA for the empty language.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        self.inputs
    }

    /// The initial states.
    pub fn initial(&self) -> &StateSet {
        &self.initial
    }

    /// The accepting states.
    pub fn accepting(&self) -> &StateSet {
        &self.accepting
    }

    /// Where a state goes on an input, in ascending order.
    pub fn targets(&self, state: State, input: Input) -> &[State] {
        &self.targets[state.index() * self.inputs + input.index()]
    }

    /// Where a set of states goes on an input.
    pub fn step(&self, states: &StateSet, input: Input) -> StateSet {
        let mut next = StateSet::with_capacity(self.len());
        self.step_into(states, input, &mut next);
        next
    }

    /// The states that a word reaches.
    pub fn reach(&self, word: &[Input]) -> StateSet {
        self.run(word, |_| {})
    }

    /// The verdict after each input of a word.
    pub fn trace(&self, word: &[Input]) -> Vec<Output> {
        let mut verdicts = Vec::with_capacity(word.len());
        self.run(word, |states| verdicts.push(self.verdict(states)));
        verdicts
    }

    /// For each word, the states from which it is accepted. Words share the work for common suffixes.
    pub fn states_accepting<'w>(&self, words: impl IntoIterator<Item = &'w Word>) -> Vec<StateSet> {
        let mut sets = vec![self.accepting.clone()];
        let mut longer = FxHashMap::default();
        let accepting = |word: &Word| {
            let set = word.iter().rfold(0, |after, &a| {
                *longer.entry((after, a)).or_insert_with(|| {
                    sets.push(self.step_back(&sets[after], a));
                    sets.len() - 1
                })
            });
            sets[set].clone()
        };
        words.into_iter().map(accepting).collect()
    }

    /// The states that can go to one of `states` on an input.
    fn step_back(&self, states: &StateSet, input: Input) -> StateSet {
        let leads_on = |&q: &usize| {
            let mut targets = self.targets(State::new(q), input).iter();
            targets.any(|target| states.contains(target.index()))
        };
        let mut before = StateSet::with_capacity(self.len());
        before.extend((0..self.len()).filter(leads_on));
        before
    }

    /// Shows `visit` the states after each input, and returns the last. Testers run millions of
    /// words, so no step allocates.
    #[inline]
    fn run(&self, word: &[Input], mut visit: impl FnMut(&StateSet)) -> StateSet {
        let (mut states, mut next) = (self.initial.clone(), self.initial.clone());
        for &a in word {
            next.clear();
            self.step_into(&states, a, &mut next);
            std::mem::swap(&mut states, &mut next);
            visit(&states);
        }
        states
    }

    #[inline]
    fn step_into(&self, states: &StateSet, input: Input, next: &mut StateSet) {
        for q in states.ones() {
            for target in self.targets(State::new(q), input) {
                next.insert(target.index());
            }
        }
    }

    /// Accept if any of the states does.
    pub fn verdict(&self, states: &StateSet) -> Output {
        Output::verdict(!states.is_disjoint(&self.accepting))
    }

    /// This NFA over other symbols: new input `i` does what `inputs[i]` did.
    pub fn rename(&self, inputs: &[Input]) -> Self {
        let row = |q| inputs.iter().map(move |&a| self.targets(q, a).to_vec());
        Self {
            inputs: inputs.len(),
            initial: self.initial.clone(),
            accepting: self.accepting.clone(),
            targets: State::range(self.len()).flat_map(row).collect(),
        }
    }

    /// The subset construction, breadth first. Past `limit` subsets it takes only those with a state
    /// that no earlier one had, so that every reachable state of the NFA is represented.
    pub fn determinize(&self, limit: usize) -> Subsets {
        let mut machine = Machine::new(Kind::Dfa, self.inputs);
        let mut complete = true;
        let mut covered = self.initial.clone();
        let mut subsets = IndexSet::<_, FxBuildHasher>::from_iter([self.initial.clone()]);
        machine.add_state(self.verdict(&self.initial));
        let mut next = 0;
        while next < subsets.len() {
            for a in machine.inputs() {
                let subset = self.step(&subsets[next], a);
                let target = if let Some(known) = subsets.get_index_of(&subset) {
                    State::new(known)
                } else if subsets.len() < limit || !subset.is_subset(&covered) {
                    covered.union_with(&subset);
                    let verdict = self.verdict(&subset);
                    subsets.insert(subset);
                    machine.add_state(verdict)
                } else {
                    complete = false;
                    continue;
                };
                machine.set_target(State::new(next), a, target);
            }
            next += 1;
        }
        Subsets { machine, complete }
    }
}

impl From<&Machine> for Nfa {
    fn from(dfa: &Machine) -> Self {
        let mut nfa = Self::new(dfa.len(), dfa.input_count());
        nfa.set_initial(State::INITIAL);
        for q in dfa.states() {
            nfa.accepting.set(q.index(), dfa.label(q) == Output::ACCEPT);
            for a in dfa.inputs() {
                nfa.add_transition(q, a, dfa.target(q, a));
            }
        }
        nfa
    }
}
