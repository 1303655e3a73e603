//! Making sure, early in a run, that one input gets one reply.
//!
//! A surplus reply that is slower than the next input passes for that input's reply, and shifts all
//! later ones. Listening for it after every step would cost too much, so it is done where a wrong
//! set-up shows: the first time that each input is sent, and for the first steps after a reset,
//! where a banner would be.

use std::time::Duration;

/// How many steps after a reset are tried.
const DEPTH: usize = 2;

/// The least wait for a surplus reply.
const LINGER: Duration = Duration::from_millis(1);

/// The same for the steps after a reset, which are on trial only once.
const FIRST_LINGER: Duration = Duration::from_millis(10);

/// What has been seen to get exactly one reply.
pub(super) struct Trial {
    inputs: Vec<bool>,
    depth: usize,
    /// The steps since the last reset.
    position: usize,
    /// The time that they took.
    spent: Duration,
}

impl Trial {
    pub fn new(inputs: usize) -> Self {
        Self { inputs: vec![false; inputs], depth: 0, position: 0, spent: Duration::ZERO }
    }

    pub fn reset(&mut self) {
        self.position = 0;
        self.spent = Duration::ZERO;
    }

    /// Whether no step of `word` would be on trial.
    pub fn has_passed(&self, word: &[usize]) -> bool {
        self.depth >= DEPTH && word.iter().all(|&input| self.inputs[input])
    }

    /// How long to listen for more, after a reply to `input` that took `latency`.
    pub fn linger(&self, input: usize, latency: Duration) -> Duration {
        if (self.depth..DEPTH).contains(&self.position) {
            // If this reply was really the first input's, it took all the time since the reset.
            FIRST_LINGER.max(2 * (self.spent + latency))
        } else if self.inputs[input] {
            Duration::ZERO
        } else {
            LINGER.max(2 * latency)
        }
    }

    /// Notes that nothing more came after a step that took `time` in all.
    pub fn pass(&mut self, input: usize, time: Duration) {
        self.spent += time;
        self.inputs[input] = true;
        self.position += 1;
        self.depth = self.depth.max(self.position);
    }
}
