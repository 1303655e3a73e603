//! Rows of a word and its label, as benchmarks and spreadsheets write them.

use rustc_hash::FxHashSet;

use super::error::excerpt;
use super::{Cause, Draft, MAX_EXPANSION, ReadError, is_comment, label};
use crate::automata::Output;

const SEPARATORS: [u8; 3] = *b",;\t";
/// Headings. Any other first row must be a sample, lest a mistyped one be dropped as a heading.
const WORD_HEADINGS: &[&str] = &["word", "string", "input", "trace", "sequence", "sample"];
const LABEL_HEADINGS: &[&str] = &["label", "class", "verdict", "result", "output"];
/// Labels that may also head the column of labels, as in `word,accepted`.
const VERDICT_NAMES: &[&str] =
    &["accept", "accepted", "positive", "reject", "rejected", "negative"];

struct Row {
    word: String,
    verdict: Output,
    /// The label, if it is one of [`VERDICT_NAMES`].
    verdict_name: Option<&'static str>,
    line: usize,
}

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), ReadError> {
    let rows = split(text)?;
    if let Some(row) = mangled_number(&rows) {
        return Err(Cause::MangledNumber(excerpt(&row.word)).at(row.line));
    }
    if has_spaced_letters(&rows)? {
        return add(rows, draft, |word| word.split_whitespace().collect());
    }
    let is_binary = |row: &Row| row.word.bytes().all(|letter| b"01X".contains(&letter));
    if rows.iter().all(is_binary) && rows.iter().any(|row| row.word.contains('X')) {
        return expand(rows, draft);
    }
    add(rows, draft, |word| word.split_inclusive(|_| true).collect())
}

/// The first word that a spreadsheet or a data frame has turned into `1.01011E+11`, `101.0` or
/// `1,101`. Samples of a language of numbers have such words too, but also ill-formed ones.
fn mangled_number(rows: &[Row]) -> Option<&Row> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    let is_scientific = |row: &Row| {
        let parts = row.word.split_once("E+").or_else(|| row.word.split_once("e+"));
        parts.is_some_and(|(mantissa, exponent)| {
            let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, "0"));
            whole.len() == 1
                && exponent.len() > 1
                && [whole, fraction, exponent].map(is_digits) == [true; 3]
        })
    };
    let is_float = |row: &Row| row.word.strip_suffix(".0").is_some_and(is_digits);
    let mut words = rows.iter().filter(|row| !row.word.is_empty());
    if words.clone().all(|row| is_float(row) || is_scientific(row)) {
        return words.next();
    }
    // A plain blank does not count, since it separates letters such as `200 404`.
    let is_grouped = |row: &Row| {
        let mut groups = row.word.split([',', '.', '\'', '\u{a0}', '\u{202f}']);
        groups.next().is_some_and(|first| first.len() <= 3 && is_digits(first))
            && groups.all(|group| group.len() == 3 && is_digits(group))
    };
    if words.clone().all(is_grouped) {
        return words.find(|row| !is_digits(&row.word));
    }
    let mut with_plus = words.filter(|row| row.word.contains('+'));
    with_plus.clone().all(is_scientific).then(|| with_plus.next())?
}

/// Whether blanks separate the letters. One stray blank must not turn all other words into letters.
fn has_spaced_letters(rows: &[Row]) -> Result<bool, ReadError> {
    let (spaced, solid): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.word.contains(char::is_whitespace));
    let Some(first) = spaced.first() else {
        return Ok(false);
    };
    let letters: FxHashSet<&str> =
        spaced.iter().flat_map(|row| row.word.split_whitespace()).collect();
    let is_stranger = |row: &&&Row| row.word.chars().count() > 1 && !letters.contains(&*row.word);
    if solid.iter().filter(is_stranger).count() > spaced.len() {
        return Err(Cause::StrayBlank(excerpt(&first.word)).at(first.line));
    }
    Ok(true)
}

fn add(rows: Vec<Row>, draft: &mut Draft, letters: fn(&str) -> Vec<&str>) -> Result<(), ReadError> {
    for row in rows {
        let word = draft.spell(letters(&row.word).into_iter(), row.line)?;
        draft.words.push((word, row.verdict, row.line));
    }
    Ok(())
}

/// Adds binary words, in which `X` stands for both letters.
fn expand(rows: Vec<Row>, draft: &mut Draft) -> Result<(), ReadError> {
    let bits = [draft.letter("0", 1)?, draft.letter("1", 1)?];
    let mut letters = 0usize;
    for Row { word, verdict, line, .. } in rows {
        let wildcards = word.matches('X').count();
        let count = 2usize.saturating_pow(wildcards.try_into().unwrap_or(u32::MAX));
        if wildcards > 0 {
            letters = letters.saturating_add(count.saturating_mul(word.len()));
        }
        if letters > MAX_EXPANSION {
            return Err(Cause::TooManyWildcards(MAX_EXPANSION).at(line));
        }
        for choices in 0..count {
            let mut wildcard = 0;
            let letter = |letter| match letter {
                b'X' => {
                    wildcard += 1;
                    bits[choices >> (wildcard - 1) & 1]
                }
                _ => bits[usize::from(letter == b'1')],
            };
            draft.words.push((word.bytes().map(letter).collect(), verdict, line));
        }
    }
    Ok(())
}

