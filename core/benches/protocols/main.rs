//! What the default learner and tester cost, and how often they end right.
//!
//! `MYHILL_CORPUS=DIR cargo bench -p myhill-core --bench protocols [-- PART...]`, where a part is
//! `corpus`, `more`, `others`, `small`, `from`, `resets` or `large`. All but `large` run by default.

#[path = "../../tests/it/corpus.rs"]
mod corpus;
mod languages;
mod machines;

use std::collections::BTreeMap;
use std::sync::Arc;

use cpu_time::ProcessTime;
use myhill_core::Settings;
use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Automaton, Kind, Machine, Model, random};
use myhill_core::check::mutants::Mutation;
use myhill_core::experiment::Experiment;
use myhill_core::format::dot;
use myhill_core::query::{Cost, Executor, Monitor};
use myhill_core::simulation::Simulation;
use rand::SeedableRng;
use strum::VariantArray;

const SEEDS: u64 = 21;

/// One run's settings, where they are not the defaults.
#[derive(Clone, Default)]
struct Trial {
    seed: u64,
    oracle: OracleName,
    from: Option<Arc<Model>>,
    reset_cost: Option<f64>,
    /// Whether to stop as soon as a hypothesis is right.
    until_right: bool,
}

struct Measured {
    /// The cost until a hypothesis was first right, if one was.
    first: Option<Cost>,
    whole: Cost,
    seconds: f64,
}

impl Measured {
    /// A run that never got there ranks behind all others.
    fn first(&self) -> f64 {
        self.first.map_or(f64::INFINITY, |cost| cost.total() as f64)
    }
}

