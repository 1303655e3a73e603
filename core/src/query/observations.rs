//! The cache through which every learner and tester reaches the system.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ledger::{Doubt, Ledger};
use super::wire::Wire;
use super::{
    Cost, Interface, Journal, Limit, Limits, Monitor, Node, Observation, Phase, Repair, Request,
    Sort, Stop, System, Tree, inquiry, verify,
};
use crate::automata::{Id, Input, Kind, Output, Word};

/// The longest chain of walks on a system that has never failed.
const LONGEST_CHAIN: u64 = 100;
/// The shortest, however noisy the system is.
const SHORTEST_CHAIN: u64 = 8;

/// A hypothesis with this much backing is not given up for an answer that has come only once.
const STRONG_BACKING: u64 = 2000;
/// An answer that accounts for so many states is asked again.
const HEAVY_RELIANCE: u32 = 3;

/// The most requests in a batch, for each of several instances. Their queue evens out long words.
const LONGEST_QUEUE: u64 = 16;
/// The backing, for each instance, that lengthens its queue by one test. What waits behind a
/// failing test is wasted, so queues start short.
const BACKING_A_PLACE: u64 = 25;

/// A word to run from a known place.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Where it starts: the root, or any word in the tree, such as where an instance stands.
    pub from: Node,
    /// The inputs after that.
    pub word: Word,
    /// Outputs for the first inputs. The query ends at one that is contradicted.
    pub expected: Vec<Output>,
    /// Whether the output of every input is wanted, or only of the last. On a whole-word system
    /// that takes a request for each prefix.
    pub every_output: bool,
}

/// A query that has left the tree: the request that takes it further, and where that starts.
struct Gap {
    start: Node,
    request: Request,
}

/// Everything that the system has answered, and the way to ask for more.
///
/// Nothing is sent until a query leaves the tree, and there is no reset when an instance stands on
/// a prefix of the query. Faults are retried and never recorded. Answers are trusted until two
/// conflict; from then on, an answer that nobody expected must come twice.
pub struct Observations<'a> {
    ledger: Ledger<'a>,
    wire: Wire<'a>,
    /// Where each instance stands.
    positions: Vec<Option<Node>>,
    cache: bool,
    /// How many states each of some answers accounts for.
    reliance: FxHashMap<Node, u32>,
    membership_queries: u64,
    on_state: Option<OnState<'a>>,
}

/// Takes the word that leads to a new state, and the number of states so far.
type OnState<'a> = &'a dyn Fn(&[Input], usize);

impl<'a> Observations<'a> {
    /// An empty cache in front of a system.
    pub fn new(system: &'a mut dyn System) -> Self {
        Self {
            ledger: Ledger::new(system.interface().clone()),
            positions: vec![None; system.instances()],
            wire: Wire::new(system),
            cache: true,
            reliance: FxHashMap::default(),
            membership_queries: 0,
            on_state: None,
        }
    }

    /// Reports to `monitor`, and stops at `limits`.
    pub fn watched(mut self, monitor: Arc<Monitor>, limits: Limits) -> Self {
        (self.wire.meter.monitor, self.wire.meter.limits) = (monitor, limits);
        self
    }

    /// Starts from what a journal holds, and adds to it.
    pub fn journaled(mut self, journal: &'a mut dyn Journal, tree: Tree, backing: Cost) -> Self {
        self.ledger.resume(journal, tree);
        self.wire.meter.backing = backing;
        self
    }

    /// Calls `on_state` with the arguments of [`Self::found_state`].
    pub fn reporting(mut self, on_state: OnState<'a>) -> Self {
        self.on_state = Some(on_state);
        self
    }

    /// Forgets each answer at the next query, so that every query is sent and counted.
    pub fn uncached(mut self) -> Self {
        self.cache = false;
        self
    }

    /// What is known of the system.
    pub fn interface(&self) -> &Interface {
        &self.wire.interface
    }

