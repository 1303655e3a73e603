//! From states and transitions, as a file lists them, to a model.

use indexmap::IndexMap;

use super::Document;
use super::error::{Cause, Problem};
use crate::automata::{
    Alphabet, Automaton, Id, Input, Kind, MAX_INPUTS, Machine, Model, Nfa, Output, State,
};

/// The most transitions that a file can hold, and the most states times inputs.
pub const MAX_TRANSITIONS: usize = 1 << 25;

/// What a model file may leave open.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The kind of the model. `dfa` and `rfsa` stand for each other.
    pub kind: Option<Kind>,
    /// The name of the initial state; for an acceptor, one or more, with commas between them.
    pub initial: Option<String>,
}

/// A model as a file lists it. Offsets are places in that file.
pub struct Draft {
    /// [`Kind::Dfa`] gives an NFA if the transitions call for one.
    pub kind: Kind,
    pub states: Vec<DraftState>,
    pub initial: Vec<State>,
    /// The only red state, which is how early LearnLib marked the initial one.
    pub red: Option<State>,
    pub outputs: Alphabet<Output>,
    pub empty_moves: Vec<(State, State)>,
    pub unfinished: bool,
    offset: usize,
    inputs: Alphabet<Input>,
    transitions: Vec<Transition>,
    /// Each with the first label that needed it, or an empty one if it is about the whole file.
    assumptions: IndexMap<&'static str, String>,
}

pub struct DraftState {
    pub name: String,
    pub output: Output,
    pub offset: usize,
}

#[derive(Clone, Copy)]
pub struct Transition {
    pub source: State,
    pub input: Input,
    pub output: Output,
    pub target: State,
    pub offset: usize,
}

impl Draft {
    /// Faults of the model as a whole are reported at `offset`.
    pub fn new(kind: Kind, offset: usize) -> Self {
        Self {
            kind,
            states: Vec::new(),
            initial: Vec::new(),
            red: None,
            outputs: Alphabet::default(),
            empty_moves: Vec::new(),
            unfinished: false,
            offset,
            inputs: Alphabet::default(),
            transitions: Vec::new(),
            assumptions: IndexMap::new(),
        }
    }

    pub fn input(&mut self, name: &str, offset: usize) -> Result<Input, Problem> {
        let too_many = || Cause::TooLarge { what: "inputs", limit: MAX_INPUTS }.at(offset);
        self.inputs.try_intern(name).ok_or_else(too_many)
    }

    pub fn add(&mut self, transition: Transition) -> Result<(), Problem> {
        if self.transitions.len() == MAX_TRANSITIONS {
            return Err(too_large("transitions").at(transition.offset));
        }
        self.transitions.push(transition);
        Ok(())
    }

    pub fn assume(&mut self, assumption: &'static str, label: &str) {
        let example = || format!("{label:.60}");
        self.assumptions.entry(assumption).or_insert_with(example);
    }

    pub fn finish(mut self, options: &ReadOptions) -> Result<Document, Problem> {
        if let Some(asked) = options.kind
            && asked != self.kind
            && !(asked.is_acceptor() && self.kind.is_acceptor())
        {
            let declared = self.kind;
            return Err(Cause::OtherKind { declared, asked }.at(self.offset));
        }
        if self.states.len() * self.inputs.len() > MAX_TRANSITIONS {
            return Err(too_large("states times inputs").at(self.offset));
        }
        if self.inputs.is_empty() {
            return Err(Cause::NoInput.at(self.offset));
        }
        self.sort();
        self.initial = (self.initial_states(options)).map_err(|cause| cause.at(self.offset))?;
        let is_nfa = self.kind == Kind::Rfsa
            || self.kind == Kind::Dfa
                && (self.initial.len() > 1
                    || !self.empty_moves.is_empty()
                    || self.transitions.windows(2).any(is_conflict));
        let mut outputs = match self.kind.is_acceptor() {
            true => Alphabet::verdicts(),
            false => Alphabet::default(),
        };
        let (automaton, order) = match is_nfa {
            true => self.nfa()?,
            false => self.machine(&mut outputs)?,
        };
        let name = |q: &State| match self.states.get_mut(q.index()) {
            Some(state) => std::mem::take(&mut state.name),
            None => Document::SINK.to_owned(),
        };
        let assumption = |(what, label): (_, String)| match &*label {
            "" => format!("assuming that {what}"),
            _ => format!("assuming that {what}, as in {label:?}"),
        };
        Ok(Document {
            state_names: order.iter().map(name).collect(),
            model: Model { inputs: self.inputs, outputs, automaton },
            unfinished: self.unfinished,
            assumptions: self.assumptions.into_iter().map(assumption).collect(),
        })
    }

