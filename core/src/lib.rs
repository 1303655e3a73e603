//! Automata, learners and testers. Nothing here does I/O.
//!
//! From the system outwards: a [`sul`] answers, [`query`] asks it and fills the [`traces`],
//! [`mod@learn`] builds hypotheses from those, [`conformance`] generates tests, and [`acceptance`]
//! decides. [`experiment`] and [`check`] are the two runs that are made of them.
//!
//! # Learning an object
//!
//! Anything that can be reset and given inputs is a system. This learns a set of two items:
//!
//! ```
#![doc = include_str!("../examples/object.rs")]
//! ```

pub mod acceptance;
pub mod automata;
pub mod check;
pub mod conformance;
pub mod experiment;
pub mod format;
pub mod learn;
pub mod property;
pub mod query;
mod samples;
mod settings;
pub mod simulation;
pub mod step;
pub mod sul;
pub mod traces;

pub use experiment::learn;
pub use settings::Settings;
pub use sul::{Answer, Fault, Sul};

/// The source of all randomness. A seed gives the same numbers on every platform.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
