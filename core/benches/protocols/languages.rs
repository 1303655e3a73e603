//! Small regular languages, as minimal DFAs.

use myhill_core::Rng;
use myhill_core::automata::{Id, Input, Kind, Machine, Nfa, Output, State, random};
use rand::{RngExt, SeedableRng};

/// Tomita's seven languages over two letters. Each state is whether it accepts, and its targets.
pub fn tomita() -> Vec<Machine> {
    let tables: [&[(bool, [usize; 2])]; 7] = [
        // Only ones.
        &[(true, [1, 0]), (false, [1, 1])],
        // Any number of "10".
        &[(true, [2, 1]), (false, [0, 2]), (false, [2, 2])],
        // No odd run of zeros right after an odd run of ones.
        &[(true, [0, 1]), (true, [2, 0]), (false, [3, 4]), (true, [2, 1]), (false, [4, 4])],
        // No three zeros in a row.
        &[(true, [1, 0]), (true, [2, 0]), (true, [3, 0]), (false, [3, 3])],
        // Even numbers of both letters.
        &[(true, [1, 2]), (false, [0, 3]), (false, [3, 0]), (false, [2, 1])],
        // As many zeros as ones, modulo 3.
        &[(true, [1, 2]), (false, [2, 0]), (false, [0, 1])],
        // Zeros, ones, zeros, ones.
        &[(true, [0, 1]), (true, [2, 1]), (true, [2, 3]), (true, [4, 3]), (false, [4, 4])],
    ];
    let dfa = |table: &[(bool, [usize; 2])]| {
        let mut dfa = Machine::new(Kind::Dfa, 2);
        for &(accepting, targets) in table {
            let q = dfa.add_state(Output::verdict(accepting));
            dfa.inputs()
                .zip(targets)
                .for_each(|(a, target)| dfa.set_target(q, a, State::new(target)));
        }
        dfa
    };
    tables.map(dfa).into()
}

/// Languages of one random word each, of 1 to 8 letters over 2.
pub fn keywords(count: usize) -> Vec<Machine> {
    let mut rng = Rng::seed_from_u64(0);
    let keyword = |i| {
        let word = random::word(&mut rng, 2, 1 + i % 8);
        let mut nfa = Nfa::new(word.len() + 1, 2);
        nfa.set_initial(State::INITIAL);
        nfa.set_accepting(State::new(word.len()));
        for (i, &a) in word.iter().enumerate() {
            nfa.add_transition(State::new(i), a, State::new(i + 1));
        }
        minimal(&nfa)
    };
    (0..count).map(keyword).collect()
}

/// Random regular expressions with 3 to 12 letters, over alphabets of 2 and 3.
pub fn expressions(count: usize) -> Vec<Machine> {
    let mut rng = Rng::seed_from_u64(0);
    let expression = |i: usize| {
        let (size, inputs) = (3 + i / 2 % 10, 2 + i % 2);
        let letters = random::word(&mut rng, inputs, size + 1);
        let mut nfa = Nfa::new(size + 1, inputs);
        let whole = Glushkov { rng: &mut rng, letters: &letters, nfa: &mut nfa }.part(1, size + 1);
        nfa.set_initial(State::INITIAL);
        for &first in &whole.first {
            nfa.add_transition(State::INITIAL, letters[first.index()], first);
        }
        let ends = whole.last.into_iter().chain(whole.empty.then_some(State::INITIAL));
        ends.for_each(|last| nfa.set_accepting(last));
        minimal(&nfa)
    };
    (0..count).map(expression).collect()
}

fn minimal(nfa: &Nfa) -> Machine {
    nfa.determinize(usize::MAX).machine.minimize()
}

/// Draws an expression over given letters, and builds its position automaton on the way.
struct Glushkov<'a> {
    rng: &'a mut Rng,
    letters: &'a [Input],
    nfa: &'a mut Nfa,
}

/// Whether a subexpression matches the empty word, and the positions at which it starts and ends.
struct Part {
    empty: bool,
    first: Vec<State>,
    last: Vec<State>,
}

impl Glushkov<'_> {
    fn part(&mut self, start: usize, end: usize) -> Part {
        let mut part =
            Part { empty: false, first: vec![State::new(start)], last: vec![State::new(start)] };
        if end - start > 1 {
            let middle = self.rng.random_range(start + 1..end);
            let (left, right) = (self.part(start, middle), self.part(middle, end));
            let union = self.rng.random_bool(0.35);
            if !union {
                self.link(&left.last, &right.first);
            }
            let join = |one: &[State], other: &[State], both| {
                [one, if both { other } else { &[] }].concat()
            };
            part = Part {
                empty: if union { left.empty || right.empty } else { left.empty && right.empty },
                first: join(&left.first, &right.first, union || left.empty),
                last: join(&right.last, &left.last, union || right.empty),
            };
        }
        if self.rng.random_bool(0.2) {
            self.link(&part.last, &part.first);
            part.empty = true;
        }
        part
    }

    fn link(&mut self, from: &[State], to: &[State]) {
        for (&p, &q) in from.iter().flat_map(|p| to.iter().map(move |q| (p, q))) {
            self.nfa.add_transition(p, self.letters[q.index()], q);
        }
    }
}
