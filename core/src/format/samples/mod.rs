//! Files of labelled words: `word,label` rows (`rows`) and the Abbadingo format (`abbadingo`).

mod abbadingo;
mod error;
mod rows;

pub use error::{Cause, OneSided, ReadError};

use crate::automata::{Alphabet, Id, Input, MAX_INPUTS, Output, Word};

/// The most letters that the wildcards of one file may expand to.
pub const MAX_EXPANSION: usize = 20_000_000;

/// Words to accept and words to reject. Every other word is "don't care".
#[derive(Clone, Debug)]
pub struct Samples {
    inputs: Alphabet<Input>,
    /// Distinct, in shortlex order, each with a definite verdict.
    words: Vec<(Word, Output)>,
}

impl Samples {
    /// The letters, in alphabetical order.
    pub fn inputs(&self) -> &Alphabet<Input> {
        &self.inputs
    }

    /// Each word once, shortest first, with [`Output::ACCEPT`] or [`Output::REJECT`].
    pub fn words(&self) -> &[(Word, Output)] {
        &self.words
    }

    /// Fails unless both labels occur. Learning needs that; checking a model does not.
    pub fn require_both_labels(&self) -> Result<(), OneSided> {
        let lacks = |label| self.words.iter().all(|(_, verdict)| *verdict != label);
        if lacks(Output::REJECT) {
            Err(OneSided::OnlyAccepted)
        } else if lacks(Output::ACCEPT) {
            Err(OneSided::OnlyRejected)
        } else {
            Ok(())
        }
    }

    /// The word's label, or [`Output::DONT_CARE`].
    pub fn verdict(&self, word: &[Input]) -> Output {
        self.words
            .binary_search_by_key(&shortlex(word), |(word, _)| shortlex(word))
            .map_or(Output::DONT_CARE, |i| self.words[i].1)
    }
}

fn shortlex(word: &[Input]) -> (usize, &[Input]) {
    (word.len(), word)
}

/// Reads labelled words. The result does not depend on the order of the lines.
pub fn read(text: &str) -> Result<Samples, ReadError> {
    let text = text.trim_start_matches('\u{feff}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut draft = Draft::default();
    if abbadingo::has_header(&text) {
        abbadingo::read(&text, &mut draft)?;
    } else {
        rows::read(&text, &mut draft)?;
    }
    draft.finish()
}

/// The verdict that a label stands for.
pub(super) fn label(text: &str) -> Option<Output> {
    const ACCEPT: &[&str] = &["+", "1", "1.0", "true", "yes", "accept", "accepted", "positive"];
    const REJECT: &[&str] = &["-", "0", "0.0", "false", "no", "reject", "rejected", "negative"];
    let among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(text));
    match text {
        "?" => Some(Output::DONT_CARE),
        _ if among(ACCEPT) => Some(Output::ACCEPT),
        _ if among(REJECT) => Some(Output::REJECT),
        _ => None,
    }
}

/// Whether a line is a comment. A word may start with `#` too, but no blank follows it there.
fn is_comment(line: &str) -> bool {
    let rest = line.trim_start().strip_prefix('#');
    rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

/// Words as they are read, with letters numbered as they appear.
#[derive(Default)]
struct Draft {
    inputs: Alphabet<Input>,
    /// With their verdicts and lines.
    words: Vec<(Word, Output, usize)>,
}

impl Draft {
    fn letter(&mut self, name: &str, line: usize) -> Result<Input, ReadError> {
        self.inputs.try_intern(name).ok_or_else(|| Cause::TooManyLetters(MAX_INPUTS).at(line))
    }

    fn spell<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        line: usize,
    ) -> Result<Word, ReadError> {
        names.map(|name| self.letter(name, line)).collect()
    }

    fn finish(mut self) -> Result<Samples, ReadError> {
        let (inputs, renamed) = self.inputs.sorted();
        self.words.retain(|(_, verdict, _)| verdict.is_definite());
        for a in self.words.iter_mut().flat_map(|(word, ..)| word) {
            *a = renamed[a.index()];
        }
        self.words.sort_by(|a, b| shortlex(&a.0).cmp(&shortlex(&b.0)));
        let clashes = self.words.array_windows();
        let clashes = clashes.filter(|[a, b]| a.1 != b.1 && a.0 == b.0);
        if let Some([earlier, later]) = clashes.min_by_key(|[_, later]| later.2) {
            let conflict = Cause::Conflict {
                word: error::excerpt(&inputs.show(&later.0)),
                accepted: later.1 == Output::ACCEPT,
                other_line: earlier.2,
            };
            return Err(conflict.at(later.2));
        }
        if self.words.is_empty() || inputs.is_empty() {
            return Err(Cause::Empty.at(1));
        }
        self.words.dedup_by(|a, b| a.0 == b.0);
        let words = self.words.into_iter();
        let words = words.map(|(word, verdict, _)| (word, verdict)).collect();
        Ok(Samples { inputs, words })
    }
}
