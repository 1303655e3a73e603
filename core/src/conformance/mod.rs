//! Test generation. A [`Tester`] makes words for a hypothesis, and knows nothing of when to stop:
//! that is for [`acceptance`](crate::acceptance).

mod counters;
mod guide;
mod pairs;
mod random;
mod tours;
mod w;
mod walk;

pub use counters::Counters;
pub use guide::Guide;
pub use pairs::Pairs;
pub use random::{RandomWalk, RandomWp};
pub use tours::{ShortWords, silent_runs, visits};
pub use w::W;
pub(crate) use walk::ResetCost;
pub use walk::Walk;

use serde::{Deserialize, Serialize};

use crate::automata::{Id, Input, Word};
use crate::query::{Executor, Stop};

/// Gives the next test, a word to run from a reset. It sees what the system has answered so far,
/// and the cost of the tests that the hypothesis has passed. It may be endless.
pub type Suite<'a> = Box<dyn FnMut(&Executor, f64) -> Option<Word> + 'a>;

/// Generates tests.
pub trait Tester {
    /// The tests for a hypothesis.
    fn suite<'a>(&'a mut self, guide: &'a Guide, executor: &Executor) -> Result<Suite<'a>, Stop>;

    /// What holds of a hypothesis that passes all of its suite.
    fn guarantee(&self, _guide: &Guide, _executor: &Executor) -> Guarantee {
        Guarantee::None
    }
}

/// What is proved of a model, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    /// It has passed tests, which prove nothing.
    #[default]
    None,
    /// It is right, unless the system has more states than this.
    UpToStates(usize),
    /// It is right.
    Exact,
}

/// The suite of tests that do not depend on the answers.
fn fixed<'a>(tests: impl IntoIterator<Item = Word> + 'a) -> Result<Suite<'a>, Stop> {
    let mut tests = tests.into_iter();
    Ok(Box::new(move |_, _| tests.next()))
}

/// All words of one length, in alphabetical order.
fn words_of_length(inputs: usize, length: usize) -> impl Iterator<Item = Word> {
    std::iter::successors(Some(vec![Input::new(0); length]), move |word| {
        let mut next = word.clone();
        let place = next.iter().rposition(|a| a.index() + 1 < inputs)?;
        next[place] = Input::new(next[place].index() + 1);
        next[place + 1..].fill(Input::new(0));
        Some(next)
    })
}
