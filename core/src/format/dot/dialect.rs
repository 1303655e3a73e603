//! What the nodes and edges of a graph mean, in the dialects that tools and people write.
//!
//! A file that declares its kind, as myhill's own do, is read literally: each edge is one
//! transition, and a label is cut at its first separator. The rest is for other files.

use std::borrow::Cow;

use super::parser::{Edge, Graph, Look, Node, Shape};
use super::{flexfringe, label};
use crate::automata::{Id, Input, Kind, Output, State};
use crate::format::draft::{Draft, DraftState, Transition};
use crate::format::error::{Cause, Problem};

/// What an edge's label stands for: an input and an output for each of its transitions.
type Meaning = Vec<(Option<Input>, Output)>;

pub fn interpret(mut graph: Graph, asked: Option<Kind>) -> Result<Draft, Problem> {
    let declared = match graph.attributes.get("kind") {
        None => None,
        Some((name, offset)) => {
            let unknown = |_| Cause::UnknownKind(name.to_string()).at(*offset);
            Some((name.parse().map_err(unknown)?, *offset))
        }
    };
    let stated = declared.map(|(kind, _)| kind).or(asked);
    let accepts = graph.nodes.values().any(|node| is_accepting(node.look));
    let mealy = stated.map_or(!accepts, |kind| kind == Kind::Mealy);
    let mut edges = std::mem::take(&mut graph.edges);
    let mut reader = Reader {
        graph: &graph,
        labels: (graph.labels.iter().map(|text| label::plain(text, mealy))).collect(),
        literal: declared.is_some(),
        flexfringe: false,
        states: Vec::new(),
    };
    let starts = reader.find_states(&mut edges);
    reader.flexfringe = !reader.literal
        && asked.is_none_or(Kind::is_acceptor)
        && reader.state_nodes().any(|(_, node)| reader.final_counts(node).is_some());
    let (kind, offset) = match (declared, asked) {
        (Some(declared), _) => declared,
        (None, Some(Kind::Rfsa)) => (Kind::Dfa, graph.offset),
        (None, Some(kind)) => (kind, graph.offset),
        (None, None) if reader.flexfringe => (Kind::Dfa, graph.offset),
        (None, None) => (reader.infer_kind(&edges, accepts)?, graph.offset),
    };
    let mut draft = Draft::new(kind, offset);
    draft.initial = starts;
    let mut red = reader.state_nodes().filter(|(_, n)| n.look.red == Some(true));
    if let (Some((node, _)), None) = (red.next(), red.next()) {
        draft.red = reader.states[node];
    }
    draft.unfinished = graph.attributes.contains_key("unfinished");
    if let Some((inputs, offset)) = graph.attributes.get("inputs").filter(|_| reader.literal) {
        for input in inputs.split(',') {
            draft.input(&label::symbol(input), *offset)?;
        }
    }
    reader.add_states(&mut draft)?;
    reader.add_transitions(&mut draft, &edges)?;
    let rejects_all = draft.states.iter().all(|state| state.output == Output::REJECT);
    if kind.is_acceptor() && rejects_all && !reader.literal {
        // Its tool may mark acceptance in a way that is not known here.
        draft.assume("the language is empty, since no state is marked as accepting", "");
    }
    Ok(draft)
}

fn is_accepting(look: Look) -> bool {
    look.shape == Some(Shape::Double) || look.two_borders == Some(true)
}

struct Reader<'a> {
    graph: &'a Graph<'a>,
    labels: Vec<Cow<'a, str>>,
    literal: bool,
    /// Whether the labels are those of an acceptor from FlexFringe.
    flexfringe: bool,
    /// For each node, its state. Start markers and captions have none.
    states: Vec<Option<State>>,
}

