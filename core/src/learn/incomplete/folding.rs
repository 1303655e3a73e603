//! The observation tree as it is folded into a DFA, in the red-blue manner, with undo.
//!
//! *Red* nodes are states. Their children that are not red are *blue*, and each is the root of a
//! tree. A blue node is either promoted to red, or merged into a red one.

use fixedbitset::FixedBitSet;

use crate::automata::{Id, Input, Kind, Machine, Output, State};
use crate::traces::{Node, Tree};

/// The root is nobody's child or sibling, so a link to it means "none".
const NO_LINK: Node = Node::ROOT;

/// A node, and the edge that leads to it in the tree.
#[derive(Clone, Copy)]
struct Entry {
    child: Node,
    /// As in the tree, siblings form a digital search tree, so any alphabet fits.
    siblings: [Node; 2],
    /// Where the edge leads: to this node, until that is merged.
    target: Node,
    label: Output,
    /// The labelled words that pass through here.
    weight: u32,
    input: Input,
    red: bool,
}

/// A merge that contradicts no label.
#[derive(Clone, Copy)]
pub(super) struct Merge {
    pub blue: Node,
    pub red: Node,
    /// How many labels it finds equal.
    pub evidence: u32,
}

/// A moment that a [`Folding`] can return to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    trail: usize,
    reds: usize,
    failures: usize,
}

pub(super) struct Folding {
    inputs: usize,
    entries: Vec<Entry>,
    reds: Vec<Node>,
    /// For each blue node, the places in `reds` that it cannot be merged into. Further merges only
    /// add labels, so a failure lasts until what came before it is undone.
    failed: Vec<FixedBitSet>,
    /// Overwritten entries, and recorded failures, oldest first.
    trail: Vec<(Node, Entry)>,
    failures: Vec<(Node, usize)>,
    /// Scratch space: edges, each with its siblings, that have yet to be put under a node.
    pending: Vec<(Node, Node)>,
    steps: usize,
}

impl Folding {
    /// The part of the tree that leads to verdicts. `reds` starts with the root, has parents before
    /// their children, and holds no two nodes that could share a state.
    pub fn new(tree: &Tree, inputs: usize, reds: &[Node]) -> Self {
        let entry = |node| Entry {
            child: NO_LINK,
            siblings: [NO_LINK; 2],
            target: node,
            label: tree.output(node),
            weight: tree.output(node).is_definite().into(),
            input: tree.parent(node).unwrap_or_default().1,
            red: false,
        };
        let mut folding = Self {
            inputs,
            entries: Node::range(tree.len()).map(entry).collect(),
            reds: Vec::new(),
            failed: vec![FixedBitSet::new(); tree.len()],
            trail: Vec::new(),
            failures: Vec::new(),
            pending: Vec::new(),
            steps: tree.len(),
        };
        for node in Node::range(tree.len()).rev() {
            let weight = folding.weight(node);
            if let Some((parent, _)) = tree.parent(node).filter(|_| weight > 0) {
                folding.entries[parent.index()].weight += weight;
                folding.find_or_attach(parent, node);
                folding.trail.clear();
            }
        }
        reds.iter().for_each(|&red| folding.promote(red));
        folding
    }

    /// The number of red nodes.
    pub fn states(&self) -> usize {
        self.reds.len()
    }

    /// The labelled words that pass through a blue node.
    pub fn weight(&self, node: Node) -> u32 {
        self.entries[node.index()].weight
    }

    /// The steps taken since the last call.
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    /// Lists the `most` heaviest blue nodes, heaviest first.
    pub fn blues(&mut self, most: usize, blues: &mut Vec<Node>) {
        blues.clear();
        self.reds.iter().for_each(|&red| self.push_edges(red, blues));
        self.steps += blues.len();
        blues.retain(|&edge| !self.entries[self.entries[edge.index()].target.index()].red);
        let order = |&blue: &Node| (std::cmp::Reverse(self.weight(blue)), blue);
        if blues.len() > most {
            blues.select_nth_unstable_by_key(most, order);
            blues.truncate(most);
        }
        blues.sort_unstable_by_key(order);
    }

    /// Lists the merges that are possible for a blue node.
    pub fn merges(&mut self, blue: Node, merges: &mut Vec<Merge>) {
        merges.clear();
        self.failed[blue.index()].grow(self.reds.len());
        self.steps += self.reds.len() / 8;
        for place in 0..self.reds.len() {
            if self.failed[blue.index()].contains(place) {
                continue;
            }
            let (red, trail) = (self.reds[place], self.trail.len());
            match self.fold::<false>(blue, red) {
                Some(evidence) => merges.push(Merge { blue, red, evidence }),
                None => {
                    self.failed[blue.index()].insert(place);
                    self.failures.push((blue, place));
                }
            }
            self.restore(trail);
        }
    }

