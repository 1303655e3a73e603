//! `myhill check`, and properties in job files.

use serde_json::json;

use crate::support::{DOOR, DOOR_JOB, Sandbox};

const CHECK: [&str; 4] = ["check", "job.toml", "--against", "door.dot"];

/// A door, and its learned model in `door.dot`.
pub fn learned() -> Sandbox {
    let sandbox = Sandbox::new(&[("door.sh", DOOR), ("job.toml", DOOR_JOB)]);
    sandbox.run(&["learn", "job.toml", "--oracle", "wp", "-o", "door.dot"], 0);
    sandbox
}

pub fn check_with(flags: &[&'static str]) -> Vec<&'static str> {
    [&CHECK, flags].concat()
}

#[test]
fn an_unchanged_system_passes() {
    let sandbox = learned();
    let ran = sandbox.run(&check_with(&["--json", "--junit", "out.xml"]), 0);
    let json = ran.json();
    assert_eq!((&json["verdict"], &json["witness"]), (&json!("same"), &json!(null)));
    assert!(json["inputs"].as_u64().unwrap() > 0 && json["states"] == 2);
    assert!(sandbox.read("out.xml").contains(r#"tests="1" "#));
    let wp = sandbox.run(&check_with(&["--oracle", "wp", "--extra-states", "2"]), 0);
    assert!(wp.stdout.contains("unless the system has more than 4 states"), "{}", wp.stdout);
}

#[test]
fn a_change_is_shown_step_by_step_whatever_was_stored() {
    let sandbox = learned();
    sandbox.write("door.sh", &DOOR.replace("echo closed", "echo '<jammed> & \u{1b}[2J'"));
    let ran = sandbox.run(&check_with(&["--junit", "out.xml", "--html", "out.html"]), 1);
    let expected = r#"The system differs from door.dot:

  step  input  expected  actual
  1     OPEN   opened    opened
> 2     CLOSE  closed    "#;
    assert!(ran.stdout.starts_with(expected), "{}", ran.stdout);
    assert!(ran.stdout.contains("\n  myhill probe job.toml OPEN CLOSE\n"));
    let xml = sandbox.read("out.xml");
    assert!(xml.contains(r#"failures="1""#) && xml.contains("&lt;jammed&gt; &amp;"), "{xml}");
    assert!(sandbox.read("out.html").contains("&lt;jammed&gt;"));
    assert!(!(xml + &ran.stdout).contains('\u{1b}'));
    let json = sandbox.run(&check_with(&["--json"]), 1).json();
    assert_eq!(json["witness"], json!(["OPEN", "CLOSE"]));
}

#[test]
fn a_dead_system_is_not_a_different_one() {
    let sandbox = learned();
    sandbox.write("door.sh", "echo 'no such device' >&2; exit 2");
    let ran = sandbox.run(&check_with(&["--json", "--junit", "out.xml"]), 3);
    ran.says(&["no such device"]);
    assert_eq!(ran.json()["verdict"], "unfinished");
    assert!(sandbox.read("out.xml").contains(r#"errors="1""#));
    sandbox.run(&["check", "job.toml", "--against", "door.sh"], 2).says(&["door.sh: line 1"]);
}

#[test]
fn other_inputs_are_a_difference() {
    let sandbox = learned();
    sandbox.write("job.toml", &format!("{DOOR_JOB}KNOCK = \"knock\"\n"));
    assert!(sandbox.run(&CHECK, 1).stdout.contains("only the system has KNOCK"));
}

#[test]
fn a_budget_ends_endless_tests() {
    let flags = [
        "--oracle",
        "wp",
        "--extra-states",
        "40",
        "--max-time",
        "2s",
        "--json",
        "--junit",
        "out.xml",
    ];
    let sandbox = learned();
    let json = sandbox.run(&check_with(&flags), 0).json();
    let (xml, skipped) = (sandbox.read("out.xml"), json["skipped"].as_array().unwrap());
    assert!(!skipped.is_empty() && xml.contains(r#"failures="0""#), "{xml}");
    assert_eq!(xml.matches("<skipped").count(), skipped.len(), "{xml}");
    assert_eq!(json["out_of_time"], true);
    assert_eq!(json["guarantee"], json!({"up_to_states": 2}));
}

#[test]
fn a_check_that_compared_nothing_does_not_pass() {
    let job = "inputs = ['a']\nlearn.effort = 0.05\n\
               system.acceptor = { command = ['sh', '-c', 'exit 2'], dont-care = [2] }";
    let odd = "digraph { __start0 -> e; o [shape=doublecircle]; e -> o -> e [label=a] }";
    let sandbox = Sandbox::new(&[("job.toml", job), ("door.dot", odd)]);
    let ran = sandbox.run(&check_with(&["--json", "--junit", "out.xml"]), 3);
    ran.says(&["compared"]);
    assert_eq!(ran.json()["verdict"], "unfinished");
    assert!(sandbox.read("out.xml").contains(r#"errors="1""#));
}

#[test]
fn samples_and_simulations_are_systems_too() {
    let odd = "digraph { __start0 -> e; o [shape=doublecircle]; e -> o -> e [label=a] }";
    let sandbox = Sandbox::new(&[
        ("odd.dot", odd),
        ("some.dot", &odd.replace("o -> e", "o -> o")),
        ("words.txt", "a,+\naaa,+\naaaaaa,-\n"),
    ]);
    let check = |system: [&str; 2], model, code| {
        let ran = sandbox.run(&["check", system[0], system[1], "--against", model, "--json"], code);
        ran.json()["witness"].as_array().map(Vec::len)
    };
    assert_eq!(check(["--simulate", "odd.dot"], "odd.dot", 0), None);
    assert_eq!(check(["--simulate", "odd.dot"], "some.dot", 1), Some(2));
    assert_eq!(check(["--samples", "words.txt"], "odd.dot", 0), None);
    assert_eq!(check(["--samples", "words.txt"], "some.dot", 1), Some(6));
}

const PROPERTIES: &str = r#"
[[properties]]
only = { outputs = ["closed"] }
after = { outputs = ["opened"] }

[[properties]]
forbidden = "twice.dot"
"#;

const TWICE: &str = r#"digraph { __start0 -> a; c [shape=doublecircle]
    a -> a [label="*"]; a -> b -> c [label="*/already *"] }"#;

#[test]
fn properties_are_checked_on_a_model_on_the_system_and_while_learning() {
    let sandbox = learned();
    sandbox.write("job.toml", &format!("{DOOR_JOB}{PROPERTIES}"));
    sandbox.write("twice.dot", TWICE);
    for flag in ["--offline", "--effort=0.1"] {
        let json = sandbox.run(&check_with(&[flag, "--json", "--junit", "out.xml"]), 1).json();
        assert_eq!(json["verdict"], "violated");
        assert_eq!(json["resets"] == 0, flag == "--offline");
        assert_eq!(json["properties"][0]["holds"], true);
        assert_eq!(json["properties"][1]["witness"], json!(["CLOSE", "CLOSE"]));
        assert!(sandbox.read("out.xml").contains(r#"failures="1""#));
    }
    let ran = sandbox.run(&["learn", "job.toml", "--json"], 1);
    ran.says(&["no trace of twice.dot"]);
    assert_eq!(ran.json()["witness"], json!(["CLOSE", "CLOSE"]));
}

#[test]
fn a_wrong_property_is_refused_with_its_line() {
    let job = format!("{DOOR_JOB}\n[[properties]]\nnever = {{ inputs = [\"OPNE\"] }}\n");
    let sandbox = Sandbox::new(&[("job.toml", &job)]);
    let ran = sandbox.run(&["learn", "job.toml"], 2);
    ran.says(&["job.toml: line 9", "\"OPNE\"", "OPEN, CLOSE"]);
}
