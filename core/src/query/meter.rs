//! The cost, its limits, and the view of a run from other threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Stop;
use crate::sul::{Reply, Request};

/// What reached the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Resets; the first start is one, and so is each word of a whole-word system.
    pub resets: u64,
    /// Inputs.
    pub inputs: u64,
}

impl Cost {
    /// Resets plus inputs.
    pub fn total(self) -> u64 {
        self.resets + self.inputs
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.resets += other.resets;
        self.inputs += other.inputs;
    }
}

/// The tests that one hypothesis has passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// A hash of the hypothesis's behaviour.
    pub hypothesis: u64,
    /// What the tests cost.
    pub cost: Cost,
}

impl Request {
    /// What it costs if `sent` of its inputs reach the system.
    fn cost(&self, sent: usize) -> Cost {
        Cost { resets: self.resume.is_none().into(), inputs: sent as u64 }
    }
}

/// Where a run gives up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The last moment at which a query may start.
    pub deadline: Option<Instant>,
    /// The most resets.
    pub resets: Option<u64>,
    /// The most inputs.
    pub inputs: Option<u64>,
    /// The most states of a hypothesis.
    pub states: Option<usize>,
    /// The most nodes of the observation tree.
    pub observations: Option<usize>,
}

/// The one of the [`Limits`] that was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "each is named after its limit")]
pub enum Limit {
    Time,
    Resets,
    Inputs,
    States,
    Observations,
}

/// Counts the cost of one run, and holds it to its limits.
#[derive(Default)]
pub(crate) struct Meter {
    pub monitor: Arc<Monitor>,
    pub limits: Limits,
    pub cost: Cost,
    pub evidence: Evidence,
}

impl Meter {
    /// Fails if the run was cancelled or is out of time.
    #[inline]
    pub fn check_time(&self) -> Result<(), Stop> {
        if self.monitor.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        match self.limits.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(Stop::Limit(Limit::Time)),
            _ => Ok(()),
        }
    }

    /// Fails if a batch could take the cost past a limit.
    #[inline]
    pub fn check_cost(&self, batch: &[Request]) -> Result<(), Stop> {
        let mut cost = self.cost;
        for request in batch {
            cost += request.cost(request.word.len());
        }
        if self.limits.resets.is_some_and(|most| cost.resets > most) {
            return Err(Stop::Limit(Limit::Resets));
        }
        if self.limits.inputs.is_some_and(|most| cost.inputs > most) {
            return Err(Stop::Limit(Limit::Inputs));
        }
        Ok(())
    }

    #[inline]
    pub fn charge(&mut self, request: &Request, reply: &Reply, is_test: bool) {
        let cost = request.cost(reply.sent);
        self.cost += cost;
        self.monitor.set_cost(self.cost);
        if is_test {
            self.evidence.cost += cost;
        }
    }
}

/// What a run is doing.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::FromRepr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Phase {
    /// Nothing has been asked yet.
    #[default]
    Starting,
    /// The learner is building a hypothesis.
    Learning,
    /// An oracle is looking for a counterexample.
    Testing,
    /// The observations that the model rests on are being asked again.
    Confirming,
}

/// A run's counters, which any thread may read, and the switch that cancels it.
#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: Arc<AtomicBool>,
    resets: AtomicU64,
    inputs: AtomicU64,
    states: AtomicUsize,
    phase: AtomicU8,
}

impl Monitor {
    /// Asks the run to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether the run was asked to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// The switch itself, for signal handlers and for adapters that block.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// What has reached the system.
    pub fn cost(&self) -> Cost {
        Cost { resets: self.resets.load(Relaxed), inputs: self.inputs.load(Relaxed) }
    }

    /// The states found so far.
    pub fn states(&self) -> usize {
        self.states.load(Relaxed)
    }

    /// What the run is doing.
    pub fn phase(&self) -> Phase {
        Phase::from_repr(self.phase.load(Relaxed)).unwrap_or_default()
    }

    /// Publishes the cost.
    pub fn set_cost(&self, cost: Cost) {
        self.resets.store(cost.resets, Relaxed);
        self.inputs.store(cost.inputs, Relaxed);
    }

    /// Publishes the states.
    pub fn set_states(&self, states: usize) {
        self.states.store(states, Relaxed);
    }

    /// Publishes the phase.
    pub fn set_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }
}
