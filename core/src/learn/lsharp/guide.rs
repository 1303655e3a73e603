//! Starts from an old model of the system.
//!
//! Its states are taken without proof and its transitions without queries, so the first hypothesis
//! is the old model. The tests then find what has changed, and only that is learned.

use super::prove::ask;
use super::{Candidates, Lsharp, Origin};
use crate::automata::{Automaton, Id, Input, Model, Output, State};
use crate::query::{Executor, Query, Stop};
use crate::traces::Node;

impl Lsharp {
    /// Takes each state of the old model whose access word still gives the old outputs, and assumes
    /// the transitions between those. Returns how many conflicts the assumptions are worth.
    pub(super) fn assume(&mut self, executor: &mut Executor, old: &Model) -> Result<usize, Stop> {
        let interface = executor.interface().clone();
        let machine = match &old.automaton {
            Automaton::Machine(machine) if machine.kind() == interface.kind => machine,
            _ => return Ok(0),
        };
        let shared = |(a, name)| Some((Input::new(a), old.inputs.get(name)?));
        let inputs: Vec<(Input, Input)> =
            interface.inputs.names().enumerate().filter_map(shared).collect();
        let output = |output: Output| interface.outputs.lock().intern(old.outputs.name(output));

        // A spanning tree, whose deepest words come first: they answer their prefixes too.
        let mut words = vec![None; machine.len()];
        words[0] = Some(Query { every_output: true, ..Query::default() });
        let mut order = vec![State::INITIAL];
        let mut next = 0;
        while let Some(&q) = order.get(next) {
            for &(new, a) in &inputs {
                let target = machine.target(q, a);
                if words[target.index()].is_none() {
                    let mut query = words[q.index()].clone().expect("in the order");
                    query.word.push(new);
                    query.expected.push(output(machine.output(q, a)));
                    words[target.index()] = Some(query);
                    order.push(target);
                }
            }
            next += 1;
        }
        let queries: Vec<Query> =
            order.iter().rev().filter_map(|q| words[q.index()].take()).collect();
        let ends = ask(executor, &queries)?;

        let tree = executor.tree();
        let mut states = vec![None; machine.len()];
        self.folding.absorb(tree);
        for (&q, (query, &end)) in order.iter().zip(queries.iter().zip(&ends).rev()) {
            if end == Node::ROOT {
                let same =
                    !self.folding.has_labels() || tree.output(end) == output(machine.label(q));
                states[q.index()] = same.then_some(State::INITIAL);
            } else if tree.path(end).map(|node| tree.output(node)).eq(query
                .expected
                .iter()
                .rev()
                .copied())
            {
                let t = self.folding.witnessed(tree, end).expect("its parent is a state");
                states[q.index()] = Some(self.promote(tree, t, end));
            }
        }
        for (q, source) in machine.states().filter_map(|q| Some((q, states[q.index()]?))) {
            for &(new, a) in &inputs {
                let t = self.folding.transition(source, new);
                if let (Some(target), None) =
                    (states[machine.target(q, a).index()], self.folding.target(t))
                {
                    self.targets[t.index()] =
                        Candidates { states: vec![target], considered: 0, origin: Origin::Assumed };
                    self.folding.assume(tree, t, output(machine.output(q, a)), target);
                }
            }
        }
        Ok(4 + self.folding.states())
    }
}
