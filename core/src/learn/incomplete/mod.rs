//! The learners for a teacher who may answer "don't care".

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Learner, LearnerName, Setup};
use crate::query::Interface;

/// How the smallest DFA is searched for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Search {}

pub(super) fn learner(name: LearnerName, _: &Interface, _: &Setup) -> Box<dyn Learner> {
    unimplemented!("{name}")
}
