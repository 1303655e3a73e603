//! The one list of what a hypothesis must pass, in learning and in a check.

use rand::SeedableRng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::exact::Exact;
use super::stopping::Until;
use super::{Goal, Oracle};
use crate::Rng;
use crate::automata::Automaton;
use crate::conformance::{Guarantee, Pairs, RandomWalk, RandomWp, ShortWords, Tester, W, Walk};
use crate::settings::Settings;

/// The share of learning's budget after which a check stops walking.
const CHECK_SHARE: f64 = 0.5;
/// In learning, the share after which counters are looked for. Their tests count towards the rest.
const BEFORE_COUNTERS: f64 = 0.8;

/// The oracles.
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
pub enum OracleName {
    /// Weighted coverage walks.
    #[default]
    Walk,
    /// Uniformly random words.
    RandomWalk,
    /// A random state, random inputs, then a word that identifies the state reached.
    RandomWp,
    /// Chow and Vasilevskii's complete test suite.
    W,
    /// A smaller suite with the same guarantee.
    Wp,
    /// A shortest counterexample from a simulated model, for free.
    Exact,
    /// Like `exact`, but up to 2,000 random words of length 20 are tried first.
    ExactSampled,
}

/// One thing that a hypothesis must pass, with the name that reports give it.
pub(super) struct Stage<'a> {
    pub name: String,
    pub step: Step<'a>,
}

pub(super) enum Step<'a> {
    /// The properties that one trace can break, or else the others.
    Properties {
        safety: bool,
    },
    /// What the system has already answered.
    Known,
    /// Each transition and its target: Wp with no extra state, unless an NFA is too large for it.
    Transitions(W),
    Tests(Box<dyn Tester>, Until),
    Counters,
    /// Each transition often enough to meet an answer that it gives only now and then.
    Visits,
    Oracle(Box<dyn Oracle + 'a>),
    /// The answers that a learned model rests on, once more.
    Foundation,
    /// The whole timeout after each silent transition.
    Silences,
    /// Known words on a restarted system.
    Reset,
    /// The answers that lost their votes, until they can be told from noise.
    Dissent,
}

/// The stages for these settings. `target` is the system's own model, if it is simulated, and
/// `teacher` an oracle from outside, which takes the place of `walk` in learning.
pub(super) fn stages<'a>(
    goal: Goal,
    settings: &Settings,
    target: Option<&'a Automaton<'a>>,
    teacher: Option<Box<dyn Oracle + 'a>>,
) -> Result<Vec<Stage<'a>>, String> {
    let Settings { seed, reset_cost, extra_states, ref oracles, .. } = *settings;
    let mut stages = Vec::new();
    let mut add = |name: &str, step| stages.push(Stage { name: name.to_owned(), step });
    let tests = |tester: Box<dyn Tester>, until| Step::Tests(tester, until);
    let rng = || Rng::seed_from_u64(seed);
    let is_exact = |oracle: &dyn Oracle| oracle.guarantee() == Guarantee::Exact;
    let exact_first = match oracles.first() {
        Some(first) => matches!(first, OracleName::Exact | OracleName::ExactSampled),
        None => teacher.as_deref().is_some_and(is_exact),
    };
    let usual = oracles.is_empty() && !exact_first && (goal == Goal::Check || teacher.is_none());

    add("the properties", Step::Properties { safety: true });
    if goal == Goal::Check && !exact_first {
        add("every transition", Step::Transitions(W::new(true, 0)));
    }
    if goal == Goal::Check && usual {
        add("every pair of transitions", tests(Box::new(Pairs), Until::Exhausted));
        add("counters", Step::Counters);
        add("repeated visits", Step::Visits);
        add("walk", tests(Box::new(Walk::new(rng(), reset_cost)), Until::Cost(CHECK_SHARE)));
        add("short words", tests(Box::new(ShortWords { reset_cost }), Until::Exhausted));
    }
    let walk = (goal == Goal::Learn && usual).then_some(&OracleName::Walk);
    for oracle in oracles.iter().chain(walk) {
        let name = &oracle.to_string();
        let target = || target.ok_or(format!("the oracle {name} needs a simulated model"));
        let step = match oracle {
            OracleName::Walk => {
                let walk =
                    |rng, share| tests(Box::new(Walk::new(rng, reset_cost)), Until::Cost(share));
                add("the known answers", Step::Known);
                add(name, walk(rng(), BEFORE_COUNTERS));
                add("counters", Step::Counters);
                add(name, walk(Rng::from_rng(&mut rng()), 1.0));
                add("short words", tests(Box::new(ShortWords { reset_cost }), Until::Exhausted));
                continue;
            }
            OracleName::RandomWalk => tests(Box::new(RandomWalk(rng())), Until::Count),
            OracleName::RandomWp => tests(Box::new(RandomWp(rng())), Until::Count),
            OracleName::W => tests(Box::new(W::new(false, extra_states)), Until::Exhausted),
            OracleName::Wp => tests(Box::new(W::new(true, extra_states)), Until::Exhausted),
            OracleName::Exact => Step::Oracle(Box::new(Exact::shortest(target()?))),
            OracleName::ExactSampled => Step::Oracle(Box::new(Exact::sampled(target()?, rng()))),
        };
        add(name, step);
    }
    if let Some(teacher) = teacher {
        add("the teacher", Step::Oracle(teacher));
    }
    add("the known answers", Step::Known);
    if goal == Goal::Learn {
        add("confirmation", Step::Foundation);
    }
    add("late replies", Step::Silences);
    add("the reset", Step::Reset);
    add("rare answers", Step::Dissent);
    add("the properties", Step::Properties { safety: false });
    Ok(stages)
}
