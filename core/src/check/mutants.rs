//! What checks are tried on: small changes to a Mealy machine, and a system that is sometimes wrong.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Rng;
use crate::automata::{Id, Input, Machine, Model, Output, State, random};
use crate::simulation::Simulation;
use crate::sul::{
    Fault, Incident, IncidentKind, Interface, Pool, Reply, Request, Sort, Take, in_turn,
};

/// A way to change a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Mutation {
    /// One transition gives another of the machine's outputs.
    #[strum(to_string = "changed output")]
    ChangedOutput,
    /// One transition leads to another state.
    #[strum(to_string = "redirected transition")]
    RedirectedTransition,
    /// One transition leads to a copy of its target, in which one output is changed.
    #[strum(to_string = "added state")]
    AddedState,
}

impl Mutation {
    /// A mutant whose behaviour differs from that of `machine`, a minimal Mealy machine.
    ///
    /// # Panics
    /// If the machine has only one state.
    pub fn apply(self, machine: &Machine, rng: &mut Rng) -> Machine {
        assert!(machine.len() > 1, "nothing to redirect to");
        let row = |q| machine.inputs().map(move |a| machine.output(q, a));
        let mut outputs: Vec<Output> = machine.states().flat_map(row).collect();
        outputs.sort_unstable();
        outputs.dedup();
        let state = |rng: &mut Rng| State::new(rng.random_range(0..machine.len()));
        let input = |rng: &mut Rng| -> Input { random::input(rng, machine.input_count()) };
        loop {
            let mut mutant = machine.clone();
            let (q, a) = (state(rng), input(rng));
            let output = *outputs.choose(rng).expect("two states differ in an output");
            match self {
                Self::ChangedOutput => mutant.set_output(q, a, output),
                Self::RedirectedTransition => mutant.set_target(q, a, state(rng)),
                Self::AddedState => {
                    let (original, copy) = (machine.target(q, a), mutant.add_state(Output::NONE));
                    for b in machine.inputs() {
                        mutant.set_target(copy, b, machine.target(original, b));
                        mutant.set_output(copy, b, machine.output(original, b));
                    }
                    mutant.set_output(copy, input(rng), output);
                    mutant.set_target(q, a, copy);
                }
            }
            if mutant.difference(machine).is_some() {
                return mutant;
            }
        }
    }
}

/// Something that goes wrong in place of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Mishap {
    /// Another of the outputs comes.
    Wrong,
    /// No reply comes in time.
    Timeout,
    /// The link fails.
    Fault,
    /// The program dies.
    Crash,
}

/// A machine as a system, in which `fate` decides at each step whether something goes wrong.
pub struct Unreliable<'a, F> {
    machine: &'a Machine,
    interface: Interface,
    state: State,
    rng: Rng,
    /// How many outputs a wrong answer is drawn from.
    outputs: usize,
    fate: F,
}

impl<'a, F: FnMut(&mut Rng, State, Option<Input>) -> Option<Mishap>> Unreliable<'a, F> {
    /// Runs `machine` under the names of `model`, which has at least two outputs. `fate` sees the
    /// state and the input, which a reset lacks.
    pub fn new(machine: &'a Machine, model: &Model, rng: Rng, fate: F) -> Self {
        let interface = Simulation::new(model, machine.kind()).interface().clone();
        let outputs = model.outputs.len();
        Self { machine, interface, state: State::INITIAL, rng, outputs, fate }
    }

    /// Adds the answer to an input, or to the reset, to a reply.
    fn answer(&mut self, input: Option<Input>, right: Output, reply: &mut Reply) {
        let mishap = (self.fate)(&mut self.rng, self.state, input);
        let (name, kind) = match mishap {
            None => return reply.outputs.push(right),
            Some(Mishap::Wrong) => {
                let other = (right.index() + self.rng.random_range(1..self.outputs)) % self.outputs;
                return reply.outputs.push(Output::new(other));
            }
            Some(Mishap::Timeout) if input.is_some() => ("HANG", IncidentKind::Hang),
            Some(Mishap::Crash) if input.is_some() => ("SIGNAL_11", IncidentKind::Crash),
            Some(_) => return reply.fault = Some(Fault::new("the link failed")),
        };
        reply.is_final = !self.interface.kind.is_acceptor();
        let named = reply.is_final.then(|| self.interface.outputs.lock().intern(name));
        reply.outputs.push(named.unwrap_or(Output::REJECT));
        reply.incident = Some(Box::new(Incident { kind, detail: name.to_owned() }));
    }

    fn reply(&mut self, request: &Request) -> Reply {
        let (machine, mut reply) = (self.machine, Reply::default());
        if self.interface.sort == Sort::WholeWord {
            let (last, way) = request.word.split_last().unzip();
            self.state = machine.reach(State::INITIAL, way.unwrap_or_default());
            self.answer(last.copied(), machine.answer(State::INITIAL, &request.word), &mut reply);
            return Reply { sent: request.word.len(), ..reply };
        }
        if request.resume.is_none() {
            self.state = State::INITIAL;
            if machine.label(self.state) != Output::NONE {
                self.answer(None, machine.label(self.state), &mut reply);
                reply.first = reply.outputs.pop().unwrap_or(Output::NONE);
            }
        }
        for &input in &request.word {
            if reply.fault.is_some() || reply.may_end(request, &self.interface) {
                break;
            }
            reply.sent += 1;
            self.answer(Some(input), machine.output(self.state, input), &mut reply);
            self.state = machine.target(self.state, input);
        }
        reply
    }
}

impl<F: FnMut(&mut Rng, State, Option<Input>) -> Option<Mishap>> Pool for Unreliable<'_, F> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        in_turn(batch, take, |request| self.reply(request))
    }
}

/// The fate under which each of these mishaps strikes any answer with its own chance.
pub fn noise<const N: usize>(
    chances: [(Mishap, f64); N],
) -> impl FnMut(&mut Rng, State, Option<Input>) -> Option<Mishap> {
    move |rng, _, _| chances.iter().find(|chance| rng.random_bool(chance.1)).map(|chance| chance.0)
}
