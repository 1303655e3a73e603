//! Tests a system against its model.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::diff::missing;
use crate::acceptance::{
    Acceptance, Finding, FindingKind, Repair, first_failure, replay_restarted,
};
use crate::automata::{Automaton, Input, Kind, Model, Word};
use crate::conformance::{Guarantee, Guide};
use crate::property::PropertyResult;
use crate::query::noise::Count;
use crate::query::{Cause, Cost, Diagnosis, Executor, Limit, Purpose, Stop, persist, shrink};
use crate::step::{self, Step};
use crate::traces::Node;

/// The most shorter words that are tried for a witness.
const SHRINK_TRIES: usize = 500;

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No difference was found, and no finding that is not expected.
    Same,
    /// The system has other inputs than the model, or answers a word differently.
    Different,
    /// No word keeps getting another answer than the model's, and the system breaks a property.
    Violated,
    /// Neither of those, but the system crashes, hangs, or answers otherwise now and then.
    Unreliable,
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
    /// What the system was seen to break.
    pub findings: Vec<Finding>,
    /// The highest limit of a counter that the tests would have found, if they looked for counters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted: Option<usize>,
    /// The stages that the time limit cut off.
    pub skipped: Vec<String>,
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
            findings: Vec::new(),
            counted: None,
            skipped: Vec::new(),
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
        let mut unexpected = self.findings.iter().filter(|finding| !finding.expected);
        self.verdict = if other_inputs || self.witness.is_some() {
            Verdict::Different
        } else if unexpected.clone().any(|finding| finding.kind == FindingKind::Violation) {
            Verdict::Violated
        } else if unexpected.next().is_some() {
            Verdict::Unreliable
        } else if error.is_some() {
            Verdict::Unfinished
        } else {
            Verdict::Same
        };
        let varies = self.findings.iter().any(|finding| finding.times < finding.tries);
        if varies || error.is_some() || self.verdict == Verdict::Different {
            self.guarantee = Guarantee::None;
        }
        self.error = error;
    }
}

/// Tests the system behind `executor`, which should hold no earlier answers. Its deadline is a
/// budget: once every transition has been tested, reaching it is no failure.
pub fn check(model: &Model, mut acceptance: Acceptance, executor: &mut Executor) -> Report {
    let started = Instant::now();
    let mut report = Report::new(model);
    let interface = executor.interface();
    report.inputs_added = missing(&interface.inputs, &model.inputs);
    report.inputs_removed = missing(&model.inputs, &interface.inputs);
    let aligned = model.align(&interface.inputs, &mut interface.outputs.lock());
    let mut error = None;
    if let Some(model) = aligned.filter(|_| report.inputs_removed.is_empty()) {
        let result = test(&model, &mut acceptance, executor, &mut report);
        let stands = result.is_ok() && report.witness.is_none();
        let conclusion = acceptance.conclude(executor, Some(&model), stands);
        (report.findings, report.properties) = (conclusion.findings, conclusion.properties);
        (report.guarantee, report.counted) = (acceptance.guarantee(), acceptance.counted(executor));
        report.repaired = conclusion.repaired;
        error = match result {
            // No model has two answers to one word, so this is what a check is there to find.
            Err(Stop::Nondeterministic(diagnosis)) if diagnosis.cause == Cause::Random => {
                report.findings.extend(random_answer(&diagnosis, &model, &acceptance, executor));
                Some(diagnosis.to_string())
            }
            Err(stop) => Some(stop.to_string()),
            Ok(()) if conclusion.is_undecided => Some(
                "the time ran out before an answer that came twice could be told from noise".into(),
            ),
            Ok(()) => None,
        };
    }
    report.seconds = started.elapsed().as_secs_f64();
    (report.cost, report.retries) = (executor.cost(), executor.retries());
    report.conclude(error);
    report
}

