//! Children on pipes and terminals.

use crate::support::{System, assert_mentions, blueprint_in, eventually, is_running, shell};

const COUNTER: &str =
    "n=0; while read l; do case $l in RESET) n=0; echo OK;; *) n=$((n+1)); echo $n;; esac; done";

#[test]
fn a_reset_respawns() {
    for pty in [false, true] {
        let mut system = System::new(&shell(COUNTER, &format!("pty = {pty}\n[inputs]\nA = 'a'")));
        assert_eq!(system.ask("A A A"), ["1", "2", "3"]);
        assert_eq!(system.ask("A"), ["1"]);
    }
}

#[test]
fn reset_steps_replace_the_respawn_and_run_at_the_first_start() {
    let rest = "[inputs]\nA = 'a'\n[reset]\nsteps = [{ send = 'RESET', expect = '^a|T$' }]";
    let mut system = System::new(&shell("while read l; do echo $$ $l; done", rest));
    assert!(system.reset(false).ends_with(" RESET"));
    let before = system.ask("A");
    assert_eq!(system.ask("A"), before);
    system.reset(true);
    assert_ne!(system.ask("A"), before);
}

#[test]
fn a_pty_is_the_childs_terminal() {
    let script =
        "trap 'echo interrupted' INT; while :; do read l && test -t 0 && echo tty >/dev/tty; done";
    let mut system =
        System::new(&shell(script, "pty = true\n[inputs]\nA = 'a'\nCTRL_C.hex = '03'"));
    assert_eq!(system.ask("A CTRL_C"), ["tty", "interrupted"]);
}

#[test]
fn paths_start_at_the_job_file() {
    let directory = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", directory.path().join("shell")).unwrap();
    std::fs::write(directory.path().join("data"), "beside\n").unwrap();
    let job = "inputs = { FILE = 'cat data', ENV = 'echo $X >&2' }\n\
               [system.subprocess]\ncommand = ['./shell']\nenv.X = 'set'\nmerge-stderr = true";
    assert_eq!(System::of(&blueprint_in(job, directory.path())).ask("FILE ENV"), ["beside", "set"]);
}

#[test]
fn an_exit_can_be_an_output() {
    let job = |closed| {
        let rest = format!(
            "[inputs]\nA = 'echo a'\nQUIT = 'echo bye; exit 3'\nCRASH = 'kill -9 $$'\nEOF.close = true\n[reply]\nclosed = '{closed}'"
        );
        System::new(&format!("[system.subprocess]\ncommand = ['sh']\n{rest}"))
    };
    let mut stay = job("stay");
    assert_eq!(stay.ask("QUIT A A"), ["bye", "EXIT_3"]);
    assert_eq!(stay.step("A"), "EXIT_3");
    let mut reopen = job("reopen");
    let reply = reopen.run("CRASH");
    assert!(reopen.names(&reply) == ["SIGNAL_9"] && reply.incident.is_some() && !reply.is_final);
    assert_eq!(["A", "EOF", "A"].map(|input| reopen.step(input)), ["a", "EXIT_0", "a"]);
}

#[test]
fn a_reset_respawns_a_child_that_the_last_input_ended() {
    let job = "[system.subprocess]\ncommand = ['sh']\n[inputs]\nQUIT = 'echo bye; exit'\n\
               [reply]\nclosed = 'stay'\n[reset]\nsteps = [{ send = 'echo OK', expect = 'OK' }]";
    let mut system = System::new(job);
    assert_eq!([system.ask("QUIT"), system.ask("QUIT")], [["bye"], ["bye"]]);
}

#[test]
fn the_whole_group_is_stopped() {
    for pty in [false, true] {
        let script = "trap '' HUP TERM; sleep 60 & read l; echo $!; wait";
        let mut system = System::new(&shell(script, &format!("pty = {pty}\n[inputs]\nA = 'a'")));
        let (first, second) = (system.ask("A").remove(0), system.ask("A").remove(0));
        eventually(|| !is_running(&first));
        assert!(is_running(&second));
        drop(system);
        eventually(|| !is_running(&second));
    }
}

#[test]
fn a_flood_on_stderr_does_not_block() {
    let script = "while read l; do dd if=/dev/zero bs=1024 count=2000 >&2; echo done; done";
    assert_eq!(System::new(&shell(script, "[inputs]\nA = 'a'")).ask("A A"), ["done", "done"]);
}

#[test]
fn a_command_gets_captured_text_as_data() {
    let rest = r#"[inputs]
        A = "cat {{tmp}}/seen; echo"
        [reset]
        steps = [
          { send = "echo '$(exit); x'", expect = '(?<said>.+)' },
          { run = ["sh", "-c", 'printf %s "$MYHILL_VALUE_said" > "$0"/seen', "{{tmp}}"] },
        ]"#;
    let mut system = System::new(&format!("[system.subprocess]\ncommand = ['sh']\n{rest}"));
    assert_eq!(system.ask("A"), ["$(exit); x"]);
}

#[test]
fn every_byte_of_an_input_gets_through_a_pty() {
    let rest = |length| {
        format!(
            "pty = true\n[inputs]\nLONG = '{}'\nKEYS.hex = '03 04 11 13 15 16 17 1a 1c 7f 0a'\nKEY.hex = '61 03 0a'",
            "x".repeat(length)
        )
    };
    for length in [4000, 4001, 8000, 20_000] {
        let mut system = System::new(&shell(
            "while IFS= read -r l; do printf %s \"$l\" | wc -c; done",
            &rest(length),
        ));
        assert_eq!(
            system.ask("LONG KEYS KEY LONG"),
            [length, 10, 2, length].map(|n| n.to_string())
        );
    }
    let raw =
        shell("stty -icanon; echo up; cat", &format!("{}\n[reply]\ngreeting = 'up'", rest(1)));
    assert_mentions(&System::new(&raw).fault("KEY"), &["byte 03", "cannot arrive"]);
}

#[test]
fn a_replaced_script_is_named_but_not_a_data_file() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(directory.path().join(name), text).unwrap();
    let script = "while read l; do echo $l >> $1; echo ok; done";
    write("box", script);
    write("data", "");
    let job = "inputs = ['a']\nsystem.subprocess.command = ['sh', 'box', 'data']";
    let mut system = System::of(&blueprint_in(job, directory.path()));
    system.ask("a");
    write("box", script);
    assert_eq!(system.sul.replaced(), None);
    write("box", "cat");
    assert_eq!(system.sul.replaced().as_deref(), Some("box"));
}
