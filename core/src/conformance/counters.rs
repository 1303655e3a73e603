//! Tests for counters, such as a lock-out after failed logins or a limit on a session's requests.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Guide, Suite, Tester, fixed};
use crate::automata::{Id, Input, Output, State, Word};
use crate::query::{Executor, Stop};
use crate::traces::{Node, Tree};

/// The highest limit that is found.
const LIMIT: usize = 64;
/// The longest cycle that is repeated.
const LONGEST_CYCLE: usize = 4;
/// From how many states a cycle is sought for one answer to an input.
const SEARCHES: usize = 8;
/// The most inputs that lead away from the cycle afterwards.
const LONGEST_TOUR: usize = 12;

/// Gets each answer of each input again and again, by a shortest cycle, and then looks for what no
/// longer works.
#[derive(Default)]
pub struct Counters {
    /// The tests of the last suite.
    tests: Vec<Pump>,
}

/// A way to a state, a cycle that is run so many times, and a tour.
struct Pump {
    access: Word,
    cycle: Word,
    times: usize,
    tour: Word,
}

impl Pump {
    fn word(&self, times: usize) -> Word {
        [&self.access[..], &self.cycle.repeat(times), &self.tour].concat()
    }
}

impl Counters {
    /// The highest limit that the last suite has tested in all of its cycles, if it has any.
    pub fn counted(&self, tree: &Tree) -> Option<usize> {
        let counted = |pump: &Pump| {
            let step = |node: &mut Node, a| {
                *node = tree.child(*node, a).filter(|&child| tree.sightings(child) > 0)?;
                Some(())
            };
            let word = pump.word(pump.times);
            // The last input may have been left out, as a crash that is known already.
            let missing =
                (word.len() - word.into_iter().scan(Node::ROOT, step).count()).saturating_sub(1);
            (pump.times - 1).saturating_sub(missing.div_ceil(pump.cycle.len()))
        };
        self.tests.iter().map(counted).min()
    }

    /// The test that begins with a counterexample, at each lower count. They show a learner where
    /// the limit lies, which it would otherwise find out one state at a time.
    pub fn variants(&self, counterexample: &[Input]) -> Vec<Word> {
        let pump = self.tests.iter().find(|pump| pump.word(pump.times).starts_with(counterexample));
        pump.map_or_else(Vec::new, |pump| (1..pump.times).map(|times| pump.word(times)).collect())
    }
}

impl Tester for Counters {
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop> {
        // A word much longer than the calm between two faults would never get through.
        let longest = executor.calm().unwrap_or(usize::MAX);
        let pump = |(state, cycle): (State, Word)| Pump {
            access: guide.access[state.index()].clone(),
            times: 1 + LIMIT.min(longest / cycle.len()),
            cycle,
            tour: tour(guide, state),
        };
        self.tests = cycles(guide).into_iter().map(pump).collect();
        fixed(self.tests.iter().map(|pump| pump.word(pump.times)))
    }
}

/// Short cycles, each with its state, that together give every answer that such a cycle can.
fn cycles(guide: &Guide) -> Vec<(State, Word)> {
    let machine = &guide.machine;
    let live = guide.transitions().filter(|&(q, _)| q == State::INITIAL || !machine.is_sink(q));
    let (mut cycles, mut covered) = (Vec::new(), FxHashSet::<(Input, Output)>::default());
    for longest in 1..=LONGEST_CYCLE {
        let mut searches = FxHashMap::<_, usize>::default();
        for (q, a) in live.clone() {
            let (answer, target) = ((a, machine.output(q, a)), machine.target(q, a));
            if covered.contains(&answer) {
                continue;
            }
            let back = if target == q {
                Some(Word::new())
            } else if longest > 1
                && *searches.entry(answer).and_modify(|n| *n += 1).or_default() < SEARCHES
            {
                guide.way_to(target, longest - 1, |p, b, _| machine.target(p, b) == q)
            } else {
                None
            };
            if let Some(back) = back {
                let cycle = [&[a][..], &back].concat();
                covered.extend(cycle.iter().copied().zip(machine.trace(q, &cycle)));
                cycles.push((q, cycle));
            }
        }
    }
    cycles
}

/// Every loop of a state, then the nearest answers that change the state, and last of all one that
/// leads into a sink, or else a word that identifies the state.
fn tour(guide: &Guide, mut state: State) -> Word {
    let machine = &guide.machine;
    let mut word: Word = machine.inputs().filter(|&a| machine.target(state, a) == state).collect();
    let (mut seen, longest) = (FxHashSet::default(), word.len() + LONGEST_TOUR);
    loop {
        let is_new = |q, a, _| {
            let target = machine.target(q, a);
            target != q && !machine.is_sink(target) && !seen.contains(&(a, machine.output(q, a)))
        };
        let Some(way) = guide.way_to(state, longest - word.len(), is_new) else {
            break;
        };
        seen.extend(way.iter().copied().zip(machine.trace(state, &way)));
        state = machine.reach(state, &way);
        word.extend(way);
    }
    // Most ways into a sink are one and the same refusal, so the rarest answer says most.
    let exits = machine.inputs().filter(|&a| machine.target(state, a) != state);
    let alike = |a| {
        machine.inputs().filter(|&b| machine.output(state, b) == machine.output(state, a)).count()
    };
    match exits.filter(|&a| machine.is_sink(machine.target(state, a))).min_by_key(|&a| alike(a)) {
        Some(exit) => word.push(exit),
        None => word.extend(guide.identifier(state).first().into_iter().flatten()),
    }
    word
}
