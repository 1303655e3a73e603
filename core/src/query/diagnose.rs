//! Experiments on a word whose answers vary. A cause is named only if one of them shows it.

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::noise::{self, Count};
use super::{Cause, Diagnosis, Dispatcher, Mode, Purpose, Stop, shrink};
use crate::automata::{Id, Input, Output, Word};
use crate::sul::{Reply, Request, Sort};
use crate::traces::{Node, Tally, Traces};

/// So many recent votes against a word's answer start a poll, if they are too large a share.
const SUSPECT: u64 = 4;
/// How often a word is run in one round of a poll, and the rounds of a shorter word's poll. The
/// first word's may take twice as many, for it decides whether the run ends.
const ROUND: usize = 20;
const ROUNDS: usize = 5;
/// The most rounds that wait for an answer which came twice, before it has gone for good.
const PATIENT_ROUNDS: usize = 15;
/// How many runs may stray for each that a poll needs.
const DETOURS: usize = 4;
/// How many shorter words are polled.
const SHRINK_TRIES: usize = 40;
/// How many words are tried as the past of a reset, and how many pairs of them are then repeated.
const PASTS: usize = 40;
const PAIRS: usize = 6;
/// How often two pasts take turns.
const TURNS: u64 = 12;
/// So many answers that never return are no coincidence.
const NOVELTIES: usize = 5;

/// Notices a word that has no usual answer, or whose answer has changed.
#[derive(Default)]
pub(super) struct Watch {
    /// For each disputed node: its votes when dissent began to mount, and the conflicts since.
    marks: FxHashMap<Node, (u64, u64)>,
    conflicts: u64,
    /// How often dissent has mounted on a word that ends in each input.
    suspicions: FxHashMap<Option<Input>, u64>,
}

impl Watch {
    /// Looks at the latest conflicts, and ends the run if one of them is more than noise.
    #[inline]
    pub fn look(&mut self, dispatcher: &mut Dispatcher) -> Result<(), Stop> {
        while let Some(node) = dispatcher.recorder.traces.take_conflict() {
            let traces = &dispatcher.recorder.traces;
            let Some(dispute) = traces.disputes().get(&node) else {
                continue;
            };
            let votes = dispute.votes.total();
            let is_overturned =
                dispute.steady.0 != traces.tree().output(node) && was_steady(traces, node);
            let (before, recent) = self.marks.entry(node).or_default();
            *recent += 1;
            if *recent == 1
                || !(Count { times: *recent, tries: votes.saturating_sub(*before) }).is_split()
            {
                (*before, *recent) = (votes - 1, 1);
            }
            self.conflicts += 1;
            // One odd copy among many gives too small a share of the votes.
            let spot_check = dispatcher.pool.instances() > 1 && self.conflicts.is_power_of_two();
            // One intermittent transition ends many words, and a poll of each would tell the same.
            let is_suspect = *recent >= SUSPECT && {
                self.marks.remove(&node);
                let input = traces.tree().parent(node).map(|(_, input)| input);
                self.suspicions.entry(input).and_modify(|n| *n += 1).or_insert(1).is_power_of_two()
            };
            if is_suspect || is_overturned || spot_check {
                examine(dispatcher, node)?;
            }
        }
        Ok(())
    }
}

/// The losing votes on a disputed word.
fn dissent(traces: &Traces, node: Node) -> Count {
    let tries = traces.disputes()[&node].votes.total();
    Count { times: tries - traces.tree().sightings(node), tries }
}

/// Whether some answer to a disputed word came too often in a row to be noise like that on other words.
fn was_steady(traces: &Traces, node: Node) -> bool {
    let rest =
        Count { times: traces.dissent(), tries: traces.answers(None) } - dissent(traces, node);
    traces.disputes()[&node].steady.1
        >= noise::lead_needed(rest.rate(), Purpose::Reporting.stake(0))
}

