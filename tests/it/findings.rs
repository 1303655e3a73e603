//! Crashes, hangs, rare answers and broken properties, in every form of report.

use myhill::daemon::proto::{FindingKind, JobState};
use serde_json::{Value, json};

use crate::daemon::support::{Daemon, report};
use crate::support::{Ran, Sandbox};

/// A lock. What it does on a bad key while it is armed stands in place of `BUG`.
const LOCK: &str = r#"
armed=no
while read -r line; do
    case "$line,$armed" in
        reset,*) armed=no; echo ready ;;
        arm,no) armed=yes; echo armed ;;
        arm,yes) armed=no; echo disarmed ;;
        badkey,no) echo idle ;;
        badkey,yes) BUG ;;
    esac
done
"#;

const JOB: &str = r#"
inputs = ["arm", "badkey"]
system.subprocess.command = ["sh", "lock.sh"]
reset.steps = [{ send = "reset" }]
"#;

const MODEL: &str = r#"digraph { __start0 -> off
    off -> on [label="arm/armed"]; on -> off [label="arm/disarmed"]
    off -> off [label="badkey/idle"]; on -> on [label="badkey/denied"] }"#;

const CRASH: &str = "echo 'key <table> overrun' >&2; kill -SEGV $$";
const HANG: &str = "sleep 60";
/// About one time in ten, by a generator that outlives resets and crashes.
const RARELY: &str =
    "read -r n < seed; n=$(((n * 75 + 74) % 65537)); echo $n 1<> seed; [ $((n % 10)) = 3 ]";
const PROPERTY: &str = "[[properties]]\nname = 'stays shut'\nnever = { outputs = ['unlocked'] }\n";

const LEARN: &str = "learn job.toml --effort 0.1 --json";
const CHECK: &str = "check job.toml --against lock.dot --effort 0.1";

fn lock(bug: &str, rest: &str) -> Sandbox {
    let (script, job) =
        (format!("ulimit -c 0{}", LOCK.replace("BUG", bug)), format!("{JOB}{rest}"));
    Sandbox::new(&[("lock.sh", &script), ("job.toml", &job), ("lock.dot", MODEL), ("seed", "0")])
}

fn rarely(bug: &str) -> String {
    format!("if {RARELY}; then {bug}; else echo denied; fi")
}

#[track_caller]
fn run(sandbox: &Sandbox, command: &str, flags: &str, code: i32) -> Ran {
    sandbox.run(&Vec::from_iter(command.split(' ').chain(flags.split_whitespace())), code)
}

/// The one finding of this kind, which is on the shortest word.
#[track_caller]
fn finding(report: &Value, kind: &str) -> Value {
    let findings = report["findings"].as_array().unwrap().iter();
    let [finding] = Vec::from_iter(findings.filter(|finding| finding["kind"] == kind))[..] else {
        panic!("{report}");
    };
    assert_eq!(finding["word"], json!(["arm", "badkey"]), "{report}");
    assert!((1..=finding["tries"].as_u64().unwrap()).contains(&finding["times"].as_u64().unwrap()));
    finding.clone()
}

/// Runs a finding's command in a shell, and checks that it shows this.
#[track_caller]
fn reproduces(sandbox: &Sandbox, finding: &Value, shown: &str) {
    let script = format!("{} 2>&1", finding["command"].as_str().unwrap());
    let output = String::from_utf8(sandbox.shell(&script).output().unwrap().stdout).unwrap();
    assert!(output.contains(shown), "{script}\n{output}");
}

fn is_the_usual_model(sandbox: &Sandbox, report: &Value) {
    sandbox.write("learned.dot", report["dot"].as_str().unwrap());
    sandbox.run(&["diff", "lock.dot", "learned.dot"], 0);
}

#[test]
fn a_sound_system_has_an_empty_list_of_findings() {
    let sandbox = lock("echo denied", PROPERTY);
    for (command, flags) in [(LEARN, ""), (CHECK, "--json")] {
        let json = run(&sandbox, command, flags, 0).json();
        assert_eq!((&json["findings"], &json["counted"]), (&json!([]), &json!(64)));
    }
}

