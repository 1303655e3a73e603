//! What myhill adds to a step, beside a bare blocking write and read.
//!
//! The system is `myhill simulate` on a random machine. myhill's time is that of a whole
//! `myhill learn`, with the store on and with its start and all its learning, divided by the number
//! of round trips. A reset is one round trip too, and nothing is pipelined.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use myhill::Rng;
use rand::{RngExt, SeedableRng};

const MYHILL: &str = env!("CARGO_BIN_EXE_myhill");
const STATES: usize = 60;
const INPUTS: usize = 10;
const ROUNDS: usize = 7;

fn main() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    std::fs::write(directory.join("model.dot"), random_machine()).unwrap();
    let simulate = |flags: &[&str]| {
        let mut command = Command::new(MYHILL);
        command.args(["simulate", "model.dot"]).args(flags).current_dir(directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    println!("Microseconds a step, the median of {ROUNDS} rounds. The target is at most 10 added.");
    println!("{:6} {:>8} {:>6} {:>7} {:>6}", "over", "steps", "bare", "myhill", "added");

    let mut child = simulate(&[]);
    let system = format!("[system.subprocess]\ncommand = [{MYHILL:?}, 'simulate', 'model.dot']");
    compare("pipes", directory, &system, child.stdout.take().unwrap(), child.stdin.take().unwrap());
    child.wait().unwrap();

    let mut server = simulate(&["--tcp", "0"]);
    let ready = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = ready.strip_prefix("listening on ").unwrap();
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    compare("TCP", directory, &format!("[system.tcp]\naddress = '{address}'"), &stream, &stream);
    server.kill().unwrap();
    server.wait().unwrap();
}

fn random_machine() -> String {
    let mut rng = Rng::seed_from_u64(0);
    let mut dot = "digraph {\n__start0 -> s0\n".to_owned();
    for (state, input) in (0..STATES).flat_map(|state| (0..INPUTS).map(move |input| (state, input)))
    {
        let (target, output) = (rng.random_range(0..STATES), rng.random_range(0..4));
        writeln!(dot, "s{state} -> s{target} [label=\"i{input}/o{output}\"]").unwrap();
    }
    dot + "}\n"
}

/// Times myhill on `system`, in turns with a bare loop on `reader` and `writer`.
fn compare(
    name: &str,
    directory: &Path,
    system: &str,
    mut reader: impl Read,
    mut writer: impl Write,
) {
    let inputs: Vec<_> = (0..INPUTS).map(|input| format!("i{input}")).collect();
    let job = format!("inputs = {inputs:?}\nreset.steps = [{{ send = 'RESET' }}]\n{system}");
    std::fs::write(directory.join("job.toml"), job).unwrap();
    let mut round = || {
        let start = Instant::now();
        let steps = learn(directory);
        let ours = start.elapsed().as_secs_f64() * 1e6 / steps as f64;
        let start = Instant::now();
        for _ in 0..steps {
            writer.write_all(b"i0\n").unwrap();
            assert_eq!(reader.read(&mut [0; 64]).unwrap(), 3);
        }
        let bare = start.elapsed().as_secs_f64() * 1e6 / steps as f64;
        (steps, bare, ours, ours - bare)
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    rounds.sort_by(|a, b| a.3.total_cmp(&b.3));
    let (steps, bare, ours, added) = rounds[ROUNDS / 2];
    println!("{name:6} {steps:8} {bare:6.1} {ours:7.1} {added:6.1}");
}

/// Learns the job, and tells how many round trips that took.
fn learn(directory: &Path) -> u64 {
    let output = Command::new(MYHILL)
        .args(["learn", "job.toml", "--json"])
        .current_dir(directory)
        .env("MYHILL_STATE_DIR", directory.join("state"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    report["resets"].as_u64().unwrap() + report["inputs"].as_u64().unwrap()
}