/// The last outputs of fresh runs of one word, in order, each with its instance.
#[derive(Default)]
struct Poll(Vec<(usize, Output)>);

impl Poll {
    /// Runs a word on every instance, at least `times` times in all. A run that strays from the
    /// tree before the last input says nothing about that one, and counts only if all do.
    fn add(
        &mut self,
        dispatcher: &mut Dispatcher,
        word: &[Input],
        times: usize,
    ) -> Result<(), Stop> {
        let (mut arrived, mut strayed) = (Vec::new(), Vec::new());
        while arrived.len() < times && strayed.len() < DETOURS * times {
            for reply in run_on_each(dispatcher, word)? {
                let runs =
                    if arrives(dispatcher, word, &reply) { &mut arrived } else { &mut strayed };
                runs.push((reply.instance, reply.last()));
            }
        }
        self.0.extend(if arrived.is_empty() { strayed } else { arrived });
        Ok(())
    }

    fn take(dispatcher: &mut Dispatcher, word: &[Input], times: usize) -> Result<Self, Stop> {
        let mut poll = Self::default();
        poll.add(dispatcher, word, times).map(|()| poll)
    }

    /// A round that is large enough to show each copy's usual answer.
    fn round(dispatcher: &mut Dispatcher, word: &[Input]) -> Result<Self, Stop> {
        Self::take(dispatcher, word, ROUND.max(ROUND / 2 * dispatcher.pool.instances()))
    }

    fn outputs(&self) -> impl Iterator<Item = Output> {
        self.0.iter().map(|run| run.1)
    }

    fn tally(&self) -> Tally {
        self.outputs().collect()
    }

    fn count(&self, output: Output) -> Count {
        Count { times: self.tally().count(output), tries: self.0.len() as u64 }
    }

    fn is_split(&self) -> bool {
        let usual = self.count(self.tally().leader());
        Count { times: usual.tries - usual.times, ..usual }.is_split()
    }

    /// The copies that keep to another answer than the commonest, if every copy keeps to one.
    fn odd_copies(&self) -> Vec<usize> {
        let copies = self.0.iter().map(|run| run.0 + 1).max().unwrap_or(0);
        let own = |copy| Self(self.0.iter().copied().filter(|run| run.0 == copy).collect());
        let polls: Vec<Self> = (0..copies).map(own).collect();
        let is_odd = |&copy: &usize| {
            let (own, answer) = (&polls[copy], polls[copy].tally().leader());
            let rest = self.count(answer) - own.count(answer);
            answer != self.tally().leader() && !own.is_split() && own.count(answer).exceeds(rest)
        };
        (0..copies).filter(is_odd).collect()
    }

    /// Whether there is no usual answer. Chance splits one of many short polls.
    fn varies(&self) -> bool {
        self.is_split() && self.0.len() >= ROUNDS * ROUND || !self.odd_copies().is_empty()
    }

    /// Whether one instance's answers vary, and repeat with a period of a few runs.
    fn is_cyclic(&self) -> bool {
        let own: Vec<_> = self.0.iter().filter(|run| run.0 == self.0[0].0).collect();
        let repeats = |period: usize| own[period..] == own[..own.len() - period];
        own.len() >= 2 * ROUND && !repeats(1) && (2..=own.len() / 4).any(repeats)
    }
}

/// A batch with a word for each copy reaches them all.
fn run_on_each(dispatcher: &mut Dispatcher, word: &[Input]) -> Result<Vec<Reply>, Stop> {
    let batch = vec![Request::afresh(word.to_vec()); dispatcher.pool.instances()];
    dispatcher.insist(batch, Mode::Aside, |reply| reply)
}

