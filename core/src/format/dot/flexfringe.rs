//! The labels of FlexFringe, which draws no double circles.
//!
//! A state counts the training words that end in it and that pass through it, by their type:
//! `1 #5 fin: 1:3 , \n path: 0:2 , `. An edge has its symbol, a blank, and perhaps a count.

use super::label;
use crate::automata::Output;
use crate::format::samples;

/// The list of `type:count` after `fin:`, if this is the label of such a state.
pub fn final_counts(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("fin:")?;
    let (counts, _) = rest.split_once("path:")?;
    let counts = counts.trim_end();
    Some(counts.strip_suffix("\\n").unwrap_or(counts))
}

/// The verdict of the words that end in a state, which rejects if none does. `None` if they
/// disagree, or if their type is not a verdict.
pub fn verdict(counts: &str) -> Option<Output> {
    let mut verdicts = Vec::new();
    for item in counts.split(',').filter(|item| !item.trim().is_empty()) {
        let (name, count) = item.trim().rsplit_once(':')?;
        if count.parse::<u64>().ok()? > 0 {
            verdicts.push(samples::label(name).filter(|verdict| verdict.is_definite())?);
        }
    }
    let first = verdicts.first().copied().unwrap_or(Output::REJECT);
    verdicts.iter().all(|&verdict| verdict == first).then_some(first)
}

/// The symbol of an edge. `None` if further lines put guards on it.
pub fn symbol(text: &str) -> Option<&str> {
    let [line] = label::lines(text)[..] else { return None };
    let counted = line.rsplit_once(' ').filter(|(_, count)| count.parse::<u64>().is_ok());
    Some(counted.map_or(line, |(symbol, _)| symbol))
}
