//! Answers queries from the tree, and asks the system for what the tree lacks or cannot vouch for.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cost, Dispatcher, Evidence, Limit, Limits, Mode, Monitor, Phase, Stop};
use super::{diagnose, noise, verify};
use crate::automata::{Id, Input, Kind, Output, Word};
use crate::sul::{Interface, Pool, Request, Sort};
use crate::traces::{Journal, Node, Traces, Tree};

/// The longest chain of walks on a system that has never failed.
const LONGEST_CHAIN: usize = 100;
/// The shortest, however noisy the system is.
const SHORTEST_CHAIN: usize = 8;
/// The most requests in a batch, for each of several instances. Their queue evens out long words.
const LONGEST_QUEUE: u64 = 16;
/// The evidence, for each instance, that lengthens its queue by one test. What waits behind a
/// failing test is wasted, so queues start short.
const EVIDENCE_A_PLACE: u64 = 25;

/// How often a test is started anew because of noise. An input that fails one time in ten never
/// lets a long run of itself through.
const SETBACKS: usize = 5;

/// What a query is for. The more depends on an answer, the more often it must come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A learner builds on it.
    Learning,
    /// It may refute a hypothesis. One that keeps meeting noise on its way is cut short.
    Testing,
    /// The same, but a claim needs all of it.
    Proving,
    /// The model will rest on it.
    Confirming,
    /// The user will be told that the system does this.
    Reporting,
}

impl Purpose {
    /// What a wrong answer loses, as a multiple of the cost of asking again. A hypothesis that is
    /// refuted takes its `evidence` with it.
    pub(super) fn stake(self, evidence: u64) -> f64 {
        match self {
            Self::Learning => 1e3,
            Self::Testing | Self::Proving => 1e3 + 5.0 * evidence as f64,
            Self::Confirming => 1e6,
            Self::Reporting => 1e12,
        }
    }

    pub(super) fn phase(self) -> Phase {
        match self {
            Self::Learning => Phase::Learning,
            Self::Testing | Self::Proving => Phase::Testing,
            Self::Confirming | Self::Reporting => Phase::Confirming,
        }
    }
}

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

/// The lead that an unexpected answer needs: as a rule, and if it is recurrent dissent elsewhere.
#[derive(Clone, Copy)]
struct Leads {
    usual: u64,
    recurrent: u64,
    /// Whether a query ends at its first gap, unless that may refute it.
    gives_up: bool,
}

/// Takes the word that leads to a new state, and the number of states so far.
type OnState<'a> = &'a dyn Fn(&[Input], usize);

/// Runs queries on a pool.
///
/// Nothing is sent until a query leaves the tree, and there is no reset when an instance stands on
/// a prefix of the query. Faults are retried. An answer that nobody expected is asked again until
/// the [noise policy](noise) believes it.
pub struct Executor<'a> {
    pub(crate) dispatcher: Dispatcher<'a>,
    cached: bool,
    /// For each node that a learner has added states for, how many.
    reliance: FxHashMap<Node, u64>,
    watch: diagnose::Watch,
    membership_queries: u64,
    on_state: Option<OnState<'a>>,
}

impl<'a> Executor<'a> {
    /// An empty cache in front of a pool.
    pub fn new(pool: &'a mut dyn Pool) -> Self {
        Self {
            dispatcher: Dispatcher::new(pool),
            cached: true,
            reliance: FxHashMap::default(),
            watch: diagnose::Watch::default(),
            membership_queries: 0,
            on_state: None,
        }
    }

    /// Reports to `monitor`, and stops at `limits`.
    pub fn watched(mut self, monitor: Arc<Monitor>, limits: Limits) -> Self {
        (self.dispatcher.meter.monitor, self.dispatcher.meter.limits) = (monitor, limits);
        self
    }

