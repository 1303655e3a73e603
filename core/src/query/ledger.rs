//! Enters replies into the tree and the journal, and counts votes where they conflict.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use super::{Cost, Interface, Journal, Node, Observation, Reply, Request, Sort, Stop, Tree};
use crate::automata::{Id, Input, Kind, Output};

/// So many like repairs of stored answers are not noise: the system has changed.
const STALE: u32 = 3;

/// An answer that was outvoted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The inputs.
    pub word: Vec<String>,
    /// The output that was dropped.
    pub wrong: String,
    /// The output that was kept.
    pub right: String,
}

/// Something that may be more than noise. Looking into one is dear, so of the conflicts and the
/// repairs only the first, second, fourth, eighth and so on are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// The votes on this node are too divided.
    Suspect(Node),
    /// Two answers differed here, and might be those of different copies.
    Conflict(Node),
    /// This output was the node's first, and might be that of a system with nothing left behind.
    Outvoted(Node, Output),
    /// This stored output was outvoted, in the same way as others before it.
    Stale(Node, Output),
}

pub(super) struct Ledger<'a> {
    interface: Interface,
    pub tree: Tree,
    /// How many of its nodes came from an earlier run.
    stored: usize,
    journal: Option<&'a mut dyn Journal>,
    unjournaled: Vec<Observation>,
    tallies: FxHashMap<Node, Tally>,
    /// How often a stored answer to an input gave way to another.
    overturned: FxHashMap<(Option<Input>, Output, Output), u32>,
    /// The replies that contradicted the tree.
    pub conflicts: u64,
    pub repairs: Vec<Repair>,
    pub doubts: Vec<Doubt>,
    /// The oldest node whose output was replaced since this was last taken.
    pub revised: Option<Node>,
}

impl<'a> Ledger<'a> {
    pub fn new(interface: Interface) -> Self {
        Self {
            interface,
            tree: Tree::default(),
            stored: 0,
            journal: None,
            unjournaled: Vec::new(),
            tallies: FxHashMap::default(),
            overturned: FxHashMap::default(),
            conflicts: 0,
            repairs: Vec::new(),
            doubts: Vec::new(),
            revised: None,
        }
    }

    /// Starts from the tree that a journal holds, and adds to both.
    pub fn resume(&mut self, journal: &'a mut dyn Journal, tree: Tree) {
        self.stored = if tree.len() > 1 { tree.len() } else { 0 };
        (self.journal, self.tree) = (Some(journal), tree);
    }

    /// Forgets every answer.
    pub fn clear(&mut self) {
        self.tree = Tree::default();
        self.tallies.clear();
    }

    pub fn is_stored(&self, node: Node) -> bool {
        node.index() < self.stored
    }

    /// Whether nothing is sent behind the node, for its output answers all later inputs too.
    #[inline]
    pub fn is_final(&self, node: Node) -> bool {
        self.interface.finals.contains(&self.tree.output(node))
    }

    /// Whether the node's output is undisputed, or has won its vote.
    pub fn is_settled(&self, node: Node) -> bool {
        (self.tallies.get(&node)).is_none_or(|tally| tally.winner().is_some())
    }

    /// The votes on a node that has had a conflict.
    pub fn tally(&self, node: Node) -> &Tally {
        &self.tallies[&node]
    }

    /// How often an answer must have come to be no noise. The more answers are wrong, the more
    /// often one is wrong in the same way again.
    pub fn steady(&self) -> u32 {
        let others = self.tallies.len().saturating_sub(1);
        others.checked_ilog10().map_or(2, |digits| 3 + digits)
    }

    /// Enters a reply to a request from `start`, up to its first conflict. Returns where the
    /// instance now stands, if that is known. It stood on `before`.
    pub fn enter(
        &mut self,
        start: Node,
        request: &Request,
        reply: &Reply,
        before: Option<Node>,
    ) -> Option<Node> {
        if self.interface.sort == Sort::WholeWord {
            let node = (self.tree.find(start, &request.word)).expect("its node was added first");
            self.observe(self.tree.parent(node), reply.last(), None);
            return None;
        }
        if request.resume.is_none() && self.interface.kind != Kind::Mealy {
            self.observe(None, reply.first, before)?;
        }
        let mut node = start;
        for (&input, &output) in request.word.iter().zip(&reply.outputs) {
            if self.is_final(node) {
                return None;
            }
            node = self.observe(Some((node, input)), output, before)?;
        }
        Some(node)
    }

