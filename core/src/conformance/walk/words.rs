//! Tests for a whole-word system, where only the end of a word is seen.

use rand::RngExt;
use rand::seq::IteratorRandom;

use super::steps::Walker;
use crate::automata::{Id, State, Word, random};

impl Walker<'_> {
    /// A word that takes one transition and a few steps, and ends so that its verdict would change
    /// had the transition led to some other state, the *ghost*.
    ///
    /// The steps avoid sinks for the ghost, so that they vary the words of the rarer verdict even
    /// behind a transition that the hypothesis takes for a dead end.
    pub(super) fn word(&mut self) -> Word {
        let machine = self.map.machine;
        let (source, input) = self
            .goal(false)
            .expect("a test starts at the initial state");
        let way = self.map.way(State::INITIAL, source);
        if self.rng.random_bool(0.3) {
            // Another way to the source may end in another state of the system.
            self.roam(State::INITIAL, 3.0);
            let way = self.map.way(self.state, source);
            self.extend(&way);
        } else {
            self.extend(&way);
        }
        if self.rng.random_bool(0.15) {
            self.swarm(input, false);
        } else {
            self.push(input);
        }
        let ghost = State::new(self.rng.random_range(0..machine.len()));
        let guide = if self.map.sinks[self.state.index()] {
            ghost
        } else {
            self.state
        };
        let mean = [0.5, 2.0, 2.0, 8.0][self.rng.random_range(0..4)];
        let end = self.roam(guide, mean);
        let other = if guide == ghost { end } else { ghost };
        if let Some(separator) = self.map.separators.separator(self.state, other) {
            self.extend(&separator);
        }
        self.finish()
    }

    /// Random steps that mostly keep `guide` out of sinks. Returns where they take it.
    fn roam(&mut self, mut guide: State, mean: f64) -> State {
        let machine = self.map.machine;
        for _ in 0..random::length(self.rng, mean) {
            let alive = machine
                .inputs()
                .filter(|&a| !self.map.sinks[machine.target(guide, a).index()]);
            let input = alive
                .choose(self.rng)
                .filter(|_| self.rng.random_bool(0.85));
            let input = input.unwrap_or_else(|| random::input(self.rng, machine.input_count()));
            self.push(input);
            guide = machine.target(guide, input);
        }
        guide
    }
}
