//! Properties of the system itself, judged on the model and on every trace that was seen.

use super::reproduce::{Run, Subject, reported};
use super::testing::first_failure;
use super::{Conclusion, Expected, Finding, FindingKind};
use crate::automata::{Automaton, Input, Kind, Output, Word};
use crate::conformance::Guide;
use crate::property::{PropertyResult, Requirement};
use crate::query::noise::Count;
use crate::query::{Executor, Purpose, Query, Stop};
use crate::sul::{Interface, Sort};
use crate::traces::{Node, Trace};

/// So many wrong answers that break no property show a noisy line. A trace that breaks one is
/// then a finding only if it comes more often than noise explains.
const NOISY: u64 = 2;

/// The properties, and what the last hypothesis and the system have shown of them.
pub(super) struct Properties<'a> {
    requirements: &'a [Requirement],
    expected: &'a [Expected],
    /// Whether a violation that is not expected ends the run.
    stops: bool,
    /// For each property: whether it was judged on a model, and a trace that breaks it.
    judged: Vec<Option<Option<Trace>>>,
}

impl<'a> Properties<'a> {
    pub fn new(requirements: &'a [Requirement], expected: &'a [Expected], stops: bool) -> Self {
        Self { requirements, expected, stops, judged: vec![None; requirements.len()] }
    }

    /// Judges the `safety` properties, or the others, on a hypothesis. Where it breaks one and the
    /// system does not, the word is a cheap counterexample. `reachable` is for a hypothesis that
    /// has passed its tests, since no single trace can show that there is no way.
    pub fn enforce(
        &mut self,
        safety: bool,
        executor: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let interface = executor.interface().clone();
        for (requirement, judged) in self.requirements.iter().zip(&mut self.judged) {
            if requirement.is_safety() != safety {
                continue;
            }
            let violation =
                requirement.violation(hypothesis, (&interface.inputs, &interface.outputs.lock()));
            let Some(word) = violation.map_err(|error| Stop::Failed(error.to_string()))? else {
                *judged = Some(None);
                continue;
            };
            if let Some(counterexample) = establish(executor, hypothesis, &word)? {
                return Ok(Some(counterexample));
            }
            let trace = Trace { outputs: crate::step::answers(hypothesis, &word), word };
            let finding = violation_finding(requirement, &trace, Count::default(), executor);
            *judged = Some(Some(trace));
            if self.stops && !self.expected.iter().any(|expected| expected.covers(&finding)) {
                return Err(Stop::Violated {
                    property: requirement.to_string(),
                    word: finding.word,
                });
            }
        }
        Ok(None)
    }

    /// Adds a result for each property, and a finding for each that is broken. One holds only if
    /// the model `stands` and no trace was seen to break it.
    pub fn report(
        &self,
        executor: &mut Executor,
        model: Option<&Automaton>,
        stands: bool,
        conclusion: &mut Conclusion,
    ) {
        let interface = executor.interface().clone();
        let is_intermittent =
            conclusion.findings.iter().any(|f| f.kind == FindingKind::Intermittent);
        for (requirement, judged) in self.requirements.iter().zip(&self.judged) {
            let confirmed = judged.clone().flatten().filter(|_| stands || requirement.is_safety());
            let mut doubt = (!stands || is_intermittent || judged.is_none())
                .then_some("the system was not shown to behave like the model");
            let violation = if let Some(trace) = confirmed {
                let times = executor
                    .tree()
                    .find(Node::ROOT, &trace.word)
                    .map(|n| executor.tree().sightings(n));
                let times = times.unwrap_or(0).max(1);
                Some((trace, Count { times, tries: times }))
            } else if let Some((trace, seen)) = seen_violation(requirement, executor) {
                doubt = Some(
                    "a trace that breaks it was seen on a noisy line, and is put down to that",
                );
                let (wrong, answers) =
                    (executor.traces().dissent(), executor.traces().answers(None));
                let is_noisy = wrong >= seen.times + NOISY && !is_intermittent;
                // Where the model stands, the audit of dissent has judged that trace already.
                (!(is_noisy && stands))
                    .then(|| reproduce(requirement, executor, model, trace, seen))
                    .filter(|(_, fresh)| {
                        !is_noisy || fresh.exceeds(Count { times: wrong, tries: answers })
                    })
                    .map(|(trace, fresh)| (trace, reported(fresh)))
            } else {
                None
            };
            let names = (&interface.inputs, &interface.outputs.lock().clone());
            let mut result = requirement.result(names, violation.as_ref().map(|found| &found.0));
            if let Some((trace, count)) = &violation {
                conclusion.findings.push(violation_finding(requirement, trace, *count, executor));
            } else if let Some(doubt) = doubt {
                result = PropertyResult { holds: false, warning: Some(doubt.to_owned()), ..result };
            }
            conclusion.properties.push(result);
        }
    }
}

