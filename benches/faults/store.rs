//! What the store costs, and how long a large run takes to resume.

use std::time::{Duration, Instant};

use myhill::Rng;
use myhill::automata::{Kind, random};
use myhill::experiment::Experiment;
use myhill::format::dot;
use myhill::job::{Hooks, Job, JobFile, Outside, Report, Start};
use myhill::simulation::{self, Simulation};
use myhill::sul::{Pool, Single};
use rand::SeedableRng;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Desk, REDIS, median};

const INPUTS: u64 = 10_000_000;

fn learn(job: Job, desk: &Desk, pool: Option<Box<dyn Pool + '_>>) -> Report {
    let job = job.resolve(None).unwrap();
    let outside = Outside { pool: pool.map(|pool| pool as _), teacher: None };
    job.learn(|| Ok(desk.store()), Start::Afresh, &Hooks::default(), outside).unwrap()
}

pub fn overhead(runs: u64) {
    let desk = Desk::new(REDIS);
    let job = JobFile::load(&desk.path("job.toml")).unwrap();
    let seconds = |stored: bool| {
        let start = Instant::now();
        if stored {
            assert!(learn(job.clone(), &desk, None).run.is_some());
        } else {
            let (blueprint, kind) = (job.blueprint().unwrap().unwrap(), Kind::Mealy);
            let sul = blueprint.sul(kind, 0, &job.limits.repeats, Default::default());
            let mut pool = Single { sul, interface: blueprint.interface(kind) };
            Experiment::new(&job.learn).run_on(&mut pool).model.unwrap();
        }
        start.elapsed().as_secs_f64()
    };
    let (without, with) = (0..runs).map(|_| (seconds(false), seconds(true))).unzip();
    let (without, with) = (median(without), median(with));
    let share = 100.0 * (with / without - 1.0);
    println!(
        "median of {runs}: {without:.3} s without the store, {with:.3} s with it: {share:+.1}%"
    );
}

/// A desk with a run that was stopped after [`INPUTS`]. To save time the run was on the model
/// itself, which the job reaches through `myhill simulate`.
fn long_run(seed: u64) -> (Desk, String) {
    let machine = random::machine(&mut Rng::seed_from_u64(seed), Kind::Mealy, 100, 10, 5);
    let model = simulation::target(&random::named(machine.minimize()), Kind::Mealy).unwrap();
    let (program, inputs) = (env!("CARGO_BIN_EXE_myhill"), model.inputs.names());
    let desk = Desk::new(&format!(
        "inputs = {:?}\nsystem.subprocess.command = [{program:?}, 'simulate', 'model.dot']\n\
         reset.steps = [{{ send = 'RESET' }}]",
        inputs.collect::<Vec<_>>()
    ));
    let text = dot::write(&model);
    std::fs::write(desk.path("model.dot"), &text).unwrap();
    let mut job = JobFile::load(&desk.path("job.toml")).unwrap();
    (job.learn.effort, job.limits.inputs) = (1000.0, Some(INPUTS));
    let pool = Box::new(Simulation::new(&model, Kind::Mealy));
    learn(job, &desk, Some(pool));
    (desk, text)
}

pub fn resume(runs: u64) {
    for seed in 0..runs {
        let (desk, model) = long_run(seed);
        let megabytes = desk.store().info(1).unwrap().bytes / 1_000_000;
        let cancel = |after| {
            let run = desk.command(&["--resume", "--effort", "1000"]).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(after));
            kill_process(Pid::from_child(&run), Signal::INT).unwrap();
            let sent = Instant::now();
            assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
            sent.elapsed()
        };
        let slowest = [100, 500, 1000, 2000, 3000].map(cancel).into_iter().max().unwrap();
        let start = Instant::now();
        let report = desk.learn(&["--resume"]);
        let time = start.elapsed();
        assert_eq!(report["dot"], model);
        println!(
            "{megabytes} MB; resumed and finished in {time:.1?}, with {} more inputs; \
             cancelled meanwhile within {slowest:.1?}",
            report["inputs"]
        );
    }
}
