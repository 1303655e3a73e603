//! Bad job files, and systems that hang, die or reset badly. None of them may end green.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DOOR, DOOR_JOB, Ran, Sandbox, eventually};

/// A job for the door's inputs whose program is `script`, with `rest` added.
pub fn shell(script: &str, rest: &str) -> Sandbox {
    let job = format!("{DOOR_JOB}{rest}");
    Sandbox::new(&[("door.sh", script), ("job.toml", &job)])
}

/// A job for a loopback server that handles one connection at a time.
fn served(mut handle: impl FnMut(TcpStream) + Send + 'static) -> (Sandbox, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(&mut handle));
    let job = format!("inputs = ['a', 'b']\nsystem.tcp.address = '{address}'");
    (Sandbox::new(&[("job.toml", &job)]), address)
}

/// Learns the job, which must fail for the system's sake and leave no model.
#[track_caller]
fn fails(sandbox: &Sandbox) -> Ran {
    let ran = sandbox.run(&["learn", "job.toml", "-o", "model.dot"], 3);
    assert!(!sandbox.path("model.dot").exists());
    ran
}

#[test]
fn a_leak_that_no_input_undoes_gives_no_model() {
    for writer in ["open", "close"] {
        let script = format!(
            "s=no; while read l; do case $l in {writer}) s=yes; echo ok;; reset) echo ok;; *) echo $s;; esac; done"
        );
        fails(&shell(&script, "[reset]\nsteps = [{ send = 'reset' }]"))
            .says(&["\"no\"", "state behind"]);
    }
}

#[test]
fn an_id_from_the_start_of_the_process_gives_no_model() {
    let script = "while read l; do echo session $$; done";
    fails(&shell(script, "[reset]\nsteps = [{ send = 'reset' }]"))
        .says(&["a counter or a timestamp"]);
}

#[test]
fn a_leak_that_only_changes_a_target_is_neither_learned_nor_a_regression() {
    // `go` starts it only once it is armed, which the reset should undo.
    let script = |reset: &str| {
        format!(
            "while read l; do x=ok; case $l in reset) {reset};; arm) a=on;; go) s=${{s:-$a}};; \
             force) s=on;; stop) s=;; *) x=is$s;; esac; echo $x; done"
        )
    };
    let job = "inputs = ['arm', 'force', 'go', 'stop', 'status']\n\
               system.subprocess.command = ['sh', 'box.sh']\nreset.steps = [{ send = 'reset' }]";
    let sandbox = Sandbox::new(&[("job.toml", job), ("box.sh", &script("s=; a="))]);
    assert_eq!(
        sandbox.run(&["learn", "job.toml", "-o", "sound.dot", "--json"], 0).json()["states"],
        4
    );
    sandbox.write("box.sh", &script("s="));
    for seed in ["0", "1", "2", "3", "4"] {
        sandbox.run(&["learn", "job.toml", "--seed", seed], 3).says(&["state behind"]);
    }
    sandbox.run(&["check", "job.toml", "--against", "sound.dot"], 3).says(&["state behind"]);
}

#[test]
fn a_wrong_value_is_shown_in_its_line() {
    for (rest, parts) in [
        ("[reply]\ntimeout = 2", ["line 9", "with its unit"]),
        ("[reply]\nuntil = '(ok'", ["line 9", "unclosed group"]),
        ("PING = { hex = 'c0 0' }", ["line 8", "odd number"]),
        ("[reset]\nsteps = [\n{ send = 'a' },\n{ sned = 'b' }]", ["line 11", "nearest is `send`"]),
        ("[reset]\nsteps = [\n{ send = 'a' },\n{ dtr = true }]", ["line 11", "[system.serial]"]),
    ] {
        shell(DOOR, rest).run(&["learn", "job.toml"], 2).says(&parts);
    }
}

#[test]
fn a_job_file_saved_on_windows_works() {
    let job = format!("\u{feff}{}", DOOR_JOB.replace('\n', "\r\n"));
    let sandbox = Sandbox::new(&[("door.sh", DOOR), ("job.toml", &job)]);
    assert_eq!(sandbox.run(&["learn", "job.toml", "--json"], 0).json()["states"], 2);
}

#[test]
fn a_program_that_will_not_start() {
    let job = "inputs = ['a']\nsystem.subprocess.command = ['./missing']";
    fails(&Sandbox::new(&[("job.toml", job)])).says(&["cannot start", "missing"]);
    fails(&shell("echo 'usage: door FILE' >&2; exit 2", ""))
        .says(&["status 2", "usage: door FILE"]);
}

