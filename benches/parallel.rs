//! What several copies of a slow system, and pipelining, do for the wall time.
//!
//! `cargo bench --bench parallel -- [SEEDS]`. Needs redis-server and `MYHILL_CORPUS`.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use myhill::format::dot;

const MYHILL: &str = env!("CARGO_BIN_EXE_myhill");
const REDIS: &str = include_str!("../examples/redis/job.toml");

/// The seconds that the whole command takes, its cost, and the model.
fn learn(job: &str, instances: usize, seed: u64) -> (f64, u64, String) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("job.toml"), job).unwrap();
    let start = Instant::now();
    let output = Command::new(MYHILL)
        .args(["learn", "job.toml", "--json", "--seed", &seed.to_string()])
        .args(["--instances", &instances.to_string()])
        .current_dir(directory.path())
        .env("MYHILL_STATE_DIR", directory.path())
        .output()
        .unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{output:?}");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let cost = report["resets"].as_u64().unwrap() + report["inputs"].as_u64().unwrap();
    (seconds, cost, report["dot"].to_string())
}

/// Runs two jobs, each with its number of copies, in turns.
fn compare(title: &str, seeds: u64, jobs: [(&str, usize); 2]) {
    println!("{title}");
    let mut ratios = Vec::new();
    for seed in 0..seeds {
        let [slow, fast] = jobs.map(|(job, instances)| learn(job, instances, seed));
        assert_eq!(slow.2, fast.2);
        println!("  {:.2} s at a cost of {}, then {:.2} s at {}", slow.0, slow.1, fast.0, fast.1);
        ratios.push(slow.0 / fast.0);
    }
    ratios.sort_by(f64::total_cmp);
    let (least, median, most) = (ratios[0], ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
    println!("  {median:.1} times sooner in the median, from {least:.1} to {most:.1}");
}

fn main() {
    let seeds = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(5);
    let stepwise = REDIS.replace("pipeline = true", "pipeline = false");
    let title = "Redis without and with pipelining (target: 3 times)";
    compare(title, seeds, [(&stepwise, 1), (REDIS, 1)]);

    let corpus = PathBuf::from(std::env::var_os("MYHILL_CORPUS").expect("MYHILL_CORPUS is set"));
    let path = corpus.join("../systems/redis.dot").canonicalize().unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    let model = dot::read(&text, &Default::default()).unwrap();
    let job = format!(
        "inputs = {:?}\nreset.steps = [{{ send = 'RESET' }}]\n\
         system.subprocess.command = [{MYHILL:?}, 'simulate', {path:?}, '--delay', '2ms']",
        model.inputs.names().collect::<Vec<_>>()
    );
    let title = "A model of Redis at 2 ms a reply, with 1 copy and with 8 (target: 6 times)";
    compare(title, seeds, [(&job, 1), (&job, 8)]);
}
