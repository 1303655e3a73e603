//! Tests of `incomplete`.