/// Whether a run came to its last input by the answers that the tree holds.
fn arrives(dispatcher: &Dispatcher, word: &[Input], reply: &Reply) -> bool {
    let (tree, mut node) = (dispatcher.recorder.traces.tree(), Some(Node::ROOT));
    let agrees = |(&input, &output): (&Input, &Output)| {
        node = node.and_then(|node| tree.child(node, input));
        node.is_none_or(|node| !tree.output(node).contradicts(output))
    };
    dispatcher.recorder.interface.sort == Sort::WholeWord
        || reply.outputs.len() == word.len()
            && word.iter().zip(&reply.outputs).take(word.len().saturating_sub(1)).all(agrees)
}

/// Polls a word that is in dispute, and fails unless it has a usual answer that has not changed.
fn examine(dispatcher: &mut Dispatcher, node: Node) -> Result<(), Stop> {
    let traces = &dispatcher.recorder.traces;
    let (mut word, former) = (traces.tree().word(node), traces.disputes()[&node].steady);
    let (old, was_steady) = (former.0, was_steady(traces, node));
    let mut poll = Poll::round(dispatcher, &word)?;
    let has_changed =
        |poll: &Poll| Count { times: former.1, tries: former.1 }.exceeds(poll.count(old));
    for round in 1..PATIENT_ROUNDS {
        // A change shows only against a long poll.
        let is_gone = was_steady && poll.count(old).times == 0 && !has_changed(&poll);
        if round < 2 * ROUNDS && poll.is_split() || is_gone && !poll.is_split() {
            poll.add(dispatcher, &word, ROUND)?;
        }
    }
    if !poll.varies() {
        let changed = was_steady && poll.tally().leader() != old && has_changed(&poll);
        return match changed {
            true => Err(change(dispatcher, node, former)?.into()),
            false => examine_past(dispatcher, node, &poll),
        };
    }
    let pasts = pasts(dispatcher, node);
    let shorten = |candidate: &[Input]| {
        let mut other = Poll::round(dispatcher, candidate)?;
        if other.is_split() {
            other.add(dispatcher, candidate, (ROUNDS - 1) * ROUND)?;
        }
        Ok(other.varies().then(|| (candidate.to_vec(), poll = other).0))
    };
    match shrink(&mut word, None, SHRINK_TRIES, shorten) {
        // What has been found says more than whatever stopped the search.
        Ok(()) | Err(Stop::Failed(_) | Stop::Limit(_)) => {}
        Err(stop) => return Err(stop),
    }
    let found = explain(dispatcher, &word, &poll, pasts)?;
    let interface = &dispatcher.recorder.interface;
    let random = || Diagnosis::new(interface, &word, poll.tally().votes(), Cause::Random);
    Err(found.unwrap_or_else(random).into())
}

/// Looks into a word that is steady in its `poll`, yet may be split among the other words of the run.
fn examine_past(dispatcher: &mut Dispatcher, node: Node, poll: &Poll) -> Result<(), Stop> {
    let traces = &dispatcher.recorder.traces;
    let (word, votes) = (traces.tree().word(node), traces.disputes()[&node].votes.clone());
    let dissent = dissent(traces, node);
    if !dissent.is_split() || dissent.tries < ROUND as u64 {
        return Ok(());
    } else if let Some(found) = explain(dispatcher, &word, poll, pasts(dispatcher, node))? {
        return Err(found.into());
    } else if dissent.tries < (2 * ROUNDS * ROUND) as u64 {
        return Ok(());
    }
    Err(Diagnosis::new(&dispatcher.recorder.interface, &word, votes.votes(), Cause::Random).into())
}

/// The diagnosis for a `former` answer, with its count, that has given way to another for good.
pub(crate) fn change(
    dispatcher: &mut Dispatcher,
    node: Node,
    former: (Output, u64),
) -> Result<Diagnosis, Stop> {
    let word = dispatcher.recorder.traces.tree().word(node);
    let poll = Poll::round(dispatcher, &word)?;
    let mut votes = vec![former];
    votes.extend(poll.tally().votes().iter().filter(|vote| vote.0 != former.0));
    let cause = if let Some(file) = dispatcher.pool.replaced_program() {
        Cause::Replaced(file)
    } else if ticks(dispatcher, &word, [former.0, poll.tally().leader()])? {
        Cause::Counter
    } else if let Some(found) = explain(dispatcher, &word, &poll, pasts(dispatcher, node))? {
        return Ok(found);
    } else if node.index() < dispatcher.recorder.stored {
        Cause::Changed
    } else {
        Cause::Lasting
    };
    Ok(Diagnosis::new(&dispatcher.recorder.interface, &word, &votes, cause))
}

