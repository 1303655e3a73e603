//! Final outputs, caps and verdicts.

use myhill_core::automata::{Kind, Output};

use crate::support::{assert_mentions, decorated};

const CAT: &str = "inputs = ['y', 'n', 'end', '(capped)']\nsystem.subprocess.command = ['cat']\nreset.steps = [{ send = 'y' }]\n";

#[test]
fn nothing_is_sent_behind_a_final_output_or_a_cap() {
    let job = format!("{CAT}outputs.final = ['end']\nreply.pipeline = true");
    let mut system = decorated(&job, Kind::Mealy, &[("y", 2)]);
    for _ in 0..3 {
        for (word, outputs, sent) in [("y end y", "y end", 2), ("y n y y n", "y n y (capped)", 3)] {
            let reply = system.run(word);
            assert_eq!((&*system.names(&reply).join(" "), reply.sent), (outputs, sent));
            assert!(reply.is_final);
        }
    }
    assert_eq!(system.ask("(capped) y"), [r"\(capped)", "y"]);
}

#[test]
fn a_verdict_repeats_behind_a_final_output_or_a_cap() {
    let job = format!("{CAT}outputs.final = ['end']\nverdicts.reject = ['n']");
    let mut system = decorated(&job, Kind::Dfa, &[("y", 1)]);
    for (word, verdicts, sent) in [
        ("n end n y y", "reject accept accept accept accept", 2),
        ("y y end", "accept reject reject", 1),
    ] {
        let reply = system.run(word);
        assert_eq!((&*system.names(&reply).join(" "), reply.sent), (verdicts, sent));
        assert!(!reply.is_final);
    }
}

#[test]
fn a_pipelined_word_gets_verdicts() {
    let job =
        format!("{CAT}reply.pipeline = true\nverdicts = {{ accept = ['y'], reject = ['n'] }}");
    let mut system = decorated(&job, Kind::Dfa, &[]);
    for _ in 0..3 {
        let reply = system.run("n y n");
        assert_eq!(reply.first, Output::ACCEPT);
        assert_eq!(system.names(&reply), ["reject", "accept", "reject"]);
    }
    assert_mentions(&system.fault("y end"), &["\"end\" is in none of"]);
}

#[test]
fn an_acceptor_is_not_run_on_a_capped_word() {
    let job = "inputs = ['a']\nsystem.acceptor.command = ['true']";
    let mut system = decorated(job, Kind::Dfa, &[("a", 1)]);
    assert_eq!([system.ask("a a"), system.ask("a")], [["reject"], ["accept"]]);
}
