//! Systems with no end of states, several copies, and the log.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use myhill::automata::Kind;
use myhill::sul::{Answer, Fault, Interface, Pool, Request, Sort, Sul, Threads};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{DOOR, DOOR_JOB, Sandbox, eventually};

const STACK: &str = r#"
n=0
while read -r line; do
    case "$line,$n" in
        push,*) n=$((n + 1)); echo ok ;;
        pop,0) echo empty ;;
        pop,*) n=$((n - 1)); echo ok ;;
        clear,*) n=0; echo ok ;;
        *) echo pong ;;
    esac
done
"#;

fn stack(limits: &str) -> Sandbox {
    let job = format!(
        "inputs = ['ping', 'push', 'pop']\nsystem.subprocess.command = ['sh', 'stack.sh']\n\
         reset.steps = [{{ send = 'clear' }}]\nlearn.effort = 0.1\n[limits]\n{limits}"
    );
    Sandbox::new(&[("stack.sh", STACK), ("job.toml", &job)])
}

#[test]
fn an_endless_system_draws_a_warning_and_meets_its_limit() {
    let ran = stack("states = 14").run(&["learn", "job.toml"], 3);
    ran.says(&["seems to count push,", "limit on states", "unfinished.dot"]);
}

#[test]
fn a_cap_makes_it_finite() {
    let ran = stack("repeats = { push = 2 }").run(&["learn", "job.toml"], 0);
    // Each height that the pushes so far allow, and a sink.
    assert_eq!(ran.model().automaton.states(), 1 + 2 + 3 + 1);
    assert!(ran.stdout.contains("push/(capped)") && !ran.stderr.contains("seems"));
}

#[test]
fn a_limit_on_time_is_in_humane_units() {
    let ran = stack("time = '200ms'").run(&["learn", "job.toml", "--effort", "1000"], 3);
    ran.says(&["limit on time"]);
    let ran = stack("time = '2'").run(&["learn", "job.toml"], 2);
    ran.says(&["line 6", "unit"]);
}

/// The address of a server that counts its inputs modulo `modulus`, or is silent without one.
fn counter(modulus: Option<usize>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            for count in lines.enumerate().filter_map(|(i, _)| Some(i % modulus?)) {
                let _ = (&stream).write_all(format!("{count}\n").as_bytes());
            }
        }
    });
    address
}

fn copies(addresses: &[String]) -> Sandbox {
    let job = format!(
        "inputs = ['a', 'b']\nsystem.tcp.addresses = {addresses:?}\nreply.timeout = '500ms'\n\
         learn = {{ instances = {}, effort = 0.1 }}",
        addresses.len()
    );
    Sandbox::new(&[("job.toml", &job)])
}

#[test]
fn a_dead_copy_is_dropped() {
    let addresses = [None, Some(3), Some(3)].map(counter);
    let ran = copies(&addresses).run(&["learn", "job.toml"], 0);
    ran.says(&[&addresses[0], "is dropped", "3 states"]);
}

#[test]
fn a_copy_that_disagrees_is_named() {
    let addresses = [3, 3, 4, 3, 3, 3].map(Some).map(counter);
    let ran = copies(&addresses).run(&["learn", "job.toml"], 3);
    ran.says(&["copies disagree", "copy 3", &addresses[2]]);
}

#[test]
fn a_panic_in_a_copy_reaches_the_caller() {
    struct Fragile(bool);
    impl Sul for Fragile {
        fn reset(&mut self) -> Result<(), Fault> {
            assert!(self.0, "a bug");
            Ok(())
        }

        fn step(&mut self, _: &str) -> Result<Answer<'_>, Fault> {
            Ok("ok".into())
        }
    }
    let interface = Interface::new(Kind::Mealy, Sort::Stepwise, ["a"].into_iter().collect());
    let mut pool = Threads::new(interface, [(Fragile(true), None), (Fragile(false), None)]);
    let batch = [Request::default(), Request::default()];
    assert!(
        catch_unwind(AssertUnwindSafe(move || pool.run_batch(&batch, &mut |_, _| true))).is_err()
    );
}

#[test]
fn the_log_as_json_and_a_private_transcript() {
    let sandbox = Sandbox::new(&[("door.sh", DOOR), ("job.toml", DOOR_JOB)]);
    let args = "learn job.toml --oracle w --json --log info --log-format json --transcript t";
    let ran = sandbox.run(&args.split(' ').collect::<Vec<_>>(), 0);
    let parse = |line| serde_json::from_str::<serde_json::Value>(line).unwrap();
    assert_eq!(parse(ran.stderr.lines().next().unwrap())["level"], "INFO");
    assert!(!ran.stderr.contains("received"));

    let transcript = sandbox.read("t");
    let count =
        |key| transcript.lines().filter(|line| parse(line)["fields"][key].is_string()).count();
    assert_eq!(ran.json()["resets"], count("message"));
    assert_eq!(ran.json()["inputs"], count("sent"));
    assert!(transcript.contains("already closed"));
    let permissions = sandbox.path("t").metadata().unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);
}

#[test]
fn a_limit_on_time_ends_a_reset_that_runs_a_command() {
    let step = "{ run = ['sh', '-c', 'sleep 60; : > slept'], timeout = '1h' }";
    let job = format!("{DOOR_JOB}[reset]\nsteps = [{step}]");
    let sandbox = Sandbox::new(&[("door.sh", DOOR), ("job.toml", &job)]);
    sandbox.run(&["learn", "job.toml", "--max-time", "300ms"], 3).says(&["limit on time"]);
    assert!(!sandbox.path("slept").exists());
}

#[test]
fn a_hangup_ends_a_run_unless_it_was_ignored() {
    let held = format!(": > held; until [ -e go ]; do sleep 0.02; done{DOOR}");
    let job = format!("{DOOR_JOB}[reply]\ntimeout = '1m'");
    // The tests themselves may run with it ignored.
    for (prefix, code) in [("env --default-signal=HUP", 130), ("nohup", 0)] {
        let sandbox = Sandbox::new(&[("door.sh", &held), ("job.toml", &job)]);
        let script = format!("exec {prefix} myhill learn job.toml --oracle w >log 2>&1");
        let mut myhill = sandbox.shell(&script).spawn().unwrap();
        eventually(|| sandbox.path("held").exists());
        kill_process(Pid::from_child(&myhill), Signal::HUP).unwrap();
        if code == 0 {
            sandbox.write("go", "");
        }
        assert_eq!(myhill.wait().unwrap().code(), Some(code), "{}", sandbox.read("log"));
    }
}
