//! The observation tree: every word that was sent, with one answer each.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::automata::{Automaton, Id, Input, Machine, Output, State, Word, id};

id! {
    /// A word in the [`Tree`]. Nodes are numbered as they are added, so parents come first.
    Node(u32)
}

impl Node {
    /// The empty word.
    pub const ROOT: Self = Self(0);
}

/// A word from a reset, with its answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The inputs.
    pub word: Word,
    /// The answer to the reset, then one for each input.
    pub outputs: Vec<Output>,
}

/// The root is nobody's child or sibling, so a link to it means "none".
const NO_LINK: Node = Node::ROOT;

/// 24 bytes, whatever the size of the alphabet.
#[derive(Clone, Debug)]
struct Entry {
    parent: Node,
    child: Node,
    /// Siblings form a digital search tree on the bits of their inputs.
    siblings: [Node; 2],
    output: Output,
    input: Input,
    /// Up to 255. The tree keeps what is above that aside.
    sightings: u8,
    asked: bool,
}

impl Entry {
    fn new(parent: Node, input: Input) -> Self {
        Self {
            parent,
            child: NO_LINK,
            siblings: [NO_LINK; 2],
            output: Output::NONE,
            input,
            sightings: 0,
            asked: false,
        }
    }
}

/// A trie of words. A node holds the output at the end of its word, or [`Output::NONE`] if it has
/// none, as where only longer words were put to a whole-word system. Nodes are never removed.
#[derive(Clone, Debug)]
pub struct Tree {
    entries: Vec<Entry>,
    answered_late: Vec<Node>,
    /// The node that the last call of [`Self::insert`] added, if it added one.
    newest: Option<Node>,
    more_sightings: FxHashMap<Node, u64>,
}

impl Default for Tree {
    fn default() -> Self {
        Self {
            entries: vec![Entry::new(Node::ROOT, Input::default())],
            answered_late: Vec::new(),
            newest: None,
            more_sightings: FxHashMap::default(),
        }
    }
}

impl Tree {
    /// The number of nodes.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "the root is always there")]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The output at the end of the node's word.
    #[inline]
    pub fn output(&self, node: Node) -> Output {
        self.entries[node.index()].output
    }

    /// How often that output was seen.
    #[inline]
    pub fn sightings(&self, node: Node) -> u64 {
        match self.entries[node.index()].sightings {
            u8::MAX => u64::from(u8::MAX) + self.more_sightings.get(&node).unwrap_or(&0),
            few => few.into(),
        }
    }

    /// The node without its last input, and that input.
    #[inline]
    pub fn parent(&self, node: Node) -> Option<(Node, Input)> {
        let entry = &self.entries[node.index()];
        (node != Node::ROOT).then_some((entry.parent, entry.input))
    }

    /// Every node but the root, from the `first` on, with its parent and its last input.
    pub fn edges(&self, first: usize) -> impl Iterator<Item = (Node, Input, Node)> {
        let entries = self.entries.iter().enumerate().skip(first.max(1));
        entries.map(|(i, entry)| (entry.parent, entry.input, Node::new(i)))
    }

    /// The nodes that got their outputs after they were added, in that order.
    pub fn answered_late(&self) -> &[Node] {
        &self.answered_late
    }

    /// The node with one more input, if it is there.
    #[inline]
    pub fn child(&self, node: Node, input: Input) -> Option<Node> {
        let mut next = self.entries[node.index()].child;
        let mut bits = input.index();
        while next != NO_LINK {
            let entry = &self.entries[next.index()];
            if entry.input == input {
                return Some(next);
            }
            next = entry.siblings[bits & 1];
            bits >>= 1;
        }
        None
    }

    /// The nodes with one more input, in no particular order.
    pub fn children(&self, node: Node) -> impl Iterator<Item = (Input, Node)> {
        let mut next = self.entries[node.index()].child;
        // Most nodes have one child, so this seldom allocates.
        let mut later = Vec::new();
        std::iter::from_fn(move || {
            let child = if next == NO_LINK { later.pop()? } else { next };
            let entry = &self.entries[child.index()];
            next = entry.siblings[0];
            if entry.siblings[1] != NO_LINK {
                later.push(entry.siblings[1]);
            }
            Some((entry.input, child))
        })
    }

    /// The node that `word` reaches from `node`, if it is there.
    pub fn find(&self, node: Node, word: &[Input]) -> Option<Node> {
        word.iter().try_fold(node, |node, &a| self.child(node, a))
    }

