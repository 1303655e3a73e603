//! `merge-search`: queries separate what they can, and branch and bound decides the rest.

use std::collections::VecDeque;

use rand::SeedableRng;

use super::Progress;
use super::basis::{Basis, query};
use super::budget::Halt;
use super::folding::Folding;
use super::merging::{exhaustive, greedy};
use crate::Rng;
use crate::automata::{Input, Machine, State};
use crate::query::{Executor, Purpose, Query, Stop};
use crate::traces::Node;

/// For this many steps that refute a size, one goes into more greedy runs.
const STEPS_PER_GREEDY_STEP: u64 = 4;
/// More probes save hypotheses and cost membership queries.
const PROBES_PER_TRANSITION: usize = 4;

pub(super) struct MergeSearch {
    basis: Basis,
    rng: Rng,
    /// Words with verdicts whose successors are yet to be probed, breadth first.
    unprobed: VecDeque<Node>,
    probes: usize,
}

impl MergeSearch {
    pub fn new(seed: u64) -> Self {
        Self {
            basis: Basis::default(),
            rng: Rng::seed_from_u64(seed),
            unprobed: VecDeque::from([Node::ROOT]),
            probes: 0,
        }
    }

    /// A DFA that agrees with the whole tree: a smallest, as long as the budget lasts.
    pub fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
        progress: &mut Progress,
    ) -> Result<Machine, Stop> {
        let word = counterexample.unwrap_or_default();
        executor.member(word)?;
        self.basis.grow(executor)?;
        if !self.basis.explains(executor) {
            // A verdict at the end of a long word says little about where the word went.
            executor.members((0..word.len()).map(|i| word[..i].to_vec()).collect())?;
        }
        loop {
            let machine = self.smallest(executor, progress)?;
            if self.survives_probes(&machine, executor)? {
                return Ok(machine);
            }
            self.basis.grow(executor)?;
        }
    }

    /// Tries the shortest words that the teacher is likely to care about, a few for each transition
    /// over the whole run. Where apartness is scarce, that refutes most wrong guesses.
    fn survives_probes(
        &mut self,
        machine: &Machine,
        executor: &mut Executor,
    ) -> Result<bool, Stop> {
        while self.probes < PROBES_PER_TRANSITION * machine.len() * machine.input_count()
            && let Some(from) = self.unprobed.pop_front()
        {
            let queries: Vec<Query> = machine.inputs().map(|a| query(from, vec![a])).collect();
            let before = executor.tree().len();
            let nodes = executor.ask(Purpose::Learning, &queries)?;
            let tree = executor.tree();
            self.probes += tree.len() - before;
            self.unprobed.extend(nodes.iter().filter(|&&node| tree.output(node).is_definite()));
            let is_wrong = |&node: &Node| {
                tree.output(node).contradicts(machine.answer(State::INITIAL, &tree.word(node)))
            };
            if nodes.iter().any(is_wrong) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn smallest(&mut self, executor: &Executor, progress: &mut Progress) -> Result<Machine, Stop> {
        progress.prove(self.basis.nodes().len(), executor)?;
        let inputs = executor.interface().inputs.len();
        let mut folding = Folding::new(executor.tree(), inputs, &self.basis.nodes());
        let (mut best, _) = greedy(&mut folding, None, executor)?;
        match self.shrink(&mut best, &mut folding, executor, progress) {
            Ok(()) => {}
            Err(Halt::Spent) => progress.explain(|| "the search budget is spent".to_owned()),
            Err(Halt::Stop(stop)) => return Err(stop),
        }
        Ok(best)
    }

    /// Closes the gap between the lower bound and the best DFA, from both sides.
    fn shrink(
        &mut self,
        best: &mut Machine,
        folding: &mut Folding,
        executor: &Executor,
        progress: &mut Progress,
    ) -> Result<(), Halt> {
        while progress.lower_bound < best.len() {
            let (bound, before) = (progress.lower_bound, progress.budget.left());
            if let Some(machine) = exhaustive(folding, bound, &mut progress.budget, executor)? {
                *best = machine;
                break;
            }
            progress.prove(bound + 1, executor)?;
            let left = progress.budget.left();
            let until = left.saturating_sub((before - left) / STEPS_PER_GREEDY_STEP);
            while progress.lower_bound < best.len() && progress.budget.left() > until {
                let (machine, steps) = greedy(folding, Some(&mut self.rng), executor)?;
                if machine.len() < best.len() {
                    *best = machine;
                }
                progress.budget.spend(steps, executor)?;
            }
        }
        Ok(())
    }
}
