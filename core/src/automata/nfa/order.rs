//! An order of an NFA's states that does not depend on how they were numbered.

use super::Nfa;
use crate::automata::{Id, Input, State};

impl Nfa {
    /// The reachable states in the order of their access words, and their old numbers.
    /// States with one access word are ordered by what can follow them.
    pub(crate) fn sort_states(&self) -> (Self, Vec<State>) {
        /// States that are alike for so many steps keep their order, which bounds the time.
        const LOOKAHEAD: usize = 100;
        let inputs = Input::range(self.input_count());
        let accepts = |q: State| self.accepting().contains(q.index());
        let mut seen = self.initial().clone();
        let mut groups = vec![Vec::from_iter(seen.ones().map(State::new))];
        let mut ranks = vec![0; self.len()];
        let mut next = 0;
        while next < groups.len() {
            for a in inputs.clone() {
                let targets = groups[next].iter().flat_map(|&q| self.targets(q, a));
                let group: Vec<State> = targets.copied().filter(|q| !seen.put(q.index())).collect();
                group.iter().for_each(|q| ranks[q.index()] = groups.len());
                groups.extend((!group.is_empty()).then_some(group));
            }
            next += 1;
        }
        let mut order = groups.concat();
        let mut classes = groups.len();
        for _ in 0..LOOKAHEAD {
            let signature = |&q: &State| {
                let row = |a| self.targets(q, a).iter().map(move |t| (a, t.index()));
                let targets = inputs.clone().flat_map(row);
                let mut targets: Vec<_> = targets.map(|(a, t)| (a, ranks[t])).collect();
                targets.sort_unstable();
                ((ranks[q.index()], accepts(q), targets), q)
            };
            let mut signed: Vec<_> = order.iter().map(signature).collect();
            signed.sort_unstable();
            order = signed.iter().map(|&(_, q)| q).collect();
            let before = std::mem::take(&mut classes);
            for class in signed.chunk_by(|p, q| p.0 == q.0) {
                class.iter().for_each(|(_, q)| ranks[q.index()] = classes);
                classes += 1;
            }
            if classes == before || classes == order.len() {
                break;
            }
        }
        let mut numbers = vec![State::INITIAL; self.len()];
        for (new, old) in State::range(order.len()).zip(&order) {
            numbers[old.index()] = new;
        }
        let mut sorted = Self::new(order.len(), self.input_count());
        for &old in &order {
            let q = numbers[old.index()];
            if self.initial().contains(old.index()) {
                sorted.set_initial(q);
            }
            if accepts(old) {
                sorted.set_accepting(q);
            }
            for a in inputs.clone() {
                for target in self.targets(old, a) {
                    sorted.add_transition(q, a, numbers[target.index()]);
                }
            }
        }
        (sorted, order)
    }
}