/// Looks for something other than chance that decides the answer to a node's word.
pub(crate) fn dependence(dispatcher: &mut Dispatcher, node: Node) -> Result<(), Stop> {
    let word = dispatcher.recorder.traces.tree().word(node);
    let poll = Poll::round(dispatcher, &word)?;
    explain(dispatcher, &word, &poll, pasts(dispatcher, node))?.map_or(Ok(()), |d| Err(d.into()))
}

fn explain(
    dispatcher: &mut Dispatcher,
    word: &[Input],
    poll: &Poll,
    pasts: Vec<Word>,
) -> Result<Option<Diagnosis>, Stop> {
    listen(dispatcher, word)?;
    let mut votes = poll.tally();
    let cause = if never_returns(poll.outputs()) {
        Cause::Counter
    } else if let Some(ids) = new_at_each_start(dispatcher, word)? {
        votes = ids;
        Cause::Counter
    } else if let Some(leak) = leak(dispatcher, word, pasts)? {
        return Ok(Some(leak));
    } else if poll.is_cyclic() {
        Cause::Cycle
    } else if !poll.odd_copies().is_empty() {
        // A copy that has only stalled is mended by a restart.
        dispatcher.pool.harden_resets();
        let odd = Poll::round(dispatcher, word)?.odd_copies();
        if odd.is_empty() {
            return Ok(None);
        }
        Cause::Copies(odd.into_iter().map(|copy| dispatcher.pool.name(copy)).collect())
    } else {
        return Ok(None);
    };
    Ok(Some(Diagnosis::new(&dispatcher.recorder.interface, word, votes.votes(), cause)))
}

/// Waits out the timeout after the word's last runs of silent inputs. A reply that comes then
/// fails the request, with its delay.
fn listen(dispatcher: &mut Dispatcher, word: &[Input]) -> Result<(), Stop> {
    if dispatcher.recorder.traces.silences().is_empty() {
        return Ok(());
    }
    let silences = dispatcher.sample(word)?.silences;
    let ends = silences.iter().filter(|&i| !silences.contains(&(i + 1))).map(|i| i + 1);
    // Where the last input was silent only sometimes, it may not have been in this sample.
    let lengths: Vec<usize> = ends.chain([word.len().saturating_sub(1), word.len()]).collect();
    let request = |&length| Request { listen: true, ..Request::afresh(word[..length].to_vec()) };
    let requests = lengths.iter().rev().take(SUSPECT as usize).map(request).collect();
    dispatcher.insist(requests, Mode::Aside, drop).map(drop)
}

/// Whether there are many answers, and hardly any comes back once another has replaced it.
fn never_returns(outputs: impl Iterator<Item = Output>) -> bool {
    let mut runs: Vec<Output> = outputs.collect();
    runs.dedup();
    let distinct = runs.iter().collect::<FxHashSet<_>>().len();
    distinct >= NOVELTIES && 10 * distinct >= 9 * runs.len()
}

/// The answers after hard resets, if each is steady and new, as a process's id is.
fn new_at_each_start(dispatcher: &mut Dispatcher, word: &[Input]) -> Result<Option<Tally>, Stop> {
    let mut seen = Tally::default();
    while seen.votes().len() < NOVELTIES {
        if !dispatcher.pool.harden_resets() {
            return Ok(None);
        }
        let poll = Poll::take(dispatcher, word, 2 * dispatcher.pool.instances())?;
        let own: Tally =
            poll.0.iter().filter(|run| run.0 == poll.0[0].0).map(|run| run.1).collect();
        if own.votes().len() > 1 || seen.count(own.leader()) > 0 {
            return Ok(None);
        }
        seen.add(own.leader(), own.total());
    }
    Ok(Some(seen))
}

