//! Everything that the system has done. Nothing here asks, judges or forgets.
//!
//! A [`Segment`] of a trace is what is stored. [`Traces`] takes them in, and keeps the views that others read:
//! the [`Tree`] of the commonest answers, the votes that lost, and the crashes and hangs.

mod journal;
mod tally;
mod tree;

pub use journal::{Journal, Occurrence, Segment};
pub use tally::Tally;
pub use tree::{Node, Trace, Tree};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::automata::{Id, Input, Output, Word};
use crate::sul::{Interface, Sort};

/// A word whose answers differ.
#[derive(Clone, Debug, Default)]
pub struct Dispute {
    /// Every answer, with its count.
    pub votes: Tally,
    /// The answer that came first.
    pub first: Output,
    /// The longest run of one answer that another has ended, and the run since the last change.
    pub steady: (Output, u64),
    run: (Output, u64),
    /// For each answer that disagreed with the tree, the word before the reset when it last did.
    pub pasts: IndexMap<Output, Word>,
}

impl Dispute {
    fn add(&mut self, output: Output, votes: u64) {
        self.votes.add(output, votes);
        if self.run.0 != output {
            let ended = std::mem::replace(&mut self.run, (output, 0));
            self.steady = std::cmp::max_by_key(ended, self.steady, |run| run.1);
        }
        self.run.1 += votes;
    }
}

/// What an instance has been sent since its reset.
#[derive(Clone, Debug, Default)]
struct Cursor {
    /// How far the tree has followed it, and the inputs beyond that.
    node: Node,
    beyond: Word,
    /// The same before the reset.
    past: (Node, Word),
}

/// The views of all traces. Recording the same traces in order gives the same views.
#[derive(Debug)]
pub struct Traces {
    tree: Tree,
    sort: Sort,
    positions: Vec<Option<Node>>,
    cursors: Vec<Cursor>,
    disputes: IndexMap<Node, Dispute, FxBuildHasher>,
    strays: Vec<Trace>,
    occurrences: Vec<Occurrence>,
    /// The outputs that stand for a crash or a hang.
    incidents: Vec<Output>,
    finals: Vec<Output>,
    silences: FxHashSet<(Input, Output)>,
    /// For each input, how often it was answered, and its very first answer.
    answers: Vec<(u64, Option<(Node, Output)>)>,
    /// How many votes each answer to an input has lost, and their sum.
    losses: FxHashMap<(Option<Input>, Output), u64>,
    dissent: u64,
    /// The nodes at which an answer disagreed with the tree, since this was last taken.
    conflicts: Vec<Node>,
    /// The oldest node whose output was replaced, since this was last taken.
    revised: Option<Node>,
}

impl Traces {
    /// No traces yet.
    pub fn new(interface: &Interface) -> Self {
        Self {
            tree: Tree::default(),
            sort: interface.sort,
            positions: Vec::new(),
            cursors: Vec::new(),
            disputes: IndexMap::default(),
            strays: Vec::new(),
            occurrences: Vec::new(),
            incidents: Vec::new(),
            finals: interface.finals.clone(),
            silences: FxHashSet::default(),
            answers: vec![(0, None); interface.inputs.len()],
            losses: FxHashMap::default(),
            dissent: 0,
            conflicts: Vec::new(),
            revised: None,
        }
    }

    /// The commonest answer to each word.
    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Where in the tree each instance stands, if that is known.
    pub fn positions(&self) -> &[Option<Node>] {
        &self.positions
    }

    /// The inputs that an instance has been sent since its last reset.
    pub fn sent_to(&self, instance: usize) -> Word {
        let word = |cursor: &Cursor| [self.tree.word(cursor.node), cursor.beyond.clone()].concat();
        self.cursors.get(instance).map(word).unwrap_or_default()
    }

    /// The words whose answers differ, oldest first.
    pub fn disputes(&self) -> &IndexMap<Node, Dispute, FxBuildHasher> {
        &self.disputes
    }

    /// The traces that hold an answer which the tree does not.
    pub fn strays(&self) -> &[Trace] {
        &self.strays
    }

    /// The crashes, the hangs and the faults of single inputs, oldest first.
    pub fn occurrences(&self) -> &[Occurrence] {
        &self.occurrences
    }

    /// Whether an output has stood for a crash or a hang.
    pub fn is_incident(&self, output: Output) -> bool {
        self.incidents.contains(&output)
    }

    /// The tree's answer to a word.
    pub fn answer(&self, word: &[Input]) -> Output {
        self.tree.find(Node::ROOT, word).map_or(Output::NONE, |node| self.tree.output(node))
    }

    /// Whether an output answers all later inputs too.
    #[inline]
    pub fn is_final(&self, output: Output) -> bool {
        self.finals.contains(&output)
    }

