//! Tests for a whole-word system, where only the end of a word is seen.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::steps::Walker;
use crate::automata::{Id, State, Word, random};

/// The chance of random steps before the path to the goal. They may end in another state of the
/// system than the shortest path does.
const PREFIX_CHANCE: f64 = 0.3;
/// The chance of a swarm walk after the goal.
const SWARM_CHANCE: f64 = 0.15;
/// The mean numbers of random steps after the goal; each is as likely.
const MEAN_STEPS: [f64; 4] = [0.5, 2.0, 2.0, 8.0];
/// The chance that a step avoids dead ends. It is below 1 so that every word stays possible.
const AVOID_DEAD_END: f64 = 0.9;

impl Walker<'_> {
    /// A word that takes one transition and a few steps, and ends so that its verdict would change
    /// had the transition led to a random `alternative` state.
    ///
    /// If the transition leads to a sink, the steps are those that keep the alternative out of dead
    /// ends. So the tests vary the words of the rarer verdict.
    pub(super) fn word(&mut self) -> Word {
        let machine = self.map.machine;
        let Some((source, input)) = self.goal(false) else {
            return self.finish();
        };
        if self.rng.random_bool(PREFIX_CHANCE) {
            self.random_steps(State::INITIAL, 3.0);
        }
        self.travel(source);
        self.push(input);
        if self.rng.random_bool(SWARM_CHANCE) {
            self.swarm(input, false);
        }
        let alternative = State::new(self.rng.random_range(0..machine.len()));
        let guide = if self.map.sinks[self.state.index()] { alternative } else { self.state };
        let mean = *MEAN_STEPS.choose(self.rng).expect("some means");
        let end = self.random_steps(guide, mean);
        let other = if guide == alternative { end } else { alternative };
        for input in self.map.separators.separator(self.state, other).unwrap_or_default() {
            if self.map.dont_care[machine.transition(self.state, input)] {
                break;
            }
            self.push(input);
        }
        self.finish()
    }

    /// Random steps that mostly keep `guide` out of dead ends. Returns where they take it.
    fn random_steps(&mut self, mut guide: State, mean: f64) -> State {
        let machine = self.map.machine;
        for _ in 0..random::length(self.rng, mean) {
            let alive = machine.inputs().filter(|&a| !self.map.is_dead_end(guide, a));
            let input = alive.choose(self.rng).filter(|_| self.rng.random_bool(AVOID_DEAD_END));
            let input = input.unwrap_or_else(|| random::input(self.rng, machine.input_count()));
            self.push(input);
            guide = machine.target(guide, input);
        }
        guide
    }
}
