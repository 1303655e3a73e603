//! Kearns and Vazirani's learner: a discrimination tree sorts words into states.

use super::counterexample::breakpoint;
use super::{Learner, definite};
use crate::automata::{Automaton, Id, Input, Kind, Machine, Output, State, Word};
use crate::query::{Interface, Observations, Stop};

/// How many transitions are sifted side by side.
const BATCH: usize = 256;

type Transition = (State, Input);

enum Branch {
    /// Words are sorted by their output after the discriminator.
    Inner {
        discriminator: Word,
        children: Vec<(Output, usize)>,
    },
    Leaf(State),
}

pub(super) struct Kv {
    hypothesis: Machine,
    access: Vec<Word>,
    /// The discrimination tree; the root comes first.
    branches: Vec<Branch>,
    leaves: Vec<usize>,
    incoming: Vec<Vec<Transition>>,
    /// Transitions without a target, and how far each has been sifted.
    open: Vec<(Transition, usize)>,
}

impl Kv {
    pub fn new(interface: &Interface) -> Self {
        Self {
            hypothesis: Machine::new(interface.kind, interface.inputs.len()),
            access: Vec::new(),
            branches: Vec::new(),
            leaves: Vec::new(),
            incoming: Vec::new(),
            open: Vec::new(),
        }
    }

    fn start(&mut self, observations: &mut Observations) -> Result<(), Stop> {
        if self.hypothesis.kind() != Kind::Mealy {
            let label = definite(observations, vec![Word::new()])?[0];
            self.branches.push(Branch::Inner {
                discriminator: Word::new(),
                children: vec![(label, 1)],
            });
        }
        self.add_state(observations, Word::new()).map(drop)
    }

    /// Adds a state, and returns its new leaf.
    fn add_state(&mut self, observations: &mut Observations, access: Word) -> Result<usize, Stop> {
        let state = if self.hypothesis.kind() == Kind::Mealy {
            let words = self
                .hypothesis
                .inputs()
                .map(|a| [&access[..], &[a]].concat())
                .collect();
            let state = self.hypothesis.add_state(Output::NONE);
            for (a, output) in self.hypothesis.inputs().zip(definite(observations, words)?) {
                self.hypothesis.set_output(state, a, output);
            }
            state
        } else {
            self.hypothesis
                .add_state(definite(observations, vec![access.clone()])?[0])
        };
        self.access.push(access);
        self.incoming.push(Vec::new());
        self.leaves.push(self.branches.len());
        self.branches.push(Branch::Leaf(state));
        self.open
            .extend(self.hypothesis.inputs().map(|a| ((state, a), 0)));
        observations.found_states(self.hypothesis.len())?;
        Ok(self.branches.len() - 1)
    }

    fn word(&self, (state, input): Transition, suffix: &[Input]) -> Word {
        [&self.access[state.index()], &[input][..], suffix].concat()
    }

    /// Takes every open transition down to a leaf. An answer with no branch is a new state.
    fn sift(&mut self, observations: &mut Observations) -> Result<(), Stop> {
        while !self.open.is_empty() {
            let mut asking = Vec::new();
            let mut words = Vec::new();
            while words.len() < BATCH
                && let Some((transition, branch)) = self.open.pop()
            {
                match &self.branches[branch] {
                    &Branch::Leaf(target) => {
                        self.hypothesis
                            .set_target(transition.0, transition.1, target);
                        self.incoming[target.index()].push(transition);
                    }
                    Branch::Inner { discriminator, .. } => {
                        words.push(self.word(transition, discriminator));
                        asking.push((transition, branch));
                    }
                }
            }
            for ((transition, branch), output) in
                asking.into_iter().zip(definite(observations, words)?)
            {
                let known = self.children(branch).iter().find(|child| child.0 == output);
                let child = match known {
                    Some(&(_, child)) => child,
                    None => {
                        let leaf = self.add_state(observations, self.word(transition, &[]))?;
                        self.children(branch).push((output, leaf));
                        leaf
                    }
                };
                self.open.push((transition, child));
            }
        }
        Ok(())
    }

    fn children(&mut self, branch: usize) -> &mut Vec<(Output, usize)> {
        match &mut self.branches[branch] {
            Branch::Inner { children, .. } => children,
            Branch::Leaf(_) => unreachable!("only inner branches are asked about"),
        }
    }

    /// Turns the leaf of the wrong transition's target into an inner branch. Sifting the
    /// transitions into that state then finds the new one.
    fn split(
        &mut self,
        observations: &mut Observations,
        counterexample: &[Input],
    ) -> Result<(), Stop> {
        let wrong = breakpoint(observations, &self.hypothesis, &self.access, counterexample)?;
        let old = self.hypothesis.target(wrong.state, wrong.input);
        let word = [&self.access[old.index()], wrong.suffix].concat();
        let children = vec![(definite(observations, vec![word])?[0], self.branches.len())];
        let branch = std::mem::replace(&mut self.leaves[old.index()], self.branches.len());
        self.branches[branch] = Branch::Inner {
            discriminator: wrong.suffix.to_vec(),
            children,
        };
        self.branches.push(Branch::Leaf(old));
        let mut incoming = std::mem::take(&mut self.incoming[old.index()]);
        // The first to be sifted names the new state, so that should be the shortest.
        incoming.sort_by_key(|(state, _)| std::cmp::Reverse(self.access[state.index()].len()));
        self.open
            .extend(incoming.into_iter().map(|transition| (transition, branch)));
        Ok(())
    }
}

impl Learner for Kv {
    fn hypothesis(
        &mut self,
        observations: &mut Observations,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        match counterexample {
            None => self.start(observations)?,
            Some(word) => self.split(observations, word)?,
        }
        self.sift(observations)?;
        Ok((&self.hypothesis).into())
    }
}
