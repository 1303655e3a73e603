//! Tests of `dont_care`.
