//! What a walker knows of a hypothesis: its ways, its weights and its separators.

use rand::distr::weighted::WeightedIndex;
use rustc_hash::FxHashMap;

use crate::automata::{Id, Input, Machine, SplittingTree, State, Word};

/// Up to so many states, ways from every state are kept. Beyond, a walk starts with a reset.
const MAX_ROUTED: usize = 1000;
/// The weight of a transition into a sink, behind which little can be seen.
const INTO_SINK: f64 = 0.05;

/// For each state, how it is first reached from one source, and in how many steps.
type Ways = Vec<Option<(State, Input, u32)>>;

pub(super) struct Map<'a> {
    pub machine: &'a Machine,
    pub separators: SplittingTree,
    pub sinks: Vec<bool>,
    /// For each transition. Those that do what many others of their state do weigh little.
    pub weights: Vec<f64>,
    pub by_weight: WeightedIndex<f64>,
    ways: Vec<Option<Ways>>,
}

impl<'a> Map<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let sinks: Vec<bool> = machine.states().map(|q| machine.is_sink(q)).collect();
        let mut weights = Vec::new();
        let mut alike = FxHashMap::<_, f64>::default();
        for q in machine.states() {
            let effect = |a| (machine.output(q, a), machine.target(q, a));
            alike.clear();
            machine
                .inputs()
                .for_each(|a| *alike.entry(effect(a)).or_default() += 1.0);
            weights.extend(machine.inputs().map(effect).map(|effect| {
                let base = if sinks[effect.1.index()] {
                    INTO_SINK
                } else {
                    1.0
                };
                base / alike[&effect].powf(1.0)
            }));
        }
        Self {
            machine,
            separators: SplittingTree::new(machine),
            sinks,
            by_weight: WeightedIndex::new(&weights).expect("positive weights"),
            weights,
            ways: vec![None; machine.len()],
        }
    }

    /// The length of a shortest word from one state to another.
    pub fn distance(&mut self, from: State, to: State) -> Option<usize> {
        if from == to {
            return Some(0);
        }
        if from != State::INITIAL && self.machine.len() > MAX_ROUTED {
            return None;
        }
        let ways = self.ways[from.index()].get_or_insert_with(|| search(self.machine, from));
        ways[to.index()].map(|(.., steps)| steps as usize)
    }

    /// That word. Empty if there is none.
    pub fn way(&mut self, from: State, mut to: State) -> Word {
        let mut word = vec![Input::default(); self.distance(from, to).unwrap_or(0)];
        for input in word.iter_mut().rev() {
            (to, *input, _) = self.ways[from.index()]
                .as_ref()
                .and_then(|ways| ways[to.index()])
                .expect("on the way");
        }
        word
    }
}

fn search(machine: &Machine, from: State) -> Ways {
    let mut ways = vec![None; machine.len()];
    let mut queue = std::collections::VecDeque::from([(from, 0)]);
    while let Some((q, steps)) = queue.pop_front() {
        for a in machine.inputs() {
            let target = machine.target(q, a);
            if target != from && ways[target.index()].is_none() {
                ways[target.index()] = Some((q, a, steps + 1));
                queue.push_back((target, steps + 1));
            }
        }
    }
    ways
}
