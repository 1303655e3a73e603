//! L* (Angluin, "Learning regular sets from queries and counterexamples", 1987).
//!
//! The paper's outer loop, which makes the conjectures, is the run loop. Its inner loop is
//! [`Lstar::hypothesis`].

use super::narrator::Narrator;
use super::observation_table::{EMPTY, Row, Table};
use super::suffixes;
use crate::automata::{Automaton, Id, Input, Kind, Machine, State, Word};
use crate::learn::counterexample::{breakpoint, contradiction};
use crate::learn::{Learner, Setup};
use crate::query::{Executor, Stop};
use crate::sul::Interface;

/// What becomes of a counterexample.
#[derive(Clone, Copy)]
pub(super) enum Variant {
    /// Its prefixes join S, until the table holds it.
    Angluin,
    /// Its suffixes join E. The rows of S stay distinct, so the table is always consistent.
    MalerPnueli,
    /// Likewise, but only one suffix, which binary search finds.
    RivestSchapire,
}

pub(super) struct Lstar {
    variant: Variant,
    table: Table,
    conjecture: Machine,
    /// For each state of the conjecture, the first word of S with its row.
    access: Vec<Word>,
    narrator: Narrator,
}

impl Learner for Lstar {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        if let Some(t) = counterexample {
            self.add_counterexample(executor, t)?;
        }
        loop {
            self.table.fill(executor)?;
            self.narrator.table(&self.table, |_| false);
            let states = States::of(&self.table);
            executor.found_states(states.rows.len())?;
            if !self.make_consistent(executor, &states)? && !self.close(&states) {
                self.conjecture(&states);
                let conjecture = Automaton::from(&self.conjecture);
                self.narrator.hypothesis(&conjecture, &self.access);
                return Ok(conjecture);
            }
        }
    }
}

impl Lstar {
    pub fn new(variant: Variant, interface: &Interface, setup: &Setup) -> Self {
        Self {
            variant,
            table: Table::new(interface),
            conjecture: Machine::new(interface.kind, interface.inputs.len()),
            access: Vec::new(),
            narrator: Narrator::new(interface, setup),
        }
    }

    /// Finds s1 and s2 in S, a in A and e in E such that row(s1) = row(s2) and
    /// T(s1·a·e) ≠ T(s2·a·e), and adds a·e to E. Returns whether there were any.
    fn make_consistent(&mut self, executor: &Executor, states: &States) -> Result<bool, Stop> {
        let table = &self.table;
        let twin = |&s2: &Row| Some((states.rows[states.get(table, s2)?.index()], s2));
        let violations = table.upper().iter().filter_map(twin).flat_map(|(s1, s2)| {
            table.inputs().flat_map(move |a| {
                let [t1, t2] = [s1, s2].map(|s| table.leader(table.successor(s, a)));
                let separates = move |&e: &usize| table.cell(t1, e) != table.cell(t2, e);
                let columns = if t1 == t2 { 0..0 } else { table.columns() };
                columns.filter(separates).map(move |e| (s1, s2, a, e))
            })
        });
        // Short columns tell the most rows apart.
        let violation = violations.min_by_key(|&(.., a, e)| (table.suffix(e).len(), e, a));
        let Some((s1, s2, a, e)) = violation else {
            return Ok(false);
        };
        self.narrator.inconsistent(table, (s1, s2, a, e));
        let column = [&[a], &table.suffix(e)[..]].concat();
        let word = [&table.word(s2)[..], &column].concat();
        match self.table.add_column(column) {
            true => Ok(true),
            false => Err(contradiction(executor, &word)),
        }
    }

    /// Finds each s·a whose row differs from row(s) for all s in S, and adds the shortest word of
    /// each such row to S. Returns whether there were any.
    fn close(&mut self, states: &States) -> bool {
        let table = &self.table;
        let is_missing = |&t: &Row| states.get(table, t).is_none();
        let mut missing: Vec<Row> = table.rows().filter(is_missing).collect();
        missing.sort_by_key(|&t| (table.leader(t), table.word(t).len()));
        missing.dedup_by_key(|t| table.leader(*t));
        for &t in &missing {
            self.narrator.unclosed(&self.table, t);
            self.table.promote(t);
        }
        !missing.is_empty()
    }

    /// M(S, E, T): a state for each row of S, and δ(row(s), a) = row(s·a).
    fn conjecture(&mut self, states: &States) {
        let table = &self.table;
        let mut machine = Machine::new(self.conjecture.kind(), table.inputs().len());
        for &s in &states.rows {
            // E starts with ε, or for a Mealy machine with A.
            let q = machine.add_state(table.cell(s, 0));
            for a in table.inputs() {
                let target = states.get(table, table.successor(s, a));
                machine.set_target(q, a, target.expect("the table is closed"));
                if machine.kind() == Kind::Mealy {
                    machine.set_output(q, a, table.cell(s, a.index()));
                }
            }
        }
        self.conjecture = machine;
        self.access = states.rows.iter().map(|&s| table.word(s).clone()).collect();
    }

    fn add_counterexample(&mut self, executor: &mut Executor, t: &[Input]) -> Result<(), Stop> {
        let table = &mut self.table;
        let mut grew = false;
        match self.variant {
            Variant::Angluin => {
                self.narrator.counterexample(t, "its prefixes join S");
                let mut prefix = EMPTY;
                for (i, &a) in t.iter().enumerate() {
                    prefix = table.successor(prefix, a);
                    // The paper goes on to the end. Its proof needs only that t is in the table,
                    // which it is as soon as its rest is a column.
                    if i + 1 < t.len() && table.column(&t[i + 1..]).is_some() {
                        break;
                    }
                    grew |= table.promote(prefix);
                }
            }
            Variant::MalerPnueli => {
                self.narrator.counterexample(t, "its suffixes join E");
                suffixes(t).for_each(|e| grew |= table.add_column(e));
            }
            Variant::RivestSchapire => {
                let e = breakpoint(executor, &self.conjecture, &self.access, t)?.suffix;
                self.narrator.one_suffix(t, e);
                grew = table.add_column(e.to_vec());
            }
        }
        grew.then_some(()).ok_or_else(|| contradiction(executor, t))
    }
}

/// The distinct rows of S.
struct States {
    /// For each state, the first word of S with its row.
    rows: Vec<Row>,
    by_leader: Vec<Option<State>>,
}

impl States {
    fn of(table: &Table) -> Self {
        let (mut rows, mut by_leader) = (Vec::new(), vec![None; table.rows().len()]);
        for &s in table.upper() {
            by_leader[table.leader(s)].get_or_insert_with(|| {
                rows.push(s);
                State::new(rows.len() - 1)
            });
        }
        Self { rows, by_leader }
    }

    /// The state with the row of `t`, if S has that row.
    fn get(&self, table: &Table, t: Row) -> Option<State> {
        self.by_leader[table.leader(t)]
    }
}
