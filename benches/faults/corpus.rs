//! The protocol models, with a share of their replies wrong, late or dropped.

use std::collections::HashSet;
use std::path::PathBuf;

use myhill::Rng;
use myhill::automata::{Automaton, Input, Kind, Machine, Model, Output};
use myhill::conformance::{Setup, Walk};
use myhill::experiment::{Experiment, Outcome};
use myhill::format::dot;
use myhill::learn::LearnerName;
use myhill::query::{Fault, Interface, Observations, Request, Stepwise, System, Take, in_turn};
use myhill::simulation::{self, Simulation};
use myhill_core::check::mutants::Noisy;
use rand::{RngExt, SeedableRng};

use crate::support::{End, Score};

/// One reply in so many is affected, and this share of those is wrong. The others miss their
/// deadline, which is all that the learner sees of a late reply and of a dropped one.
const NOISE: [(u32, f64); 4] = [(500, 1. / 3.), (50, 1. / 3.), (500, 1.), (50, 1.)];

struct Flaky<'a> {
    system: Noisy<'a>,
    silence: f64,
    rng: Rng,
}

impl Stepwise for Flaky<'_> {
    fn reset(&mut self) -> Result<Output, Fault> {
        self.system.reset()
    }

    fn step(&mut self, input: Input) -> Result<Output, Fault> {
        if !self.rng.random_bool(self.silence) {
            return self.system.step(input);
        }
        let message = "no reply".to_owned();
        Err(Fault::new(message))
    }
}

impl System for Flaky<'_> {
    fn interface(&self) -> &Interface {
        self.system.interface()
    }

    fn run(&mut self, batch: &[Request], take: Take) {
        in_turn(batch, take, |request| self.serve(request, &[]))
    }
}

fn machine(model: &Model) -> &Machine {
    match &model.automaton {
        Automaton::Machine(machine) => machine,
        Automaton::Nfa(_) => panic!("the corpus holds Mealy machines"),
    }
}

fn learn(model: &Model, rate: f64, wrong: f64, seed: u64) -> Outcome {
    let interface = Simulation::new(model, Kind::Mealy).interface().clone();
    interface.outputs.lock().intern("garbage");
    let mut rng = Rng::seed_from_u64(seed);
    let mut system = Flaky {
        system: Noisy::new(machine(model), interface, rate * wrong, Rng::from_rng(&mut rng)),
        silence: rate * (1.0 - wrong),
        rng,
    };
    let experiment = Experiment {
        learner: LearnerName::Lsharp,
        setup: Default::default(),
        oracle: &mut Walk::new(&Setup { seed, ..Setup::default() }),
        offered: &mut |_, _| {},
    };
    experiment.run(&mut Observations::new(&mut system))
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
    let mut clean = Score::default();
    let mut scores = NOISE.map(|_| Score::default());
    for (path, model) in models() {
        for seed in 0..seeds {
            let cost = |outcome: &Outcome| outcome.statistics.cost.total() as f64;
            let usual = learn(&model, 0.0, 0.0, seed);
            clean.0.push((end(&model, &usual), 1.0));
            for ((every, wrong), score) in NOISE.into_iter().zip(&mut scores) {
                let outcome = learn(&model, 1.0 / f64::from(every), wrong, seed);
                let end = end(&model, &outcome);
                if end != End::Right {
                    let why = outcome.model.as_ref().err().map(ToString::to_string);
                    let (path, why) = (path.display(), why.unwrap_or_default());
                    eprintln!("{path}, seed {seed}, 1 in {every}: {end:?} {why}");
                }
                score.0.push((end, cost(&outcome) / cost(&usual)));
            }
        }
    }
    println!("no noise: {clean}");
    for ((every, wrong), score) in NOISE.into_iter().zip(scores) {
        println!("1 in {every}, {:.0}% of them wrong: {score}", 100.0 * wrong);
    }
}
