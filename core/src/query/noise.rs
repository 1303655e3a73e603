//! The noise policy: when an answer is believed, and when dissent is more than noise.
//!
//! It rests on one assumption. Noise strikes every answer with the same small chance, wherever the
//! system stands. So an answer that keeps coming is true, and dissent that gathers in one place is
//! behaviour. [`Count::judge`] is the test for that.

use std::ops::{Add, Sub};

use crate::automata::{Input, Output};
use crate::traces::Traces;

/// The accepted chance, for a whole run, of taking noise for behaviour.
const FALSE_ALARM: f64 = 1e-5;
/// The chance of a wrong answer that is assumed of a system which has yet to give one.
const LEAST_RATE: f64 = 1e-4;
/// The largest share of dissent at which a word still has a usual answer.
const MOST_RATE: f64 = 0.2;
/// The rarest behaviour that is looked for behind a single dissent, and behind one that returned.
const RAREST: [f64; 2] = [0.1, 0.005];

/// How often something happened, in how many tries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// How often it happened.
    pub times: u64,
    /// How often it could have.
    pub tries: u64,
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { times: self.times + other.times, tries: self.tries + other.tries }
    }
}

impl Sub for Count {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let times = self.times.saturating_sub(other.times);
        Self { times, tries: self.tries.saturating_sub(other.tries).max(times) }
    }
}

/// What the dissent in one place amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// It is no more than the rest of the system shows.
    Noise,
    /// More tries will tell.
    AskAgain,
    /// The system does this there, now and then.
    Intermittent,
}

impl Count {
    /// The share of the tries.
    pub fn rate(self) -> f64 {
        self.times as f64 / self.tries.max(1) as f64
    }

    /// Whether this is too much dissent for there to be a usual answer.
    pub fn is_split(self) -> bool {
        self.rate() > MOST_RATE
    }

    fn log_likelihood(self, rate: f64) -> f64 {
        let term =
            |count: u64, chance: f64| if count == 0 { 0.0 } else { count as f64 * chance.ln() };
        term(self.times, rate) + term(self.tries - self.times, 1.0 - rate)
    }

    /// The log of the likelihood ratio between "this has its own rate, of at least `least`, and
    /// `rest` a lower one" and "both have the same". Chance reaches `x` with a probability of about
    /// `exp(-x)`.
    fn contrast(self, rest: Self, least: f64) -> f64 {
        if self.rate() <= rest.rate() {
            return 0.0;
        }
        self.log_likelihood(self.rate().max(least)) + rest.log_likelihood(rest.rate())
            - (self + rest).log_likelihood((self + rest).rate())
    }

    /// Whether it happened more often here than in `rest`, beyond chance.
    pub fn exceeds(self, rest: Self) -> bool {
        self.contrast(rest, 0.0) > -FALSE_ALARM.ln()
    }

    /// Judges the dissent in one of many places, against that in the `rest`.
    pub fn judge(self, rest: Self) -> Judgement {
        let all = self + rest;
        let places = all.tries as f64 / self.tries.max(1) as f64;
        if self.contrast(rest, 0.0) > (places / FALSE_ALARM).ln() {
            return Judgement::Intermittent;
        }
        // Of many dissents, few can be behaviour, so each must promise more to be followed up.
        let rarest = RAREST[usize::from(self.times > 1)];
        match self.contrast(rest, rarest) > (all.times.max(1) as f64).ln() {
            true => Judgement::AskAgain,
            false => Judgement::Noise,
        }
    }
}

/// By how many votes an answer must lead before it is believed, if a wrong one loses `stake`
/// times what it costs to ask again.
pub(super) fn lead_needed(rate: f64, stake: f64) -> u64 {
    (stake.ln() / -rate.clamp(LEAST_RATE, MOST_RATE).ln()) as u64 + 1
}

/// The chance that any answer is wrong.
pub(super) fn rate(traces: &Traces) -> f64 {
    match traces.dissent() {
        0 => 0.0,
        times => Count { times, tries: traces.answers(None) }.rate(),
    }
}

/// Whether this answer to an input loses votes more often than noise explains, or is a crash or a
/// hang that some word met only now and then. It may then come several times in a row.
pub(super) fn is_recurrent(traces: &Traces, input: Option<Input>, output: Output) -> bool {
    if traces.is_incident(output) {
        let mut alike = traces.occurrences().iter().filter(|other| other.output == output);
        let is_rare = |word: &[Input]| {
            word.last() == input.as_ref() && traces.answer(word).contradicts(output)
        };
        if alike.any(|other| is_rare(&other.word)) {
            return true;
        }
    }
    let times = traces.losses(input, output);
    times > 1 && {
        let count = |times: u64, input| Count { times, tries: traces.answers(input).max(times) };
        let own = count(times, input);
        own.judge(count(traces.dissent(), None) - own) != Judgement::Noise
    }
}
