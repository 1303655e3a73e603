//! Making sure that one input gets one reply.
//!
//! A surplus reply that is slower than the next input passes for that input's reply, and shifts all
//! later ones. However late it is, the true reply is then still due, and comes in the usual time.
//! Listening for that after every step would cost too much, so it is done where a wrong set-up shows:
//! on the first steps after a reset, where a banner would be; on the step after an input's first use;
//! throughout the word that follows a surplus; and now and then, for a surplus in some deep state.

use std::time::Duration;

/// How many steps after a reset are checked.
const DEPTH: usize = 2;

/// The least wait for a surplus reply.
const LINGER: Duration = Duration::from_millis(1);

/// The same for the steps after a reset, which are checked only once.
const FIRST_LINGER: Duration = Duration::from_millis(10);

/// How many times longer the system works between two spot checks than one of them takes.
const SPACING: u32 = 100;

/// What has been seen to get exactly one reply.
pub(super) struct SurplusCheck {
    inputs: Vec<bool>,
    depth: usize,
    /// The steps since the last reset, the last one's input, and the time that they took.
    position: usize,
    previous: Option<usize>,
    spent: Duration,
    /// The time that replies took since the last wait.
    unchecked: Duration,
    /// Whether every step is checked: in this word, and in the next.
    strict: (bool, bool),
    /// Whether it never waits.
    pub is_off: bool,
}

impl SurplusCheck {
    pub fn new(inputs: usize) -> Self {
        Self {
            inputs: vec![false; inputs],
            depth: 0,
            position: 0,
            previous: None,
            spent: Duration::ZERO,
            unchecked: Duration::ZERO,
            strict: (false, false),
            is_off: false,
        }
    }

    pub fn reset(&mut self) {
        (self.position, self.previous, self.spent) = (0, None, Duration::ZERO);
        self.strict = (self.strict.1, false);
    }

    /// Notes a surplus or a timeout. The next word is the retry, so each of its steps is checked.
    pub fn fail(&mut self) {
        self.strict.1 = true;
    }

    /// Whether `word` may be sent without waiting after each step. `afresh` puts a reset before it.
    pub fn has_passed(&self, word: &[usize], afresh: bool) -> bool {
        let strict = if afresh { self.strict.1 } else { self.strict.0 };
        self.depth >= DEPTH && !strict && word.iter().all(|&input| self.inputs[input])
    }

    /// How long to listen for more, after a reply that took `latency`.
    pub fn linger(&mut self, latency: Duration) -> Duration {
        if self.is_off {
            return Duration::ZERO;
        } else if (self.depth..DEPTH).contains(&self.position) {
            // If this reply was really the first input's, it took all the time since the reset.
            return FIRST_LINGER.max(2 * (self.spent + latency));
        }
        let linger = LINGER.max(2 * latency);
        self.unchecked += latency;
        let untried = self.previous.is_some_and(|input| !self.inputs[input]);
        if untried || self.strict.0 || self.unchecked >= SPACING * linger {
            self.unchecked = Duration::ZERO;
            return linger;
        }
        Duration::ZERO
    }

    /// Notes that nothing more came after the replies to `word`, which took `time` in all.
    pub fn pass(&mut self, word: &[usize], time: Duration) {
        if let Some(previous) = std::mem::replace(&mut self.previous, word.last().copied()) {
            self.inputs[previous] = true;
        }
        self.spent += time;
        self.position += word.len();
        self.depth = self.depth.max(self.position);
    }
}
