//! Crashes and hangs.

use std::net::TcpListener;

use myhill_core::automata::Kind;
use myhill_core::sul::IncidentKind::{Crash, Hang, Kill};

use crate::support::{System, assert_mentions, decorated, lines, say, shell, sleep};

/// A shell that runs its inputs.
fn sh(rest: &str) -> String {
    format!(
        "inputs = {{ A = 'echo a', SEGV = 'echo oops >&2; ulimit -c 0; kill -SEGV $$', TERM = 'kill $$', \
         FAIL = 'exit 3', STALL = 'sleep 60', MUTE = ':', SLOW = 'sleep 0.6; echo late', \
         LATER = 'echo ok; ulimit -c 0; kill -SEGV $$', STALL_LATER = 'echo ok; sleep 60' }}\n\
         system.subprocess.command = ['sh', '-s', 'secret']\n{rest}"
    )
}

/// A TCP server that takes one connection at a time.
fn be_the_server(port: &str) {
    for stream in TcpListener::bind(format!("127.0.0.1:{port}")).unwrap().incoming().flatten() {
        let mut last = String::new();
        for line in lines(&stream) {
            match &*line {
                "abort" => {
                    eprintln!("heap is corrupt");
                    std::process::abort()
                }
                "fail" => std::process::exit(3),
                "stop" => std::process::exit(0),
                "stall" => sleep(60_000),
                "quit" => break,
                "close-first" => {
                    stream.shutdown(std::net::Shutdown::Both).unwrap();
                    sleep(20);
                    std::process::abort()
                }
                _ => say(&stream, "ok\n"),
            }
            last = line;
        }
        drop(stream);
        if last == "arm" {
            std::process::abort()
        }
    }
}

/// A job whose server is this test program, started by the shell command `start`.
fn server(start: &str, rest: &str) -> System {
    let program = std::env::current_exe().unwrap();
    System::new(&format!(
        "inputs = ['a', 'abort', 'fail', 'stop', 'stall', 'quit', 'arm', 'close-first']\n{rest}\n[system.tcp]\n[server]\n\
         env.SERVE = '{{{{port}}}}'\ncommand = ['sh', '-c', 'ulimit -c 0; {start}', {program:?}, \
         '--nocapture', '--test-threads=1', 'a_server_that_dies_is_not_closed']"
    ))
}

