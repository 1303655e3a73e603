//! Differences between two models.

use myhill_core::Rng;
use myhill_core::automata::{Kind, random};
use myhill_core::check::mutants::Mutation;
use myhill_core::check::{Change, Counts, Diff, MAX_LISTED, Move, diff};
use myhill_core::format::{self, Document};
use rand::SeedableRng;

use crate::support::words_up_to;

/// A model from lines of `source label target`, and DOT statements. It starts in `a`.
pub fn model(lines: &str) -> Document {
    let statement = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [source, label, target] => format!("{source} -> {target} [label=\"{label}\"]\n"),
        _ => format!("{line}\n"),
    };
    let body: String = lines.split([';', '\n']).map(statement).collect();
    format::read(&format!("digraph {{ __start0 -> a {body} }}"), &Default::default()).unwrap()
}

fn compare(old: &str, new: &str) -> Diff {
    diff(&model(old), &model(new)).unwrap()
}

fn counts(added: usize, removed: usize, changed: usize) -> Counts {
    Counts { added, removed, changed }
}

#[test]
fn behaviour_is_compared_and_not_structure() {
    assert!(compare("a i/x a", "a i/x b; b i/x a").same);
    assert!(compare("a i/x b; b i/y a", "a [label=\"a|y\"]; b [label=\"b|x\"]; a i b; b i a").same);
    let nfa = "b [shape=doublecircle]; a 0 a; a 1 a; a 1 b";
    let dfa = "b [shape=doublecircle]; a 0 a; a 1 b; b 0 a; b 1 b";
    assert!(compare(nfa, dfa).same);
    let other = compare(nfa, &dfa.replace("b 1 b", "b 1 a"));
    assert_eq!(other.witness.unwrap(), ["1", "1"]);
    assert_eq!(other.changes.unwrap().transition_counts, counts(0, 0, 1));
    assert!(diff(&model(dfa), &model("a 0/x a; a 1/x a")).is_err());
}

#[test]
fn the_witness_is_a_shortest_word() {
    let rng = &mut Rng::seed_from_u64(0);
    let words = words_up_to(2, 8);
    for kind in [Kind::Mealy, Kind::Moore, Kind::Dfa].repeat(100) {
        let [old, new] = [(); 2].map(|()| random::named(random::machine(rng, kind, 4, 2, 2)));
        let differs = |word: &&Vec<_>| old.automaton.answer(word) != new.automaton.answer(word);
        let result = diff(&Document::from(&old), &Document::from(&new)).unwrap();
        assert_eq!(result.witness.map(|word| word.len()), words.iter().find(differs).map(Vec::len));
        if let Some((last, rest)) = result.steps.split_last() {
            assert!(last.expected != last.actual && rest.iter().all(|s| s.expected == s.actual));
        }
    }
}

#[test]
fn a_mutation_is_listed_as_itself() {
    let rng = &mut Rng::seed_from_u64(0);
    for states in [10, 10, 10, 30, 30, 2000] {
        let machine = random::machine(rng, Kind::Mealy, states, 6, 4).minimize();
        for (mutation, added) in [
            (Mutation::ChangedOutput, 0),
            (Mutation::RedirectedTransition, 0),
            (Mutation::AddedState, 1),
        ] {
            let mutant = mutation.apply(&machine, rng).minimize();
            assert_eq!(mutant.len(), machine.len() + added, "the seed cuts no state off");
            let [old, new] = [&machine, &mutant].map(|m| Document::from(&random::named(m)));
            let changes = diff(&old, &new).unwrap().changes.unwrap();
            assert_eq!(changes.state_counts, counts(added, 0, 0));
            assert_eq!(changes.transition_counts, counts(6 * added, 0, 1));
            let undone = diff(&new, &old).unwrap().changes.unwrap();
            assert_eq!(undone.transition_counts, counts(0, 6 * added, 1));
        }
    }
}

#[test]
fn a_state_in_front_does_not_shift_the_others() {
    let old = "a i/1 b; b i/2 c; c i/3 c";
    let changes = compare(old, "a i/0 b; b i/1 c; c i/2 d; d i/3 d").changes.unwrap();
    assert_eq!(changes.initial.unwrap(), "new a");
    let [transition] = &changes.transitions[..] else {
        panic!("{:?}", changes.transitions);
    };
    let (output, target) = (Some("0".into()), "a".into());
    assert_eq!(
        (transition.change, &transition.new),
        (Change::Added, &Some(Move { output, target }))
    );
}

#[test]
fn other_inputs_are_reported_as_such() {
    let result = compare("a i/x a; a j/x a", "a i/x a; a k/x a");
    assert!(!result.same && result.witness.is_none());
    assert_eq!([result.inputs_added, result.inputs_removed], [["k"], ["j"]]);
    assert_eq!(result.changes.unwrap().transition_counts, counts(1, 1, 0));
    assert!(!compare("a i/x a", "a j/x a").same);
}

#[test]
fn many_changes_are_counted_but_not_all_listed() {
    let rng = &mut Rng::seed_from_u64(0);
    let [old, new] = [(); 2].map(|()| random::named(random::machine(rng, Kind::Mealy, 1000, 4, 4)));
    let changes = diff(&Document::from(&old), &Document::from(&new)).unwrap().changes.unwrap();
    assert!(changes.transitions.len() == MAX_LISTED && changes.transition_counts.total() > 3000);
}
