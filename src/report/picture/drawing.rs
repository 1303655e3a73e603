//! What a picture shows: boxes and arrows, each with lines of text.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::automata::{Kind, Output};
use crate::check::{Change, Changes};
use crate::format::Document;

/// Up to so many states, a picture of changes shows the unchanged ones too.
const WHOLE_MODEL: usize = 24;

pub struct Drawing<'a> {
    /// By their names.
    pub states: IndexMap<&'a str, Node<'a>>,
    /// By their source, their target and what happened to them.
    pub arrows: IndexMap<(usize, usize, Option<Change>), Vec<Line<'a>>>,
    /// Whether it is a picture of changes.
    pub is_diff: bool,
    /// How many states are left out.
    pub hidden: usize,
}

#[derive(Default)]
pub struct Node<'a> {
    pub initial: bool,
    pub accepting: bool,
    pub is_sink: bool,
    pub output: Option<&'a str>,
    pub change: Option<Change>,
    /// The transitions that have no arrow: self-loops, and the *other* ones.
    pub lines: Vec<Line<'a>>,
}

/// Transitions that differ in their input alone.
pub struct Line<'a> {
    /// None stands for all that the state has no other line for.
    pub inputs: Vec<&'a str>,
    pub output: Option<&'a str>,
    pub target: &'a str,
    pub change: Option<Change>,
    /// The output before a change that left the target as it was.
    pub was: Option<&'a str>,
}

impl<'a> Drawing<'a> {
    pub fn new(document: &'a Document, changes: Option<&'a Changes>) -> Self {
        let mut drawing = Self {
            states: IndexMap::new(),
            arrows: IndexMap::new(),
            is_diff: changes.is_some(),
            hidden: 0,
        };
        let shown = changes.filter(|_| document.state_names.len() > WHOLE_MODEL).map(neighbourhood);
        drawing.add_states(document, changes, shown.as_ref());
        let mut sinks: HashSet<&str> = document.state_names.iter().map(String::as_str).collect();
        for (source, .., target) in document.transitions() {
            if source != target {
                sinks.remove(document.name(source));
            }
        }
        for (name, node) in &mut drawing.states {
            node.is_sink = sinks.contains(name);
        }
        // In an NFA an input can be on no edge, or on several, so "other" would say too little.
        let can_fold = shown.is_none() && document.model.automaton.kind() != Kind::Rfsa;
        for (source, mut lines) in drawing.lines(document, changes) {
            let is_dull = |line: &&mut Line| {
                let goes_nowhere = line.target == source || sinks.contains(line.target);
                can_fold && goes_nowhere && line.change.is_none() && line.inputs.len() > 1
            };
            if let Some(line) = lines
                .iter_mut()
                .filter(is_dull)
                .max_by_key(|line| (line.inputs.len(), line.target != source))
            {
                line.inputs.clear();
            }
            lines.sort_by_key(|line| line.inputs.is_empty());
            lines.into_iter().for_each(|line| drawing.place(source, line));
        }
        drawing
    }

    /// All lines, inside states and on arrows.
    pub fn all_lines(&self) -> impl Iterator<Item = &Line<'a>> + Clone {
        let inside = self.states.values().flat_map(|node| &node.lines);
        inside.chain(self.arrows.values().flatten())
    }

    fn add_states(
        &mut self,
        document: &'a Document,
        changes: Option<&'a Changes>,
        shown: Option<&HashSet<&str>>,
    ) {
        let kind = document.model.automaton.kind();
        let initial: HashSet<_> = document.initial().into_iter().collect();
        for (q, label) in document.states() {
            if shown.is_some_and(|shown| !shown.contains(document.name(q))) {
                self.hidden += 1;
                continue;
            }
            let node = Node {
                initial: initial.contains(&q),
                accepting: kind.is_acceptor() && label == Output::ACCEPT,
                output: (kind == Kind::Moore).then(|| document.model.outputs.name(label)),
                ..Node::default()
            };
            self.states.insert(document.name(q), node);
        }
        for state in changes.iter().flat_map(|changes| &changes.states) {
            let removed = || Node {
                accepting: kind.is_acceptor() && state.old.as_deref() == Some("accept"),
                output: state.old.as_deref().filter(|_| kind == Kind::Moore),
                ..Node::default()
            };
            self.states.entry(&state.state).or_insert_with(removed).change = Some(state.change);
        }
    }

    /// The lines that leave each state that is shown. A redirected transition has two.
    fn lines(
        &self,
        document: &'a Document,
        changes: Option<&'a Changes>,
    ) -> IndexMap<&'a str, Vec<Line<'a>>> {
        let model = &document.model;
        let is_mealy = model.automaton.kind() == Kind::Mealy;
        let changes = changes.map_or(&[][..], |changes| &changes.transitions);
        let changed: HashMap<_, _> = changes.iter().map(|t| ((&*t.state, &*t.input), t)).collect();
        let mut groups: IndexMap<_, Vec<&str>> = IndexMap::new();
        for (q, a, output, target) in document.transitions() {
            let (source, input) = (document.name(q), model.inputs.name(a));
            let target = document.name(target);
            if self.states.contains_key(source) && self.states.contains_key(target) {
                let change = changed.get(&(source, input));
                let old = change.and_then(|t| t.old.as_ref()).filter(|old| old.target == target);
                let was = old.and_then(|old| old.output.as_deref());
                let output = is_mealy.then(|| model.outputs.name(output));
                let key = (source, output, target, change.map(|t| t.change), was);
                groups.entry(key).or_default().push(input);
            }
        }
        for t in changes {
            let new_target = t.new.as_ref().map(|new| &new.target);
            if let Some(old) = t.old.as_ref().filter(|old| Some(&old.target) != new_target) {
                let (output, change) = (old.output.as_deref(), Some(Change::Removed));
                let key = (&*t.state, output, &*old.target, change, None);
                groups.entry(key).or_default().push(&t.input);
            }
        }
        let mut lines: IndexMap<_, Vec<_>> = IndexMap::new();
        for ((source, output, target, change, was), inputs) in groups {
            lines.entry(source).or_default().push(Line { inputs, output, target, change, was });
        }
        lines
    }

    fn place(&mut self, source: &'a str, line: Line<'a>) {
        let [from, to] = [source, line.target].map(|name| {
            let entry = self.states.entry(name);
            let index = entry.index();
            entry.or_default();
            index
        });
        match from == to || line.inputs.is_empty() {
            true => self.states[from].lines.push(line),
            false => self.arrows.entry((from, to, line.change)).or_default().push(line),
        }
    }
}

/// The states that changed, and those at the ends of a changed transition.
fn neighbourhood(changes: &Changes) -> HashSet<&str> {
    let ends = changes.transitions.iter().flat_map(|t| {
        let targets = t.old.iter().chain(&t.new).map(|way| &way.target);
        targets.chain([&t.state])
    });
    let states = changes.states.iter().map(|state| &state.state);
    ends.chain(states).chain(&changes.initial).map(String::as_str).collect()
}
