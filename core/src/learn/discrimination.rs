//! A discrimination tree, which sorts words into states, and the hypothesis that it gives.

use smallvec::SmallVec;

use crate::automata::{Id, Input, Kind, Machine, Output, State, Word};
use crate::learn::definite;
use crate::query::{Executor, Stop};
use crate::sul::Interface;

/// How many transitions are sifted side by side.
const BATCH: usize = 256;

/// The branch that is nobody's child.
const ROOT: usize = 0;

pub(super) type Transition = (State, Input);

type Children = SmallVec<[(Output, u32); 2]>;

enum Branch {
    /// Words are sorted by their output after the discriminator. Both lie inline if they can, for
    /// in a large tree sifting mostly waits for memory.
    Inner {
        discriminator: SmallVec<[Input; 8]>,
        children: Children,
    },
    Leaf(State),
}

pub(super) struct DiscriminationTree {
    /// Complete after [`Self::sift`].
    pub hypothesis: Machine,
    /// Each state's word: that of an earlier state, and one input.
    pub access: Vec<Word>,
    /// The root comes first, and a parent before its children.
    branches: Vec<Branch>,
    parents: Vec<usize>,
    leaves: Vec<usize>,
    incoming: Vec<Vec<Transition>>,
    /// Transitions without a target, and how far each has been sifted.
    open: Vec<(Transition, usize)>,
    /// The last counterexample to a DFA, whose verdict need not be asked.
    told: Option<(Word, Output)>,
}

impl DiscriminationTree {
    pub fn new(interface: &Interface) -> Self {
        Self {
            hypothesis: Machine::new(interface.kind, interface.inputs.len()),
            access: Vec::new(),
            branches: Vec::new(),
            parents: Vec::new(),
            leaves: Vec::new(),
            incoming: Vec::new(),
            open: Vec::new(),
            told: None,
        }
    }

    /// Adds the initial state. Where states have outputs, those are the first to tell them apart.
    pub fn start(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        let initial = self.add_state(executor, Word::new())?;
        self.add_leaf(ROOT, initial);
        if self.hypothesis.kind() != Kind::Mealy {
            let label = self.hypothesis.label(initial);
            self.split(initial, Word::new(), [(label, initial)]);
        }
        Ok(())
    }

    /// Adds a state that has no leaf yet.
    pub fn add_state(&mut self, executor: &mut Executor, access: Word) -> Result<State, Stop> {
        let inputs = self.hypothesis.inputs();
        let state = if self.hypothesis.kind() == Kind::Mealy {
            let words = inputs.clone().map(|a| [&access[..], &[a]].concat());
            let outputs = definite(executor, words.collect())?;
            let state = self.hypothesis.add_state(Output::NONE);
            for (a, output) in inputs.clone().zip(outputs) {
                self.hypothesis.set_output(state, a, output);
            }
            state
        } else {
            let label = definite(executor, vec![access.clone()])?[0];
            self.hypothesis.add_state(label)
        };
        self.access.push(access);
        self.incoming.push(Vec::new());
        self.leaves.push(0);
        self.open.extend(inputs.map(|a| ((state, a), ROOT)));
        executor.found_states(self.hypothesis.len())?;
        Ok(state)
    }

    /// Takes note of a counterexample, before the hypothesis changes.
    pub fn refuted_by(&mut self, word: &[Input]) {
        if self.hypothesis.kind() == Kind::Dfa {
            let accepted = self.hypothesis.answer(State::INITIAL, word) == Output::REJECT;
            self.told = Some((word.to_vec(), Output::verdict(accepted)));
        }
    }

    /// Membership queries, but for the one that the last counterexample answers.
    pub fn ask(&self, executor: &mut Executor, mut words: Vec<Word>) -> Result<Vec<Output>, Stop> {
        let told = self.told.as_ref().and_then(|(told, verdict)| {
            let place = words.iter().position(|word| word == told)?;
            words.remove(place);
            Some((place, *verdict))
        });
        let mut outputs = definite(executor, words)?;
        if let Some((place, verdict)) = told {
            outputs.insert(place, verdict);
        }
        Ok(outputs)
    }

    /// The word that takes a transition and goes on with `suffix`.
    pub fn word(&self, (state, input): Transition, suffix: &[Input]) -> Word {
        [&self.access[state.index()], &[input][..], suffix].concat()
    }

    /// Takes every open transition down to a leaf. An answer with no branch is a new state.
    pub fn sift(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        while !self.open.is_empty() {
            let mut asking = Vec::new();
            let mut words = Vec::new();
            while words.len() < BATCH
                && let Some((transition, branch)) = self.open.pop()
            {
                match &self.branches[branch] {
                    &Branch::Leaf(target) => {
                        self.hypothesis.set_target(transition.0, transition.1, target);
                        self.incoming[target.index()].push(transition);
                    }
                    Branch::Inner { discriminator, .. } => {
                        words.push(self.word(transition, discriminator));
                        asking.push((transition, branch));
                    }
                }
            }
            for ((transition, branch), output) in asking.into_iter().zip(self.ask(executor, words)?)
            {
                // An early exit would be mispredicted every other time.
                let matching = |&(edge, child): &(Output, u32)| child * u32::from(edge == output);
                let child = match self.children(branch).iter().map(matching).sum::<u32>() as usize {
                    ROOT => {
                        let state = self.add_state(executor, self.word(transition, &[]))?;
                        let leaf = self.add_leaf(branch, state);
                        self.children(branch).push((output, leaf as u32));
                        leaf
                    }
                    child => child,
                };
                self.open.push((transition, child));
            }
        }
        Ok(())
    }

    /// Turns the leaf of `old` into an inner branch, with a leaf for each of `children`, of which
    /// `old` is one. The transitions into it are open again.
    pub fn split(
        &mut self,
        old: State,
        discriminator: Word,
        children: impl IntoIterator<Item = (Output, State)>,
    ) {
        let branch = self.leaves[old.index()];
        let leaf = |(output, state)| (output, self.add_leaf(branch, state) as u32);
        self.branches[branch] = Branch::Inner {
            discriminator: discriminator.into(),
            children: children.into_iter().map(leaf).collect(),
        };
        let mut incoming = std::mem::take(&mut self.incoming[old.index()]);
        // The first to be sifted may name a new state, so that should be the shortest.
        incoming.sort_by_key(|(state, _)| std::cmp::Reverse(self.access[state.index()].len()));
        self.open.extend(incoming.into_iter().map(|transition| (transition, branch)));
    }

    /// The discriminator at which the leaves of these states first part, unless they are one.
    pub fn separator(&self, states: impl Iterator<Item = State>) -> Option<&[Input]> {
        let ancestor = |mut a: usize, mut b: usize| {
            while a != b {
                (a, b) = (a.min(b), self.parents[a.max(b)]);
            }
            a
        };
        match &self.branches[states.map(|q| self.leaves[q.index()]).reduce(ancestor)?] {
            Branch::Inner { discriminator, .. } => Some(discriminator),
            Branch::Leaf(_) => None,
        }
    }

    fn add_leaf(&mut self, parent: usize, state: State) -> usize {
        self.leaves[state.index()] = self.branches.len();
        self.branches.push(Branch::Leaf(state));
        self.parents.push(parent);
        self.leaves[state.index()]
    }

    fn children(&mut self, branch: usize) -> &mut Children {
        match &mut self.branches[branch] {
            Branch::Inner { children, .. } => children,
            Branch::Leaf(_) => unreachable!("only inner branches are asked about"),
        }
    }
}
