//! How the behaviour of two models differs.

mod changes;
mod matching;

use serde::{Deserialize, Serialize};

pub use changes::{Change, Changes, Counts, MAX_LISTED, Move, StateChange, TransitionChange};

use crate::automata::{Alphabet, Automaton, Id, Input, Kind, Model, Output, State};
use crate::format::Document;
use crate::step::{self, Step};

/// The most work that goes into comparing NFAs, which is PSPACE-complete.
const MAX_STEPS: usize = 200_000_000;

/// How the behaviour of two models differs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diff {
    /// Whether they have the same inputs and answer every word alike.
    pub same: bool,
    /// The inputs that only the new model has.
    pub inputs_added: Vec<String>,
    /// The inputs that only the old model has.
    pub inputs_removed: Vec<String>,
    /// A shortest word over the shared inputs that they answer differently.
    pub witness: Option<Vec<String>>,
    /// The witness, with the old model's outputs as expected and the new one's as actual.
    pub steps: Vec<Step>,
    /// The edits from the old minimal machine to the new one. `None` if the models are the same, or
    /// if the DFA of an NFA is too large.
    pub changes: Option<Changes>,
}

/// Why two models were not compared.
#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    /// One is an acceptor, and the other has outputs.
    #[error("a model of kind {0} cannot be compared with one of kind {1}")]
    Kinds(Kind, Kind),
    /// The limit on comparing NFAs was reached.
    #[error("the NFAs are too hard to compare: {MAX_STEPS} steps found no difference and no proof")]
    TooHard,
}

/// Compares two models. A Moore machine stands for the Mealy machine with its outputs, if the other
/// model is one.
pub fn diff(old: &Document, new: &Document) -> Result<Diff, Incomparable> {
    let kinds = [old, new].map(|document| document.model.automaton.kind());
    if kinds[0].is_acceptor() != kinds[1].is_acceptor() {
        return Err(Incomparable::Kinds(kinds[0], kinds[1]));
    }
    let kind = match kinds.contains(&Kind::Mealy) {
        true => Kind::Mealy,
        false => kinds[0],
    };
    let (before, after) = (&old.model.inputs, &new.model.inputs);
    let names = before.names().filter(|name| after.get(name).is_some());
    let shared: Alphabet<Input> = names.collect();
    let mut outputs = old.model.outputs.clone();
    let [left, right] = [old, new].map(|side| restrict(&side.model, &shared, &mut outputs));
    let mut spent = 0;
    let word = left.try_difference(&right, |steps| {
        spent += steps;
        if spent > MAX_STEPS { Err(Incomparable::TooHard) } else { Ok(()) }
    })?;
    let steps = word.as_ref().map(|word| {
        let [mut expected, mut actual] = [&left, &right].map(|side| step::answers(side, word));
        if kind == Kind::Mealy {
            (expected[0], actual[0]) = (Output::NONE, Output::NONE);
        }
        step::steps((&shared, &outputs), word, &expected, &actual)
    });
    let (inputs_added, inputs_removed) = (missing(after, before), missing(before, after));
    let same = word.is_none() && inputs_added.is_empty() && inputs_removed.is_empty();
    let changes = || Some(Changes::new(minimal(old, kind)?, minimal(new, kind)?, &shared));
    Ok(Diff {
        same,
        inputs_added,
        inputs_removed,
        witness: word.map(|word| shared.spell(&word)),
        steps: steps.unwrap_or_default(),
        changes: if same { None } else { changes() },
    })
}

/// The names in `these` that are not in `those`.
pub(super) fn missing(these: &Alphabet<Input>, those: &Alphabet<Input>) -> Vec<String> {
    let names = these.names().filter(|name| those.get(name).is_none());
    names.map(str::to_owned).collect()
}

fn restrict(
    model: &Model,
    shared: &Alphabet<Input>,
    outputs: &mut Alphabet<Output>,
) -> Automaton<'static> {
    model.align(shared, outputs).expect("the inputs are shared")
}

/// The minimal machine of a document. A state is named after the first of those that it merges.
fn minimal(document: &Document, kind: Kind) -> Option<Document> {
    let machine = document.model.automaton.as_machine()?;
    let minimal = match kind == Kind::Mealy && machine.kind() != kind {
        true => machine.to_mealy().minimize(),
        false => machine.minimize(),
    };
    let mut names = Vec::with_capacity(minimal.len());
    let mut members = vec![State::INITIAL];
    for q in minimal.states() {
        let member = members[names.len()];
        names.push(match document.model.automaton {
            Automaton::Machine(_) => document.name(member).to_owned(),
            Automaton::Nfa(_) => format!("d{}", names.len()),
        });
        // The minimal machine's states are numbered breadth first.
        for a in minimal.inputs() {
            if minimal.target(q, a).index() == members.len() {
                members.push(machine.target(member, a));
            }
        }
    }
    Some(Document {
        model: Model {
            inputs: document.model.inputs.clone(),
            outputs: document.model.outputs.clone(),
            automaton: minimal.into(),
        },
        state_names: names,
        unfinished: document.unfinished,
        assumptions: Vec::new(),
    })
}
