//! The one owner of the decision that a model is good enough, for `learn` and `check` alike.
//!
//! `stages` lists what a hypothesis must pass, and `stopping` says for how long the endless testers
//! run. The audits then look for answers that came from noise, from a late reply or from what a
//! reset left behind. What the system was seen to break becomes a [`Finding`].

mod audits;
mod dissent;
mod exact;
mod finding;
mod incidents;
mod properties;
mod reproduce;
mod stages;
mod stopping;
mod testing;

pub(crate) use audits::replay_restarted;
pub use exact::Exact;
pub use finding::{Expected, Finding, FindingKind, Repair};
pub use stages::OracleName;
pub use testing::first_failure;

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::automata::{Automaton, Word};
use crate::conformance::{Counters, Guarantee, Guide, Tester};
use crate::property::{PropertyResult, Requirement};
use crate::query::{Executor, Purpose, Stop};
use crate::settings::Settings;
use dissent::Dissent;
use properties::Properties;
use stages::{Stage, Step};
use stopping::{StoppingRule, Until};

/// Answers equivalence queries by other means than a suite of tests.
pub trait Oracle {
    /// A word whose last output, and no earlier one that is known, refutes the hypothesis.
    fn counterexample(
        &mut self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop>;

    /// What holds of a hypothesis that passes.
    fn guarantee(&self) -> Guarantee {
        Guarantee::None
    }
}

/// What is being accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// A learner's hypothesis, which is built from answers that the tree holds.
    Learn,
    /// A model from elsewhere, of which nothing has been seen yet.
    Check,
}

/// What a model is held to beside the tests that the settings name.
#[derive(Default)]
pub struct Standards<'a> {
    /// The properties.
    pub requirements: &'a [Requirement],
    /// The findings that are no failure.
    pub expected: &'a [Expected],
    /// The system's own model, if it is simulated. The exact oracles need it.
    pub target: Option<&'a Automaton<'a>>,
    /// An oracle from outside. It comes after the named ones, and in place of `walk` in learning.
    pub teacher: Option<Box<dyn Oracle + 'a>>,
}

/// Judges one hypothesis after another.
pub struct Acceptance<'a> {
    goal: Goal,
    stages: Vec<Stage<'a>>,
    /// How many of them the last hypothesis has passed, and what that proves.
    passed: usize,
    guarantee: Guarantee,
    stopping: StoppingRule,
    counters: Counters,
    properties: Properties<'a>,
    expected: &'a [Expected],
    listened: audits::Listened,
    dissent: Dissent,
}

/// What a run has established beside its model.
#[derive(Clone, Debug, Default)]
pub struct Conclusion {
    /// What the system was seen to break.
    pub findings: Vec<Finding>,
    /// The result for each property.
    pub properties: Vec<PropertyResult>,
    /// The answers that were outvoted.
    pub repaired: Vec<Repair>,
    /// Reasons to doubt the model.
    pub warnings: Vec<String>,
    /// Whether some answer came more than once, and could not yet be told from noise.
    pub is_undecided: bool,
}

impl<'a> Acceptance<'a> {
    /// The stages for a goal and these settings, or why they cannot be run.
    pub fn new(goal: Goal, settings: &Settings, standards: Standards<'a>) -> Result<Self, String> {
        let Standards { requirements, expected, target, teacher } = standards;
        let stops = goal == Goal::Learn && !settings.keep_going;
        Ok(Self {
            goal,
            stages: stages::stages(goal, settings, target, teacher)?,
            passed: 0,
            guarantee: Guarantee::None,
            stopping: StoppingRule::new(settings.effort, settings.reset_cost),
            counters: Counters::default(),
            properties: Properties::new(requirements, expected, stops),
            expected,
            listened: audits::Listened::default(),
            dissent: Dissent::default(),
        })
    }

    /// Runs the stages, until one gives a counterexample.
    pub fn judge(
        &mut self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        // Exact oracles need no guide, and may see thousands of large hypotheses.
        let guide = OnceCell::new();
        (self.passed, self.guarantee, self.counters) = (0, Guarantee::None, Counters::default());
        self.stopping.credit = 0.0;
        while self.passed < self.stages.len() {
            if let Some(word) = self.run_stage(executor, hypothesis, &guide)? {
                return Ok(Some(word));
            }
            self.passed += 1;
        }
        Ok(None)
    }

