//! The queries of `merge-search`: those of L#, as far as the teacher cares to answer them.
//!
//! Two words are *apart* if some suffix gives them different verdicts. The *basis* is a
//! prefix-closed set of words that are pairwise apart, so each needs a state of its own, and the
//! *frontier* holds their other successors. The more that is apart, the less there is to search. If
//! every query is answered, nothing is left to search at all.

use indexmap::IndexSet;

use crate::automata::{Id, Input, Kind, Machine, Output, State, Word};
use crate::query::{Executor, Purpose, Query, Stop};
use crate::traces::{Node, Tree};

/// How many suffixes are compared for each query.
const SUFFIXES: usize = 16;
/// Among how many pairs of candidates they are sought. All pairs would make the learner cubic.
const PAIRS: usize = 1000;

/// A word of the frontier.
struct Successor {
    node: Node,
    /// The states of the basis from which it is not known to be apart.
    candidates: Vec<State>,
    /// How many of those, from the first, it was compared with since the last new verdict.
    compared: usize,
    /// Whether no query is left that could tell those from each other.
    stuck: bool,
}

#[derive(Default)]
pub(super) struct Basis {
    nodes: IndexSet<Node, rustc_hash::FxBuildHasher>,
    frontier: Vec<Successor>,
}

impl Basis {
    /// The basis, parents first.
    pub fn nodes(&self) -> Vec<Node> {
        self.nodes.iter().copied().collect()
    }

    /// Asks until the tree folds onto the basis, or "don't care" hides why it does not.
    pub fn grow(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        if self.nodes.is_empty() {
            self.promote(Node::ROOT, executor)?;
        }
        loop {
            self.compare_again();
            self.identify(executor)?;
            let guess = self.guess(executor);
            let Some(word) = executor.tree().disagreement(&(&guess).into()) else {
                return Ok(());
            };
            if !self.refute(&guess, &word, executor)? {
                return Ok(());
            }
        }
    }

    /// Whether a DFA on the basis is known to agree with the tree.
    pub fn explains(&self, executor: &Executor) -> bool {
        executor.tree().disagreement(&self.guess(executor).into()).is_none()
    }

    fn promote(&mut self, node: Node, executor: &mut Executor) -> Result<(), Stop> {
        let state = State::new(self.nodes.insert_full(node).0);
        executor.found_states(self.nodes.len())?;
        for successor in &mut self.frontier {
            successor.candidates.push(state);
            successor.stuck = false;
        }
        let inputs = Input::range(executor.interface().inputs.len());
        let queries: Vec<Query> = inputs.map(|a| query(node, vec![a])).collect();
        let successors = self.ask(&queries, executor)?.into_iter().map(|node| Successor {
            node,
            candidates: State::range(self.nodes.len()).collect(),
            compared: 0,
            stuck: false,
        });
        self.frontier.extend(successors);
        Ok(())
    }

    fn compare_again(&mut self) {
        self.frontier.iter_mut().for_each(|successor| successor.compared = 0);
    }

    /// Only a new verdict can show more words apart. Samples that were all read have none to give.
    fn ask(&mut self, queries: &[Query], executor: &mut Executor) -> Result<Vec<Node>, Stop> {
        let tree = executor.tree();
        let before = tree.len();
        let verdicts = |tree: &Tree| {
            let asked = queries.iter().filter_map(|query| tree.find(query.from, &query.word));
            let added = (before..tree.len()).map(Node::new);
            asked.chain(added).filter(|&node| tree.output(node).is_definite()).count()
        };
        let known = verdicts(tree);
        let nodes = executor.ask(Purpose::Learning, queries)?;
        if verdicts(executor.tree()) > known {
            self.compare_again();
        }
        Ok(nodes)
    }

