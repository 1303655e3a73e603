//! Models as messages, in parts that any client takes, and their comparison.

use prost::Message;

use super::error::Error;
use super::json::{self, Form};
use super::proto;
use crate::automata::{Id, Kind, Output};
use crate::check::{Incomparable, diff};
use crate::format::{self, Document, ReadOptions};

/// The size at which a part is full. Clients refuse messages past 4 MiB.
const PART_BYTES: usize = 1 << 20;

/// A text in parts.
pub fn text_parts(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let (part, rest) = text.split_at(text.floor_char_boundary(PART_BYTES));
        text = rest;
        (!part.is_empty()).then(|| part.to_owned())
    })
}

/// A model in parts, of which there is at least one.
pub fn parts(document: &Document) -> Vec<proto::Model> {
    let model = &document.model;
    let kind = model.automaton.kind();
    let named = |output, owner| match kind == owner {
        true => model.outputs.name(output).to_owned(),
        false => String::new(),
    };
    let head = proto::Model {
        kind: match kind {
            Kind::Mealy => proto::Kind::Mealy,
            Kind::Moore => proto::Kind::Moore,
            Kind::Dfa => proto::Kind::Dfa,
            Kind::Rfsa => proto::Kind::Rfsa,
        } as i32,
        unfinished: document.unfinished,
        initial: document.initial().iter().map(|q| q.index() as u32).collect(),
        ..proto::Model::default()
    };
    let mut parts = Parts { parts: vec![head], bytes: 0 };
    for input in model.inputs.names() {
        parts.add(input.to_owned(), |part| &mut part.inputs);
    }
    for (_, label) in document.states() {
        let accepting = kind.is_acceptor() && label == Output::ACCEPT;
        let output = named(label, Kind::Moore);
        parts.add(proto::State { output, accepting }, |part| &mut part.states);
    }
    for (source, input, output, target) in document.transitions() {
        let transition = proto::Transition {
            source: source.index() as u32,
            input: model.inputs.name(input).to_owned(),
            output: named(output, Kind::Mealy),
            target: target.index() as u32,
        };
        parts.add(transition, |part| &mut part.transitions);
    }
    parts.parts
}

struct Parts {
    parts: Vec<proto::Model>,
    /// The size of the last.
    bytes: usize,
}

impl Parts {
    fn add<T: Message>(&mut self, item: T, list: fn(&mut proto::Model) -> &mut Vec<T>) {
        if self.bytes > PART_BYTES {
            self.parts.push(proto::Model::default());
            self.bytes = 0;
        }
        self.bytes += prost::encoding::message::encoded_len(1, &item);
        list(self.parts.last_mut().expect("it starts with one")).push(item);
    }
}

pub fn compare(
    request: proto::CompareModelsRequest,
) -> Result<proto::CompareModelsResponse, Error> {
    let settings = proto::Learn { kind: request.kind, ..proto::Learn::default() };
    let crate::Settings { kind, .. } = json::read(&settings, Form::Settings)?;
    let read = |field, text| {
        format::read(text, &ReadOptions { kind, initial: None })
            .map_err(|error| Error::invalid(field, error))
    };
    let (old, new) = (read("old_dot", &request.old_dot)?, read("new_dot", &request.new_dot)?);
    json::write(&diff(&old, &new).map_err(|error| match error {
        Incomparable::Kinds(..) => Error::invalid("new_dot", error),
        Incomparable::TooHard => Error::Exhausted(error.to_string()),
    })?)
}
