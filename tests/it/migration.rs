//! A whole state directory that version 0.1.0 wrote, in format 1. Its `make.sh` says what it holds.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use myhill::automata::{Id, Kind, Output};
use myhill::daemon::proto::JobState;
use myhill::store::Store;
use myhill::sul::{Interface, Sort};
use myhill::traces::{Node, Traces};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rustix::process::Signal;
use serde_json::Value;

use crate::daemon::support::Daemon;
use crate::durable::words;
use crate::support::Sandbox;

/// Where the fixture was made.
const ROOT: &str = "/tmp/myhill-state-v1";

/// Each run's job and model.
const RUNS: [(u64, &str, &str); 6] = [
    (1, "finished", "counter"),
    (2, "limited", "counter"),
    (3, "killed", "counter"),
    (4, "outvoted", "counter"),
    (5, "acceptor", "ends-in-ab"),
    (6, "final", "fuse"),
];

/// A copy of the fixture. Its path is as long as `ROOT`, which protobuf messages hold.
fn released() -> Sandbox {
    let directory = tempfile::Builder::new().prefix("myhill-").rand_bytes(8).tempdir_in("/tmp");
    let sandbox = Sandbox(directory.unwrap());
    let root = sandbox.0.path();
    assert_eq!(root.as_os_str().len(), ROOT.len());
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/state-v1"), root, root);
    sandbox
}

fn copy(from: &Path, to: &Path, root: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        match fs::read_to_string(&from) {
            _ if from.is_dir() => copy(&from, &to, root),
            Ok(text) => fs::write(to, text.replace(ROOT, root.to_str().unwrap())).unwrap(),
            Err(_) => fs::write(to, fs::read(from).unwrap()).unwrap(),
        }
    }
    for (file, update) in [
        ("run.sqlite", "run SET system = replace(system, ?1, ?2)"),
        ("jobs.sqlite", "jobs SET name = replace(name, ?1, ?2)"),
        ("jobs.sqlite", "jobs SET summary = CAST(replace(summary, ?1, ?2) AS BLOB)"),
        ("jobs.sqlite", "parts SET bytes = CAST(replace(bytes, ?1, ?2) AS BLOB)"),
    ] {
        if to.join(file).exists() {
            let paths = [ROOT, root.to_str().unwrap()];
            open(&to.join(file)).execute(&format!("UPDATE {update}"), paths).unwrap();
        }
    }
}

/// Opens a database, and leaves its WAL file as a killed process does.
fn open(path: &Path) -> Connection {
    let connection = Connection::open(path).unwrap();
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    connection.pragma_update(None, "synchronous", "OFF").unwrap();
    connection
}

