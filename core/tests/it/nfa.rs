//! Running and comparing NFAs, and the canonical RFSA, against brute force.

use std::collections::BTreeSet;

use myhill_core::Rng;
use myhill_core::automata::{Automaton, Id, Input, Kind, Machine, Nfa, Output, State, random};
use myhill_core::check::{self, Incomparable};
use myhill_core::format::Document;
use rand::{RngExt, SeedableRng};

use crate::from_the_right::from_the_right;
use crate::support::words_up_to;

/// An NFA over two letters, with about 1.25 targets for each transition.
pub fn random_nfa(rng: &mut Rng, states: usize) -> Nfa {
    let mut nfa = Nfa::new(states, 2);
    for q in State::range(states) {
        if rng.random_ratio(1, 3) || q == State::INITIAL {
            nfa.set_initial(q);
        }
        if rng.random_ratio(1, 3) {
            nfa.set_accepting(q);
        }
        for (a, p) in Input::range(2).flat_map(|a| State::range(states).map(move |p| (a, p))) {
            if rng.random_ratio(5, 4 * states as u32 + 2) {
                nfa.add_transition(q, a, p);
            }
        }
    }
    nfa
}

pub fn minimal_dfa(nfa: &Nfa) -> Machine {
    nfa.determinize(usize::MAX).machine.minimize()
}

#[test]
fn running_backwards_and_forwards_agree_with_the_subset_construction() {
    let mut rng = Rng::seed_from_u64(1);
    for i in 0..100 {
        let nfa = random_nfa(&mut rng, 1 + i % 8);
        let dfa = minimal_dfa(&nfa);
        for word in words_up_to(2, 5) {
            let verdict = dfa.answer(State::INITIAL, &word);
            assert_eq!(nfa.verdict(&nfa.reach(&word)), verdict);
            let backwards = !nfa.states_accepting([&word])[0].is_disjoint(nfa.initial());
            assert_eq!(Output::verdict(backwards), verdict);
            assert!(dfa.trace(State::INITIAL, &word).eq(nfa.trace(&word)));
        }
    }
}

#[test]
fn differences_are_as_short_as_those_of_the_dfas() {
    let mut rng = Rng::seed_from_u64(2);
    let (mut same, mut deep) = (0, 0);
    for i in 0..3000 {
        // One more transition often changes nothing, or only long words.
        let states = 2 + i % 10;
        let left = random_nfa(&mut rng, states);
        let mut right = match i % 2 {
            0 => left.clone(),
            _ => Nfa::from(&minimal_dfa(&left)),
        };
        let [p, q] = [0; 2].map(|_| State::new(rng.random_range(0..right.len())));
        right.add_transition(p, random::input(&mut rng, 2), q);
        let expected = minimal_dfa(&left).difference(&minimal_dfa(&right));
        let (left, right) = (Automaton::from(left), Automaton::from(right));
        let found = left.difference(&right);
        assert_eq!(found.as_ref().map(Vec::len), expected.map(|w| w.len()));
        match found {
            Some(word) => {
                assert_ne!(left.answer(&word), right.answer(&word));
                deep += usize::from(word.len() > 4);
            }
            None => same += 1,
        }
    }
    assert!(same > 100 && deep > 100, "{same} and {deep}");
}

#[test]
fn comparing_needs_no_determinisation() {
    let nfa = Automaton::from(from_the_right(60));
    let mut saturated = from_the_right(60);
    // The initial state is active all the time, so this changes no verdict.
    saturated.add_transition(State::new(60), Input::new(0), State::INITIAL);
    assert_eq!(nfa.difference(&saturated.into()), None);
    assert_eq!(nfa.difference(&from_the_right(61).into()).unwrap().len(), 60);
}

/// Accepts every word, from a cycle of each length at once.
fn cycles(lengths: &[usize]) -> Nfa {
    let mut nfa = Nfa::new(lengths.iter().sum(), 1);
    let mut first = 0;
    for &length in lengths {
        let state = |i| State::new(first + i % length);
        nfa.set_initial(state(0));
        for i in 0..length {
            nfa.set_accepting(state(i));
            nfa.add_transition(state(i), Input::new(0), state(i + 1));
        }
        first += length;
    }
    nfa
}

#[test]
fn a_comparison_with_billions_of_subsets_ends() {
    let hard = random::named(cycles(&[2, 3, 5, 7, 11, 13, 17, 19, 23, 29]));
    let [left, right] = [&hard, &random::named(cycles(&[1]))].map(Document::from);
    assert!(matches!(check::diff(&left, &right), Err(Incomparable::TooHard)));
    assert!(check::diff(&left, &left).unwrap().same);
}

#[test]
fn the_canonical_rfsa_meets_its_definition() {
    // In DFAs this small, the words of up to 10 letters stand for the whole languages.
    let words = words_up_to(2, 10);
    let mut rng = Rng::seed_from_u64(3);
    let mut composed = 0;
    for i in 0..300 {
        let dfa = match i % 2 {
            0 => random::machine(&mut rng, Kind::Dfa, 1 + i % 5, 2, 2).minimize(),
            _ => minimal_dfa(&random_nfa(&mut rng, 3)),
        };
        type Language = BTreeSet<usize>;
        let residual = |q| -> Language {
            let accepted = |&w: &usize| dfa.answer(q, &words[w]) == Output::ACCEPT;
            (0..words.len()).filter(accepted).collect()
        };
        let residuals: Vec<Language> = dfa.states().map(residual).collect();
        let is_prime = |&r: &&Language| {
            let smaller = residuals.iter().filter(|s| *s != r && s.is_subset(r));
            smaller.flatten().copied().collect::<Language>() != *r
        };
        let primes: Vec<&Language> = residuals.iter().filter(is_prime).collect();
        composed += residuals.len() - primes.len();

        let rfsa = Nfa::canonical_rfsa(&dfa);
        let accepting = rfsa.states_accepting(&words);
        let language = |q| (0..words.len()).filter(|&w| accepting[w][q]).collect();
        let languages: Vec<Language> = (0..rfsa.len()).map(language).collect();
        assert!(languages.iter().eq(primes));
        let within = |q: State| {
            let fits = |p: &State| languages[p.index()].is_subset(&residuals[q.index()]);
            State::range(rfsa.len()).filter(fits).collect::<Vec<_>>()
        };
        assert!(rfsa.initial().ones().map(State::new).eq(within(State::INITIAL)));
        for (p, language) in State::range(rfsa.len()).zip(&languages) {
            let q = State::new(residuals.iter().position(|r| r == language).unwrap());
            for a in dfa.inputs() {
                assert_eq!(rfsa.targets(p, a), within(dfa.target(q, a)));
            }
        }
    }
    assert!(composed > 100, "{composed}");
}

#[test]
fn the_canonical_rfsa_can_be_exponentially_smaller() {
    for i in 1..=8 {
        let dfa = minimal_dfa(&from_the_right(i));
        assert_eq!((dfa.len(), Nfa::canonical_rfsa(&dfa).len()), (1 << i, i + 1));
    }
}
