//! "Don't care" through the command: from samples, from outputs and from exit codes.

use myhill::automata::{Model, Output};
use serde_json::json;

use crate::support::Sandbox;

const LEARNERS: [&str; 4] = ["auto", "merge-search", "lstar-blanks", "leucker-neider"];
const ITERATOR: &str = include_str!("../../examples/iterator/iterator.sh");
const ITERATOR_JOB: &str = include_str!("../../examples/iterator/job.toml");
/// Words that end in `ab` are accepted.
const SAMPLES: &str =
    "word,label\nab,+\naab,+\nbab,+\nabab,+\naa,-\nba,-\nbb,-\naba,-\nabb,-\nbbb,-\n";

fn accepts(model: &Model, word: &str) -> bool {
    let word: Vec<_> =
        word.split_whitespace().map(|name| model.inputs.get(name).unwrap()).collect();
    model.automaton.answer(&word) == Output::ACCEPT
}

#[test]
fn samples_give_a_minimal_dfa() {
    let sandbox = Sandbox::new(&[("words.csv", SAMPLES)]);
    for learner in LEARNERS {
        let args = ["learn", "--samples", "words.csv", "--learner", learner, "--json"];
        let result = sandbox.run(&args, 0).json();
        let claims =
            json!([result["kind"], result["states"], result["lower_bound"], result["minimal"]]);
        assert_eq!(claims, json!(["dfa", 3, 3, true]), "{learner}");
    }
}

#[test]
fn a_word_with_both_labels_is_a_bad_file() {
    let sandbox = Sandbox::new(&[("words.csv", "ab,+\nb,-\nab,-\n")]);
    let ran = sandbox.run(&["learn", "--samples", "words.csv"], 2);
    ran.says(&["words.csv", "line 3", "line 1"]);
}

#[test]
fn the_iterator_is_learned_without_its_length() {
    let sandbox = Sandbox::new(&[("iterator.sh", ITERATOR), ("job.toml", ITERATOR_JOB)]);
    for learner in LEARNERS {
        let mut args = vec!["learn", "job.toml", "--learner", learner];
        if learner != "auto" {
            // It starts far fewer processes than the default.
            args.extend(["--oracle", "wp", "--extra-states", "2"]);
        }
        let model = sandbox.run(&args, 0).model();
        assert_eq!(model.automaton.states(), 3, "{learner}");
        assert!(accepts(&model, "remove next next remove rewind next remove"));
        for word in ["remove", "next remove remove", "next rewind remove"] {
            assert!(!accepts(&model, word), "{learner}: {word}");
        }
    }
}

#[test]
fn a_learner_that_needs_every_answer_stops() {
    let sandbox = Sandbox::new(&[("words.csv", SAMPLES)]);
    let ran = sandbox.run(&["learn", "--samples", "words.csv", "--learner", "kv"], 3);
    ran.says(&["don't care", "lstar-blanks, leucker-neider, merge-search"]);
}

/// Accepts the lengths 0 and 3, rejects 1, 2, 4 and 5, and does not care about longer words.
const LENGTHS_JOB: &str = r#"
[system.acceptor]
command = ["sh", "-c", 'read -r word; case ${#word} in 0|3) exit 0;; 1|2|4|5) exit 1;; *) exit 7;; esac']
dont-care = [7]

[inputs]
a = "a"

[learn]
oracles = ["w"]
extra-states = 4
"#;

#[test]
fn an_exit_code_can_mean_dont_care() {
    let sandbox = Sandbox::new(&[("job.toml", LENGTHS_JOB)]);
    let ran = sandbox.run(&["learn", "job.toml"], 0);
    assert_eq!(ran.model().automaton.states(), 3);
    assert!(accepts(&ran.model(), "a a a a a a"));
    ran.says(&["merge-search", "No smaller DFA"]);
}

#[test]
fn past_the_budget_there_is_a_model_and_a_bound() {
    // No answer tells the empty word from `a`, so only a search proves the size.
    let job = LENGTHS_JOB.replace("0|3) exit 0;; 1|2|4|5)", "3) exit 0;; 5)");
    let sandbox = Sandbox::new(&[("job.toml", &format!("{job}\n[learn.search]\nbudget = 0\n"))]);
    let ran = sandbox.run(&["learn", "job.toml", "--json"], 0);
    let result = ran.json();
    assert_eq!(result["minimal"], false);
    assert!(result["lower_bound"].as_u64().unwrap() < result["states"].as_u64().unwrap());
    ran.says(&["ran out of budget"]);
}
