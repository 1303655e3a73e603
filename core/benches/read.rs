//! The CPU time to read two models of a million transitions each, and to compare them.
//!
//! `cargo bench --bench read`

use cpu_time::ProcessTime;
use myhill_core::Rng;
use myhill_core::automata::{Id, Input, Kind, Machine, Output, State, random};
use myhill_core::check::{self, mutants::Mutation};
use myhill_core::format::{self, dot};
use rand::SeedableRng;

const STATES: usize = 100_000;
const INPUTS: usize = 10;

/// Counts its first input, and shows only when the count wraps: the longest possible separators.
fn counter(states: usize) -> Machine {
    let mut machine = Machine::new(Kind::Mealy, INPUTS);
    for count in 1..=states {
        let (q, tick) = (machine.add_state(Output::NONE), Input::new(0));
        machine.inputs().for_each(|a| machine.set_output(q, a, Output::new(0)));
        machine.set_output(q, tick, Output::new(count / states));
        machine.set_target(q, tick, State::new(count % states));
    }
    machine
}

fn main() {
    let rng = &mut Rng::seed_from_u64(0);
    let [machine, unrelated] =
        [(); 2].map(|()| random::machine(rng, Kind::Mealy, STATES, INPUTS, 10));
    let mutant = Mutation::AddedState.apply(&machine, rng);
    println!("{STATES} states and {INPUTS} inputs");
    println!("{:<20} {:>9} {:>9} {:>9}", "", "read both", "compare", "changes");
    for (name, old, new) in [
        ("the same", &machine, &machine),
        ("a mutant", &machine, &mutant),
        ("unrelated", &machine, &unrelated),
        ("two counters", &counter(STATES), &counter(STATES + 1)),
    ] {
        let [old, new] = [old, new].map(|machine| dot::write(&random::named(machine)));
        let start = ProcessTime::now();
        let read = |text| format::read(text, &Default::default()).expect("a model");
        let (old, new) = (read(&old), read(&new));
        let reading = start.elapsed().as_secs_f64();
        let diff = check::diff(&old, &new).expect("the same kind");
        let comparing = start.elapsed().as_secs_f64() - reading;
        let changes = diff.changes.map_or(0, |c| c.transition_counts.total());
        println!("{name:<20} {reading:>7.2} s {comparing:>7.2} s {changes:>9}");
    }
}
