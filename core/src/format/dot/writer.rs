//! Models as the DOT that LearnLib, AALpy and Graphviz read.

use std::fmt::{self, Display, Formatter};

use super::Document;
use super::label::{escape, quote};
use crate::automata::{Automaton, Id, Input, Kind, Machine, Model, Nfa, Output, State};

/// The canonical form of a model as DOT: the same behaviour gives the same bytes.
pub fn write(model: &Model) -> String {
    Dot(Document::from(model)).to_string()
}

/// Like [`write`], with a graph attribute that marks the hypothesis of an unfinished run.
pub fn write_unfinished(model: &Model) -> String {
    let mut document = Document::from(model);
    document.unfinished = true;
    Dot(document).to_string()
}

struct Dot(Document);

impl Display for Dot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let automaton = &self.0.model.automaton;
        writeln!(f, "digraph model {{\nkind=\"{}\";", automaton.kind())?;
        if self.0.unfinished {
            writeln!(f, "unfinished=\"true\";")?;
        }
        let initial = match automaton {
            Automaton::Machine(machine) => self.machine(f, machine).map(|()| vec![0])?,
            Automaton::Nfa(nfa) => self.nfa(f, nfa).map(|()| nfa.initial().ones().collect())?,
        };
        for (marker, state) in initial.into_iter().enumerate() {
            writeln!(f, "__start{marker} [label=\"\", shape=none];")?;
            writeln!(f, "__start{marker} -> s{state};")?;
        }
        writeln!(f, "}}")
    }
}

impl Dot {
    fn inputs(&self, reserved: &[char]) -> Vec<String> {
        let names = self.0.model.inputs.names();
        names.map(|name| escape(name, reserved)).collect()
    }

    fn machine(&self, f: &mut Formatter, machine: &Machine) -> fmt::Result {
        let kind = machine.kind();
        let inputs = self.inputs(if kind == Kind::Mealy { &['/'] } else { &[] });
        let names = self.0.model.outputs.names();
        let outputs: Vec<String> = names.map(|name| escape(name, &[])).collect();
        let name = |output: Output| outputs.get(output.index()).map_or("", String::as_str);
        for q in machine.states() {
            let output = (kind == Kind::Moore).then(|| name(machine.label(q)));
            let accepts = kind == Kind::Dfa && machine.label(q) == Output::ACCEPT;
            state(f, q, output, accepts)?;
        }
        for q in machine.states() {
            for (a, input) in machine.inputs().zip(&inputs) {
                let label = match kind {
                    Kind::Mealy => &[input, "/", name(machine.output(q, a))].concat(),
                    _ => input,
                };
                edge(f, q, machine.target(q, a), label)?;
            }
        }
        Ok(())
    }

    fn nfa(&self, f: &mut Formatter, nfa: &Nfa) -> fmt::Result {
        let (states, symbols) = (State::range(nfa.len()), Input::range(nfa.input_count()));
        // With no sink, an input can be on no edge.
        let is_unused = |a| states.clone().all(|q| nfa.targets(q, a).is_empty());
        if symbols.clone().any(is_unused) {
            writeln!(f, "inputs={};", quote(&self.inputs(&[',']).join(",")))?;
        }
        for q in states.clone() {
            state(f, q, None, nfa.accepting().contains(q.index()))?;
        }
        let inputs = self.inputs(&[]);
        for q in states {
            for (a, input) in symbols.clone().zip(&inputs) {
                for &target in nfa.targets(q, a) {
                    edge(f, q, target, input)?;
                }
            }
        }
        Ok(())
    }
}

fn state(f: &mut Formatter, state: State, output: Option<&str>, accepts: bool) -> fmt::Result {
    let name = format!("s{}", state.index());
    let label = output.map_or(name.clone(), |output| format!("{name}|{output}"));
    let shape = if accepts { ", shape=doublecircle" } else { "" };
    writeln!(f, "{name} [label={}{shape}];", quote(&label))
}

fn edge(f: &mut Formatter, source: State, target: State, label: &str) -> fmt::Result {
    // AALpy would drop braces that enclose the whole label.
    let label = match label.strip_prefix('{').filter(|_| label.ends_with('}')) {
        Some(rest) => quote(&format!("&#123;{rest}")),
        None => quote(label),
    };
    let (source, target) = (source.index(), target.index());
    writeln!(f, "s{source} -> s{target} [label={label}];")
}
