//! Tells an intermittent answer from noise. Noise is spread over all transitions, so the dissent on
//! each is held against that on the rest, and asked for again until the two can be told apart.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::audits::{retest, sightings};
use super::reproduce::{Run, Subject, reported};
use super::{Conclusion, Finding, FindingKind, incidents};
use crate::automata::{Id, Input, Output, State, Word};
use crate::conformance::Guide;
use crate::query::noise::{Count, Judgement};
use crate::query::{Cause, Diagnosis, Executor, Stop, diagnose};
use crate::sul::{IncidentKind, Sort};
use crate::traces::{Node, Occurrence};

/// The fewest tries for one place in a round, and the most in all.
const FEWEST_TRIES: u64 = 10;
const MOST_TRIES: u64 = 3000;
/// So many answers without a wrong one show that a system is quiet.
const QUIET: u64 = 5000;

/// Where dissent may gather: on an input in one state or in all of them, or on the reset.
type Place = (Option<State>, Option<Input>);

/// Runs of one word that did not get the tree's answer.
#[derive(Clone)]
struct Sighting {
    word: Word,
    times: u64,
    answer: Odd,
}

#[derive(Clone)]
enum Odd {
    /// Another output, which `was_first` to come and has been outvoted, or came later.
    Output { node: Node, output: Output, was_first: bool },
    /// A kill, a hang or a fault.
    Incident(Occurrence),
}

/// The dissent in one place, and what it amounts to.
struct Case {
    place: Place,
    sightings: Vec<Sighting>,
    count: Count,
    judgement: Judgement,
}

/// The audit of a run's dissent.
#[derive(Default)]
pub(super) struct Dissent {
    /// How often each place has been asked again.
    tries: IndexMap<Place, u64>,
    /// The findings, once the audit has come to its end.
    findings: Option<Vec<Finding>>,
    warnings: Vec<String>,
}

impl Dissent {
    /// Asks until no place is in doubt. Returns a counterexample if one turns up on the way.
    pub fn audit(&mut self, executor: &mut Executor, guide: &Guide) -> Result<Option<Word>, Stop> {
        self.findings = None;
        let cases = loop {
            let cases = self.cases(executor, guide);
            let open = cases.iter().filter(|case| case.judgement == Judgement::AskAgain);
            let words: Vec<Word> =
                open.flat_map(|case| self.more_tries(case, executor, guide)).collect();
            if words.is_empty() {
                break cases;
            } else if let Some(word) = retest(executor, guide, words, false)? {
                return Ok(Some(word));
            }
        };
        let cases: Vec<_> =
            cases.into_iter().filter(|c| c.judgement == Judgement::Intermittent).collect();
        self.warnings = first_uses(executor, guide, &cases)?.into_iter().collect();
        self.findings = Some(findings(executor, guide, &cases, true)?);
        Ok(None)
    }

    /// Adds the findings to a conclusion. If the audit was cut off, they are what is known so far.
    pub fn report(&mut self, executor: &mut Executor, guide: &Guide, conclusion: &mut Conclusion) {
        conclusion.warnings.append(&mut self.warnings);
        let so_far = || {
            let cases = self.cases(executor, guide).into_iter().filter(|case| case.count.times > 1);
            let (found, other): (Vec<_>, Vec<_>) =
                cases.partition(|case| case.judgement == Judgement::Intermittent);
            conclusion.is_undecided =
                other.iter().any(|case| case.judgement == Judgement::AskAgain);
            findings(executor, guide, &found, false).unwrap_or_default()
        };
        let found = self.findings.clone().unwrap_or_else(so_far);
        conclusion.findings.extend(found);
    }