    /// Makes a merge that [`Self::merges`] has listed.
    pub fn merge(&mut self, merge: Merge) {
        self.fold::<true>(merge.blue, merge.red);
    }

    /// Makes a blue node red.
    pub fn promote(&mut self, blue: Node) {
        self.edit(blue).red = true;
        self.reds.push(blue);
    }

    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), reds: self.reds.len(), failures: self.failures.len() }
    }

    /// Takes back everything since the mark.
    pub fn undo(&mut self, mark: Mark) {
        self.restore(mark.trail);
        self.reds.truncate(mark.reds);
        for (blue, place) in self.failures.drain(mark.failures..) {
            self.failed[blue.index()].remove(place);
        }
    }

    /// The DFA, once no blue node is left. Where no word has a say, states reject and inputs loop.
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::new(Kind::Dfa, self.inputs);
        let mut add = |red: &Node| {
            let accepts = self.entries[red.index()].label == Output::ACCEPT;
            (*red, machine.add_state(Output::verdict(accepts)))
        };
        let states: rustc_hash::FxHashMap<Node, State> = self.reds.iter().map(&mut add).collect();
        for red in &self.reds {
            let mut edges = Vec::new();
            self.push_edges(*red, &mut edges);
            for edge in edges {
                let Entry { input, target, .. } = self.entries[edge.index()];
                machine.set_target(states[red], input, states[&target]);
            }
        }
        machine
    }

    /// Redirects the edge into `blue` to `red`, and folds the tree below it onto what is there.
    /// Returns the evidence, or `None` at the first contradiction. Trials need not `WEIGH`.
    #[inline(always)]
    fn fold<const WEIGH: bool>(&mut self, blue: Node, red: Node) -> Option<u32> {
        self.pending.clear();
        self.edit(blue).target = red;
        let mut evidence = self.absorb::<WEIGH>(red, blue)?;
        let mut next = 0;
        // Breadth first, since labels are densest near the top.
        while let Some(&(node, edge)) = self.pending.get(next) {
            next += 1;
            for sibling in self.entries[edge.index()].siblings {
                if sibling != NO_LINK {
                    self.pending.push((node, sibling));
                }
            }
            if let Some(twin) = self.find_or_attach(node, edge) {
                evidence += self.absorb::<WEIGH>(twin, edge)?;
            }
        }
        Some(evidence)
    }

    /// Gives `node` the label of `other`, and leaves its children pending.
    #[inline(always)]
    fn absorb<const WEIGH: bool>(&mut self, node: Node, other: Node) -> Option<u32> {
        self.steps += 1;
        let Entry { label, child, weight, .. } = self.entries[other.index()];
        let own = self.entries[node.index()].label;
        if own.contradicts(label) {
            return None;
        }
        if !own.is_definite() && label.is_definite() {
            self.edit(node).label = label;
        }
        if WEIGH && !self.entries[node.index()].red {
            self.edit(node).weight += weight;
        }
        if child != NO_LINK {
            self.pending.push((node, child));
        }
        Some((own.is_definite() && label.is_definite()).into())
    }

    /// Where `node` goes on the input of `edge`. If nowhere, `edge` becomes its child.
    #[inline(always)]
    fn find_or_attach(&mut self, node: Node, edge: Node) -> Option<Node> {
        let input = self.entries[edge.index()].input;
        let (mut next, mut bits) = (self.entries[node.index()].child, input.index());
        if next == NO_LINK {
            self.edit(node).child = edge;
        }
        while next != NO_LINK {
            let entry = &self.entries[next.index()];
            if entry.input == input {
                return Some(entry.target);
            }
            let sibling = entry.siblings[bits & 1];
            if sibling == NO_LINK {
                self.edit(next).siblings[bits & 1] = edge;
            }
            (next, bits) = (sibling, bits >> 1);
        }
        if self.entries[edge.index()].siblings != [NO_LINK; 2] {
            self.edit(edge).siblings = [NO_LINK; 2];
        }
        None
    }

    fn push_edges(&self, node: Node, edges: &mut Vec<Node>) {
        let is_link = |&link: &Node| link != NO_LINK;
        let mut next = edges.len();
        edges.extend(Some(self.entries[node.index()].child).filter(is_link));
        while let Some(edge) = edges.get(next) {
            edges.extend(self.entries[edge.index()].siblings.into_iter().filter(is_link));
            next += 1;
        }
    }

    #[inline(always)]
    fn edit(&mut self, node: Node) -> &mut Entry {
        let entry = &mut self.entries[node.index()];
        self.trail.push((node, *entry));
        entry
    }

    #[inline(always)]
    fn restore(&mut self, length: usize) {
        for (node, entry) in self.trail.drain(length..).rev() {
            self.entries[node.index()] = entry;
        }
    }
}
