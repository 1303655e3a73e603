//! Reserved names, and renamed outputs.

use myhill_adapters::{Renaming, renaming};
use myhill_core::automata::Kind;

use crate::support::{System, blueprint, decorated, lines, say, serve};

const INPUTS: &str =
    "inputs = ['CLOSED', 'SILENCE', 'HANG', 'EXIT_0', 'EXIT_1', 'SIGNAL_11', 'SIGNAL_X']\n";
const ALL: &str = "CLOSED SILENCE HANG EXIT_0 EXIT_1 SIGNAL_11 SIGNAL_X";

#[test]
fn a_reply_is_escaped_only_where_its_name_is_taken() {
    let cat = "system.subprocess.command = ['cat']\n";
    let tcp = serve(|stream| lines(&stream).for_each(|line| say(&stream, line + "\n")));
    let rules = "outputs.rules = [{ match = '(.+)', output = '$1' }]\n";
    for (job, outputs) in [
        (tcp, r"CLOSED SILENCE \HANG EXIT_0 EXIT_1 SIGNAL_11 SIGNAL_X"),
        (cat.to_owned(), r"CLOSED SILENCE \HANG EXIT_0 \EXIT_1 \SIGNAL_11 SIGNAL_X"),
        (
            format!("{cat}{rules}reply = {{ closed = 'stay', until = '' }}"),
            r"\CLOSED \SILENCE \HANG \EXIT_0 \EXIT_1 \SIGNAL_11 SIGNAL_X",
        ),
    ] {
        assert_eq!(
            decorated(&format!("{INPUTS}{job}"), Kind::Mealy, &[]).ask(ALL).join(" "),
            outputs
        );
    }
    let merged = format!(
        "{INPUTS}{cat}reply.until = ''\noutputs.rules = [{{ match = 'X', output = 'SILENCE' }}]"
    );
    assert_eq!(System::new(&merged).ask("SIGNAL_X"), ["SILENCE"]);
}

/// The identity of a serial job whose rules give these names.
fn identity(port: &str, names: [&str; 3], rest: &str) -> String {
    let rules = names.map(|name| format!("{{ match = '.', output = '{name}' }}")).join(", ");
    let job = format!(
        "inputs = ['a']\nsystem.serial.{port}\nreset.steps = [{{ send = 'r' }}]\noutputs.rules = [{rules}]\n{rest}"
    );
    format!("kind = mealy\n{}", blueprint(&job).identity())
}

fn renamed(old: ([&str; 3], &str), new: ([&str; 3], &str)) -> Option<Renaming> {
    renaming(&identity("path = 'a'", old.0, old.1), &identity("paths = ['b', 'c']", new.0, new.1))
}

#[test]
fn answers_outlive_a_new_port_and_new_names() {
    let old = (["x", "y", "$0"], "outputs.final = ['x', 'y+x']");
    assert_eq!(renamed(old, old).unwrap().apply("x+y"), "x+y");
    let swapped = renamed(old, (["y", "x", "$0"], "outputs.final = ['x+y', 'y']")).unwrap();
    assert_eq!(swapped.apply("x+xx+y+CLOSED"), "y+xx+x+CLOSED");
    assert_eq!(renamed((["x", "y", "z"], ""), (["x", "x", "z"], "")).unwrap().apply("y"), "x");

    let tcp = |name| {
        let job = format!(
            "system.tcp.address = 'h:1'\ninputs = {{ A = {{ send = 'a', connection = 'a' }}, B = {{ send = 'b', connection = 'b' }} }}\n\
             outputs.rules = [{{ match = '.', output = '{name}' }}]"
        );
        blueprint(&job).identity().to_owned()
    };
    let both = renaming(&tcp("no way"), &tcp("no")).unwrap();
    assert_eq!(
        [both.apply("a:no way+1 b:no way"), both.apply("b:no way")],
        ["a:no+1 b:no", "b:no"]
    );
}

#[test]
fn answers_do_not_outlive_any_other_change() {
    let plain = ["x", "y", "z"];
    for (old, new) in [
        ((["x", "x", "z"], ""), (plain, "")),
        ((["x", "y", ""], ""), (plain, "")),
        ((["x", "y", "$0"], ""), (plain, "")),
        ((["x", "y", "SILENCE"], ""), (plain, "")),
        ((["w", "y", "w+y"], ""), (["x", "y", "w+y"], "")),
        ((plain, ""), (plain, "outputs.final = ['x']")),
        ((plain, "outputs.final = ['x']"), (["x", "x", "z"], "outputs.final = ['x']")),
        ((plain, "verdicts.accept = ['x']"), (["w", "y", "z"], "verdicts.accept = ['x']")),
        ((plain, ""), (plain, "system.serial.baud = 9600")),
    ] {
        assert!(renamed(old, new).is_none(), "{old:?} {new:?}");
    }
    let mealy = identity("path = 'a'", plain, "");
    assert!(renaming(&mealy, &mealy.replace("mealy", "moore")).is_none());
}
