//! `--daemon` does what the command does alone.

use std::process::Stdio;

use myhill::automata::Kind;
use myhill::daemon::proto::JobState;
use myhill::format::dot;
use rustix::process::Signal;

use super::gate::Gate;
use super::support::{Daemon, machine, signal_and_wait};
use crate::support::{DOOR, DOOR_JOB, Sandbox};

#[test]
fn results_and_exit_codes_are_those_of_a_local_run() {
    let never = "[[properties]]\nnever = { outputs = [\"already open\"] }\n";
    let sandbox = Sandbox::new(&[
        ("door.sh", DOOR),
        ("job.toml", DOOR_JOB),
        ("never.toml", &format!("{DOOR_JOB}{never}")),
        ("dead.toml", &DOOR_JOB.replace("\"sh\"", "\"false\"")),
        ("moore.dot", &dot::write(&machine(Kind::Moore, 9))),
        ("small.dot", &dot::write(&machine(Kind::Moore, 5))),
        ("bad.dot", "digraph {\n a -> }"),
        ("words.csv", "word,label\nab,accept\nb,reject\naab,accept\n"),
    ]);
    let daemon = Daemon::start(&sandbox.path(""), &[]);
    for (command, code) in [
        ("learn job.toml --oracle walk,wp --effort 0.01 --seed 3", 0),
        ("learn --simulate moore.dot --learner lstar --explain --oracle exact", 0),
        ("learn --simulate moore.dot --from small.dot", 0),
        ("learn --samples words.csv", 0),
        ("learn never.toml", 1),
        ("learn --simulate bad.dot", 2),
        ("learn job.toml --learner nlstar", 2),
        ("learn --simulate moore.dot --max-inputs 150", 3),
        ("learn dead.toml", 3),
        ("check --simulate moore.dot --against moore.dot", 0),
        ("check --simulate moore.dot --against small.dot", 1),
    ] {
        let args: Vec<&str> = command.split(' ').chain(["--json"]).collect();
        let local = sandbox.run(&args, code);
        let remote = sandbox.run(&[&args[..], &["--daemon", &daemon.socket]].concat(), code);
        let [local, remote] = [local, remote].map(|ran| {
            let mut object = serde_json::from_str(&ran.stdout).unwrap_or(serde_json::Map::new());
            object.retain(|key, _| key != "seconds" && key != "run");
            let timeless = ran.stderr.lines().filter(|line| !line.ends_with(" s."));
            (object, timeless.collect::<Vec<_>>().join("\n"))
        });
        assert_eq!(local, remote, "{command}");
    }
}

#[test]
fn ctrl_c_cancels_the_job_and_resume_goes_on() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let learn = ["learn", "systems/counter.toml", "--daemon", &daemon.socket];
    let resume = [&learn[..], &["--resume"]].concat();
    gate.0.run(&resume, 2).says(&["no unfinished run"]);

    let mut child = gate.0.command(&learn).stderr(Stdio::null()).spawn().unwrap();
    gate.await_held();
    assert_eq!(signal_and_wait(&mut child, Signal::INT).code(), Some(130));
    let jobs = |args: &[&str], code| {
        gate.0.run(&[&["jobs"], args, &["--daemon", &daemon.socket]].concat(), code)
    };
    assert_eq!(jobs(&["--json"], 0).json()[0]["state"], "cancelled");

    gate.open();
    let resumed = gate.0.run(&resume, 0);
    resumed.says(&["resuming run 1"]);
    assert_eq!(resumed.stdout, gate.model());
    assert_eq!(jobs(&["model", "1"], 0).stdout, resumed.stdout);
    assert!(jobs(&[], 0).stdout.contains("finished"));
    jobs(&["resume", "1"], 2).says(&["job 1 is finished"]);

    let reused = gate.0.run(&[&learn[..], &["--reuse", "1"]].concat(), 0);
    reused.says(&["answers of run 1"]);
    assert_eq!(reused.stdout, resumed.stdout);
    assert!(jobs(&["show", "2"], 0).stdout.contains("Learned a Mealy machine with 4 states"));
    assert_eq!(jobs(&["model", "2", "--json"], 0).json()["kind"], "mealy");
    jobs(&["remove", "9", "1"], 2).says(&["there is no job 9"]);
    jobs(&["show", "1"], 2).says(&["there is no job 1"]);
}