    /// Leaves each word of the frontier as few candidates as it can, and promotes those with none.
    fn identify(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        loop {
            let tree = executor.tree();
            for Successor { node, candidates, compared, .. } in &mut self.frontier {
                executor.check_time()?;
                let is_apart =
                    |q: &mut State| tree.witness(*node, self.nodes[q.index()], true).is_some();
                candidates.extract_if(*compared.., is_apart).for_each(drop);
                *compared = candidates.len();
            }
            if let Some(i) = self.frontier.iter().position(|s| s.candidates.is_empty()) {
                let node = self.frontier.remove(i).node;
                self.promote(node, executor)?;
                continue;
            }
            let mut queries = Vec::new();
            for successor in self.frontier.iter_mut().filter(|s| !s.stuck) {
                executor.check_time()?;
                let candidates = successor.candidates.iter().map(|q| self.nodes[q.index()]);
                match separator(tree, successor.node, &candidates.collect::<Vec<_>>()) {
                    Some(suffix) => queries.push(query(successor.node, suffix)),
                    None => successor.stuck = true,
                }
            }
            if queries.is_empty() {
                return Ok(());
            }
            self.ask(&queries, executor)?;
        }
    }

    /// The DFA on the basis that takes each word of the frontier to its first candidate.
    fn guess(&self, executor: &Executor) -> Machine {
        let tree = executor.tree();
        let mut machine = Machine::new(Kind::Dfa, executor.interface().inputs.len());
        for &node in &self.nodes {
            machine.add_state(Output::verdict(tree.output(node) == Output::ACCEPT));
        }
        let inner = self.nodes.iter().copied().zip(machine.states());
        let outer = self.frontier.iter().map(|s| (s.node, s.candidates[0]));
        for (node, target) in inner.chain(outer) {
            if let Some((parent, a)) = tree.parent(node) {
                let source = self.nodes.get_index_of(&parent).expect("it is prefix-closed");
                machine.set_target(State::new(source), a, target);
            }
        }
        machine
    }

    /// Rivest and Schapire's binary search for a wrong transition of the guess, on a word that it
    /// gets wrong. Returns whether that has shown a word of the frontier apart from its candidate.
    fn refute(
        &self,
        guess: &Machine,
        word: &[Input],
        executor: &mut Executor,
    ) -> Result<bool, Stop> {
        let claimed = guess.answer(State::INITIAL, word);
        let verdict = |split: usize, executor: &mut Executor| {
            let access = self.nodes[guess.reach(State::INITIAL, &word[..split]).index()];
            let node =
                executor.ask(Purpose::Learning, &[query(access, word[split..].to_vec())])?[0];
            Ok::<_, Stop>(executor.tree().output(node))
        };
        let (mut low, mut high) = (0, word.len());
        if verdict(high, executor)? != claimed {
            return Ok(false);
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            match verdict(middle, executor)? {
                Output::DONT_CARE => return Ok(false),
                output if output == claimed => high = middle,
                _ => low = middle,
            }
        }
        Ok(true)
    }
}

pub(super) fn query(from: Node, word: Word) -> Query {
    Query { from, word, ..Query::default() }
}

/// The suffix, not yet asked after `node`, that is sure to rule out the most candidates.
fn separator(tree: &Tree, node: Node, candidates: &[Node]) -> Option<Word> {
    let output =
        |from, suffix: &Word| tree.find(from, suffix).map_or(Output::NONE, |end| tree.output(end));
    let pairs = (0..candidates.len()).flat_map(|j| (0..j).map(move |i| (i, j))).take(PAIRS);
    let suffixes = pairs.filter_map(|(i, j)| tree.witness(candidates[i], candidates[j], true));
    let fresh = suffixes.filter(|suffix| is_promising(tree, node, suffix));
    fresh.take(SUFFIXES).min_by_key(|suffix| {
        let count = |verdict| candidates.iter().filter(|&&q| output(q, suffix) == verdict).count();
        (std::cmp::Reverse(count(Output::ACCEPT).min(count(Output::REJECT))), suffix.len())
    })
}

/// Whether a word is new, and does not pass one that has no verdict: what follows those seldom has.
fn is_promising(tree: &Tree, mut node: Node, word: &[Input]) -> bool {
    for &a in word {
        match tree.child(node, a) {
            _ if tree.output(node) == Output::DONT_CARE => return false,
            Some(child) => node = child,
            None => return true,
        }
    }
    tree.output(node) == Output::NONE
}
