//! Below the cache: sends requests, counts them, and decides when faults are final.

use std::sync::Arc;
use std::time::Instant;

use super::{
    Cost, Fault, Interface, Limit, Limits, Monitor, Phase, Reply, Request, Sort, Stop, System,
};

/// Tries that fail at the same input before the system is given up.
const TRIES_AT_ONE_PLACE: u32 = 4;
/// Tries in a row that fail anywhere.
const TRIES: u32 = 30;

pub(super) struct Wire<'a> {
    pub system: &'a mut dyn System,
    pub monitor: Arc<Monitor>,
    pub limits: Limits,
    pub cost: Cost,
    /// The part of the cost that went into tests since the last counterexample.
    pub backing: Cost,
    pub retries: u64,
    streak: Streak,
}

/// Batches in a row in which every request failed.
#[derive(Default)]
struct Streak {
    tries: u32,
    place: usize,
    tries_at_place: u32,
}

impl<'a> Wire<'a> {
    pub fn new(system: &'a mut dyn System) -> Self {
        Self {
            system,
            monitor: Arc::default(),
            limits: Limits::default(),
            cost: Cost::default(),
            backing: Cost::default(),
            retries: 0,
            streak: Streak::default(),
        }
    }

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

    /// Runs a batch. A reply with a fault is worth another try.
    pub fn send(&mut self, batch: &[Request]) -> Result<Vec<Reply>, Stop> {
        self.check_time()?;
        self.check_cost(batch)?;
        let replies = self.system.run(batch);
        let mut cost = Cost::default();
        for (request, reply) in batch.iter().zip(&replies) {
            cost += Cost {
                resets: request.resume.is_none().into(),
                inputs: reply.sent as u64,
            };
        }
        self.cost += cost;
        self.monitor.set_cost(self.cost);
        if self.monitor.phase() == Phase::Testing {
            self.backing += cost;
        }
        if replies.len() != batch.len() {
            let (got, wanted) = (replies.len(), batch.len());
            return Err(Stop::Failed(format!(
                "the system gave {got} replies to {wanted} words"
            )));
        }
        for (request, reply) in batch.iter().zip(&replies) {
            if reply.fault.is_none() {
                check_length(self.system.interface(), request, reply)?;
            }
        }
        self.judge_faults(&replies)?;
        Ok(replies)
    }

    fn check_cost(&self, batch: &[Request]) -> Result<(), Stop> {
        let resets = || {
            batch
                .iter()
                .filter(|request| request.resume.is_none())
                .count() as u64
        };
        let inputs = || {
            batch
                .iter()
                .map(|request| request.word.len() as u64)
                .sum::<u64>()
        };
        if self
            .limits
            .resets
            .is_some_and(|most| self.cost.resets + resets() > most)
        {
            return Err(Stop::Limit(Limit::Resets));
        }
        if self
            .limits
            .inputs
            .is_some_and(|most| self.cost.inputs + inputs() > most)
        {
            return Err(Stop::Limit(Limit::Inputs));
        }
        Ok(())
    }

    /// Gives up only on a batch without any answer, so that none is lost.
    fn judge_faults(&mut self, replies: &[Reply]) -> Result<(), Stop> {
        let faults: Vec<&Fault> = replies
            .iter()
            .filter_map(|reply| reply.fault.as_ref())
            .collect();
        if faults.len() < replies.len() {
            self.streak = Streak::default();
        } else if let Some(fault) = faults.first() {
            self.check_time()?;
            let (streak, place) = (&mut self.streak, replies[0].sent);
            if std::mem::replace(&mut streak.place, place) != place {
                streak.tries_at_place = 0;
            }
            streak.tries += 1;
            streak.tries_at_place += 1;
            if !fault.retry {
                return Err(Stop::Failed(fault.message.clone()));
            }
            if streak.tries_at_place == TRIES_AT_ONE_PLACE || streak.tries == TRIES {
                let (message, tries) = (&fault.message, streak.tries);
                return Err(Stop::Failed(format!(
                    "{message}\n(gave up after {tries} tries)"
                )));
            }
        }
        for fault in faults {
            tracing::info!("trying again: {}", fault.message);
            self.retries += 1;
        }
        Ok(())
    }
}

/// A reply answers the whole word, unless its last output allowed it to stop.
fn check_length(interface: &Interface, request: &Request, reply: &Reply) -> Result<(), Stop> {
    let (inputs, outputs) = (request.word.len(), reply.outputs.len());
    let stopped = |&last| request.ends_at(outputs - 1, last, &interface.finals);
    let fits = match interface.sort {
        Sort::WholeWord => outputs == 1,
        Sort::Stepwise => {
            outputs == inputs || outputs < inputs && reply.outputs.last().is_some_and(stopped)
        }
    };
    if fits {
        return Ok(());
    }
    let word = interface.inputs.show(&request.word);
    Err(Stop::Failed(format!(
        "the system gave {outputs} outputs for the {inputs} inputs of {word}"
    )))
}
