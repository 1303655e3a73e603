//! Regression checks: a system against a model, and a model against another.

mod diff;
mod live;
pub mod mutants;

pub use diff::{
    Change, Changes, Counts, Diff, Incomparable, MAX_LISTED, Move, StateChange, TransitionChange,
    diff,
};
pub use live::{Report, Verdict, check};