    /// Judges every place that has dissent. What is intermittent is no part of the others' background.
    fn cases(&self, executor: &Executor, guide: &Guide) -> Vec<Case> {
        let mut all = dissent(executor);
        if all.is_empty() {
            return Vec::new();
        }
        let mut seen = sightings(executor, guide);
        // The tree lacks the answers before a failure, and long words would seem to fail more.
        for sighting in all.iter().filter(|sighting| matches!(sighting.answer, Odd::Incident(_))) {
            let mut state = State::INITIAL;
            for &a in &sighting.word[..sighting.word.len().saturating_sub(1)] {
                seen[guide.machine.transition(state, a)].0 += 1;
                state = guide.machine.target(state, a);
            }
        }
        let visits = |place: Place| match place {
            (Some(q), Some(a)) => seen[guide.machine.transition(q, a)].0,
            (None, Some(a)) => {
                guide.machine.states().map(|q| seen[guide.machine.transition(q, a)].0).sum()
            }
            (_, None) => executor.tree().sightings(Node::ROOT),
        };
        let sum = |sightings: &[Sighting]| sightings.iter().map(|s| s.times).sum::<u64>();
        let answered = seen.iter().map(|seen| seen.0).sum::<u64>() + visits((None, None));
        let mut background = Count { times: sum(&all), tries: answered + sum(&all) };
        let mut found = Vec::new();
        loop {
            let mut cases = Vec::new();
            for (place, sightings) in gather(&all, guide) {
                let count =
                    Count { times: sum(&sightings), tries: visits(place) + sum(&sightings) };
                let judgement = self.judge(place, count, background - count);
                cases.push(Case { place, sightings, count, judgement });
            }
            let Some(i) = cases.iter().position(|case| case.judgement == Judgement::Intermittent)
            else {
                found.extend(cases);
                return found;
            };
            let case = cases.swap_remove(i);
            all.retain(|one| case.sightings.iter().all(|other| other.word != one.word));
            background = background - case.count;
            found.push(case);
        }
    }

    fn judge(&self, place: Place, count: Count, rest: Count) -> Judgement {
        let is_over = self.tries.get(&place) >= Some(&MOST_TRIES);
        // Where nothing else ever goes wrong, there is no noise to blame.
        let is_alone = place.0.is_some() && count.times > 1 && rest.times == 0;
        match count.judge(rest) {
            Judgement::Intermittent => Judgement::Intermittent,
            Judgement::AskAgain if !is_over => Judgement::AskAgain,
            _ if !is_alone => Judgement::Noise,
            _ if is_over || rest.tries >= QUIET => Judgement::Intermittent,
            _ => Judgement::AskAgain,
        }
    }

    /// The words for another round of tries, which adds half to those so far.
    fn more_tries(&mut self, case: &Case, executor: &Executor, guide: &Guide) -> Vec<Word> {
        let done = self.tries.entry(case.place).or_default();
        let round = *done..*done + FEWEST_TRIES.max(*done / 2);
        *done = round.end;
        let word = |i: u64| {
            let word = &case.sightings[i as usize % case.sightings.len()].word;
            // The cause may lie further back than the transition, so every second word keeps two
            // inputs, every fourth four, and so on.
            let kept = 1 << (i / case.sightings.len() as u64 + 1).trailing_zeros();
            let word = guide.shortcuts().keeping(word, kept);
            // One more input makes the background grow along with the place.
            let longer =
                [&word[..], &[Input::new(i as usize % guide.machine.input_count())]].concat();
            match executor.interface().sort {
                _ if executor.traces().is_final(guide.hypothesis.answer(&longer)) => vec![word],
                Sort::Stepwise => vec![longer],
                Sort::WholeWord => vec![word, longer],
            }
        };
        round.flat_map(word).collect()
    }
}