#[test]
fn a_crash_that_repeats_is_an_output_and_a_finding() {
    let sandbox = lock(CRASH, "reply.closed = 'stay'");
    let ran = run(&sandbox, LEARN, "-o model.dot", 1);
    ran.says(&["Crash: arm badkey", "SIGSEGV", "key <table> overrun", "myhill probe job.toml"]);
    let crash = finding(&ran.json(), "crash");
    assert_eq!((&crash["times"], &crash["output"]), (&crash["tries"], &json!("SIGNAL_11")));
    reproduces(&sandbox, &crash, "key <table> overrun");
    let model = sandbox.read("model.dot");
    assert!(model.contains("badkey/SIGNAL_11") && !model.contains("CLOSED"), "{model}");

    // A model that has the crash does not excuse it.
    let check = run(&sandbox, "check job.toml --against model.dot", "--effort 0.1 --json", 1);
    assert_eq!(check.json()["verdict"], "unreliable");
    finding(&check.json(), "crash");
}

#[test]
fn a_rare_crash_is_in_every_report_of_a_check() {
    let sandbox = lock(&rarely(CRASH), "");
    let json = run(&sandbox, CHECK, "--json --junit out.xml --html out.html", 1).json();
    let crash = finding(&json, "crash");
    assert!(crash["times"].as_u64() < crash["tries"].as_u64());
    reproduces(&sandbox, &crash, "SIGSEGV");
    let (xml, html) = (sandbox.read("out.xml"), sandbox.read("out.html"));
    assert!(xml.contains(r#"errors="0" failures="1""#), "{xml}");
    let count = format!("in {} of {} runs", crash["times"], crash["tries"]);
    let command = crash["command"].as_str().unwrap();
    for part in ["Crash: arm badkey", "SIGSEGV", "key &lt;table&gt; overrun", &count, command] {
        assert!(xml.contains(part) && html.contains(part), "{part}\n{xml}\n{html}");
    }
}

#[test]
fn a_hang_is_an_output_and_a_finding() {
    let sandbox = lock(HANG, "reply.timeout = '300ms'\nlearn.oracles = ['w']");
    let ran = run(&sandbox, LEARN, "", 1);
    assert!(!ran.stderr.contains("another version"));
    reproduces(&sandbox, &finding(&ran.json(), "hang"), "300ms");
    assert!(ran.json()["dot"].as_str().unwrap().contains("badkey/HANG"));
    finding(&run(&sandbox, CHECK, "--json", 1).json(), "hang");
}

#[test]
fn a_rare_answer_leaves_the_usual_model_and_fails_the_run() {
    let sandbox = lock(&rarely("echo unlocked"), "");
    let learned = run(&sandbox, LEARN, "", 1).json();
    is_the_usual_model(&sandbox, &learned);
    for report in [learned, run(&sandbox, CHECK, "--json", 1).json()] {
        let rare = finding(&report, "intermittent");
        assert_eq!([&rare["output"], &rare["usual"]], ["unlocked", "denied"]);
        reproduces(&sandbox, &rare, "unlocked");
    }
}

#[test]
fn a_property_never_holds_after_a_trace_broke_it() {
    for bug in [&*rarely("echo unlocked"), "echo unlocked"] {
        let sandbox = lock(bug, PROPERTY);
        let text = run(&sandbox, CHECK, "--junit out.xml", 1).stdout;
        assert!(
            text.contains("Property is broken: stays shut") && !text.contains("holds"),
            "{text}"
        );
        let xml = sandbox.read("out.xml");
        assert!(xml.contains(r#"<failure message="Property is broken"#), "{xml}");
        let json = run(&sandbox, CHECK, "--json", 1).json();
        assert_eq!(json["properties"][0]["holds"], false);
        assert_eq!(finding(&json, "violation")["property"], "stays shut");
        finding(&run(&sandbox, LEARN, "", 1).json(), "violation");
    }
}

#[test]
fn a_property_does_not_hold_on_a_refuted_model() {
    let sandbox = lock("echo refused", PROPERTY);
    let text = run(&sandbox, CHECK, "--junit out.xml", 1).stdout;
    assert!(text.contains("Property is not established"), "{text}");
    assert_eq!(sandbox.read("out.xml").matches("<skipped").count(), 1);
}

#[test]
fn keep_going_gives_the_model_in_spite_of_a_broken_property() {
    let sandbox = lock("echo unlocked", PROPERTY);
    run(&sandbox, LEARN, "-o model.dot", 1).says(&["--keep-going"]);
    assert!(!sandbox.path("model.dot").exists());
    let json = run(&sandbox, LEARN, "-o model.dot --keep-going", 1).json();
    reproduces(&sandbox, &finding(&json, "violation"), "unlocked");
    assert!(sandbox.read("model.dot").contains("badkey/unlocked"));
}

#[test]
fn an_expected_finding_is_reported_and_fails_nothing() {
    let sandbox = lock(&rarely(CRASH), "[[expected]]\nkind = 'crash'\ninput = 'bad*'");
    let learned = run(&sandbox, LEARN, "", 0);
    learned.says(&["Crash (expected)"]);
    is_the_usual_model(&sandbox, &learned.json());
    let json = run(&sandbox, CHECK, "--json --junit out.xml", 0).json();
    assert_eq!(finding(&json, "crash")["expected"], true);
    let xml = sandbox.read("out.xml");
    assert!(xml.contains(r#"failures="0""#) && xml.contains("Crash (expected)"), "{xml}");

    sandbox.edit("job.toml", "bad*", "arm");
    run(&sandbox, CHECK, "", 1);
    sandbox.edit("job.toml", "'arm'", "'amr'");
    run(&sandbox, CHECK, "", 2).says(&["line 7", "no input \"amr\""]);
}

#[test]
fn an_expected_violation_stops_nothing() {
    let expected = "[[expected]]\nkind = 'violation'\nproperty = 'stays shut'";
    let sandbox = lock("echo unlocked", &format!("{PROPERTY}{expected}"));
    let json = run(&sandbox, LEARN, "-o lock.dot", 0).json();
    assert_eq!(finding(&json, "violation")["expected"], true);
    for flags in ["", "--offline"] {
        assert!(run(&sandbox, CHECK, flags, 0).stdout.contains("broken (expected)"));
    }
}

#[test]
fn a_resumed_run_still_reports_a_crash_that_has_not_come_again() {
    let once = format!("[ -e crashed ] || {{ : > crashed; {CRASH}; }}; echo denied");
    let sandbox = lock(&once, "");
    let stopped = run(&sandbox, LEARN, "--max-inputs 600", 1).json();
    assert_eq!(stopped["status"], "limited");
    let resumed = run(&sandbox, LEARN, "--resume", 1).json();
    is_the_usual_model(&sandbox, &resumed);
    assert!(resumed["findings"][0]["detail"].as_str().unwrap().contains("overrun"));
}

#[tokio::test]
async fn findings_come_through_the_daemon() {
    let sandbox = lock(&rarely(CRASH), "");
    std::fs::create_dir(sandbox.path("systems")).unwrap();
    sandbox.write("systems/seed", "0");
    sandbox.write("systems/lock.toml", &JOB.replace("lock.sh", "../lock.sh"));
    let daemon = Daemon::start(&sandbox.path(""), &["--systems", "systems"]);
    let remote = format!("--daemon {}", daemon.socket);
    for (command, flags) in [(LEARN, ""), (CHECK, "--json")] {
        let [here, there] = ["", &remote].map(|place| {
            sandbox.write("seed", "0");
            run(&sandbox, command, &format!("{flags} {place}"), 1).json()
        });
        assert_eq!(there["findings"], here["findings"]);
        finding(&there, "crash");
    }
    sandbox.write("job.toml", &format!("{JOB}[[expected]]\nkind = 'crash'"));
    run(&sandbox, CHECK, &remote, 0);

    let spec = json!({ "declared": "lock", "learn": { "effort": 0.1 } });
    for (api, is_owner) in [(daemon.owner(), true), (daemon.guest(), false)] {
        let job = api.reaches(api.create(spec.clone()).await.unwrap(), JobState::Finished).await;
        let crash = &report(&job).findings[0];
        assert!(crash.kind() == FindingKind::Crash && crash.detail().contains("SIGSEGV"));
        // What the operator's program wrote is not for a guest.
        assert_eq!(format!("{job:?}").contains("overrun"), is_owner);
    }
}