    /// The answers to inputs that rest on a wait which ran out before the timeout.
    pub fn silences(&self) -> &FxHashSet<(Input, Output)> {
        &self.silences
    }

    /// By how many votes a node's output leads all others together.
    #[inline]
    pub fn lead(&self, node: Node) -> u64 {
        let sightings = self.tree.sightings(node);
        let votes = self.disputes.get(&node).map_or(sightings, |dispute| dispute.votes.total());
        sightings.saturating_sub(votes - sightings)
    }

    /// Whether the latest answer to a node's word was another than the tree's.
    #[inline]
    pub fn is_contested(&self, node: Node) -> bool {
        self.disputes.get(&node).is_some_and(|dispute| dispute.run.0 != self.tree.output(node))
    }

    /// How many answers came to one input, or to all.
    pub fn answers(&self, input: Option<Input>) -> u64 {
        let all = || self.answers.iter().map(|answers| answers.0).sum();
        input.map_or_else(all, |a| self.answers[a.index()].0)
    }

    /// The very first answer to each input that has had one.
    pub fn first_answers(&self) -> impl Iterator<Item = (Node, Output)> {
        self.answers.iter().filter_map(|answers| answers.1)
    }

    /// How many votes have lost.
    pub fn dissent(&self) -> u64 {
        self.dissent
    }

    /// How many of those were for this answer to an input, or to the reset.
    pub fn losses(&self, input: Option<Input>, output: Output) -> u64 {
        self.losses.get(&(input, output)).copied().unwrap_or(0)
    }

    /// Takes in a segment, from the system or from a journal.
    #[inline]
    pub fn record(&mut self, segment: &Segment) {
        let instance = segment.instance;
        self.make_room(instance + 1);
        let mut position = self.positions[instance].take();
        if segment.first.is_some() {
            let cursor = &mut self.cursors[instance];
            cursor.past = (std::mem::take(&mut cursor.node), std::mem::take(&mut cursor.beyond));
            position = Some(Node::ROOT);
        }
        let unanswered = segment.word.len() - segment.outputs.len();
        let answer = |&place: &usize| (segment.word[unanswered + place], segment.outputs[place]);
        self.silences.extend(segment.silences.iter().map(answer));
        if let Some(&last) =
            segment.outputs.last().filter(|&&o| segment.is_final && !self.is_final(o))
        {
            self.finals.push(last);
        }
        let Some(start) = position else {
            self.cursors[instance].beyond.extend(segment.word);
            return;
        };
        let (node, followed, agrees) = self.follow(start, segment);
        self.cursors[instance].node = node;
        self.cursors[instance].beyond.extend(&segment.word[followed..]);
        if !agrees {
            let mut stray = self.tree.trace(start);
            stray.outputs[0] = segment.first.unwrap_or(stray.outputs[0]);
            stray.word.extend(segment.word);
            stray.outputs.extend(std::iter::repeat_n(Output::NONE, unanswered));
            stray.outputs.extend(segment.outputs);
            self.strays.push(stray);
        } else if self.sort == Sort::Stepwise && !segment.is_aside {
            self.positions[instance] = Some(node);
        }
    }

    /// Follows a segment down the tree for as long as the two agree. Returns where that ends, after
    /// how many inputs, and whether they agree throughout.
    #[inline]
    fn follow(&mut self, mut node: Node, segment: &Segment) -> (Node, usize, bool) {
        let unanswered = segment.word.len() - segment.outputs.len();
        if segment.first.is_some_and(|first| !self.take(node, None, first, segment)) {
            return (node, 0, false);
        }
        for (i, &input) in segment.word.iter().enumerate() {
            node = match segment.is_aside.then(|| self.tree.child(node, input)) {
                None => self.tree.insert(node, input),
                Some(Some(child)) => child,
                Some(None) => return (node, i, false),
            };
            if i >= unanswered
                && !self.take(node, Some(input), segment.outputs[i - unanswered], segment)
            {
                return (node, i + 1, false);
            }
        }
        (node, segment.word.len(), true)
    }

    /// Counts one answer. Returns whether it is the tree's afterwards.
    #[inline]
    fn take(
        &mut self,
        node: Node,
        input: Option<Input>,
        output: Output,
        segment: &Segment,
    ) -> bool {
        let held = self.tree.output(node);
        if output == Output::NONE || segment.is_aside {
            return output == Output::NONE || output == held;
        }
        if let Some(input) = input {
            let (count, first) = &mut self.answers[input.index()];
            *count += 1;
            first.get_or_insert((node, output));
        }
        if held != output && held != Output::NONE {
            return self.contest(node, input, output, segment.instance);
        }
        if held != Output::NONE
            && let Some(dispute) = self.disputes.get_mut(&node)
        {
            dispute.add(output, 1);
        }
        self.tree.sight(node, output);
        true
    }

