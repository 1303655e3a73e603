//! Tests a system against its model.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::diff::missing;
use super::shrink::{lasting_failure, persist, shrink};
use super::step::{self, Step};
use super::{PropertyResult, Requirement};
use crate::automata::{Automaton, Kind, Model, Output, Word};
use crate::conformance::{Guarantee, Oracle};
use crate::query::{Cost, Limit, Node, Observations, Phase, Repair, Stop};

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No difference was found, and all properties hold.
    Same,
    /// The system has other inputs than the model, or answers a word differently.
    Different,
    /// The system was not seen to differ from the model, and both break a property.
    Violated,
    /// The check could not be completed, and found nothing until then.
    Unfinished,
}

/// What a check found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The result in a word.
    pub verdict: Verdict,
    /// The model's kind.
    pub kind: Kind,
    /// The model's states.
    pub states: usize,
    /// The inputs that only the system has. Nothing is tested if the inputs differ.
    pub inputs_added: Vec<String>,
    /// The inputs that only the model has.
    pub inputs_removed: Vec<String>,
    /// A short word whose last answer is not the model's.
    pub witness: Option<Vec<String>>,
    /// The witness, step by step.
    pub steps: Vec<Step>,
    /// The result for each property that was checked.
    pub properties: Vec<PropertyResult>,
    /// What the tests prove, if they came to an end and found no difference.
    pub guarantee: Guarantee,
    /// Whether only the properties were checked, on the model alone.
    pub offline: bool,
    /// Whether the time ran out before the last test.
    pub out_of_time: bool,
    /// What reached the system.
    #[serde(flatten)]
    pub cost: Cost,
    /// The wall time.
    pub seconds: f64,
    /// Requests that were sent again after a fault.
    pub retries: u64,
    /// Answers that were outvoted.
    pub repaired: Vec<Repair>,
    /// Why the check is unfinished.
    pub error: Option<String>,
}

impl Report {
    /// The report before any test.
    pub fn new(model: &Model) -> Self {
        Self {
            verdict: Verdict::Same,
            kind: model.automaton.kind(),
            states: model.automaton.states(),
            inputs_added: Vec::new(),
            inputs_removed: Vec::new(),
            witness: None,
            steps: Vec::new(),
            properties: Vec::new(),
            guarantee: Guarantee::None,
            offline: false,
            out_of_time: false,
            cost: Cost::default(),
            seconds: 0.0,
            retries: 0,
            repaired: Vec::new(),
            error: None,
        }
    }

    /// Sets the verdict from what was found. A finding stands even if an error came after it.
    pub fn conclude(&mut self, error: Option<String>) {
        let other_inputs = !self.inputs_added.is_empty() || !self.inputs_removed.is_empty();
        self.verdict = if other_inputs || self.witness.is_some() {
            Verdict::Different
        } else if self.properties.iter().any(|property| !property.holds) {
            Verdict::Violated
        } else if error.is_some() {
            Verdict::Unfinished
        } else {
            Verdict::Same
        };
        if matches!(self.verdict, Verdict::Different | Verdict::Unfinished) {
            self.guarantee = Guarantee::None;
        }
        self.error = error;
    }
}

/// A check of a system against a model, ready to be run.
pub struct Check<'a> {
    /// What the system should behave like.
    pub model: &'a Model,
    /// The tests, such as those of [`stages`](super::stages). The first must be completed.
    pub stages: Vec<Box<dyn Oracle + 'a>>,
    /// The properties, for the system's inputs.
    pub requirements: &'a [Requirement],
}

