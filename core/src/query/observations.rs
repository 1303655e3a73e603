//! The cache through which every learner and tester reaches the system.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::noise::Tally;
use super::wire::Wire;
use super::{
    Cost, Interface, Journal, Limit, Limits, Monitor, Node, Observation, Phase, Repair, Reply,
    Request, Sort, Stop, System, Tree,
};
use crate::automata::{Id, Input, Kind, Output, Word};

/// The longest chain of walks on a system that has never failed.
const LONGEST_CHAIN: u64 = 100;
/// The shortest, however noisy the system is.
const SHORTEST_CHAIN: u64 = 8;

/// How many stored words are replayed before the rest are believed, and how far.
const VERIFIED_WORDS: usize = 20;
const VERIFIED_LENGTH: usize = 20;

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
    tree: Tree,
    wire: Wire<'a>,
    /// Where each instance stands.
    positions: Vec<Option<Node>>,
    journal: Option<&'a mut dyn Journal>,
    unjournaled: Vec<Observation>,
    cache: bool,
    wary: bool,
    tallies: FxHashMap<Node, Tally>,
    conflicts: u64,
    repairs: Vec<Repair>,
    /// The oldest node whose output was replaced during the current call.
    revised: Option<Node>,
    membership_queries: u64,
}

impl<'a> Observations<'a> {
    /// An empty cache in front of a system.
    pub fn new(system: &'a mut dyn System) -> Self {
        Self {
            tree: Tree::default(),
            positions: vec![None; system.instances()],
            wire: Wire::new(system),
            journal: None,
            unjournaled: Vec::new(),
            cache: true,
            wary: false,
            tallies: FxHashMap::default(),
            conflicts: 0,
            repairs: Vec::new(),
            revised: None,
            membership_queries: 0,
        }
    }

    /// Reports to `monitor`, and stops at `limits`.
    pub fn watched(mut self, monitor: Arc<Monitor>, limits: Limits) -> Self {
        (self.wire.monitor, self.wire.limits) = (monitor, limits);
        self
    }

    /// Starts from what a journal holds, and adds to it.
    pub fn journaled(mut self, journal: &'a mut dyn Journal, tree: Tree, backing: Cost) -> Self {
        (self.journal, self.tree, self.wire.backing) = (Some(journal), tree, backing);
        self
    }

    /// Forgets each answer at the next query, so that every query is sent and counted.
    pub fn uncached(mut self) -> Self {
        self.cache = false;
        self
    }

    /// What is known of the system.
    pub fn interface(&self) -> &Interface {
        self.wire.system.interface()
    }

