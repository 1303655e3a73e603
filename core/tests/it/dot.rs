//! Tests of `dot`.
