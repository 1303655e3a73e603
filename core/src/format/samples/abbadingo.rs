//! The Abbadingo format: a `count alphabet-size` header, then `label length letter...` lines.

use super::error::excerpt;
use super::{Cause, Draft, ReadError, is_comment, label};
use crate::automata::Output;

/// The lines that say something, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines());
    lines.filter(|(_, line)| !line.trim().is_empty() && !is_comment(line))
}

/// The header's line, count of words and size of the alphabet.
fn header(text: &str) -> Option<(usize, usize, usize)> {
    let (line, header) = lines(text).next()?;
    let mut numbers = header.split_whitespace().map(str::parse);
    match [numbers.next(), numbers.next(), numbers.next()] {
        [Some(Ok(count)), Some(Ok(size)), None] => Some((line, count, size)),
        _ => None,
    }
}

/// Whether the text starts with two numbers that are not a row such as `0110<TAB>1`.
pub(super) fn has_header(text: &str) -> bool {
    let is_row = |(_, line): (_, &str)| line.trim_end().split('\t').count() == 2;
    header(text).is_some_and(|(.., size)| size > 1 || !lines(text).all(is_row))
}

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), ReadError> {
    let (header_line, count, size) = header(text).expect("`has_header` has seen it");
    for (line, row) in lines(text).skip(1) {
        let mut fields = row.split_whitespace();
        let (Some(name), Some(Ok(declared))) = (fields.next(), fields.next().map(str::parse))
        else {
            return Err(Cause::NoLength(excerpt(row)).at(line));
        };
        // The competition's test sets mark their words with -1.
        let verdict = label(name).or((name == "-1").then_some(Output::DONT_CARE));
        let verdict = verdict.ok_or_else(|| Cause::UnknownLabel(excerpt(name)).at(line))?;
        let word = draft.spell(fields, line)?;
        if word.len() != declared {
            let found = word.len();
            return Err(Cause::WrongLength { declared, found }.at(line));
        }
        if draft.inputs.len() > size {
            return Err(Cause::WrongAlphabet(size).at(line));
        }
        draft.words.push((word, verdict, line));
    }
    if draft.words.len() != count {
        let (declared, found) = (count, draft.words.len());
        return Err(Cause::WrongCount { declared, found }.at(header_line));
    }
    // Where letters are numbered from 0, the header also names those that no word uses.
    let is_numbered =
        |name: &str| name.parse().is_ok_and(|i: usize| i < size && i.to_string() == name);
    if draft.inputs.names().all(is_numbered) {
        for letter in 0..size {
            draft.letter(&letter.to_string(), header_line)?;
        }
    }
    Ok(())
}