fn test(
    model: &Automaton,
    acceptance: &mut Acceptance,
    executor: &mut Executor,
    report: &mut Report,
) -> Result<(), Stop> {
    executor.found_states(model.states())?;
    let mut word = match search(model, acceptance, executor) {
        Ok(Some(word)) => word,
        Ok(None) => return compared_anything(acceptance, executor),
        Err(Stop::Limit(Limit::Time)) => {
            (report.out_of_time, report.skipped) = (true, acceptance.remaining());
            let why = match executor.tree().disagreement(model) {
                Some(_) => "a difference could be confirmed",
                None if !acceptance.has_covered() => "every transition had been tested",
                None => return compared_anything(acceptance, executor),
            };
            return Err(Stop::Failed(format!("the time ran out before {why}")));
        }
        Err(stop) => return Err(stop),
    };
    let guide = Guide::new(model);
    let shows = |candidate: &[Input]| lasting_failure(executor, model, candidate);
    let mut shrunk = shrink(&mut word, Some(guide.shortcuts()), SHRINK_TRIES, shows);
    let end = executor.tree().find(Node::ROOT, &word).expect("it was asked");
    let actual = executor.tree().trace(end).outputs;
    if shrunk.is_ok() {
        shrunk = persist(|| replay_restarted(executor, &[end])).map(drop);
    }
    // A witness that a restarted system does not repeat is no difference from the model.
    if !matches!(shrunk, Err(Stop::Nondeterministic(_))) {
        let interface = executor.interface();
        let names = (&interface.inputs, &*interface.outputs.lock());
        report.steps = step::steps(names, &word, &step::answers(model, &word), &actual);
        report.witness = Some(interface.inputs.spell(&word));
    }
    shrunk.or_else(|stop| if matches!(stop, Stop::Limit(_)) { Ok(()) } else { Err(stop) })
}

/// Runs the stages until the model passes them, or one finds a failure that is not noise.
fn search(
    model: &Automaton,
    acceptance: &mut Acceptance,
    executor: &mut Executor,
) -> Result<Option<Word>, Stop> {
    while let Some(word) = persist(|| acceptance.judge(executor, model))? {
        if let Some(word) = lasting_failure(executor, model, &word)? {
            return Ok(Some(word));
        }
    }
    Ok(None)
}

/// Runs a word. If the system contradicts the model, and keeps doing so, returns the word up to there.
fn lasting_failure(
    executor: &mut Executor,
    model: &Automaton,
    word: &[Input],
) -> Result<Option<Word>, Stop> {
    persist(|| first_failure(executor, Purpose::Reporting, model, [word.to_vec()]))
}

fn compared_anything(acceptance: &Acceptance, executor: &Executor) -> Result<(), Stop> {
    let tree = executor.tree();
    let is_definite = |node| tree.output(node).is_definite();
    if acceptance.guarantee() == Guarantee::Exact || tree.edges(0).any(|edge| is_definite(edge.2)) {
        return Ok(());
    }
    Err(Stop::Failed(
        "nothing was compared: the system answered \"don't care\" to every word".into(),
    ))
}

/// The finding for a word that has no usual answer.
fn random_answer(
    diagnosis: &Diagnosis,
    model: &Automaton,
    acceptance: &Acceptance,
    executor: &Executor,
) -> Option<Finding> {
    let interface = executor.interface();
    let word: Word = diagnosis.word.iter().flat_map(|name| interface.inputs.get(name)).collect();
    let usual = interface.outputs.name(model.answer(&word));
    let (output, times) = diagnosis.answers.iter().find(|answer| answer.0 != usual)?.clone();
    let tries = diagnosis.answers.iter().map(|answer| answer.1).sum();
    let finding = Finding::new(FindingKind::Intermittent, &word, Count { times, tries }, executor);
    let finding = Finding { output: Some(output), usual: Some(usual), ..finding };
    Some(Finding { expected: acceptance.expects(&finding), ..finding })
}
