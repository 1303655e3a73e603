//! Each example, learned from the real program with default settings, here and in the daemon.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use myhill::automata::{Automaton, Machine, Model, State};
use myhill::format::dot;

use crate::daemon::support::Daemon;
use crate::support::Sandbox;

fn folder(example: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example)
}

fn learn(example: &str) -> Model {
    let job = folder(example).join("job.toml");
    let (sandbox, job) = (Sandbox::new(&[]), job.to_str().unwrap());
    let local = sandbox.run(&["learn", job], 0);
    let daemon = Daemon::start(&sandbox.path(""), &[]);
    assert_eq!(sandbox.run(&["learn", job, "--daemon", &daemon.socket], 0).stdout, local.stdout);
    local.model()
}

fn machine(model: &Model) -> &Machine {
    match &model.automaton {
        Automaton::Machine(machine) => machine,
        Automaton::Nfa(_) => panic!("the model is not deterministic"),
    }
}

/// Walks both models side by side, and checks that one is the other with its outputs renamed.
fn assert_matches_reference(example: &str) {
    let corpus = PathBuf::from(std::env::var_os("MYHILL_CORPUS").expect("MYHILL_CORPUS is set"));
    let text = std::fs::read_to_string(corpus.join(format!("../systems/{example}.dot"))).unwrap();
    let (reference, learned) = (dot::read(&text, &Default::default()).unwrap(), learn(example));
    let published = std::fs::read_to_string(folder(example).join("model.dot")).unwrap();
    assert_eq!(dot::write(&learned), published, "the example's model.dot is out of date");
    let (theirs, ours) = (machine(&reference), machine(&learned));
    assert_eq!(
        (ours.kind(), ours.len(), ours.input_count()),
        (theirs.kind(), theirs.len(), theirs.input_count())
    );

    let mut states = HashMap::from([(State::INITIAL, State::INITIAL)]);
    let (mut forth, mut back) = (HashMap::new(), HashMap::new());
    let mut pending = vec![State::INITIAL];
    while let Some(p) = pending.pop() {
        let q = states[&p];
        for a in ours.inputs() {
            let name = learned.inputs.name(a);
            let b = reference.inputs.get(name).unwrap();
            let x = learned.outputs.name(ours.output(p, a));
            let y = reference.outputs.name(theirs.output(q, b));
            assert_eq!(
                (*forth.entry(x).or_insert(y), *back.entry(y).or_insert(x)),
                (y, x),
                "on {name}"
            );
            assert!(x == y || !ours.kind().is_acceptor(), "verdicts have no other names");
            match states.insert(ours.target(p, a), theirs.target(q, b)) {
                Some(known) => assert_eq!(known, theirs.target(q, b), "on {name}"),
                None => pending.push(ours.target(p, a)),
            }
        }
    }
}

/// The outputs of a word whose inputs are separated by blanks.
fn outputs(model: &Model, word: &str) -> String {
    let word: Vec<_> = word.split(' ').map(|name| model.inputs.get(name).unwrap()).collect();
    let trace = model.automaton.trace(&word);
    trace.iter().map(|&output| model.outputs.name(output)).collect::<Vec<_>>().join(" ")
}

#[test]
#[ignore = "needs redis-server and the corpus"]
fn redis() {
    assert_matches_reference("redis");
}

#[test]
#[ignore = "needs sqlite3 and the corpus"]
fn sqlite() {
    assert_matches_reference("sqlite");
}

#[test]
#[ignore = "needs qemu-system-arm, u-boot-qemu and the corpus"]
fn uboot() {
    assert_matches_reference("uboot");
}

#[test]
#[ignore = "needs the corpus"]
fn json_number() {
    assert_matches_reference("json-number");
}

#[test]
#[ignore = "needs mosquitto and the corpus"]
fn mqtt() {
    assert_matches_reference("mqtt");
}

#[test]
#[ignore = "needs mosquitto and the corpus"]
fn mqtt_two_clients() {
    assert_matches_reference("mqtt-two-clients");
}

#[test]
#[ignore = "needs pyftpdlib and the corpus"]
fn ftp() {
    assert_matches_reference("ftp");
}

#[test]
#[ignore = "needs python3"]
fn harness_in_python() {
    let model = learn("harness-python");
    assert_eq!(model.automaton.states(), 3);
    assert_eq!(
        outputs(&model, "HELLO FORGE PROVE HELLO PROVE READ"),
        "challenge denied denied challenge welcome secret"
    );
}

#[test]
fn harness_in_c() {
    let model = learn("harness-c");
    assert_eq!(model.automaton.states(), 5);
    assert_eq!(
        outputs(&model, "RIGHT STATUS WRONG WRONG WRONG RIGHT"),
        "open open wrong wrong wrong blocked"
    );
}

#[test]
fn every_job_file_is_short_and_valid() {
    let folders = std::fs::read_dir(folder("")).unwrap();
    let jobs: Vec<_> = folders
        .map(|entry| entry.unwrap().path().join("job.toml"))
        .filter(|job| job.exists())
        .collect();
    assert!(jobs.len() >= 9);
    for job in jobs {
        assert!(std::fs::read_to_string(&job).unwrap().lines().count() <= 60, "{job:?}");
        myhill::job::JobFile::load(&job).unwrap();
    }
}
