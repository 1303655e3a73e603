//! The manual's commands work, and other tools read the models.

use std::path::Path;
use std::process::Command;

use myhill::automata::{Kind, random};
use myhill::format::dot;
use rand::SeedableRng;

use crate::support::Sandbox;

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
    for block in include_str!("../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => printed = output(&sandbox, "sh", &["-ec", script]),
            (_, text) => assert!(printed.contains(text), "{text:?} is not in:\n{printed}"),
        }
    }
    assert!(sandbox.path("vault.dot").exists());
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