    fn run_stage<'h>(
        &mut self,
        executor: &mut Executor,
        hypothesis: &'h Automaton<'h>,
        guide: &OnceCell<Guide<'h>>,
    ) -> Result<Option<Word>, Stop> {
        let step = match &mut self.stages[self.passed].step {
            Step::Properties { safety } => {
                return self.properties.enforce(*safety, executor, hypothesis);
            }
            Step::Oracle(oracle) => {
                if oracle.guarantee() != Guarantee::Exact {
                    begin(guide, hypothesis, executor);
                }
                let found = oracle.counterexample(executor, hypothesis)?;
                if found.is_none() {
                    self.guarantee = self.guarantee.max(oracle.guarantee());
                }
                return Ok(found);
            }
            step @ Step::Tests(..) => step,
            _ if self.guarantee == Guarantee::Exact => return Ok(None),
            Step::Known => return Ok(executor.tree().disagreement(hypothesis)),
            step => step,
        };
        let guide = begin(guide, hypothesis, executor);
        let is_chained = executor.chain_limit() > 0 && !executor.interface().dont_care;
        let (tester, until): (&mut dyn Tester, _) = match step {
            Step::Transitions(wp) if hypothesis.as_machine().is_some() => (wp, Until::Exhausted),
            Step::Tests(tester, until) => (tester.as_mut(), *until),
            Step::Counters if is_chained => (&mut self.counters, Until::Exhausted),
            // The audits hold answers against the tree, which only a cache keeps.
            _ if !executor.is_cached() => return Ok(None),
            Step::Visits => return audits::visit(executor, guide),
            Step::Foundation => return audits::confirm(executor, guide),
            Step::Silences => return self.listened.listen(executor, guide),
            Step::Reset => return audits::audit_reset(executor, guide),
            Step::Dissent => return self.dissent.audit(executor, guide),
            _ => return Ok(None),
        };
        let mut budget = self.stopping.budget(until, guide, executor);
        let guarantee = tester.guarantee(guide, executor);
        let purpose =
            if guarantee == Guarantee::None { Purpose::Testing } else { Purpose::Proving };
        let suite = tester.suite(guide, executor)?;
        let found = testing::run_suite(executor, guide, suite, &mut budget, purpose)?;
        let Some(word) = found else {
            self.guarantee = self.guarantee.max(guarantee);
            self.stopping.passed(&budget, executor);
            return Ok(None);
        };
        self.stopping.found(guide, &budget);
        if self.goal == Goal::Learn && matches!(self.stages[self.passed].step, Step::Counters) {
            executor.members(self.counters.variants(&word))?;
        }
        Ok(Some(word))
    }

    /// What the stages that the last hypothesis passed prove.
    pub fn guarantee(&self) -> Guarantee {
        self.guarantee
    }

    /// The highest limit of a counter that the last hypothesis was tested for.
    pub fn counted(&self, executor: &Executor) -> Option<usize> {
        let has_run = self.stages[..self.passed].iter().any(|s| matches!(s.step, Step::Counters));
        self.counters.counted(executor.tree()).filter(|_| has_run)
    }

    /// The names of the stages that the last hypothesis has yet to pass.
    pub fn remaining(&self) -> Vec<String> {
        let is_work = |stage: &&Stage| !matches!(stage.step, Step::Known | Step::Properties { .. });
        let mut names: Vec<String> = Vec::new();
        for stage in self.stages[self.passed..].iter().filter(is_work) {
            names.extend(Some(stage.name.clone()).filter(|name| !names.contains(name)));
        }
        names
    }

    /// Whether the last hypothesis has passed a test of every transition, where a stage asks that.
    pub fn has_covered(&self) -> bool {
        !self.stages[self.passed..].iter().any(|s| matches!(s.step, Step::Transitions(_)))
    }

    /// Gathers what the run has seen. `model` is the last hypothesis, and `stands` says that
    /// nothing has refuted it. Words are shortened for as long as the system and the limits allow.
    pub fn conclude(
        &mut self,
        executor: &mut Executor,
        model: Option<&Automaton>,
        stands: bool,
    ) -> Conclusion {
        let traces = executor.traces();
        let is_quiet = traces.dissent() == 0 && traces.occurrences().is_empty();
        let guide = model.filter(|_| !is_quiet).map(Guide::new);
        let mut conclusion =
            Conclusion { repaired: finding::repairs(executor), ..Default::default() };
        if let Some(guide) = guide.as_ref().filter(|_| stands) {
            self.dissent.report(executor, guide, &mut conclusion);
        }
        conclusion.findings.extend(incidents::findings(executor, guide.as_ref()));
        self.properties.report(executor, model, stands, &mut conclusion);
        for finding in &mut conclusion.findings {
            finding.expected = self.expects(finding);
        }
        conclusion
    }

    /// Whether the job has declared a finding expected.
    pub fn expects(&self, finding: &Finding) -> bool {
        self.expected.iter().any(|expected| expected.covers(finding))
    }
}

/// The guide to a hypothesis, which from now on owns the evidence.
fn begin<'g, 'h>(
    guide: &'g OnceCell<Guide<'h>>,
    hypothesis: &'h Automaton<'h>,
    executor: &mut Executor,
) -> &'g Guide<'h> {
    guide.get_or_init(|| {
        let guide = Guide::new(hypothesis);
        // By names, since a resumed run may number its outputs otherwise.
        let (machine, names) = (&guide.machine, executor.interface().outputs.lock().clone());
        let mut hasher = FxHasher::default();
        names.name(hypothesis.answer(&[])).hash(&mut hasher);
        for (q, a) in guide.transitions() {
            (machine.target(q, a), names.name(machine.output(q, a))).hash(&mut hasher);
        }
        executor.test_for(hasher.finish());
        guide
    })
}
