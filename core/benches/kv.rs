//! The CPU time of `kv` with no cache and the oracle `exact-sampled`, on random machines with 10
//! inputs, beside that of AALpy's KV with the same teacher.
//!
//! `cargo bench -p myhill-core --bench kv [-- peer]`. The peer needs `python3` with AALpy.

use std::io::Write;
use std::process::{Command, Stdio};

use cpu_time::ProcessTime;
use myhill_core::acceptance::OracleName;
use myhill_core::automata::{Kind, Model, random};
use myhill_core::experiment::Experiment;
use myhill_core::format::dot;
use myhill_core::learn::LearnerName;
use myhill_core::simulation::Simulation;
use myhill_core::{Rng, Settings};
use rand::SeedableRng;

fn target(kind: Kind, states: usize) -> Model {
    random::named(random::machine(&mut Rng::seed_from_u64(0), kind, states, 10, 10)).canonical()
}

fn seconds(target: &Model) -> f64 {
    let started = ProcessTime::now();
    let oracles = vec![OracleName::ExactSampled];
    let settings =
        Settings { learner: LearnerName::Kv, oracles, no_cache: true, ..Settings::default() };
    let mut experiment = Experiment::new(&settings);
    experiment.standards.target = Some(&target.automaton);
    let outcome = experiment.run_on(&mut Simulation::new(target, target.automaton.kind()));
    assert_eq!(outcome.model.unwrap().automaton.states(), target.automaton.states());
    started.elapsed().as_secs_f64()
}

fn median_seconds(target: &Model) -> f64 {
    let mut runs = [(); 5].map(|()| seconds(target));
    runs.sort_by(f64::total_cmp);
    runs[2]
}

fn peer_seconds(target: &Model) -> f64 {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kv.py");
    let kind = target.automaton.kind().to_string();
    let mut peer = Command::new("python3")
        .args([script, &kind])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("python3");
    peer.stdin.take().unwrap().write_all(dot::write(target).as_bytes()).unwrap();
    String::from_utf8(peer.wait_with_output().unwrap().stdout)
        .unwrap()
        .trim()
        .parse()
        .expect("the peer's seconds")
}

/// The allocator of the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    for kind in [Kind::Dfa, Kind::Mealy] {
        let small = target(kind, 10_000);
        let (ours, large) = (median_seconds(&small), median_seconds(&target(kind, 100_000)));
        println!(
            "{kind}: {ours:.2} s at 10,000 states, and {:.1} times that at 100,000",
            large / ours
        );
        if std::env::args().any(|arg| arg == "peer") {
            let theirs = peer_seconds(&small);
            println!("{kind}: AALpy takes {theirs:.0} s, or {:.0} times as long", theirs / ours);
        }
    }
}
