//! Making sure, early in a run, that one input gets one reply.
//!
//! A surplus reply that is slower than the next input passes for that input's reply, and shifts all
//! later ones. Listening for it after every step would cost too much, so it is done where a wrong
//! set-up shows: the first time that each input is sent, and for the first steps after a reset,
//! where a banner would be.

use std::time::Duration;

/// How many steps after a reset are tried.
const DEPTH: usize = 2;

/// The least wait after the very first reply, and after any other on trial.
const FIRST_LINGER: Duration = Duration::from_millis(25);
const LINGER: Duration = Duration::from_millis(1);

/// What has been seen to get exactly one reply.
pub(super) struct Trial {
    inputs: Vec<bool>,
    depth: usize,
    /// The steps since the last reset.
    position: usize,
}

impl Trial {
    pub fn new(inputs: usize) -> Self {
        Self {
            inputs: vec![false; inputs],
            depth: 0,
            position: 0,
        }
    }

    pub fn reset(&mut self) {
        self.position = 0;
    }

    /// Whether no step of `word` would be on trial.
    pub fn has_passed(&self, word: &[usize]) -> bool {
        self.depth >= DEPTH && word.iter().all(|&input| self.inputs[input])
    }

    /// How long to listen for more, after a reply to `input` that took `latency`.
    pub fn linger(&self, input: usize, latency: Duration) -> Duration {
        if self.inputs[input] && !(self.depth..DEPTH).contains(&self.position) {
            return Duration::ZERO;
        }
        (2 * latency).max(if self.depth == 0 {
            FIRST_LINGER
        } else {
            LINGER
        })
    }

    /// Notes that nothing more came.
    pub fn pass(&mut self, input: usize) {
        self.inputs[input] = true;
        self.position += 1;
        self.depth = self.depth.max(self.position);
    }
}
