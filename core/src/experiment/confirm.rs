//! The last questions about a hypothesis that has passed its tests. They look for answers that
//! came from noise, or from what a reset left behind.

use crate::automata::{Automaton, Id, Input, Kind, Machine, SplittingTree, State, Word};
use crate::conformance::{first_failure, guide};
use crate::query::{Node, Observations, Phase, Query, Stop};

/// Asks them, and returns a counterexample if one turns up.
pub(super) fn confirm(
    observations: &mut Observations,
    hypothesis: &Automaton,
) -> Result<Option<Word>, Stop> {
    observations.set_phase(Phase::Confirming);
    let cover = Cover::new(guide(hypothesis));
    observations.confirm(&foundation(observations, hypothesis, &cover))?;
    if let Some(word) = observations.tree().disagreement(hypothesis) {
        return Ok(Some(word));
    }
    // State that no input undoes causes no conflict. But an answer that shows it first came after
    // the input that left it, so a restarted system is asked in the opposite order.
    let mut examples = observations.tree().examples();
    examples.reverse();
    if !observations.audit_reset(&examples)? {
        return Ok(None);
    }
    let tests = without_idle_inputs(&cover);
    if let Some(word) = first_failure(observations, hypothesis, tests.iter().cloned())? {
        return Ok(Some(word));
    }
    let ends = tests.iter().filter_map(|test| observations.tree().find(Node::ROOT, test));
    observations.audit_reset(&ends.collect::<Vec<_>>())?;
    Ok(None)
}

/// A minimal machine, with a word to each state and the words that identify it.
struct Cover {
    machine: Machine,
    access: Vec<Word>,
    identifiers: Vec<Vec<Word>>,
}

impl Cover {
    fn new(machine: Machine) -> Self {
        let separators = SplittingTree::new(&machine);
        Self {
            access: machine.access_words().into_iter().flatten().collect(),
            identifiers: machine.states().map(|q| separators.identifier(q)).collect(),
            machine,
        }
    }
}

/// A test of each transition, without the inputs that seem to do nothing; none if there are no
/// such inputs. They may do something that is never undone, and these tests show the difference.
fn without_idle_inputs(Cover { machine, access, identifiers }: &Cover) -> Vec<Word> {
    let live: Vec<_> = machine.states().filter(|&q| !machine.is_sink(q)).collect();
    let is_idle = |a: Input| {
        let idles =
            |&q| machine.target(q, a) == q && machine.output(q, a) == machine.output(live[0], a);
        live.iter().all(idles)
    };
    let idle: Word = machine.inputs().filter(|&a| is_idle(a)).collect();
    if idle.is_empty() {
        return Vec::new();
    }
    let tests = |(q, a): (State, Input)| {
        let identifier = identifiers[machine.target(q, a).index()].iter();
        identifier.map(move |word| [&access[q.index()][..], &[a], word].concat())
    };
    let transitions = live.iter().flat_map(|&q| machine.inputs().map(move |a| (q, a)));
    transitions.flat_map(tests).filter(|test| !test.iter().any(|a| idle.contains(a))).collect()
}

/// Queries for what a hypothesis rests on: each output that has been seen just once, and the words
/// that tell its states apart. If those hold, the system has all its states and all its outputs.
fn foundation(
    observations: &Observations,
    hypothesis: &Automaton,
    Cover { machine, access, identifiers }: &Cover,
) -> Vec<Query> {
    let tree = observations.tree();
    let states = tree.fold(machine);
    let mut sightings = vec![(0u32, None); machine.len() * machine.input_count()];
    for (parent, a, node) in tree.edges(0) {
        if tree.output(node).is_definite() {
            let (count, first) = &mut sightings[machine.transition(states[parent.index()], a)];
            *count += u32::from(tree.sightings(node));
            first.get_or_insert(node);
        }
    }
    let lone = sightings.iter().filter_map(|&(count, first)| first.filter(|_| count == 1));
    let mut words: Vec<Word> = lone.map(|node| tree.word(node)).collect();
    words.extend((machine.kind() != Kind::Mealy).then(Word::new));
    if hypothesis.kind() != Kind::Rfsa && !observations.interface().dont_care {
        // Only an output that was taken from an old model can be unseen.
        for (q, access) in machine.states().zip(access) {
            let unseen = machine.inputs().filter(|&a| sightings[machine.transition(q, a)].0 == 0);
            words.extend(unseen.map(|a| [&access[..], &[a]].concat()));
        }
    }
    for (access, identifier) in access.iter().zip(identifiers) {
        words.extend(identifier.iter().map(|word| [&access[..], word].concat()));
    }
    // In this order a word comes before its prefixes, and confirms them on its way.
    words.sort_unstable_by(|a, b| b.cmp(a));
    let query = |word: Word| {
        // A new answer that the hypothesis has foretold need not come twice.
        let known = tree.find(Node::ROOT, &word).is_some_and(|node| tree.sightings(node) > 0);
        Query {
            expected: if known { Vec::new() } else { hypothesis.trace(&word) },
            word,
            ..Query::default()
        }
    };
    words.into_iter().map(query).collect()
}