#[tokio::test]
async fn resume_fetches_a_job_that_finished_with_nobody_there() {
    let gate = Gate::new();
    let daemon = gate.serve(&[]);
    let learn = ["learn", "systems/counter.toml", "--daemon", &daemon.socket];
    let resume = [&learn[..], &["--resume"]].concat();
    let mut child = gate.0.command(&learn).stderr(Stdio::null()).spawn().unwrap();
    gate.await_held();
    signal_and_wait(&mut child, Signal::KILL);
    gate.open();
    daemon.owner().reaches(1, JobState::Finished).await;

    let job = gate.0.read("systems/counter.toml");
    gate.0.write("systems/counter.toml", &job.replace("\"zero\"", "\"zero\", \"down\""));
    gate.0.run(&resume, 2).says(&["another system"]);
    gate.0.write("systems/counter.toml", &job);
    let resumed = gate.0.run(&resume, 0);
    resumed.says(&["job 1 has finished meanwhile"]);
    assert_eq!(resumed.stdout, gate.model());
    // By now the system may have changed.
    gate.0.run(&resume, 2).says(&["no unfinished run"]);
}

#[test]
fn a_guest_learns_and_checks_a_declared_system() {
    let gate = Gate::new();
    gate.open();
    let daemon = gate.serve(&[]);
    let run = |args: &[&str], code| {
        gate.0
            .run(&[args, &["--daemon", &daemon.port, "--token-file", "state/token"]].concat(), code)
    };
    run(&["learn", "--declared", "counter", "-o", "model.dot"], 0);
    assert_eq!(gate.0.read("model.dot"), gate.model());
    run(&["check", "--declared", "counter", "--against", "model.dot"], 0);
    gate.0.write("old.dot", &gate.0.read("model.dot").replace("yes", "maybe"));
    run(&["check", "--declared", "counter", "--against", "old.dot"], 1);
    run(&["learn", "--declared", "count"], 2).says(&["\"counter\""]);
    run(&["learn", "systems/counter.toml"], 2).says(&["only the owner"]);
}

#[test]
fn a_daemon_that_is_away_or_cannot_start_says_why() {
    let sandbox = Sandbox::new(&[("job.toml", DOOR_JOB), ("precious", "data"), ("empty", "\n")]);
    sandbox
        .run(&["learn", "job.toml", "--daemon", "unix:nothing"], 3)
        .says(&["no daemon listens", "`myhill serve --listen unix:nothing`"]);
    sandbox.write("model.dot", &dot::write(&machine(Kind::Mealy, 2)));
    let check = ["check", "job.toml", "--against", "model.dot", "--daemon", "unix:nothing"];
    assert_eq!(sandbox.run(&[&check[..], &["--json"]].concat(), 3).json()["verdict"], "unfinished");
    sandbox.run(&[&check[..], &["--transcript", "log"]].concat(), 2).says(&["--transcript"]);
    sandbox.run(&["serve", "--listen", "unix:precious"], 2).says(&["unix:precious"]);
    assert_eq!(sandbox.read("precious"), "data");
    sandbox
        .run(&["serve", "--listen", "127.0.0.1:0", "--token-file", "empty"], 2)
        .says(&["empty: a token is"]);
    sandbox.write("broken.toml", "[sytem]");
    sandbox.run(&["serve", "--systems", "."], 2).says(&["broken.toml: line 1"]);
    let _daemon = Daemon::start(&sandbox.path(""), &[]);
    sandbox.run(&["serve"], 2).says(&["another daemon"]);
}
