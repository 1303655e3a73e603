//! Models and samples as text.

pub mod dot;
pub mod samples;
