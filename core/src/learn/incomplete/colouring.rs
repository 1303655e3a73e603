//! "Does a DFA of this size agree with these words?", as a formula that gives each prefix a state.

use batsat::Lit;
use fixedbitset::FixedBitSet;

use super::Encoding;
use super::budget::{Budget, Halt};
use super::sat::Formula;
use crate::automata::{Id, Input, Kind, Machine, Output, State};
use crate::query::Executor;
use crate::traces::{Node, Tree};

/// The most prefixes, whose pairs then take 200 MB.
const MAX_PREFIXES: usize = 40_000;
/// From how many words a clique is grown.
const CLIQUE_TRIES: usize = 16;

pub(super) struct Colouring {
    inputs: usize,
    /// The labelled words and their prefixes, breadth first.
    words: Tree,
    /// For each of those, the others that some suffix gives another verdict.
    apart: Vec<FixedBitSet>,
    /// Words that are pairwise apart. Fixing their states spares the solver most permutations.
    clique: Vec<usize>,
}

impl Colouring {
    /// The problem for the words of some nodes of the observation tree.
    pub fn new(
        nodes: impl Iterator<Item = Node>,
        budget: &mut Budget,
        executor: &Executor,
    ) -> Result<Self, Halt> {
        let words = prefixes(executor.tree(), nodes);
        if words.len() > MAX_PREFIXES {
            return Err(budget.forfeit());
        }
        let apart = apartness(&words, budget, executor)?;
        Ok(Self { inputs: executor.interface().inputs.len(), clique: clique(&apart), words, apart })
    }

    /// A lower bound that needs no solver.
    pub fn fewest_states(&self) -> usize {
        self.clique.len()
    }

    /// A DFA of `states` states, which are at least [`Self::fewest_states`], if there is one.
    pub fn solve(
        &self,
        states: usize,
        encoding: Encoding,
        budget: &mut Budget,
        executor: &Executor,
    ) -> Result<Option<Machine>, Halt> {
        let mut formula = Formula::new(budget, executor);
        let reaches = self.one_state_each(&mut formula, states)?;
        self.order_free_states(&mut formula, &reaches, states)?;
        match encoding {
            Encoding::BiermannFeldman => self.biermann_feldman(&mut formula, &reaches)?,
            Encoding::HeuleVerwer => self.heule_verwer(&mut formula, &reaches, states)?,
        }
        if !formula.solve(&[])? {
            return Ok(None);
        }
        let reached: Vec<usize> = reaches.iter().map(|word| formula.first_true(word)).collect();
        Ok(Some(self.machine(&reached, states)))
    }

    /// Literals for "this word reaches that state", of which exactly one holds for each word.
    fn one_state_each(&self, formula: &mut Formula, states: usize) -> Result<Vec<Vec<Lit>>, Halt> {
        let mut reaches = Vec::new();
        for (word, apart) in self.apart.iter().enumerate() {
            let fixed = self.clique.iter().position(|&member| member == word);
            let literal = |state| match (fixed, self.clique.get(state)) {
                (Some(fixed), _) => formula.constant(state == fixed),
                (_, Some(&member)) if apart[member] => formula.constant(false),
                _ => formula.variable(),
            };
            let literals: Vec<Lit> = (0..states).map(literal).collect();
            formula.add(&literals)?;
            for (i, &one) in literals.iter().enumerate() {
                literals[..i].iter().try_for_each(|&other| formula.add(&[!one, !other]))?;
            }
            reaches.push(literals);
        }
        Ok(reaches)
    }

    /// The states outside the clique are interchangeable, so they are used in order.
    fn order_free_states(
        &self,
        formula: &mut Formula,
        reaches: &[Vec<Lit>],
        states: usize,
    ) -> Result<(), Halt> {
        for state in self.clique.len() + 1..states {
            // Whether an earlier word reaches the state before this one.
            let mut opened = formula.constant(false);
            for word in reaches {
                formula.add(&[!word[state], opened])?;
                let next = formula.variable();
                formula.add(&[!next, opened, word[state - 1]])?;
                opened = next;
            }
        }
        Ok(())
    }

    /// Words that are apart have different states, and words that share a state also share the
    /// states of their successors.
    fn biermann_feldman(&self, formula: &mut Formula, reaches: &[Vec<Lit>]) -> Result<(), Halt> {
        for (u, v) in (0..reaches.len()).flat_map(|v| (0..v).map(move |u| (u, v))) {
            let mut successors = common_successors(&self.words, u, v).peekable();
            let same = match self.apart[u][v] {
                true => formula.constant(false),
                false if successors.peek().is_some() => formula.variable(),
                false => continue,
            };
            for (&at_u, &at_v) in reaches[u].iter().zip(&reaches[v]) {
                formula.add(&[!at_u, !at_v, same])?;
            }
            for (ua, va) in successors.filter(|_| !self.apart[u][v]) {
                for (&at_ua, &at_va) in reaches[ua].iter().zip(&reaches[va]) {
                    formula.add(&[!same, !at_ua, at_va])?;
                    formula.add(&[!same, at_ua, !at_va])?;
                }
            }
        }
        Ok(())
    }

