//! The SAT solver, on a budget.

use std::cell::RefCell;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

use super::budget::{Budget, Halt};
use crate::query::Executor;

/// The most clauses of one formula, which then takes about 500 MB.
const MAX_CLAUSES: usize = 10_000_000;
/// What it takes to add a clause, and to make a decision.
const CLAUSE_STEPS: usize = 10;
const DECISION_STEPS: usize = 20;

/// Charges the solver's work to the budget, and stops the solver when it must.
struct Meter<'a, 's> {
    executor: &'a Executor<'s>,
    /// The solver asks whether to stop through a shared reference.
    account: RefCell<(&'a mut Budget, Option<Halt>)>,
    /// Propagation, which the solver does not report as it goes, grows with the formula.
    conflict_steps: usize,
}

impl Meter<'_, '_> {
    fn charge(&self, steps: usize) -> bool {
        let (budget, halt) = &mut *self.account.borrow_mut();
        *halt = budget.spend(steps, self.executor).err();
        halt.is_some()
    }
}

impl Callbacks for Meter<'_, '_> {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.charge(self.conflict_steps);
        }
    }

    /// The solver asks again after it has stopped, and goes on unless the answer is the same. It is:
    /// a budget stays spent, and a run stays over.
    fn stop(&self) -> bool {
        self.charge(DECISION_STEPS)
    }
}

/// A conjunction of clauses.
pub(super) struct Formula<'a, 's> {
    solver: Solver<Meter<'a, 's>>,
    truth: Lit,
    clauses: usize,
    scratch: Vec<Lit>,
}

impl<'a, 's> Formula<'a, 's> {
    pub fn new(budget: &'a mut Budget, executor: &'a Executor<'s>) -> Self {
        let meter = Meter { executor, account: RefCell::new((budget, None)), conflict_steps: 0 };
        let mut solver = Solver::new(SolverOpts::default(), meter);
        let truth = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![truth]);
        Self { solver, truth, clauses: 0, scratch: Vec::new() }
    }

    /// A literal that has this value.
    pub fn constant(&self, value: bool) -> Lit {
        if value { self.truth } else { !self.truth }
    }

    pub fn variable(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    pub fn variables(&mut self, count: usize) -> Vec<Lit> {
        (0..count).map(|_| self.variable()).collect()
    }

    /// Requires one of the literals to hold.
    pub fn add(&mut self, clause: &[Lit]) -> Result<(), Halt> {
        let meter = self.solver.cb_mut();
        let budget = &mut meter.account.get_mut().0;
        if self.clauses == MAX_CLAUSES {
            return Err(budget.forfeit());
        }
        let trivial = clause.contains(&self.truth);
        let steps = if trivial { 1 } else { CLAUSE_STEPS };
        budget.spend(steps, meter.executor)?;
        if !trivial {
            self.clauses += 1;
            clause.clone_into(&mut self.scratch);
            self.solver.add_clause_reuse(&mut self.scratch);
        }
        Ok(())
    }

    /// Whether the formula can hold together with the assumptions. "Unknown" is an error.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Result<bool, Halt> {
        self.solver.cb_mut().conflict_steps = 2000 + self.clauses / 20;
        let result = self.solver.solve_limited(assumptions);
        if result == lbool::UNDEF {
            let halt = self.solver.cb_mut().account.get_mut().1.take();
            return Err(halt.expect("only the meter stops the solver"));
        }
        Ok(result == lbool::TRUE)
    }

    /// After a success: the first of the literals that holds.
    pub fn first_true(&self, literals: &[Lit]) -> usize {
        literals.iter().position(|&literal| self.holds(literal)).expect("a clause requires one")
    }

    /// After a success: whether the literal holds.
    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }

    /// After a failure: whether the assumption is one of those that caused it.
    pub fn blames(&self, assumption: Lit) -> bool {
        self.solver.unsat_core_contains_var(assumption.var())
    }
}
