//! The learners that keep an observation table: L* and NL*, each in three variants.

mod lstar;
mod narrator;
mod nlstar;
mod observation_table;
mod order;

use super::{Learner, LearnerName, Setup};
use crate::automata::{Input, Word};
use crate::sul::Interface;

pub(super) fn lstar(name: LearnerName, interface: &Interface, setup: &Setup) -> Box<dyn Learner> {
    let variant = match name {
        LearnerName::LstarCol => lstar::Variant::MalerPnueli,
        LearnerName::LstarRs => lstar::Variant::RivestSchapire,
        _ => lstar::Variant::Angluin,
    };
    Box::new(lstar::Lstar::new(variant, interface, setup))
}

pub(super) fn nlstar(name: LearnerName, interface: &Interface, setup: &Setup) -> Box<dyn Learner> {
    let variant = match name {
        LearnerName::NlstarNoCons => nlstar::Variant::NoConsistency,
        LearnerName::NlstarRs => nlstar::Variant::RivestSchapire,
        _ => nlstar::Variant::Bollig,
    };
    Box::new(nlstar::Nlstar::new(variant, interface, setup))
}

/// The suffixes of a word but the empty one, shortest first.
fn suffixes(word: &[Input]) -> impl Iterator<Item = Word> {
    (0..word.len()).rev().map(|start| word[start..].to_vec())
}
