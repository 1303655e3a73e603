//! The canonical RFSA of a language (Denis, Lemay and Terlutte), from its DFA.

use std::convert::Infallible;

use super::{Nfa, StateSet};
use crate::automata::{Id, Machine, Output, State};

impl Nfa {
    /// The RFSA whose states are the prime residuals of a DFA's language, with every initial state
    /// and transition that keeps that language. It takes memory quadratic in the DFA's states.
    pub fn canonical_rfsa(dfa: &Machine) -> Self {
        let dfa = dfa.minimize();
        let (residuals, below) = (Self::from(&dfa), inclusions(&dfa));
        let is_prime = |&q: &State| {
            let smaller = below[q.index()].ones().map(State::new).filter(|&p| p != q);
            let Ok(word) =
                residuals.separate::<Infallible>([vec![q], smaller.collect()], |_| Ok(()));
            word.is_some()
        };
        let primes: Vec<State> = dfa.states().filter(is_prime).collect();
        let contained = |q: State| {
            let residuals = below[q.index()].ones().map(State::new);
            residuals.filter_map(|p| primes.binary_search(&p).ok().map(State::new))
        };
        let mut rfsa = Self::new(primes.len(), dfa.input_count());
        contained(State::INITIAL).for_each(|p| rfsa.set_initial(p));
        for (new, &old) in State::range(primes.len()).zip(&primes) {
            if dfa.label(old) == Output::ACCEPT {
                rfsa.set_accepting(new);
            }
            for a in dfa.inputs() {
                contained(dfa.target(old, a)).for_each(|p| rfsa.add_transition(new, a, p));
            }
        }
        rfsa
    }
}

/// For each state, those whose languages its own contains. Works backwards from the pairs that the
/// empty word rules out, and visits each pair once.
fn inclusions(dfa: &Machine) -> Vec<StateSet> {
    let mut sources = vec![Vec::new(); dfa.len() * dfa.input_count()];
    let mut all = StateSet::with_capacity(dfa.len());
    for q in dfa.states() {
        all.insert(q.index());
        for a in dfa.inputs() {
            sources[dfa.transition(dfa.target(q, a), a)].push(q);
        }
    }
    let mut below = vec![all; dfa.len()];
    let labelled = |label| dfa.states().filter(move |&q| dfa.label(q) == label);
    let mut refuted = Vec::new();
    for rejecting in labelled(Output::REJECT) {
        refuted.extend(labelled(Output::ACCEPT).map(|accepting| (accepting, rejecting)));
        while let Some((p, q)) = refuted.pop() {
            if !below[q.index()].contains(p.index()) {
                continue;
            }
            below[q.index()].remove(p.index());
            for a in dfa.inputs() {
                let [ps, qs] = [p, q].map(|state| &sources[dfa.transition(state, a)]);
                refuted.extend(ps.iter().flat_map(|&p| qs.iter().map(move |&q| (p, q))));
            }
        }
    }
    below
}
