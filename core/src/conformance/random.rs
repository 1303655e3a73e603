//! The two classic random testers.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Guide, Suite, Tester, fixed};
use crate::Rng;
use crate::automata::{Id, State, random};
use crate::query::{Executor, Stop};

/// The mean length of a random walk.
const WALK_LENGTH: f64 = 10.0;
/// The mean number of random inputs in a test of random Wp, beyond the one it always has.
const INFIX_LENGTH: f64 = 3.0;

/// Uniformly random words, without end.
pub struct RandomWalk(pub Rng);

impl Tester for RandomWalk {
    fn suite<'a>(&'a mut self, guide: &'a Guide, _: &Executor) -> Result<Suite<'a>, Stop> {
        fixed(std::iter::repeat_with(|| {
            let length = 1 + random::length(&mut self.0, WALK_LENGTH);
            random::word(&mut self.0, guide.machine.input_count(), length)
        }))
    }
}

/// A random state, random inputs, and a word that identifies a state, without end.
pub struct RandomWp(pub Rng);

impl Tester for RandomWp {
    fn suite<'a>(&'a mut self, guide: &'a Guide, _: &Executor) -> Result<Suite<'a>, Stop> {
        let (rng, machine) = (&mut self.0, &guide.machine);
        fixed(std::iter::repeat_with(|| {
            let mut word = guide.access.choose(rng).cloned().unwrap_or_default();
            let length = 1 + random::length(rng, INFIX_LENGTH);
            word.extend(random::word(rng, machine.input_count(), length));
            // Half the suffixes are another state's, as in the first phase of Wp.
            let state = match rng.random() {
                true => machine.reach(State::INITIAL, &word),
                false => State::new(rng.random_range(0..machine.len())),
            };
            word.extend(guide.identifier(state).choose(rng).into_iter().flatten());
            word
        }))
    }
}