    /// Starts from what a journal holds, and adds to it.
    pub fn journaled(
        mut self,
        journal: &'a mut dyn Journal,
        mut traces: Traces,
        evidence: Evidence,
    ) -> Self {
        traces.begin(self.dispatcher.pool.instances());
        let recorder = &mut self.dispatcher.recorder;
        recorder.stored = if traces.tree().len() > 1 { traces.tree().len() } else { 0 };
        (recorder.journal, recorder.traces) = (Some(journal), traces);
        self.dispatcher.meter.evidence = evidence;
        self
    }

    /// Calls `on_state` with the arguments of [`Self::found_state`].
    pub fn reporting(mut self, on_state: OnState<'a>) -> Self {
        self.on_state = Some(on_state);
        self
    }

    /// Forgets each answer at the next query, so that every query is sent and counted.
    pub fn uncached(mut self) -> Self {
        self.cached = false;
        self
    }

    /// What is known of the system.
    pub fn interface(&self) -> &Interface {
        &self.dispatcher.recorder.interface
    }

    /// All that the system has done.
    #[inline]
    pub fn traces(&self) -> &Traces {
        &self.dispatcher.recorder.traces
    }

    /// Its commonest answers.
    #[inline]
    pub fn tree(&self) -> &Tree {
        self.traces().tree()
    }

    /// Whether answers are kept from one query to the next.
    pub fn is_cached(&self) -> bool {
        self.cached
    }

    /// Where each instance stands, if that is known. Going on from there needs no reset.
    pub fn positions(&self) -> &[Option<Node>] {
        self.traces().positions()
    }

    /// How many queries are worth asking at once.
    pub fn batch_size(&self) -> usize {
        let width = self.dispatcher.pool.batch_size().max(1);
        let queue = self.evidence().total() / (EVIDENCE_A_PLACE * width as u64);
        width * queue.clamp(1, self.longest_queue()) as usize
    }

    fn longest_queue(&self) -> u64 {
        if self.dispatcher.pool.instances() > 1 { LONGEST_QUEUE } else { 1 }
    }

    /// The mean number of inputs between two faults or wrong answers, if there were any.
    pub fn calm(&self) -> Option<usize> {
        let mishaps = self.traces().dissent() + self.dispatcher.retries;
        self.cost().inputs.checked_div(mishaps).map(|inputs| inputs as usize)
    }

    /// The length past which a reset is better than going on. After a fault or a wrong answer the
    /// whole chain is replayed, and that should usually succeed.
    pub fn chain_limit(&self) -> usize {
        if self.interface().sort == Sort::WholeWord || !self.cached {
            return 0;
        }
        self.calm().map_or(LONGEST_CHAIN, |calm| (calm / 4).clamp(SHORTEST_CHAIN, LONGEST_CHAIN))
    }

    /// What has reached the system.
    pub fn cost(&self) -> Cost {
        self.dispatcher.meter.cost
    }

    /// The cost of the tests that the current hypothesis has passed, here and in a resumed run.
    pub fn evidence(&self) -> Cost {
        self.dispatcher.meter.evidence.cost
    }

    /// Says which hypothesis the following tests are for. The evidence for any other is dropped.
    pub(crate) fn test_for(&mut self, hypothesis: u64) {
        let evidence = &mut self.dispatcher.meter.evidence;
        if evidence.hypothesis != hypothesis {
            *evidence = Evidence { hypothesis, cost: Cost::default() };
        }
    }

    /// How many requests were sent again after a fault.
    pub fn retries(&self) -> u64 {
        self.dispatcher.retries
    }

    /// The cause of the last of those.
    pub fn last_fault(&self) -> Option<&str> {
        self.dispatcher.last_fault.as_deref()
    }

    /// The distinct words that learners asked; all of them if there is no cache.
    pub fn membership_queries(&self) -> u64 {
        self.membership_queries
    }

