//! Learns a Rust object: `cargo run -p myhill-core --example object`.

use std::collections::BTreeSet;

use myhill_core::automata::{Id, Input, Kind, Output};
use myhill_core::conformance::Walk;
use myhill_core::experiment::Experiment;
use myhill_core::format::dot;
use myhill_core::learn::LearnerName;
use myhill_core::query::{
    Fault, Interface, Observations, Request, Sort, Stepwise, Stop, System, Take, in_turn,
};

struct Set {
    items: BTreeSet<u8>,
    interface: Interface,
}

impl Stepwise for Set {
    fn reset(&mut self) -> Result<Output, Fault> {
        self.items.clear();
        Ok(Output::NONE)
    }

    fn step(&mut self, input: Input) -> Result<Output, Fault> {
        let answer = match input.index() {
            0 => self.items.insert(1).to_string(),
            1 => self.items.insert(2).to_string(),
            _ => format!("{:?}", self.items.pop_first()),
        };
        Ok(self.interface.outputs.lock().intern(&answer))
    }
}

impl System for Set {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run(&mut self, batch: &[Request], take: Take) {
        in_turn(batch, take, |request| self.serve(request, &[]))
    }
}

fn main() -> Result<(), Stop> {
    let inputs = ["insert 1", "insert 2", "pop"].into_iter().collect();
    let mut set = Set {
        items: BTreeSet::new(),
        interface: Interface::new(Kind::Mealy, Sort::Stepwise, inputs),
    };
    let experiment = Experiment {
        learner: LearnerName::Lsharp,
        setup: Default::default(),
        oracle: &mut Walk::new(&Default::default()),
        offered: &mut |_, round| eprintln!("a hypothesis with {} states", round.states),
    };
    let model = experiment.run(&mut Observations::new(&mut set)).model?;
    print!("{}", dot::write(&model));
    Ok(())
}