/// Makes sure that the system follows the hypothesis on a word, or returns where it does not.
fn establish(
    executor: &mut Executor,
    hypothesis: &Automaton,
    word: &[Input],
) -> Result<Option<Word>, Stop> {
    let shortest = if executor.interface().sort == Sort::Stepwise { word.len() } else { 0 };
    for prefix in (shortest..=word.len()).map(|length| word[..length].to_vec()) {
        if let Some(failed) =
            first_failure(executor, Purpose::Proving, hypothesis, [prefix.clone()])?
        {
            return Ok(Some(failed));
        }
        executor.ask(Purpose::Reporting, &[Query { word: prefix, ..Query::default() }])?;
    }
    Ok(None)
}

fn violation_finding(
    requirement: &Requirement,
    trace: &Trace,
    count: Count,
    executor: &Executor,
) -> Finding {
    let last = trace.outputs.last().copied().filter(|output| output.is_definite());
    Finding {
        output: last.map(|output| executor.interface().outputs.name(output)),
        property: Some(requirement.to_string()),
        ..Finding::new(FindingKind::Violation, &trace.word, count, executor)
    }
}

/// The shortest trace that was seen to break a property, and how rare such traces were.
fn seen_violation(requirement: &Requirement, executor: &Executor) -> Option<(Trace, Count)> {
    let (traces, Interface { inputs, outputs, .. }) = (executor.traces(), executor.interface());
    let names = (inputs, &*outputs.lock());
    let strays = traces.strays().iter().filter_map(|stray| requirement.broken_by(stray, names));
    let strays: Vec<Trace> = strays.collect();
    let usual = requirement.broken_in(traces.tree(), names);
    let shortest = usual.iter().chain(&strays).min_by_key(|trace| trace.word.len())?;
    let times = strays.len() as u64;
    let tries = if usual.is_some() { times } else { traces.answers(shortest.word.last().copied()) };
    Some((shortest.clone(), Count { times: times.max(1), tries: tries.max(1) }))
}

/// A shorter trace that breaks the property, if one is found, and its count in fresh runs.
fn reproduce(
    requirement: &Requirement,
    executor: &mut Executor,
    model: Option<&Automaton>,
    trace: Trace,
    seen: Count,
) -> (Trace, Count) {
    let (interface, guide) = (executor.interface().clone(), model.map(Guide::new));
    let (word, shortest) = (trace.word.clone(), std::cell::RefCell::new(trace));
    let shown_by = |run: Run| {
        let reply = run.reply?;
        let first = if interface.kind == Kind::Mealy { Output::NONE } else { reply.first };
        let word = run.word[..run.word.len().min(reply.outputs.len())].to_vec();
        let trace = Trace { outputs: [&[first][..], &reply.outputs].concat(), word };
        let broken = requirement.broken_by(&trace, (&interface.inputs, &interface.outputs.lock()));
        let broken = broken.filter(|_| interface.sort == Sort::Stepwise)?;
        if broken.word.len() < shortest.borrow().word.len() {
            shortest.replace(broken.clone());
        }
        Some(broken.word)
    };
    let subject = Subject { word, rate: seen.rate(), at_reset: false, shown_by };
    let (_, count) = subject.reproduce(executor, guide.as_ref());
    (shortest.into_inner(), count)
}
