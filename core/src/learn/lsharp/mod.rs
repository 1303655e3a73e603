//! L# (Vaandrager, Garhewal, Rot and Wißmann) with chained walks.
//!
//! As in L#, the states are nodes of the observation tree that are pairwise *apart*, and each
//! transition has a set of candidate targets. Unlike it, a transition is identified wherever the
//! system happens to take it, and the walk then goes on to the next with no reset. Such folded
//! evidence only guides: a state is added once direct queries show it apart from all the others,
//! so the hypothesis is never too large.

mod folding;
mod guide;
mod identify;
mod prove;
mod route;

use std::sync::Arc;

use folding::{Folding, Transition};
use identify::{CONSIDERED, Evidence, Habits, Lead};
use route::Router;

use super::{Learner, Setup};
use crate::automata::{Automaton, Id, Input, Machine, Model, Output, State, Word};
use crate::query::{Executor, Query, Stop};
use crate::sul::Interface;
use crate::traces::{Node, Tree};

/// A candidate with this share of the weight is taken without asking. The tests check it anyway.
const SURE: f64 = 0.97;

pub(super) struct Lsharp {
    folding: Folding,
    targets: Vec<Candidates>,
    habits: Habits,
    router: Router,
    /// Transitions with no candidate left, which may lead to new states.
    orphans: Vec<Transition>,
    /// The identifications under way: a piece of evidence, and how far its trace has come.
    missions: Vec<(Node, Node)>,
    /// An old model that has yet to be taken in.
    old: Option<Arc<Model>>,
    /// How many more conflicts to explain before an old model is dropped as misleading.
    patience: Option<usize>,
    reset_cost: f64,
}

/// What a transition's target may be.
#[derive(Clone, Default)]
struct Candidates {
    states: Vec<State>,
    /// How many of the states have been considered.
    considered: usize,
    origin: Origin,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    /// From evidence, and open to states that are added later.
    #[default]
    Evidence,
    /// From an old model, and kept until it is refuted.
    Assumed,
    /// The transition by which its target became a state. It is right by definition.
    Promoted,
}

impl Lsharp {
    pub fn new(interface: &Interface, setup: &Setup) -> Self {
        Self { old: setup.from.clone(), ..Self::unguided(interface, setup.reset_cost) }
    }

    fn unguided(interface: &Interface, reset_cost: f64) -> Self {
        Self {
            folding: Folding::new(interface.kind, interface.inputs.len()),
            targets: vec![Candidates::default(); interface.inputs.len()],
            habits: Habits::default(),
            router: Router::new(reset_cost),
            orphans: Vec::new(),
            missions: Vec::new(),
            old: None,
            patience: None,
            reset_cost,
        }
    }

    fn is_resolved(&self, t: Transition) -> bool {
        self.targets[t.index()].states.len() == 1
    }

    fn is_stale(&self, t: Transition) -> bool {
        let Candidates { considered, origin, .. } = self.targets[t.index()];
        origin == Origin::Evidence && considered < self.folding.states()
    }

    /// Asks until every transition has one candidate, and no evidence conflicts.
    fn resolve_all(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        loop {
            executor.check_time()?;
            let tree = executor.tree();
            self.folding.absorb(tree);
            while let Some(t) = self.folding.unsettled.pop() {
                self.reopen(tree, t);
            }
            let cost = executor.cost();
            if let Some(t) = self.orphans.pop() {
                self.adopt(executor, t)?;
            } else if let Some(node) = self.folding.conflict(tree) {
                self.patience = self.patience.map(|left| left - 1);
                match self.patience {
                    Some(0) => *self = Self::unguided(executor.interface(), self.reset_cost),
                    _ => self.explain(executor, node)?,
                }
            } else {
                match self.plan(executor) {
                    Plan::Reconsidered => {}
                    Plan::Ask(queries, evidence) => {
                        self.advance(executor, &queries, &evidence)?;
                        continue;
                    }
                    Plan::Separate(t) => self.separate(executor, t)?,
                    Plan::Done if self.review_all(tree) => {}
                    Plan::Done => return Ok(()),
                }
            }
            if executor.cost() != cost {
                self.missions.retain(|mission| executor.positions().contains(&Some(mission.1)));
            }
        }
    }

