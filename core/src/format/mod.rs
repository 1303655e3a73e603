//! Models and samples as text.

pub mod dot;
pub mod json;
pub mod samples;
