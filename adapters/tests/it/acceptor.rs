//! Programs that are run once for each word.

use myhill_core::sul::IncidentKind;

use crate::support::{System, assert_mentions};

fn acceptor(script: &str, rest: &str) -> System {
    let job = format!(
        "inputs = ['a', 'b']\n[system.acceptor]\ncommand = ['sh', '-c', '''{script} ''']\n{rest}"
    );
    System::new(&job)
}

#[test]
fn exit_codes_are_verdicts() {
    let script = "read w; case $w in '') exit 0;; ab) exit 0;; b*) exit 7;; *) exit 1;; esac";
    let mut acceptor = acceptor(script, "dont-care = [7]");
    assert_eq!(acceptor.ask(""), ["accept"]);
    assert_eq!(acceptor.ask("a b"), ["accept"]);
    assert_eq!(acceptor.ask("a"), ["reject"]);
    assert_eq!(acceptor.ask("b b"), ["don't care"]);
}

#[test]
fn a_word_is_joined_and_ended_as_the_job_says() {
    let mut acceptor = acceptor(r#"test "$(cat)" = "a, b.""#, "separator = ', '\nterminator = '.'");
    assert_eq!(acceptor.ask("a b"), ["accept"]);
}

#[test]
fn another_exit_code_is_a_fault() {
    let fault = acceptor("echo usage: nope >&2; exit 2", "").try_ask("a").unwrap_err();
    assert_mentions(&fault.to_string(), &["status 2", "usage: nope", r#""a\n""#]);
    assert!(fault.retry);
}

#[test]
fn a_signal_or_a_timeout_rejects_with_an_incident() {
    for (script, rest, kind, detail) in [
        ("kill -9 $$", "", IncidentKind::Kill, "signal 9"),
        ("echo oo''ps >&2; ulimit -c 0; kill -SEGV $$", "", IncidentKind::Crash, "oops"),
        ("sleep 60", "[reply]\ntimeout = '50ms'", IncidentKind::Hang, "did not exit within 50ms"),
    ] {
        let (verdict, incident) = acceptor(script, rest).incident("a");
        assert_eq!((&*verdict, incident.kind), ("reject", kind));
        assert_mentions(&incident.detail, &[detail]);
    }
}

#[test]
fn a_program_may_write_much_and_read_little() {
    let mut acceptor = acceptor("dd if=/dev/zero bs=1024 count=1000", "");
    assert_eq!(acceptor.ask(&"a ".repeat(200_000)), ["accept"]);
}
