//! The systems that a job file describes, as [`Sul`]s, and their decorators.

mod acceptor;
mod finals;
mod stepwise;
mod verdicts;

use std::time::Duration;

use myhill_core::sul::{Fault, Sul};

pub(crate) use acceptor::{AcceptorSpec, AcceptorSul};
pub(crate) use finals::Finals;
pub(crate) use stepwise::{StepwiseSpec, StepwiseSul};
pub(crate) use verdicts::{Judged, VerdictTable};

use crate::exchange::Exchange;

/// A system without decorators, whose bytes can be looked at.
pub trait Probe: Sul + Send {
    /// What passed during the latest reset, step or word.
    fn exchange(&self) -> &Exchange;

    /// Sends each input as soon as the last is answered. Otherwise it listens for surplus replies
    /// after some, and a system with timers may notice.
    fn skip_surplus_checks(&mut self) {}

    /// Fails if the system sends more within `time` of its last reply.
    fn linger(&mut self, _time: Duration) -> Result<(), Fault> {
        Ok(())
    }
}
