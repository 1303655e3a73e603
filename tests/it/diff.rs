//! `myhill diff`.

use serde_json::json;

use crate::support::Sandbox;

const OLD: &str = r#"digraph { __start0 -> shut
    shut -> open [label="push/click"]; shut -> shut [label="pull/-"]
    open -> open [label="push/-"]; open -> shut [label="pull/click"] }"#;

fn sandbox() -> Sandbox {
    let stuck = r#"open -> stuck [label="push/-"]; stuck -> stuck [label="push/-\npull/-"]"#;
    let new = OLD.replace(r#"open -> open [label="push/-"]"#, stuck);
    Sandbox::new(&[("old.dot", OLD), ("new.dot", &new)])
}

#[test]
fn a_model_is_the_same_in_any_form() {
    let sandbox = sandbox();
    for name in ["same.dot", "same.json"] {
        sandbox.run(&["show", "old.dot", "-o", name], 0);
        let json = sandbox.run(&["diff", "old.dot", name, "--json"], 0).json();
        assert_eq!((&json["same"], &json["witness"]), (&json!(true), &json!(null)));
    }
}

#[test]
fn a_difference_has_a_witness_and_a_list_of_changes() {
    let sandbox = sandbox();
    let ran = sandbox.run(&["diff", "old.dot", "new.dot"], 1);
    let expected = "\
old.dot and new.dot differ. A shortest word that shows it:

  step  input  old    new
  1     push   click  click
  2     push   -      -
> 3     pull   click  -

1 state added:

         state      reached by
  added  new stuck  push push

2 transitions added, 1 transition changed:

           state      input  was       is             state reached by
  changed  open       push   - → open  - → new stuck  push
  added    new stuck  pull             - → new stuck  push push
  added    new stuck  push             - → new stuck  push push
";
    assert_eq!(ran.stdout, expected);
    ran.says(&["note: new.dot: assuming that each line of a label is a transition"]);
    let json = sandbox.run(&["diff", "old.dot", "new.dot", "--json"], 1).json();
    assert_eq!(json["witness"], json!(["push", "push", "pull"]));
}

#[test]
fn flags_fill_in_what_a_file_lacks() {
    let sandbox = sandbox();
    sandbox.run(&["show", "old.dot", "-o", "canonical.dot"], 0);
    sandbox.write("bare.dot", &OLD.replace("__start0 -> shut", ""));
    let diff = ["diff", "canonical.dot", "bare.dot", "--initial"];
    sandbox.run(&diff[..3], 2).says(&["bare.dot: line 1", "--initial"]);
    for (initial, code) in [("shut", 0), ("open", 1), ("ajar", 2)] {
        sandbox.run(&[&diff[..], &[initial]].concat(), code);
    }
    sandbox.run(&["diff", "old.dot", "none.dot"], 2).says(&["none.dot"]);
    sandbox.run(&["diff", "old.dot", "new.dot", "-o", "out.dot"], 2).says(&["svg, png or html"]);
}

#[test]
#[ignore = "needs Graphviz"]
fn the_changes_are_drawn() {
    let sandbox = sandbox();
    sandbox.run(&["diff", "old.dot", "new.dot", "-o", "changes.svg"], 1);
    let svg = sandbox.read("changes.svg");
    assert!(svg.contains("new stuck") && svg.contains("line-through"), "{svg}");
}
