//! The stopping rule: how many fruitless tests a hypothesis must pass.

use crate::automata::{Input, Output};
use crate::conformance::{Guide, ResetCost};
use crate::query::Executor;
use crate::sul::{Interface, Sort};
use crate::traces::Node;

/// The cost of tests for each [pair of consecutive transitions](Guide::pairs).
const COST_PER_PAIR: f64 = 12.0;
/// The least cost, however small the hypothesis is, times the number of inputs.
const FLOOR: f64 = 24_000.0;
/// The factor on that where a whole word gives one answer.
const WHOLE_WORD_FLOOR: f64 = 2.5;
/// The least cost, as a multiple of the tests that found states: where those hid well, more do.
const PATIENCE: f64 = 16.0;
/// The most of a budget that the tests of an earlier run count for. The rest would show if the
/// system has changed since.
const INHERITED: f64 = 0.75;
/// What a test that ends in "don't care" counts for.
const DONT_CARE_WORTH: f64 = 0.2;
/// The tests for each transition, and the least in all, where tests are counted and not their cost.
const TESTS_PER_TRANSITION: usize = 20;
const FEWEST_TESTS: usize = 2000;

/// When a stage has run enough of its suite.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    /// At its end.
    Exhausted,
    /// After a number of tests that grows with the hypothesis.
    Count,
    /// Once all the tests that the hypothesis has passed cost this share of the budget.
    Cost(f64),
}

/// Sets the budgets of a run.
pub(super) struct StoppingRule {
    effort: f64,
    reset_cost: ResetCost,
    /// For each counterexample, the states of the hypothesis and what finding it cost.
    finds: Vec<(usize, f64)>,
    /// How much more the tests of this hypothesis's earlier stages were worth than they cost.
    pub credit: f64,
}

/// How far one stage has come.
pub(super) struct Budget {
    /// What the passed tests are worth, and what they must be.
    pub spent: f64,
    pub total: f64,
    /// What a reset is worth; `None` if each test counts as one.
    reset_cost: Option<ResetCost>,
}

impl StoppingRule {
    pub fn new(effort: f64, reset_cost: f64) -> Self {
        Self { effort, reset_cost: ResetCost(reset_cost), finds: Vec::new(), credit: 0.0 }
    }

    pub fn budget(&self, until: Until, guide: &Guide, executor: &Executor) -> Budget {
        let counted = |total| Budget { spent: 0.0, total, reset_cost: None };
        match until {
            Until::Exhausted => counted(f64::INFINITY),
            Until::Count => {
                let transitions = guide.hypothesis.states() * guide.hypothesis.input_count();
                let tests = FEWEST_TESTS.max(TESTS_PER_TRANSITION * transitions);
                counted((tests as f64 * self.effort).floor())
            }
            Until::Cost(share) => {
                let total = share * self.effort * self.usual_cost(guide, executor.interface());
                let most = executor.cost().total() as f64 + INHERITED * total;
                let spent = most.min(executor.evidence().total() as f64) + self.credit;
                Budget { spent, total, reset_cost: Some(self.reset_cost) }
            }
        }
    }

    fn usual_cost(&self, guide: &Guide, Interface { sort, inputs, .. }: &Interface) -> f64 {
        // A counterexample that led to no more states, as one of noise does, says nothing.
        let fruitful = self.finds.iter().filter(|find| find.0 < guide.machine.len());
        let patient = PATIENCE * self.reset_cost.patience() * fruitful.map(|f| f.1).sum::<f64>();
        let floor = FLOOR / inputs.len().max(2) as f64
            * if *sort == Sort::Stepwise { 1.0 } else { WHOLE_WORD_FLOOR };
        (COST_PER_PAIR * guide.pairs()).max(floor).max(patient)
    }

    /// Notes that a budget was spent without a failure.
    pub fn passed(&mut self, budget: &Budget, executor: &Executor) {
        if budget.reset_cost.is_some() {
            self.credit = (budget.spent - executor.evidence().total() as f64).max(0.0);
        }
    }

    /// Notes that a test failed when this much of a budget was spent.
    pub fn found(&mut self, guide: &Guide, budget: &Budget) {
        self.finds.extend(budget.reset_cost.map(|_| (guide.machine.len(), budget.spent)));
    }
}

impl Budget {
    /// What a test is worth. One that the cache answers counts too, or a system with few words
    /// would never pass.
    pub fn worth(&self, test: &[Input], executor: &Executor) -> f64 {
        let Some(reset_cost) = self.reset_cost else {
            return 1.0;
        };
        let tree = executor.tree();
        let is_blank = executor.interface().dont_care
            && tree.find(Node::ROOT, test).is_some_and(|end| tree.output(end) == Output::DONT_CARE);
        reset_cost.worth(test.len()) * if is_blank { DONT_CARE_WORTH } else { 1.0 }
    }
}
