//! The last questions about a hypothesis that has passed its tests. They look for answers that came
//! from noise, from a late reply, or from what a reset left behind.

use rustc_hash::FxHashSet;

use super::testing::{dear_transitions, first_failure};
use crate::automata::{Id, Input, Kind, State, Word};
use crate::conformance::{self, Guide};
use crate::query::verify::{deviation, lasting_deviation};
use crate::query::{Executor, Mode, Purpose, Query, Stop, diagnose};
use crate::sul::{Request, Sort};
use crate::traces::Node;

/// How often a check takes each transition. An answer that comes one time in ten then shows in
/// at least 92 checks of 100.
const VISITS: u64 = 25;

/// For each transition, how often it was answered, and the newest node at which it was.
pub(super) fn sightings(executor: &Executor, guide: &Guide) -> Vec<(u64, Node)> {
    let (tree, machine) = (executor.tree(), &guide.machine);
    let states = tree.fold(machine);
    let mut sightings = vec![(0, Node::ROOT); machine.len() * machine.input_count()];
    for (parent, a, node) in tree.edges(0).filter(|edge| tree.output(edge.2).is_definite()) {
        let (count, example) = &mut sightings[machine.transition(states[parent.index()], a)];
        (*count, *example) = (*count + tree.sightings(node), node);
    }
    sightings
}

/// Sends words whatever the tree holds, and returns one that fails.
pub(super) fn retest(
    executor: &mut Executor,
    guide: &Guide,
    words: Vec<Word>,
    listen: bool,
) -> Result<Option<Word>, Stop> {
    let purpose = if listen { Purpose::Proving } else { Purpose::Testing };
    let request = |word: &Word| Request {
        expected: guide.hypothesis.trace(word),
        listen,
        ..Request::afresh(word.clone())
    };
    for batch in words.chunks(executor.batch_size()) {
        executor.repeat(purpose, batch.iter().map(request).collect())?;
        if let Some(word) = first_failure(executor, purpose, guide.hypothesis, batch.to_vec())? {
            return Ok(Some(word));
        }
    }
    Ok(None)
}

/// Takes each transition until it has been answered [`VISITS`] times.
pub(super) fn visit(executor: &mut Executor, guide: &Guide) -> Result<Option<Word>, Stop> {
    let due = sightings(executor, guide).into_iter().map(|seen| VISITS.saturating_sub(seen.0));
    visit_each(executor, guide, due.collect())
}

fn visit_each(
    executor: &mut Executor,
    guide: &Guide,
    mut due: Vec<u64>,
) -> Result<Option<Word>, Stop> {
    if executor.interface().sort == Sort::WholeWord || due.iter().all(|&due| due == 0) {
        return Ok(None);
    }
    let dear = dear_transitions(guide, executor);
    for ((q, a), due) in guide.transitions().zip(&mut due) {
        // Nothing is sent behind a final output.
        let is_sent =
            !executor.traces().is_final(guide.hypothesis.answer(&guide.access[q.index()]));
        *due *= u64::from(is_sent && !dear.contains(&(q, a)));
    }
    retest(executor, guide, conformance::visits(guide, due, executor.chain_limit()), false)
}

/// Asks again for each output that has been seen just once, and for the words that tell the states
/// apart. If those hold, the system has all the hypothesis's states and all its outputs.
pub(super) fn confirm(executor: &mut Executor, guide: &Guide) -> Result<Option<Word>, Stop> {
    // Answers from an earlier run may be of another version, so each transition is taken anew.
    let is_stored =
        |(_, node): (u64, Node)| u64::from(node.index() < executor.dispatcher.recorder.stored);
    let due = sightings(executor, guide).into_iter().map(is_stored).collect();
    if let Some(word) = visit_each(executor, guide, due)? {
        return Ok(Some(word));
    }
    let (tree, hypothesis) = (executor.tree(), guide.hypothesis);
    let dear = dear_transitions(guide, executor);
    // Only an output that was taken from an old model can be unseen.
    let is_total = hypothesis.kind() != Kind::Rfsa && !executor.interface().dont_care;
    let doubtful = |((q, a), (count, node))| match count {
        0 => is_total.then(|| guide.word_to(q, a)),
        1 => Some(tree.word(node)),
        _ => None,
    };
    let mut words: Vec<Word> =
        guide.transitions().zip(sightings(executor, guide)).filter_map(doubtful).collect();
    words.extend((guide.machine.kind() != Kind::Mealy).then(Word::new));
    for (q, access) in guide.machine.states().zip(&guide.access) {
        words.extend(guide.identifier(q).iter().map(|word| [&access[..], word].concat()));
    }
    // Few tests go through a crash or a hang, and what follows one costs nothing.
    for (q, a) in guide.transitions().filter(|t| dear.contains(t)) {
        words.extend(guide.machine.inputs().map(|b| [guide.word_to(q, a), vec![b]].concat()));
    }
    // In this order a word comes before its prefixes, and confirms them on its way.
    words.sort_unstable_by(|a, b| b.cmp(a));
    let query = |word: Word| {
        // A new answer that the hypothesis has foretold need not come twice.
        let known = tree.find(Node::ROOT, &word).is_some_and(|node| tree.sightings(node) > 0);
        let expected = if known { Vec::new() } else { hypothesis.trace(&word) };
        Query { word, expected, ..Query::default() }
    };
    let queries: Vec<Query> = words.into_iter().map(query).collect();
    executor.ask(Purpose::Confirming, &queries)?;
    Ok(executor.tree().disagreement(hypothesis))
}