const STARTS: [&str; 2] = [r#"exec "$0" "$@""#, r#""$0" "$@"; exit $?"#];

#[test]
fn a_server_that_dies_is_not_closed() {
    if let Ok(port) = std::env::var("SERVE") {
        return be_the_server(&port);
    }
    for (start, closed) in STARTS
        .into_iter()
        .flat_map(|start| ["stay", "reopen", "fault"].map(|closed| (start, closed)))
    {
        let mut system = server(start, &format!("reply.closed = '{closed}'"));
        for _ in 0..5 {
            let (output, incident) = system.incident("a abort a");
            assert_eq!((&*output, incident.kind), ("SIGNAL_6", Crash));
            assert!(incident.detail.starts_with("the server was killed by signal 6 (SIGABRT)\n"));
            assert_mentions(&incident.detail, &["heap is corrupt"]);
            assert!(system.sul.step("a").unwrap().is_final);
        }
        assert_eq!(system.incident("fail").0, "EXIT_3");
        if closed != "fault" {
            for (word, output) in [("quit", "CLOSED"), ("stop", "EXIT_0"), ("a", "ok")] {
                let reply = system.run(word);
                assert!(system.names(&reply) == [output] && reply.incident.is_none(), "{reply:?}");
            }
        }
    }
}

#[test]
fn a_death_after_the_last_reply_is_found_by_the_reset() {
    let scripted = sh("reset.steps = [{ send = 'echo' }]\nreply.closed = 'stay'");
    let servers = STARTS.map(|start| (server(start, ""), "arm", "a"));
    let programs = [sh(""), scripted].map(|job| (System::new(&job), "LATER", "A"));
    for (mut system, fatal, harmless) in servers.into_iter().chain(programs) {
        for _ in 0..5 {
            assert_eq!(system.ask(fatal), ["ok"]);
            assert_eq!(system.sul.reset().expect_err(fatal).incident.unwrap().kind, Crash);
            assert_eq!(system.ask(harmless).len(), 1);
        }
    }
}

#[test]
fn a_close_that_led_to_a_death_is_waited_out_the_next_time() {
    let mut system = server(STARTS[0], "reply.closed = 'stay'");
    if system.ask("close-first") == ["CLOSED"] {
        sleep(500);
        assert!(system.sul.reset().unwrap_err().incident.is_some());
    }
    assert_eq!(system.incident("close-first").0, "SIGNAL_6");
}

#[test]
fn a_program_that_dies_is_an_incident() {
    for closed in ["fault", "stay"] {
        let mut system = System::new(&sh(&format!("reply.closed = '{closed}'")));
        let (output, incident) = system.incident("A SEGV A");
        assert_eq!((&*output, incident.kind), ("SIGNAL_11", Crash));
        assert_eq!(
            incident.detail,
            "the program was killed by signal 11 (SIGSEGV)\n  the program last wrote:\n    oops"
        );
        assert_eq!(system.incident("TERM").1.kind, Kill);
        let reply = system.run("FAIL");
        assert!(system.names(&reply) == ["EXIT_3"] && reply.is_final);
        assert_eq!(reply.incident.is_some(), closed == "fault");
    }
}

#[test]
fn an_incident_has_a_verdict_that_is_not_final_but_repeats() {
    for pipeline in [false, true] {
        let rest = format!(
            "reset.steps = [{{ send = 'echo a' }}]\nreply = {{ timeout = '500ms', pipeline = {pipeline} }}\n\
             verdicts = {{ accept = ['a', 'EXIT_3'], reject = ['b'] }}"
        );
        let mut system = decorated(&sh(&rest), Kind::Dfa, &[]);
        for (word, verdict) in [("A FAIL", true), ("A SEGV", false), ("A STALL", false)] {
            let reply = system.run(word);
            assert!(reply.incident.is_some() && !reply.is_final, "{reply:?}");
            assert_eq!(system.names(&reply)[1] == "accept", verdict);
            assert_eq!(
                system.sul.step("A").unwrap().symbol,
                myhill_core::sul::Symbol::Verdict(verdict)
            );
        }
    }
}

#[test]
fn a_stalled_server_is_restarted_in_spite_of_a_hard_script() {
    let mut system = server(STARTS[0], "reply.timeout = '500ms'\nreset.hard = [{ send = 'a' }]");
    for _ in 0..2 {
        let (output, incident) = system.incident("a stall a");
        assert_eq!((&*output, incident.kind), ("HANG", Hang));
        assert_mentions(&incident.detail, &["within 500ms", r#""stall\n""#, "hint"]);
    }
    assert_eq!(system.ask("a"), ["ok"]);
}

#[test]
fn a_system_that_is_silent_or_slow_has_not_stalled() {
    let mut system = System::new(&sh("reply.timeout = '500ms'"));
    for (word, parts) in [
        ("A MUTE", ["then answered A", "set `silence`"]),
        ("A SLOW", ["it came after", "timeout = \""]),
    ] {
        let (output, incident) = system.incident(word);
        assert!(output == "HANG" && !incident.detail.contains("secret"));
        assert_mentions(&system.fault(word), &parts);
    }
}

#[test]
fn a_reset_step_that_is_no_longer_answered_is_a_hang() {
    for (silence, step) in [("", ""), ("", ", wait = 'word\\n'"), ("reply.silence = '250ms'", "")] {
        let rest = format!(
            "reply.timeout = '500ms'\n{silence}\nreset.steps = [{{ send = 'echo password'{step} }}]"
        );
        let mut system = System::new(&sh(&rest));
        system.ask("STALL_LATER");
        let incident = system.sul.reset().unwrap_err().incident.unwrap();
        assert!(incident.kind == Hang && !incident.detail.contains("password"), "{incident:?}");
        assert_eq!(system.ask("A"), ["a"]);
    }
}

#[test]
fn a_silent_reset_step_is_no_hang_if_a_later_one_is_answered() {
    let script = "while read l; do case $l$mode in data) mode=1; echo go;; .1) mode=;; *) echo ok;; esac; done";
    let rest = "[inputs]\nDATA = 'data'\n[reply]\nsilence = '250ms'\n[reset]\nsteps = [{ send = '.' }, { send = 'r' }]";
    let mut system = System::new(&shell(script, rest));
    assert_eq!([system.ask("DATA"), system.ask("DATA")], [["go"], ["go"]]);
}

#[test]
fn a_pipelined_word_that_fails_is_retried_step_by_step() {
    // An input is pipelined once it has been seen to get one reply.
    let script = "while read l; do case $l$n in b1) kill -9 $$;; c1) sleep 60;; a*) n=1;; r*) n=;; esac; echo ok; done";
    let rest = "[inputs]\nA = 'a'\nB = 'b'\nC = 'c'\n[reply]\npipeline = true\ntimeout = '500ms'\n[reset]\nsteps = [{ send = 'r' }]";
    let mut system = System::new(&shell(script, rest));
    system.ask("B C A A");
    assert_mentions(&system.fault("A C A"), &["no complete reply"]);
    assert_eq!(system.incident("A C A").0, "HANG");
    system.ask("A");
    for sent in [3, 2, 2] {
        let reply = system.run("A B A");
        assert_eq!((system.names(&reply).join(" "), reply.sent), ("ok SIGNAL_9".into(), sent));
    }
}
