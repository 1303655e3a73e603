//! Two ways to fold a tree into a DFA: greedily, and by exhaustive search.

use rand::RngExt;

use super::budget::{Budget, Halt};
use super::folding::{Folding, Mark, Merge};
use crate::Rng;
use crate::automata::Machine;
use crate::query::{Executor, Stop};
use crate::traces::Node;

/// How many blue nodes are compared for each decision. The light ones say little.
const WINDOW: usize = 64;
/// The steps for which a greedy run compares blue nodes. Then it just takes the heaviest.
const PATIENCE: usize = 300_000_000;

/// Evidence-driven state merging (Lang, Pearlmutter and Price), which always finds a DFA. With
/// `noise`, each run takes another way. The folding is left as it was. Also returns the steps taken.
pub(super) fn greedy(
    folding: &mut Folding,
    mut noise: Option<&mut Rng>,
    executor: &Executor,
) -> Result<(Machine, usize), Stop> {
    let start = folding.mark();
    let (mut blues, mut steps) = (Vec::new(), 0);
    loop {
        folding.blues(usize::MAX, &mut blues);
        if blues.is_empty() {
            break;
        }
        // A long list serves for many decisions, lest a large alphabet take quadratic time.
        for decided in 0..blues.len().div_ceil(WINDOW) {
            let window = if steps < PATIENCE { WINDOW } else { 1 };
            let end = blues.len().min(decided + window);
            let window = &mut blues[decided..end];
            let i = decide(folding, window, noise.as_deref_mut(), executor)?;
            window[..=i].rotate_right(1);
            steps += folding.take_steps();
        }
    }
    let machine = folding.machine().minimize();
    folding.undo(start);
    Ok((machine, steps))
}

/// Promotes one of the blue nodes if it must be, and else makes the merge with the most evidence.
/// Returns the place of that node.
fn decide(
    folding: &mut Folding,
    blues: &[Node],
    mut noise: Option<&mut Rng>,
    executor: &Executor,
) -> Result<usize, Stop> {
    let mut merges = Vec::new();
    let mut best: Option<(u64, usize, Merge)> = None;
    for (i, &blue) in blues.iter().enumerate() {
        executor.check_time()?;
        folding.merges(blue, &mut merges);
        if merges.is_empty() {
            folding.promote(blue);
            return Ok(i);
        }
        for &merge in &merges {
            let factor = noise.as_mut().map_or(1, |rng| rng.random_range(64..256));
            let score = factor * (u64::from(merge.evidence) + 1);
            if best.is_none_or(|(highest, ..)| score > highest) {
                best = Some((score, i, merge));
            }
        }
    }
    let (_, i, merge) = best.expect("there is a blue node");
    folding.merge(merge);
    Ok(i)
}

/// A blue node, and what has yet to be tried with it.
struct Branch {
    mark: Mark,
    /// The most promising comes last.
    merges: Vec<Merge>,
    promotion: Option<Node>,
}

/// A DFA of at most `bound` states, or `None` if there is none; then the folding is left as it was.
pub(super) fn exhaustive(
    folding: &mut Folding,
    bound: usize,
    budget: &mut Budget,
    executor: &Executor,
) -> Result<Option<Machine>, Halt> {
    let start = folding.mark();
    let mut blues = Vec::new();
    let mut branches: Vec<Branch> = Vec::new();
    loop {
        folding.blues(WINDOW, &mut blues);
        if blues.is_empty() {
            return Ok(Some(folding.machine()));
        }
        branches.push(branch(folding, &blues, bound, budget, executor)?);
        if !advance(folding, &mut branches) {
            folding.undo(start);
            return Ok(None);
        }
    }
}

/// The branch on a blue node that leaves no choice, or else the fewest for its weight.
fn branch(
    folding: &mut Folding,
    blues: &[Node],
    bound: usize,
    budget: &mut Budget,
    executor: &Executor,
) -> Result<Branch, Halt> {
    let room = folding.states() < bound;
    let (mut lowest, mut chosen, mut merges) = (f64::INFINITY, blues[0], Vec::new());
    let mut possible = Vec::new();
    for &blue in blues {
        folding.merges(blue, &mut possible);
        budget.spend(folding.take_steps(), executor)?;
        let choices = possible.len() + usize::from(room);
        let score = choices as f64 / f64::from(folding.weight(blue));
        if choices <= 1 || score < lowest {
            (lowest, chosen) = (score, blue);
            std::mem::swap(&mut merges, &mut possible);
        }
        if choices <= 1 {
            break;
        }
    }
    merges.sort_by_key(|merge| merge.evidence);
    Ok(Branch { mark: folding.mark(), merges, promotion: room.then_some(chosen) })
}

/// Backtracks to the deepest branch with something left to try, and tries it.
fn advance(folding: &mut Folding, branches: &mut Vec<Branch>) -> bool {
    while let Some(branch) = branches.last_mut() {
        folding.undo(branch.mark);
        if let Some(merge) = branch.merges.pop() {
            folding.merge(merge);
            return true;
        }
        if let Some(blue) = branch.promotion.take() {
            folding.promote(blue);
            return true;
        }
        branches.pop();
    }
    false
}
