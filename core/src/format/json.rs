//! Models as JSON, in the form that `docs/models.md` describes.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::draft::{Draft, DraftState, Transition};
use super::error::Problem;
use super::{Cause, Document};
use crate::automata::{Id, Kind, Output, State};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a model")]
struct JsonModel<'a> {
    kind: Kind,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unfinished: bool,
    #[serde(borrow, default)]
    inputs: Vec<Name<'a>>,
    #[serde(default)]
    initial: Vec<Name<'a>>,
    states: Vec<JsonState<'a>>,
    transitions: Vec<JsonTransition<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a state")]
struct JsonState<'a> {
    #[serde(borrow)]
    name: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Name<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepting: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a transition")]
struct JsonTransition<'a> {
    #[serde(borrow)]
    from: Name<'a>,
    input: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Name<'a>>,
    to: Name<'a>,
}

#[derive(Serialize, Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> From<&'a str> for Name<'a> {
    fn from(name: &'a str) -> Self {
        Self(name.into())
    }
}

/// A model as JSON, with the states and names that it has in the document.
pub fn write(document: &Document) -> String {
    let model = &document.model;
    let kind = model.automaton.kind();
    let name = |q: State| Name::from(&*document.state_names[q.index()]);
    let output = |output| Name::from(model.outputs.name(output));
    let state = |(q, label): (State, Output)| JsonState {
        name: name(q),
        output: (kind == Kind::Moore).then(|| output(label)),
        accepting: kind.is_acceptor().then_some(label == Output::ACCEPT),
    };
    let transition = |(source, input, emitted, target)| JsonTransition {
        from: name(source),
        input: model.inputs.name(input).into(),
        output: (kind == Kind::Mealy).then(|| output(emitted)),
        to: name(target),
    };
    let json = JsonModel {
        kind,
        unfinished: document.unfinished,
        inputs: model.inputs.names().map(Name::from).collect(),
        initial: document.initial().into_iter().map(name).collect(),
        states: document.states().map(state).collect(),
        transitions: document.transitions().map(transition).collect(),
    };
    serde_json::to_string_pretty(&json).expect("strings and lists") + "\n"
}

pub(super) fn parse(text: &str) -> Result<Draft, Problem> {
    let json = serde_json::from_str(text).map_err(|error| {
        // The column counts bytes, from 1.
        let (line, column) = (error.line(), error.column());
        let place = format!(" at line {line} column {column}");
        let earlier = text.split_inclusive('\n').take(line.saturating_sub(1));
        let offset = earlier.map(str::len).sum::<usize>() + column.saturating_sub(1);
        Cause::Syntax(error.to_string().replace(&place, "")).at(text.floor_char_boundary(offset))
    })?;
    draft(&json, text)
}

fn draft(json: &JsonModel, text: &str) -> Result<Draft, Problem> {
    // A name without escapes is a slice of the text, which tells its place.
    let place = |name: &Name| match name.0 {
        Cow::Borrowed(slice) => slice.as_ptr().addr() - text.as_ptr().addr(),
        Cow::Owned(_) => 0,
    };
    let kind = json.kind;
    let misfit = |key: &str, present: bool, name: &Name| {
        let need = if present { "cannot have" } else { "needs" };
        Cause::Syntax(format!("in a model of kind {kind}, this {need} \"{key}\"")).at(place(name))
    };
    let intern = |draft: &mut Draft, output: &Option<Name>, owner, name: &Name| match output {
        Some(output) if kind == owner => Ok(draft.outputs.intern(&output.0)),
        None if kind != owner => Ok(Output::NONE),
        _ => Err(misfit("output", output.is_some(), name)),
    };
    let mut draft = Draft::new(kind, 0);
    draft.unfinished = json.unfinished;
    for input in &json.inputs {
        draft.input(&input.0, place(input))?;
    }
    let mut numbers = FxHashMap::default();
    for (q, state) in State::range(json.states.len()).zip(&json.states) {
        let (name, offset) = (state.name.0.to_string(), place(&state.name));
        if numbers.insert(&state.name.0, q).is_some() {
            return Err(Cause::Syntax(format!("two states are named {name:?}")).at(offset));
        }
        let output = intern(&mut draft, &state.output, Kind::Moore, &state.name)?;
        let output = match (kind.is_acceptor(), state.accepting) {
            (true, accepting) => Output::verdict(accepting == Some(true)),
            (false, None) => output,
            (false, Some(_)) => return Err(misfit("accepting", true, &state.name)),
        };
        draft.states.push(DraftState { name, output, offset });
    }
    let state = |name: &Name| {
        let unknown = || Cause::UnknownState(name.0.to_string()).at(place(name));
        numbers.get(&name.0).copied().ok_or_else(unknown)
    };
    draft.initial = json.initial.iter().map(state).collect::<Result<_, _>>()?;
    for json in &json.transitions {
        let offset = place(&json.from);
        let transition = Transition {
            source: state(&json.from)?,
            input: draft.input(&json.input.0, offset)?,
            output: intern(&mut draft, &json.output, Kind::Mealy, &json.from)?,
            target: state(&json.to)?,
            offset,
        };
        draft.add(transition)?;
    }
    Ok(draft)
}
