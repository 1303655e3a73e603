//! Why a text is not a model.

use crate::automata::Kind;

/// Why a text is not a model, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ReadError {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a model file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error("{0}")]
    Syntax(String),
    #[error("more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the model has no state")]
    NoState,
    #[error("the model has no input")]
    NoInput,
    #[error("unknown kind {0:?}: expected mealy, moore, dfa or rfsa")]
    UnknownKind(String),
    #[error("the file says that its kind is {declared}, not {asked}")]
    OtherKind { declared: Kind, asked: Kind },
    #[error(
        "nothing shows the kind of this model: no edge has an output (\"in/out\"), no state has \
         one (\"s0|out\"), and none accepts (shape=doublecircle); pass --kind dfa, or --kind moore \
         if the states' labels are outputs"
    )]
    UnclearKind,
    #[error("the edge from {from:?} to {to:?} has no label")]
    NoLabel { from: String, to: String },
    #[error("the label {0:?} has no output: a Mealy transition is \"in/out\"")]
    NoOutput(String),
    #[error("state {0:?} has no output: a Moore state is labelled \"name|out\"")]
    NoStateOutput(String),
    #[error(
        "state {state:?} neither accepts nor rejects: the words that end in it must all have the \
         type 1 or all the type 0, but it has \"fin: {counts}\""
    )]
    UnclearVerdict { state: String, counts: String },
    #[error("the label {0:?} has a guard, which a DFA cannot have")]
    Guard(String),
    #[error("no start marker, and no state reaches all others; pass --initial STATE")]
    NoInitial,
    #[error("no start marker, and both {0:?} and {1:?} reach all states; pass --initial STATE")]
    UnclearInitial(String, String),
    #[error(
        "both {0:?} and {1:?} are initial, which only an acceptor allows; pass --initial STATE"
    )]
    SeveralInitial(String, String),
    #[error("there is no state {0:?}")]
    UnknownState(String),
    #[error("state {state:?} has two different transitions for input {input:?}")]
    Nondeterministic { state: String, input: String },
    #[error("state {state:?} has no transition for input {input:?}")]
    Partial { state: String, input: String },
}

/// A cause at a byte offset. Lines are counted only once reading has failed.
#[derive(Debug)]
pub(super) struct Problem {
    offset: usize,
    /// Boxed, since every token is passed in a `Result`.
    cause: Box<Cause>,
}

impl Cause {
    pub(super) fn at(self, offset: usize) -> Problem {
        Problem { offset, cause: Box::new(self) }
    }
}

impl Problem {
    pub(super) fn locate(self, text: &str) -> ReadError {
        let before = &text[..self.offset];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        ReadError {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            cause: *self.cause,
        }
    }
}
