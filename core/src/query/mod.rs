//! The only way to the system: queries, their cache, the repair of wrong answers, and the bill.

mod diagnosis;
mod inquiry;
mod journal;
mod ledger;
mod meter;
mod observations;
mod stop;
mod system;
mod tally;
mod tree;
mod verify;
mod wire;

pub use crate::sul::{Fault, Interface, OutputNames, Reply, Request, Sort};
pub use diagnosis::{Cause, Diagnosis};
pub use journal::{Journal, Observation};
pub use ledger::Repair;
pub use meter::{Cost, Limit, Limits, Monitor, Phase};
pub use observations::{Observations, Query};
pub use stop::Stop;
pub use system::{Stepwise, System, Take, in_turn};
pub use tree::{Node, Tree};
