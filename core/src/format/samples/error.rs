//! Why a text is not a file of samples.

/// Why a text is not a file of samples, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ReadError {
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a file of samples.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error("the file has no labelled word with a letter in it")]
    Empty,
    #[error(
        "expected a word and its label, as in \"0110,+\", but found {0:?}; \
         a title or a comment must start with \"# \""
    )]
    NoLabel(String),
    #[error(
        "{0:?} is not a label: expected + or -, 1 or 0, true or false, or ? for \"don't care\"; \
         the label is the second column, unless the headings \"word\" and \"label\" say otherwise"
    )]
    UnknownLabel(String),
    #[error(
        "too many columns: quote a word that contains {0:?}, or put the headings \"word\" and \"label\" above those two"
    )]
    ExtraColumn(char),
    #[error(
        "under the heading {0:?} it is unclear whether 1 or true accepts a word: \
         call the column \"label\", with + for the words to accept"
    )]
    NegatedHeading(String),
    #[error(
        "{0:?} looks like a word that a spreadsheet has saved as a number: format the column as \
         text and enter the words again, or, if this is the word, put blanks between the letters of all words"
    )]
    MangledNumber(String),
    #[error("a quote is not closed on this line")]
    OpenQuote,
    #[error(
        "{0:?} has a blank, but most words have none: either blanks separate all letters, or each character is one"
    )]
    StrayBlank(String),
    #[error(
        "the word {word:?} is {} here, and {} on line {other_line}",
        if *accepted { "accepted" } else { "rejected" },
        if *accepted { "rejected" } else { "accepted" },
    )]
    Conflict { word: String, accepted: bool, other_line: usize },
    #[error("the wildcards up to here expand to more than {0} letters")]
    TooManyWildcards(usize),
    #[error("there are more than {0} different letters")]
    TooManyLetters(usize),
    #[error("expected a label, a length and the letters, as in \"1 3 0 1 0\", but found {0:?}")]
    NoLength(String),
    #[error("the length is given as {declared}, but {found} letters follow")]
    WrongLength { declared: usize, found: usize },
    #[error("the header announces {declared} words, but the file has {found}")]
    WrongCount { declared: usize, found: usize },
    #[error("the header announces {0} different letters, but there are more by this line")]
    WrongAlphabet(usize),
}

/// Why no DFA worth having can be learned from a file of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum OneSided {
    #[error(
        "no word is rejected, so the smallest DFA that fits has one state and accepts everything; \
         add words that must be rejected, with the label - (0 in the Abbadingo format)"
    )]
    OnlyAccepted,
    #[error(
        "no word is accepted, so the smallest DFA that fits has one state and rejects everything; \
         add words that must be accepted, with the label + (1 in the Abbadingo format)"
    )]
    OnlyRejected,
}

impl Cause {
    pub(super) fn at(self, line: usize) -> ReadError {
        ReadError { line, cause: self }
    }
}

/// As much of a text as a message should quote.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