    /// Numbers the inputs alphabetically, and orders the transitions by state and input.
    fn sort(&mut self) {
        let (sorted, numbers) = self.inputs.sorted();
        self.inputs = sorted;
        for transition in &mut self.transitions {
            transition.input = numbers[transition.input.index()];
        }
        (self.transitions).sort_unstable_by_key(|t| (t.source, t.input, t.offset));
    }

    fn name(&self, state: State) -> String {
        self.states[state.index()].name.clone()
    }

    fn initial_states(&self, options: &ReadOptions) -> Result<Vec<State>, Cause> {
        let find = |name: &str| self.states.iter().position(|state| state.name == name);
        let listed = |name: &str| {
            let unknown = || Cause::UnknownState(name.trim().to_owned());
            find(name.trim()).map(State::new).ok_or_else(unknown)
        };
        let mut initial = match options.initial.as_deref().map(|name| (name, find(name))) {
            Some((_, Some(state))) => vec![State::new(state)],
            Some((names, None)) => names.split(',').map(listed).collect::<Result<_, _>>()?,
            None if self.states.is_empty() && self.kind == Kind::Rfsa => Vec::new(),
            None if self.initial.is_empty() => vec![self.only_root()?],
            None => self.initial.clone(),
        };
        initial.sort_unstable();
        initial.dedup();
        match initial[..] {
            [p, q, ..] if !self.kind.is_acceptor() => {
                Err(Cause::SeveralInitial(self.name(p), self.name(q)))
            }
            _ => Ok(initial),
        }
    }

    /// The one state that reaches all others, or the red one among several. Nodes without edges
    /// do not count.
    fn only_root(&self) -> Result<State, Cause> {
        let mut successors = vec![Vec::new(); self.states.len()];
        let mut predecessors = successors.clone();
        let moves = self.transitions.iter().map(|t| (t.source, t.target));
        for (source, target) in moves.chain(self.empty_moves.iter().copied()) {
            successors[source.index()].push(target);
            predecessors[target.index()].push(source);
        }
        let is_connected = |q: &State| {
            self.states.len() == 1
                || successors[q.index()].len() + predecessors[q.index()].len() > 0
        };
        let states = State::range(self.states.len()).filter(is_connected);
        // If any state reaches all, so does the last that no earlier one reaches.
        let mut seen = vec![false; self.states.len()];
        let mut root = Err(match self.states.is_empty() {
            true => Cause::NoState,
            false => Cause::NoInitial,
        });
        for q in states.clone() {
            if !visit(&successors, q, &mut seen).is_empty() {
                root = Ok(q);
            }
        }
        let root = root?;
        let reach = |edges| visit(edges, root, &mut vec![false; self.states.len()]);
        if reach(&successors).len() < states.count() {
            return Err(Cause::NoInitial);
        }
        let mut roots = reach(&predecessors);
        roots.sort_unstable();
        match (&roots[..], self.red.filter(|red| roots.contains(red))) {
            ([_, _, ..], Some(red)) => Ok(red),
            (&[p, q, ..], None) => Err(Cause::UnclearInitial(self.name(p), self.name(q))),
            _ => Ok(root),
        }
    }

    /// The transitions of each state.
    fn rows(&self) -> Vec<&[Transition]> {
        let mut rows = vec![&[][..]; self.states.len()];
        for row in self.transitions.chunk_by(|s, t| s.source == t.source) {
            rows[row[0].source.index()] = row;
        }
        rows
    }

