//! Hopcroft's partition refinement: which states are equivalent, in O(k·n·log n) for any machine.
//!
//! A [`SplittingTree`](super::SplittingTree) also gives shortest separators, but takes a round for
//! each of their letters, which is quadratic for a long counter.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Id, Machine, Output, State};

/// For each state, a number below the count of states that exactly its equivalents share.
pub(super) fn classes(machine: &Machine) -> Vec<u32> {
    let mut partition = Partition::by_outputs(machine);
    let sources = Sources::new(machine);
    let mut splitter = Vec::new();
    // A block that splits keeps its number for the larger half, so each number is used just once.
    let mut next = 0;
    while next < partition.blocks.len() && partition.blocks.len() < machine.len() {
        splitter.clear();
        splitter.extend_from_slice(&partition.states[partition.blocks[next].range()]);
        for a in machine.inputs() {
            let into = |&q: &State| sources.of(machine.transition(q, a));
            partition.split(splitter.iter().flat_map(into));
        }
        next += 1;
    }
    partition.block_of
}

/// For each state and input, the states that go there on that input.
struct Sources {
    starts: Vec<u32>,
    states: Vec<State>,
}

impl Sources {
    fn new(machine: &Machine) -> Self {
        let count = machine.len() * machine.input_count();
        let row =
            |q| (machine.inputs()).map(move |a| (q, machine.transition(machine.target(q, a), a)));
        let mut starts = vec![0u32; count + 1];
        (machine.states().flat_map(row)).for_each(|(_, cell)| starts[cell] += 1);
        (0..count).for_each(|cell| starts[cell + 1] += starts[cell]);
        let mut states = vec![State::INITIAL; count];
        for (q, cell) in machine.states().flat_map(row) {
            starts[cell] -= 1;
            states[starts[cell] as usize] = q;
        }
        Self { starts, states }
    }

    fn of(&self, cell: usize) -> &[State] {
        &self.states[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }
}

struct Partition {
    /// Each block's states are together, the marked ones first.
    states: Vec<State>,
    places: Vec<u32>,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
    /// The blocks with marked states.
    touched: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Block {
    start: u32,
    unmarked: u32,
    end: u32,
}

impl Block {
    fn new(start: u32, end: u32) -> Self {
        let unmarked = start;
        Self { start, unmarked, end }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Partition {
    fn by_outputs(machine: &Machine) -> Self {
        let row = |q| machine.inputs().map(move |a| machine.output(q, a)).chain([machine.label(q)]);
        let rows: Vec<Output> = machine.states().flat_map(row).collect();
        let mut numbers = FxHashMap::default();
        let number = |row| {
            let next = numbers.len() as u32;
            *numbers.entry(row).or_insert(next)
        };
        let block_of: Vec<u32> = rows.chunks(machine.input_count() + 1).map(number).collect();
        let mut states: Vec<State> = machine.states().collect();
        states.sort_unstable_by_key(|q| block_of[q.index()]);
        let mut places = vec![0; states.len()];
        let mut blocks = vec![Block::new(0, 0); numbers.len()];
        for (place, q) in (0..).zip(&states) {
            places[q.index()] = place;
            let block = &mut blocks[block_of[q.index()] as usize];
            *block = Block::new(if block.end == 0 { place } else { block.start }, place + 1);
        }
        let touched = Vec::new();
        Self { states, places, block_of, blocks, touched }
    }

    /// Separates some distinct states from the others in their blocks.
    fn split<'a>(&mut self, marked: impl Iterator<Item = &'a State>) {
        for &q in marked {
            let number = self.block_of[q.index()];
            let block = &mut self.blocks[number as usize];
            if block.end - block.start == 1 {
                continue;
            }
            if block.unmarked == block.start {
                self.touched.push(number);
            }
            let (place, other) = (self.places[q.index()], self.states[block.unmarked as usize]);
            self.states.swap(place as usize, block.unmarked as usize);
            self.places.swap(q.index(), other.index());
            block.unmarked += 1;
        }
        for number in self.touched.drain(..) {
            let Block { start, unmarked, end } = self.blocks[number as usize];
            let mut halves = [Block::new(start, unmarked), Block::new(unmarked, end)];
            halves.sort_by_key(|half| half.end - half.start);
            let [smaller, larger] = halves;
            self.blocks[number as usize] = larger;
            for q in &self.states[smaller.range()] {
                self.block_of[q.index()] = self.blocks.len() as u32;
            }
            self.blocks.extend(Some(smaller).filter(|half| half.start < half.end));
        }
    }
}
