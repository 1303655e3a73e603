//! The files that a command writes: none is lost, stale or incomplete without an error.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::check::{check_with, learned};
use crate::daemon::support::Daemon;

const LEARN: [&str; 4] = ["learn", "job.toml", "--oracle", "w"];

fn learn_with<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&LEARN, flags].concat()
}

#[test]
fn a_model_is_written_only_in_a_known_format() {
    let sandbox = learned();
    for name in ["door.xml", "door.png"] {
        sandbox.run(&learn_with(&["-o", name]), 2).says(&[name, "DOT", "JSON"]);
        assert!(!sandbox.path(name).exists());
    }
    sandbox.run(&["show", "door.dot", "-o", "door.pdf"], 2);
    assert!(!sandbox.path("door.pdf").exists());
}

#[test]
fn a_model_replaces_only_a_model() {
    let sandbox = learned();
    for (name, text) in [("notes", "to do"), ("package.json", "{}"), ("a.dot", "graph { a -- b }")]
    {
        sandbox.write(name, text);
        sandbox.run(&learn_with(&["-o", name]), 2).says(&[name, "not a model"]);
        assert_eq!(sandbox.read(name), text);
    }
    sandbox.write("empty.dot", "");
    for name in ["door.dot", "empty.dot", "door.json", "door.json"] {
        sandbox.run(&learn_with(&["-o", name]), 0);
        assert!(sandbox.read(name).contains("already open"));
    }
}

#[test]
fn a_check_that_cannot_start_leaves_no_green_report() {
    for (file, from, to, cause) in
        [("job.toml", "command", "comand", "comand"), ("door.dot", "digraph", "", "door.dot")]
    {
        let sandbox = learned();
        let args = check_with(&["--oracle", "w", "--junit", "out.xml", "--html", "out.html"]);
        sandbox.run(&args, 0);
        assert!(sandbox.read("out.html").contains("behaves like"));
        sandbox.edit(file, from, to);
        sandbox.run(&args, 2);
        let (xml, html) = (sandbox.read("out.xml"), sandbox.read("out.html"));
        assert!(xml.contains(r#"errors="1""#) && xml.contains(cause), "{xml}");
        assert!(!html.contains("behaves like") && html.contains(cause), "{html}");
    }
}

#[test]
fn a_transcript_that_cannot_be_written_is_an_error() {
    let sandbox = learned();
    sandbox.run(&learn_with(&["--transcript", "no/log"]), 2).says(&["cannot write no/log"]);
    if fs::exists("/dev/full").unwrap() {
        let full = ["--transcript", "/dev/full"];
        for args in [learn_with(&full), check_with(&full)] {
            sandbox.run(&args, 3).says(&["cannot write /dev/full"]);
        }
        let daemon = Daemon::start(&sandbox.path(""), &full);
        sandbox.run(&learn_with(&["--daemon", &daemon.socket]), 0);
        assert_eq!(sandbox.read("daemon.log").matches("the transcript has a gap").count(), 1);
        assert_eq!(daemon.stop(Signal::TERM).code(), Some(3));
    }
}

#[test]
fn a_transcript_that_exists_becomes_private() {
    let sandbox = learned();
    sandbox.write("log", "earlier\n");
    fs::set_permissions(sandbox.path("log"), Permissions::from_mode(0o644)).unwrap();
    sandbox.run(&learn_with(&["--transcript", "log"]), 0);
    assert_eq!(sandbox.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let log = sandbox.read("log");
    assert!(log.starts_with("earlier\n") && log.contains("opened"));
}
