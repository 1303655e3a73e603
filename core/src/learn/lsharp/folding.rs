//! The observation tree, folded onto the states found so far.

use crate::automata::{Id, Input, Kind, Machine, Output, State, id};
use crate::traces::{Node, Tree};

id! {
    /// A state and an input, in row-major order.
    Transition(u32)
}

/// A partial hypothesis, and what each node of the tree says about it.
///
/// A node is *folded* onto a state if the hypothesis has a path for its word. Its children are then
/// *evidence* for that state's transitions. So one long trace speaks about every transition on its
/// way. Only the *direct* evidence, the child of the state's own node, is sure to be rightly placed.
pub(super) struct Folding {
    pub kind: Kind,
    pub inputs: usize,
    /// Each state's node. They are pairwise apart, and each but the root is a child of another.
    basis: Vec<Node>,
    targets: Vec<Option<State>>,
    /// The output of each transition's first evidence.
    outputs: Vec<Output>,
    /// Whether that output comes from an old model instead, until direct evidence replaces it.
    assumed: Vec<bool>,
    /// The direct evidence, if there is any, comes first.
    evidence: Vec<Vec<Node>>,
    places: Vec<Place>,
    /// How many of the tree's late answers have been seen.
    answered_late: usize,
    /// Transitions whose evidence may have different outputs.
    conflicts: Vec<Transition>,
    /// Transitions that lost the output on which their candidates were chosen.
    pub unsettled: Vec<Transition>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    state: Option<State>,
    /// The node's position in its transition's evidence, if its parent is folded.
    slot: u32,
}

/// Where the system would be if a transition had some target: in a state of the hypothesis, or,
/// past a transition that has none, at that one's evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Cursor {
    State(State),
    Node(Node),
}

impl Folding {
    pub fn new(kind: Kind, inputs: usize) -> Self {
        let mut folding = Self {
            kind,
            inputs,
            basis: Vec::new(),
            targets: Vec::new(),
            outputs: Vec::new(),
            assumed: Vec::new(),
            evidence: Vec::new(),
            places: vec![Place { state: Some(State::INITIAL), slot: 0 }],
            answered_late: 0,
            conflicts: Vec::new(),
            unsettled: Vec::new(),
        };
        folding.add_state(Node::ROOT);
        folding
    }

    pub fn add_state(&mut self, node: Node) -> State {
        self.basis.push(node);
        let transitions = self.basis.len() * self.inputs;
        self.targets.resize(transitions, None);
        self.outputs.resize(transitions, Output::NONE);
        self.assumed.resize(transitions, false);
        self.evidence.resize_with(transitions, Vec::new);
        State::new(self.basis.len() - 1)
    }

    pub fn states(&self) -> usize {
        self.basis.len()
    }

    pub fn node(&self, state: State) -> Node {
        self.basis[state.index()]
    }

    /// Whether states have outputs of their own.
    pub fn has_labels(&self) -> bool {
        self.kind != Kind::Mealy
    }

    #[inline]
    pub fn transition(&self, state: State, input: Input) -> Transition {
        Transition::new(state.index() * self.inputs + input.index())
    }

    pub fn source(&self, t: Transition) -> (State, Input) {
        (State::new(t.index() / self.inputs), Input::new(t.index() % self.inputs))
    }

    #[inline]
    pub fn target(&self, t: Transition) -> Option<State> {
        self.targets[t.index()]
    }

    #[inline]
    pub fn output(&self, t: Transition) -> Output {
        self.outputs[t.index()]
    }

    pub fn evidence(&self, t: Transition) -> &[Node] {
        &self.evidence[t.index()]
    }

    /// The child of the source's own node.
    pub fn direct(&self, tree: &Tree, t: Transition) -> Option<Node> {
        let own = |&node: &Node| {
            tree.parent(node).is_some_and(|(parent, _)| parent == self.node(self.source(t).0))
        };
        self.evidence(t).first().copied().filter(own)
    }

    /// The state onto which a node is folded.
    pub fn state(&self, node: Node) -> Option<State> {
        self.places[node.index()].state
    }

    /// The transition for which a node is evidence.
    pub fn witnessed(&self, tree: &Tree, node: Node) -> Option<Transition> {
        let (parent, input) = tree.parent(node)?;
        Some(self.transition(self.state(parent)?, input))
    }

    /// The output that an input is known to give at a cursor, and the cursor after it.
    #[inline]
    pub fn step(&self, tree: &Tree, cursor: Cursor, input: Input) -> Option<(Output, Cursor)> {
        match cursor {
            Cursor::Node(node) => {
                let child =
                    tree.child(node, input).filter(|&child| tree.output(child).is_definite())?;
                Some((tree.output(child), Cursor::Node(child)))
            }
            Cursor::State(state) => {
                let t = self.transition(state, input);
                let output = Some(self.output(t)).filter(|output| output.is_definite())?;
                Some((
                    output,
                    self.target(t).map_or_else(|| Cursor::Node(self.evidence(t)[0]), Cursor::State),
                ))
            }
        }
    }

