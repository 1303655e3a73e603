//! The manual's commands work, and other tools read the models.

use std::path::Path;
use std::process::Command;

use myhill::automata::{Kind, random};
use myhill::format::dot;
use rand::SeedableRng;

use crate::support::{DOOR, DOOR_JOB, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Runs a program in the sandbox with `myhill` on the path, and returns all that it printed.
fn output(sandbox: &Sandbox, program: &str, args: &[&str]) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_myhill")).parent().unwrap();
    let output = Command::new(program)
        .args(args)
        .current_dir(sandbox.path("."))
        .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
        .env("MYHILL_STATE_DIR", sandbox.path("state"))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{args:?}\n{printed}");
    printed
}

/// Each `sh` block succeeds, and each `text` block is part of what the last one printed.
#[test]
fn the_tutorial_works_as_written() {
    let sandbox = Sandbox::new(&[]);
    let mut printed = String::new();
    for block in blocks(&page("docs/tutorial.md")) {
        match block {
            ("sh", script) => printed = output(&sandbox, "sh", &["-ec", script]),
            (_, text) => assert!(printed.contains(text), "{text:?} is not in:\n{printed}"),
        }
    }
    assert!(sandbox.path("vault.dot").exists());
}

/// Runs the blocks that start with `myhill`, among the files that the pages speak of.
fn follow(name: &str) {
    let page = page(name);
    let sandbox =
        Sandbox::new(&[("job.toml", DOOR_JOB), ("door.toml", DOOR_JOB), ("door.sh", DOOR)]);
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), sandbox.path("examples")).unwrap();
    std::os::unix::fs::symlink(".", sandbox.path("model")).unwrap();
    sandbox.run(&["learn", "job.toml", "-o", "door.dot"], 0);
    sandbox.write("model.dot", &sandbox.read("door.dot"));
    let mut scripts = 0;
    for (language, text) in blocks(&page) {
        let text = text.replace("cargo run --release --", "myhill").replace("cargo test\n", "");
        if language == "dot" {
            sandbox.write("short.dot", &text);
        } else if language == "sh" && text.starts_with("myhill") {
            output(&sandbox, "sh", &["-ec", &text]);
            scripts += 1;
        }
    }
    assert!(scripts > 0, "{name} has no command");
}

#[test]
fn the_commands_of_the_reference_pages_run() {
    follow("README.md");
    for name in ["checking", "dont-care", "learners", "troubleshooting"] {
        follow(&format!("docs/{name}.md"));
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn the_commands_that_draw_run() {
    follow("docs/models.md");
}

/// The others need a server, a certificate or an interrupted run.
#[test]
fn every_command_in_the_manual_has_flags_that_exist() {
    let sandbox = Sandbox::new(&[]);
    let mut commands = 0;
    for entry in std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let page = std::fs::read_to_string(path).unwrap();
        let lines = blocks(&page).flat_map(|(_, text)| text.lines());
        let lines = lines.map(|line| line.trim_start().trim_start_matches("$ "));
        for line in lines.filter_map(|line| line.strip_prefix("myhill ")) {
            let mut args =
                Vec::from_iter(line.split(['#', '&', '|', '>']).next().unwrap().split_whitespace());
            // Arguments are parsed in order, so a wrong one fails before this is seen.
            args.push("--help");
            sandbox.run(&args, 0);
            commands += 1;
        }
    }
    assert!(commands > 30, "{commands}");
}

#[test]
fn each_message_under_troubleshooting_can_be_provoked() {
    let sandbox = Sandbox::new(&[
        ("rootless.dot", "digraph { a -> b [label=\"x/1\"]; b -> a [label=\"x/2\"] }"),
        ("kindless.dot", "digraph { a -> b [label=x] }"),
        ("partial.dot", "digraph { a -> b [label=\"x/1\"] }"),
        ("model.dot", "digraph { a -> a [label=\"x/1\"] }"),
        ("both.csv", "ab,+\nab,-\n"),
        ("hard.csv", "aaaa,+\naaaaaaa,-\n"),
    ]);
    let mut said = String::new();
    let mut provoke = |args: &str| {
        let mut command = sandbox.command(&Vec::from_iter(args.split(' ')));
        let output = command.env("PATH", "/nowhere").output().unwrap();
        said += &String::from_utf8(output.stderr).unwrap();
    };
    let leaky =
        "[ -s f ] && s=on || s=off; case $l$s in Bon) : >f ;; Boff) echo >f ;; esac; echo $s";
    let impatient = "reply.timeout = '200ms'";
    for (script, settings) in [
        (":", impatient),
        ("printf '> '", impatient),
        ("printf 'one\\ntwo\\n'", ""),
        ("exit", ""),
        ("[ $l = A ] || printf 'late\\nown\\n'", "reply.silence = '200ms'"),
        ("echo $$", ""),
        (leaky, ""),
        ("[ $l = A ] && n=$((n + 1)); echo ${n:-0}", "limits.states = 30"),
        ("echo", "reply.timout = '1s'"),
    ] {
        let command = ["/bin/sh", "-c", &format!("while read l; do {script}; done")];
        let job =
            format!("inputs = ['A', 'B']\nsystem.subprocess.command = {command:?}\n{settings}");
        sandbox.write("job.toml", &job);
        provoke("learn job.toml");
    }
    sandbox.write("job.toml", "inputs = ['A']\nsystem.subprocess.command = ['/bin/sh', '-c', ':']");
    provoke("learn job.toml");
    sandbox.write("job.toml", "inputs = ['A', 'B']\nsystem.subprocess.command = ['sh door.sh']");
    for args in [
        "learn job.toml --resume",
        "learn job.toml",
        "show rootless.dot",
        "show kindless.dot",
        "show partial.dot",
        "show model.dot -o model.svg",
        "learn --samples both.csv",
        "learn --samples hard.csv --budget 1",
    ] {
        provoke(args);
    }
    let page = page("docs/troubleshooting.md");
    let (errors, _) = page.split_once("## No error").unwrap();
    let cells = errors.lines().filter_map(|row| row.strip_prefix("| ")?.split('|').next());
    let messages = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    assert!(messages.len() > 15);
    for message in messages {
        assert!(said.contains(message), "{message:?} is not in:\n{said}");
    }
}

#[test]
#[ignore = "needs python3 with aalpy, and Graphviz"]
fn aalpy_and_graphviz_load_the_models() {
    let script = "
import sys
from aalpy.utils import load_automaton_from_file
model = load_automaton_from_file('model.dot', sys.argv[1])
print(len(model.states))
for letter in sys.argv[2:]:
    print({True: 'accept', False: 'reject'}.get(output := model.step(letter), output))
";
    let rng = &mut myhill::Rng::seed_from_u64(5);
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa] {
        let model = random::named(random::machine(rng, kind, 12, 3, 4)).canonical();
        let sandbox = Sandbox::new(&[("model.dot", &dot::write(&model))]);
        assert!(output(&sandbox, "dot", &["-Tsvg", "model.dot"]).contains("</svg>"));

        let (kind, word) = (kind.to_string(), random::word(rng, 3, 200));
        let letters = word.iter().map(|&a| model.inputs.name(a));
        let args: Vec<&str> = ["-c", script, &kind].into_iter().chain(letters).collect();
        let states = model.automaton.states().to_string();
        let outputs = model.automaton.trace(&word).into_iter().map(|o| model.outputs.name(o));
        let expected: Vec<&str> = [states.as_str()].into_iter().chain(outputs).collect();
        assert_eq!(output(&sandbox, "python3", &args).lines().collect::<Vec<_>>(), expected);
    }
}
