//! Tests for a stepwise system: chains of walks, in which every output is checked.
//!
//! A walk goes to a *goal* transition, takes a few random steps (the *infix*), and ends with a word
//! from the identifier of the state that it has reached.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::coverage::Coverage;
use super::map::Map;
use super::resets::ResetCost;
use crate::Rng;
use crate::automata::{Id, Input, State, Word, random};

/// How many candidates are drawn for each goal.
const GOAL_CANDIDATES: usize = 12;
/// The mean number of self-loops that a walk takes in a state, if it takes any.
const MEAN_SELF_LOOPS: f64 = 2.0;
/// How much likelier an input is right after itself. Systems often treat a repeat specially.
const REPEAT_WEIGHT: f64 = 3.0;
/// How many states are drawn to find a similar one.
const SIMILAR_CANDIDATES: usize = 4;
/// The chance, at each step in a sink, that the walk ends there.
const STOP_IN_SINK: f64 = 0.18;
/// The mean index of the word taken from an identifier. The first separates the most similar states.
const MEAN_SEPARATOR_INDEX: f64 = 0.4;
/// The most different inputs of a swarm walk.
const SWARM_INPUTS: usize = 4;

/// A setting's value at an [`exploration`](Walker::exploration) of 0 and of 1. Short walks find most
/// states soonest, and the states that they miss need long ones.
type Schedule = [f64; 2];

/// The chance that a walk ignores the weights, since a common transition may hide a state too.
const UNWEIGHTED: Schedule = [0.04, 0.25];
/// The mean number of steps in an infix, after its first.
const INFIX_LENGTH: Schedule = [0.45, 1.6];
/// The chance that the infix is a swarm walk.
const SWARM_CHANCE: Schedule = [0.02, 0.13];
/// The mean length of a swarm walk.
const SWARM_LENGTH: Schedule = [4.0, 16.0];
/// The chance of ending with the identifier of a similar state.
const OTHER_IDENTIFIER: Schedule = [0.2, 0.4];

/// Builds tests, and counts what they cover.
pub(super) struct Walker<'a> {
    pub map: Map<'a>,
    pub rng: &'a mut Rng,
    /// Grows from 0 towards 1 while the tests find no counterexample.
    pub exploration: f64,
    coverage: Coverage,
    reset_cost: ResetCost,
    /// Transitions that may never have been taken. Those of the first states are at the end.
    untaken: Vec<usize>,
    /// The test so far, where it leads, and its last transition.
    word: Word,
    pub state: State,
    previous: Option<usize>,
}

impl<'a> Walker<'a> {
    pub fn new(map: Map<'a>, coverage: Coverage, rng: &'a mut Rng, reset_cost: ResetCost) -> Self {
        let untaken = (0..map.goal_weights.len())
            .rev()
            .filter(|&t| coverage.transition(t) == 0.0 && !map.dont_care[t])
            .collect();
        Self {
            map,
            rng,
            exploration: 0.0,
            coverage,
            reset_cost,
            untaken,
            word: Word::new(),
            state: State::INITIAL,
            previous: None,
        }
    }

    fn value(&self, [early, late]: Schedule) -> f64 {
        early + (late - early) * self.exploration
    }

    fn chance(&mut self, schedule: Schedule) -> bool {
        self.rng.random_bool(self.value(schedule))
    }

    fn length(&mut self, mean: Schedule) -> usize {
        random::length(self.rng, self.value(mean))
    }

    /// Walks, one after another, until a reset is the better way on or `longest` is passed.
    pub fn chain(&mut self, longest: usize) -> Word {
        loop {
            let weighted = !self.chance(UNWEIGHTED);
            let Some((source, input)) = self.goal(weighted) else {
                break;
            };
            let known = self.coverage.transition(self.map.machine.transition(source, input)) > 0.0;
            self.travel(source);
            self.self_loops();
            self.push(input);
            // A transition's first test only identifies its target, as in the Wp-method.
            if known && self.chance(SWARM_CHANCE) {
                self.swarm(input, weighted);
            } else if known {
                self.infix(weighted);
            }
            self.identify(known);
            if self.word.len() >= longest || self.rng.random_bool(self.reset_cost.reset_chance()) {
                break;
            }
        }
        self.finish()
    }

    /// Takes the test, and starts the next.
    pub fn finish(&mut self) -> Word {
        (self.state, self.previous) = (State::INITIAL, None);
        std::mem::take(&mut self.word)
    }

    pub fn push(&mut self, input: Input) {
        let transition = self.map.machine.transition(self.state, input);
        self.coverage.add(self.previous.replace(transition), transition, input);
        self.state = self.map.machine.target(self.state, input);
        self.word.push(input);
    }

    fn extend(&mut self, word: &[Input]) {
        word.iter().for_each(|&input| self.push(input));
    }

    /// Takes a shortest path. Among parallel transitions it picks at random, since any may be wrong.
    pub fn travel(&mut self, to: State) {
        let machine = self.map.machine;
        for next in self.map.path(self.state, to) {
            self.self_loops();
            let leads = |&a: &Input| {
                machine.target(self.state, a) == next
                    && !self.map.dont_care[machine.transition(self.state, a)]
            };
            let inputs = machine.inputs().filter(leads);
            let input = inputs.clone().nth(self.rng.random_range(0..inputs.count()));
            self.push(input.expect("one of them"));
        }
    }