    /// The states of the words follow the transitions and the final states of a DFA.
    fn heule_verwer(
        &self,
        formula: &mut Formula,
        reaches: &[Vec<Lit>],
        states: usize,
    ) -> Result<(), Halt> {
        let finals = formula.variables(states);
        for (node, word) in Node::range(self.words.len()).zip(reaches) {
            for (&at, &accepts) in word.iter().zip(&finals) {
                match self.words.output(node) {
                    Output::ACCEPT => formula.add(&[!at, accepts])?,
                    Output::REJECT => formula.add(&[!at, !accepts])?,
                    _ => {}
                }
            }
        }
        // For each input that occurs, a square of literals for "this state goes to that one".
        let mut transitions = vec![Vec::new(); self.inputs];
        for (parent, a, child) in self.words.edges(0) {
            let square = &mut transitions[a.index()];
            if square.is_empty() {
                *square = formula.variables(states * states);
            }
            for (&source, row) in reaches[parent.index()].iter().zip(square.chunks(states)) {
                for (&target, &goes) in reaches[child.index()].iter().zip(row) {
                    formula.add(&[!source, !target, goes])?;
                    formula.add(&[!source, !goes, target])?;
                }
            }
        }
        Ok(())
    }

    /// The DFA in which each word reaches its state, with the empty word's made the initial one.
    fn machine(&self, reached: &[usize], states: usize) -> Machine {
        let state = |node: Node| (reached[node.index()] + states - reached[0]) % states;
        let accepted =
            Node::range(self.words.len()).filter(|&node| self.words.output(node) == Output::ACCEPT);
        let finals: FixedBitSet = accepted.map(state).collect();
        let mut machine = Machine::new(Kind::Dfa, self.inputs);
        for state in 0..states {
            machine.add_state(Output::verdict(finals.contains(state)));
        }
        for (parent, a, child) in self.words.edges(0) {
            machine.set_target(State::new(state(parent)), a, State::new(state(child)));
        }
        machine
    }
}

/// A copy, breadth first, of the part of `tree` that leads to the labelled ones among `nodes`.
fn prefixes(tree: &Tree, nodes: impl Iterator<Item = Node>) -> Tree {
    let mut wanted = FixedBitSet::with_capacity(tree.len());
    for node in nodes.filter(|&node| tree.output(node).is_definite()) {
        tree.path(node).any(|ancestor| wanted.put(ancestor.index()));
    }
    let mut copy = Tree::default();
    let mut queue = std::collections::VecDeque::from([(Node::ROOT, None::<(Node, Input)>)]);
    while let Some((node, edge)) = queue.pop_front() {
        let twin = edge.map_or(Node::ROOT, |(parent, a)| copy.insert(parent, a));
        copy.set(twin, tree.output(node), 1);
        let children = tree.children(node).filter(|(_, child)| wanted[child.index()]);
        queue.extend(children.map(|(a, child)| (child, Some((twin, a)))));
    }
    copy
}

fn common_successors(words: &Tree, u: usize, v: usize) -> impl Iterator<Item = (usize, usize)> {
    let pair =
        move |(a, va): (Input, Node)| Some((words.child(Node::new(u), a)?.index(), va.index()));
    words.children(Node::new(v)).filter_map(pair)
}

fn apartness(
    words: &Tree,
    budget: &mut Budget,
    executor: &Executor,
) -> Result<Vec<FixedBitSet>, Halt> {
    let mut apart = vec![FixedBitSet::with_capacity(words.len()); words.len()];
    // Successors come later, so their pairs are done first.
    for u in (0..words.len()).rev() {
        budget.spend(2 * (words.len() - u), executor)?;
        for v in u + 1..words.len() {
            if words.output(Node::new(u)).contradicts(words.output(Node::new(v)))
                || common_successors(words, u, v).any(|(ua, va)| apart[ua][va])
            {
                apart[u].insert(v);
                apart[v].insert(u);
            }
        }
    }
    Ok(apart)
}

/// A large clique, grown greedily from the vertices of the highest degrees.
fn clique(graph: &[FixedBitSet]) -> Vec<usize> {
    let mut vertices: Vec<usize> = (0..graph.len()).collect();
    vertices.sort_by_cached_key(|&v| std::cmp::Reverse(graph[v].count_ones(..)));
    let grow = |&first: &usize| {
        let (mut clique, mut common) = (vec![first], graph[first].clone());
        for &v in &vertices {
            if common[v] {
                clique.push(v);
                common.intersect_with(&graph[v]);
            }
        }
        clique
    };
    let cliques = vertices.iter().take(CLIQUE_TRIES).map(grow);
    cliques.min_by_key(|clique| std::cmp::Reverse(clique.len())).expect("the empty word is there")
}