    /// Forgets what was concluded about a transition.
    fn reopen(&mut self, tree: &Tree, t: Transition) {
        if self.targets[t.index()].origin != Origin::Promoted {
            self.targets[t.index()] = Candidates::default();
            self.folding.forget(tree, t);
            self.folding.set_target(tree, t, None);
        }
    }

    /// Holds a transition's evidence against its candidates and against the states that were added
    /// since. Returns whether the candidates changed.
    fn review(&mut self, tree: &Tree, t: Transition) -> bool {
        let states = self.folding.states();
        if !self.folding.output(t).is_definite() || self.is_resolved(t) && !self.is_stale(t) {
            return false;
        }
        let Candidates { states: old, considered, .. } = &mut self.targets[t.index()];
        let evidence = Evidence { folding: &self.folding, tree };
        let first = *considered == 0;
        let mut new: Vec<State> = (*considered..states).map(State::new).collect();
        *considered = states;
        evidence.filter(t, &mut new);
        // A lone candidate is given up only for another, or on direct evidence.
        if old.len() == 1 && new.is_empty() {
            return false;
        }
        let mut kept = old.clone();
        evidence.filter(t, &mut kept);
        kept.extend(new);
        let changed = first || kept != *old;
        if changed {
            self.narrow(tree, t, kept);
        }
        changed
    }

    fn review_all(&mut self, tree: &Tree) -> bool {
        let mut changed = false;
        for t in Transition::range(self.targets.len()) {
            changed |= self.review(tree, t);
        }
        changed
    }

    /// Sets a transition's candidates. What lies below it stays folded while its target is one.
    fn narrow(&mut self, tree: &Tree, t: Transition, states: Vec<State>) {
        let target = match states[..] {
            [] => {
                self.orphans.push(t);
                None
            }
            [only] => {
                if self.folding.target(t) != Some(only) {
                    self.habits.note(&self.folding, t, only);
                }
                Some(only)
            }
            _ => self.folding.target(t).filter(|target| states.contains(target)),
        };
        self.targets[t.index()].states = states;
        self.folding.set_target(tree, t, target);
    }

    /// The next query for each instance.
    fn plan(&mut self, executor: &Executor) -> Plan {
        let tree = executor.tree();
        let limit = executor.chain_limit();
        let (mut queries, mut evidence) = (Vec::new(), Vec::new());
        let mut taken: Vec<Transition> = Vec::new();
        let mut idle = Vec::new();
        // A mission goes on even where no instance stands: the cache may have answered it so far.
        let open = |&(top, _): &(Node, Node)| self.unresolved(tree, top).is_some();
        let mut places: Vec<_> =
            self.missions.iter().copied().filter(open).map(|(_, at)| Some(at)).collect();
        let positions = executor.positions().iter().copied();
        let others: Vec<_> = positions.filter(|at| !places.contains(at)).collect();
        places.extend(others);
        places.truncate(executor.positions().len());
        for at in places {
            let short = at.filter(|&at| tree.path(at).take(limit).count() < limit);
            match at.and_then(|at| Some((self.mission(tree, at, short.is_some())?, at))) {
                Some(((t, _), _)) if self.review(tree, t) => return Plan::Reconsidered,
                Some(((t, top), at)) => match self.identify(tree, t, top, at) {
                    Err(()) => return Plan::Reconsidered,
                    Ok(Some(word)) => {
                        queries.push(Query {
                            from: at,
                            word,
                            every_output: true,
                            ..Query::default()
                        });
                        evidence.push(Some(top));
                        taken.push(t);
                    }
                    Ok(None) if top == at => return Plan::Separate(t),
                    Ok(None) => idle.push(short),
                },
                None => idle.push(short),
            }
        }
        for at in idle {
            let open =
                |t: Transition| self.targets[t.index()].states.len() != 1 && !taken.contains(&t);
            let start = at.and_then(|at| self.folding.state(at));
            let Some((resumed, path)) = self.router.route(&self.folding, start, open) else {
                continue;
            };
            // A way is only as good as its transitions, and the goal may need no query by now.
            if path.iter().any(|&t| self.review(tree, t)) {
                return Plan::Reconsidered;
            }
            queries.push(Query {
                from: at.filter(|_| resumed).unwrap_or(Node::ROOT),
                word: path.iter().map(|&t| self.folding.source(t).1).collect(),
                expected: path.iter().map(|&t| self.folding.output(t)).collect(),
                every_output: true,
            });
            evidence.push(None);
            taken.extend(path.last());
        }
        if queries.is_empty() { Plan::Done } else { Plan::Ask(queries, evidence) }
    }

