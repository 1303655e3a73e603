//! Tests for a stepwise system: chains of walks, in which every output is checked.
//!
//! A walk goes to a *goal* transition, takes a few more steps, and identifies the state it reached.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::coverage::Coverage;
use super::map::Map;
use super::resets::ResetCost;
use crate::Rng;
use crate::automata::{Id, Input, State, Word, random};

/// How many goals are drawn for each walk.
const DRAWS: usize = 12;
/// The mean number of loops that a walk takes where it lingers.
const LOOPS: f64 = 2.0;
/// How much likelier an input is right after itself. Systems treat a repeat specially.
const REPEAT: f64 = 3.0;
/// The chance, at each step, of leaving a sink.
const LEAVE_SINK: f64 = 0.18;
/// The chance of ending a walk with no identifier.
const UNIDENTIFIED: f64 = 0.12;
/// How many states are drawn to find a similar one.
const RELATIVES: usize = 4;
/// The mean rank of the word taken from an identifier; the first separates the nearest relatives.
const MEAN_RANK: f64 = 0.4;
/// The most inputs of a swarm walk.
const SWARM_INPUTS: usize = 4;

/// A setting that moves from its first value to its second as tests stay fruitless. Short, greedy
/// walks find most states soonest, and what they leave needs long and blind ones.
type Drift = [f64; 2];

/// The chance that a walk ignores the weights, so that every word stays possible.
const UNWEIGHTED: Drift = [0.04, 0.25];
/// The chance of a swarm walk, and its mean length.
const SWARM: Drift = [0.02, 0.13];
const SWARM_LENGTH: Drift = [4.0, 16.0];
/// The chance of identifying the goal's target at once.
const DIRECT: Drift = [0.05, 0.25];
/// The mean number of steps after the first, the chance of a long walk, and the mean for that.
const STEPS: Drift = [0.45, 1.6];
const LONG: Drift = [0.07, 0.33];
const LONG_STEPS: Drift = [4.0, 8.0];
/// The chance of ending with the identifier of a similar state.
const BORROWED: Drift = [0.2, 0.4];

/// Builds tests, and counts what they cover.
pub(super) struct Walker<'a> {
    pub map: Map<'a>,
    pub rng: &'a mut Rng,
    /// From 0 towards 1, as the tests stay fruitless.
    pub lateness: f64,
    coverage: Coverage,
    reset_cost: ResetCost,
    /// Transitions that may never have been taken, the first states' last.
    untaken: Vec<usize>,
    /// The test so far, where it leads, and its last transition.
    word: Word,
    pub state: State,
    previous: Option<usize>,
}

impl<'a> Walker<'a> {
    pub fn new(map: Map<'a>, coverage: Coverage, rng: &'a mut Rng, reset_cost: ResetCost) -> Self {
        let untaken = (0..map.goals.len())
            .rev()
            .filter(|&t| coverage.transition(t) == 0.0 && !map.misuses[t])
            .collect();
        Self {
            map,
            rng,
            lateness: 0.0,
            coverage,
            reset_cost,
            untaken,
            word: Word::new(),
            state: State::INITIAL,
            previous: None,
        }
    }

    fn now(&self, [early, late]: Drift) -> f64 {
        early + (late - early) * self.lateness
    }

    fn chance(&mut self, drift: Drift) -> bool {
        self.rng.random_bool(self.now(drift))
    }

