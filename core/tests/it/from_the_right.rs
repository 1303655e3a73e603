//! A language whose DFA is exponentially larger than its RFSA. Benchmarks use this too.

use myhill_core::automata::{Id, Input, Nfa, State};

/// The words whose i-th letter from the right is the first of two.
pub fn from_the_right(i: usize) -> Nfa {
    let mut nfa = Nfa::new(i + 1, 2);
    nfa.set_initial(State::INITIAL);
    nfa.set_accepting(State::new(i));
    nfa.add_transition(State::INITIAL, Input::new(0), State::new(1));
    for a in Input::range(2) {
        nfa.add_transition(State::INITIAL, a, State::INITIAL);
        (1..i).for_each(|q| nfa.add_transition(State::new(q), a, State::new(q + 1)));
    }
    nfa
}