/// Every run that did not get the tree's answer. A crash needs no test, and is left out.
fn dissent(executor: &Executor) -> Vec<Sighting> {
    let (traces, tree) = (executor.traces(), executor.tree());
    let mut all = Vec::new();
    let incidents: FxHashSet<_> =
        traces.occurrences().iter().map(|o| (&o.word, o.output)).collect();
    for (&node, dispute) in traces.disputes() {
        let word = tree.word(node);
        for &(output, times) in dispute.votes.votes() {
            if output != tree.output(node) && !incidents.contains(&(&word, output)) {
                let was_first = dispute.first == output;
                let answer = Odd::Output { node, output, was_first };
                all.push(Sighting { word: word.clone(), times, answer });
            }
        }
    }
    for occurrence in traces.occurrences() {
        let is_dissent = match occurrence.incident.kind {
            IncidentKind::Crash => false,
            IncidentKind::Fault => true,
            _ if occurrence.output == Output::NONE => false,
            _ => executor.traces().answer(&occurrence.word) != occurrence.output,
        };
        let answer = Odd::Incident(occurrence.clone());
        all.extend(is_dissent.then(|| Sighting {
            word: occurrence.word.clone(),
            times: 1,
            answer,
        }));
    }
    all
}

/// The sightings by transition, and then by input wherever those of one input lie in several states.
fn gather(all: &[Sighting], guide: &Guide) -> IndexMap<Place, Vec<Sighting>> {
    let mut places = IndexMap::<Place, Vec<Sighting>>::new();
    for sighting in all {
        let (state, input) = guide.last_transition(&sighting.word).unzip();
        places.entry((state, input)).or_default().push(sighting.clone());
    }
    for a in guide.machine.inputs() {
        let own: Vec<_> = places.iter().filter(|place| place.0.1 == Some(a)).map(|p| p.1).collect();
        if own.len() > 1 {
            places.insert((None, Some(a)), own.into_iter().flatten().cloned().collect());
        }
    }
    places
}

/// A finding for each input and its rare answer. If told to `diagnose`, it fails where something
/// other than chance decides the answer.
fn findings(
    executor: &mut Executor,
    guide: &Guide,
    cases: &[Case],
    diagnose: bool,
) -> Result<Vec<Finding>, Stop> {
    let mut findings: Vec<Finding> = Vec::new();
    for case in cases {
        // Some of a place's dissent is noise like that elsewhere, so its commonest answer stands for it.
        let key = |sighting: &Sighting| match &sighting.answer {
            Odd::Output { output, .. } => (None, *output),
            Odd::Incident(occurrence) => (Some(occurrence.incident.kind), occurrence.output),
        };
        let alike = |one| case.sightings.iter().filter(move |&other| key(other) == one);
        let weight = |&one: &&Sighting| {
            (
                alike(key(one)).map(|other| other.times).sum::<u64>(),
                std::cmp::Reverse(one.word.len()),
            )
        };
        let Some(sighting) = case.sightings.iter().max_by_key(weight) else { continue };
        let finding = match &sighting.answer {
            Odd::Incident(occurrence) => {
                incidents::reproduce(executor, Some(guide), occurrence, case.count.rate()).0
            }
            &Odd::Output { node, output, .. } => {
                if diagnose {
                    diagnose::dependence(&mut executor.dispatcher, node)?;
                }
                let (finding, fresh) = reproduce(executor, guide, &sighting.word, case.count);
                if diagnose && fresh.times == 0 && has_ceased(executor, guide, case, fresh) {
                    return Err(diagnose::change(
                        &mut executor.dispatcher,
                        node,
                        (output, sighting.times),
                    )?
                    .into());
                }
                Finding { output: Some(executor.interface().outputs.name(output)), ..finding }
            }
        };
        let is_same = |other: &&mut Finding| {
            (other.kind, other.word.last(), &other.output)
                == (finding.kind, finding.word.last(), &finding.output)
        };
        match findings.iter_mut().find(is_same) {
            Some(other) if other.word.len() > finding.word.len() => *other = finding,
            Some(_) => {}
            None => findings.push(finding),
        }
    }
    Ok(findings)
}

