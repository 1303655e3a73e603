//! NL* (Bollig, Habermehl, Kern and Leucker, "Angluin-style learning of NFA", 2009).
//!
//! # Why the result is canonical
//!
//! Let the table be RFSA-closed and RFSA-consistent, let each state accept just the columns where
//! its row has a +, and let the hypothesis agree with the rows of S. Then a state's word reaches
//! that state and only smaller ones, so its language is a residual; and languages are contained in
//! each other just as rows are, so the states are the primes and no transition is missing. The
//! second condition holds by itself where E is suffix-closed, and the third where the language is
//! right. No variant offers a hypothesis that might be right unless it meets them all.
//!
//! # Why it ends
//!
//! The rows of S differ in answers that the system gave, so there are no more of them than
//! residuals. While no new row appears, each repair and each counterexample parts two equal rows,
//! ends a containment, or makes a row prime while all containments stay. None of this is ever
//! undone, but for primes when one of the other two happens.

use super::narrator::Narrator;
use super::observation_table::{EMPTY, Row, Table};
use super::order::Order;
use super::suffixes;
use crate::automata::nfa::StateSet;
use crate::automata::{Automaton, Id, Input, Nfa, Output, State, Word};
use crate::learn::counterexample::contradiction;
use crate::learn::{Learner, Setup, definite};
use crate::query::{Executor, Stop};
use crate::sul::Interface;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variant {
    /// A counterexample's suffixes join E.
    Bollig,
    /// Likewise, but a hypothesis that its own table refutes is offered even if that table is
    /// inconsistent.
    NoConsistency,
    /// One suffix joins E. The columns that consistency calls for are sparse: they are there to
    /// order the distinct rows, which takes about three times as many as telling them apart.
    RivestSchapire,
}

pub(super) struct Nlstar {
    variant: Variant,
    table: Table,
    conjecture: Nfa,
    /// The row of each state of the conjecture.
    states: Vec<Row>,
    narrator: Narrator,
}

impl Learner for Nlstar {
    fn hypothesis(
        &mut self,
        executor: &mut Executor,
        counterexample: Option<&[Input]>,
    ) -> Result<Automaton<'_>, Stop> {
        if let Some(word) = counterexample {
            self.add_counterexample(executor, word)?;
        }
        loop {
            self.table.fill(executor)?;
            let order = Order::of(&self.table);
            let is_prime = |row| order.primes().contains(self.table.leader(row));
            self.narrator.table(&self.table, is_prime);
            executor.found_states(order.primes().count_ones(..))?;
            if !self.close(&order) && self.settle(executor, &order)? {
                let conjecture = Automaton::from(&self.conjecture);
                let access = self.states.iter().map(|&s| self.table.word(s));
                self.narrator.hypothesis(&conjecture, access);
                return Ok(conjecture);
            }
        }
    }
}

impl Nlstar {
    pub fn new(variant: Variant, interface: &Interface, setup: &Setup) -> Self {
        Self {
            variant,
            table: Table::new(interface),
            conjecture: Nfa::new(0, interface.inputs.len()),
            states: Vec::new(),
            narrator: Narrator::new(interface, setup),
        }
    }

    /// Adds a word to S for each prime row that it lacks. Returns whether there were any.
    fn close(&mut self, order: &Order) -> bool {
        let mut grew = false;
        for t in order.primes().ones() {
            if self.table.promote(t) {
                self.narrator.unclosed(&self.table, t);
                grew = true;
            }
        }
        grew
    }

    /// Makes one repair to a closed table, or else a conjecture. Returns whether that is ready.
    fn settle(&mut self, executor: &mut Executor, order: &Order) -> Result<bool, Stop> {
        if self.variant == Variant::NoConsistency {
            self.conjecture(order);
            let reached = |s| self.conjecture.reach(self.table.word(s));
            if self.misjudged(self.table.upper(), reached).is_some() {
                return Ok(true);
            }
        }
        if self.make_consistent(executor, order)? {
            return Ok(false);
        }
        self.conjecture(order);
        Ok(self.variant != Variant::RivestSchapire || !self.make_faithful(executor)?)
    }

    /// Finds s1 and s2 in S, a in A and e in E such that row(s1) ⊆ row(s2), T(s1·a·e) = + and
    /// T(s2·a·e) = -, and adds the column a·e. Returns whether there were any.
    fn make_consistent(&mut self, executor: &mut Executor, order: &Order) -> Result<bool, Stop> {
        let table = &mut self.table;
        // Where e is in E, the words of S·a·e have all been asked, so the new column is free.
        let violation = order.violations(table).find(|v| !table.is_sparse(v.3));
        let Some((s1, s2, a, e)) = violation.or_else(|| order.violations(table).next()) else {
            return Ok(false);
        };
        self.narrator.inconsistent(table, (s1, s2, a, e));
        let suffix = table.suffix(e).clone();
        let column = [&[a], &suffix[..]].concat();
        if self.variant == Variant::RivestSchapire {
            table.add_sparse_column(column.clone());
        } else {
            table.add_column(column.clone());
        }
        table.fill(executor)?;
        let added = table.column(&column).expect("it was just added");
        if [s1, s2].map(|s| table.cell(s, added)) != [Output::ACCEPT, Output::REJECT] {
            // One of s1·a and s2·a does not follow its leader in the sparse column e.
            self.narrator.not_following(&suffix);
            if !table.add_column(suffix) {
                let word = [&table.word(s2)[..], &column].concat();
                return Err(contradiction(executor, &word));
            }
        }
        Ok(true)
    }

