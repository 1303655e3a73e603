//! Learners: each builds hypotheses from queries and counterexamples.

mod counterexample;
mod discrimination;
pub mod incomplete;
mod kv;
mod lsharp;
pub mod table;
mod ttt;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::automata::{Automaton, Input, Kind, Machine, Model, Output, Word};
use crate::query::{Executor, Stop};
use crate::sul::{Interface, Sort};
use crate::traces::Tree;

/// An active learning algorithm. It asks nothing until its first hypothesis is wanted.
///
/// Only the observations are durable: after [`Stop::Revised`] the learner is dropped, and a new one
/// finds the earlier answers in the cache.
pub trait Learner {
    /// Asks what it must, and offers a hypothesis. All but the first call get a `counterexample`:
    /// a word whose last output, and no earlier one that is known, refutes the previous hypothesis.
    /// The same word comes again for as long as it refutes the new one.
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop>;

    /// What it had found when it was stopped. On an endless system that can be far more than its
    /// last hypothesis.
    fn sketch(&self, _tree: &Tree) -> Option<Machine> {
        None
    }

    /// With don't-care answers: how many states any DFA that agrees with them is proved to need.
    fn lower_bound(&self) -> Option<usize> {
        None
    }
}

/// Takes the lines in which a learner explains its steps.
pub type Explain = Arc<dyn Fn(&str) + Send + Sync>;

/// What a learner is built from, beside the system's [`Interface`].
#[derive(Clone)]
pub struct Setup {
    /// For any random choice.
    pub seed: u64,
    /// What one reset costs, in inputs.
    pub reset_cost: f64,
    /// An old model of the system, to guide the queries.
    pub from: Option<Arc<Model>>,
    /// For the learners that take don't-care answers.
    pub search: incomplete::Search,
    /// Where to explain each step, if the user wants to watch.
    pub explain: Option<Explain>,
}

impl Default for Setup {
    fn default() -> Self {
        Self { seed: 0, reset_cost: 1.0, from: None, search: Default::default(), explain: None }
    }
}

/// The learners.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum LearnerName {
    /// The cheapest for the system and the kind.
    #[default]
    Auto,
    /// L# with chained walks.
    Lsharp,
    /// Angluin's L*.
    Lstar,
    /// L* with a counterexample's suffixes as columns (Maler and Pnueli).
    LstarCol,
    /// L* with one suffix for each counterexample (Rivest and Schapire).
    LstarRs,
    /// Kearns and Vazirani's discrimination tree.
    Kv,
    /// TTT (Isberner, Howar and Steffen).
    Ttt,
    /// NL* (Bollig, Habermehl, Kern and Leucker).
    Nlstar,
    /// NL* without RFSA-consistency.
    NlstarNoCons,
    /// NL* with one suffix for each counterexample.
    NlstarRs,
    /// L* with blanks (Moeller and others).
    LstarBlanks,
    /// Leucker and Neider's table, completed by a SAT solver.
    LeuckerNeider,
    /// Branch and bound over state merges.
    MergeSearch,
}

impl LearnerName {
    /// The learner that this name stands for on a system, or why it cannot serve and which can.
    pub fn choose(self, interface: &Interface, cached: bool) -> Result<Self, String> {
        let chosen = match (self, interface.kind) {
            (Self::Auto, Kind::Rfsa) => Self::NlstarRs,
            (Self::Auto, Kind::Dfa) if interface.dont_care => Self::MergeSearch,
            (Self::Auto, _) if interface.sort == Sort::Stepwise && cached => Self::Lsharp,
            (Self::Auto, _) => Self::Kv,
            _ => self,
        };
        let Some(reason) = chosen.objection(interface.kind, cached) else {
            return Ok(chosen);
        };
        let able = Self::list(|name| name.objection(interface.kind, cached).is_none());
        Err(format!("the learner {chosen} {reason}; these can: {able}"))
    }

    /// The kind to learn when the user names none, and `natural` is the system's.
    /// DFAs and RFSAs stand for each other, so a named learner decides between those.
    pub fn default_kind(self, natural: Kind) -> Kind {
        match self {
            _ if self == Self::Auto || !natural.is_acceptor() => natural,
            _ if self.learns_rfsa() => Kind::Rfsa,
            _ => Kind::Dfa,
        }
    }

    /// The names that pass a test, for a message.
    pub fn list(test: impl Fn(Self) -> bool) -> String {
        let names = Self::VARIANTS[1..].iter().filter(|&&name| test(name));
        names.map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    /// Whether it gives RFSAs, and nothing else.
    pub fn learns_rfsa(self) -> bool {
        matches!(self, Self::Nlstar | Self::NlstarNoCons | Self::NlstarRs)
    }

    /// Whether it can go on after "don't care".
    pub fn takes_dont_care(self) -> bool {
        matches!(self, Self::LstarBlanks | Self::LeuckerNeider | Self::MergeSearch)
    }

    fn objection(self, kind: Kind, cached: bool) -> Option<String> {
        if self.learns_rfsa() != (kind == Kind::Rfsa) || self.takes_dont_care() && kind != Kind::Dfa
        {
            Some(format!("cannot learn the kind {kind}"))
        } else if !cached && (self == Self::Lsharp || self.takes_dont_care()) {
            Some("cannot work without the cache".to_owned())
        } else {
            None
        }
    }

    /// A new learner. The name is one that [`Self::choose`] returned.
    pub fn build(self, interface: &Interface, setup: &Setup) -> Box<dyn Learner> {
        match self {
            Self::Auto | Self::Kv => Box::new(kv::Kv::new(interface)),
            Self::Lsharp => Box::new(lsharp::Lsharp::new(interface, setup)),
            Self::Ttt => Box::new(ttt::Ttt::new(interface)),
            Self::Lstar | Self::LstarCol | Self::LstarRs => table::lstar(self, interface, setup),
            Self::Nlstar | Self::NlstarNoCons | Self::NlstarRs => {
                table::nlstar(self, interface, setup)
            }
            Self::LstarBlanks | Self::LeuckerNeider | Self::MergeSearch => {
                incomplete::learner(self, interface, setup)
            }
        }
    }
}

/// Membership queries for a learner that needs every answer.
fn definite(executor: &mut Executor, words: Vec<Word>) -> Result<Vec<Output>, Stop> {
    let asked = executor.interface().dont_care.then(|| words.clone());
    let outputs = executor.members(words)?;
    match asked.zip(outputs.iter().position(|&output| output == Output::DONT_CARE)) {
        Some((words, i)) => Err(Stop::DontCare(executor.interface().inputs.show(&words[i]))),
        None => Ok(outputs),
    }
}
