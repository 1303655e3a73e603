//! The only way to the system: queries, their cost, and how far their answers are believed.

pub(crate) mod diagnose;
mod diagnosis;
mod dispatcher;
mod executor;
mod meter;
pub mod noise;
mod recorder;
mod shrink;
mod stop;
pub(crate) mod verify;

pub use diagnosis::{Cause, Diagnosis};
pub(crate) use dispatcher::Dispatcher;
pub use executor::{Executor, Purpose, Query};
pub use meter::{Cost, Evidence, Limit, Limits, Monitor, Phase};
pub(crate) use recorder::Mode;
pub(crate) use shrink::{Shortcuts, shrink};
pub use stop::{Stop, persist};
