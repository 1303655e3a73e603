//! Systems that hang, die or say too much.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use myhill_adapters::Interrupt;

use crate::support::{System, assert_mentions, blueprint, shell, sleep};

const A: &str = "[inputs]\nA = 'a'\n";

#[test]
fn a_missing_program_is_hopeless() {
    for table in
        ["[system.subprocess]", "[system.subprocess]\npty = true", "[system.tcp]\n[server]"]
    {
        let fault = System::new(&format!("{A}{table}\ncommand = ['no-such-program']"))
            .try_ask("A")
            .unwrap_err();
        assert!(!fault.retry, "{fault}");
        assert_mentions(&fault.to_string(), &["no-such-program"]);
    }
}

#[test]
fn a_dead_child_is_reported_with_its_last_words() {
    let mut system = System::new(&shell(r"printf 'us%s\033\n' age >&2; exit 2", A));
    assert_mentions(&system.fault("A"), &["exited with status 2", r"usage\x1b", "input A"]);
}

#[test]
fn half_a_reply_is_shown() {
    let job = shell("read l; printf 'no end'; sleep 60", &format!("{A}[reply]\ntimeout = '300ms'"));
    assert_mentions(
        &System::new(&job).fault("A"),
        &[r#"sent:     "a\n""#, r#"received: "no end""#],
    );
}

#[test]
fn after_a_fault_nothing_is_sent_until_the_reset() {
    let mut system = System::new(&shell("read l; exit 0", A));
    assert_mentions(&system.fault("A"), &["closed", "reply.closed"]);
    assert_mentions(&system.sul.step("A").unwrap_err().message, &["needs a reset"]);
}

#[test]
fn a_second_reply_is_a_fault() {
    for script in [
        r"while read l; do printf 'one\ntwo\n'; done",
        "echo one; echo two; cat",
        // A slow system behind a banner, whose replies would all come one input late.
        "sleep 0.05; echo banner; while read l; do sleep 0.3; echo two; done",
    ] {
        assert_mentions(
            &System::new(&shell(script, A)).fault("A A A"),
            &["more than was expected", "two"],
        );
    }
}

#[test]
fn a_second_line_is_a_fault_however_late_it_is() {
    let script = "while read l; do [ $l = a ] || echo 250-first; sleep 0.05; echo 250; done";
    let mut system = System::new(&shell(script, &format!("{A}B = 'b'")));
    system.ask("A A");
    // A retry must not get away with it.
    for _ in 0..2 {
        assert_mentions(&system.fault("A A B A"), &["more than was expected", "250-first"]);
    }
}

#[test]
fn what_a_child_said_before_its_exit_is_shown() {
    let mut system = System::new(&shell("read l; echo us''age; read l; exit 2", A));
    assert_mentions(&system.incident("A A").1.detail, &["exited with status 2", "usage"]);
}

#[test]
fn a_late_reply_is_never_credited_to_another_input() {
    let rest = "[inputs]\nSLOW = { send = 'sleep 0.1; echo late', timeout = '20ms' }\nA = 'echo a'\n\
                [reset]\nsteps = [{ send = 'echo' }]";
    let mut system = System::new(&format!("[system.subprocess]\ncommand = ['sh']\n{rest}"));
    assert_mentions(&system.incident("SLOW").1.detail, &["no complete reply"]);
    assert_eq!(system.step("A"), "HANG");
    assert_eq!(system.ask("A A"), ["a", "a"]);
}

#[test]
fn a_reply_after_the_silence_is_blamed_on_it() {
    // The reply to A comes only once B has been sent.
    let script = r"while read l; do [ $l = a ] || printf 'late\nown\n'; done";
    let rest = "[inputs]\nA = { send = 'a', silence = '20ms' }\nB = 'b'";
    let mut system = System::new(&shell(script, rest));
    assert_mentions(&system.fault("A B"), &["after the `silence` of 20ms", "input A", "raise"]);
    assert_mentions(&system.fault("B"), &["more than was expected"]);
}

#[test]
fn an_endless_reply_stops_at_the_limit_or_the_deadline() {
    let flood = shell("read l; yes", &format!("{A}[reply]\nuntil = 'never'\ntimeout = '1m'"));
    let message = System::new(&flood).fault("A");
    assert_mentions(&message, &["limit of 1048576 bytes"]);
    assert!(message.len() < 2000);
    let trickle = shell(
        "read l; while printf .; do sleep 0.01; done",
        &format!("{A}[reply]\nquiet = '290ms'\ntimeout = '300ms'"),
    );
    assert_mentions(&System::new(&trickle).fault("A"), &["within 300ms"]);
}

#[test]
fn a_failed_step_is_named() {
    let job = |step| shell("cat", &format!("{A}[reset]\nsteps = [{{ pause = '1ms' }}, {step}]"));
    let message = System::new(&job("{ send = 'no', expect = 'OK' }")).fault("");
    assert_mentions(&message, &["step 2 of `reset.steps`", "does not contain `OK`", r#""no\n""#]);
    let message = System::new(&job("{ run = ['sh', '-c', 'echo re$0; exit 4', 'lay'] }")).fault("");
    assert_mentions(&message, &["status 4", "relay"]);
}

#[test]
fn every_wait_ends_on_a_cancel_or_at_the_deadline() {
    for rest in [
        "[reply]\ntimeout = '1h'",
        "[reset]\nsteps = [{ pause = '1h' }]",
        "[reset]\nsteps = [{ wait = 'never', timeout = '1h' }]",
        "[reset]\nsteps = [{ run = ['sleep', '3600'], timeout = '1h' }]",
        "[server]\ncommand = ['sleep', '3600']\nready = 'never'\ntimeout = '1h'",
    ] {
        let deadline = Some(Instant::now() + Duration::from_millis(30));
        let mut sul = blueprint(&shell("sleep 3600", &format!("{A}{rest}")))
            .probe(0, Interrupt { deadline, ..Interrupt::default() });
        let fault = sul.reset().and_then(|()| sul.step("A").map(drop)).unwrap_err();
        assert!(!fault.retry && fault.message.contains("out of time"), "{fault}");

        let cancel = Arc::new(AtomicBool::new(false));
        let interrupt = Interrupt { cancel: cancel.clone(), deadline: None };
        let mut sul = blueprint(&shell("sleep 3600", &format!("{A}{rest}"))).probe(0, interrupt);
        let run = std::thread::spawn(move || sul.reset().and_then(|()| sul.step("A").map(drop)));
        sleep(30);
        cancel.store(true, Ordering::Relaxed);
        let fault = run.join().unwrap().unwrap_err();
        assert!(!fault.retry && fault.message.contains("cancelled"), "{fault}");
    }
}

#[test]
fn an_end_is_an_output_only_in_answer_to_an_input() {
    for (pty, closed) in [(false, "stay"), (false, "reopen"), (true, "stay")] {
        let rest = format!("pty = {pty}\n{A}[reply]\nclosed = '{closed}'");
        let fault = |script| System::new(&shell(script, &rest)).fault("A A");
        for script in ["exit 2", "sleep 0.05; exit 2"] {
            assert_mentions(&fault(script), &["before it had read any input", "with status 2"]);
        }
        // Which fault this is depends on whether the text comes before the input is sent.
        for script in ["echo us''age; exit 2", "sleep 0.05; echo us''age >&2; exit 2"] {
            assert_mentions(&fault(script), &["usage"]);
        }
        let mut system = System::new(&shell("read l; exit 2", &rest));
        let reply = system.run("A");
        assert!(reply.incident.is_none() && reply.is_final == (closed == "stay"), "{reply:?}");
        assert_eq!([&system.names(&reply)[0], &system.step("A")], ["EXIT_2"; 2]);
    }
}
