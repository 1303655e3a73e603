//! Finds a shortest bad word, by a breadth-first search of a machine's product with a monitor.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::pattern::{Letter, Matcher};
use crate::automata::{Id, Input, Kind, Machine, Output, State, Word};
use crate::format::Document;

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

    fn after_reset(&self, machine: &Machine) -> bool {
        let inside = self.after.is_none();
        reset(machine).map_or(inside, |letter| self.next(inside, letter))
    }

    /// A shortest word whose last step is bad, given whether it lies inside the scope.
    pub fn search(&self, machine: &Machine, is_bad: impl Fn(bool, Letter) -> bool) -> Option<Word> {
        if reset(machine).is_some_and(|letter| is_bad(self.after.is_none(), letter)) {
            return Some(Word::new());
        }
        let next = |(inside, _), letter| [(self.next(inside, letter), is_bad(inside, letter))];
        let start = (self.after_reset(machine), false);
        search(machine, [start], next, |_, (_, broken)| broken)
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

fn reset(machine: &Machine) -> Option<Letter> {
    (machine.kind() != Kind::Mealy).then(|| (None, machine.label(State::INITIAL)))
}

/// A shortest word whose trace the document accepts. Its letter `other` has no matcher.
pub(super) fn search_forbidden(
    machine: &Machine,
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
    search(machine, document.initial(), next, |_, q| accepting[q.index()])
}

/// A shortest word that takes the machine and a nondeterministic monitor to a bad pair of states.
fn search<M: Copy + Eq + std::hash::Hash, Next: IntoIterator<Item = M>>(
    machine: &Machine,
    starts: impl IntoIterator<Item = M>,
    next: impl Fn(M, Letter) -> Next,
    is_bad: impl Fn(State, M) -> bool,
) -> Option<Word> {
    // Each pair, with the pair and the input that led to it.
    let mut pairs: IndexMap<_, Option<(usize, Input)>, FxBuildHasher> =
        (starts.into_iter().map(|m| ((State::INITIAL, m), None))).collect();
    let mut index = 0;
    while let Some((&(q, monitor), &parent)) = pairs.get_index(index) {
        if is_bad(q, monitor) {
            let steps = std::iter::successors(parent, |&(index, _)| pairs[index]);
            let mut word: Word = steps.map(|(_, a)| a).collect();
            word.reverse();
            return Some(word);
        }
        for a in machine.inputs() {
            for monitor in next(monitor, (Some(a), machine.output(q, a))) {
                let pair = (machine.target(q, a), monitor);
                pairs.entry(pair).or_insert(Some((index, a)));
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
