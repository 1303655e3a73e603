//! Kearns and Vazirani's learner: a discrimination tree sorts words into states.

use super::counterexample::{breakpoint, contradiction};
use super::discrimination::DiscriminationTree;
use super::{Learner, definite};
use crate::automata::{Automaton, Id, Input};
use crate::query::{Executor, Stop};
use crate::sul::Interface;

pub(super) struct Kv(DiscriminationTree);

impl Kv {
    pub fn new(interface: &Interface) -> Self {
        Self(DiscriminationTree::new(interface))
    }
}

impl Learner for Kv {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        let tree = &mut self.0;
        let known = tree.hypothesis.len();
        if let Some(word) = counterexample {
            tree.refuted_by(word);
            // The suffix splits the wrong transition's target. Sifting then finds the new state.
            let wrong = breakpoint(executor, &tree.hypothesis, &tree.access, word)?;
            let old = tree.hypothesis.target(wrong.state, wrong.input);
            let word = [&tree.access[old.index()], wrong.suffix].concat();
            let output = definite(executor, vec![word])?[0];
            tree.split(old, wrong.suffix.to_vec(), [(output, old)]);
        } else {
            tree.start(executor)?;
        }
        tree.sift(executor)?;
        match counterexample {
            Some(word) if tree.hypothesis.len() == known => Err(contradiction(executor, word)),
            _ => Ok((&tree.hypothesis).into()),
        }
    }
}
