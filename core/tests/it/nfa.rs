//! Tests of `nfa`.
