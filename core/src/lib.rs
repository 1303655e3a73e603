//! Automata, learners and testers. Nothing here does I/O.
//!
//! Each module uses only those before it: [`automata`], [`mod@format`], [`query`], [`learn`],
//! [`conformance`], [`check`], [`simulation`], [`experiment`].
//!
//! # Learning an object
//!
//! Anything that can be reset and given inputs is a system. This learns a set of two items:
//!
//! ```
#![doc = include_str!("../examples/object.rs")]
//! ```

pub mod automata;
pub mod check;
pub mod conformance;
pub mod experiment;
pub mod format;
pub mod learn;
pub mod query;
mod samples;
pub mod simulation;
pub mod sul;

/// The source of all randomness. A seed gives the same numbers on every platform.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;
