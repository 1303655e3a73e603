//! The daemon's figures, on loopback. An argument chooses one: overhead, trips, load or memory.
//!
//! Needs redis-server, a `python3` that has grpcio-tools, and `MYHILL_CORPUS`.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/daemon/support.rs"]
mod support;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use myhill::automata::Kind;
use myhill::daemon::proto::JobState;
use myhill::format::{self, dot, json};
use support::{Daemon, machine, simulated};
use tokio::task::JoinSet;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[tokio::main]
async fn main() {
    let chosen = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    for part in ["overhead", "trips", "load", "memory"] {
        if chosen.as_deref().is_some_and(|chosen| chosen != part) {
            continue;
        }
        let directory = tempfile::tempdir().unwrap();
        let daemon = Daemon::start(directory.path(), &["--max-jobs", "2"]);
        match part {
            "overhead" => overhead(&daemon, directory.path()),
            "trips" => trips(&daemon, directory.path()).await,
            "load" => load(&daemon).await,
            _ => memory(&daemon).await,
        }
    }
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().expect("the program is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

/// The wall time of the whole command, with and without `--daemon`.
fn overhead(daemon: &Daemon, directory: &Path) {
    const PAIRS: usize = 31;
    println!("Medians of {PAIRS} pairs of runs. The target is a ratio of at most 1.05.");
    let model = directory.join("model.dot");
    std::fs::write(&model, dot::write(&machine(Kind::Mealy, 300))).unwrap();
    let redis = format!("{ROOT}/examples/redis/job.toml");
    for (name, system) in [
        ("redis", &[&*redis][..]),
        ("300 simulated states", &["--simulate", model.to_str().unwrap()]),
    ] {
        let time = |more: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_myhill"));
            command
                .arg("learn")
                .args(system)
                .args(more)
                .env("MYHILL_STATE_DIR", directory.join("local"));
            let start = Instant::now();
            stdout(&mut command);
            start.elapsed().as_secs_f64()
        };
        let pairs: Vec<_> =
            (0..PAIRS).map(|_| (time(&[]), time(&["--daemon", &daemon.socket]))).collect();
        let median =
            |of: fn(&(f64, f64)) -> f64| quantile(&mut Vec::from_iter(pairs.iter().map(of)), 0.5);
        println!(
            "  {name}: {:.3} s in-process, {:.3} s through the daemon, ratio {:.3}",
            median(|pair| pair.0),
            median(|pair| pair.1),
            median(|pair| pair.1 / pair.0),
        );
    }
}

/// A Python client plays the reference model of Redis.
async fn trips(daemon: &Daemon, directory: &Path) {
    println!(
        "A Python client as redis.dot. The target is at least 5 inputs a round trip, in batches."
    );
    let corpus = std::env::var("MYHILL_CORPUS").expect("MYHILL_CORPUS names the corpus");
    let text = std::fs::read_to_string(format!("{corpus}/../systems/redis.dot")).unwrap();
    let reference = format::read(&text, &Default::default()).unwrap();
    let path = directory.join("redis.json");
    std::fs::write(&path, json::write(&reference)).unwrap();
    let (api, inputs) = (daemon.guest(), Vec::from_iter(reference.model.inputs.names()));
    for batch_size in ["1", "8", "32", "256"] {
        let id = api.create(serde_json::json!({ "client": { "inputs": inputs } })).await.unwrap();
        let mut python = Command::new("python3");
        python
            .arg(format!("{ROOT}/benches/daemon.py"))
            .arg(&path)
            .env("MYHILL_TOKEN", &daemon.token);
        let trips: f64 = stdout(python.args([&daemon.port, &id.to_string(), batch_size]))
            .trim()
            .parse()
            .unwrap();
        assert!(api.learned(id).await == dot::write(&reference.model));
        let job = api.get(id).await.unwrap();
        let report = support::report(&job);
        println!(
            "  batches of {batch_size:>3}: {} resets, {} inputs, {trips} round trips, {:.1} inputs each, {:.2} s",
            report.resets,
            report.inputs,
            report.inputs as f64 / trips,
            report.seconds,
        );
    }
}

/// Gets jobs while 200 are queued, each with a watcher on a connection of its own.
async fn load(daemon: &Daemon) {
    const JOBS: u64 = 200;
    let api = daemon.guest();
    // Two that do not end keep the others queued, and the processors busy, until all are watched.
    let endless = serde_json::json!({ "learn": { "effort": 1e6, "no_cache": true } });
    let endless = support::with(simulated(&machine(Kind::Mealy, 50)), endless);
    let blockers = [api.create(endless.clone()).await.unwrap(), api.create(endless).await.unwrap()];
    let model = machine(Kind::Mealy, 60);
    let (mut ids, mut watchers) = (Vec::new(), JoinSet::new());
    for _ in 0..JOBS {
        let (id, watcher) = (api.create(simulated(&model)).await.unwrap(), daemon.guest());
        watchers.spawn(async move { watcher.learned(id).await });
        ids.push(id);
    }
    let mut latencies = Vec::new();
    let mut get = async || {
        let start = Instant::now();
        let job = api.get(ids[latencies.len() % ids.len()]).await.unwrap();
        latencies.push(start.elapsed().as_secs_f64() * 1e3);
        tokio::time::sleep(Duration::from_millis(1)).await;
        job.state()
    };
    for _ in 0..5 * JOBS {
        assert_eq!(get().await, JobState::Queued);
    }
    for id in blockers {
        api.cancel(id).await.unwrap();
    }
    let (expected, mut right) = (dot::write(&model), 0);
    while !watchers.is_empty() {
        get().await;
        while let Some(learned) = watchers.try_join_next() {
            right += u64::from(learned.unwrap() == expected);
        }
    }
    println!(
        "{right} of {JOBS} watchers got their model. {} gets: median {:.2} ms, 99th percentile {:.2} ms (target: under 50).",
        latencies.len(),
        quantile(&mut latencies, 0.5),
        quantile(&mut latencies, 0.99),
    );
}

/// The daemon's resident memory as jobs come and go. None is deleted.
async fn memory(daemon: &Daemon) {
    let (api, spec) = (daemon.guest(), simulated(&machine(Kind::Mealy, 4)));
    for count in 1..=10_000 {
        api.learned(api.create(spec.clone()).await.unwrap()).await;
        if count % 2500 == 0 || count == 500 {
            let kib = stdout(Command::new("ps").args([
                "-o",
                "rss=",
                "-p",
                &daemon.child.id().to_string(),
            ]));
            println!(
                "After {count:>5} jobs: {:.1} MiB resident.",
                kib.trim().parse::<f64>().unwrap() / 1024.0
            );
        }
    }
}
