//! Models as the DOT that LearnLib, AALpy and Graphviz read.

use std::fmt::{self, Display, Formatter};

use super::label::{escape, quote};
use crate::automata::{Id, Kind, Model, Output};
use crate::format::Document;

/// The canonical form of a model as DOT: the same behaviour gives the same bytes.
pub fn write(model: &Model) -> String {
    Dot(Document::from(model)).to_string()
}

/// Like [`write()`], with a graph attribute that marks the hypothesis of an unfinished run.
pub fn write_unfinished(model: &Model) -> String {
    let mut document = Document::from(model);
    document.unfinished = true;
    Dot(document).to_string()
}

struct Dot(Document);

impl Display for Dot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(document) = self;
        let model = &document.model;
        let kind = model.automaton.kind();
        let inputs = |reserved| Vec::from_iter(model.inputs.names().map(|a| escape(a, reserved)));
        let outputs: Vec<String> = model.outputs.names().map(|o| escape(o, &[])).collect();
        let output = |output: Output| outputs.get(output.index()).map_or("", String::as_str);

        writeln!(f, "digraph model {{\nkind=\"{kind}\";")?;
        if document.unfinished {
            writeln!(f, "unfinished=\"true\";")?;
        }
        // An NFA has no sink, so an input can be on no edge.
        let mut used = vec![false; model.inputs.len()];
        (document.transitions()).for_each(|(_, a, ..)| used[a.index()] = true);
        if used.contains(&false) {
            writeln!(f, "inputs={};", quote(&inputs(&[',']).join(",")))?;
        }
        for (q, label) in document.states() {
            let name = document.name(q);
            let accepts = kind.is_acceptor() && label == Output::ACCEPT;
            let shape = if accepts { ", shape=doublecircle" } else { "" };
            let label = match kind {
                Kind::Moore => quote(&[name, "|", output(label)].concat()),
                _ => quote(name),
            };
            writeln!(f, "{name} [label={label}{shape}];")?;
        }
        let inputs = inputs(if kind == Kind::Mealy { &['/'] } else { &[] });
        for (source, a, emitted, target) in document.transitions() {
            let mut label = inputs[a.index()].clone();
            if kind == Kind::Mealy {
                label.extend(["/", output(emitted)]);
            }
            // AALpy would drop braces that enclose the whole label.
            if label.starts_with('{') && label.ends_with('}') {
                label.replace_range(label.len() - 1.., "&#125;");
            }
            let (source, target) = (document.name(source), document.name(target));
            writeln!(f, "{source} -> {target} [label={}];", quote(&label))?;
        }
        for (marker, state) in document.initial().into_iter().enumerate() {
            writeln!(f, "__start{marker} [label=\"\", shape=none];")?;
            writeln!(f, "__start{marker} -> {};", document.name(state))?;
        }
        writeln!(f, "}}")
    }
}
