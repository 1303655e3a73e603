//! Learns the state machine of a black box by talking to it.
//!
//! The modules of [`myhill_core`] hold the algorithms and do no I/O. [`job`] wires
//! them to real systems, through the [`adapters`], and to the [store], for both the [command](cli) and the [daemon].
//!
//! To learn an object in your own program, [`myhill_core`] is enough, and has an example.

pub use myhill_adapters as adapters;
pub use myhill_core::{
    Rng, Settings, acceptance, automata, check, conformance, experiment, format, learn, property,
    query, simulation, step, sul, traces,
};

pub mod cli;
pub mod daemon;
pub mod job;
pub mod report;
pub mod store;