impl Check<'_> {
    /// Tests the system behind `observations`, which should hold no earlier answers. Its deadline
    /// is a budget: once every transition has been tested, reaching it is no failure.
    pub fn run(self, observations: &mut Observations) -> Report {
        let started = Instant::now();
        let mut report = Report::new(self.model);
        let interface = observations.interface();
        report.inputs_added = missing(&interface.inputs, &self.model.inputs);
        report.inputs_removed = missing(&self.model.inputs, &interface.inputs);
        let aligned = (self.model).align(&interface.inputs, &mut interface.outputs.lock());
        let result = match aligned.filter(|_| report.inputs_removed.is_empty()) {
            Some(model) => self.test(observations, &model, &mut report),
            None => Ok(()),
        };
        report.seconds = started.elapsed().as_secs_f64();
        report.cost = observations.cost();
        report.retries = observations.retries();
        report.repaired = observations.repairs().to_vec();
        report.conclude(result.err().map(|stop| stop.to_string()));
        report
    }

    fn test(
        self,
        observations: &mut Observations,
        model: &Automaton,
        report: &mut Report,
    ) -> Result<(), Stop> {
        observations.found_states(model.states())?;
        observations.set_phase(Phase::Testing);
        let mut failure = None;
        for requirement in self.requirements {
            // Noise can cut a violation short without being a difference.
            while failure.is_none() {
                match persist(|| requirement.on_system(observations, model))? {
                    Ok(result) => {
                        report.properties.push(result);
                        break;
                    }
                    Err(word) => failure = lasting_failure(observations, model, &word)?,
                }
            }
        }
        for (stage, mut oracle) in self.stages.into_iter().enumerate() {
            if failure.is_some() {
                break;
            }
            // `walk` would count the earlier stages as tests of its own.
            observations.refute();
            match search(observations, model, oracle.as_mut()) {
                Ok(None) => report.guarantee = report.guarantee.max(oracle.guarantee()),
                Ok(found) => failure = found,
                Err(Stop::Limit(Limit::Time)) => {
                    report.out_of_time = true;
                    let why = match observations.tree().disagreement(model) {
                        Some(_) => "a difference could be confirmed",
                        None if stage == 0 => "every transition had been tested",
                        None => return Ok(()),
                    };
                    return Err(Stop::Failed(format!("the time ran out before {why}")));
                }
                Err(stop) => return Err(stop),
            }
        }
        let Some(mut word) = failure else {
            return Ok(());
        };
        observations.set_phase(Phase::Confirming);
        let mut shrunk = shrink(observations, model, &mut word);
        if shrunk.is_ok() {
            let end = observations.tree().find(Node::ROOT, &word);
            shrunk = observations.audit_reset(end.as_slice()).map(drop);
            // A witness that a restarted system does not repeat is no difference from the model.
            if matches!(shrunk, Err(Stop::Nondeterministic(_))) {
                return shrunk;
            }
        }
        describe(observations, model, &word, report);
        match shrunk {
            Err(Stop::Limit(_)) => Ok(()),
            other => other,
        }
    }
}

/// Runs an oracle until it passes the model, or finds a failure that is not noise.
fn search(
    observations: &mut Observations,
    model: &Automaton,
    oracle: &mut dyn Oracle,
) -> Result<Option<Word>, Stop> {
    loop {
        let found = persist(|| oracle.counterexample(observations, model))?;
        let Some(word) = found.or_else(|| observations.tree().disagreement(model)) else {
            return Ok(None);
        };
        if let Some(word) = lasting_failure(observations, model, &word)? {
            return Ok(Some(word));
        }
    }
}

fn describe(observations: &Observations, model: &Automaton, word: &Word, report: &mut Report) {
    let (tree, interface) = (observations.tree(), observations.interface());
    let answer = |length| tree.find(Node::ROOT, &word[..length]).map(|n| tree.output(n));
    let actual = (0..=word.len()).map(|length| answer(length).unwrap_or(Output::NONE));
    let actual: Vec<Output> = actual.collect();
    let names = (&interface.inputs, &*interface.outputs.lock());
    report.steps = step::steps(names, word, &step::answers(model, word), &actual);
    report.witness = Some(interface.inputs.spell(word));
}
