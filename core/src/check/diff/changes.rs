//! The states and transitions that were added, removed or changed.

use serde::{Deserialize, Serialize};

use super::matching::match_states;
use crate::automata::{Alphabet, Automaton, Id, Input, Kind, Machine, State};
use crate::format::Document;

/// The most states, and the most transitions, that [`Changes`] lists. It counts all.
pub const MAX_LISTED: usize = 1000;

/// The inputs in all access words, past which no more changes are listed.
const MAX_LETTERS: usize = 1_000_000;

/// The edits that turn an old minimal machine into a new one.
///
/// A state goes by its name in the old model. One that was added is `new` and its name in the new.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changes {
    /// The initial state, if it is another than before.
    pub initial: Option<String>,
    /// How many states differ.
    pub state_counts: Counts,
    /// How many transitions differ.
    pub transition_counts: Counts,
    /// The first states that differ.
    pub states: Vec<StateChange>,
    /// The first transitions that differ.
    pub transitions: Vec<TransitionChange>,
    /// The new minimal machine with its states named in this way, for pictures.
    #[serde(skip)]
    pub model: Option<Document>,
}

/// What happened to a state or a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    /// Only the new model has it.
    Added,
    /// Only the old model has it.
    Removed,
    /// Its output or its target is another.
    Changed,
}

/// A number for each [`Change`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are those of `Change`")]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
    pub changed: usize,
}

/// A state that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateChange {
    /// What happened to it.
    pub change: Change,
    /// Its name.
    pub state: String,
    /// A shortest word that reaches it: in the new model, unless it was removed.
    pub access: Vec<String>,
    /// Its output or verdict in the old model.
    pub old: Option<String>,
    /// Its output or verdict in the new model.
    pub new: Option<String>,
}

/// A transition that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransitionChange {
    /// What happened to it.
    pub change: Change,
    /// The state that it leaves.
    pub state: String,
    /// A shortest word that reaches that state.
    pub access: Vec<String>,
    /// Its input.
    pub input: String,
    /// What it did in the old model.
    pub old: Option<Move>,
    /// What it does in the new model.
    pub new: Option<Move>,
}

/// What a transition does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Its output, in a Mealy machine.
    pub output: Option<String>,
    /// Where it leads.
    pub target: String,
}

impl Counts {
    /// The sum of the three.
    pub fn total(self) -> usize {
        self.added + self.removed + self.changed
    }

    /// Counts the step from `old` to `new`, and returns it if it is a change to list.
    fn count<T: PartialEq>(&mut self, old: Option<T>, new: Option<T>) -> Option<Change> {
        let (change, count) = match (old, new) {
            (old, new) if old == new => return None,
            (None, _) => (Change::Added, &mut self.added),
            (_, None) => (Change::Removed, &mut self.removed),
            _ => (Change::Changed, &mut self.changed),
        };
        *count += 1;
        (self.total() <= MAX_LISTED).then_some(change)
    }
}

impl Changes {
    /// Both documents hold minimal machines of one kind.
    pub(super) fn new(old: Document, mut new: Document, shared: &Alphabet<Input>) -> Self {
        let mut outputs = old.model.outputs.clone();
        let [left, right] = [&old, &new].map(|d| super::restrict(&d.model, shared, &mut outputs));
        let matching = match_states(machine(&left), machine(&right));

        // A row for each state of either machine, and the row of each new state.
        let mut rows: Vec<[Option<State>; 2]> =
            State::range(matching.len()).zip(matching).map(|(p, q)| [Some(p), q]).collect();
        let mut new_rows = vec![usize::MAX; new.state_names.len()];
        for (row, &[_, q]) in rows.iter().enumerate() {
            q.into_iter().for_each(|q| new_rows[q.index()] = row);
        }
        for (q, (row, name)) in new_rows.iter_mut().zip(&mut new.state_names).enumerate() {
            match old.state_names.get(*row) {
                Some(old_name) => name.clone_from(old_name),
                None => {
                    name.insert_str(0, "new ");
                    *row = rows.len();
                    rows.push([None, Some(State::new(q))]);
                }
            }
        }
        let sides =
            [Side::new(&old, (0..old.state_names.len()).collect()), Side::new(&new, new_rows)];
        let names = old.model.inputs.names().chain(new.model.inputs.names());
        let inputs: indexmap::IndexSet<&str> = names.collect();
        let inputs: Vec<_> = (inputs.into_iter())
            .map(|name| (name, [&old, &new].map(|d| d.model.inputs.get(name))))
            .collect();

        let mut changes = Self {
            initial: (sides[1].rows[0] != 0).then(|| new.name(State::INITIAL).to_owned()),
            state_counts: Counts::default(),
            transition_counts: Counts::default(),
            states: Vec::new(),
            transitions: Vec::new(),
            model: None,
        };
        // What changed in the states that both have explains the rest, so it is listed first.
        rows.sort_by_key(|[p, q]| (q.is_none(), p.is_none()));
        let mut letters = 0;
        for row in rows {
            changes.compare(&sides, row, &inputs, &mut letters);
        }
        changes.model = Some(new);
        changes
    }

