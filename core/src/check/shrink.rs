//! Makes sure of a difference between a system and a model, and shortens it.

use crate::automata::{Automaton, Id, Input, Kind, State, Word};
use crate::conformance::{first_failure, guide};
use crate::query::{Node, Observations, Stop};

/// How often an answer must come before it is reported. Twice is too few: among thousands of
/// replies of which some are wrong, one is wrong in the same way again.
const SIGHTINGS: u8 = 4;
/// The most shorter words that are tried.
const TRIES: usize = 500;

/// Runs a word. If the system contradicts the model, and keeps doing so, returns the word up to
/// there.
pub fn lasting_failure(
    observations: &mut Observations,
    model: &Automaton,
    word: &[Input],
) -> Result<Option<Word>, Stop> {
    persist(|| match first_failure(observations, model, [word.to_vec()])? {
        Some(failed) => insist(observations, &failed).map(|()| Some(failed)),
        None => Ok(None),
    })
}

/// Tries again for as long as answers are revised.
pub fn persist<T>(mut attempt: impl FnMut() -> Result<T, Stop>) -> Result<T, Stop> {
    loop {
        match attempt() {
            Err(Stop::Revised) => {}
            result => return result,
        }
    }
}

/// Replays a word from the tree until its answer has come [`SIGHTINGS`] times, or is revised.
pub fn insist(observations: &mut Observations, word: &[Input]) -> Result<(), Stop> {
    // A Mealy machine gives the empty word no answer that could come again.
    if word.is_empty() && observations.interface().kind == Kind::Mealy {
        return Ok(());
    }
    let Some(mut node) = observations.tree().find(Node::ROOT, word) else {
        return Ok(());
    };
    // Nothing is sent behind a final output, so it is the first of them that has to come again.
    let (tree, finals) = (observations.tree(), &observations.interface().finals);
    while let Some((parent, _)) = (tree.parent(node)).filter(|p| finals.contains(&tree.output(p.0)))
    {
        node = parent;
    }
    while observations.tree().sightings(node) < SIGHTINGS {
        observations.replay(node)?;
    }
    Ok(())
}

/// Replaces a failing word by ever shorter ones. It stays a failing word whatever stops this.
pub fn shrink(
    observations: &mut Observations,
    model: &Automaton,
    word: &mut Word,
) -> Result<(), Stop> {
    let machine = guide(model);
    let access: Vec<Word> = machine.access_words().into_iter().flatten().collect();
    let mut tried = rustc_hash::FxHashSet::default();
    'shorter: loop {
        let current = word.clone();
        let step = |q: &mut State, &a| Some(std::mem::replace(q, machine.target(*q, a)));
        let states: Vec<State> = current.iter().scan(State::INITIAL, step).collect();
        // The fault is usually recent, so the shortest way to a late state comes first.
        let shortcuts = (0..current.len())
            .rev()
            .map(|start| [&access[states[start].index()], &current[start..]].concat());
        let cuts = (1..current.len()).rev().flat_map(|length| {
            let (current, states) = (&current, &states);
            // Long pieces are cut only where they are loops, or halves, quarters and so on.
            let is_worthwhile = move |&start: &usize| {
                length <= 2
                    || states[start] == states[start + length]
                    || length.is_power_of_two() && start % length == 0
            };
            let starts = (0..current.len() - length).filter(is_worthwhile);
            starts.map(move |start| [&current[..start], &current[start + length..]].concat())
        });
        for candidate in shortcuts.chain(cuts) {
            if tried.len() == TRIES {
                break;
            }
            if candidate.len() < current.len()
                && tried.insert(candidate.clone())
                && let Some(failed) = lasting_failure(observations, model, &candidate)?
            {
                *word = failed;
                continue 'shorter;
            }
        }
        return Ok(());
    }
}