    /// Folds the nodes that were added to the tree.
    pub fn absorb(&mut self, tree: &Tree) {
        for (parent, input, node) in tree.edges(self.places.len()) {
            self.places.push(Place::default());
            if let Some(state) = self.state(parent) {
                let t = self.transition(state, input);
                self.attach(tree, t, node);
                self.places[node.index()].state = self.target(t);
            }
        }
        for &node in &tree.answered_late()[self.answered_late..] {
            if let Some(t) = self.witnessed(tree, node) {
                self.detach(tree, t, node);
                self.attach(tree, t, node);
            }
        }
        self.answered_late = tree.answered_late().len();
    }

    /// Redirects a transition, and folds again what lies below its evidence.
    pub fn set_target(&mut self, tree: &Tree, t: Transition, target: Option<State>) {
        if std::mem::replace(&mut self.targets[t.index()], target) == target {
            return;
        }
        let mut pending = self.evidence(t).to_vec();
        // Upper nodes first, so that none is moved twice.
        pending.sort_unstable_by(|a, b| b.cmp(a));
        let mut touched = Vec::new();
        while let Some(node) = pending.pop() {
            let new = self.witnessed(tree, node).and_then(|t| self.target(t));
            let old = std::mem::replace(&mut self.places[node.index()].state, new);
            if old == new {
                continue;
            }
            for (input, child) in tree.children(node) {
                if let Some(old) = old {
                    let t = self.transition(old, input);
                    touched.push((t, self.output(t)));
                    self.detach(tree, t, child);
                }
                if let Some(new) = new {
                    self.attach(tree, self.transition(new, input), child);
                }
                pending.push(child);
            }
        }
        touched.retain(|&(t, before)| self.output(t) != before);
        self.unsettled.extend(touched.into_iter().map(|(t, _)| t));
    }

    fn attach(&mut self, tree: &Tree, t: Transition, node: Node) {
        let (output, known) = (tree.output(node), self.output(t));
        let direct =
            tree.parent(node).is_some_and(|(parent, _)| parent == self.node(self.source(t).0));
        let evidence = &mut self.evidence[t.index()];
        let last = evidence.len();
        evidence.push(node);
        self.places[node.index()].slot = last as u32;
        // A prefix that a whole-word system has yet to answer is evidence with no output.
        if output.is_definite() && (direct || !known.is_definite()) {
            evidence.swap(0, last);
            self.places[evidence[last].index()].slot = last as u32;
            self.places[node.index()].slot = 0;
            self.outputs[t.index()] = output;
            self.assumed[t.index()] = false;
            if output.contradicts(known) {
                self.unsettled.push(t);
            }
        }
        if output.is_definite()
            && output != known
            && (last > 0 || self.assumed[t.index()])
            && self.conflicts.last() != Some(&t)
        {
            self.conflicts.push(t);
        }
    }

    fn detach(&mut self, tree: &Tree, t: Transition, node: Node) {
        let (evidence, slot) = (&mut self.evidence[t.index()], self.places[node.index()].slot);
        evidence.swap_remove(slot as usize);
        if let Some(moved) = evidence.get(slot as usize) {
            self.places[moved.index()].slot = slot;
        }
        if slot == 0 && !self.assumed[t.index()] {
            self.forget(tree, t);
        }
    }

    /// Gives a transition an output and a target for which there need be no evidence.
    pub fn assume(&mut self, tree: &Tree, t: Transition, output: Output, target: State) {
        if self.evidence(t).is_empty() {
            (self.outputs[t.index()], self.assumed[t.index()]) = (output, true);
        } else if self.output(t) != output {
            self.unsettled.push(t);
        }
        self.set_target(tree, t, Some(target));
    }

    /// Makes a transition's output that of its first evidence.
    pub fn forget(&mut self, tree: &Tree, t: Transition) {
        self.outputs[t.index()] =
            self.evidence(t).first().map_or(Output::NONE, |&first| tree.output(first));
        if std::mem::take(&mut self.assumed[t.index()]) {
            self.conflicts.push(t);
        }
    }

    /// A node that is folded onto a transition with another output, if there is one.
    pub fn conflict(&mut self, tree: &Tree) -> Option<Node> {
        while let Some(&t) = self.conflicts.last() {
            let differs = |&node: &Node| tree.output(node).contradicts(self.output(t));
            if let Some(node) = self.evidence(t).iter().copied().filter(differs).min() {
                return Some(node);
            }
            self.conflicts.retain(|&other| other != t);
        }
        None
    }

    /// The hypothesis. A transition that has no target yet loops.
    pub fn machine(&self, tree: &Tree) -> Machine {
        let mut machine = Machine::new(self.kind, self.inputs);
        for &node in &self.basis {
            let state = machine.add_state(tree.output(node));
            for input in machine.inputs() {
                let t = self.transition(state, input);
                machine.set_target(state, input, self.target(t).unwrap_or(state));
                machine.set_output(state, input, self.output(t));
            }
        }
        machine
    }
}