    /// The node and its ancestors, upwards, without the root.
    pub fn path(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |node| Some(self.entries[node.index()].parent))
            .take_while(|&node| node != Node::ROOT)
    }

    /// The word from the root to a node.
    pub fn word(&self, node: Node) -> Word {
        self.word_between(Node::ROOT, node)
    }

    /// The same, with the tree's answers.
    pub fn trace(&self, node: Node) -> Trace {
        let mut outputs: Vec<_> =
            self.path(node).chain([Node::ROOT]).map(|n| self.output(n)).collect();
        outputs.reverse();
        Trace { word: self.word(node), outputs }
    }

    /// The word from an ancestor to a node.
    pub fn word_between(&self, ancestor: Node, node: Node) -> Word {
        let below = self.path(node).take_while(|&node| node != ancestor);
        let mut word: Word = below.map(|node| self.entries[node.index()].input).collect();
        word.reverse();
        word
    }

    /// A shortest word that shows two nodes *apart*: it has different outputs after them.
    /// The empty word counts only if states have `labels`.
    pub fn witness(&self, left: Node, right: Node, labels: bool) -> Option<Word> {
        if labels && self.output(left).contradicts(self.output(right)) {
            return Some(Word::new());
        }
        let mut queue = std::collections::VecDeque::new();
        let mut pair = (left, right);
        loop {
            for (a, l) in self.children(pair.0) {
                let Some(r) = self.child(pair.1, a) else {
                    continue;
                };
                if self.output(l).contradicts(self.output(r)) {
                    return Some(self.word_between(left, l));
                }
                queue.push_back((l, r));
            }
            pair = queue.pop_front()?;
        }
    }

    /// The shortest word for each pair of a last input and its output, in the order in which the
    /// pairs were first seen.
    pub fn examples(&self) -> Vec<Node> {
        let mut depths = vec![0u8; self.len()];
        let mut shortest = IndexMap::<_, _, FxBuildHasher>::default();
        for (parent, a, node) in self.edges(0) {
            depths[node.index()] = depths[parent.index()].saturating_add(1);
            if self.output(node) != Output::NONE {
                let best = shortest.entry((a, self.output(node))).or_insert(node);
                if depths[node.index()] < depths[best.index()] {
                    *best = node;
                }
            }
        }
        shortest.into_values().collect()
    }

    /// The state of `machine` that each node reaches.
    pub fn fold(&self, machine: &Machine) -> Vec<State> {
        let mut states = Vec::with_capacity(self.len());
        states.push(State::INITIAL);
        for (parent, a, _) in self.edges(0) {
            states.push(machine.target(states[parent.index()], a));
        }
        states
    }

    /// A shortest word on which the tree contradicts a hypothesis.
    pub fn disagreement(&self, hypothesis: &Automaton) -> Option<Word> {
        let root = self.output(Node::ROOT);
        if root.contradicts(hypothesis.answer(&[])) {
            return Some(Word::new());
        }
        match hypothesis {
            Automaton::Machine(machine) => {
                self.first_contradiction(|q, a| (machine.output(q, a), machine.target(q, a)))
            }
            Automaton::Nfa(nfa) => {
                // The subsets that the tree reaches, and their transitions, are far fewer than its nodes.
                let mut subsets = IndexSet::<_, FxBuildHasher>::from_iter([nfa.initial().clone()]);
                let mut steps = FxHashMap::default();
                self.first_contradiction(|q, a| {
                    *steps.entry((q, a)).or_insert_with(|| {
                        let next = nfa.step(&subsets[q.index()], a);
                        (nfa.verdict(&next), State::new(subsets.insert_full(next).0))
                    })
                })
            }
        }
    }

    /// A shortest word whose last output contradicts that of a step function.
    fn first_contradiction(
        &self,
        mut step: impl FnMut(State, Input) -> (Output, State),
    ) -> Option<Word> {
        let mut places = Vec::with_capacity(self.len());
        places.push((State::INITIAL, 0u32));
        let mut first = None;
        for (parent, a, node) in self.edges(0) {
            let (state, depth) = places[parent.index()];
            let (output, target) = step(state, a);
            places.push((target, depth + 1));
            if self.output(node).contradicts(output) && first.is_none_or(|(least, _)| depth < least)
            {
                first = Some((depth, node));
            }
        }
        first.map(|(_, node)| self.word(node))
    }

    /// Gives a node an output, which was seen so many times.
    pub fn set(&mut self, node: Node, output: Output, sightings: u64) {
        let entry = &mut self.entries[node.index()];
        (entry.output, entry.sightings) = (output, sightings.try_into().unwrap_or(u8::MAX));
        match sightings.checked_sub(u8::MAX.into()) {
            Some(more) => self.more_sightings.insert(node, more),
            None => self.more_sightings.remove(&node),
        };
    }

    /// Counts a sighting of a node's output, which it gets if it had none.
    #[inline]
    pub(super) fn sight(&mut self, node: Node, output: Output) {
        let entry = &mut self.entries[node.index()];
        if std::mem::replace(&mut entry.output, output) == Output::NONE
            && self.newest.take() != Some(node)
        {
            self.answered_late.push(node);
        }
        match entry.sightings.checked_add(1) {
            Some(sightings) => entry.sightings = sightings,
            None => *self.more_sightings.entry(node).or_default() += 1,
        }
    }

    /// Notes that a learner asked for the node's word. Returns whether that is the first time.
    pub(super) fn mark_asked(&mut self, node: Node) -> bool {
        !std::mem::replace(&mut self.entries[node.index()].asked, true)
    }

    /// The node with one more input, which is added with no output if it is not there.
    #[inline]
    pub fn insert(&mut self, parent: Node, input: Input) -> Node {
        let new = Node::new(self.len());
        self.newest = None;
        let mut link = &mut self.entries[parent.index()].child;
        let mut bits = input.index();
        while *link != NO_LINK {
            let next = *link;
            let entry = &mut self.entries[next.index()];
            if entry.input == input {
                return next;
            }
            link = &mut entry.siblings[bits & 1];
            bits >>= 1;
        }
        *link = new;
        self.newest = Some(new);
        self.entries.push(Entry::new(parent, input));
        new
    }
}

const _: () = assert!(size_of::<Entry>() <= 24);
