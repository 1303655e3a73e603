//! What a walker knows of a hypothesis: its shortest paths, its weights and its separators.

use rand::distr::weighted::WeightedIndex;
use rustc_hash::FxHashMap;

use crate::automata::{Id, Input, Machine, Output, SplittingTree, State, Word};
use crate::traces::Tree;

/// The most states for which paths from every state are kept, which takes quadratic memory. In a
/// larger machine each walk starts with a reset.
const MAX_ROUTED: usize = 1000;
/// A transition's weight is divided by these powers of the number of transitions with its output
/// and target: in its state, on its input, and anywhere.
const RARITY: [f64; 3] = [0.8, 0.55, 0.25];
/// Factors on the weight of a transition as a walk's goal. Little can be seen behind a sink.
const GOAL_INTO_SINK: f64 = 0.35;
const GOAL_IN_SINK: f64 = 0.04;
/// The factor on a step into a sink, or to "don't care": it ends the chain.
const STEP_INTO_SINK: f64 = 0.08;

/// For each state, the one before it on a shortest path from one source, and that path's length.
type Paths = Vec<Option<(State, u32)>>;

pub(super) struct Map<'a> {
    pub machine: &'a Machine,
    pub separators: SplittingTree,
    pub identifiers: Vec<Vec<Word>>,
    pub sinks: Vec<bool>,
    /// For each transition: whether "don't care" is all that has been seen behind it.
    pub dont_care: Vec<bool>,
    /// For each transition, its weight as a goal.
    pub goal_weights: Vec<f64>,
    pub goal_distribution: WeightedIndex<f64>,
    /// For each transition, its share among its state's as a step.
    pub step_weights: Vec<f64>,
    paths: Vec<Option<Paths>>,
}

impl<'a> Map<'a> {
    pub fn new(machine: &'a Machine, tree: &Tree) -> Self {
        let sinks: Vec<bool> = machine.states().map(|q| machine.is_sink(q)).collect();
        let dont_care = dont_care_transitions(machine, tree);
        let (mut goals, mut steps) = (rarities(machine, &sinks), Vec::new());
        for q in machine.states() {
            for a in machine.inputs() {
                let t = machine.transition(q, a);
                let (goal, step) = match (sinks[q.index()], sinks[machine.target(q, a).index()]) {
                    _ if dont_care[t] => (GOAL_IN_SINK, STEP_INTO_SINK),
                    (true, _) => (GOAL_IN_SINK, 1.0),
                    (_, true) => (GOAL_INTO_SINK, STEP_INTO_SINK),
                    _ => (1.0, 1.0),
                };
                steps.push(goals[t] * step);
                goals[t] *= goal;
            }
            let row = &mut steps[q.index() * machine.input_count()..];
            let sum: f64 = row.iter().sum();
            row.iter_mut().for_each(|share| *share /= sum);
        }
        let separators = SplittingTree::new(machine);
        Self {
            machine,
            identifiers: machine.states().map(|q| separators.identifier(q)).collect(),
            separators,
            sinks,
            dont_care,
            goal_distribution: WeightedIndex::new(&goals).expect("positive weights"),
            goal_weights: goals,
            step_weights: steps,
            paths: vec![None; machine.len()],
        }
    }

    /// Whether a transition leads to where there is nothing more to see.
    pub fn is_dead_end(&self, state: State, input: Input) -> bool {
        self.sinks[self.machine.target(state, input).index()]
            || self.dont_care[self.machine.transition(state, input)]
    }

    /// The length of a shortest word from one state to another that avoids "don't care".
    pub fn distance(&mut self, from: State, to: State) -> Option<usize> {
        if from == to {
            return Some(0);
        }
        if from != State::INITIAL && self.machine.len() > MAX_ROUTED {
            return None;
        }
        let paths = self.paths[from.index()]
            .get_or_insert_with(|| search(self.machine, &self.dont_care, from));
        paths[to.index()].map(|(.., steps)| steps as usize)
    }

    /// The states after each input of such a word. Empty if there is none.
    pub fn path(&mut self, from: State, mut to: State) -> Vec<State> {
        let mut states = vec![to; self.distance(from, to).unwrap_or(0)];
        for state in states.iter_mut().rev() {
            *state = to;
            (to, _) = self.paths[from.index()]
                .as_ref()
                .and_then(|paths| paths[to.index()])
                .expect("on the path");
        }
        states
    }
}

/// How unusual each transition is. One that does what its state does on many inputs, or what its
/// input does in many states, is likely a default case, and hides nothing.
fn rarities(machine: &Machine, sinks: &[bool]) -> Vec<f64> {
    let transitions = || machine.states().flat_map(|q| machine.inputs().map(move |a| (q, a)));
    let keys = |(q, a)| {
        let looping = machine.target(q, a) == q && !sinks[q.index()];
        let effect = (machine.output(q, a), (!looping).then(|| machine.target(q, a)));
        [(Some(q), None, effect), (None, Some(a), effect), (None, None, effect)]
    };
    let mut counts = FxHashMap::<_, f64>::default();
    transitions().flat_map(keys).for_each(|key| *counts.entry(key).or_default() += 1.0);
    let rarity =
        |t| keys(t).iter().zip(RARITY).map(|(key, power)| counts[key].powf(-power)).product();
    transitions().map(rarity).collect()
}

/// For each transition: whether it is the first, in some word that ends in "don't care", that no
/// word with a definite answer takes. A hypothesis is arbitrary there, so tests avoid it.
fn dont_care_transitions(machine: &Machine, tree: &Tree) -> Vec<bool> {
    let mut dont_care = vec![false; machine.len() * machine.input_count()];
    let unanswerable: Vec<_> =
        tree.edges(0).filter(|edge| tree.output(edge.2) == Output::DONT_CARE).collect();
    if unanswerable.is_empty() {
        return dont_care;
    }
    let states = tree.fold(machine);
    let transitions = |node| {
        tree.path(node)
            .filter_map(|node| tree.parent(node))
            .map(|(parent, a)| machine.transition(states[parent.index()], a))
    };
    let mut safe = dont_care.clone();
    for (.., node) in tree.edges(0).filter(|edge| tree.output(edge.2).is_definite()) {
        transitions(node).for_each(|t| safe[t] = true);
    }
    for t in unanswerable
        .into_iter()
        .filter_map(|(.., node)| transitions(node).filter(|&t| !safe[t]).last())
    {
        dont_care[t] = true;
    }
    dont_care
}

fn search(machine: &Machine, avoided: &[bool], from: State) -> Paths {
    let mut paths = vec![None; machine.len()];
    let mut queue = std::collections::VecDeque::from([(from, 0)]);
    while let Some((q, steps)) = queue.pop_front() {
        for a in machine.inputs().filter(|&a| !avoided[machine.transition(q, a)]) {
            let target = machine.target(q, a);
            if target != from && paths[target.index()].is_none() {
                paths[target.index()] = Some((q, steps + 1));
                queue.push_back((target, steps + 1));
            }
        }
    }
    paths
}
