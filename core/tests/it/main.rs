//! The crate's tests, in one binary.

mod automata;
mod check;
mod conformance;
mod diff;
mod dot;
mod incomplete;
mod lsharp;
mod nfa;
mod noise;
mod promises;
mod properties;
mod samples;
mod support;
mod table;
