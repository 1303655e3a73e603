//! The only way to the system: queries, their cache, the repair of wrong answers, and the bill.

mod journal;
mod meter;
mod noise;
mod observations;
mod stop;
mod system;
mod tree;
mod wire;

pub use journal::{Journal, Observation};
pub use meter::{Cost, Limit, Limits, Monitor, Phase};
pub use noise::{Cause, Diagnosis, Repair};
pub use observations::{Observations, Query};
pub use stop::Stop;
pub use system::{Fault, Interface, OutputNames, Reply, Request, Sort, Stepwise, System};
pub use tree::{Node, Tree};