    /// The answers so far.
    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.ledger.tree
    }

    /// Whether answers are kept from one query to the next.
    pub fn is_cached(&self) -> bool {
        self.cache
    }

    /// Where each instance stands, if that is known. Going on from there needs no reset.
    pub fn positions(&self) -> &[Option<Node>] {
        &self.positions
    }

    /// How many queries are worth asking at once.
    pub fn batch_size(&self) -> usize {
        let width = self.wire.system.batch_size().max(1);
        let queue = self.backing().total() / (BACKING_A_PLACE * width as u64);
        width * queue.clamp(1, self.longest_queue()) as usize
    }

    fn longest_queue(&self) -> u64 {
        match self.wire.system.instances() {
            ..=1 => 1,
            _ => LONGEST_QUEUE,
        }
    }

    /// The length past which a reset is better than going on. After a fault or a wrong answer the
    /// whole chain is replayed, and that should usually succeed.
    pub fn chain_limit(&self) -> usize {
        if self.interface().sort == Sort::WholeWord || !self.cache {
            return 0;
        }
        let mishaps = self.ledger.conflicts + self.wire.retries;
        let calm = self.cost().inputs.checked_div(4 * mishaps);
        calm.unwrap_or(LONGEST_CHAIN).clamp(SHORTEST_CHAIN, LONGEST_CHAIN) as usize
    }

    /// What has reached the system.
    pub fn cost(&self) -> Cost {
        self.wire.meter.cost
    }

    /// The cost of the tests since the last counterexample, in this run and the one it resumes.
    pub fn backing(&self) -> Cost {
        self.wire.meter.backing
    }

    /// How many requests were sent again after a fault.
    pub fn retries(&self) -> u64 {
        self.wire.retries
    }

    /// The cause of the last of those.
    pub fn last_fault(&self) -> Option<&str> {
        self.wire.last_fault.as_deref()
    }

    /// The words whose answers conflicted, and how each was settled.
    pub fn repairs(&self) -> &[Repair] {
        &self.ledger.repairs
    }

    /// The distinct words asked in [`Phase::Learning`]; all of them if there is no cache.
    pub fn membership_queries(&self) -> u64 {
        self.membership_queries
    }

    /// Says what the following queries are for.
    pub fn set_phase(&mut self, phase: Phase) {
        self.wire.meter.monitor.set_phase(phase);
    }

    /// Starts the [backing](Self::backing) anew, for a test has failed.
    pub fn refute(&mut self) {
        self.wire.meter.backing = Cost::default();
    }

    /// Reports the states found so far, and fails if they are too many.
    pub fn found_states(&self, states: usize) -> Result<(), Stop> {
        self.wire.meter.monitor.set_states(states);
        match self.wire.meter.limits.states {
            Some(most) if states > most => Err(Stop::Limit(Limit::States)),
            _ => Ok(()),
        }
    }

    /// Like [`Self::found_states`], with the node of the newest. It is for a learner that may find
    /// states without end before it offers a hypothesis.
    pub fn found_state(&self, node: Node, states: usize) -> Result<(), Stop> {
        if let Some(on_state) = self.on_state {
            on_state(&self.tree().word(node), states);
        }
        self.found_states(states)
    }

    /// Fails if the run was cancelled or is out of time. Long computations call it now and then.
    #[inline]
    pub fn check_time(&self) -> Result<(), Stop> {
        self.wire.meter.check_time()
    }

    /// A membership query: the output at the end of a word.
    pub fn member(&mut self, word: &[Input]) -> Result<Output, Stop> {
        Ok(self.members(vec![word.to_vec()])?[0])
    }

    /// A batch of membership queries.
    pub fn members(&mut self, words: Vec<Word>) -> Result<Vec<Output>, Stop> {
        if !self.cache {
            if self.phase() == Phase::Learning {
                self.membership_queries += words.len() as u64;
            }
            return self.wire.insist_all(words, |reply| reply.last());
        }
        let mut order: Vec<usize> = (0..words.len()).collect();
        if self.interface().sort == Sort::Stepwise {
            // In this order a word follows its prefixes, and so saves their reset.
            order.sort_by_key(|&i| &words[i]);
        }
        let mut words = words;
        let query = |&i: &usize| Query { word: std::mem::take(&mut words[i]), ..Query::default() };
        let batch: Vec<Query> = order.iter().map(query).collect();
        let mut outputs = vec![Output::NONE; batch.len()];
        for (i, node) in order.into_iter().zip(self.ask(&batch)?) {
            outputs[i] = self.ledger.tree.output(node);
        }
        Ok(outputs)
    }

    /// Answers queries, and returns the node at which each ended.
    pub fn ask(&mut self, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        let ends = self.answer_all(batch, false)?;
        if self.phase() == Phase::Learning {
            let fresh = ends.iter().filter(|&&node| self.ledger.tree.mark_asked(node));
            self.membership_queries += fresh.count() as u64;
        }
        Ok(ends)
    }

    fn answer_all(&mut self, batch: &[Query], confirming: bool) -> Result<Vec<Node>, Stop> {
        if !self.cache {
            self.ledger.clear();
            self.positions.fill(None);
        }
        let first_new = Node::new(self.ledger.tree.len());
        let ends = self.answer(batch, confirming);
        // What was answered is kept, however the batch ended.
        self.ledger.flush(self.wire.meter.backing)?;
        let ends = ends?;
        if self.ledger.revised.take().is_some_and(|node| node < first_new) {
            return Err(Stop::Revised);
        }
        Ok(ends)
    }

    /// Like [`Self::ask`], but each wanted output that is not an expected one has come twice, or
    /// more often if the system has been noisy.
    pub fn confirm(&mut self, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        self.answer_all(batch, true)
    }

    /// Says that a learner adds a state because of a node's output. To explain one wrong answer
    /// takes a state for each input of its word, so an answer that keeps adding them is confirmed.
    pub fn rely_on(&mut self, node: Node) -> Result<(), Stop> {
        let states = self.reliance.entry(node).or_default();
        *states += 1;
        if *states >= HEAVY_RELIANCE && self.cache {
            let word = self.tree().word(node);
            self.answer_all(&[Query { word, ..Query::default() }], true)?;
        }
        Ok(())
    }

    /// Sends a node's word again from a reset, and counts the answers like any others.
    pub fn replay(&mut self, node: Node) -> Result<(), Stop> {
        self.fill(vec![self.gap(None, node, &[], &[])])?;
        (self.ledger.revised.take()).map_or(Ok(()), |_| Err(Stop::Revised))
    }

    /// Replays a sample of the tree, to see that answers from a journal are of the same system.
    pub fn verify(&mut self) -> Result<(), Stop> {
        self.positions.fill(None);
        verify::verify(&self.ledger.tree, &mut self.wire)
    }

    /// Replays the nodes' words on a restarted system, and fails if their answers were due to what
    /// the usual reset leaves behind. Returns false if there is no way to restart it.
    pub fn audit_reset(&mut self, ends: &[Node]) -> Result<bool, Stop> {
        self.positions.fill(None);
        verify::audit_reset(&self.ledger.tree, ends, &mut self.wire)
    }

    fn phase(&self) -> Phase {
        self.wire.meter.monitor.phase()
    }

    /// Follows each query through the tree, fills the gaps, and follows it again. Faults, conflicts
    /// and answers that must come twice all just leave a gap for the next turn.
    fn answer(&mut self, batch: &[Query], confirming: bool) -> Result<Vec<Node>, Stop> {
        let mut ends = vec![Node::ROOT; batch.len()];
        let mut pending: Vec<usize> = (0..batch.len()).rev().collect();
        let most = self.wire.system.batch_size().max(1) * self.longest_queue() as usize;
        while !pending.is_empty() {
            let mut gaps: Vec<Gap> = Vec::new();
            let mut waiting = Vec::new();
            let needed = self.sightings_needed(confirming);
            while gaps.len() < most
                && let Some(i) = pending.pop()
            {
                match self.follow(&batch[i], &gaps, needed) {
                    Ok(end) => ends[i] = end,
                    Err(gap) => {
                        waiting.push(i);
                        let same =
                            |other: &Gap| other.start == gap.start && other.request == gap.request;
                        if !gaps.iter().any(same) {
                            gaps.push(gap);
                        }
                    }
                }
            }
            pending.extend(waiting.into_iter().rev());
            if !gaps.is_empty() {
                self.fill(gaps)?;
            }
        }
        Ok(ends)
    }

    /// The end of a query, or the first gap on its way. `planned` gaps have taken their instances.
    fn follow(&mut self, query: &Query, planned: &[Gap], needed: u32) -> Result<Node, Gap> {
        let whole_word = self.interface().sort == Sort::WholeWord;
        let mut node = query.from;
        if query.word.is_empty()
            && self.interface().kind != Kind::Mealy
            && !self.trusts(node, None, needed)
        {
            return Err(self.gap(None, node, &[], &[]));
        }
        for (i, &input) in query.word.iter().enumerate() {
            let wanted = query.every_output || i + 1 == query.word.len();
            let expected = query.expected.get(i).copied().filter(|_| wanted);
            let child = self.ledger.tree.child(node, input).or_else(|| self.imply(node, input));
            match child {
                Some(child) if !wanted || self.trusts(child, expected, needed) => node = child,
                Some(child) if whole_word => return Err(self.gap(None, child, &[], &[])),
                _ => {
                    let instance = self.nearest_instance(node, planned);
                    let expected = query.expected.get(i..).filter(|_| query.every_output);
                    return Err(self.gap(
                        instance,
                        node,
                        &query.word[i..],
                        expected.unwrap_or(&[]),
                    ));
                }
            }
            if expected.is_some_and(|e| e.contradicts(self.ledger.tree.output(node))) {
                break;
            }
        }
        Ok(node)
    }

    /// Adds a child that needs no request: one behind a final output, or one that a whole-word
    /// system has yet to answer.
    fn imply(&mut self, parent: Node, input: Input) -> Option<Node> {
        let output = match self.interface().sort {
            Sort::WholeWord => Output::NONE,
            Sort::Stepwise if self.ledger.is_final(parent) => self.ledger.tree.output(parent),
            Sort::Stepwise => return None,
        };
        Some(self.ledger.record(Observation { edge: Some((parent, input)), output }))
    }

    /// How often an answer that nobody expected must come.
    fn sightings_needed(&self, confirming: bool) -> u32 {
        let (noisy, testing) = (self.ledger.conflicts > 0, self.phase() == Phase::Testing);
        let backed = self.cache && self.backing().total() > STRONG_BACKING;
        match confirming || testing && (noisy || backed) {
            true => self.ledger.steady(),
            false => 1 + u32::from(noisy),
        }
    }

    fn trusts(&self, node: Node, expected: Option<Output>, needed: u32) -> bool {
        let (ledger, output) = (&self.ledger, self.tree().output(node));
        if needed == 1 || output == Output::NONE {
            return output != Output::NONE;
        }
        let implied = (ledger.tree.parent(node)).is_some_and(|(up, _)| ledger.is_final(up));
        let foreseen = expected.is_some_and(|e| e.is_definite() && !e.contradicts(output));
        implied
            || ledger.is_settled(node)
                && (foreseen || u32::from(ledger.tree.sightings(node)) >= needed)
    }

    /// The free instance that stands closest above a node.
    fn nearest_instance(&self, node: Node, planned: &[Gap]) -> Option<usize> {
        let free = |i| planned.iter().all(|gap: &Gap| gap.request.resume != Some(i));
        let at =
            |node| (0..self.positions.len()).find(|&i| self.positions[i] == Some(node) && free(i));
        self.ledger.tree.path(node).chain([Node::ROOT]).find_map(at)
    }

    /// The request that takes an instance, or any after a reset, to `node` and on through `rest`.
    fn gap(&self, resume: Option<usize>, node: Node, rest: &[Input], expected: &[Output]) -> Gap {
        let start = resume.and_then(|i| self.positions[i]).unwrap_or(Node::ROOT);
        let mut request = Request {
            resume,
            word: self.ledger.tree.word_between(start, node),
            ..Request::default()
        };
        if self.interface().sort == Sort::Stepwise {
            let known = self.ledger.tree.path(node).take(request.word.len());
            request.expected.extend(known.map(|node| self.ledger.tree.output(node)));
            request.expected.reverse();
            request.expected.extend(expected);
        }
        request.word.extend(rest);
        Gap { start, request }
    }

    /// Sends the requests, enters each reply as it comes, and looks into what is doubtful.
    fn fill(&mut self, mut gaps: Vec<Gap>) -> Result<(), Stop> {
        let most = self.wire.meter.limits.observations.unwrap_or(usize::MAX);
        if self.tree().len() > most.min(u32::MAX as usize / 2) {
            return Err(Stop::Limit(Limit::Observations));
        }
        // With the longest words first, the instances finish together.
        gaps.sort_by_key(|gap| (gap.request.resume.is_none(), Reverse(gap.request.word.len())));
        let (starts, requests): (Vec<_>, Vec<_>) =
            gaps.into_iter().map(|gap| (gap.start, gap.request)).unzip();
        self.wire.send(&requests, |place, reply, backing| {
            if reply.instance >= self.positions.len() {
                self.positions.resize(reply.instance + 1, None);
            }
            let position = &mut self.positions[reply.instance];
            let before = position.take();
            if reply.fault.is_none() {
                *position = (self.ledger).enter(starts[place], &requests[place], &reply, before);
            }
            self.ledger.flush(backing).map(|()| true)
        })?;
        while let Some(doubt) = self.ledger.doubts.pop() {
            if self.positions.len() > 1 || !matches!(doubt, Doubt::Conflict(_)) {
                self.positions.fill(None);
                inquiry::settle(doubt, &mut self.wire, &mut self.ledger)?;
                self.ledger.flush(self.wire.meter.backing)?;
            }
        }
        Ok(())
    }
}