#[test]
fn silence_on_the_third_input() {
    let script = "read l; echo $l; read l; echo $l; while read l; do :; done";
    shell(script, "[reply]\ntimeout = '200ms'").run(&["learn", "job.toml"], 1).says(&[
        "Hang: ",
        "within 200ms",
        "sent:",
        "received: nothing",
    ]);
    let declared = shell(script, "[reply]\nsilence = '100ms'\n[outputs]\nfinal = ['SILENCE']");
    assert_eq!(declared.run(&["learn", "job.toml", "--json"], 0).json()["states"], 3);
}

#[test]
fn a_reply_just_after_its_deadline() {
    let late_once = DOOR.replace(
        "    case",
        "    [ $state = closed ] || [ -e was-late ] || { : > was-late; sleep 0.35; }\n    case",
    );
    let rest = "[reply]\ntimeout = '300ms'";
    let sandbox = shell(&late_once, rest);
    let model = sandbox.run(&["learn", "job.toml"], 0).stdout;
    assert!(sandbox.path("was-late").exists());
    assert_eq!(model, shell(DOOR, rest).run(&["learn", "job.toml"], 0).stdout);
}

#[test]
fn more_than_one_reply() {
    fails(&shell(r"while read l; do printf 'one\ntwo\n'; done", ""))
        .says(&["more than was expected", "two"]);
    fails(&shell(&format!("echo welcome{DOOR}"), "")).says(&["welcome", "reply.greeting"]);
}

#[test]
fn a_peer_that_closes_at_once() {
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    let (sandbox, address) = served(move |_| _ = counted.fetch_add(1, Ordering::Relaxed));
    let ran = fails(&sandbox);
    ran.says(&[&address, "closed the connection"]);
    assert_eq!(ran.stderr.matches("error:").count(), 1);
    assert!((2..50).contains(&connections.load(Ordering::Relaxed)));
}

#[test]
fn a_server_that_takes_one_connection_at_a_time() {
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    let (sandbox, _) = served(move |stream| {
        counted.fetch_add(1, Ordering::Relaxed);
        for (index, _) in BufReader::new(&stream).lines().map_while(Result::ok).enumerate() {
            let _ = (&stream).write_all(format!("{}\n", index % 3).as_bytes());
        }
    });
    let report = sandbox.run(&["learn", "job.toml", "--json"], 0).json();
    assert_eq!(report["states"], 3);
    assert_eq!(report["resets"], connections.load(Ordering::Relaxed));
}

#[test]
fn one_output_to_everything_draws_a_warning() {
    shell("while read l; do echo what; done", "").run(&["learn", "job.toml"], 0).says(&["set-up"]);
}

#[test]
fn a_counter_in_an_output() {
    fails(&shell("while read l; do echo session $$; done", "")).says(&["session", "counter"]);
}

#[test]
fn a_reset_that_leaves_data_behind() {
    let sandbox = shell(DOOR, "[reset]\nsteps = [{ send = 'nothing' }]");
    fails(&sandbox).says(&[
        "\"closed\"",
        "\"already closed\"",
        "the reset leaves some state behind",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_without_flushall() {
    let job = include_str!("../../examples/redis/job.toml").replace("FLUSHALL", "UNWATCH");
    fails(&Sandbox::new(&[("job.toml", &job)])).says(&["reset"]);
}

#[test]
fn no_signal_leaves_a_process_behind() {
    // A child and a server that ignore signals, each with a child of its own.
    let stubborn = |file| {
        format!(
            "trap '' HUP INT TERM; sleep 600 & echo $$ $! > {file}.new; mv {file}.new {file}; wait"
        )
    };
    let rest = format!(
        "[reply]\ntimeout = '1h'\n[server]\ncommand = ['sh', '-c', \"{}\"]",
        stubborn("server")
    );
    for (command, signal, code) in [
        ("learn", Signal::INT, Some(130)),
        ("learn", Signal::KILL, None),
        ("probe", Signal::INT, Some(130)),
    ] {
        let sandbox = shell(&format!("read l; {}", stubborn("child")), &rest);
        let mut myhill = sandbox.command(&[command, "job.toml"]);
        myhill
            .args((command == "probe").then_some("OPEN"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut myhill = myhill.spawn().unwrap();
        eventually(|| sandbox.path("child").exists() && sandbox.path("server").exists());
        kill_process(Pid::from_child(&myhill), signal).unwrap();
        assert_eq!(myhill.wait().unwrap().code(), code);
        let pids = sandbox.read("child") + &sandbox.read("server");
        eventually(|| !pids.split_whitespace().any(is_running));
    }
}

/// Whether the process exists and is no zombie.
fn is_running(pid: &str) -> bool {
    let ps = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap();
    !matches!(ps.stdout.trim_ascii().first(), None | Some(b'Z'))
}
