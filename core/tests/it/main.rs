//! The crate's tests, in one binary.

mod automata;
mod check;
mod conformance;
mod corpus;
mod diff;
mod dot;
mod findings;
mod from_the_right;
mod incomplete;
mod lsharp;
mod nfa;
mod noise;
mod promises;
mod properties;
mod samples;
mod support;
mod table;