/// The rows under the first separator that fits the whole text. If none does, the error is that of
/// the one that gets furthest.
fn split(text: &str) -> Result<Vec<Row>, ReadError> {
    let progress = |error: &ReadError| (error.line, !matches!(error.cause, Cause::NoLabel(_)));
    let mut errors = Vec::new();
    for separator in SEPARATORS {
        match split_at(text, separator) {
            Ok(rows) => return Ok(rows),
            Err(error) => errors.push(error),
        }
    }
    Err(errors.into_iter().rev().max_by_key(progress).expect("there are separators"))
}

fn split_at(text: &str, separator: u8) -> Result<Vec<Row>, ReadError> {
    // The reader skips empty lines without a word, so it gets only those that are counted here.
    let lines = (1..).zip(text.lines());
    let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !is_skipped(line)).collect();
    let body = lines.iter().map(|line| line.1).collect::<Vec<_>>().join("\n");
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(body.as_bytes());
    let mut record = csv::StringRecord::new();
    let (mut named, mut width) = (None, 2);
    let mut rows = Vec::with_capacity(lines.len());
    for (i, &(line, raw)) in lines.iter().enumerate() {
        reader.read_record(&mut record).expect("it is text, and in memory");
        if record.as_slice().contains('\n') {
            return Err(Cause::OpenQuote.at(line));
        }
        if i == 0
            && let Some(columns) = headings(&record)
        {
            check_heading(record[columns[1]].trim(), line)?;
            (named, width) = (Some(columns), record.len());
            continue;
        }
        let [Some(word), Some(name)] =
            named.unwrap_or([0, 1]).map(|i| record.get(i).map(str::trim))
        else {
            return Err(Cause::NoLabel(excerpt(raw)).at(line));
        };
        if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(Cause::ExtraColumn(separator.into()).at(line));
        }
        let verdict = label(name).ok_or_else(|| match name {
            "" => Cause::NoLabel(excerpt(raw)).at(line),
            _ => Cause::UnknownLabel(excerpt(name)).at(line),
        })?;
        let word = if word == "ε" { "" } else { word }.to_owned();
        rows.push(Row { word, verdict, verdict_name: verdict_name(name), line });
    }
    if named.is_none()
        && let [first @ Row { verdict_name: Some(name), .. }, others @ ..] = &rows[..]
        && is_heading(&first.word, others)
    {
        check_heading(name, first.line)?;
        rows.remove(0);
    }
    Ok(rows)
}

fn verdict_name(text: &str) -> Option<&'static str> {
    VERDICT_NAMES.iter().copied().find(|name| name.eq_ignore_ascii_case(text))
}

/// Refuses a heading such as `rejected`, which may turn the labels under it around.
fn check_heading(heading: &str, line: usize) -> Result<(), ReadError> {
    match verdict_name(heading).and_then(label) {
        Some(Output::REJECT) => Err(Cause::NegatedHeading(heading.to_owned()).at(line)),
        _ => Ok(()),
    }
}

/// Whether a first row such as `word,accepted`, which could be a sample, holds the headings.
/// Any one of the three signs also occurs in samples, so it takes two.
fn is_heading(word: &str, others: &[Row]) -> bool {
    let lowercase = word.to_lowercase();
    let is_usual_heading = WORD_HEADINGS.contains(&lowercase.trim_end_matches('s'));
    let labels_differ = !others.is_empty() && others.iter().all(|row| row.verdict_name.is_none());
    let words = others.iter().map(|row| &*row.word);
    let has_own_letter = if words.clone().any(|word| word.contains(char::is_whitespace)) {
        let letters: FxHashSet<&str> = words.flat_map(str::split_whitespace).collect();
        word.split_whitespace().any(|letter| !letters.contains(letter))
    } else {
        let letters: FxHashSet<char> = words.flat_map(str::chars).collect();
        word.chars().any(|letter| !letters.contains(&letter))
    };
    u8::from(is_usual_heading) + u8::from(labels_differ) + u8::from(has_own_letter) >= 2
}

/// A comment, a row of empty cells, or the line that tells Excel the separator.
fn is_skipped(line: &str) -> bool {
    let is_filler = |c: char| c.is_whitespace() || ",;\"".contains(c);
    let rest = line.strip_prefix("sep=").unwrap_or(line);
    is_comment(line) || rest.chars().all(is_filler)
}

/// The columns of the words and of the labels, if the row names them. Of two, one name is enough.
fn headings(row: &csv::StringRecord) -> Option<[usize; 2]> {
    let cells: Vec<String> = row.iter().map(|cell| cell.trim().to_lowercase()).collect();
    let find = |names: &[&str]| {
        cells.iter().position(|cell| names.iter().any(|name| cell.starts_with(name)))
    };
    let columns = match (find(WORD_HEADINGS), find(LABEL_HEADINGS), cells.len()) {
        (Some(word), Some(label), _) => [word, label],
        (Some(word), None, 2) => [word, 1 - word],
        (Some(word), None, _) => {
            [word, cells.iter().position(|cell| verdict_name(cell).is_some())?]
        }
        (None, Some(label), 2) => [1 - label, label],
        _ => return None,
    };
    let name = &cells[columns[1]];
    let is_sample = cells.get(1).is_some_and(|cell| label(cell).is_some())
        && cells.iter().skip(2).all(String::is_empty);
    (!name.is_empty() && !is_sample).then_some(columns)
}