/// Whether two answers differ only in their digits, and each second brings another.
fn ticks(dispatcher: &mut Dispatcher, word: &[Input], two: [Output; 2]) -> Result<bool, Stop> {
    let outputs = &dispatcher.recorder.interface.outputs;
    let [old, new] = two.map(|o| outputs.name(o).replace(|c: char| c.is_ascii_digit(), ""));
    let mut seen = two.to_vec();
    while old == new && seen.len() < NOVELTIES {
        std::thread::sleep(Duration::from_secs(1));
        match dispatcher.sample(word)?.last() {
            answer if seen.contains(&answer) => break,
            answer => seen.push(answer),
        }
    }
    Ok(seen.len() == NOVELTIES)
}

/// Words that may leave something behind for a node's word: those that came before its dissent, the
/// word itself, and a shortest word for each answer of each input.
fn pasts(dispatcher: &Dispatcher, node: Node) -> Vec<Word> {
    let (traces, tree) = (&dispatcher.recorder.traces, dispatcher.recorder.traces.tree());
    let recorded = traces.disputes().get(&node).into_iter().flat_map(|d| d.pasts.values().cloned());
    let examples = tree.examples().into_iter().chain([node]).map(|node| tree.word(node));
    let mut words: Vec<Word> = examples.take(PASTS).collect();
    words.extend(recorded.take(PAIRS));
    words
}

/// Finds two pasts that each lead to an answer of their own.
fn leak(
    dispatcher: &mut Dispatcher,
    word: &[Input],
    pasts: Vec<Word>,
) -> Result<Option<Diagnosis>, Stop> {
    let whole_word = dispatcher.recorder.interface.sort == Sort::WholeWord;
    let hard = (!whole_word && dispatcher.pool.harden_resets()).then_some(None);
    let forth = hard.into_iter().chain(pasts.iter().map(Some));
    let back = hard.into_iter().chain(pasts.iter().rev().map(Some));
    // The pasts at which the answer changed. Between those, it stays as the last one left it.
    let mut changes: Vec<(Option<&Word>, Output)> = Vec::new();
    for past in forth.chain(back) {
        let answer = after(dispatcher, past, word)?;
        if changes.last().is_none_or(|last| last.1 != answer) {
            changes.push((past, answer));
        }
    }
    for pair in changes.windows(2).take(PAIRS) {
        let mut counts = [Count::default(); 2];
        let mut slips = 0;
        while counts[0].tries < TURNS && slips < 2 {
            for (count, &(past, own)) in counts.iter_mut().zip(pair) {
                let answer = after(dispatcher, past, word)?;
                *count = *count + Count { times: (answer == pair[0].1).into(), tries: 1 };
                slips += u32::from(answer != own);
            }
        }
        if slips < 2 && counts[0].exceeds(counts[1]) {
            let interface = &dispatcher.recorder.interface;
            let pasts = [0, 1].map(|i| pair[i].0.map(|past| interface.inputs.spell(past)));
            let votes = [(pair[0].1, counts[0].times), (pair[1].1, TURNS - counts[1].times)];
            return Ok(Some(Diagnosis::new(interface, word, &votes, Cause::LeakingReset(pasts))));
        }
    }
    Ok(None)
}

/// The answer to a word after a hard reset, or after a `past` word and the usual reset.
fn after(dispatcher: &mut Dispatcher, past: Option<&Word>, word: &[Input]) -> Result<Output, Stop> {
    match past {
        Some(past) => drop(run_on_each(dispatcher, past)?),
        None => drop(dispatcher.pool.harden_resets()),
    }
    Ok(run_on_each(dispatcher, word)?.iter().map(Reply::last).collect::<Tally>().leader())
}
