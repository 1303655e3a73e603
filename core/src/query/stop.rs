//! Why a query has no answer.

use super::{Diagnosis, Limit};

/// Why a learner or an oracle cannot go on. Both pass it up to the run loop.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Stop {
    /// An earlier answer was wrong and has been replaced. The run loop builds the learner anew.
    #[error("an earlier answer was revised")]
    Revised,
    /// The user asked for it.
    #[error("cancelled")]
    Cancelled,
    /// A limit was reached.
    #[error("the limit on {0} was reached")]
    Limit(Limit),
    /// The same word keeps getting different answers.
    #[error("{0}")]
    Nondeterministic(Box<Diagnosis>),
    /// A learner that needs every answer met a word, shown here, that has none.
    #[error("the system answered \"don't care\" for the word {0}")]
    DontCare(String),
    /// The system breaks a property.
    #[error("the system breaks the property \"{property}\"")]
    Violated {
        /// The property, in words.
        property: String,
        /// The inputs that show it.
        word: Vec<String>,
    },
    /// The system, the journal or an algorithm failed for good.
    #[error("{0}")]
    Failed(String),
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
