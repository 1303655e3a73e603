//! The wall time of three examples, beside AALpy's on the same programs.
//!
//! Needs redis-server, sqlite3, mosquitto, and a `python3` that has aalpy. myhill's time is that of
//! the whole command, with the store on; AALpy's leaves out the start of Python and its imports.

use std::process::Command;
use std::time::Instant;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SEEDS: u64 = 5;

/// One run: states, resets, inputs and seconds.
type Run = [f64; 4];

fn main() {
    println!("The median of {SEEDS} seeds, run in turns. The target is a ratio of at most 0.5.");
    println!(
        "{:8} {:7} {:>6} {:>7} {:>7} {:>8} {:>6}",
        "example", "tool", "states", "resets", "inputs", "seconds", "ratio"
    );
    for example in ["redis", "sqlite", "mqtt"] {
        let (ours, theirs) =
            (0..SEEDS).map(|seed| (myhill(example, seed), aalpy(example, seed))).unzip();
        let (ours, theirs) = (median(ours), median(theirs));
        for (tool, [states, resets, inputs, seconds]) in [("AALpy", theirs), ("myhill", ours)] {
            let ratio = seconds / theirs[3];
            println!(
                "{example:8} {tool:7} {states:6} {resets:7} {inputs:7} {seconds:8.2} {ratio:6.2}"
            );
        }
    }
}

fn median(mut runs: Vec<Run>) -> Run {
    runs.sort_by(|a, b| a[3].total_cmp(&b[3]));
    runs[runs.len() / 2]
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().expect("the program is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn myhill(example: &str, seed: u64) -> Run {
    let state = tempfile::tempdir().unwrap();
    let job = format!("{ROOT}/examples/{example}/job.toml");
    let start = Instant::now();
    let json = stdout(
        Command::new(env!("CARGO_BIN_EXE_myhill"))
            .args(["learn", &job, "--json", "--seed", &seed.to_string()])
            .env("MYHILL_STATE_DIR", state.path()),
    );
    let seconds = start.elapsed().as_secs_f64();
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    let [states, resets, inputs] =
        ["states", "resets", "inputs"].map(|key| report[key].as_f64().unwrap());
    [states, resets, inputs, seconds]
}

fn aalpy(example: &str, seed: u64) -> Run {
    let script = format!("{ROOT}/benches/wall.py");
    let line = stdout(Command::new("python3").args([&script, example, &seed.to_string()]));
    let numbers: Vec<f64> = line.split_whitespace().map(|number| number.parse().unwrap()).collect();
    numbers.try_into().unwrap()
}
