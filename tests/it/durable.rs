//! Runs that are killed, cancelled, resumed and reused, and stores that are not in order.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use myhill::automata::{Id, Kind, Output};
use myhill::store::{FINISHED_RUNS_KEPT, Store};
use myhill::sul::{Interface, Sort};
use myhill::traces::{Node, Tree};
use rusqlite::Connection;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{DOOR, DOOR_JOB, Sandbox};

const LEARN: [&str; 2] = ["learn", "job.toml"];
const RESUME: [&str; 3] = ["learn", "job.toml", "--resume"];

fn door() -> Sandbox {
    let job = format!("{DOOR_JOB}[learn]\neffort = 0.1\n[reset]\nsteps = [{{ send = 'close' }}]\n");
    Sandbox::new(&[("door.sh", DOOR), ("job.toml", &job)])
}

/// Adds an unfinished run.
fn begin(sandbox: &Sandbox) {
    let ran = sandbox.run(&[&LEARN[..], &["--max-inputs", "1000"]].concat(), 3);
    ran.says(&["limit on inputs", "--resume"]);
}

fn begun() -> Sandbox {
    let sandbox = door();
    begin(&sandbox);
    sandbox
}

fn store(sandbox: &Sandbox) -> Store {
    Store::open(sandbox.path("state/runs")).unwrap()
}

fn database(sandbox: &Sandbox, run: u64) -> PathBuf {
    store(sandbox).path(run).join("run.sqlite")
}

fn load(store: &Store) -> (Tree, Interface) {
    let run = store.take(1).unwrap();
    let identity = run.identity().unwrap();
    let inputs = identity.inputs.iter().map(|input| &input.0).collect();
    let interface = Interface::new(Kind::Mealy, Sort::Stepwise, inputs);
    (run.traces(&interface).unwrap().tree().clone(), interface)
}

/// Starts a run, and waits until the door has stopped answering at its 600th line, and the store
/// has caught up.
fn stuck(sandbox: &Sandbox) -> Child {
    let hang =
        "    n=$((n + 1)); [ $n != 600 ] || [ -e stuck ] || { : > stuck; sleep 600; }\n    case";
    sandbox.edit("door.sh", "    case", hang);
    sandbox.edit("job.toml", "[reset]", "[reply]\ntimeout = '1h'\n[reset]");
    let mut command = sandbox.command(&[&LEARN[..], &["-o", "model.dot"]].concat());
    let child = command.stderr(Stdio::null()).spawn().unwrap();
    let stored = || store(sandbox).info(1).map_or(0, |run| run.observations);
    let pause = || std::thread::sleep(Duration::from_millis(10));
    let mut tries = (0..3000).inspect(|_| pause());
    assert!(tries.any(|_| sandbox.path("stuck").exists() && stored() > 400));
    child
}

fn stop(mut child: Child, signal: Signal) -> Option<i32> {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap().code()
}

/// The lines sent between one reset and the next, less the first, which is the reset itself.
pub fn words(transcript: &str) -> Vec<Vec<&str>> {
    fn word(text: &str) -> Vec<&str> {
        let sent = text.lines().filter_map(|line| line.split_once("sent="));
        sent.skip(1).map(|sent| sent.1.trim_end_matches(r"\n")).collect()
    }
    transcript.split(" reset\n").skip(1).map(word).collect()
}

#[test]
fn a_killed_run_resumes_and_asks_nothing_again() {
    let sandbox = door();
    let child = stuck(&sandbox);
    sandbox.run(&RESUME, 2).says(&["another myhill is working"]);
    stop(child, Signal::KILL);
    let (tree, interface) = load(&store(&sandbox));

    let resumed = sandbox.run(&[&RESUME[..], &["--transcript", "log"]].concat(), 0);
    resumed.says(&["resuming run 1"]);
    assert_eq!(resumed.stdout, door().run(&LEARN, 0).stdout);
    let is_stored = |word: &Vec<&str>| {
        let input = |sent: &&str| interface.inputs.get(&sent.to_uppercase()).unwrap();
        let word: Vec<_> = word.iter().map(input).collect();
        tree.find(Node::ROOT, &word).is_some()
    };
    let log = sandbox.read("log");
    let stored: Vec<bool> = words(&log).iter().map(is_stored).collect();
    let check = stored.iter().take_while(|&&stored| stored).count();
    assert!((1..=12).contains(&check) && check < stored.len());
    // The reset's audit comes last, with a word for each output of each input.
    assert!(!stored[check..stored.len() - 4].contains(&true));
    sandbox.run(&RESUME, 2).says(&["no unfinished run"]);
}

