//! Tests for counters, such as of failed logins, that run further than a swarm walk is likely to.

use rustc_hash::FxHashSet;

use super::steps::Walker;
use crate::automata::{State, Word};

/// How often a transition is taken. Limits that people choose are seldom above 20.
const TIMES: usize = 22;

impl Walker<'_> {
    /// For each output of each input, a test that gets it again and again by the shortest round,
    /// and then goes on for one walk. Short rounds come first, until `budget` inputs are used up.
    pub(super) fn repetitions(&mut self, budget: usize, longest: usize) -> Vec<Word> {
        let machine = self.map.machine;
        let mut rounds = Vec::new();
        for q in machine.states().filter(|&q| q == State::INITIAL || !machine.is_sink(q)) {
            for a in machine.inputs() {
                rounds.extend(self.map.distance(machine.target(q, a), q).map(|back| (back, q, a)));
            }
        }
        rounds.sort_unstable();
        let mut seen = FxHashSet::default();
        rounds.retain(|&(_, q, a)| seen.insert((a, machine.output(q, a))));
        let (mut tests, mut spent) = (Vec::new(), 0);
        for (back, q, a) in rounds {
            for _ in 0..TIMES.min(longest / (back + 1)) {
                self.travel(q);
                self.push(a);
            }
            let test = self.chain(0);
            spent += test.len();
            if spent > budget {
                break;
            }
            tests.push(test);
        }
        tests
    }
}