    /// The transition that a node is evidence for, unless it is resolved.
    fn unresolved(&self, tree: &Tree, node: Node) -> Option<Transition> {
        self.folding.witnessed(tree, node).filter(|&t| !self.is_resolved(t))
    }

    /// The unresolved transition that the trace to `at` can still tell more about, and its node.
    /// A mission under way is always finished, but only a `short` chain takes up another.
    fn mission(&self, tree: &Tree, at: Node, short: bool) -> Option<(Transition, Node)> {
        let open = |top| Some((self.unresolved(tree, top)?, top));
        let planned = self.missions.iter().find(|mission| mission.1 == at);
        let unfolded =
            tree.path(at).take_while(|&node| short && self.folding.state(node).is_none());
        planned.and_then(|mission| open(mission.0)).or_else(|| open(unfolded.last()?))
    }

    /// The inputs that best tell `t`'s candidates apart, after the trace from `top` to `at`.
    /// Fails if that trace has ruled some out.
    fn identify(
        &mut self,
        tree: &Tree,
        t: Transition,
        top: Node,
        at: Node,
    ) -> Result<Option<Word>, ()> {
        let below = tree.path(at).take_while(|&node| node != top);
        let mut trace: Vec<(Input, Output)> =
            below.filter_map(|node| Some((tree.parent(node)?.1, tree.output(node)))).collect();
        trace.reverse();
        let evidence = Evidence { folding: &self.folding, tree };
        let candidates = &self.targets[t.index()].states;
        let (mut kept, mut cursors) = (Vec::new(), Vec::new());
        for &candidate in candidates {
            if let Ok(cursor) = evidence.follow(candidate, &trace) {
                kept.push(candidate);
                cursors.extend(cursor.map(|cursor| (candidate, cursor)));
            }
        }
        if kept.len() < candidates.len() {
            self.narrow(tree, t, kept);
            return Err(());
        }
        let weight = |candidate| self.habits.weight(&self.folding, t, candidate);
        // Of very many candidates, a sample says as much.
        let sample = cursors.iter().step_by(cursors.len().div_ceil(2 * CONSIDERED).max(1));
        let mut leads: Vec<Lead> =
            sample.map(|&(candidate, cursor)| Lead { cursor, weight: weight(candidate) }).collect();
        if kept.len() <= 2 * CONSIDERED {
            let sure = SURE * kept.iter().copied().map(weight).sum::<f64>();
            if let Some(guess) = kept.into_iter().find(|&candidate| weight(candidate) >= sure) {
                // A guess is no ground for further guesses, so the habits do not hear of it.
                self.folding.set_target(tree, t, Some(guess));
                self.narrow(tree, t, vec![guess]);
                return Err(());
            }
        }
        Ok(evidence.next_inputs(&mut leads))
    }

    /// Sends planned queries. One without evidence ends in the transition that it was sent to take.
    fn advance(
        &mut self,
        executor: &mut Executor,
        queries: &[Query],
        evidence: &[Option<Node>],
    ) -> Result<(), Stop> {
        let ends = prove::ask(executor, queries)?;
        self.missions =
            evidence.iter().zip(ends).map(|(top, end)| (top.unwrap_or(end), end)).collect();
        Ok(())
    }
}

enum Plan {
    /// Planning changed some candidates, so it starts over.
    Reconsidered,
    /// Queries, and for each the evidence that it continues.
    Ask(Vec<Query>, Vec<Option<Node>>),
    /// The hypothesis knows no word that tells this transition's candidates apart.
    Separate(Transition),
    /// No transition is unresolved.
    Done,
}

impl Learner for Lsharp {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        // A counterexample is just a trace that conflicts with the others once it is folded.
        let word = counterexample.unwrap_or_default();
        prove::ask_word(executor, Node::ROOT, word)?;
        if let Some(old) = self.old.take() {
            self.patience = Some(self.assume(executor, &old)?).filter(|&patience| patience > 0);
        }
        self.resolve_all(executor)?;
        Ok(self.folding.machine(executor.tree()).into())
    }

    fn sketch(&self, tree: &Tree) -> Option<Machine> {
        (self.folding.states() > 1).then(|| self.folding.machine(tree))
    }
}