#[test]
fn ctrl_c_in_a_blocked_read_keeps_the_answers_and_the_hypothesis() {
    let sandbox = door();
    assert_eq!(stop(stuck(&sandbox), Signal::INT), Some(130));
    assert!(sandbox.read("model.unfinished.dot").contains("already open"));
    assert!(!sandbox.path("model.dot").exists());
    let resumed = sandbox.run(&[&RESUME[..], &["--learner", "lstar"]].concat(), 0);
    resumed.says(&["resuming run 1", "2 states, using lstar"]);
}

#[test]
fn a_new_run_keeps_an_unfinished_one_and_says_so() {
    let sandbox = begun();
    sandbox.run(&LEARN, 0).says(&["run 1 of this job is unfinished"]);
    sandbox.run(&RESUME, 0).says(&["resuming run 1"]);
}

#[test]
fn only_finished_runs_are_pruned() {
    let sandbox = begun();
    for _ in 0..FINISHED_RUNS_KEPT + 2 {
        sandbox.run(&[&LEARN[..], &["--oracle", "w"]].concat(), 0);
    }
    let ids = store(&sandbox).ids().unwrap();
    assert_eq!(ids.len(), FINISHED_RUNS_KEPT + 1);
    assert!(ids.ends_with(&[4, 1]));
}

#[test]
fn another_system_is_refused_with_the_difference() {
    let sandbox = begun();
    sandbox.write("gate.sh", DOOR);
    sandbox.edit("job.toml", "door.sh", "gate.sh");
    let ran = sandbox.run(&RESUME, 2);
    ran.says(&["another system", "was:", "door.sh", "now:", "gate.sh"]);
}

#[test]
fn a_swapped_system_is_noticed() {
    let sandbox = begun();
    sandbox.edit("door.sh", "echo closed", "echo shut");
    for args in [&RESUME[..], &["learn", "job.toml", "--reuse", "1"]] {
        let ran = sandbox.run(args, 3);
        ran.says(&["OPEN CLOSE", "\"closed\"", "\"shut\"", "has changed"]);
    }
    assert_eq!(store(&sandbox).ids().unwrap(), [1]);
    sandbox.edit("door.sh", "echo shut", "echo closed");
    sandbox.run(&RESUME, 0);
}

#[test]
fn answers_are_reused_by_name_unless_the_bytes_changed() {
    let sandbox = door();
    sandbox.run(&LEARN, 0);
    let answers = load(&store(&sandbox)).0.len() - 1;
    let inputs = "OPEN = \"open\"\nCLOSE = \"close\"";
    sandbox.edit("job.toml", inputs, "KNOCK = 'knock'\nCLOSE = 'close'\nOPEN = 'open'");
    let reuse = ["learn", "job.toml", "--reuse", "1"];
    let reused = sandbox.run(&reuse, 0);
    reused.says(&[&format!("{answers} answers of run 1")]);
    assert_eq!(reused.stdout, sandbox.run(&LEARN, 0).stdout);

    sandbox.edit("job.toml", "OPEN = 'open'", "OPEN = 'push'");
    assert!(!sandbox.run(&reuse, 0).stdout.contains("opened"));
}

#[test]
fn a_renamed_output_keeps_the_answers() {
    let sandbox = door();
    let rule = "[outputs]\nrules = [{ match = '^already', output = 'no' }]\n[learn]";
    sandbox.edit("job.toml", "[learn]", rule);
    begin(&sandbox);
    let answers = load(&store(&sandbox)).0.len() - 1;
    sandbox.edit("job.toml", "'no'", "'refused'");
    let resumed = sandbox.run(&RESUME, 0);
    resumed.says(&[&format!("{answers} answers of run 1")]);
    assert!(resumed.stdout.contains("OPEN/refused") && !resumed.stderr.contains("outvoted"));
    assert_eq!(resumed.stdout, sandbox.run(&LEARN, 0).stdout);
}

/// Plugs in a device at `link` that counts `a` modulo 3. It works while the result lives.
fn plug_in(link: PathBuf) -> File {
    let device = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&device).and_then(|()| unlockpt(&device)).unwrap();
    let port = ptsname(&device, []).unwrap();
    symlink(port.to_str().unwrap(), link).unwrap();
    std::thread::spawn(move || {
        let (device, mut count) = (File::from(device), 0);
        for line in BufReader::new(&device).lines().map_while(Result::ok) {
            count = if line == "a" { (count + 1) % 3 } else { 0 };
            let _ = (&device).write_all(format!("{count}\n").as_bytes());
        }
    });
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(&*port, flags, Mode::empty()).unwrap().into()
}