    /// Counts a vote against the tree's answer. Returns whether it has taken the lead.
    #[cold]
    fn contest(&mut self, node: Node, input: Option<Input>, output: Output, by: usize) -> bool {
        let (held, sightings) = (self.tree.output(node), self.tree.sightings(node));
        let (past, beyond) = &self.cursors[by].past;
        let past = [self.tree.word(*past), beyond.clone()].concat();
        let dispute = self.disputes.entry(node).or_default();
        if dispute.votes.total() == 0 {
            dispute.first = held;
            dispute.add(held, sightings);
        }
        dispute.add(output, 1);
        dispute.pasts.insert(output, past);
        self.conflicts.push(node);
        let votes = dispute.votes.count(output);
        if votes <= sightings {
            *self.losses.entry((input, output)).or_default() += 1;
            self.dissent += 1;
            return false;
        }
        // The two were level, so the sum of the losing votes stays the same.
        *self.losses.entry((input, output)).or_default() -= sightings;
        *self.losses.entry((input, held)).or_default() += sightings;
        self.cut_below(node);
        self.tree.set(node, output, votes);
        true
    }

    /// What followed an answer that has lost may have depended on it, so it leaves the tree too.
    fn cut_below(&mut self, top: Node) {
        let mut nodes = vec![top];
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            let before = nodes.len();
            let children = self.tree.children(node).map(|(_, child)| child);
            let depends =
                |&child: &Node| self.sort == Sort::Stepwise && self.tree.sightings(child) > 0;
            nodes.extend(children.filter(depends));
            if nodes.len() == before {
                self.strays.push(self.tree.trace(node));
            }
            next += 1;
        }
        for &node in &nodes[1..] {
            self.tree.set(node, Output::NONE, 0);
            self.disputes.shift_remove(&node);
        }
        self.positions.fill(None);
        self.revised = Some(self.revised.map_or(top, |oldest| oldest.min(top)));
    }

    /// Moves an answer that could not be confirmed out of the tree, to the strays.
    pub(crate) fn withdraw(&mut self, node: Node) {
        self.cut_below(node);
        self.tree.set(node, Output::NONE, 0);
        self.disputes.shift_remove(&node);
    }

    /// Takes in a crash, a hang or a fault.
    pub fn record_occurrence(&mut self, occurrence: Occurrence) {
        if occurrence.output != Output::NONE && !self.is_incident(occurrence.output) {
            self.incidents.push(occurrence.output);
        }
        self.occurrences.push(occurrence);
    }

    /// The child of a node that needs no request: one behind a final output, which repeats it, or
    /// one that a whole-word system has yet to answer.
    #[inline]
    pub(crate) fn imply(&mut self, parent: Node, input: Input) -> Option<Node> {
        let output = self.tree.output(parent);
        if self.sort == Sort::WholeWord {
            return Some(self.tree.insert(parent, input));
        }
        self.is_final(output).then(|| {
            let node = self.tree.insert(parent, input);
            self.tree.sight(node, output);
            node
        })
    }

    /// Keeps a position for at least so many instances.
    #[inline]
    pub(crate) fn make_room(&mut self, instances: usize) {
        if instances > self.positions.len() {
            self.positions.resize(instances, None);
            self.cursors.resize(instances, Cursor::default());
        }
    }

    /// Notes that an instance is in an unknown state, having been sent `word` since its reset.
    pub(crate) fn lose_position(&mut self, instance: usize, word: Word) {
        self.make_room(instance + 1);
        self.positions[instance] = None;
        self.cursors[instance] = Cursor { beyond: word, ..Cursor::default() };
    }

    /// Starts a session with `instances` that have yet to be reset.
    pub(crate) fn begin(&mut self, instances: usize) {
        (self.positions, self.cursors, self.conflicts) = Default::default();
        self.revised = None;
        self.make_room(instances);
    }

    /// Empties the tree, for a run without a cache.
    pub(crate) fn clear_tree(&mut self) {
        self.tree = Tree::default();
        self.disputes.clear();
        self.answers.iter_mut().for_each(|answers| answers.1 = None);
        self.begin(self.positions.len());
    }

    pub(crate) fn take_conflict(&mut self) -> Option<Node> {
        self.conflicts.pop()
    }

    pub(crate) fn take_revised(&mut self) -> Option<Node> {
        self.revised.take()
    }

    /// Notes that a learner asked for the node's word. Returns whether that is the first time.
    pub(crate) fn mark_asked(&mut self, node: Node) -> bool {
        self.tree.mark_asked(node)
    }
}
