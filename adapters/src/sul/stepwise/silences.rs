//! The inputs whose `silence` ran out, and to which a reply may yet come.

use std::time::{Duration, Instant};

use humantime::format_duration;

use crate::error::{Error, roomy};
use crate::mapper::{InputSpec, InputSpecs};

/// The most inputs that a message names.
const NAMED: usize = 6;

#[derive(Default)]
pub(super) struct Silences {
    list: Vec<Silence>,
    /// How many steps and resets there have been, and how many at the last reset.
    clock: u64,
    reset_at: u64,
}

struct Silence {
    input: usize,
    sent: Instant,
    at: u64,
}

impl Silences {
    /// Notes a step: `silent` has its input and the time at which that was sent.
    pub fn step(&mut self, silent: Option<(usize, Instant)>) {
        self.clock += 1;
        self.list.extend(silent.map(|(input, sent)| Silence { input, sent, at: self.clock }));
    }

    /// Notes a reset. The reply to the last input can outlive a soft one.
    pub fn reset(&mut self, hard: bool) {
        self.list.retain(|silence| !hard && silence.at == self.clock);
        self.clock += 1;
        self.reset_at = self.clock;
    }

    /// How long it is until every silent input since the reset has had its whole timeout.
    pub fn time_left(&self, inputs: &InputSpecs) -> Option<Duration> {
        let left = |silence: &Silence| {
            inputs[silence.input].timeouts.timeout.saturating_sub(silence.sent.elapsed())
        };
        self.list.iter().filter(|silence| silence.at > self.reset_at).map(left).max()
    }

    /// Explains stray bytes as a late reply to one of the last `steps`. Of several silent inputs,
    /// nothing tells which it answers.
    pub fn blame(&self, bytes: &[u8], steps: u64, inputs: &InputSpecs) -> Option<Error> {
        let recent = self.list.iter().rev().take_while(|silence| self.clock - silence.at < steps);
        let (mut suspects, mut longest) = (Vec::new(), Duration::ZERO);
        for silence in recent.take(NAMED) {
            let InputSpec { name, timeouts, .. } = &inputs[silence.input];
            let limit = format_duration(timeouts.silence?);
            longest = silence.sent.elapsed();
            suspects.push(format!("after the `silence` of {limit} had run out for input {name}, at most {longest:.0?} after that was sent"));
        }
        let fix = format!(
            "raise `silence` above the time of the slowest reply, under [reply] or on that input: silence = {}",
            roomy(longest)
        );
        (!suspects.is_empty()).then(|| Error::Late {
            when: suspects.join(", or "),
            fix,
            bytes: bytes.to_vec(),
        })
    }
}