#[test]
fn a_renamed_serial_port_keeps_the_answers() {
    let job = "inputs = ['a', 'b']\nsystem.serial.path = 'usb0'\nlearn.effort = 0.1\n\
               reset.steps = [{ send = 'reset' }]";
    let sandbox = Sandbox::new(&[("job.toml", job)]);
    let _port = plug_in(sandbox.path("usb0"));
    begin(&sandbox);
    let answers = load(&store(&sandbox)).0.len() - 1;
    fs::rename(sandbox.path("usb0"), sandbox.path("usb1")).unwrap();
    sandbox.edit("job.toml", "usb0", "usb1");
    sandbox.run(&RESUME, 0).says(&[&format!("{answers} answers of run 1"), "3 states"]);
}

#[test]
fn a_run_in_the_first_format_is_read() {
    let sandbox = Sandbox::new(&[]);
    fs::create_dir(store(&sandbox).path(1)).unwrap();
    fs::write(database(&sandbox, 1), include_bytes!("../fixtures/run-v1.sqlite")).unwrap();
    fs::write(store(&sandbox).path(1).join("job"), "job.toml").unwrap();
    let (tree, interface) = load(&store(&sandbox));
    assert!(tree.len() > 100);
    let mut is_open = vec![false];
    for (parent, a, node) in tree.edges(0) {
        let was_open = is_open[parent.index()];
        let (open, output) = match (interface.inputs.name(a), was_open) {
            ("OPEN", false) => (true, "opened"),
            ("OPEN", true) => (true, "already open"),
            (_, true) => (false, "closed"),
            (_, false) => (false, "already closed"),
        };
        assert_eq!(interface.outputs.name(tree.output(node)), output);
        is_open.push(open);
    }
    assert_eq!(tree.output(Node::ROOT), Output::NONE);
    assert!(!store(&sandbox).info(1).unwrap().finished);
}

#[test]
fn a_damaged_or_newer_run_is_an_error_that_changes_nothing() {
    let sandbox = begun();
    let path = database(&sandbox, 1);
    let sound = fs::read(&path).unwrap();
    let refused = |cause| {
        let before = fs::read(&path).unwrap();
        sandbox.run(&RESUME, 2).says(&["runs/1", cause]);
        assert!(fs::read(&path).unwrap() == before);
        fs::write(&path, &sound).unwrap();
    };
    for (statement, cause) in [
        ("PRAGMA user_version = 99", "needs a newer myhill"),
        ("UPDATE observations SET records = zeroblob(20)", "damaged"),
        ("DELETE FROM observations", "damaged"),
        ("DELETE FROM outputs", "damaged"),
        ("DROP TABLE inputs", "damaged"),
    ] {
        Connection::open(&path).unwrap().execute_batch(statement).unwrap();
        refused(cause);
    }
    for bytes in [&sound[..sound.len() / 2], &sound[100..], &[]] {
        fs::write(&path, bytes).unwrap();
        refused("damaged");
    }
    sandbox.run(&RESUME, 0);
}

#[test]
fn a_run_that_another_program_has_locked_is_an_error() {
    let sandbox = begun();
    let other = Connection::open(database(&sandbox, 1)).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    sandbox.run(&RESUME, 2).says(&["locked by another program"]);
    drop(other);
    sandbox.run(&RESUME, 0);
}

#[test]
fn an_unreadable_run_blocks_no_other() {
    let sandbox = begun();
    begin(&sandbox);
    fs::write(database(&sandbox, 2), "nonsense").unwrap();
    sandbox.run(&RESUME, 0).says(&["runs/2", "damaged", "resuming run 1"]);
    sandbox.run(&LEARN, 0);
    assert_eq!(fs::read(database(&sandbox, 2)).unwrap(), b"nonsense");
}

#[test]
fn a_full_disk_ends_the_run_and_leaves_it_resumable() {
    let sandbox = begun();
    // A limit on the size of files stands in for the disk.
    let script = "trap '' XFSZ; ulimit -f 200; exec myhill learn job.toml --resume --effort 1000";
    let output = sandbox.shell(script).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(3), "{stderr}");
    assert_eq!(stderr.matches("the disk may be full").count(), 1, "{stderr}");
    sandbox.run(&RESUME, 0).says(&["resuming run 1", "2 states"]);
}
