//! The one run loop: a learner offers hypotheses until one is accepted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::acceptance::{Acceptance, Finding, Goal, Repair, Standards, first_failure};
use crate::automata::{Automaton, Kind, Machine, Model, Word};
use crate::conformance::Guarantee;
use crate::learn::{self, Explain, Learner, LearnerName};
use crate::query::{Cost, Executor, Purpose, Stop};
use crate::settings::Settings;
use crate::simulation::{self, Simulation};
use crate::sul::{Interface, Pool, Single, Sort, Sul};
use crate::traces::Node;

/// A hypothesis's size, and the cost at the moment it was offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// Its states.
    pub states: usize,
    /// What had reached the system.
    #[serde(flatten)]
    pub cost: Cost,
}

/// What a run did, whether or not it finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// What reached the system.
    #[serde(flatten)]
    pub cost: Cost,
    /// The learner's distinct queries.
    pub membership_queries: u64,
    /// The hypotheses offered.
    pub equivalence_queries: usize,
    /// One for each of those.
    pub rounds: Vec<Round>,
    /// The tests that the last hypothesis passed.
    pub backing: Cost,
    /// What those tests prove.
    pub guarantee: Guarantee,
    /// The highest limit of a counter that they would have found, if they looked for counters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted: Option<usize>,
    /// With don't-care answers: the fewest states that any right DFA can have, as far as is proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_bound: Option<usize>,
    /// With don't-care answers: whether the model has no more states than that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimal: Option<bool>,
    /// Requests that were sent again after a fault.
    pub retries: u64,
    /// Answers that were outvoted.
    pub repaired: Vec<Repair>,
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The accepted model, or why there is none.
    pub model: Result<Model, Stop>,
    /// If there is none: what the learner had found beyond its last hypothesis.
    pub sketch: Option<Model>,
    /// What the system was seen to break.
    pub findings: Vec<Finding>,
    /// Reasons to doubt the model.
    pub warnings: Vec<String>,
    /// What the run cost.
    pub statistics: Statistics,
}

/// Learns a system that has these inputs. It is a Mealy machine unless the settings say otherwise.
pub fn learn(sul: impl Sul, inputs: &[&str], settings: &Settings) -> Outcome {
    let kind = settings.kind_for(Kind::Mealy);
    let interface = Interface::new(kind, Sort::Stepwise, inputs.iter().copied().collect());
    Experiment::new(settings).run_on(&mut Single { sul, interface })
}

/// Learns a model as a black box.
pub fn simulate(model: &Model, settings: &Settings) -> Result<Outcome, String> {
    let kind = settings.kind_for(model.automaton.kind());
    let target = simulation::target(model, kind)?;
    let mut experiment = Experiment::new(settings);
    experiment.standards.target = Some(&target.automaton);
    Ok(experiment.run_on(&mut Simulation::new(&target, kind)))
}

/// Takes a hypothesis, with its size and the cost so far.
pub type OnHypothesis<'a> = Box<dyn FnMut(&Automaton, Round) + 'a>;

/// A run of a learner, with all that it may need beyond its settings.
pub struct Experiment<'a> {
    /// How to learn.
    pub settings: &'a Settings,
    /// What a model is held to.
    pub standards: Standards<'a>,
    /// An old model of the system, to guide the queries.
    pub from: Option<Arc<Model>>,
    /// Where a table learner explains its steps.
    pub explain: Option<Explain>,
    /// Called with each hypothesis before it is tested.
    pub offered: OnHypothesis<'a>,
}

impl<'a> Experiment<'a> {
    /// An experiment with nothing but settings.
    pub fn new(settings: &'a Settings) -> Self {
        let (standards, offered) = (Standards::default(), Box::new(|_: &Automaton, _| {}));
        Self { settings, standards, from: None, explain: None, offered }
    }

    /// [`Self::run`], with no limits and no store.
    pub fn run_on(self, pool: &mut dyn Pool) -> Outcome {
        let executor = Executor::new(pool);
        let mut executor = if self.settings.no_cache { executor.uncached() } else { executor };
        self.run(&mut executor)
    }

