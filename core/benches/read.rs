//! The CPU time to read two models of a million transitions each, and to compare them.
//!
//! `cargo bench --bench read`

use cpu_time::ProcessTime;
use myhill_core::automata::{Kind, random};
use myhill_core::check::{self, mutants::Mutation};
use myhill_core::{Rng, format::dot};
use rand::SeedableRng;

const STATES: usize = 100_000;
const INPUTS: usize = 10;

fn main() {
    let rng = &mut Rng::seed_from_u64(0);
    let [machine, unrelated] =
        [(); 2].map(|()| random::machine(rng, Kind::Mealy, STATES, INPUTS, 10));
    let mutant = Mutation::AddedState.apply(&machine, rng);
    let old = dot::write(&random::named(&machine));
    println!(
        "{STATES} states, {INPUTS} inputs, {} MB",
        old.len() / 1_000_000
    );
    println!(
        "{:<16} {:>9} {:>9} {:>9}",
        "compared with", "read both", "compare", "changes"
    );
    for (name, other) in [
        ("itself", &machine),
        ("a mutant", &mutant),
        ("another", &unrelated),
    ] {
        let new = dot::write(&random::named(other));
        let start = ProcessTime::now();
        let read = |text| dot::read_document(text, &Default::default()).expect("a model");
        let (old, new) = (read(&old), read(&new));
        let reading = start.elapsed().as_secs_f64();
        let diff = check::diff(&old, &new).expect("the same kind");
        let comparing = start.elapsed().as_secs_f64() - reading;
        let changes = diff.changes.map_or(0, |c| c.transition_counts.total());
        println!("{name:<16} {reading:>7.2} s {comparing:>7.2} s {changes:>9}");
    }
}