/// The words after which the whole timeout has been waited out.
#[derive(Default)]
pub(super) struct Listened(FxHashSet<Word>);

impl Listened {
    /// Gives a late reply to each silent transition the time to show itself, which is a fault.
    pub fn listen(&mut self, executor: &mut Executor, guide: &Guide) -> Result<Option<Word>, Stop> {
        let mut words = conformance::silent_runs(guide, executor.traces().silences());
        words.retain(|word| !self.0.contains(word));
        let found = retest(executor, guide, words.clone(), true)?;
        self.0.extend(words.into_iter().filter(|_| found.is_none()));
        Ok(found)
    }
}

/// Looks for state that outlasts the reset and that no input undoes, which causes no conflict.
pub(super) fn audit_reset(executor: &mut Executor, guide: &Guide) -> Result<Option<Word>, Stop> {
    // An answer that shows such state first came after the input that left it, so a restarted
    // system is asked in the opposite order.
    let mut examples = executor.tree().examples();
    examples.reverse();
    if !replay_restarted(executor, &examples)? {
        return Ok(None);
    }
    let tests = without_idle_inputs(guide);
    if let Some(word) = first_failure(executor, Purpose::Testing, guide.hypothesis, tests.clone())?
    {
        return Ok(Some(word));
    }
    let ends = tests.iter().filter_map(|test| executor.tree().find(Node::ROOT, test));
    replay_restarted(executor, &ends.collect::<Vec<_>>())?;
    Ok(executor.tree().disagreement(guide.hypothesis))
}

/// Replays the nodes' words after a hard reset, and fails if an answer was due to what the usual
/// reset leaves behind. Returns false if there is no hard reset.
pub(crate) fn replay_restarted(executor: &mut Executor, ends: &[Node]) -> Result<bool, Stop> {
    if !executor.dispatcher.pool.harden_resets() {
        return Ok(false);
    }
    let (traces, tree) = (executor.traces(), executor.tree());
    // A crash or a hang brings a hard reset of its own, and is dear.
    let is_plain = |&end: &Node| {
        !tree.path(end).skip(1).any(|node| traces.is_final(tree.output(node)))
            && !traces.is_incident(tree.output(end))
    };
    let ends: Vec<Node> = ends.iter().copied().filter(is_plain).collect();
    let requests = ends.iter().map(|&end| Request::afresh(tree.word(end))).collect();
    // What a system does only just after it has started says nothing about one of its transitions.
    let replies = executor.dispatcher.insist(requests, Mode::Aside, |reply| reply)?;
    for (end, reply) in ends.into_iter().zip(replies) {
        let dispatcher = &mut executor.dispatcher;
        if deviation(dispatcher, end, &reply).is_none() {
            continue;
        }
        if let Some((node, _)) = lasting_deviation(dispatcher, end, |d| _ = d.pool.harden_resets())?
        {
            diagnose::dependence(dispatcher, node)?;
        }
    }
    Ok(true)
}

/// A test of each transition, without the inputs that seem to do nothing; none if there are no
/// such inputs. They may do something that is never undone, and these tests show the difference.
fn without_idle_inputs(guide: &Guide) -> Vec<Word> {
    let machine = &guide.machine;
    let live: Vec<_> = machine.states().filter(|&q| !machine.is_sink(q)).collect();
    let is_idle = |a: Input| {
        let idles =
            |&q| machine.target(q, a) == q && machine.output(q, a) == machine.output(live[0], a);
        live.iter().all(idles)
    };
    let idle: Word = machine.inputs().filter(|&a| is_idle(a)).collect();
    if idle.is_empty() {
        return Vec::new();
    }
    let tests = |(q, a): (State, Input)| {
        let identifier = guide.identifier(machine.target(q, a)).iter();
        identifier.map(move |word| [&guide.word_to(q, a)[..], word].concat())
    };
    let transitions = live.iter().flat_map(|&q| machine.inputs().map(move |a| (q, a)));
    transitions.flat_map(tests).filter(|test| !test.iter().any(|a| idle.contains(a))).collect()
}
