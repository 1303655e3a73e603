//! Direct queries, which settle what folded evidence only suggests.
//!
//! Each step here adds a state, shows a transition's own node apart from one more state, or gets a
//! transition its direct evidence. All three are bounded, so the learner ends.

use super::folding::Transition;
use super::identify::Evidence;
use super::{Candidates, Lsharp, Origin};
use crate::automata::{Id, Input, Output, State, Word};
use crate::query::{Executor, Purpose, Query, Stop};
use crate::traces::{Node, Tree};

/// Answers queries, and fails on "don't care".
pub(super) fn ask(executor: &mut Executor, queries: &[Query]) -> Result<Vec<Node>, Stop> {
    let ends = executor.ask(Purpose::Learning, queries)?;
    if executor.interface().dont_care {
        let tree = executor.tree();
        let mut nodes = ends.iter().flat_map(|&end| tree.path(end)).chain([Node::ROOT]);
        if let Some(node) = nodes.find(|&node| tree.output(node) == Output::DONT_CARE) {
            return Err(Stop::DontCare(executor.interface().inputs.show(&tree.word(node))));
        }
    }
    Ok(ends)
}

/// The node of one word after `from`.
pub(super) fn ask_word(executor: &mut Executor, from: Node, word: &[Input]) -> Result<Node, Stop> {
    let query = Query { from, word: word.to_vec(), every_output: true, ..Query::default() };
    Ok(ask(executor, &[query])?[0])
}

/// With several copies of the system, asks at once what the next steps are likely to ask in turn.
fn ask_ahead(executor: &mut Executor, words: Vec<(Node, Word)>) -> Result<(), Stop> {
    let query = |(from, word)| Query { from, word, every_output: true, ..Query::default() };
    ask(executor, &words.into_iter().map(query).collect::<Vec<_>>()).map(drop)
}

/// How many words to [ask ahead](ask_ahead).
fn spare_copies(executor: &Executor) -> usize {
    Some(executor.positions().len()).filter(|&copies| copies > 1).unwrap_or(0)
}

impl Lsharp {
    /// A transition's own node.
    fn frontier(&self, executor: &mut Executor, t: Transition) -> Result<Node, Stop> {
        let (state, input) = self.folding.source(t);
        ask_word(executor, self.folding.node(state), &[input])
    }

    fn witness(&self, tree: &Tree, node: Node, state: State) -> Option<Word> {
        tree.witness(node, self.folding.node(state), self.folding.has_labels())
    }

    fn apart(&self, tree: &Tree, node: Node, state: State) -> bool {
        self.witness(tree, node, state).is_some()
    }

    /// Finds a target for a transition whose evidence fits no state: a new state if its own node
    /// proves to be apart from all, and otherwise the state from which it is not.
    pub(super) fn adopt(&mut self, executor: &mut Executor, t: Transition) -> Result<(), Stop> {
        let Candidates { states, considered, .. } = &self.targets[t.index()];
        if !states.is_empty()
            || *considered == 0
            || self.is_stale(t) && self.review(executor.tree(), t)
        {
            return Ok(());
        }
        let node = self.frontier(executor, t)?;
        if executor.tree().output(node) != self.folding.output(t) {
            return Ok(());
        }
        let mut rivals: Vec<State> = State::range(self.folding.states()).collect();
        let mut longest = Word::new();
        loop {
            let tree = executor.tree();
            self.folding.absorb(tree);
            rivals.retain(|&rival| {
                let Some(word) = self.witness(tree, node, rival) else {
                    return true;
                };
                if word.len() >= longest.len() {
                    longest = word;
                }
                false
            });
            let weight = |&rival: &State| self.habits.weight(&self.folding, t, rival);
            let Some(rival) = rivals.iter().copied().max_by(|a, b| weight(a).total_cmp(&weight(b)))
            else {
                break;
            };
            if let Some(word) = self.cheapest_refutation(tree, t, node, rival) {
                let both = |&rival: &State| {
                    let word = self.cheapest_refutation(tree, t, node, rival)?;
                    Some([(node, word.clone()), (self.folding.node(rival), word)])
                };
                let likely = [rival]
                    .iter()
                    .chain(&rivals)
                    .take(spare_copies(executor))
                    .filter_map(both)
                    .flatten()
                    .collect();
                ask_ahead(executor, likely)?;
                ask_word(executor, node, &word)?;
                if !self.apart(executor.tree(), node, rival) {
                    ask_word(executor, self.folding.node(rival), &word)?;
                }
            }
            let tree = executor.tree();
            if !self.apart(tree, node, rival) {
                self.folding.absorb(tree);
                self.narrow(tree, t, vec![rival]);
                return Ok(());
            }
        }
        // The state rests most on what shows it apart from the likest of the others.
        executor.rely_on(executor.tree().find(node, &longest).unwrap_or(node))?;
        self.promote(executor.tree(), t, node);
        executor.found_state(node, self.folding.states())
    }

