//! Servers that the job starts.

use std::path::Path;

use myhill_core::sul::IncidentKind;

use crate::support::{System, assert_mentions, eventually, is_running, lines, say, serve};

/// A server that tells its id and directory, beside a system that repeats them.
fn job(rest: &str) -> System {
    System::new(&format!(
        r#"
        system.subprocess.command = ["cat"]
        inputs = {{ PID = "{{{{pid}}}}", TMP = "{{{{tmp}}}}", PORT = "{{{{port}}}}", SEEN = "{{{{seen}}}}" }}
        [server]
        command = ["sh", "-c", 'sleep 0.02; echo "$$ $(cat "$DIR/etc/conf")." >&2; exec sleep 60']
        env.DIR = "{{{{tmp}}}}"
        files."etc/conf" = "{{{{port}}}}"
        ready = '(?<pid>\d+) (?<seen>\d+)\.'
        {rest}"#
    ))
}

#[test]
fn a_server_lasts_as_long_as_its_adapter() {
    let mut system = job("");
    let outputs = system.ask("PID TMP PORT SEEN");
    assert_eq!(outputs[2], outputs[3]);
    assert_eq!(system.ask("PID")[0], outputs[0]);
    assert!(is_running(&outputs[0]) && Path::new(&outputs[1]).is_dir());
    drop(system);
    assert!(!is_running(&outputs[0]) && !Path::new(&outputs[1]).exists());
}

#[test]
fn a_hard_reset_or_a_step_restarts_it() {
    for (rest, hard) in [("", true), ("[reset]\nsteps = [{ restart = true }]", false)] {
        let mut system = job(rest);
        let first = system.ask("PID").remove(0);
        system.reset(hard);
        assert!(!is_running(&first));
        assert!(is_running(&system.step("PID")));
    }
}

#[test]
fn a_hard_script_spares_a_server_unless_it_is_dead() {
    let mut system = job("[reset]\nhard = [{ send = 'hard' }]");
    let first = system.ask("PID").remove(0);
    system.reset(true);
    assert_eq!(system.step("PID"), first);
    std::process::Command::new("sh").args(["-c", "kill $0", &first]).status().unwrap();
    eventually(|| !is_running(&first));
    system.sul.harden_reset();
    assert_eq!(system.sul.reset().unwrap_err().incident.unwrap().kind, IncidentKind::Kill);
    system.reset(false);
    assert!(is_running(&system.step("PID")));
}

#[test]
fn a_server_that_does_not_come_up_is_reported() {
    let job = |script, rest| {
        System::new(&format!(
            "inputs = ['a']\n[system.tcp]\n[server]\ncommand = ['sh', '-c', '{script}']\n{rest}"
        ))
    };
    assert_mentions(&job("echo bad config; exit 1", "").fault(""), &["status 1", "bad config"]);
    let mute = job("echo starting; sleep 60", "ready = 'up'\ntimeout = '300ms'").fault("");
    assert_mentions(&mute, &["did not write `up` within 300ms", "starting"]);
    let deaf = job("sleep 60", "timeout = '50ms'\n[reply]\ntimeout = '50ms'").fault("");
    assert_mentions(&deaf, &["127.0.0.1:", "refused"]);
}

#[test]
fn a_stranger_on_its_address_is_not_taken_for_it() {
    let stranger = serve(|stream| lines(&stream).for_each(|_| say(&stream, "stranger\n")));
    let mut system =
        System::new(&format!("inputs = ['a']\nserver.command = ['sleep', '60']\n{stranger}"));
    assert_mentions(&system.fault("a"), &["listening there already"]);
}
