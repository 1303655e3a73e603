//! TTT (Isberner, Howar and Steffen, "The TTT algorithm: a redundancy-free approach to active
//! automata learning", 2014).
//!
//! A counterexample's suffix, which may be long, splits a state only for the time being. States
//! that nothing else tells apart form a *block*, and share one leaf of the discrimination tree.
//! That tree takes only *final* discriminators: an input, followed by an earlier final one.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Learner;
use super::counterexample::{breakpoint, contradiction};
use super::discrimination::{DiscriminationTree, Transition};
use crate::automata::{Automaton, Id, Input, Output, State, Word};
use crate::query::{Executor, Stop};
use crate::sul::Interface;

/// A state of a block.
#[derive(Clone)]
struct Member {
    state: State,
    /// Its way through the block's tree of temporary discriminators, with its answer to each.
    path: Vec<(Rc<[Input]>, Output)>,
}

pub(super) struct Ttt {
    tree: DiscriminationTree,
    /// Each has several members, and is filed under the first, whose leaf they share.
    blocks: BTreeMap<State, Vec<Member>>,
    /// The first member of the block, for the others.
    heads: FxHashMap<State, State>,
}

impl Learner for Ttt {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        match counterexample {
            None => self.tree.start(executor)?,
            Some(word) => {
                self.tree.refuted_by(word);
                self.split_state(executor, word)?;
            }
        }
        loop {
            executor.check_time()?;
            self.tree.sift(executor)?;
            if let Some((head, discriminator)) = self.splitter() {
                self.finalize(executor, head, discriminator)?;
            } else if let Some(word) = self.output_inconsistency() {
                self.split_state(executor, &word)?;
            } else {
                return Ok((&self.tree.hypothesis).into());
            }
        }
    }
}

impl Ttt {
    pub fn new(interface: &Interface) -> Self {
        Self {
            tree: DiscriminationTree::new(interface),
            blocks: BTreeMap::new(),
            heads: FxHashMap::default(),
        }
    }

    fn head(&self, state: State) -> State {
        self.heads.get(&state).copied().unwrap_or(state)
    }

    /// Adds a state: the true target of the transition that a counterexample blames.
    fn split_state(&mut self, executor: &mut Executor, word: &[Input]) -> Result<(), Stop> {
        let (mut state, mut sifted) = (State::INITIAL, FxHashSet::default());
        for &a in word {
            if sifted.insert((state, a)) && !self.sift_hard(executor, (state, a))? {
                return Ok(());
            }
            state = self.tree.hypothesis.target(state, a);
        }
        let tree = &self.tree;
        let wrong = breakpoint(executor, &tree.hypothesis, &tree.access, word)?;
        let transition = (wrong.state, wrong.input);
        let old = tree.hypothesis.target(wrong.state, wrong.input);
        let words = vec![
            [&tree.access[old.index()], wrong.suffix].concat(),
            tree.word(transition, wrong.suffix),
        ];
        let outputs = self.tree.ask(executor, words)?;
        if outputs[0] == outputs[1] {
            return Err(contradiction(executor, word));
        }
        let (head, discriminator) = (self.head(old), Rc::<[Input]>::from(wrong.suffix));
        let alone = Member { state: old, path: Vec::new() };
        let block = self.blocks.entry(head).or_insert_with(|| vec![alone]);
        let member = block.iter_mut().find(|member| member.state == old);
        let old_path = &mut member.expect("a state is in its block").path;
        let mut path = old_path.clone();
        old_path.push((discriminator.clone(), outputs[0]));
        path.push((discriminator, outputs[1]));
        self.add_member(executor, head, transition, path)
    }

