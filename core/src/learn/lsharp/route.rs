//! The cheapest way to a transition that needs attention.

use super::folding::{Folding, Transition};
use crate::automata::{Id, Input, State};

/// A breadth-first search whose tables are kept, since most searches end after a few states.
pub(super) struct Router {
    reset_cost: usize,
    /// For each state, the search that last reached it, and by which transition.
    reached: Vec<(u32, Option<Transition>)>,
    search: u32,
}

impl Router {
    pub fn new(reset_cost: f64) -> Self {
        Self { reset_cost: reset_cost.round() as usize, reached: Vec::new(), search: 0 }
    }

    /// The transitions up to and including the nearest `open` one, and whether they begin at
    /// `start`, as opposed to after a reset.
    pub fn route(
        &mut self,
        folding: &Folding,
        start: Option<State>,
        open: impl Fn(Transition) -> bool,
    ) -> Option<(bool, Vec<Transition>)> {
        let resumed = start.and_then(|start| self.search(folding, start, usize::MAX, &open));
        // A reset must save something, since it also ends the trace that tests what came before.
        let longest = resumed
            .as_ref()
            .map_or(usize::MAX, |path| path.len().saturating_sub(self.reset_cost + 1));
        let afresh = self.search(folding, State::INITIAL, longest, &open);
        afresh.map(|path| (false, path)).or(resumed.map(|path| (true, path)))
    }

    fn search(
        &mut self,
        folding: &Folding,
        start: State,
        longest: usize,
        open: impl Fn(Transition) -> bool,
    ) -> Option<Vec<Transition>> {
        self.search += 1;
        self.reached.resize(folding.states(), (0, None));
        self.reached[start.index()] = (self.search, None);
        let transitions = |q| Input::range(folding.inputs).map(move |a| folding.transition(q, a));
        // A state is looked at when it is reached, so the last and widest level is never expanded.
        let mut found = transitions(start).find(|&t| open(t)).filter(|_| longest > 0);
        let mut queue = std::collections::VecDeque::from([(start, 1)]);
        while found.is_none() {
            let (state, length) = queue.pop_front().filter(|entry| entry.1 < longest)?;
            found = transitions(state).find_map(|t| {
                let target =
                    folding.target(t).filter(|q| self.reached[q.index()].0 != self.search)?;
                self.reached[target.index()] = (self.search, Some(t));
                queue.push_back((target, length + 1));
                transitions(target).find(|&t| open(t))
            });
        }
        let earlier = |&t: &Transition| self.reached[folding.source(t).0.index()].1;
        let mut path: Vec<_> = std::iter::successors(found, earlier).collect();
        path.reverse();
        Some(path)
    }
}
