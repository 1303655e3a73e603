//! Tests for a stepwise system: chains of walks, in which every output is checked.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::coverage::Coverage;
use super::map::Map;
use crate::Rng;
use crate::automata::{Id, Input, State, Word, random};

/// Builds tests, and counts what they cover.
pub(super) struct Walker<'a> {
    pub map: Map<'a>,
    pub rng: &'a mut Rng,
    coverage: Coverage,
    reset_cost: f64,
    /// The test so far, where it leads, and its last transition.
    word: Word,
    pub state: State,
    previous: Option<usize>,
    scores: Vec<f64>,
}

impl<'a> Walker<'a> {
    pub fn new(map: Map<'a>, coverage: Coverage, rng: &'a mut Rng, reset_cost: f64) -> Self {
        Self {
            map,
            rng,
            coverage,
            reset_cost,
            word: Word::new(),
            state: State::INITIAL,
            previous: None,
            scores: Vec::new(),
        }
    }

    /// Walks, one after another, until a reset is the better way on or `longest` is passed.
    pub fn chain(&mut self, longest: usize) -> Word {
        loop {
            let weighted = !self.rng.random_bool(0.1);
            let Some((source, input)) = self.goal(weighted) else {
                break;
            };
            let way = self.map.way(self.state, source);
            self.extend(&way);
            if self.rng.random_bool(0.14) {
                self.swarm(input, weighted);
            } else {
                self.push(input);
                self.wander(weighted);
            }
            self.identify();
            if self.word.len() >= longest || self.rng.random_bool(0.1 / self.reset_cost.max(1.0)) {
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
        self.coverage
            .add(self.previous.replace(transition), transition, input);
        self.state = self.map.machine.target(self.state, input);
        self.word.push(input);
    }

    pub fn extend(&mut self, word: &[Input]) {
        word.iter().for_each(|&input| self.push(input));
    }

    /// The transition that a walk is about: of a few drawn, the least tried for its weight.
    /// `None` if the test so far is a worse start for it than a reset.
    pub fn goal(&mut self, weighted: bool) -> Option<(State, Input)> {
        let inputs = self.map.machine.input_count();
        let mut best = (f64::MIN, None);
        for _ in 0..3 {
            let t = match weighted {
                true => self.rng.sample(&self.map.by_weight),
                false => self.rng.random_range(0..self.map.weights.len()),
            };
            let source = State::new(t / inputs);
            let afresh =
                self.reset_cost + self.map.distance(State::INITIAL, source).unwrap_or(0) as f64;
            let onward = self
                .map
                .distance(self.state, source)
                .map(|steps| steps as f64)
                .filter(|&steps| steps <= afresh + 0.0);
            let weight = if weighted { self.map.weights[t] } else { 1.0 };
            let score = weight.powf(1.0)
                / (1.0 + self.coverage.transition(t))
                / (1000.0 + onward.unwrap_or(afresh));
            if score > best.0 {
                best = (score, onward.map(|_| (source, Input::new(t % inputs))));
            }
        }
        best.1
    }

    /// A few steps, by weight, that prefer pairs of transitions which have been tried least.
    fn wander(&mut self, weighted: bool) {
        for _ in 0..random::length(self.rng, 6.0) {
            if self.map.sinks[self.state.index()]
                && self.map.machine.len() > 1
                && self.rng.random_bool(0.7)
            {
                return;
            }
            let input = self.draw(weighted, true);
            self.push(input);
        }
    }

    fn draw(&mut self, weighted: bool, novel: bool) -> Input {
        let machine = self.map.machine;
        let mut total = 0.0;
        self.scores.clear();
        for input in machine.inputs() {
            let t = machine.transition(self.state, input);
            let weight = if weighted { self.map.weights[t] } else { 1.0 };
            let tried = self
                .previous
                .filter(|_| novel)
                .map_or(0.0, |previous| self.coverage.pair(previous, input));
            total += weight.powf(1.0)
                / (1.0 + tried).powf(1.0)
                / (1.0 + self.coverage.transition(t)).powf(0.0);
            self.scores.push(total);
        }
        let drawn = self.rng.random::<f64>() * total;
        Input::new(
            self.scores
                .partition_point(|&sum| sum < drawn)
                .min(self.scores.len() - 1),
        )
    }

    /// Many steps over very few inputs. These find counters, such as of failed logins.
    pub fn swarm(&mut self, first: Input, weighted: bool) {
        let mut inputs = vec![first];
        let size = self.rng.random_range(1..=4);
        self.push(first);
        while inputs.len() < size {
            let input = self.draw(weighted, false);
            inputs.push(input);
            self.push(input);
        }
        for _ in 0..random::length(self.rng, 12.0) {
            if self.map.sinks[self.state.index()]
                && self.map.machine.len() > 1
                && self.rng.random_bool(0.7)
            {
                return;
            }
            let machine = self.map.machine;
            let alive: Word = inputs
                .iter()
                .copied()
                .filter(|&a| !self.map.sinks[machine.target(self.state, a).index()])
                .collect();
            let input = *alive
                .choose(self.rng)
                .or(inputs.choose(self.rng))
                .expect("at least one");
            self.push(input);
        }
    }

    /// A word that separates the state reached from a similar one.
    fn identify(&mut self) {
        let words = self.map.separators.identifier(self.state);
        if !words.is_empty() {
            let word = &words[random::length(self.rng, 1.0) % words.len()];
            self.extend(word);
        }
    }
}
