//! The one run loop: learn, test, repair, confirm.

mod confirm;

use serde::{Deserialize, Serialize};

use crate::automata::{Automaton, Kind, Machine, Model, Word};
use crate::conformance::{self, Guarantee, Oracle, OracleName};
use crate::learn::{self, Learner, LearnerName};
use crate::query::{Cost, Interface, Node, Observations, Phase, Repair, Stop};
use crate::simulation::{self, Simulation};

/// A hypothesis's size, and the bill at the moment it was offered.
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
    /// The bill.
    pub statistics: Statistics,
}

/// A learner and an oracle, ready to be run against a system.
pub struct Experiment<'a> {
    /// One that [`LearnerName::choose`] returned.
    pub learner: LearnerName,
    /// The learner's settings.
    pub setup: learn::Setup,
    /// The oracle, or a chain of them.
    pub oracle: &'a mut dyn Oracle,
    /// Called with each hypothesis before it is tested.
    pub offered: &'a mut dyn FnMut(&Automaton, Round),
}

impl Experiment<'_> {
    /// Learns until the oracle accepts a hypothesis, or something stops the run.
    pub fn run(mut self, observations: &mut Observations) -> Outcome {
        let mut statistics = Statistics::default();
        let mut sketch = None;
        let result = self.learn(observations, &mut statistics, &mut sketch);
        if let Ok(automaton) = &result {
            statistics.guarantee = self.oracle.guarantee();
            statistics.minimal = statistics.lower_bound.map(|bound| automaton.states() <= bound);
        }
        let model = result.map(|automaton| observations.interface().model(automaton));
        let statistics = Statistics {
            cost: observations.cost(),
            membership_queries: observations.membership_queries(),
            equivalence_queries: statistics.rounds.len(),
            backing: observations.backing(),
            retries: observations.retries(),
            repaired: observations.repairs().to_vec(),
            ..statistics
        };
        let sketch = sketch.map(|machine| observations.interface().model(machine.into()));
        Outcome { model, sketch, statistics }
    }

    /// Builds a learner, and another whenever an answer is revised.
    fn learn(
        &mut self,
        observations: &mut Observations,
        statistics: &mut Statistics,
        sketch: &mut Option<Machine>,
    ) -> Result<Automaton<'static>, Stop> {
        loop {
            let mut learner = self.learner.build(observations.interface(), &self.setup);
            match self.refine(learner.as_mut(), observations, &mut statistics.rounds) {
                Err(Stop::Revised) => tracing::info!("building the learner anew"),
                Err(Stop::DontCare(word)) => {
                    let able = LearnerName::list(LearnerName::takes_dont_care);
                    let (stop, learner) = (Stop::DontCare(word), self.learner);
                    break Err(Stop::Failed(format!(
                        "{stop}, and the learner {learner} needs every answer; these can go on: {able}"
                    )));
                }
                result => {
                    statistics.lower_bound = learner.lower_bound();
                    let offered = statistics.rounds.last().map_or(0, |round| round.states);
                    *sketch = learner
                        .sketch(observations.tree())
                        .filter(|machine| machine.len() > offered);
                    break result;
                }
            }
        }
    }

    /// The life of one learner.
    fn refine(
        &mut self,
        learner: &mut dyn Learner,
        observations: &mut Observations,
        rounds: &mut Vec<Round>,
    ) -> Result<Automaton<'static>, Stop> {
        // A tree from before this learner holds counterexamples that are already paid for.
        let mut catching_up = observations.tree().len() > 1;
        // The last counterexample, and the output that the hypothesis wrongly gave it.
        let mut refuted: Option<(Word, _)> = None;
        loop {
            observations.check_time()?;
            observations.set_phase(Phase::Learning);
            let counterexample = refuted.as_ref().map(|(word, _)| word.as_slice());
            let hypothesis = learner.hypothesis(observations, counterexample)?;
            observations.found_states(hypothesis.states())?;
            if let Some((word, wrong)) = &refuted
                && hypothesis.answer(word) == *wrong
            {
                if let Some(node) = observations.tree().find(Node::ROOT, word) {
                    observations.rely_on(node)?;
                }
                continue;
            }
            let mut counterexample = None;
            if catching_up {
                counterexample = observations.tree().disagreement(&hypothesis);
                catching_up = counterexample.is_some();
            }
            if counterexample.is_none() {
                let round = Round { states: hypothesis.states(), cost: observations.cost() };
                tracing::info!(round.states, round.cost.resets, round.cost.inputs, "hypothesis");
                rounds.push(round);
                (self.offered)(&hypothesis, round);
                counterexample = self.judge(observations, &hypothesis)?;
            }
            let Some(word) = counterexample else {
                return Ok(hypothesis.to_static());
            };
            let wrong = hypothesis.answer(&word);
            refuted = Some((word, wrong));
        }
    }

    /// A counterexample from the oracle, from the cache, or from asking again what the hypothesis
    /// rests on.
    fn judge(
        &mut self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        observations.set_phase(Phase::Testing);
        if let Some(word) = self.old_difference(observations, hypothesis)? {
            return Ok(Some(word));
        }
        if let Some(word) = self.oracle.counterexample(observations, hypothesis)? {
            observations.refute();
            return Ok(Some(word));
        }
        if self.oracle.guarantee() == Guarantee::Exact || !observations.is_cached() {
            return Ok(None);
        }
        if let Some(word) = observations.tree().disagreement(hypothesis) {
            return Ok(Some(word));
        }
        confirm::confirm(observations, hypothesis)
    }

    /// Where an old model disagrees with the hypothesis, it is likely the one that is right.
    fn old_difference(
        &self,
        observations: &mut Observations,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let Interface { kind, inputs, outputs, .. } = observations.interface();
        let alike = |other: Kind| other == *kind || other.is_acceptor() && kind.is_acceptor();
        let old = self.setup.from.as_ref().filter(|old| alike(old.automaton.kind()));
        let Some(old) = old.and_then(|old| old.align(inputs, &mut outputs.lock())) else {
            return Ok(None);
        };
        let word = old.try_difference(hypothesis, |_| observations.check_time())?;
        conformance::first_failure(observations, hypothesis, word)
    }
}

/// Learns a model as a black box, with default settings but for those given.
pub fn simulate(
    model: &Model,
    learner: LearnerName,
    oracles: &[OracleName],
    seed: u64,
) -> Result<Outcome, String> {
    let own = model.automaton.kind();
    let kind = learner.default_kind(own);
    let target = simulation::target(model, kind)?;
    let mut system = Simulation::new(&target, kind);
    let mut observations = Observations::new(&mut system);
    let setup = conformance::Setup { seed, target: Some(&target.automaton), ..Default::default() };
    let mut oracle =
        oracles.iter().map(|name| name.build(&setup)).collect::<Result<Vec<_>, _>>()?;
    let experiment = Experiment {
        learner: learner.choose(observations.interface(), true)?,
        setup: learn::Setup { seed, ..Default::default() },
        oracle: &mut oracle,
        offered: &mut |_, _| {},
    };
    Ok(experiment.run(&mut observations))
}