    /// Finds a state that misjudges a column, which can happen where E is not suffix-closed, and
    /// treats that as a counterexample. Returns whether there was one.
    fn make_faithful(&mut self, executor: &mut Executor) -> Result<bool, Stop> {
        let alone = |s| {
            let mut set = StateSet::with_capacity(self.states.len());
            set.extend(self.states.binary_search(&s));
            set
        };
        let Some((s, e)) = self.misjudged(&self.states, alone) else {
            return Ok(false);
        };
        let word = self.table.suffix(e).clone();
        let suffix = self.breakpoint(executor, alone(s), &word)?;
        self.narrator.unfaithful(&self.table, s, e, suffix);
        match self.table.add_column(suffix.to_vec()) {
            true => Ok(true),
            false => Err(contradiction(executor, &word)),
        }
    }

    /// A cell of `rows` that the conjecture gets wrong, from the states that stand for its row.
    fn misjudged(&self, rows: &[Row], states: impl Fn(Row) -> StateSet) -> Option<(Row, usize)> {
        let table = &self.table;
        let suffixes = table.columns().map(|e| table.suffix(e));
        let accepting = self.conjecture.states_accepting(suffixes);
        rows.iter().find_map(|&s| {
            let states = states(s);
            let verdict = |e: usize| Output::verdict(!states.is_disjoint(&accepting[e]));
            let wrong = table.columns().find(|&e| verdict(e) != table.cell(s, e))?;
            Some((s, wrong))
        })
    }

    /// A state for each prime row. The initial ones are those contained in row(ε), and
    /// δ(row(s), a) are those contained in row(s·a).
    fn conjecture(&mut self, order: &Order) {
        let table = &self.table;
        self.states = order.primes().ones().collect();
        let contained = |t| {
            let below = order.below(table.leader(t)).into_ones();
            below.filter_map(|row| self.states.binary_search(&row).ok().map(State::new))
        };
        let mut nfa = Nfa::new(self.states.len(), table.inputs().len());
        contained(EMPTY).for_each(|q| nfa.set_initial(q));
        for (q, &s) in State::range(self.states.len()).zip(&self.states) {
            if table.cell(s, 0) == Output::ACCEPT {
                nfa.set_accepting(q);
            }
            for a in table.inputs() {
                contained(table.successor(s, a)).for_each(|p| nfa.add_transition(q, a, p));
            }
        }
        self.conjecture = nfa;
    }

    fn add_counterexample(&mut self, executor: &mut Executor, word: &[Input]) -> Result<(), Stop> {
        let mut grew = false;
        if self.variant == Variant::RivestSchapire {
            let suffix = self.breakpoint(executor, self.conjecture.initial().clone(), word)?;
            self.narrator.one_suffix(word, suffix);
            grew = self.table.add_column(suffix.to_vec());
        } else {
            self.narrator.counterexample(word, "its suffixes join E");
            suffixes(word).for_each(|e| grew |= self.table.add_column(e));
        }
        grew.then_some(()).ok_or_else(|| contradiction(executor, word))
    }

    /// Rivest and Schapire's search, for a word that the conjecture misjudges from `start`.
    ///
    /// Split the word into u·v, and ask whether s·v is in the language for any state s that u
    /// reaches. With v empty that is the conjecture's verdict. At a v where it still is, but is not
    /// with one more letter a, some row s·a differs from the join of the states below it. If there
    /// is no such place, row(ε) differs from the join of the initial states at the whole word.
    fn breakpoint<'w>(
        &self,
        executor: &mut Executor,
        start: StateSet,
        word: &'w [Input],
    ) -> Result<&'w [Input], Stop> {
        let mut reached = vec![start];
        for (i, &a) in word.iter().enumerate() {
            reached.push(self.conjecture.step(&reached[i], a));
        }
        let claimed = self.conjecture.verdict(&reached[word.len()]);
        // The split before `first` disagrees with the conjecture, and `agrees` agrees.
        let (mut first, mut agrees) = (0, word.len());
        while first < agrees {
            let split = first.midpoint(agrees);
            if self.join(executor, &reached[split], &word[split..])? == claimed {
                agrees = split;
            } else {
                first = split + 1;
            }
        }
        Ok(&word[agrees..])
    }

    /// Whether the system accepts the word of any of these states, followed by `suffix`.
    fn join(
        &self,
        executor: &mut Executor,
        states: &StateSet,
        suffix: &[Input],
    ) -> Result<Output, Stop> {
        let word = |q: usize| [&self.table.word(self.states[q])[..], suffix].concat();
        let words: Vec<Word> = states.ones().map(word).collect();
        for batch in words.chunks(executor.batch_size()) {
            if definite(executor, batch.to_vec())?.contains(&Output::ACCEPT) {
                return Ok(Output::ACCEPT);
            }
        }
        Ok(Output::REJECT)
    }
}