    /// Sometimes takes a few of the state's self-loops, any of which may in truth lead elsewhere.
    fn self_loops(&mut self) {
        let (machine, state, chance) =
            (self.map.machine, self.state, self.reset_cost.self_loop_chance());
        if chance > 0.0 && !self.map.sinks[state.index()] && self.rng.random_bool(chance) {
            let is_loop =
                |&a: &Input| machine.target(state, a) == state && !self.map.is_dead_end(state, a);
            let loops: Word = machine.inputs().filter(is_loop).collect();
            for _ in 0..random::length(self.rng, MEAN_SELF_LOOPS) {
                let Some(&input) = loops.choose(self.rng) else { return };
                self.push(input);
            }
        }
    }

    /// The transition to test next: of a few candidates, the one with the best score for its distance.
    /// Transitions that were never taken come first. `None` if it is better reached by a reset.
    pub fn goal(&mut self, weighted: bool) -> Option<(State, Input)> {
        let machine = self.map.machine;
        let mut best = (f64::MIN, None);
        while self.untaken.pop_if(|&mut t| self.coverage.transition(t) > 0.0).is_some() {}
        let touring = !self.untaken.is_empty();
        for draw in 0..GOAL_CANDIDATES {
            let t = match self.untaken.len() {
                0 if weighted => self.rng.sample(&self.map.goal_distribution),
                0 => self.rng.random_range(0..self.map.goal_weights.len()),
                untaken => {
                    self.untaken
                        [if draw == 0 { untaken - 1 } else { self.rng.random_range(0..untaken) }]
                }
            };
            let (source, input) =
                (State::new(t / machine.input_count()), Input::new(t % machine.input_count()));
            let Some(depth) = self.map.distance(State::INITIAL, source) else {
                // Every path there ends in "don't care".
                self.untaken.retain(|&other| other != t);
                continue;
            };
            let from_reset = self.reset_cost.0 + depth as f64;
            let from_here = self
                .map
                .distance(self.state, source)
                .map(|steps| steps as f64)
                .filter(|&steps| steps <= from_reset);
            let target = machine.target(source, input);
            let novel = |b| {
                self.map.step_weights[machine.transition(target, b)] * self.coverage.novelty(t, b)
            };
            let gain = match self.coverage.transition(t) {
                tried if touring => f64::from(tried == 0.0),
                tried => {
                    let weight = if weighted { self.map.goal_weights[t] } else { 1.0 };
                    weight * machine.inputs().map(novel).sum::<f64>() / (1.0 + tried).sqrt()
                }
            };
            let score = gain / (1.0 + from_here.unwrap_or(from_reset));
            if score > best.0 {
                best = (score, from_here.map(|_| (source, input)));
            }
        }
        best.1
    }

    fn stops_in_sink(&mut self) -> bool {
        self.map.sinks[self.state.index()]
            && self.map.machine.len() > 1
            && self.rng.random_bool(STOP_IN_SINK)
    }

    /// At least one step. The steps prefer pairs of transitions that have been tried least.
    fn infix(&mut self, weighted: bool) {
        for _ in 0..=self.length(INFIX_LENGTH) {
            let previous = self.previous.expect("after the goal");
            let last = self.word.last().copied();
            let repeat = |a| if last == Some(a) { REPEAT_WEIGHT } else { 1.0 };
            let input =
                self.draw(weighted, |coverage, a| repeat(a) * coverage.novelty(previous, a));
            self.push(input);
            if self.stops_in_sink() {
                return;
            }
        }
    }

    /// A random input, in proportion to `factor` and, if `weighted`, to its step weight.
    fn draw(&mut self, weighted: bool, factor: impl Fn(&Coverage, Input) -> f64) -> Input {
        let machine = self.map.machine;
        let share = |a| {
            if weighted { self.map.step_weights[machine.transition(self.state, a)] } else { 1.0 }
        };
        let weight = |a| share(a) * factor(&self.coverage, a);
        let mut left = self.rng.random::<f64>() * machine.inputs().map(weight).sum::<f64>();
        let drawn = machine.inputs().find(|&a| {
            left -= weight(a);
            left <= 0.0
        });
        drawn.unwrap_or_default()
    }

    /// Swarm testing: many steps over a few inputs, `first` among them. It finds counters, such as
    /// of failed logins.
    pub fn swarm(&mut self, first: Input, weighted: bool) {
        let mut inputs = vec![first];
        for _ in 1..self.rng.random_range(1..=SWARM_INPUTS) {
            let input = self.draw(weighted, |_, _| 1.0);
            inputs.push(input);
            self.push(input);
        }
        for _ in 0..self.length(SWARM_LENGTH) {
            let alive: Word =
                inputs.iter().copied().filter(|&a| !self.map.is_dead_end(self.state, a)).collect();
            let input = *alive.choose(self.rng).or(inputs.choose(self.rng)).expect("at least one");
            self.push(input);
            if self.stops_in_sink() {
                return;
            }
        }
    }

    /// Appends a word from the identifier of the state reached. If it may `vary`, it sometimes takes
    /// a similar state's, since what separates two states may also split a third.
    fn identify(&mut self, vary: bool) {
        let mut state = self.state.index();
        if vary && self.stops_in_sink() {
            return;
        } else if vary && self.chance(OTHER_IDENTIFIER) {
            let others = (0..SIMILAR_CANDIDATES)
                .map(|_| State::new(self.rng.random_range(0..self.map.machine.len())));
            // The longer the word that separates two states, the more alike they are.
            let similarity = |&other: &State| {
                self.map.separators.separator(self.state, other).map(|word| word.len())
            };
            state = others.max_by_key(similarity).map_or(state, State::index);
        }
        let words = &self.map.identifiers[state];
        if !words.is_empty() {
            let word = words[random::length(self.rng, MEAN_SEPARATOR_INDEX) % words.len()].clone();
            self.extend(&word);
        }
    }
}
