//! A model that stands in for a system.

use crate::automata::{Automaton, Id, Kind, Machine, Model, Output, State};
use crate::sul::{Interface, Pool, Reply, Request, Sort, Take, in_turn};

/// Answers as a model does. An acceptor is a whole-word system, and a transducer a stepwise one.
#[derive(Clone, Debug)]
pub struct Simulation<'a> {
    automaton: &'a Automaton<'a>,
    interface: Interface,
    state: State,
}

/// The model to simulate so that `kind` is learned from it, or why that cannot be done.
/// Its symbols are in an order that does not depend on how its file was written.
pub fn target(model: &Model, kind: Kind) -> Result<Model, String> {
    let mut model = model.canonical();
    let own = model.automaton.kind();
    model.automaton = match (&model.automaton, kind) {
        _ if own == kind || own.is_acceptor() && kind.is_acceptor() => return Ok(model),
        (Automaton::Machine(machine), Kind::Mealy) if own == Kind::Moore => {
            machine.to_mealy().into()
        }
        (Automaton::Machine(machine), Kind::Moore) if own == Kind::Mealy => {
            as_moore(machine, model.outputs.intern("")).into()
        }
        _ => {
            return Err(format!("a model of the kind {own} cannot be learned as the kind {kind}"));
        }
    };
    Ok(model)
}

/// A state for each pair of a state and an output that leads to it.
fn as_moore(mealy: &Machine, first: Output) -> Machine {
    let mut moore = Machine::new(Kind::Moore, mealy.input_count());
    let mut pairs = indexmap::IndexSet::from([(State::INITIAL, first)]);
    while let Some(&(q, label)) = pairs.get_index(moore.len()) {
        let state = moore.add_state(label);
        for a in mealy.inputs() {
            let (target, _) = pairs.insert_full((mealy.target(q, a), mealy.output(q, a)));
            moore.set_target(state, a, State::new(target));
        }
    }
    moore
}

impl<'a> Simulation<'a> {
    /// Simulates a model that [`target`] returned for `kind`.
    pub fn new(model: &'a Model, kind: Kind) -> Self {
        let sort = if kind.is_acceptor() { Sort::WholeWord } else { Sort::Stepwise };
        let interface = Interface::new(kind, sort, model.inputs.clone());
        *interface.outputs.lock() = model.outputs.clone();
        Self { automaton: &model.automaton, interface, state: State::INITIAL }
    }
}

impl Pool for Simulation<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        match self.automaton {
            Automaton::Machine(machine) if self.interface.sort == Sort::Stepwise => {
                in_turn(batch, take, |request| step_through(machine, &mut self.state, request));
            }
            Automaton::Machine(dfa) => {
                let mut ends = reach_all(dfa, batch).into_iter();
                let mut verdict = || dfa.label(ends.next().expect("one for each request"));
                in_turn(batch, take, |request| Reply::verdict(request, Ok(verdict())));
            }
            nfa => {
                let verdict = |request: &Request| nfa.answer(&request.word);
                in_turn(batch, take, |request| Reply::verdict(request, Ok(verdict(request))));
            }
        }
    }
}

/// The state that each word reaches. They run in step, so that their waits for memory overlap.
fn reach_all(machine: &Machine, batch: &[Request]) -> Vec<State> {
    let mut states = vec![State::INITIAL; batch.len()];
    for i in 0..batch.iter().map(|request| request.word.len()).max().unwrap_or(0) {
        for (state, request) in states.iter_mut().zip(batch) {
            if let Some(&input) = request.word.get(i) {
                *state = machine.target(*state, input);
            }
        }
    }
    states
}

/// Runs a request by the numbers of its symbols, which is far faster than by their names.
#[inline]
fn step_through(machine: &Machine, state: &mut State, request: &Request) -> Reply {
    let mut reply = Reply { outputs: Vec::with_capacity(request.word.len()), ..Reply::default() };
    if request.resume.is_none() {
        (*state, reply.first) = (State::INITIAL, machine.label(State::INITIAL));
    }
    for (index, &input) in request.word.iter().enumerate() {
        let output = machine.output(*state, input);
        *state = machine.target(*state, input);
        reply.outputs.push(output);
        if request.ends_at(index, output, &[]) {
            break;
        }
    }
    reply.sent = reply.outputs.len();
    reply
}
