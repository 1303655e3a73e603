//! What the default check finds in mutants of the protocol corpus, and what it costs.
//!
//! `MYHILL_CORPUS=DIR cargo bench --bench mutants [-- MUTANTS]`, with 50 mutants of each sort for
//! each model by default. Fails if a target is missed.

#[path = "../tests/it/corpus.rs"]
mod corpus;

use myhill_core::acceptance::{Acceptance, Goal, OracleName};
use myhill_core::automata::{Automaton, Machine, Model};
use myhill_core::check::mutants::{Mishap, Mutation, Unreliable, noise};
use myhill_core::check::{self, Report, Verdict};
use myhill_core::format::{Document, dot};
use myhill_core::query::Executor;
use myhill_core::{Rng, Settings};
use rand::SeedableRng;
use strum::VariantArray;

const NOISE: f64 = 1.0 / 500.0;

fn corpus() -> Vec<(String, Model)> {
    let model = |(cells, text): (Vec<String>, String)| {
        (cells[0].clone(), dot::read(&text, &Default::default()).expect("a model").canonical())
    };
    corpus::table("protocols", "reference.tsv").into_iter().map(model).collect()
}

fn check(model: &Model, system: &Machine, oracles: &[OracleName], rate: f64, seed: u64) -> Report {
    let noise = noise([(Mishap::Wrong, rate)]);
    let mut system = Unreliable::new(system, model, Rng::seed_from_u64(seed), noise);
    let settings = Settings { seed, oracles: oracles.to_vec(), ..Settings::default() };
    let acceptance = Acceptance::new(Goal::Check, &settings, Default::default());
    check::check(model, acceptance.expect("no exact oracle"), &mut Executor::new(&mut system))
}

/// The results for one sort of mutant.
#[derive(Default)]
struct Tally {
    found: usize,
    found_in_noise: usize,
    shortest_witnesses: usize,
    /// Diffs that list no more than the mutation did, leaving aside states that it cut off.
    exact_diffs: usize,
}

impl Tally {
    fn add(&mut self, model: &Model, machine: &Machine, mutation: Mutation, seed: u64) {
        let mutant = mutation.apply(machine, &mut Rng::seed_from_u64(seed));
        let report = check(model, &mutant, &[], 0.0, seed);
        self.found += usize::from(report.verdict == Verdict::Different);
        let noisy = check(model, &mutant, &[], NOISE, seed);
        self.found_in_noise += usize::from(noisy.verdict == Verdict::Different);
        let shortest = machine.difference(&mutant).map(|word| word.len());
        self.shortest_witnesses += usize::from(report.witness.map(|word| word.len()) == shortest);
        let mutant = Model { automaton: mutant.into(), ..model.clone() };
        let diff = check::diff(&Document::from(model), &Document::from(&mutant));
        let changes = diff.ok().and_then(|diff| diff.changes).expect("they differ");
        let added = usize::from(mutation == Mutation::AddedState);
        let is_exact =
            changes.transition_counts.changed <= 1 && changes.state_counts.added <= added;
        self.exact_diffs += usize::from(is_exact);
    }
}

fn main() {
    let count = std::env::args().find_map(|argument| argument.parse().ok());
    let mutants: u64 = count.unwrap_or(50);
    let corpus = corpus();
    let mut tallies: [Tally; 3] = Default::default();
    let (mut log_ratio, mut log_noisy, mut false_alarms) = (0.0, 0.0, 0);
    println!("{:<50} {:>8} {:>8} {:>6}", "model", "check", "wp", "ratio");
    for (name, model) in &corpus {
        let Automaton::Machine(machine) = &model.automaton else {
            unreachable!("the corpus holds Mealy machines");
        };
        let cost = |oracles, noise| check(model, machine, oracles, noise, 0).cost.total() as f64;
        let (default, wp) = (cost(&[], 0.0), cost(&[OracleName::Wp], 0.0));
        println!("{name:<50} {default:>8} {wp:>8} {:>6.2}", default / wp);
        log_ratio += (default / wp).ln();
        log_noisy += (cost(&[], NOISE) / default).ln();
        for seed in 0..mutants {
            let verdict = check(model, machine, &[], NOISE, seed).verdict;
            false_alarms += usize::from(verdict != Verdict::Same);
            for (tally, &mutation) in tallies.iter_mut().zip(Mutation::VARIANTS) {
                tally.add(model, machine, mutation, seed);
            }
        }
    }
    let runs = corpus.len() * mutants as usize;
    let mean = |log: f64| (log / corpus.len() as f64).exp();
    let (ratio, noisy) = (mean(log_ratio), mean(log_noisy));
    println!("\ncost on the unchanged system, geometric mean: {ratio:.2} of Wp's");
    println!("with 1 reply in 500 wrong: {noisy:.2} times as much");
    println!("false alarms with 1 reply in 500 wrong: {false_alarms} in {runs} runs\n");
    println!("of {runs} mutants           found  in noise  shortest witness  diff is the mutation");
    let share = |count: usize| 100.0 * count as f64 / runs as f64;
    for (tally, mutation) in tallies.iter().zip(Mutation::VARIANTS) {
        println!(
            "{mutation:<22} {:>7.1}% {:>8.1}% {:>16.1}% {:>20.1}%",
            share(tally.found),
            share(tally.found_in_noise),
            share(tally.shortest_witnesses),
            share(tally.exact_diffs),
        );
    }
    let found = tallies.map(|tally| share(tally.found));
    assert!(found[0] == 100.0 && found[1] == 100.0 && found[2] >= 98.0);
    assert!(false_alarms == 0 && ratio <= 1.0);
}