    /// Makes a transition's own node a state.
    pub(super) fn promote(&mut self, tree: &Tree, t: Transition, node: Node) -> State {
        let state = self.folding.add_state(node);
        self.targets.resize(self.folding.states() * self.folding.inputs, Candidates::default());
        self.targets[t.index()].origin = Origin::Promoted;
        self.narrow(tree, t, vec![state]);
        state
    }

    /// Of the words by which the evidence rules out a rival, the one that is cheapest to ask of
    /// both `node` and the rival's own node.
    fn cheapest_refutation(
        &self,
        tree: &Tree,
        t: Transition,
        node: Node,
        rival: State,
    ) -> Option<Word> {
        let refutations = Evidence { folding: &self.folding, tree }.refutations(t, rival);
        let cost = |word: &Word| {
            let unknown = [node, self.folding.node(rival)]
                .into_iter()
                .filter(|&from| tree.find(from, word).is_none());
            unknown.map(|from| 1 + tree.path(from).count() + word.len()).sum::<usize>()
        };
        refutations.into_iter().min_by_key(cost)
    }

    /// Rules out one of a transition's first two candidates, by the word that shows them apart.
    pub(super) fn separate(&mut self, executor: &mut Executor, t: Transition) -> Result<(), Stop> {
        let node = self.frontier(executor, t)?;
        let mut states = self.targets[t.index()].states.clone();
        if let [left, right, ..] = states[..] {
            match self.witness(executor.tree(), self.folding.node(left), right) {
                Some(word) => drop(ask_word(executor, node, &word)?),
                // States from an old model need not be apart.
                None => drop(states.remove(1)),
            }
        }
        let tree = executor.tree();
        self.folding.absorb(tree);
        states.retain(|&state| !self.apart(tree, node, state));
        self.narrow(tree, t, states);
        Ok(())
    }

    /// Finds the wrong transition on the way to a node that conflicts with the hypothesis.
    pub(super) fn explain(&mut self, executor: &mut Executor, end: Node) -> Result<(), Stop> {
        let tree = executor.tree();
        let witnessed = |node| self.folding.witnessed(tree, node).expect("a conflict is folded");
        let mut path: Vec<Transition> = tree.path(end).map(witnessed).collect();
        // A state that was added since may explain it for free.
        let other = self.folding.evidence(path[0])[0];
        let other: Vec<Transition> = tree.path(other).map(witnessed).collect();
        if path[1..].iter().chain(&other[1..]).any(|&t| self.review(tree, t)) {
            return Ok(());
        }
        path.reverse();
        let (word, seen) = (tree.word(end), tree.output(end));
        // The word with its first `split` inputs replaced by their state's own word.
        let variant = |split: usize| {
            (self.folding.node(self.folding.source(path[split]).0), word[split..].to_vec())
        };
        ask_ahead(
            executor,
            (1..word.len()).rev().take(spare_copies(executor)).map(variant).collect(),
        )?;
        let mut stays = |split: usize| {
            let (from, rest) = variant(split);
            let node = ask_word(executor, from, &rest)?;
            Ok::<_, Stop>(executor.tree().output(node) == seen)
        };
        // The wrong transition is usually recent, so search back from the end in doubling steps.
        let last = word.len() - 1;
        let (mut kept, mut lost, mut step) = (0, last, 1);
        while lost - kept > 1 {
            let split = lost.saturating_sub(step).max(kept.midpoint(lost));
            if stays(split)? {
                kept = split
            } else {
                lost = split
            }
            step *= 2;
        }
        if lost == last && stays(last)? {
            // This trace is right, and the direct evidence now shows that the others are not.
            return Ok(());
        }
        let tree = executor.tree();
        self.folding.absorb(tree);
        self.reopen(tree, path[kept]);
        self.review(tree, path[kept]);
        Ok(())
    }
}