/// Whether a place's odd answers were all the first to their words, and came early in the run.
/// Nodes are numbered as they are added, so their order is that of time.
fn has_ceased(executor: &Executor, guide: &Guide, case: &Case, fresh: Count) -> bool {
    let first = |sighting: &Sighting| match sighting.answer {
        Odd::Output { node, was_first: true, .. } => Some(node),
        _ => None,
    };
    let odd: Vec<Node> = case.sightings.iter().filter_map(first).collect();
    let (tree, last) = (executor.tree(), odd.iter().max().copied());
    let states = tree.fold(&guide.machine);
    let is_here = |&(parent, a, node): &(Node, Input, Node)| {
        let (state, input) = case.place;
        input == Some(a)
            && state.is_none_or(|q| q == states[parent.index()])
            && tree.sightings(node) > 0
    };
    let nodes: Vec<Node> = tree.edges(0).filter(is_here).map(|edge| edge.2).collect();
    let early = nodes.partition_point(|&node| Some(node) <= last) as u64;
    let late = Count { times: 0, tries: nodes.len() as u64 - early };
    Count { times: odd.len() as u64, tries: early.max(odd.len() as u64) }.exceeds(late + fresh)
}

/// The finding for a word whose last answer is sometimes not the model's, and its count in fresh runs.
fn reproduce(
    executor: &mut Executor,
    guide: &Guide,
    word: &[Input],
    seen: Count,
) -> (Finding, Count) {
    let shown_by = |run: Run| {
        let reply = run.reply.filter(|reply| reply.incident.is_none())?;
        let usual = guide.hypothesis.trace(run.word);
        let outputs = if reply.outputs.is_empty() { vec![reply.first] } else { reply.outputs };
        let agree =
            outputs.iter().rev().skip(1).eq(usual.iter().rev().skip(1).take(outputs.len() - 1));
        let is_odd = outputs.last() != Some(&guide.hypothesis.answer(run.word));
        (is_odd && agree && run.word.last() == word.last()).then(|| run.word.to_vec())
    };
    let subject = Subject { word: word.to_vec(), rate: seen.rate(), at_reset: false, shown_by };
    let (word, count) = subject.reproduce(executor, Some(guide));
    let usual = Some(executor.interface().outputs.name(guide.hypothesis.answer(&word)));
    (
        Finding {
            usual,
            ..Finding::new(FindingKind::Intermittent, &word, reported(count), executor)
        },
        count,
    )
}

/// Fails if dissent gathers on the very first use of the inputs: only that meets a system on which
/// nothing was left behind. A single such answer on a quiet system gets a warning.
fn first_uses(
    executor: &mut Executor,
    guide: &Guide,
    cases: &[Case],
) -> Result<Option<String>, Stop> {
    let (traces, tree) = (executor.traces(), executor.tree());
    let firsts: Vec<_> = traces.first_answers().collect();
    let is_explained =
        |node| cases.iter().any(|case| case.place.1 == tree.parent(node).map(|p| p.1));
    let is_odd = |&&(node, output): &&(Node, Output)| {
        !is_explained(node) && guide.hypothesis.answer(&tree.word(node)).contradicts(output)
    };
    let odd: Vec<(Node, Output)> = firsts.iter().filter(is_odd).copied().collect();
    let Some(&(node, output)) = odd.iter().min() else {
        return Ok(None);
    };
    let (interface, word) = (executor.interface().clone(), tree.word(node));
    let inputs: Word = odd.iter().filter_map(|&(node, _)| Some(tree.parent(node)?.1)).collect();
    let own = Count { times: odd.len() as u64, tries: firsts.len() as u64 };
    let rest = Count { times: traces.dissent(), tries: traces.answers(None) } - own;
    let votes = [(output, 1), (tree.output(node), tree.sightings(node))];
    if rest.times > 0 && !own.exceeds(rest) {
        return Ok(None);
    }
    diagnose::dependence(&mut executor.dispatcher, node)?;
    if odd.len() > 1 && own.exceeds(rest) {
        let cause = Cause::FirstUse(interface.inputs.spell(&inputs));
        return Err(Diagnosis::new(&interface, &word, &votes, cause).into());
    }
    Ok(Some(format!(
        "the first use of {} was answered {:?}, and never again; that is a slip of the line, or \
         state that no reset clears",
        interface.inputs.show(&inputs[..1]),
        interface.outputs.name(output)
    )))
}
