//! The protocol models, with a share of their replies wrong, late or dropped.

use std::collections::HashSet;
use std::path::PathBuf;

use myhill::acceptance::{Acceptance, Goal};
use myhill::automata::{Automaton, Id, Kind, Machine, Model, State, random};
use myhill::check::mutants::{Mishap, Unreliable, noise};
use myhill::check::{self, Report, Verdict};
use myhill::experiment::{Experiment, Outcome};
use myhill::format::dot;
use myhill::query::Executor;
use myhill::simulation;
use myhill::sul::Pool;
use myhill::{Rng, Settings};
use rand::{RngExt, SeedableRng};

use crate::support::{End, Score};

/// One reply in so many is affected, and this share of those is wrong. The others miss their
/// deadline, which is all that the learner sees of a late reply and of a dropped one.
const NOISE: [(u32, f64); 4] = [(500, 1. / 3.), (50, 1. / 3.), (500, 1.), (50, 1.)];

fn machine(model: &Model) -> &Machine {
    match &model.automaton {
        Automaton::Machine(machine) => machine,
        Automaton::Nfa(_) => panic!("the corpus holds Mealy machines"),
    }
}

fn noisy(model: &Model, rate: f64, wrong: f64, seed: u64) -> impl Pool {
    let mut names = model.clone();
    names.outputs.intern("garbage");
    let noise = noise([(Mishap::Timeout, rate * (1.0 - wrong)), (Mishap::Wrong, rate * wrong)]);
    Unreliable::new(machine(model), &names, Rng::seed_from_u64(seed), noise)
}

fn learn(model: &Model, rate: f64, wrong: f64, seed: u64) -> Outcome {
    let settings = Settings { seed, ..Settings::default() };
    Experiment::new(&settings).run_on(&mut noisy(model, rate, wrong, seed))
}

fn check(model: &Model, system: &mut dyn Pool, seed: u64) -> Report {
    let settings = Settings { seed, ..Settings::default() };
    let acceptance = Acceptance::new(Goal::Check, &settings, Default::default()).unwrap();
    check::check(model, acceptance, &mut Executor::new(system))
}

fn end(model: &Model, outcome: &Outcome) -> End {
    let Ok(learned) = &outcome.model else {
        return End::Stopped;
    };
    let (real, learned) = (machine(model), machine(learned));
    let labels = |machine: &Machine| -> HashSet<_> {
        let row = |q| machine.inputs().map(move |a| (a, machine.output(q, a)));
        machine.states().flat_map(row).collect()
    };
    if real.difference(learned).is_none() {
        End::Right
    } else if learned.len() < real.minimize().len() && labels(learned).is_subset(&labels(real)) {
        End::Incomplete
    } else {
        End::Polluted
    }
}

fn models() -> Vec<(PathBuf, Model)> {
    let corpus = PathBuf::from(std::env::var_os("MYHILL_CORPUS").expect("MYHILL_CORPUS is set"));
    let list = |folder| std::fs::read_dir(folder).into_iter().flatten();
    let families = list(corpus.join("protocols")).map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = (families.flat_map(list)).map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let model = dot::read(&text, &Default::default()).unwrap();
        (path, simulation::target(&model, Kind::Mealy).unwrap())
    };
    paths.into_iter().map(read).collect()
}

pub fn run(seeds: u64) {
    let (mut clean, mut alarms) = (Score::default(), 0);
    let mut costs = Vec::new();
    let mut scores = NOISE.map(|_| Score::default());
    for (path, model) in models() {
        for seed in 0..seeds {
            let cost = |outcome: &Outcome| outcome.statistics.cost.total() as f64;
            let usual = learn(&model, 0.0, 0.0, seed);
            clean.0.push((end(&model, &usual), 1.0));
            costs.push(cost(&usual).ln());
            for ((every, wrong), score) in NOISE.into_iter().zip(&mut scores) {
                let outcome = learn(&model, 1.0 / f64::from(every), wrong, seed);
                let end = end(&model, &outcome);
                alarms += outcome.findings.len();
                if end != End::Right {
                    let why = outcome.model.as_ref().err().map(ToString::to_string);
                    let (path, why) = (path.display(), why.unwrap_or_default());
                    eprintln!("{path}, seed {seed}, 1 in {every}: {end:?} {why}");
                }
                score.0.push((end, cost(&outcome) / cost(&usual)));
            }
        }
    }
    let usual = (costs.iter().sum::<f64>() / costs.len() as f64).exp();
    println!("no noise: {clean}, which is {usual:.0}; findings under noise: {alarms}");
    for ((every, wrong), score) in NOISE.into_iter().zip(scores) {
        println!("1 in {every}, {:.0}% of them wrong: {score}", 100.0 * wrong);
    }
}

/// Checks of systems that go wrong on one transition only, and of systems on a noisy line.
pub fn findings(seeds: u64) {
    let models = models();
    let cases = || models.iter().flat_map(|(_, model)| (0..seeds).map(move |seed| (model, seed)));
    let runs = cases().count();
    for (mishap, chance) in [(Mishap::Wrong, 0.1), (Mishap::Crash, 0.1), (Mishap::Wrong, 0.01)] {
        let (mut reported, mut twice, mut missed) = (0, 0, 0);
        for (run, (model, seed)) in (0..).zip(cases()) {
            // Each run has its own luck, or a seed that spares one model would spare them all.
            let (machine, mut rng) = (machine(model), Rng::seed_from_u64(run));
            let state = State::new(rng.random_range(0..machine.len()));
            let (place, mut seen) =
                ((state, Some(random::input(&mut rng, machine.input_count()))), 0);
            let fate = |rng: &mut Rng, q, a| {
                let strikes = (q, a) == place && rng.random_bool(chance);
                seen += u32::from(strikes);
                strikes.then_some(mishap)
            };
            let report = check(model, &mut Unreliable::new(machine, model, rng, fate), seed);
            let is_reported =
                report.verdict != Verdict::Same && report.verdict != Verdict::Unfinished;
            reported += usize::from(is_reported);
            twice += usize::from(seen > 1);
            missed += usize::from(seen > 1 && !is_reported);
        }
        println!(
            "{mishap} in {chance} of one transition's visits: {reported} of {runs} reported; \
             {twice} seen twice, of which {missed} not reported"
        );
    }
    for (every, wrong) in [(0, 0.0), NOISE[0], NOISE[2]] {
        let rate = if every == 0 { 0.0 } else { 1.0 / f64::from(every) };
        let reports =
            cases().map(|(model, seed)| check(model, &mut noisy(model, rate, wrong, seed), seed));
        let (alarms, cost) = reports.fold((0, 0.0), |(alarms, cost), report| {
            (
                alarms + usize::from(report.verdict != Verdict::Same),
                cost + (report.cost.total() as f64).ln(),
            )
        });
        println!(
            "{rate} of the replies affected, {:.0}% of them wrong: {alarms} false alarms in {runs} \
             checks, at a cost of {:.0} in the geometric mean",
            100.0 * wrong,
            (cost / runs as f64).exp()
        );
    }
}
