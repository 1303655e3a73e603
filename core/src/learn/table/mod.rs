//! The learners that keep an observation table.

use super::{Learner, LearnerName, Setup};
use crate::query::Interface;

pub(super) fn lstar(name: LearnerName, _: &Interface, _: &Setup) -> Box<dyn Learner> {
    unimplemented!("{name}")
}

pub(super) fn nlstar(name: LearnerName, _: &Interface, _: &Setup) -> Box<dyn Learner> {
    unimplemented!("{name}")
}
