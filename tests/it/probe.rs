//! The commands that help to set a job up: `probe`, `init` and `simulate`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::faults::shell;
use crate::support::{DOOR, Sandbox};

const MEALY: &str = r#"digraph { __start0 -> a
    a -> b [label="coin/thanks"]  a -> a [label="push/locked"]
    b -> b [label="coin/refund"]  b -> a [label="push/pass"] }"#;

/// Words that end in `a`, as an NFA.
const NFA: &str = r#"digraph { __start0 -> p  q [shape=doublecircle]
    p -> p [label="a"]  p -> p [label="b"]  p -> q [label="a"] }"#;

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in place in:\n{text}")).1
    });
}

/// The stdout of a command that succeeds on this input.
fn fed(sandbox: &Sandbox, args: &[&str], input: &str) -> String {
    let mut child =
        sandbox.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn probe_shows_bytes_time_and_rule() {
    let sandbox = shell(DOOR, "[outputs]\nrules = [{ match = '^already', output = 'no' }]");
    let shown = sandbox.run(&["probe", "job.toml", "OPEN", "OPEN"], 0).stdout;
    let first = ["OPEN -> opened", "time", r#""open\n""#, r#""opened\n""#, "none matches"];
    assert_in_order(&shown, &[&first[..], &["OPEN -> no", "1: '^already'"]].concat());
    sandbox.run(&["probe", "job.toml", "OPNE"], 2).says(&["\"OPNE\"", "OPEN, CLOSE"]);
}

#[test]
fn probe_takes_inputs_from_stdin() {
    let shown = fed(&shell(DOOR, ""), &["probe", "job.toml"], "OPEN OPEN\r\n\n:reset\nOPEN\n");
    assert_in_order(&shown, &["-> opened", "-> already open", "(reset)", "-> opened"]);
}

#[test]
fn probe_ends_when_its_reader_has_gone() {
    let sandbox = shell(DOOR, "");
    let mut probe = sandbox.command(&["probe", "job.toml"]);
    let mut child = probe.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let mut stdin = child.stdin.take().unwrap();
    while stdin.write_all(b"OPEN\n").is_ok() {}
    assert!(child.wait().unwrap().success());
}

#[test]
fn probe_escapes_control_bytes() {
    let shown =
        shell(r"read l; printf '\033[2J\n'", "").run(&["probe", "job.toml", "OPEN"], 0).stdout;
    assert!(shown.contains(r"OPEN -> \x1b[2J") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn the_check_passes_a_sound_set_up() {
    let shown = shell(DOOR, "").run(&["probe", "job.toml", "--check"], 0).stdout;
    assert_in_order(
        &shown,
        &["ok      answers", "ok      the reset", "ok      the timeouts", "reset-cost"],
    );
}

#[test]
fn the_check_names_what_is_wrong() {
    let check = |script, rest| shell(script, rest).run(&["probe", "job.toml", "--check"], 1).stdout;
    let counter = check("while read l; do echo session $$; done", "");
    assert_in_order(&counter, &["FAILED  answers repeat", "session", "counter"]);
    let leak = check(DOOR, "[reset]\nsteps = [{ send = 'nothing' }]");
    assert_in_order(&leak, &["ok      answers", "FAILED  the reset", "leaves something behind"]);
    let slow = check("while read l; do [ -e warm ] || { sleep 0.6; : > warm; }; echo $l; done", "");
    assert_in_order(&slow, &["FAILED  the timeouts", "OPEN took", "try timeout"]);
}

/// Answers `heads` or `tails`, by a fair coin.
const COIN: &str = "while read l; do [ $(od -An -N1 -tu1 /dev/urandom) -lt 128 ] && echo heads || echo tails; done";

#[test]
fn the_check_does_not_blame_random_answers_on_the_reset() {
    let sandbox = shell(COIN, "[reset]\nsteps = [{ send = 'reset' }]");
    sandbox.write("job.toml", &sandbox.read("job.toml").replace("CLOSE = \"close\"", ""));
    let shown = sandbox.run(&["probe", "job.toml", "--check"], 1).stdout;
    assert_in_order(&shown, &["FAILED  answers repeat", "varies even when"]);
    assert!(!shown.contains("behind") && !shown.contains("counter"), "{shown}");
}

#[test]
fn the_check_counts_waits_and_not_inputs_that_are_never_sent() {
    let script = "while read l; do [ $l = open ] || exit 0; done";
    let sandbox = shell(script, "[reply]\nclosed = 'stay'");
    let silent = "OPEN = { send = 'open', silence = '15ms', timeout = '100ms' }";
    sandbox.write("job.toml", &sandbox.read("job.toml").replace("OPEN = \"open\"", silent));
    // The exit code depends on how fast the shell starts.
    let shown = sandbox.command(&["probe", "job.toml", "--check"]).output().unwrap().stdout;
    let shown = String::from_utf8(shown).unwrap();
    let time = shown.split_once("and an input ").and_then(|(_, rest)| rest.split_once(':'));
    assert!(time.is_some_and(|(time, _)| time.ends_with("ms")), "{shown}");
}

#[test]
fn probe_shows_a_crash_or_a_hang_wherever_it_comes() {
    let crash = "echo oops >&2; ulimit -c 0; kill -SEGV $$";
    let reset = "[reply]\ntimeout = '500ms'\n[reset]\nsteps = [{ send = 'reset' }]";
    for (then, parts) in [
        (crash, ["OPEN -> SIGNAL_11", "crash", "SIGSEGV", "oops"]),
        (&format!("echo ok; {crash}"), ["OPEN -> ok", "after the last reply", "SIGSEGV", "oops"]),
        ("sleep 60", ["OPEN -> HANG", "hang", "within 500ms", "hint"]),
        ("echo ok; sleep 60", ["OPEN -> ok", "after the last reply", "hang", "reset.steps"]),
    ] {
        let sandbox = shell(&format!("read l; echo ready; read l; {then}"), reset);
        assert_in_order(&sandbox.run(&["probe", "job.toml", "OPEN"], 1).stdout, &parts);
    }
    let shown =
        shell(&format!("read l; {crash}"), "").run(&["probe", "job.toml", "--check"], 1).stdout;
    assert_in_order(&shown, &["FAILED  it keeps running: OPEN\n", "SIGSEGV"]);
}

#[test]
fn probe_counts_the_answers_of_a_repeated_word() {
    // Of every four runs, one crashes before its last reply and one after it.
    let script = "ulimit -c 0; read l; echo >> runs; echo one; read l
case $(($(wc -l < runs) % 4)) in 1) kill -ABRT $$;; 2) echo two; kill -ABRT $$;; esac; echo two; read l";
    let repeat = ["probe", "--repeat", "8", "job.toml", "OPEN", "CLOSE"];
    let shown = shell(script, "").run(&repeat, 1).stdout;
    assert_in_order(
        &shown,
        &[
            "OPEN CLOSE, 8 times",
            "4   50.0%  two\n",
            "2   25.0%  SIGNAL_6",
            "SIGABRT",
            "2   25.0%  two, then a crash",
        ],
    );
    assert_in_order(&shell(DOOR, "").run(&repeat, 0).stdout, &["8  100.0%  closed"]);
}

#[test]
fn probe_finds_a_surplus_after_the_last_input() {
    let sandbox = shell(r"while read l; do printf 'one\ntwo\n'; done", "");
    sandbox.run(&["probe", "job.toml", "OPEN"], 3).says(&["more than was expected"]);
}

#[test]
fn starters_are_valid_and_replace_nothing() {
    for (starter, states) in
        [("subprocess", Some(2)), ("acceptor", Some(3)), ("tcp", None), ("serial", None)]
    {
        let sandbox = Sandbox::new(&[]);
        sandbox.run(&["init", starter], 0);
        myhill::job::JobFile::load(&sandbox.path("job.toml")).unwrap();
        if let Some(states) = states {
            assert_eq!(sandbox.run(&["learn", "job.toml", "--json"], 0).json()["states"], states);
        }
        sandbox.write("job.toml", "mine");
        sandbox.run(&["init", starter], 2).says(&["exists already"]);
        assert_eq!(sandbox.read("job.toml"), "mine");
    }
}

#[test]
fn the_published_schema_is_current() {
    let current = Sandbox::new(&[]).run(&["init", "schema", "-o", "-"], 0).stdout;
    assert!(
        current == include_str!("../../docs/job.schema.json"),
        "run: cargo run -q -- init schema -o - > docs/job.schema.json"
    );
}

#[test]
fn the_reference_covers_every_key() {
    let schema = schemars::schema_for!(myhill::adapters::Config);
    let tables = schema.get("$defs").and_then(Value::as_object).unwrap().values();
    let keys: Vec<_> = tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys())
        .collect();
    assert!(keys.len() > 50);
    for key in keys {
        assert!(include_str!("../../docs/job-files.md").contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn simulate_answers_lines() {
    let sandbox = Sandbox::new(&[("mealy.dot", MEALY), ("nfa.dot", NFA)]);
    let replies = fed(&sandbox, &["simulate", "mealy.dot"], "coin\r\ncoin\nkick\nRESET\npush\n");
    assert_eq!(replies, "thanks\nrefund\nerror: there is no input \"kick\"\nOK\nlocked\n");
    assert_eq!(
        fed(&sandbox, &["simulate", "nfa.dot"], "b\na\nRESET\n"),
        "reject\naccept\nreject\n"
    );
}

/// A server that is stopped when the test ends, however it does.
struct Served(Child);

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_simulated_model_is_learned_back_over_every_transport() {
    let sandbox = Sandbox::new(&[("model.dot", MEALY)]);
    let expected = sandbox.run(&["learn", "--simulate", "model.dot"], 0).stdout;
    let learn = |system: String| {
        let job = format!(
            "inputs = ['coin', 'push']\nreset.steps = [{{ send = 'RESET', expect = 'OK' }}]\n{system}"
        );
        sandbox.write("job.toml", &job);
        assert_eq!(sandbox.run(&["learn", "job.toml"], 0).stdout, expected, "{system}");
    };
    let myhill = env!("CARGO_BIN_EXE_myhill");
    learn(format!("system.subprocess.command = ['{myhill}', 'simulate', 'model.dot']"));
    learn(format!(
        "system.tcp = {{}}\nserver.command = ['{myhill}', 'simulate', 'model.dot', '--tcp', '{{{{port}}}}']"
    ));

    let mut pty = Served(
        sandbox
            .command(&["simulate", "model.dot", "--pty"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let ready = BufReader::new(pty.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    for _ in 0..2 {
        learn(format!("system.serial.path = '{}'", ready.strip_prefix("listening on ").unwrap()));
    }
}

#[test]
fn verdicts_make_a_stepwise_system_a_dfa() {
    let job = format!(
        "inputs = ['a', 'b']\nreset.steps = [{{ send = 'RESET' }}]\nverdicts.accept = ['accept']\n\
         system.subprocess.command = ['{}', 'simulate', 'nfa.dot']",
        env!("CARGO_BIN_EXE_myhill")
    );
    let sandbox = Sandbox::new(&[("nfa.dot", NFA), ("job.toml", &job)]);
    let expected = sandbox.run(&["learn", "--simulate", "nfa.dot", "--kind", "dfa"], 0).stdout;
    assert_eq!(sandbox.run(&["learn", "job.toml"], 0).stdout, expected);
}
