//! Minimising, comparing and separating, against brute force.

use myhill_core::Rng;
use myhill_core::automata::{Kind, Machine, SplittingTree, State, random};
use rand::SeedableRng;

use crate::support::words_up_to;

fn small_machines() -> impl Iterator<Item = (Machine, Machine)> {
    let mut rng = Rng::seed_from_u64(1);
    (0..300).map(move |i| {
        let kind = [Kind::Mealy, Kind::Moore, Kind::Dfa][i % 3];
        let mut machine = |states| random::machine(&mut rng, kind, states, 2, 2);
        (machine(1 + i % 7), machine(1 + i % 2))
    })
}

#[test]
fn separators_are_shortest() {
    let words = words_up_to(2, 7);
    for (machine, _) in small_machines() {
        let tree = SplittingTree::new(&machine);
        for (p, q) in machine.states().flat_map(|p| machine.states().map(move |q| (p, q))) {
            let separates = |word: &&Vec<_>| machine.answer(p, word) != machine.answer(q, word);
            let found = tree.separator(p, q);
            assert_eq!(found.as_ref().map(Vec::len), words.iter().find(separates).map(Vec::len));
            assert!(found.iter().all(|word| separates(&word) && tree.identifier(p).contains(word)));
        }
    }
}

#[test]
fn differences_are_shortest() {
    let words = words_up_to(2, 9);
    for (left, right) in small_machines() {
        let differs = |word: &&Vec<_>| {
            left.answer(State::INITIAL, word) != right.answer(State::INITIAL, word)
        };
        let found = left.difference(&right);
        assert_eq!(found.as_ref().map(Vec::len), words.iter().find(differs).map(Vec::len));
        assert!(found.iter().all(|word| differs(&word)));
    }
}

#[test]
fn a_minimal_machine_has_one_state_for_each_behaviour() {
    let words = words_up_to(2, 7);
    for (machine, _) in small_machines() {
        let behaviour = |q| words.iter().map(|word| machine.answer(q, word)).collect::<Vec<_>>();
        let behaviours: std::collections::HashSet<_> = machine.states().map(behaviour).collect();
        let minimal = machine.minimize();
        assert_eq!(minimal.len(), behaviours.len());
        assert_eq!(minimal.difference(&machine), None);
        let access: Vec<_> = minimal.access_words().into_iter().flatten().collect();
        assert!(access.is_sorted_by_key(|word| (word.len(), word)));
    }
}
