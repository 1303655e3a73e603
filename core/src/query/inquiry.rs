//! Tells noise from nondeterminism, by running a disputed word again and again.

use std::collections::BTreeMap;

use super::ledger::{Doubt, Ledger};
use super::tally::Tally;
use super::wire::Wire;
use super::{Cause, Diagnosis, Interface, Node, Reply, Request, Stop, Tree};
use crate::automata::{Input, Output, Word};

/// How often a disputed word is run.
const REPEATS: usize = 20;
/// The least for each copy of the system.
const REPEATS_A_COPY: usize = 4;
/// How many shorter words are tried for a diagnosis.
const SHRINK_TRIES: usize = 40;
/// How often an answer must come back after a restart to prove a leak.
const RESTARTS: u32 = 3;

/// Settles a doubt, or says why the system is not deterministic. Afterwards no instance stands
/// where it stood.
pub(super) fn settle(doubt: Doubt, wire: &mut Wire, ledger: &mut Ledger) -> Result<(), Stop> {
    match doubt {
        Doubt::Suspect(node) | Doubt::Conflict(node) => examine(node, wire, ledger),
        Doubt::Stale(node, old) => {
            Err(change(node, [(old, 1), (ledger.tree.output(node), 3)], wire, ledger))
        }
        Doubt::Outvoted(node, old) => look_for_leak(node, old, wire, ledger),
    }
}

fn examine(node: Node, wire: &mut Wire, ledger: &mut Ledger) -> Result<(), Stop> {
    let word = ledger.tree.word(node);
    let mut poll = Poll::take(wire, &word)?;
    if poll.varies() {
        // A long run holds many polls, and noise will split one of them.
        poll = Poll::take(wire, &word)?;
    }
    if poll.varies() {
        let (word, poll) = shrink(wire, word, poll)?;
        let odd = poll.odd_copies().into_iter();
        let odd: Vec<String> = odd.map(|copy| wire.system.name(copy)).collect();
        let cause = |answers: &[_]| match odd.is_empty() {
            true => Cause::evident(answers).unwrap_or(Cause::Unknown),
            false => Cause::Copies(odd),
        };
        return Err(diagnose(&wire.interface, &word, poll.all.votes(), cause));
    }
    let (old, new) = (ledger.tree.output(node), poll.all.votes()[0]);
    let count = ledger.tally(node).count(old);
    if new.0 != old && count >= ledger.steady() {
        return Err(change(node, [(old, count), new], wire, ledger));
    }
    ledger.decide(node, poll.all);
    Ok(())
}

/// An answer that came once and never again looks like noise, unless a restart brings it back.
fn look_for_leak(node: Node, old: Output, wire: &mut Wire, ledger: &Ledger) -> Result<(), Stop> {
    if after_restarts(node, wire, &ledger.tree)?.is_none_or(|fresh| fresh.count(old) < RESTARTS) {
        return Ok(());
    }
    let (tally, new) = (ledger.tally(node), ledger.tree.output(node));
    let votes = [(old, tally.count(old) + RESTARTS), (new, tally.count(new))];
    Err(change(node, votes, wire, ledger))
}

/// The answers to a node's word as the first after a restart, unless one of them is the tree's.
pub(super) fn after_restarts(
    node: Node,
    wire: &mut Wire,
    tree: &Tree,
) -> Result<Option<Tally>, Stop> {
    let (request, mut fresh) = (Request::afresh(tree.word(node)), Tally::default());
    for _ in 0..RESTARTS {
        if !wire.system.restart() {
            return Ok(None);
        }
        match wire.insist(&request)?.last() {
            output if output == tree.output(node) => return Ok(None),
            output => fresh.add(output),
        }
    }
    Ok(Some(fresh))
}

/// The diagnosis for one steady answer that has given way to another.
fn change(node: Node, votes: [(Output, u32); 2], wire: &Wire, ledger: &Ledger) -> Stop {
    let interface = &wire.interface;
    let before = interface.inputs.spell(&ledger.tally(node).before_reset);
    let cause =
        if ledger.is_stored(node) { Cause::Changed } else { Cause::LeakingReset { before } };
    diagnose(interface, &ledger.tree.word(node), &votes, |answers| cause.or_evident(answers))
}

/// The end of a run in which `word` got these `votes`.
pub(super) fn diagnose(
    interface: &Interface,
    word: &[Input],
    votes: &[(Output, u32)],
    cause: impl FnOnce(&[(String, u32)]) -> Cause,
) -> Stop {
    let named = |&(output, count): &(Output, u32)| (interface.outputs.name(output), count);
    let answers: Vec<_> = votes.iter().map(named).collect();
    Stop::Nondeterministic(Box::new(Diagnosis {
        word: interface.inputs.spell(word),
        cause: cause(&answers),
        answers,
    }))
}

/// The last outputs of fresh runs of one word.
#[derive(Default)]
struct Poll {
    all: Tally,
    by_copy: BTreeMap<usize, Tally>,
}

impl Poll {
    fn take(wire: &mut Wire, word: &[Input]) -> Result<Self, Stop> {
        let copies = wire.system.instances();
        // A batch with a word for each copy reaches them all.
        let batch = vec![Request::afresh(word.to_vec()); copies];
        let mut replies = Vec::new();
        while replies.len() < REPEATS.max(REPEATS_A_COPY * copies) {
            wire.send(&batch, |_, reply, _| {
                replies.extend(reply.fault.is_none().then_some(reply));
                Ok(true)
            })?;
        }
        // A few runs that a final output cut short are noise at an earlier input.
        let is_whole = |reply: &Reply| reply.outputs.len() == word.len();
        if 2 * replies.iter().filter(|reply| is_whole(reply)).count() > replies.len() {
            replies.retain(is_whole);
        }
        let mut poll = Self::default();
        for reply in replies {
            poll.all.add(reply.last());
            let own = poll.by_copy.entry(reply.instance).or_default();
            own.add(reply.last());
        }
        Ok(poll)
    }

    /// The copies that keep to another answer than the commonest, if each keeps to one.
    fn odd_copies(&self) -> Vec<usize> {
        let slips: u32 = self.by_copy.values().map(Tally::dissent).sum();
        let is_odd = |own: &Tally| own.winner().is_some_and(|own| own != self.all.leader());
        let odd = (self.by_copy.iter()).filter(|(_, own)| slips <= 1 && is_odd(own));
        odd.map(|(&copy, _)| copy).collect()
    }

    fn varies(&self) -> bool {
        self.all.is_split() || !self.odd_copies().is_empty()
    }
}

/// Cuts ever smaller pieces out of a word, as long as its last output varies.
fn shrink(wire: &mut Wire, mut word: Word, mut poll: Poll) -> Result<(Word, Poll), Stop> {
    let (mut piece, mut start) = (word.len().saturating_sub(1), 0);
    for _ in 0..SHRINK_TRIES {
        while piece > 0 && start + piece >= word.len() {
            (piece, start) = (if piece > 6 { piece / 2 } else { piece - 1 }, 0);
        }
        if piece == 0 {
            break;
        }
        let shorter = [&word[..start], &word[start + piece..]].concat();
        match Poll::take(wire, &shorter) {
            Ok(other) if other.varies() => (word, poll) = (shorter, other),
            Ok(_) => start += piece,
            // What has been found says more than whatever stopped the search.
            Err(Stop::Failed(_) | Stop::Limit(_)) => break,
            Err(stop) => return Err(stop),
        }
    }
    Ok((word, poll))
}