impl Reader<'_> {
    fn label(&self, look: Look) -> &str {
        look.label.map_or("", |index| &self.labels[index as usize])
    }

    fn final_counts(&self, node: &Node) -> Option<&str> {
        flexfringe::final_counts(self.label(node.look))
    }

    fn name(&self, node: usize) -> String {
        let (name, _) = self.graph.nodes.get_index(node).expect("a node's index");
        name.to_string()
    }

    /// Tells states from other nodes, keeps the edges that are transitions, and returns the states
    /// that are marked as initial.
    fn find_states(&mut self, edges: &mut Vec<Edge>) -> Vec<State> {
        let nodes = &self.graph.nodes;
        let is_hidden = |look: Look| {
            let is_blank = look.label.is_some() && self.label(look).trim().is_empty();
            look.invisible == Some(true) || look.shape == Some(Shape::Borderless) && is_blank
        };
        let mut in_transition = vec![false; nodes.len()];
        let mut has_edge = vec![false; nodes.len()];
        let is_blank = |edge: &Edge| self.label(edge.look).trim().is_empty();
        for edge in edges.iter() {
            let is_start = is_blank(edge)
                || self.label(edge.look).eq_ignore_ascii_case("start")
                    && is_hidden(nodes[edge.source].look);
            has_edge[edge.source] = true;
            in_transition[edge.source] |= !is_start;
            in_transition[edge.target] = true;
        }
        let mut numbers = State::range(nodes.len());
        let state = |(index, (name, node)): (usize, (&Cow<str>, &Node))| {
            let is_caption = node.look.shape == Some(Shape::Borderless) || is_hidden(node.look);
            let is_other = !in_transition[index] && (has_edge[index] || is_caption);
            (!is_other && !name.starts_with("__start")).then(|| numbers.next())?
        };
        let states: Vec<Option<State>> = nodes.iter().enumerate().map(state).collect();
        let mut starts = Vec::new();
        edges.retain(|edge| match (states[edge.source], states[edge.target]) {
            (Some(_), Some(_)) => !(edge.look.invisible == Some(true) && is_blank(edge)),
            (_, target) => {
                starts.extend(target);
                false
            }
        });
        if starts.is_empty() {
            let roots = nodes.values().zip(&states);
            starts.extend(roots.filter_map(|(node, q)| q.filter(|_| node.look.root == Some(true))));
        }
        self.states = states;
        starts
    }

    fn state_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        let nodes = self.graph.nodes.values().enumerate();
        nodes.filter(|&(index, _)| self.states[index].is_some())
    }

    /// The kind that most labels have the form of. The others are then refused one by one.
    fn infer_kind(&self, edges: &[Edge], accepts: bool) -> Result<Kind, Problem> {
        let is_pair = |text: &Cow<str>| text.contains('/') && !text.trim().starts_with('/');
        let pairs: Vec<bool> = self.labels.iter().map(is_pair).collect();
        let has_pair = |edge: &&Edge| edge.look.label.is_some_and(|index| pairs[index as usize]);
        let with_output = edges.iter().filter(has_pair).count();
        let states = self.state_nodes().count();
        let labels = self.state_nodes().map(|(_, node)| self.label(node.look));
        if states == 0 {
            Err(Cause::NoState.at(self.graph.offset))
        } else if with_output > 0 && with_output == edges.len() {
            Ok(Kind::Mealy)
        } else if 2 * labels.filter_map(state_output).count() > states {
            Ok(Kind::Moore)
        } else if accepts && 2 * with_output <= edges.len() {
            Ok(Kind::Dfa)
        } else if with_output > 0 {
            Ok(Kind::Mealy)
        } else {
            Err(Cause::UnclearKind.at(self.graph.offset))
        }
    }

    fn add_states(&self, draft: &mut Draft) -> Result<(), Problem> {
        let mut labels = self.state_nodes().map(|(_, node)| self.label(node.look));
        let named = draft.kind == Kind::Moore && labels.any(|text| state_output(text).is_some());
        for (index, node) in self.state_nodes() {
            let output = match draft.kind {
                Kind::Mealy => Output::NONE,
                Kind::Dfa if self.flexfringe && !is_accepting(node.look) => {
                    let counts = self.final_counts(node).unwrap_or_default();
                    flexfringe::verdict(counts).ok_or_else(|| {
                        let counts = format!("{:.60}", counts.trim_matches([' ', ',']));
                        Cause::UnclearVerdict { state: self.name(index), counts }.at(node.offset)
                    })?
                }
                Kind::Dfa | Kind::Rfsa => Output::verdict(is_accepting(node.look)),
                Kind::Moore => {
                    let text = node.look.label.map(|_| self.label(node.look));
                    let text = if named { text.and_then(state_output) } else { text };
                    let missing = || Cause::NoStateOutput(self.name(index)).at(node.offset);
                    let output = label::symbol(text.ok_or_else(missing)?);
                    draft.outputs.intern(&output)
                }
            };
            draft.states.push(DraftState { name: self.name(index), output, offset: node.offset });
        }
        Ok(())
    }

    fn add_transitions(&self, draft: &mut Draft, edges: &[Edge]) -> Result<(), Problem> {
        // A tool that puts blanks around one separator does so around all.
        let spaced = edges.iter().all(|e| self.label(e.look).contains(" / "));
        let mut meanings: Vec<Option<Meaning>> = vec![None; self.labels.len()];
        for edge in edges {
            let text = self.label(edge.look);
            let may_be_blank = self.literal && draft.kind != Kind::Mealy;
            let Some(index) = (edge.look.label).filter(|_| may_be_blank || !text.trim().is_empty())
            else {
                let (from, to) = (self.name(edge.source), self.name(edge.target));
                return Err(Cause::NoLabel { from, to }.at(edge.offset));
            };
            let meaning = match &mut meanings[index as usize] {
                Some(known) => known,
                unknown => unknown.insert(match draft.kind {
                    Kind::Mealy => self.pairs(draft, text, spaced, edge.offset)?,
                    _ => self.inputs(draft, text, edge.offset)?,
                }),
            };
            let [source, target] = [edge.source, edge.target]
                .map(|node| self.states[node].expect("only transitions are left"));
            for &(input, output) in meaning.iter() {
                match input {
                    None => draft.empty_moves.push((source, target)),
                    Some(input) => draft.add(Transition {
                        source,
                        input,
                        output,
                        target,
                        offset: edge.offset,
                    })?,
                }
            }
        }
        Ok(())
    }

    /// Reads `in/out`, or a line of that form for each transition.
    fn pairs(
        &self,
        draft: &mut Draft,
        text: &str,
        spaced: bool,
        offset: usize,
    ) -> Result<Meaning, Problem> {
        let mut lines = label::lines(text);
        if self.literal || lines.is_empty() || !lines.iter().all(|line| line.contains('/')) {
            lines = vec![text];
        } else if lines.len() > 1 {
            draft.assume("each line of a label is a transition", text);
        }
        let pair = |line: &str| {
            let mut slashes: Vec<usize> = label::separators(line, b'/').collect();
            let is_spaced = |&at: &usize| line[..at].ends_with(' ') && line[at..].starts_with("/ ");
            if spaced && slashes.iter().any(is_spaced) {
                slashes.retain(is_spaced);
            }
            if self.literal {
                slashes.clear();
            } else if slashes.len() > 1 {
                draft.assume("the first of several slashes ends the input", line);
            }
            let slash = slashes.first().copied().or_else(|| line.find('/'));
            let slash = slash.ok_or_else(|| Cause::NoOutput(line.to_owned()).at(offset))?;
            let input = draft.input(&label::symbol(&line[..slash]), offset)?;
            let output = draft.outputs.intern(&label::symbol(&line[slash + 1..]));
            Ok((Some(input), output))
        };
        lines.into_iter().map(pair).collect()
    }

    /// Reads an input, or a list of them.
    fn inputs(&self, draft: &mut Draft, text: &str, offset: usize) -> Result<Meaning, Problem> {
        if self.flexfringe {
            let guard = || Cause::Guard(text.to_owned()).at(offset);
            let name = label::symbol(flexfringe::symbol(text).ok_or_else(guard)?);
            return Ok(vec![(Some(draft.input(&name, offset)?), Output::NONE)]);
        }
        let lines = label::lines(text).into_iter();
        let mut items: Vec<&str> = lines.flat_map(label::items).collect();
        if self.literal || items.is_empty() {
            items = vec![text];
        } else if items.len() > 1 {
            draft.assume("commas and line breaks separate inputs", text);
        }
        let input = |item| match &*label::symbol(item) {
            "ε" | "ϵ" if !self.literal && draft.kind.is_acceptor() => {
                draft.assume("ε is the empty word", text);
                Ok((None, Output::NONE))
            }
            name => Ok((Some(draft.input(name, offset)?), Output::NONE)),
        };
        items.into_iter().map(input).collect()
    }
}

/// The output in a state's label: `name|out`, `{ name | out }` or LearnLib's `name / out`.
fn state_output(text: &str) -> Option<&str> {
    let record = text.trim().strip_prefix('{');
    let text = record.and_then(|t| t.strip_suffix('}')).unwrap_or(text);
    let separator = label::separators(text, b'|').next();
    let after_bar = separator.map(|position| &text[position + 1..]);
    after_bar.or_else(|| Some(text.split_once(" / ")?.1))
}
