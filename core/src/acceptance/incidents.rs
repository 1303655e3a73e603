//! Crashes and hangs as findings.

use indexmap::IndexMap;

use super::reproduce::{Run, Subject, reported};
use super::{Finding, FindingKind};
use crate::automata::Output;
use crate::conformance::Guide;
use crate::query::Executor;
use crate::query::noise::Count;
use crate::sul::IncidentKind;
use crate::traces::Occurrence;

/// A finding for each way to crash and each word that hangs, by its last input. A kill or a hang
/// that a word meets only now and then is for the audit of dissent to judge.
pub(super) fn findings(executor: &mut Executor, guide: Option<&Guide>) -> Vec<Finding> {
    let mut groups = IndexMap::<_, Vec<Occurrence>>::new();
    for occurrence in executor.traces().occurrences() {
        let Occurrence { word, output, incident } = occurrence;
        let counts = match incident.kind {
            IncidentKind::Crash => true,
            IncidentKind::Fault => false,
            _ => *output == Output::NONE || executor.traces().answer(word) == *output,
        };
        if counts {
            // What the reset finds may be due to any input of the word.
            let last = word.last().copied().filter(|_| *output != Output::NONE);
            groups.entry((incident.kind, *output, last)).or_default().push(occurrence.clone());
        }
    }
    let finding = |group: Vec<Occurrence>| {
        let shortest = group.iter().min_by_key(|occurrence| occurrence.word.len())?;
        let is_answer = executor.traces().answer(&shortest.word) == shortest.output;
        let tries = match shortest.output {
            Output::NONE if shortest.incident.kind != IncidentKind::Crash => 0,
            Output::NONE => executor.cost().resets / executor.interface().inputs.len() as u64,
            _ if is_answer => 0,
            _ => executor.traces().answers(shortest.word.last().copied()),
        };
        let seen = Count { times: group.len() as u64, tries: tries + group.len() as u64 };
        let (finding, fresh) = reproduce(executor, guide, shortest, seen.rate());
        // Others kill processes too, and a reset's reply can get lost like any other.
        let is_certain = shortest.incident.kind == IncidentKind::Crash
            || shortest.output != Output::NONE && !executor.interface().kind.is_acceptor();
        (is_certain || fresh.times > 1).then_some(finding)
    };
    groups.into_values().filter_map(finding).collect()
}

/// The finding for an occurrence that has this rate, and its count in fresh runs.
pub(super) fn reproduce(
    executor: &mut Executor,
    guide: Option<&Guide>,
    occurrence: &Occurrence,
    rate: f64,
) -> (Finding, Count) {
    let Occurrence { word, output, incident } = occurrence;
    let is_alike =
        |other: &&Occurrence| (other.incident.kind, other.output) == (incident.kind, *output);
    let at_reset = *output == Output::NONE && incident.kind != IncidentKind::Fault;
    let shown_by = |run: Run| {
        let mut alike = run.occurrences.iter().filter(is_alike).map(|other| other.word.clone());
        alike.find(|other| run.word.starts_with(other) && (at_reset || other.last() == word.last()))
    };
    let (word, count) =
        Subject { word: word.clone(), rate, at_reset, shown_by }.reproduce(executor, guide);
    let kind = match incident.kind {
        IncidentKind::Crash | IncidentKind::Kill => FindingKind::Crash,
        IncidentKind::Hang => FindingKind::Hang,
        IncidentKind::Fault => FindingKind::Intermittent,
    };
    let last = executor.traces().occurrences().iter().filter(is_alike).rfind(|o| o.word == word);
    let name =
        |output: Output| output.is_definite().then(|| executor.interface().outputs.name(output));
    let usual =
        guide.map_or_else(|| executor.traces().answer(&word), |g| g.hypothesis.answer(&word));
    let finding = Finding {
        output: name(*output),
        usual: name(usual).filter(|_| usual != *output && !at_reset && count.times < count.tries),
        detail: Some(last.unwrap_or(occurrence).incident.detail.clone()),
        ..Finding::new(kind, &word, reported(count), executor)
    };
    (finding, count)
}