    /// Counts one output. Returns its node if the tree agrees afterwards.
    fn observe(
        &mut self,
        edge: Option<(Node, Input)>,
        output: Output,
        before: Option<Node>,
    ) -> Option<Node> {
        let known = edge.map_or(Some(Node::ROOT), |(parent, a)| self.tree.child(parent, a));
        let Some(node) = known.filter(|&node| self.tree.output(node) != Output::NONE) else {
            return Some(self.record(Observation { edge, output }));
        };
        let recorded = self.tree.output(node);
        if output != recorded {
            self.conflicts += 1;
            if self.conflicts.is_power_of_two() {
                self.doubts.push(Doubt::Conflict(node));
            }
            let first = Tally::new(recorded, self.tree.sightings(node).into());
            self.tallies.entry(node).or_insert(first);
        }
        if let Some(tally) = self.tallies.get_mut(&node) {
            let before_reset = || before.map(|node| self.tree.word(node)).unwrap_or_default();
            tally.vote(output, recorded, before_reset);
            if tally.is_suspect() {
                if !self.doubts.contains(&Doubt::Suspect(node)) {
                    self.doubts.push(Doubt::Suspect(node));
                }
                return None;
            }
            if output != recorded {
                tally.winner().filter(|&winner| winner == output)?;
                self.repair(node, output);
            }
        }
        Some(self.record(Observation { edge, output }))
    }

    /// Replaces the votes on a node by clear ones, and its output by their leader.
    pub fn decide(&mut self, node: Node, mut tally: Tally) {
        let output = tally.leader();
        tally.before_reset = self.tally(node).before_reset.clone();
        self.tallies.insert(node, tally);
        if output != self.tree.output(node) {
            self.repair(node, output);
        }
        self.set(node, output);
    }

    fn repair(&mut self, node: Node, right: Output) {
        let (wrong, was_final) = (self.tree.output(node), self.is_final(node));
        let repair = Repair {
            word: self.interface.inputs.spell(&self.tree.word(node)),
            wrong: self.interface.outputs.name(wrong),
            right: self.interface.outputs.name(right),
        };
        tracing::info!(
            word = repair.word.join(" "),
            wrong = repair.wrong,
            right = repair.right,
            "an answer was outvoted"
        );
        self.repairs.push(repair);
        if self.repairs.len().is_power_of_two() {
            self.doubts.push(Doubt::Outvoted(node, wrong));
        }
        if self.is_stored(node) {
            let input = self.tree.parent(node).map(|(_, input)| input);
            let count = self.overturned.entry((input, wrong, right)).or_default();
            *count += 1;
            if *count == STALE {
                self.doubts.push(Doubt::Stale(node, wrong));
            }
        }
        self.revised = Some(self.revised.map_or(node, |oldest| oldest.min(node)));
        self.set(node, right);
        if self.interface.sort == Sort::Stepwise && (was_final || self.is_final(node)) {
            self.rewrite_below(node);
        }
    }

    /// What lies behind a final output follows from it, so it stands and falls with it.
    fn rewrite_below(&mut self, top: Node) {
        let output = match self.is_final(top) {
            true => self.tree.output(top),
            false => Output::NONE,
        };
        let mut below: Vec<_> = self.tree.children(top).collect();
        while let Some((_, node)) = below.pop() {
            self.tallies.remove(&node);
            self.set(node, output);
            below.extend(self.tree.children(node));
        }
        self.doubts.retain(|doubt| {
            let (Doubt::Suspect(node)
            | Doubt::Conflict(node)
            | Doubt::Outvoted(node, _)
            | Doubt::Stale(node, _)) = doubt;
            self.tallies.contains_key(node)
        });
    }

    fn set(&mut self, node: Node, output: Output) {
        let edge = self.tree.parent(node);
        self.record(Observation { edge, output });
    }

    #[inline]
    pub fn record(&mut self, observation: Observation) -> Node {
        let node = self.tree.record(observation);
        // A third sighting changes nothing that a resumed run needs.
        if self.journal.is_some() && self.tree.sightings(node) <= 2 {
            self.unjournaled.push(observation);
        }
        node
    }

    /// Hands the journal what it has not seen.
    pub fn flush(&mut self, backing: Cost) -> Result<(), Stop> {
        if let Some(journal) = &mut self.journal
            && !self.unjournaled.is_empty()
        {
            let appended = journal.append(&self.unjournaled, backing);
            self.unjournaled.clear();
            appended.map_err(Stop::Failed)?;
        }
        Ok(())
    }
}
