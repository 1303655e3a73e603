//! What all testers share: the machine that tests are drawn from, and running them.

use crate::automata::nfa::Subsets;
use crate::automata::{Automaton, Id, Input, Machine, Word};
use crate::query::{Node, Observations, Query, Sort, Stop};

/// The most subsets of an RFSA that guide random tests.
const GUIDE_STATES: usize = 500;

/// A minimal machine to draw tests from. Its numbering depends on behaviour alone, and so do the
/// tests. For an RFSA with many subsets it is only a part; the hypothesis itself judges each test.
pub fn guide(hypothesis: &Automaton) -> Machine {
    bounded_guide(hypothesis, GUIDE_STATES).machine
}

pub(super) fn bounded_guide(hypothesis: &Automaton, limit: usize) -> Subsets {
    match hypothesis {
        Automaton::Machine(machine) => Subsets { machine: machine.minimize(), complete: true },
        Automaton::Nfa(nfa) => {
            let Subsets { machine, complete } = nfa.determinize(limit);
            Subsets { machine: machine.minimize(), complete }
        }
    }
}

/// Runs words from a reset, as many at once as the system likes, until one fails.
/// Returns that word, cut at its first wrong output.
pub fn first_failure(
    observations: &mut Observations,
    hypothesis: &Automaton,
    words: impl IntoIterator<Item = Word>,
) -> Result<Option<Word>, Stop> {
    let stepwise = observations.interface().sort == Sort::Stepwise;
    // On a whole-word system each prefix would be a test of its own.
    let query = |word: Word| {
        let expected = hypothesis.trace(&word);
        Query { from: Node::ROOT, word, expected, every_output: stepwise }
    };
    let mut queries = words.into_iter().map(query);
    let first = hypothesis.answer(&[]);
    let mut batch = Vec::new();
    loop {
        observations.check_time()?;
        batch.clear();
        batch.extend(queries.by_ref().take(observations.batch_size()));
        if batch.is_empty() {
            return Ok(None);
        }
        let ends = observations.ask(&batch)?;
        let tree = observations.tree();
        if tree.output(Node::ROOT).contradicts(first) {
            return Ok(Some(Word::new()));
        }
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

/// All words of one length, in alphabetical order.
pub(super) fn words_of_length(inputs: usize, length: usize) -> impl Iterator<Item = Word> {
    std::iter::successors(Some(vec![Input::new(0); length]), move |word| {
        let mut next = word.clone();
        let place = next.iter().rposition(|a| a.index() + 1 < inputs)?;
        next[place] = Input::new(next[place].index() + 1);
        next[place + 1..].fill(Input::new(0));
        Some(next)
    })
}