    fn compare(
        &mut self,
        sides: &[Side; 2],
        states: [Option<State>; 2],
        inputs: &[(&str, [Option<Input>; 2])],
        letters: &mut usize,
    ) {
        let newest = usize::from(states[1].is_some());
        let (side, state) = (&sides[newest], states[newest].expect("a row has a state"));
        let mut access = || {
            let word = (*letters < MAX_LETTERS).then(|| side.access(state))?;
            *letters += word.len();
            Some(word)
        };
        let labels = [0, 1].map(|i| Some(sides[i].label(states[i]?)));
        if let Some(change) = self.state_counts.count(labels[0], labels[1])
            && let Some(access) = access()
        {
            let [old, new] = labels.map(|label| Some(label??.to_owned()));
            self.states.push(StateChange {
                change,
                state: side.document.name(state).to_owned(),
                access,
                old,
                new,
            });
        }
        for &(input, symbols) in inputs {
            let cells = [0, 1].map(|i| Some((&sides[i], states[i]?, symbols[i]?)));
            let [old, new] = cells.map(|cell| {
                let (side, q, a) = cell?;
                let target = side.rows[side.machine.target(q, a).index()];
                Some((target, side.output(q, a)))
            });
            if let Some(change) = self.transition_counts.count(old, new)
                && let Some(access) = access()
            {
                let [old, new] = cells.map(|cell| {
                    let (side, q, a) = cell?;
                    Some(Move {
                        output: side.output(q, a).map(str::to_owned),
                        target: side.document.name(side.machine.target(q, a)).to_owned(),
                    })
                });
                self.transitions.push(TransitionChange {
                    change,
                    state: side.document.name(state).to_owned(),
                    access,
                    input: input.to_owned(),
                    old,
                    new,
                });
            }
        }
    }
}

fn machine<'a>(automaton: &'a Automaton) -> &'a Machine {
    match automaton {
        Automaton::Machine(machine) => machine,
        Automaton::Nfa(_) => unreachable!("NFAs are determinised first"),
    }
}

/// One of the two machines.
struct Side<'a> {
    document: &'a Document,
    machine: &'a Machine,
    /// For each state, a number that its match shares.
    rows: Vec<usize>,
    /// For each state, the last step of its access word.
    parents: Vec<Option<(State, Input)>>,
}

impl<'a> Side<'a> {
    fn new(document: &'a Document, rows: Vec<usize>) -> Self {
        let mut parents = vec![None];
        for (q, a, _, target) in document.transitions() {
            if target.index() == parents.len() {
                parents.push(Some((q, a)));
            }
        }
        Self { document, machine: machine(&document.model.automaton), rows, parents }
    }

    fn label(&self, state: State) -> Option<&'a str> {
        let outputs = &self.document.model.outputs;
        (self.machine.kind() != Kind::Mealy).then(|| outputs.name(self.machine.label(state)))
    }

    fn output(&self, state: State, input: Input) -> Option<&'a str> {
        let outputs = &self.document.model.outputs;
        (self.machine.kind() == Kind::Mealy)
            .then(|| outputs.name(self.machine.output(state, input)))
    }

    fn access(&self, state: State) -> Vec<String> {
        let parent = |q: State| self.parents[q.index()];
        let steps = std::iter::successors(parent(state), |&(q, _)| parent(q));
        let mut word: Vec<Input> = steps.map(|(_, a)| a).collect();
        word.reverse();
        self.document.model.inputs.spell(&word)
    }
}
