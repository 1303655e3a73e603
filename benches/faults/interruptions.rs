//! The Redis example, killed or cancelled at random moments.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use myhill::Rng;
use myhill::automata::{Id, Input, Kind, Word};
use myhill::sul::{Interface, Sort};
use myhill::traces::{Node, Tree};
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Desk, REDIS, median};

/// The example, with a server that notes its process number.
fn desk() -> Desk {
    let noted = r#"["sh", "-c", "echo $$ > pid; exec \"$@\"", "sh", "redis-server""#;
    Desk::new(&REDIS.replace(r#"["redis-server""#, noted))
}

fn server_runs(desk: &Desk) -> bool {
    let pid = std::fs::read_to_string(desk.path("pid")).unwrap_or_default();
    let ps = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output();
    !matches!(ps.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
}

/// Signals fresh runs at random moments, and yields those that it came in time for, with how long
/// each took to end.
fn interrupted(signal: Signal, seconds: f64) -> impl Iterator<Item = (Desk, Duration)> {
    let mut rng = Rng::seed_from_u64(0);
    (0u64..).filter_map(move |seed| {
        let desk = desk();
        let run = desk.command(&["--seed", &seed.to_string()]).spawn().unwrap();
        sleep(Duration::from_secs_f64(rng.random_range(0.0..seconds)));
        kill_process(Pid::from_child(&run), signal).unwrap();
        let sent = Instant::now();
        let status = run.wait_with_output().unwrap().status;
        (!status.success()).then(|| (desk, sent.elapsed()))
    })
}

/// The stored answers, unless the run had not begun or had just finished.
fn stored(desk: &Desk) -> Option<Tree> {
    desk.store().info(1).ok().filter(|run| !run.finished)?;
    let run = desk.store().take(1).unwrap();
    let identity = run.identity().unwrap();
    let names = identity.inputs.iter().map(|input| &input.0).collect();
    let interface = Interface::new(Kind::Mealy, Sort::Stepwise, names);
    Some(run.traces(&interface).unwrap().tree().clone())
}

/// What a transcript shows between one reset and the next.
fn words(transcript: &str) -> Vec<Word> {
    let job: toml::Table = REDIS.parse().unwrap();
    let inputs = job["inputs"].as_table().unwrap();
    let events = transcript.lines().map(|line| serde_json::from_str(line).unwrap());
    let events: Vec<Value> = events.collect();
    let word = |events: &[Value]| {
        let sent = events.iter().filter_map(|e| e["fields"]["sent"].as_str());
        let lines = sent.flat_map(|text| text.split(r"\r\n"));
        let numbers =
            lines.filter_map(|line| inputs.values().position(|sent| sent.as_str() == Some(line)));
        numbers.map(Input::new).collect()
    };
    let words = events.split(|event| event["fields"]["message"] == "reset");
    words.skip(1).map(word).collect()
}

pub fn kills(runs: u64) {
    let usual = desk().learn(&[]);
    let killed = interrupted(Signal::KILL, usual["seconds"].as_f64().unwrap());
    let killed = killed.filter_map(|(desk, _)| Some((stored(&desk)?, desk)));
    let (mut right, mut survivors, mut checked, mut again) = (0, 0, Vec::new(), Vec::new());
    for (tree, desk) in killed.take(runs as usize) {
        let gone = (0..100).any(|_| {
            !server_runs(&desk) || {
                sleep(Duration::from_millis(10));
                false
            }
        });
        survivors += u32::from(!gone);
        let resumed = desk.learn(&["--resume", "--transcript", "log", "--log-format", "json"]);
        right += u32::from(resumed["dot"] == usual["dot"]);
        let words = words(&std::fs::read_to_string(desk.path("log")).unwrap());
        assert_eq!(resumed["resets"], words.len());
        let is_stored = |word: &&Word| tree.find(Node::ROOT, word).is_some();
        let check = words.iter().take_while(is_stored).count();
        checked.push(check);
        again.push(words[check..].iter().filter(is_stored).count());
    }
    println!(
        "{runs} kills: {right} resumed runs ended right, {survivors} servers outlived a second"
    );
    println!(
        "stored words: at most {} in the check, and {} in all runs after it; a whole run has {} words",
        checked.iter().max().unwrap(),
        again.iter().sum::<usize>(),
        usual["resets"]
    );
}

pub fn cancel(runs: u64) {
    let seconds = desk().learn(&[])["seconds"].as_f64().unwrap();
    let (mut times, mut survivors) = (Vec::new(), 0);
    for (desk, time) in interrupted(Signal::INT, seconds).take(runs as usize) {
        survivors += u32::from(server_runs(&desk));
        times.push(1000.0 * time.as_secs_f64());
    }
    let worst = times.iter().copied().fold(0.0, f64::max);
    let median = median(times);
    println!(
        "{runs} runs: {median:.0} ms in the median, {worst:.0} ms at worst, {survivors} servers left"
    );
}