    /// Takes a transition on through the temporary discriminators of the block that it enters.
    /// Returns `false` if it leads to none of the members, but to a state that has now been added.
    fn sift_hard(
        &mut self,
        executor: &mut Executor,
        transition @ (source, input): Transition,
    ) -> Result<bool, Stop> {
        let head = self.head(self.tree.hypothesis.target(source, input));
        let Some(block) = self.blocks.get(&head) else {
            return Ok(true);
        };
        let mut candidates: Vec<&Member> = block.iter().collect();
        let mut depth = 0;
        while let [first, _, ..] = candidates[..] {
            let (discriminator, answer) = &first.path[depth];
            if candidates.iter().any(|other| other.path[depth].1 != *answer) {
                let word = self.tree.word(transition, discriminator);
                let output = self.tree.ask(executor, vec![word])?[0];
                candidates.retain(|member| member.path[depth].1 == output);
                if candidates.is_empty() {
                    let path = [&first.path[..depth], &[(discriminator.clone(), output)]].concat();
                    self.add_member(executor, head, transition, path)?;
                    return Ok(false);
                }
            }
            depth += 1;
        }
        let target = candidates[0].state;
        self.tree.hypothesis.set_target(source, input, target);
        Ok(true)
    }

    fn add_member(
        &mut self,
        executor: &mut Executor,
        head: State,
        transition: Transition,
        path: Vec<(Rc<[Input]>, Output)>,
    ) -> Result<(), Stop> {
        let access = self.tree.word(transition, &[]);
        let state = self.tree.add_state(executor, access)?;
        self.heads.insert(state, head);
        let block = self.blocks.entry(head).or_default();
        block.push(Member { state, path });
        Ok(())
    }

    /// The shortest final discriminator that splits a block, and that block.
    fn splitter(&self) -> Option<(State, Word)> {
        let machine = &self.tree.hypothesis;
        let split = |head: State, block: &[Member], a: Input| {
            let differs =
                |member: &Member| machine.output(member.state, a) != machine.output(head, a);
            let targets = block.iter().map(|m| self.head(machine.target(m.state, a)));
            let rest = match block.iter().any(differs) {
                true => &[][..],
                false => self.tree.separator(targets)?,
            };
            Some((head, a, rest))
        };
        let splitters = self
            .blocks
            .iter()
            .flat_map(|(&head, block)| machine.inputs().filter_map(move |a| split(head, block, a)));
        let (head, a, rest) = splitters.min_by_key(|(.., rest)| rest.len())?;
        Some((head, [&[a], rest].concat()))
    }

    /// Puts a final discriminator above a block, which falls into smaller ones.
    fn finalize(
        &mut self,
        executor: &mut Executor,
        head: State,
        discriminator: Word,
    ) -> Result<(), Stop> {
        let block = self.blocks.remove(&head).unwrap_or_default();
        let word = |state: State| [&self.tree.access[state.index()][..], &discriminator].concat();
        let outputs = self.tree.ask(executor, block.iter().map(|m| word(m.state)).collect())?;
        let mut parts = IndexMap::<Output, Vec<Member>>::new();
        for (member, output) in block.into_iter().zip(outputs) {
            self.heads.remove(&member.state);
            parts.entry(output).or_default().push(member);
        }
        if parts.len() == 1 {
            return Err(contradiction(executor, &word(head)));
        }
        let leaves = parts.iter().map(|(&output, part)| (output, part[0].state));
        self.tree.split(head, discriminator, leaves);
        for part in parts.into_values().filter(|part| part.len() > 1) {
            let head = part[0].state;
            self.heads.extend(part[1..].iter().map(|m| (m.state, head)));
            self.blocks.insert(head, part);
        }
        Ok(())
    }

    /// A counterexample that costs nothing. If no block can be split, the members of each behave
    /// alike in the hypothesis, which so contradicts a temporary discriminator that parts two.
    fn output_inconsistency(&self) -> Option<Word> {
        let block = self.blocks.values().next()?;
        let (p, q) = (&block[0], &block[1]);
        let mut steps = p.path.iter().zip(&q.path);
        let ((discriminator, answer), _) = steps.find(|(left, right)| left.1 != right.1)?;
        let claimed = self.tree.hypothesis.answer(p.state, discriminator);
        let wrong = if claimed == *answer { q } else { p };
        Some([&self.tree.access[wrong.state.index()][..], discriminator].concat())
    }
}