fn version(path: &Path) -> u32 {
    open(path).pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

/// The traces of a run, which this migrates.
fn traces(sandbox: &Sandbox, directory: &str, id: u64) -> (Traces, Interface) {
    let run = Store::open(sandbox.path(directory)).unwrap().take(id).unwrap();
    let identity = run.identity().unwrap();
    let (kind, sort) = match identity.system.contains("acceptor") {
        true => (Kind::Dfa, Sort::WholeWord),
        false => (Kind::Mealy, Sort::Stepwise),
    };
    let interface = Interface::new(kind, sort, identity.inputs.iter().map(|a| &a.0).collect());
    (run.traces(&interface).unwrap(), interface)
}

/// How many nodes the tree of a run in format 1 has, and how many of them have an output.
fn old_size(path: &Path) -> (usize, usize) {
    let connection = open(path);
    let mut rows = connection.prepare("SELECT records FROM observations ORDER BY id").unwrap();
    let blocks = rows.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap();
    let bytes: Vec<u8> = blocks.flat_map(Result::unwrap).collect();
    let none = (Output::NONE.index() as u32).to_le_bytes();
    let mut nodes = std::collections::HashMap::new();
    // A record is a parent, an input and an output. The root's parent is all ones.
    for record in bytes.chunks(10).filter(|record| record[..4] != [0xff; 4]) {
        nodes.insert(&record[..6], record[6..] != none);
    }
    (nodes.len(), nodes.values().filter(|&&answered| answered).count())
}

#[test]
fn the_runs_are_listed_as_they_were() {
    let sandbox = released();
    let without_sizes = |mut runs: Value| {
        runs.as_array_mut().unwrap().iter_mut().for_each(|run| run["bytes"] = Value::Null);
        runs
    };
    assert_eq!(
        without_sizes(sandbox.run(&["jobs", "--json"], 0).json()),
        without_sizes(sandbox.read("runs.json").parse().unwrap())
    );
}

#[test]
fn every_run_opens_whole() {
    let sandbox = released();
    let local = RUNS.map(|(id, _, model)| ("state/runs", id, model));
    let remote = [1, 2, 4].map(|id| ("state/daemon/owner", id, "counter"));
    for (directory, id, model) in local.into_iter().chain(remote) {
        let path = sandbox.path(format!("{directory}/{id}/run.sqlite"));
        let size = old_size(&path);
        let (traces, interface) = traces(&sandbox, directory, id);
        assert_eq!(version(&path), 2);
        let model =
            sandbox.run(&["show", &format!("models/{model}.dot"), "--format", "dot"], 0).model();
        let tree = traces.tree();
        let answered = Node::range(tree.len()).skip(1).filter(|&n| tree.output(n) != Output::NONE);
        assert_eq!((tree.len() - 1, answered.clone().count()), size, "run {id}");
        assert!(size.1 > 50);
        for node in answered {
            let names = interface.inputs.spell(&tree.word(node));
            let word = Vec::from_iter(names.iter().map(|name| model.inputs.get(name).unwrap()));
            let right = model.outputs.name(*model.automaton.trace(&word).last().unwrap());
            assert_eq!(interface.outputs.name(tree.output(node)), right, "run {id}: {names:?}");
        }
        assert_eq!(traces.disputes().len(), usize::from((directory, id) == ("state/runs", 4)));
    }
}

#[test]
fn unfinished_runs_resume_and_ask_nothing_again() {
    for (id, job, _) in [RUNS[1], RUNS[2]] {
        let (stored, interface) = traces(&released(), "state/runs", id);
        let sandbox = released();
        let job = format!("jobs/{job}.toml");
        let ran = sandbox.run(&["learn", &job, "--resume", "--transcript", "log"], 0);
        ran.says(&[&format!("resuming run {id}, with {} answers", stored.tree().len() - 1)]);
        assert_eq!(ran.stdout, sandbox.read("models/counter.dot"));
        let is_stored = |word: &Vec<&str>| {
            let word = Vec::from_iter(word.iter().map(|sent| interface.inputs.get(sent).unwrap()));
            stored.tree().find(Node::ROOT, &word).is_some()
        };
        let asked = Vec::from_iter(words(&sandbox.read("log")).iter().map(is_stored));
        // A few words verify that it is the same system, and the reset's audit comes last.
        let verified = asked.iter().take_while(|&&stored| stored).count();
        assert!((1..=12).contains(&verified), "{asked:?}");
        assert!(!asked[verified..asked.len() - 4].contains(&true), "{asked:?}");
    }
}

#[test]
fn finished_runs_are_reused() {
    let sandbox = released();
    for (id, job, model) in [RUNS[0], RUNS[3], RUNS[4], RUNS[5]] {
        let answers = old_size(&sandbox.path(format!("state/runs/{id}/run.sqlite"))).0;
        let job = format!("jobs/{job}.toml");
        let ran = sandbox.run(&["learn", &job, "--reuse", &id.to_string()], 0);
        ran.says(&[&format!("{answers} answers of run {id}")]);
        assert_eq!(ran.stdout, sandbox.read(&format!("models/{model}.dot")));
    }
}

#[test]
fn a_kill_at_any_write_of_the_migration_loses_nothing() {
    let sandbox = released();
    let path = sandbox.path("state/runs/3/run.sqlite");
    let wal = || path.with_extension("sqlite-wal").metadata().unwrap().len();
    let answers = old_size(&path).0;
    // The kernel kills a process that writes past its limit on the size of files, so the WAL must
    // be the largest file.
    while wal() < 40_000 {
        open(&path).execute("UPDATE run SET started = started + 1", []).unwrap();
    }
    let (before, mut kills) = (wal(), 0);
    while version(&path) == 1 {
        assert_eq!(old_size(&path).0, answers);
        kills += 1;
        let blocks = before / 512 + 2 * kills;
        let script =
            format!("ulimit -c 0; ulimit -f {blocks}; exec myhill learn jobs/killed.toml --resume");
        // The last connection to close would empty the WAL, and myhill reads the run twice.
        let other = open(&path);
        other.execute_batch("PRAGMA user_version").unwrap();
        let status = sandbox.shell(&script).output().unwrap().status;
        assert_eq!(status.signal(), Some(Signal::XFSZ.as_raw()));
        assert!(wal() > before);
    }
    assert!(kills > 3);
    let ran = sandbox.run(&["learn", "jobs/killed.toml", "--resume"], 0);
    ran.says(&[&format!("resuming run 3, with {answers} answers")]);
    assert_eq!(ran.stdout, sandbox.read("models/counter.dot"));
}

#[tokio::test]
async fn the_daemon_knows_its_jobs_and_goes_on_with_them() {
    let sandbox = released();
    let answers = |id| old_size(&sandbox.path(format!("state/daemon/owner/{id}/run.sqlite"))).0;
    let (answers, model) = ([1, 2, 4].map(answers), sandbox.read("models/counter.dot"));
    let daemon = Daemon::start(&sandbox.path(""), &[]);
    let api = daemon.owner();
    let run = |args: &[&str]| sandbox.run(&[args, &["--daemon", &daemon.socket]].concat(), 0);

    let (now, then) = (run(&["jobs", "--json"]).json(), sandbox.read("daemon-jobs.json"));
    let then: Value = then.parse().unwrap();
    assert_eq!(now.as_array().unwrap()[1..], then.as_array().unwrap()[1..]);
    assert_eq!(api.dot(1).await.unwrap(), model);
    assert!(api.reaches(3, JobState::Finished).await.report.is_some());

    assert_eq!(api.learned(4).await, model);
    let request = myhill::daemon::proto::WatchJobRequest { job_id: 4 };
    let mut watch = api.0.clone().watch_job(request).await.unwrap().into_inner();
    let remarks = format!("{:?}", watch.message().await.unwrap().unwrap().remarks);
    assert!(remarks.contains(&format!("resuming run 4, with {} answers", answers[2])), "{remarks}");

    let resumed = run(&["learn", "jobs/limited.toml", "--resume"]);
    resumed.says(&[&format!("resuming run 2, with {} answers", answers[1])]);
    let reused = run(&["learn", "jobs/finished.toml", "--reuse", "1"]);
    reused.says(&[&format!("{} answers of run 1", answers[0])]);
    assert_eq!([resumed.stdout, reused.stdout], [&*model; 2]);
}
