//! Which states are equivalent, and shortest words that separate the others.

use rustc_hash::FxHashMap;

use super::{Id, Input, Kind, Machine, State, Word};

/// The record of Moore's partition refinement.
///
/// A leaf is a class of equivalent states. An inner block has a word that separates any two states
/// under different children, and no shorter word does.
#[derive(Debug)]
pub struct SplittingTree {
    blocks: Vec<Block>,
    leaves: Vec<usize>,
}

#[derive(Debug)]
struct Block {
    parent: usize,
    depth: usize,
    separator: Separator,
}

/// A word, shared with the block whose separator is its suffix.
#[derive(Clone, Copy, Debug)]
enum Separator {
    Empty,
    Input(Input),
    Before(Input, usize),
}

/// A leaf with more than one state.
type Open = (usize, Vec<State>);

impl SplittingTree {
    /// Refines the states of `machine`. Each round takes time linear in the transitions of the
    /// states that are not yet alone, and there is a round for each letter of the longest separator.
    pub fn new(machine: &Machine) -> Self {
        let root = Block { parent: 0, depth: 0, separator: Separator::Empty };
        let mut tree = Self { blocks: vec![root], leaves: vec![0; machine.len()] };
        let mut open = vec![(0, machine.states().collect())];
        if machine.kind() == Kind::Mealy {
            for a in machine.inputs() {
                for block in std::mem::take(&mut open) {
                    let output = |q| machine.output(q, a).index();
                    open.extend(tree.split(block, Separator::Input(a), output));
                }
            }
        } else {
            open = tree.split(open.remove(0), Separator::Empty, |q| machine.label(q).index());
        }
        loop {
            let known = tree.blocks.len();
            for a in machine.inputs() {
                open = tree.split_by_targets(machine, a, open, known);
            }
            if tree.blocks.len() == known {
                return tree;
            }
        }
    }

    /// Splits blocks until `input` takes each into one of the first `known` blocks that was a leaf.
    /// Ignoring newer blocks keeps the separators shortest.
    fn split_by_targets(
        &mut self,
        machine: &Machine,
        input: Input,
        mut pending: Vec<Open>,
        known: usize,
    ) -> Vec<Open> {
        let mut stable = Vec::new();
        while let Some(block) = pending.pop() {
            let leaf = |q| {
                let mut leaf = self.class(machine.target(q, input));
                while leaf >= known {
                    leaf = self.blocks[leaf].parent;
                }
                leaf
            };
            let first = leaf(block.1[0]);
            if block.1.iter().all(|&q| leaf(q) == first) {
                stable.push(block);
                continue;
            }
            let leaves: Vec<usize> = block.1.iter().map(|&q| leaf(q)).collect();
            let mut branches: FxHashMap<usize, usize> = leaves.iter().map(|&b| (b, b)).collect();
            let top = branches.keys().fold(first, |top, &b| self.ancestor(top, b));
            for branch in branches.values_mut() {
                while self.blocks[*branch].parent != top {
                    *branch = self.blocks[*branch].parent;
                }
            }
            let mut keys = leaves.iter().map(|leaf| branches[leaf]);
            let key = |_| keys.next().expect("one for each state");
            pending.extend(self.split(block, Separator::Before(input, top), key));
        }
        stable
    }

    /// Gives `block` a child for each key, unless all are equal. Returns the leaves left open.
    fn split(
        &mut self,
        (block, states): Open,
        separator: Separator,
        mut key: impl FnMut(State) -> usize,
    ) -> Vec<Open> {
        // Groups stay in the order of their first states, whatever the outputs are called.
        let mut groups = indexmap::IndexMap::<_, Vec<_>, rustc_hash::FxBuildHasher>::default();
        for &q in &states {
            groups.entry(key(q)).or_default().push(q);
        }
        if groups.len() == 1 {
            return vec![(block, states)];
        }
        self.blocks[block].separator = separator;
        let depth = self.blocks[block].depth + 1;
        let mut open = Vec::new();
        for group in groups.into_values() {
            let child = self.blocks.len();
            self.blocks.push(Block { parent: block, depth, separator: Separator::Empty });
            for q in &group {
                self.leaves[q.index()] = child;
            }
            if group.len() > 1 {
                open.push((child, group));
            }
        }
        open
    }

    fn ancestor(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if self.blocks[a].depth < self.blocks[b].depth {
                std::mem::swap(&mut a, &mut b);
            }
            a = self.blocks[a].parent;
        }
        a
    }

    fn word(&self, mut block: usize) -> Word {
        let mut word = Word::new();
        loop {
            match self.blocks[block].separator {
                Separator::Empty => return word,
                Separator::Input(a) => {
                    word.push(a);
                    return word;
                }
                Separator::Before(a, rest) => {
                    word.push(a);
                    block = rest;
                }
            }
        }
    }

    /// A number that exactly the equivalent states share.
    pub fn class(&self, state: State) -> usize {
        self.leaves[state.index()]
    }

    /// A shortest word whose last output differs between two states.
    pub fn separator(&self, p: State, q: State) -> Option<Word> {
        let (p, q) = (self.class(p), self.class(q));
        (p != q).then(|| self.word(self.ancestor(p, q)))
    }

    /// Words that together separate `state` from all others, those for its nearest relatives first.
    /// The identifiers are harmonised: any two states share a word that separates them.
    pub fn identifier(&self, state: State) -> Vec<Word> {
        let parent = |&block: &usize| (block != 0).then(|| self.blocks[block].parent);
        let ancestors = std::iter::successors(parent(&self.class(state)), parent);
        ancestors.map(|block| self.word(block)).collect()
    }
}
