//! Finds a shortest bad word, by a breadth-first search of a machine or of traces beside a monitor.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::pattern::{Letter, Matcher};
use crate::automata::{Id, Input, Kind, Machine, Output, State, Word};
use crate::format::Document;
use crate::traces::{Node, Tree};

/// Traces, as paths from a start: those of a model, or those that were seen.
pub(super) trait Graph {
    type Vertex: Copy + Default + Eq + std::hash::Hash;

    /// The answer to the reset, if it has one.
    fn reset(&self) -> Option<Letter>;

    fn steps(&self, from: Self::Vertex) -> impl Iterator<Item = (Input, Output, Self::Vertex)>;
}

impl Graph for Machine {
    type Vertex = State;

    fn reset(&self) -> Option<Letter> {
        (self.kind() != Kind::Mealy).then(|| (None, self.label(State::INITIAL)))
    }

    fn steps(&self, q: State) -> impl Iterator<Item = (Input, Output, State)> {
        self.inputs().map(move |a| (a, self.output(q, a), self.target(q, a)))
    }
}

impl Graph for Tree {
    type Vertex = Node;

    fn reset(&self) -> Option<Letter> {
        Some((None, self.output(Node::ROOT))).filter(|letter| letter.1.is_definite())
    }

    fn steps(&self, node: Node) -> impl Iterator<Item = (Input, Output, Node)> {
        let steps = self.children(node).map(|(a, child)| (a, self.output(child), child));
        steps.filter(|step| step.1.is_definite())
    }
}

/// The part of a trace that lies after `after` and before `until`.
pub(super) struct Scope {
    pub after: Option<Matcher>,
    pub until: Option<Matcher>,
}

impl Scope {
    fn next(&self, inside: bool, letter: Letter) -> bool {
        let is = |event: &Option<Matcher>| event.as_ref().is_some_and(|e| e.matches(letter));
        is(&self.after) || inside && !is(&self.until)
    }

    fn after_reset(&self, graph: &impl Graph) -> bool {
        let inside = self.after.is_none();
        graph.reset().map_or(inside, |letter| self.next(inside, letter))
    }

    /// A shortest word whose last step is bad, given whether it lies inside the scope.
    pub fn search(
        &self,
        graph: &impl Graph,
        is_bad: impl Fn(bool, Letter) -> bool,
    ) -> Option<Word> {
        if graph.reset().is_some_and(|letter| is_bad(self.after.is_none(), letter)) {
            return Some(Word::new());
        }
        let next = |(inside, _), letter| [(self.next(inside, letter), is_bad(inside, letter))];
        let start = (self.after_reset(graph), false);
        search(graph, [start], next, |_, (_, broken)| broken)
    }

    /// A shortest word that ends inside the scope, and from where no word leads to the event.
    pub fn dead_end(&self, machine: &Machine, event: &Matcher) -> Option<Word> {
        let hopeful = can_reach(machine, event);
        let next = |inside, letter| [self.next(inside, letter)];
        search(machine, [self.after_reset(machine)], next, |q, inside| {
            inside && !hopeful[q.index()]
        })
    }
}

/// A shortest word whose trace the document accepts. Its letter `other` has no matcher.
pub(super) fn search_forbidden(
    graph: &impl Graph,
    document: &Document,
    letters: &[Option<Matcher>],
) -> Option<Word> {
    let mut edges = vec![Vec::new(); document.state_names.len()];
    for (source, letter, _, target) in document.transitions() {
        if document.name(target) != Document::SINK {
            edges[source.index()].push((letters[letter.index()].as_ref(), target));
        }
    }
    let next = |state: State, letter| {
        let edges = edges[state.index()].iter();
        let is_named = |event: Option<&Matcher>| event.is_some_and(|event| event.matches(letter));
        let is_other = !edges.clone().any(|edge| is_named(edge.0));
        let taken = edges.filter(move |edge| edge.0.map_or(is_other, |e| e.matches(letter)));
        taken.map(|edge| edge.1)
    };
    let accepting: Vec<bool> = document.states().map(|q| q.1 == Output::ACCEPT).collect();
    search(graph, document.initial(), next, |_, q| accepting[q.index()])
}

/// A shortest word that takes the graph and a nondeterministic monitor to a bad pair of states.
fn search<G: Graph, M: Copy + Eq + std::hash::Hash, Next: IntoIterator<Item = M>>(
    graph: &G,
    starts: impl IntoIterator<Item = M>,
    next: impl Fn(M, Letter) -> Next,
    is_bad: impl Fn(G::Vertex, M) -> bool,
) -> Option<Word> {
    // Each pair, with the pair and the input that led to it.
    let mut pairs: IndexMap<_, Option<(usize, Input)>, FxBuildHasher> =
        (starts.into_iter().map(|m| ((G::Vertex::default(), m), None))).collect();
    let mut index = 0;
    while let Some((&(q, monitor), &parent)) = pairs.get_index(index) {
        if is_bad(q, monitor) {
            let steps = std::iter::successors(parent, |&(index, _)| pairs[index]);
            let mut word: Word = steps.map(|(_, a)| a).collect();
            word.reverse();
            return Some(word);
        }
        for (a, output, target) in graph.steps(q) {
            for monitor in next(monitor, (Some(a), output)) {
                pairs.entry((target, monitor)).or_insert(Some((index, a)));
            }
        }
        index += 1;
    }
    None
}

/// For each state, whether some word from it ends in the event.
fn can_reach(machine: &Machine, event: &Matcher) -> Vec<bool> {
    let mut sources = vec![Vec::new(); machine.len()];
    let mut pending = Vec::new();
    for q in machine.states() {
        for a in machine.inputs() {
            sources[machine.target(q, a).index()].push(q);
            if event.matches((Some(a), machine.output(q, a))) {
                pending.push(q);
            }
        }
    }
    let mut hopeful = vec![false; machine.len()];
    while let Some(q) = pending.pop() {
        if !std::mem::replace(&mut hopeful[q.index()], true) {
            pending.append(&mut sources[q.index()]);
        }
    }
    hopeful
}