impl Trial {
    fn run(self, target: &Model) -> Measured {
        let started = ProcessTime::now();
        let mut system = Simulation::new(target, target.automaton.kind());
        let monitor = Arc::<Monitor>::default();
        let mut executor = Executor::new(&mut system).watched(monitor.clone(), Default::default());
        let (seed, reset_cost) = (self.seed, self.reset_cost.unwrap_or(1.0));
        let settings =
            Settings { seed, reset_cost, oracles: vec![self.oracle], ..Settings::default() };
        let mut first = None;
        let mut experiment = Experiment { from: self.from, ..Experiment::new(&settings) };
        experiment.standards.target = Some(&target.automaton);
        experiment.offered = Box::new(|hypothesis, round| {
            if first.is_none() && hypothesis.difference(&target.automaton).is_none() {
                first = Some(round.cost);
                if self.until_right {
                    monitor.cancel();
                }
            }
        });
        let outcome = experiment.run(&mut executor);
        Measured { first, whole: outcome.statistics.cost, seconds: started.elapsed().as_secs_f64() }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn read_model(text: &str) -> Model {
    dot::read(text, &Default::default()).expect("a model").canonical()
}

/// Each model's name, the model, and the peer's costs by testing and with an exact teacher.
fn protocols() -> Vec<(String, Model, [f64; 2])> {
    let row = |(cells, text): (Vec<String>, String)| {
        let costs = [4, 5].map(|column| cells[column].parse().expect("a cost"));
        (cells[0].clone(), read_model(&text), costs)
    };
    corpus::table("protocols", "reference.tsv").into_iter().map(row).collect()
}

/// The medians over the seeds.
struct Row {
    first: f64,
    /// The whole run's cost, over n·k².
    whole: f64,
    right: usize,
}

fn row(name: &str, model: &Model) -> Row {
    let runs: Vec<_> =
        (0..SEEDS).map(|seed| Trial { seed, ..Trial::default() }.run(model)).collect();
    let (n, k) = (model.automaton.states(), model.inputs.len());
    let first = median(runs.iter().map(Measured::first));
    let whole = median(runs.iter().map(|run| run.whole.total() as f64));
    let right = runs.iter().filter(|run| run.first.is_some()).count();
    let slowest = runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
    let micros = median(runs.iter().map(|run| 1e6 * run.seconds / run.whole.inputs as f64));
    println!(
        "{name:<48} n={n:<3} k={k:<3} first right {first:>7}  whole run {whole:>7}  \
         right {right}/{SEEDS}  CPU at most {slowest:.2} s, {micros:.1} µs an input"
    );
    Row { first, whole: whole / (n * k * k) as f64, right }
}

fn corpus() {
    let mut gains = BTreeMap::<String, Vec<f64>>::new();
    let (mut rows, mut exact_gains) = (Vec::new(), Vec::new());
    for (i, (name, model, [peer, peer_exact])) in protocols().into_iter().enumerate() {
        let row = row(&name, &model);
        // Every third model had no part in the choice of the defaults.
        let held_out = (i % 3 == 1).then_some("(held out)");
        for group in name.split('/').take(1).chain(["(all)"]).chain(held_out) {
            gains.entry(group.to_owned()).or_default().push(peer / row.first);
        }
        exact_gains.push(
            peer_exact
                / Trial { oracle: OracleName::Exact, ..Trial::default() }.run(&model).first(),
        );
        rows.push(row);
    }
    for (group, gains) in gains {
        println!("{group:<12} first right at {:.2} times below the peer", geometric_mean(&gains));
    }
    let mean = |field: fn(&Row) -> f64| geometric_mean(&rows.iter().map(field).collect::<Vec<_>>());
    let (right, runs) =
        (rows.iter().map(|row| row.right).sum::<usize>(), rows.len() * SEEDS as usize);
    println!(
        "first right {:.0}, whole run {:.1}·n·k², right {right}/{runs}",
        mean(|row| row.first),
        mean(|row| row.whole)
    );
    println!("with an exact teacher: {:.2} times below the peer", geometric_mean(&exact_gains));
}

/// Further protocol models, which hide their states better. ASML's are left out, and so is one with
/// 171 states, since they would take most of the time.
fn more() {
    const SEEDS: u64 = 11;
    let (mut wholes, mut right) = (Vec::new(), 0);
    for (cells, text) in corpus::table("more", "reference.tsv") {
        if cells[0].starts_with("asml/") || cells[0].contains("jsse-12.0.2_client") {
            continue;
        }
        let model = read_model(&text);
        let runs: Vec<_> =
            (0..SEEDS).map(|seed| Trial { seed, ..Trial::default() }.run(&model)).collect();
        right += runs.iter().filter(|run| run.first.is_some()).count();
        wholes.push(median(runs.iter().map(|run| run.whole.total() as f64)));
    }
    let runs = wholes.len() * SEEDS as usize;
    println!(
        "{} more models: whole run {:.0}, right {right}/{runs} ({:.1}%)",
        wholes.len(),
        geometric_mean(&wholes),
        100.0 * right as f64 / runs as f64
    );
}

fn others() {
    for name in ["redis", "sqlite", "uboot", "json-number", "mqtt", "mqtt-two-clients", "ftp"] {
        row(name, &read_model(&corpus::file("../systems", &format!("{name}.dot"))));
    }
    for (name, machine) in machines::all() {
        row(name, &random::named(machine));
    }
}

fn small() {
    let tomita = languages::tomita().into_iter().cycle().take(140).collect();
    for (name, dfas) in [
        ("Tomita", tomita),
        ("expressions", languages::expressions(400)),
        ("keywords", languages::keywords(200)),
    ] {
        let mealy: Vec<Machine> = dfas.iter().map(|dfa| dfa.to_mealy().minimize()).collect();
        for (sort, machines) in [("whole words", dfas), ("stepwise", mealy)] {
            let run =
                |(seed, machine)| Trial { seed, ..Trial::default() }.run(&random::named(machine));
            let runs: Vec<_> = (0..).zip(machines).map(run).collect();
            let right = runs.iter().filter(|run| run.first.is_some()).count();
            let whole = median(runs.iter().map(|run| run.whole.total() as f64));
            println!("{name:<12} {sort:<12} right {right}/{}  whole run {whole}", runs.len());
        }
    }
}

/// The cost until right of relearning a mutant, over that of learning it afresh.
fn from() {
    for &mutation in Mutation::VARIANTS {
        let mut shares = Vec::new();
        for (_, old, _) in protocols() {
            let Automaton::Machine(machine) = &old.automaton else {
                continue;
            };
            let cost = |guided: bool| {
                median((0..7).map(|seed| {
                    let mutant = mutation.apply(machine, &mut SeedableRng::seed_from_u64(seed));
                    let from = guided.then(|| Arc::new(old.clone()));
                    let trial = Trial { seed, from, until_right: true, ..Trial::default() };
                    trial.run(&Model { automaton: mutant.into(), ..old.clone() }).first()
                }))
            };
            shares.push(cost(true) / cost(false));
        }
        println!("{mutation}: --from costs {:.2} of learning afresh", geometric_mean(&shares));
    }
}

/// With resets 100 times dearer than inputs: the weighted cost when told so, over that when not.
fn resets() {
    let weighted = |cost: Cost| (100 * cost.resets + cost.inputs) as f64;
    let (mut firsts, mut wholes, mut right, mut count) = (Vec::new(), Vec::new(), 0, 0);
    for (_, model, _) in protocols() {
        let [told, untold] = [Some(100.0), None].map(|reset_cost| {
            let runs: Vec<_> = (0..SEEDS)
                .map(|seed| Trial { seed, reset_cost, ..Trial::default() }.run(&model))
                .collect();
            if reset_cost.is_some() {
                right += runs.iter().filter(|run| run.first.is_some()).count();
                count += runs.len();
            }
            let first = median(runs.iter().map(|run| run.first.map_or(f64::INFINITY, weighted)));
            (first, median(runs.iter().map(|run| weighted(run.whole))))
        });
        firsts.push(told.0 / untold.0);
        wholes.push(told.1 / untold.1);
    }
    let [first, whole] = [firsts, wholes].map(|shares| geometric_mean(&shares));
    println!(
        "dear resets: {first:.2} of the weighted cost until right, {whole:.2} of the whole run's, right {right}/{count}"
    );
}

fn large() {
    for states in [1000, 10_000] {
        let machine =
            random::machine(&mut SeedableRng::seed_from_u64(0), Kind::Mealy, states, 10, 10);
        let run = Trial::default().run(&random::named(machine));
        println!(
            "{states} states: first right {}, whole run {}, CPU {:.1} s",
            run.first(),
            run.whole.total(),
            run.seconds
        );
    }
}

/// The allocator of the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts: [(&str, fn()); 7] = [
        ("corpus", corpus),
        ("more", more),
        ("others", others),
        ("small", small),
        ("from", from),
        ("resets", resets),
        ("large", large),
    ];
    for (name, part) in parts {
        if asked.iter().any(|arg| arg == name) || asked.is_empty() && name != "large" {
            part();
        }
    }
}