    fn length(&mut self, mean: Drift) -> usize {
        random::length(self.rng, self.now(mean))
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
            self.linger();
            self.push(input);
            if known && self.chance(SWARM) {
                self.swarm(input, weighted);
            } else if known && !self.chance(DIRECT) {
                self.wander(weighted);
            }
            self.identify(known);
            if self.word.len() >= longest || self.rng.random_bool(self.reset_cost.restart()) {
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

    /// Takes a shortest way. Of inputs that seem to do the same, any may be the one that does not.
    pub fn travel(&mut self, to: State) {
        let machine = self.map.machine;
        for next in self.map.way(self.state, to) {
            self.linger();
            let leads = |&a: &Input| {
                machine.target(self.state, a) == next
                    && !self.map.misuses[machine.transition(self.state, a)]
            };
            let inputs = machine.inputs().filter(leads);
            let input = inputs.clone().nth(self.rng.random_range(0..inputs.count()));
            self.push(input.expect("one of them"));
        }
    }

    /// Sometimes takes a few of the state's loops, any of which may in truth lead elsewhere.
    fn linger(&mut self) {
        let (machine, state, chance) = (self.map.machine, self.state, self.reset_cost.linger());
        if chance > 0.0 && !self.map.sinks[state.index()] && self.rng.random_bool(chance) {
            let is_loop =
                |&a: &Input| machine.target(state, a) == state && !self.map.is_dead_end(state, a);
            let loops: Word = machine.inputs().filter(is_loop).collect();
            for _ in 0..random::length(self.rng, LOOPS) {
                let Some(&input) = loops.choose(self.rng) else { return };
                self.push(input);
            }
        }
    }

    /// The transition that a walk is about: one that was never taken, or of a few drawn the one with
    /// the most to show for its distance. `None` if a reset is a better start for it.
    pub fn goal(&mut self, weighted: bool) -> Option<(State, Input)> {
        let machine = self.map.machine;
        let mut best = (f64::MIN, None);
        while self.untaken.pop_if(|&mut t| self.coverage.transition(t) > 0.0).is_some() {}
        let touring = !self.untaken.is_empty();
        for draw in 0..DRAWS {
            let t = match self.untaken.len() {
                0 if weighted => self.rng.sample(&self.map.by_goal),
                0 => self.rng.random_range(0..self.map.goals.len()),
                untaken => {
                    self.untaken
                        [if draw == 0 { untaken - 1 } else { self.rng.random_range(0..untaken) }]
                }
            };
            let (source, input) =
                (State::new(t / machine.input_count()), Input::new(t % machine.input_count()));
            let Some(depth) = self.map.distance(State::INITIAL, source) else {
                // Only misuse leads there.
                self.untaken.retain(|&other| other != t);
                continue;
            };
            let afresh = self.reset_cost.0 + depth as f64;
            let onward = self
                .map
                .distance(self.state, source)
                .map(|steps| steps as f64)
                .filter(|&steps| steps <= afresh);
            let target = machine.target(source, input);
            let novel =
                |b| self.map.steps[machine.transition(target, b)] * self.coverage.novelty(t, b);
            let promise = match self.coverage.transition(t) {
                tried if touring => f64::from(tried == 0.0),
                tried => {
                    let weight = if weighted { self.map.goals[t] } else { 1.0 };
                    weight * machine.inputs().map(novel).sum::<f64>() / (1.0 + tried).sqrt()
                }
            };
            let score = promise / (1.0 + onward.unwrap_or(afresh));
            if score > best.0 {
                best = (score, onward.map(|_| (source, input)));
            }
        }
        best.1
    }

    fn leaves_sink(&mut self) -> bool {
        self.map.sinks[self.state.index()]
            && self.map.machine.len() > 1
            && self.rng.random_bool(LEAVE_SINK)
    }

    /// At least one step. The steps prefer pairs of transitions that have been tried least.
    fn wander(&mut self, weighted: bool) {
        let mean = if self.chance(LONG) { LONG_STEPS } else { STEPS };
        for _ in 0..=self.length(mean) {
            let (last, previous) =
                (self.word.last().copied(), self.previous.expect("after the goal"));
            let repeat = |a| if last == Some(a) { REPEAT } else { 1.0 };
            let input =
                self.draw(weighted, |coverage, a| repeat(a) * coverage.novelty(previous, a));
            self.push(input);
            if self.leaves_sink() {
                return;
            }
        }
    }

    fn draw(&mut self, weighted: bool, factor: impl Fn(&Coverage, Input) -> f64) -> Input {
        let machine = self.map.machine;
        let share = |a| {
            if weighted { self.map.steps[machine.transition(self.state, a)] } else { 1.0 }
        };
        let weight = |a| share(a) * factor(&self.coverage, a);
        let mut left = self.rng.random::<f64>() * machine.inputs().map(weight).sum::<f64>();
        let drawn = machine.inputs().find(|&a| {
            left -= weight(a);
            left <= 0.0
        });
        drawn.unwrap_or_default()
    }

    /// Many steps over very few inputs, `first` among them. These find counters, such as of failed logins.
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
            if self.leaves_sink() {
                return;
            }
        }
    }

    /// A word that separates the state reached from a similar one. If the walk is `free` to, it is
    /// sometimes another state's: what tells two states apart may well split a third.
    fn identify(&mut self, free: bool) {
        let mut state = self.state.index();
        if free && (self.leaves_sink() || self.rng.random_bool(UNIDENTIFIED)) {
            return;
        } else if free && self.chance(BORROWED) {
            let others = (0..RELATIVES)
                .map(|_| State::new(self.rng.random_range(0..self.map.machine.len())));
            let likeness = |&other: &State| {
                self.map.separators.separator(self.state, other).map(|word| word.len())
            };
            state = others.max_by_key(likeness).map_or(state, State::index);
        }
        let words = &self.map.identifiers[state];
        if !words.is_empty() {
            let word = words[random::length(self.rng, MEAN_RANK) % words.len()].clone();
            self.extend(&word);
        }
    }
}
