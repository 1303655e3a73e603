//! Children on pipes and terminals.

use crate::support::{System, blueprint_in, eventually, is_running, shell};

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
    assert_eq!(job("stay").ask("QUIT A A"), ["bye", "EXIT_3", "EXIT_3"]);
    assert_eq!(job("reopen").ask("CRASH A EOF A"), ["SIGNAL_9", "a", "EXIT_0", "a"]);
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