    /// Reports the states found so far, and fails if they are too many.
    pub fn found_states(&self, states: usize) -> Result<(), Stop> {
        self.dispatcher.meter.monitor.set_states(states);
        match self.dispatcher.meter.limits.states {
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
        self.dispatcher.meter.check_time()
    }

    /// A learner's membership query: the output at the end of a word.
    pub fn member(&mut self, word: &[Input]) -> Result<Output, Stop> {
        Ok(self.members(vec![word.to_vec()])?[0])
    }

    /// A batch of membership queries.
    pub fn members(&mut self, mut words: Vec<Word>) -> Result<Vec<Output>, Stop> {
        if !self.cached {
            self.dispatcher.meter.monitor.set_phase(Phase::Learning);
            self.membership_queries += words.len() as u64;
            let batch = words.into_iter().map(Request::afresh).collect();
            return self.dispatcher.insist(batch, Mode::Discard, |reply| reply.last());
        }
        let mut order: Vec<usize> = (0..words.len()).collect();
        if self.interface().sort == Sort::Stepwise {
            // In this order a word follows its prefixes, and so saves their reset.
            order.sort_by_key(|&i| &words[i]);
        }
        let query = |&i: &usize| Query { word: std::mem::take(&mut words[i]), ..Query::default() };
        let batch: Vec<Query> = order.iter().map(query).collect();
        let mut outputs = vec![Output::NONE; batch.len()];
        for (i, node) in order.into_iter().zip(self.ask(Purpose::Learning, &batch)?) {
            outputs[i] = self.tree().output(node);
        }
        Ok(outputs)
    }

    /// Answers queries, and returns the node at which each ended.
    pub fn ask(&mut self, purpose: Purpose, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        let ends = self.answer(purpose, purpose.stake(self.evidence().total()), batch)?;
        if purpose == Purpose::Learning {
            let traces = &mut self.dispatcher.recorder.traces;
            self.membership_queries +=
                ends.iter().filter(|&&n| traces.mark_asked(n)).count() as u64;
        }
        Ok(ends)
    }

    /// Says that a learner adds a state because of a node's output. To explain one wrong answer
    /// takes a state for each input of its word, so each state raises the stake on the answer.
    pub fn rely_on(&mut self, node: Node) -> Result<(), Stop> {
        let states = *self.reliance.entry(node).and_modify(|states| *states += 1).or_insert(1);
        if self.cached {
            let stake = Purpose::Learning.stake(0) * states.pow(3) as f64;
            let query = Query { word: self.tree().word(node), ..Query::default() };
            self.answer(Purpose::Learning, stake, &[query])?;
        }
        Ok(())
    }

    /// Sends requests from a reset whatever the tree holds, and counts the answers like any others.
    /// One for [`Purpose::Testing`] that fails is not sent again.
    pub fn repeat(&mut self, purpose: Purpose, requests: Vec<Request>) -> Result<(), Stop> {
        self.dispatcher.meter.monitor.set_phase(purpose.phase());
        match purpose {
            Purpose::Testing => self.dispatcher.send(&requests, Mode::Vote(purpose), |_, _| {})?,
            _ => drop(self.dispatcher.insist(requests, Mode::Vote(purpose), drop)?),
        }
        self.watch.look(&mut self.dispatcher)?;
        self.check_revised(Node::new(self.tree().len())).map(drop)
    }

    /// Replays a sample of the tree, to see that answers from a journal are of the same system.
    pub fn verify(&mut self) -> Result<(), Stop> {
        verify::verify(&mut self.dispatcher)
    }

    /// Follows each query through the tree, fills the gaps, and follows it again. Faults, conflicts
    /// and answers that must come again all just leave a gap for the next turn.
    fn answer(&mut self, purpose: Purpose, stake: f64, batch: &[Query]) -> Result<Vec<Node>, Stop> {
        self.dispatcher.meter.monitor.set_phase(purpose.phase());
        if !self.cached {
            self.dispatcher.recorder.traces.clear_tree();
        }
        let first_new = Node::new(self.tree().len());
        let before = (self.traces().dissent(), self.traces().occurrences().len());
        let mut ends = vec![Node::ROOT; batch.len()];
        let mut pending: Vec<usize> = (0..batch.len()).rev().collect();
        let most = self.dispatcher.pool.batch_size().max(1) * self.longest_queue() as usize;
        while !pending.is_empty() {
            let (mut gaps, mut waiting) = (Vec::new(), Vec::new());
            let gives_up =
                purpose == Purpose::Testing && self.setbacks(before) >= SETBACKS * batch.len();
            let leads = Leads { gives_up, ..self.leads(stake) };
            while gaps.len() < most
                && let Some(i) = pending.pop()
            {
                match self.follow(&batch[i], &gaps, leads) {
                    Ok(end) => ends[i] = end,
                    Err(gap) => {
                        waiting.push(i);
                        gaps.extend(Some(gap).filter(|gap| !gaps.contains(gap)));
                    }
                }
            }
            pending.extend(waiting.into_iter().rev());
            if !gaps.is_empty() && self.fill(purpose, gaps, first_new)? {
                // What a revision cut off may have answered earlier queries of the batch.
                pending = (0..batch.len()).rev().collect();
            }
        }
        self.check_revised(first_new).map(|_| ends)
    }

    /// The wrong answers and the failures since there were so many of each. To fail at the same
    /// place again is no setback: that is either an answer or the end of the run.
    fn setbacks(&self, (dissent, occurrences): (u64, usize)) -> usize {
        let recent = &self.traces().occurrences()[occurrences..];
        let places = recent.windows(2).filter(|pair| pair[0].word != pair[1].word).count();
        places + (self.traces().dissent() - dissent) as usize
    }

    #[inline]
    fn leads(&self, stake: f64) -> Leads {
        match noise::rate(self.traces()) {
            // Without a cache nothing can come twice, and one vote is all that a small stake needs.
            rate if !self.cached || rate == 0.0 && stake <= Purpose::Learning.stake(0) => {
                Leads { usual: 1, recurrent: 1, gives_up: false }
            }
            rate => Leads {
                usual: noise::lead_needed(rate, stake),
                recurrent: noise::lead_needed(1.0, stake),
                gives_up: false,
            },
        }
    }

    /// The end of a query, or the request for the first gap on its way. `planned` requests have
    /// taken their instances.
    fn follow(
        &mut self,
        query: &Query,
        planned: &[Request],
        leads: Leads,
    ) -> Result<Node, Request> {
        let whole_word = self.interface().sort == Sort::WholeWord;
        let mut node = query.from;
        if query.word.is_empty()
            && self.interface().kind != Kind::Mealy
            && !self.believes(node, None, leads)
        {
            return Err(self.request(None, node, &[], &[]));
        }
        for (i, &input) in query.word.iter().enumerate() {
            let known = self.tree().child(node, input);
            let known =
                known.filter(|&child| whole_word || self.tree().output(child) != Output::NONE);
            let child = known.or_else(|| self.dispatcher.recorder.traces.imply(node, input));
            let wanted = query.every_output || i + 1 == query.word.len();
            let expected = query.expected.get(i).copied();
            let refutes = |node| expected.is_some_and(|e| e.contradicts(self.tree().output(node)));
            // A final output also answers the end of the word.
            let counts = |child| wanted || self.traces().is_final(self.tree().output(child));
            match child {
                Some(child) if !counts(child) || self.believes(child, expected, leads) => {
                    node = child
                }
                // An answer further down may refute it, and must not stay in the tree unconfirmed.
                Some(child) if leads.gives_up && !whole_word && !refutes(child) => node = child,
                None if leads.gives_up && !whole_word => break,
                // Behind many passes of an intermittent transition, a vote would take for ever.
                Some(child) if leads.gives_up && !whole_word && self.is_recurrent(child) => {
                    self.dispatcher.recorder.traces.withdraw(child);
                    break;
                }
                Some(child) if whole_word => return Err(self.request(None, child, &[], &[])),
                _ => {
                    let expected = query.expected.get(i..).filter(|_| query.every_output);
                    let (mut rest, mut expected) =
                        (&query.word[i..], expected.unwrap_or(&[]).to_vec());
                    // The rest is of use only behind the answer that leads after this vote.
                    if let Some(child) = child.filter(|&child| self.traces().lead(child) > 0) {
                        let held = self.tree().output(child);
                        match expected.first() {
                            Some(first) if first.contradicts(held) => rest = &rest[..1],
                            Some(_) => {}
                            None => expected.push(held),
                        }
                        expected.truncate(rest.len());
                    }
                    return Err(self.request(
                        self.nearest_instance(node, planned),
                        node,
                        rest,
                        &expected,
                    ));
                }
            }
            if wanted && refutes(node) {
                break;
            }
        }
        Ok(node)
    }

    #[inline]
    fn believes(&self, node: Node, expected: Option<Output>, leads: Leads) -> bool {
        let (traces, output) = (self.traces(), self.tree().output(node));
        if leads.recurrent == 1 || output == Output::NONE {
            return output != Output::NONE;
        }
        let parent = self.tree().parent(node);
        let implied = parent.is_some_and(|(up, _)| traces.is_final(self.tree().output(up)));
        let needed = if expected.is_some_and(|e| e.is_definite() && !e.contradicts(output)) {
            1
        } else if self.is_recurrent(node) {
            leads.recurrent
        } else {
            leads.usual
        };
        implied && self.interface().sort == Sort::Stepwise
            || traces.lead(node) >= needed && !traces.is_contested(node)
    }

    fn is_recurrent(&self, node: Node) -> bool {
        let input = self.tree().parent(node).map(|(_, input)| input);
        noise::is_recurrent(self.traces(), input, self.tree().output(node))
    }

    /// The free instance that stands closest above a node.
    fn nearest_instance(&self, node: Node, planned: &[Request]) -> Option<usize> {
        let positions = self.positions();
        let free = |i| planned.iter().all(|request| request.resume != Some(i));
        let at = |node| (0..positions.len()).find(|&i| positions[i] == Some(node) && free(i));
        self.tree().path(node).chain([Node::ROOT]).find_map(at)
    }

    /// The request that takes an instance, or any after a reset, to `node` and on through `rest`.
    fn request(
        &self,
        resume: Option<usize>,
        node: Node,
        rest: &[Input],
        expected: &[Output],
    ) -> Request {
        let tree = self.tree();
        let start = resume.and_then(|i| self.positions()[i]).unwrap_or(Node::ROOT);
        let mut request = Request { resume, ..Request::afresh(tree.word_between(start, node)) };
        if self.interface().sort == Sort::Stepwise {
            request
                .expected
                .extend(tree.path(node).take(request.word.len()).map(|n| tree.output(n)));
            request.expected.reverse();
            request.expected.extend(expected);
        }
        request.word.extend(rest);
        request
    }

    /// Sends requests. Returns whether an answer that is newer than `first_new` was revised, and
    /// fails if an older one was, which the caller may have built on.
    fn fill(
        &mut self,
        purpose: Purpose,
        mut gaps: Vec<Request>,
        first_new: Node,
    ) -> Result<bool, Stop> {
        let most = self.dispatcher.meter.limits.observations.unwrap_or(usize::MAX);
        if self.tree().len() > most.min(u32::MAX as usize / 2) {
            return Err(Stop::Limit(Limit::Observations));
        }
        // With the longest words first, the instances finish together.
        gaps.sort_by_key(|gap| (gap.resume.is_none(), Reverse(gap.word.len())));
        self.dispatcher.send(&gaps, Mode::Vote(purpose), |_, _| {})?;
        self.watch.look(&mut self.dispatcher)?;
        self.check_revised(first_new)
    }

    fn check_revised(&mut self, first_new: Node) -> Result<bool, Stop> {
        match self.dispatcher.recorder.traces.take_revised() {
            Some(node) if node < first_new => Err(Stop::Revised),
            revised => Ok(revised.is_some()),
        }
    }
}