    /// The answers so far.
    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.tree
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
        self.wire.system.batch_size().max(1)
    }

    /// The length past which a reset is better than going on. After a fault or a wrong answer the
    /// whole chain is replayed, and that should usually succeed.
    pub fn chain_limit(&self) -> usize {
        if self.interface().sort == Sort::WholeWord || !self.cache {
            return 0;
        }
        let calm = self
            .wire
            .cost
            .inputs
            .checked_div(4 * (self.conflicts + self.wire.retries));
        calm.unwrap_or(LONGEST_CHAIN)
            .clamp(SHORTEST_CHAIN, LONGEST_CHAIN) as usize
    }

    /// What has reached the system.
    pub fn cost(&self) -> Cost {
        self.wire.cost
    }

    /// The cost of the tests since the last counterexample, in this run and the one it resumes.
    pub fn backing(&self) -> Cost {
        self.wire.backing
    }

    /// How many requests were sent again after a fault.
    pub fn retries(&self) -> u64 {
        self.wire.retries
    }

    /// The words whose answers conflicted, and how each was settled.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    /// The distinct words asked in [`Phase::Learning`]; all of them if there is no cache.
    pub fn membership_queries(&self) -> u64 {
        self.membership_queries
    }

    /// Says what the following queries are for.
    pub fn set_phase(&mut self, phase: Phase) {
        self.wire.monitor.set_phase(phase);
    }

    /// Starts the [backing](Self::backing) anew, for a test has failed.
    pub fn refute(&mut self) {
        self.wire.backing = Cost::default();
    }

    /// Reports the states found so far, and fails if they are too many.
    pub fn found_states(&self, states: usize) -> Result<(), Stop> {
        self.wire.monitor.set_states(states);
        match self.wire.limits.states {
            Some(most) if states > most => Err(Stop::Limit(Limit::States)),
            _ => Ok(()),
        }
    }

    /// Fails if the run was cancelled or is out of time. Long computations call it now and then.
    #[inline]
    pub fn check_time(&self) -> Result<(), Stop> {
        self.wire.check_time()
    }

    /// A membership query: the output at the end of `prefix` and `suffix`.
    pub fn member(&mut self, prefix: &[Input], suffix: &[Input]) -> Result<Output, Stop> {
        Ok(self.members(vec![[prefix, suffix].concat()])?[0])
    }

    /// A batch of membership queries.
    pub fn members(&mut self, words: Vec<Word>) -> Result<Vec<Output>, Stop> {
        if !self.cache {
            return words.into_iter().map(|word| self.bypass(word)).collect();
        }
        let mut order: Vec<usize> = (0..words.len()).collect();
        if self.interface().sort == Sort::Stepwise {
            // In this order a word follows its prefixes, and so saves their reset.
            order.sort_by_key(|&i| &words[i]);
        }
        let mut words = words;
        let query = |&i: &usize| Query {
            word: std::mem::take(&mut words[i]),
            ..Query::default()
        };
        let batch: Vec<Query> = order.iter().map(query).collect();
        let mut outputs = vec![Output::NONE; batch.len()];
        for (i, node) in order.into_iter().zip(self.ask(&batch)?) {
            outputs[i] = self.tree.output(node);
        }
        Ok(outputs)
    }

    /// Answers queries, and returns the node at which each ended.
    pub fn ask(&mut self, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        if !self.cache {
            self.tree = Tree::default();
            self.positions.fill(None);
            self.tallies.clear();
        }
        let first_new = Node::new(self.tree.len());
        let ends = self.answer(batch);
        // What was answered is kept, however the batch ended.
        self.flush()?;
        let ends = ends?;
        if self.revised.take().is_some_and(|node| node < first_new) {
            return Err(Stop::Revised);
        }
        if self.wire.monitor.phase() == Phase::Learning {
            let fresh = ends
                .iter()
                .filter(|&&node| self.tree.mark_asked(node))
                .count();
            self.membership_queries += fresh as u64;
        }
        Ok(ends)
    }

    /// Like [`Self::ask`], but each wanted output that is not an expected one has come twice.
    pub fn confirm(&mut self, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        let wary = std::mem::replace(&mut self.wary, true);
        let ends = self.ask(batch);
        self.wary = wary || self.conflicts > 0;
        ends
    }

    /// Sends a node's word again from a reset, and counts the answers like any others.
    pub fn replay(&mut self, node: Node) -> Result<(), Stop> {
        self.fill(vec![self.gap(None, node, &[], &[])])?;
        self.flush()?;
        self.revised.take().map_or(Ok(()), |_| Err(Stop::Revised))
    }

    /// Replays a sample of the tree, to see that answers from a journal are of the same system.
    /// Nothing is recorded. One answer that had been seen only once may differ: it could be noise.
    pub fn verify(&mut self) -> Result<(), Stop> {
        let nodes = self.tree.len() - 1;
        let samples = nodes.div_ceil(50).min(VERIFIED_WORDS);
        let mut doubted = None;
        for sample in 1..=samples {
            let path: Vec<Node> = self
                .tree
                .path(Node::new(sample * nodes / samples))
                .collect();
            let end = path[path.len().saturating_sub(VERIFIED_LENGTH)];
            let first = self.deviation(end)?;
            let Some((node, now)) = first else { continue };
            if self.deviation(end)? != first || self.deviation(end)? != first {
                continue;
            }
            if self.tree.sightings(node) > 1 || *doubted.get_or_insert(node) != node {
                let Interface {
                    inputs, outputs, ..
                } = self.interface();
                let word = inputs.show(&self.tree.word(node));
                let [then, now] = [self.tree.output(node), now].map(|output| outputs.name(output));
                return Err(Stop::Failed(format!(
                    "the system has changed since its answers were stored: {word} ended in {then:?} \
                     then, and in {now:?} now; start a new run"
                )));
            }
        }
        Ok(())
    }

    /// The first node on the way to `end` whose output now differs, and that output.
    fn deviation(&mut self, end: Node) -> Result<Option<(Node, Output)>, Stop> {
        let Gap { request, .. } = self.gap(None, end, &[], &[]);
        let reply = self.send_until_answered(&request)?;
        self.positions.fill(None);
        let mut path: Vec<Node> = self.tree.path(end).collect();
        if self.interface().sort == Sort::Stepwise {
            path.reverse();
        }
        let mut answers = path.into_iter().zip(reply.outputs);
        Ok(answers.find(|&(node, output)| self.tree.output(node).contradicts(output)))
    }

    fn send_until_answered(&mut self, request: &Request) -> Result<Reply, Stop> {
        loop {
            let reply = self.wire.send(std::slice::from_ref(request))?.remove(0);
            if reply.fault.is_none() {
                return Ok(reply);
            }
        }
    }

    /// A membership query that never touches the tree.
    fn bypass(&mut self, word: Word) -> Result<Output, Stop> {
        self.membership_queries += u64::from(self.wire.monitor.phase() == Phase::Learning);
        let reply = self.send_until_answered(&Request {
            word,
            ..Request::default()
        })?;
        Ok(reply.outputs.last().copied().unwrap_or(reply.first))
    }

    /// Follows each query through the tree, fills the gaps, and follows it again. Faults, conflicts
    /// and answers that must come twice all just leave a gap for the next turn.
    fn answer(&mut self, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        let mut ends = vec![Node::ROOT; batch.len()];
        let mut pending: Vec<usize> = (0..batch.len()).rev().collect();
        while !pending.is_empty() {
            let mut gaps: Vec<Gap> = Vec::new();
            let mut waiting = Vec::new();
            while gaps.len() < self.batch_size()
                && let Some(i) = pending.pop()
            {
                match self.follow(&batch[i], &gaps) {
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
    fn follow(&mut self, query: &Query, planned: &[Gap]) -> Result<Node, Gap> {
        let whole_word = self.interface().sort == Sort::WholeWord;
        let mut node = query.from;
        if query.word.is_empty() && self.interface().kind != Kind::Mealy && !self.trusts(node, None)
        {
            return Err(self.gap(None, node, &[], &[]));
        }
        for (i, &input) in query.word.iter().enumerate() {
            let wanted = query.every_output || i + 1 == query.word.len();
            let expected = query.expected.get(i).copied().filter(|_| wanted);
            let child = self
                .tree
                .child(node, input)
                .or_else(|| self.imply(node, input));
            match child {
                Some(child) if !wanted || self.trusts(child, expected) => node = child,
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
            if expected.is_some_and(|e| e.contradicts(self.tree.output(node))) {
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
            Sort::Stepwise if self.is_final(parent) => self.tree.output(parent),
            Sort::Stepwise => return None,
        };
        Some(self.record(Observation {
            edge: Some((parent, input)),
            output,
        }))
    }

    fn is_final(&self, node: Node) -> bool {
        self.interface().finals.contains(&self.tree.output(node))
    }

    fn trusts(&self, node: Node, expected: Option<Output>) -> bool {
        let output = self.tree.output(node);
        if !self.wary {
            return output != Output::NONE;
        }
        let implied = self
            .tree
            .parent(node)
            .is_some_and(|(parent, _)| self.is_final(parent));
        let settled = self
            .tallies
            .get(&node)
            .is_none_or(|tally| tally.winner().is_some());
        implied || settled && (self.tree.sightings(node) > 1 || expected == Some(output))
    }

    /// The free instance that stands closest above a node.
    fn nearest_instance(&self, node: Node, planned: &[Gap]) -> Option<usize> {
        let free = |i| {
            planned
                .iter()
                .all(|gap: &Gap| gap.request.resume != Some(i))
        };
        let at =
            |node| (0..self.positions.len()).find(|&i| self.positions[i] == Some(node) && free(i));
        self.tree.path(node).chain([Node::ROOT]).find_map(at)
    }

    /// The request that takes an instance, or any after a reset, to `node` and on through `rest`.
    fn gap(&self, resume: Option<usize>, node: Node, rest: &[Input], expected: &[Output]) -> Gap {
        let start = resume.and_then(|i| self.positions[i]).unwrap_or(Node::ROOT);
        let mut request = Request {
            resume,
            word: self.tree.word_between(start, node),
            expected: Vec::new(),
        };
        if self.interface().sort == Sort::Stepwise {
            let known = self.tree.path(node).take(request.word.len());
            request
                .expected
                .extend(known.map(|node| self.tree.output(node)));
            request.expected.reverse();
            request.expected.extend(expected);
        }
        request.word.extend(rest);
        Gap { start, request }
    }

    fn fill(&mut self, mut gaps: Vec<Gap>) -> Result<(), Stop> {
        let most = self
            .wire
            .limits
            .observations
            .unwrap_or(usize::MAX)
            .min(u32::MAX as usize / 2);
        if self.tree.len() > most {
            return Err(Stop::Limit(Limit::Observations));
        }
        gaps.sort_by_key(|gap| gap.request.resume.is_none());
        let (starts, requests): (Vec<_>, Vec<_>) =
            gaps.into_iter().map(|gap| (gap.start, gap.request)).unzip();
        let replies = self.wire.send(&requests)?;
        let mut suspects = Vec::new();
        for ((start, request), reply) in starts.into_iter().zip(&requests).zip(&replies) {
            if reply.instance >= self.positions.len() {
                self.positions.resize(reply.instance + 1, None);
            }
            let before = self.positions[reply.instance].take();
            if reply.fault.is_none() {
                match self.absorb(start, request, reply, before) {
                    Ok(end) => self.positions[reply.instance] = end,
                    Err(disputed) => suspects.push(disputed),
                }
            }
        }
        self.flush()?;
        suspects.into_iter().try_for_each(|node| self.examine(node))
    }

    /// Records a reply up to its first conflict, whose node is the error. Returns where the
    /// instance now stands. It stood on `before`.
    fn absorb(
        &mut self,
        start: Node,
        request: &Request,
        reply: &Reply,
        before: Option<Node>,
    ) -> Result<Option<Node>, Node> {
        if self.interface().sort == Sort::WholeWord {
            let node = self
                .tree
                .find(start, &request.word)
                .expect("`imply` has added it");
            return self
                .observe(self.tree.parent(node), reply.outputs[0], None)
                .map(|_| None);
        }
        if request.resume.is_none() && self.interface().kind != Kind::Mealy {
            self.observe(None, reply.first, before)?;
        }
        let mut node = start;
        for (&input, &output) in request.word.iter().zip(&reply.outputs) {
            if self.is_final(node) {
                return Ok(None);
            }
            node = self.observe(Some((node, input)), output, before)?;
        }
        Ok(Some(node))
    }

    /// Counts one output, and fails with its node unless the tree agrees afterwards.
    fn observe(
        &mut self,
        edge: Option<(Node, Input)>,
        output: Output,
        before: Option<Node>,
    ) -> Result<Node, Node> {
        let known = edge.map_or(Some(Node::ROOT), |(parent, a)| self.tree.child(parent, a));
        let Some(node) = known.filter(|&node| self.tree.output(node) != Output::NONE) else {
            return Ok(self.record(Observation { edge, output }));
        };
        let recorded = self.tree.output(node);
        if output != recorded {
            self.wary = true;
            self.conflicts += 1;
            let sightings = self.tree.sightings(node).into();
            self.tallies
                .entry(node)
                .or_insert_with(|| Tally::new(recorded, sightings));
        }
        if let Some(tally) = self.tallies.get_mut(&node) {
            tally.vote(output, recorded, || {
                before.map(|node| self.tree.word(node)).unwrap_or_default()
            });
            if tally.is_suspect() || output != recorded && tally.winner() != Some(output) {
                return Err(node);
            }
            self.repair(node, output);
        }
        Ok(self.record(Observation { edge, output }))
    }

    /// Puts a disputed node to fresh runs, if its votes call for that.
    fn examine(&mut self, node: Node) -> Result<(), Stop> {
        let Some(tally) = self.tallies.get(&node).filter(|tally| tally.is_suspect()) else {
            return Ok(());
        };
        // Noise can give one wrong answer twice, but not as the only noise of a run.
        let steady = if self.tallies.len() == 1 { 2 } else { 3 };
        self.positions.fill(None);
        let fresh = tally.examine(
            &mut self.wire,
            self.tree.word(node),
            self.tree.output(node),
            steady,
        )?;
        let output = fresh.winner().expect("an examined tally is clear");
        self.tallies.insert(node, fresh);
        self.repair(node, output);
        self.record(Observation {
            edge: self.tree.parent(node),
            output,
        });
        Ok(())
    }

    /// Makes `output` the node's, if it is not.
    fn repair(&mut self, node: Node, output: Output) {
        let wrong = self.tree.output(node);
        if wrong == output {
            return;
        }
        let Interface {
            inputs, outputs, ..
        } = self.interface();
        let word = inputs.spell(&self.tree.word(node));
        let repair = Repair {
            word,
            wrong: outputs.name(wrong),
            right: outputs.name(output),
        };
        tracing::info!(?repair, "an answer was outvoted");
        self.repairs.push(repair);
        self.revised = Some(self.revised.map_or(node, |oldest| oldest.min(node)));
        self.record(Observation {
            edge: self.tree.parent(node),
            output,
        });
    }

    #[inline]
    fn record(&mut self, observation: Observation) -> Node {
        let node = self.tree.record(observation);
        // A third sighting changes nothing that a resumed run needs.
        if self.journal.is_some() && self.tree.sightings(node) <= 2 {
            self.unjournaled.push(observation);
        }
        node
    }

    fn flush(&mut self) -> Result<(), Stop> {
        if let Some(journal) = self
            .journal
            .as_mut()
            .filter(|_| !self.unjournaled.is_empty())
        {
            journal
                .append(&self.unjournaled, self.wire.backing)
                .map_err(Stop::Failed)?;
            self.unjournaled.clear();
        }
        Ok(())
    }
}
