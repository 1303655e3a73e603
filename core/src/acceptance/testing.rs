//! Runs tests on the system.

use rustc_hash::FxHashSet;

use super::stopping::Budget;
use crate::automata::{Automaton, Input, State, Word};
use crate::conformance::{Guide, Suite};
use crate::query::{Executor, Purpose, Query, Stop};
use crate::sul::Sort;
use crate::traces::Node;

/// Runs words from a reset, as many at once as the system likes, until one fails.
/// Returns that word, cut at its first wrong output.
pub fn first_failure(
    executor: &mut Executor,
    purpose: Purpose,
    hypothesis: &Automaton,
    words: impl IntoIterator<Item = Word>,
) -> Result<Option<Word>, Stop> {
    let stepwise = executor.interface().sort == Sort::Stepwise;
    // On a whole-word system each prefix would be a test of its own.
    let query = |word: Word| {
        let expected = hypothesis.trace(&word);
        Query { from: Node::ROOT, word, expected, every_output: stepwise }
    };
    let mut queries = words.into_iter().map(query);
    let first = hypothesis.answer(&[]);
    let mut batch = Vec::new();
    loop {
        executor.check_time()?;
        batch.clear();
        batch.extend(queries.by_ref().take(executor.batch_size()));
        if batch.is_empty() {
            return Ok(None);
        }
        let ends = executor.ask(purpose, &batch)?;
        if executor.tree().output(Node::ROOT).contradicts(first) {
            executor.ask(purpose, &[Query::default()])?;
            if executor.tree().output(Node::ROOT).contradicts(first) {
                return Ok(Some(Word::new()));
            }
        }
        let tree = executor.tree();
        let failure = |(test, end): (&Query, Node)| {
            let length = if stepwise { tree.path(end).count() } else { test.word.len() };
            let failed = test.expected[length.checked_sub(1)?].contradicts(tree.output(end));
            failed.then(|| test.word[..length].to_vec())
        };
        if let Some(word) = batch.iter().zip(ends).filter_map(failure).min_by_key(Vec::len) {
            return Ok(Some(word));
        }
    }
}

/// Runs a suite until a test fails, the suite ends or the budget is spent.
pub(super) fn run_suite(
    executor: &mut Executor,
    guide: &Guide,
    mut suite: Suite,
    budget: &mut Budget,
    purpose: Purpose,
) -> Result<Option<Word>, Stop> {
    let mut ration = Ration::new(guide, executor).filter(|_| purpose == Purpose::Testing);
    loop {
        let (mut tests, mut planned) = (Vec::new(), budget.spent);
        while tests.len() < executor.batch_size()
            && planned < budget.total
            && let Some(test) = suite(executor, budget.spent)
        {
            planned += budget.worth(&test, executor);
            tests.push(test);
        }
        if tests.is_empty() {
            return Ok(None);
        }
        let cut = |test: &Word| {
            test[..ration.as_mut().map_or(test.len(), |ration| ration.allow(guide, test))].to_vec()
        };
        let words = tests.iter().map(cut);
        if let Some(word) = first_failure(executor, purpose, guide.hypothesis, words)? {
            return Ok(Some(word));
        }
        budget.spent += tests.iter().map(|test| budget.worth(test, executor)).sum::<f64>();
    }
}

/// Keeps tests from crashing or hanging the system again and again, at a restart or a timeout each.
/// Such a transition is taken once after each other transition.
struct Ration {
    dear: FxHashSet<Transition>,
    taken: FxHashSet<(Option<Transition>, Transition)>,
}

type Transition = (State, Input);

impl Ration {
    /// `None` if the hypothesis has no such transition.
    fn new(guide: &Guide, executor: &Executor) -> Option<Self> {
        let dear = dear_transitions(guide, executor);
        (!dear.is_empty()).then(|| Self { dear, taken: FxHashSet::default() })
    }

    /// How many inputs of a test may be sent.
    fn allow(&mut self, guide: &Guide, test: &[Input]) -> usize {
        let (mut state, mut previous) = (State::INITIAL, None);
        for (i, &a) in test.iter().enumerate() {
            if self.dear.contains(&(state, a)) {
                return if self.taken.insert((previous, (state, a))) { test.len() } else { i };
            }
            (state, previous) = (guide.machine.target(state, a), Some((state, a)));
        }
        test.len()
    }
}

/// The transitions on which the hypothesis ends in a crash or a hang.
pub(super) fn dear_transitions(guide: &Guide, executor: &Executor) -> FxHashSet<(State, Input)> {
    let traces = executor.traces();
    if traces.occurrences().is_empty() || executor.interface().kind.is_acceptor() {
        return FxHashSet::default();
    }
    let is_dear = |&(q, a): &Transition| {
        let output = guide.machine.output(q, a);
        traces.is_incident(output) && traces.is_final(output)
    };
    guide.transitions().filter(is_dear).collect()
}
