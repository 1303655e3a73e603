//! What checks are tried on: small changes to a Mealy machine, and a system that is sometimes wrong.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Rng;
use crate::automata::{Id, Input, Machine, Output, State, random};
use crate::query::{Fault, Interface, Reply, Request, Sort, Stepwise, System, Take, in_turn};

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

/// A machine as a system that now and then gives another of its outputs than the right one.
pub struct Noisy<'a> {
    machine: &'a Machine,
    interface: Interface,
    state: State,
    rate: f64,
    rng: Rng,
}

impl<'a> Noisy<'a> {
    /// Runs `machine` behind `interface`, which names at least two outputs. A share `rate` of the
    /// replies is wrong.
    pub fn new(machine: &'a Machine, interface: Interface, rate: f64, rng: Rng) -> Self {
        Self { machine, interface, state: State::INITIAL, rate, rng }
    }

    fn garble(&mut self, output: Output) -> Output {
        if output == Output::NONE || !self.rng.random_bool(self.rate) {
            return output;
        }
        let outputs = self.interface.outputs.lock().len();
        Output::new((output.index() + self.rng.random_range(1..outputs)) % outputs)
    }
}

impl Stepwise for Noisy<'_> {
    fn reset(&mut self) -> Result<Output, Fault> {
        self.state = State::INITIAL;
        Ok(self.garble(self.machine.label(self.state)))
    }

    fn step(&mut self, input: Input) -> Result<Output, Fault> {
        let output = self.machine.output(self.state, input);
        self.state = self.machine.target(self.state, input);
        Ok(self.garble(output))
    }
}

impl System for Noisy<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run(&mut self, batch: &[Request], take: Take) {
        let reply = |request: &Request| match self.interface.sort {
            Sort::Stepwise => self.serve(request, &[]),
            Sort::WholeWord => {
                let verdict = self.machine.answer(State::INITIAL, &request.word);
                Reply::verdict(request, Ok(self.garble(verdict)))
            }
        };
        in_turn(batch, take, reply)
    }
}