    /// Learns until a hypothesis is accepted, or something stops the run.
    pub fn run(self, executor: &mut Executor) -> Outcome {
        let Self { settings, standards, from, explain, offered } = self;
        let learner = settings.learner.choose(executor.interface(), executor.is_cached());
        let (learner, acceptance) =
            match (learner, Acceptance::new(Goal::Learn, settings, standards)) {
                (Ok(learner), Ok(acceptance)) => (learner, acceptance),
                (Err(error), _) | (_, Err(error)) => {
                    return Outcome::stopped(Stop::Failed(error), executor);
                }
            };
        let Settings { seed, reset_cost, ref search, .. } = *settings;
        let setup = learn::Setup { seed, reset_cost, from, search: search.clone(), explain };
        let mut run =
            Run { acceptance, setup, offered, statistics: Statistics::default(), sketch: None };
        let result = run.learn(learner, executor);
        let Run { mut acceptance, mut statistics, sketch, .. } = run;
        if let Ok(automaton) = &result {
            (statistics.guarantee, statistics.counted) =
                (acceptance.guarantee(), acceptance.counted(executor));
            statistics.minimal = statistics.lower_bound.map(|bound| automaton.states() <= bound);
        }
        let conclusion = acceptance.conclude(executor, result.as_ref().ok(), result.is_ok());
        let interface = executor.interface();
        Outcome {
            model: result.map(|automaton| interface.model(automaton)),
            sketch: sketch.map(|machine| interface.model(machine.into())),
            findings: conclusion.findings,
            warnings: conclusion.warnings,
            statistics: Statistics {
                cost: executor.cost(),
                membership_queries: executor.membership_queries(),
                equivalence_queries: statistics.rounds.len(),
                backing: executor.evidence(),
                retries: executor.retries(),
                repaired: conclusion.repaired,
                ..statistics
            },
        }
    }
}

impl Outcome {
    /// The outcome of a run that stopped before its learner began.
    pub fn stopped(stop: Stop, executor: &Executor) -> Self {
        let statistics = Statistics { cost: executor.cost(), ..Statistics::default() };
        Self {
            model: Err(stop),
            sketch: None,
            findings: Vec::new(),
            warnings: Vec::new(),
            statistics,
        }
    }
}

/// An experiment under way.
struct Run<'a> {
    acceptance: Acceptance<'a>,
    setup: learn::Setup,
    offered: OnHypothesis<'a>,
    statistics: Statistics,
    sketch: Option<Machine>,
}

impl Run<'_> {
    /// Builds a learner, and another whenever an answer is revised.
    fn learn(
        &mut self,
        name: LearnerName,
        executor: &mut Executor,
    ) -> Result<Automaton<'static>, Stop> {
        loop {
            let mut learner = name.build(executor.interface(), &self.setup);
            match self.refine(learner.as_mut(), executor) {
                Err(Stop::Revised) => {
                    tracing::info!("an answer was outvoted; building the learner anew")
                }
                Err(stop @ Stop::DontCare(_)) => {
                    let able = LearnerName::list(LearnerName::takes_dont_care);
                    break Err(Stop::Failed(format!(
                        "{stop}, and the learner {name} needs every answer; these can go on: {able}"
                    )));
                }
                result => {
                    self.statistics.lower_bound = learner.lower_bound();
                    let offered = self.statistics.rounds.last().map_or(0, |round| round.states);
                    self.sketch = learner.sketch(executor.tree()).filter(|m| m.len() > offered);
                    break result;
                }
            }
        }
    }

    /// The life of one learner.
    fn refine(
        &mut self,
        learner: &mut dyn Learner,
        executor: &mut Executor,
    ) -> Result<Automaton<'static>, Stop> {
        // A tree from before this learner holds counterexamples that are already paid for.
        let mut catching_up = executor.tree().len() > 1;
        // The last counterexample, and the output that the hypothesis wrongly gave it.
        let mut refuted: Option<(Word, _)> = None;
        loop {
            executor.check_time()?;
            let counterexample = refuted.as_ref().map(|(word, _)| word.as_slice());
            let hypothesis = learner.hypothesis(executor, counterexample)?;
            executor.found_states(hypothesis.states())?;
            if let Some((word, wrong)) = &refuted
                && hypothesis.answer(word) == *wrong
            {
                if let Some(node) = executor.tree().find(Node::ROOT, word) {
                    executor.rely_on(node)?;
                }
                continue;
            }
            let mut counterexample = None;
            if catching_up {
                counterexample = executor.tree().disagreement(&hypothesis);
                catching_up = counterexample.is_some();
            }
            if counterexample.is_none() {
                let round = Round { states: hypothesis.states(), cost: executor.cost() };
                tracing::info!(round.states, round.cost.resets, round.cost.inputs, "hypothesis");
                self.statistics.rounds.push(round);
                (self.offered)(&hypothesis, round);
                counterexample = match self.old_difference(executor, &hypothesis)? {
                    None => self.acceptance.judge(executor, &hypothesis)?,
                    found => found,
                };
            }
            let Some(word) = counterexample else {
                return Ok(hypothesis.to_static());
            };
            let wrong = hypothesis.answer(&word);
            refuted = Some((word, wrong));
        }
    }

    /// Where an old model disagrees with the hypothesis, it is likely the one that is right.
    fn old_difference(
        &self,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let Interface { kind, inputs, outputs, .. } = executor.interface();
        let alike = |other: Kind| other == *kind || other.is_acceptor() && kind.is_acceptor();
        let old = self.setup.from.as_ref().filter(|old| alike(old.automaton.kind()));
        let Some(old) = old.and_then(|old| old.align(inputs, &mut outputs.lock())) else {
            return Ok(None);
        };
        let word = old.try_difference(hypothesis, |_| executor.check_time())?;
        first_failure(executor, Purpose::Learning, hypothesis, word)
    }
}