    /// The reachable part, breadth first, and which state of the draft each of its states is. One
    /// past the last is the sink of a partial DFA.
    fn machine(&self, outputs: &mut Alphabet<Output>) -> Result<Built, Problem> {
        let rows = self.rows();
        let sink = State::new(self.states.len());
        let mut renamed = vec![None; self.outputs.len()];
        let mut rename = |old: Output| match renamed.get_mut(old.index()) {
            Some(new) => *new.get_or_insert_with(|| outputs.intern(self.outputs.name(old))),
            None => old,
        };
        let label = |q: State| (self.states.get(q.index())).map_or(Output::REJECT, |q| q.output);
        let mut machine = Machine::new(self.kind, self.inputs.len());
        let mut order = vec![self.initial[0]];
        let mut numbers = vec![None; self.states.len() + 1];
        numbers[order[0].index()] = Some(machine.add_state(rename(label(order[0]))));
        let mut next = 0;
        while let Some(&old) = order.get(next) {
            let row = rows.get(old.index()).copied().unwrap_or_default();
            let names = |a| (self.name(old), self.inputs.name(a).to_owned());
            if let Some(pair) = row.windows(2).find(|pair| is_conflict(pair)) {
                let (state, input) = names(pair[1].input);
                return Err(Cause::Nondeterministic { state, input }.at(pair[1].offset));
            }
            let mut row = row.chunk_by(|s, t| s.input == t.input).peekable();
            for a in machine.inputs() {
                let (output, target) = match row.next_if(|same| same[0].input == a) {
                    Some(same) => (same[0].output, same[0].target),
                    None if self.kind == Kind::Dfa => (Output::NONE, sink),
                    None => {
                        let (state, input) = names(a);
                        let offset = self.states[old.index()].offset;
                        return Err(Cause::Partial { state, input }.at(offset));
                    }
                };
                let target = *numbers[target.index()].get_or_insert_with(|| {
                    order.push(target);
                    machine.add_state(rename(label(target)))
                });
                machine.set_target(State::new(next), a, target);
                machine.set_output(State::new(next), a, rename(output));
            }
            next += 1;
        }
        Ok((machine.into(), order))
    }

    /// Each state takes over the transitions and the acceptance of those that it reaches by empty
    /// moves.
    fn nfa(&self) -> Result<Built, Problem> {
        let rows = self.rows();
        let mut moves = vec![Vec::new(); self.states.len()];
        for &(source, target) in &self.empty_moves {
            moves[source.index()].push(target);
        }
        let mut nfa = Nfa::new(self.states.len(), self.inputs.len());
        let mut seen = vec![false; self.states.len()];
        let mut work = 0;
        for q in State::range(self.states.len()) {
            for member in visit(&moves, q, &mut seen).into_iter().map(Id::index) {
                seen[member] = false;
                if self.states[member].output == Output::ACCEPT {
                    nfa.set_accepting(q);
                }
                for transition in rows[member] {
                    nfa.add_transition(q, transition.input, transition.target);
                }
                work += rows[member].len() + moves[member].len();
            }
            if work > MAX_TRANSITIONS {
                return Err(too_large("transitions once ε is removed").at(self.offset));
            }
        }
        self.initial.iter().for_each(|&q| nfa.set_initial(q));
        let (nfa, order) = nfa.sort_states();
        Ok((nfa.into(), order))
    }
}

type Built = (Automaton<'static>, Vec<State>);

fn too_large(what: &'static str) -> Cause {
    let limit = MAX_TRANSITIONS;
    Cause::TooLarge { what, limit }
}

fn is_conflict(pair: &[Transition]) -> bool {
    let [s, t] = [pair[0], pair[1]];
    (s.source, s.input) == (t.source, t.input) && (s.output, s.target) != (t.output, t.target)
}

/// Marks and lists the states that `start` reaches through states not yet `seen`.
fn visit(edges: &[Vec<State>], start: State, seen: &mut [bool]) -> Vec<State> {
    let mut is_new = |q: &State| !std::mem::replace(&mut seen[q.index()], true);
    let mut found = Vec::from_iter(Some(start).filter(&mut is_new));
    let mut next = 0;
    while let Some(&q) = found.get(next) {
        found.extend(edges[q.index()].iter().copied().filter(&mut is_new));
        next += 1;
    }
    found
}
