//! The text of labels: its escapes, its lines and its separators.
//!
//! A character that would be misread is written as a numeric entity, such as `&#47;` for a slash.
//! Graphviz draws it as the character. Labels are cut at their separators before entities are
//! resolved, so an entity never separates.

use std::borrow::Cow;
use std::fmt::Write;

use super::lexer::Text;

/// A symbol as it stands in a label, with the `reserved` characters escaped too.
pub fn escape(symbol: &str, reserved: &[char]) -> String {
    let mut text = String::with_capacity(symbol.len());
    for (position, c) in symbol.char_indices() {
        let (before, after) = (&symbol[..position], &symbol[position + c.len_utf8()..]);
        let is_misread = match c {
            '"' => true,
            '&' => entity_name(after).is_some(),
            // AALpy finds edges and the start marker by these words.
            '>' => before.ends_with('-'),
            '_' => after.starts_with("_start"),
            _ if c.is_control() || reserved.contains(&c) => true,
            _ => c.is_whitespace() && (before.is_empty() || after.is_empty()),
        };
        match c {
            _ if is_misread => write!(text, "&#{};", u32::from(c)).expect("a string grows"),
            '\\' => text.push_str("\\\\"),
            _ => text.push(c),
        }
    }
    text
}

/// Puts quotes around [escaped](escape) text.
pub fn quote(mut text: &str) -> String {
    /// Graphviz cannot read a string of more than 16 KiB in one piece.
    const PIECE: usize = 16_000;
    let mut quoted = String::with_capacity(text.len() + 2);
    while text.len() > PIECE {
        let end = text.floor_char_boundary(PIECE);
        let backslashes = end - text[..end].trim_end_matches('\\').len();
        let (piece, rest) = text.split_at(end - backslashes % 2);
        quoted.extend(["\"", piece, "\" + "]);
        text = rest;
    }
    quoted + "\"" + text + "\""
}

/// The symbol that a part of a label stands for.
pub fn symbol(text: &str) -> String {
    let mut rest = text.trim();
    let mut symbol = String::with_capacity(rest.len());
    while let Some(position) = rest.find(['\\', '&']) {
        symbol.push_str(&rest[..position]);
        let (mark, after) = rest[position..].split_at(1);
        let (c, length) = match (mark, after.chars().next()) {
            ("\\", Some(c @ ('\\' | '|' | '{' | '}' | '<' | '>'))) => (c, 1),
            ("\\", _) => ('\\', 0),
            _ => entity_name(after)
                .and_then(|name| Some((entity(name)?, name.len() + 1)))
                .unwrap_or(('&', 0)),
        };
        symbol.push(c);
        rest = &after[length..];
    }
    symbol + rest
}

/// What stands between an ampersand and its semicolon.
fn entity_name(after_ampersand: &str) -> Option<&str> {
    let end = after_ampersand.find(|c: char| !c.is_ascii_alphanumeric() && c != '#')?;
    let (name, rest) = after_ampersand.split_at(end);
    (end > 0 && rest.starts_with(';')).then_some(name)
}

fn entity(name: &str) -> Option<char> {
    match name.as_bytes() {
        b"amp" => Some('&'),
        b"lt" => Some('<'),
        b"gt" => Some('>'),
        b"quot" => Some('"'),
        b"apos" => Some('\''),
        b"nbsp" => Some('\u{a0}'),
        b"epsilon" => Some('ε'),
        [b'#', b'x' | b'X', ..] => char::from_u32(u32::from_str_radix(&name[2..], 16).ok()?),
        [b'#', ..] => char::from_u32(name[1..].parse().ok()?),
        _ => None,
    }
}

/// The lines of a label that are not blank.
pub fn lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    let mut bytes = text.bytes().enumerate();
    while let Some((position, byte)) = bytes.next() {
        let length = match byte {
            b'\n' => 1,
            b'\\' if matches!(bytes.next(), Some((_, b'n' | b'l' | b'r'))) => 2,
            _ => continue,
        };
        lines.push(&text[start..position]);
        start = position + length;
    }
    lines.push(&text[start..]);
    lines.retain(|line| !line.trim().is_empty());
    lines
}

/// The positions of a separator outside all brackets.
pub fn separators(text: &str, separator: u8) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    text.bytes().enumerate().filter_map(move |(position, byte)| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (byte == separator && depth == 0).then_some(position)
    })
}

/// The items of a list with commas. A text with a blank item, such as a lone comma, is no list.
pub fn items(text: &str) -> Vec<&str> {
    let mut start = 0;
    let item = |end| &text[std::mem::replace(&mut start, end + 1)..end];
    let ends = separators(text, b',').chain([text.len()]);
    let items: Vec<&str> = ends.map(item).collect();
    match items.iter().any(|item| item.trim().is_empty()) {
        true => vec![text],
        false => items,
    }
}

/// A label without markup. A row of a table becomes a line. If `mealy`, the form
/// `<in1 | in2<br/>out>` becomes a line `in / out` for each input.
pub fn plain<'a>(label: &'a Text, mealy: bool) -> Cow<'a, str> {
    if !label.html {
        return Cow::Borrowed(&label.value);
    }
    let literal = |text: &str| text.trim().replace('/', "&#47;");
    let mut rows = vec![vec![String::new()]];
    for piece in format!(">{}", label.value).split('<') {
        let (tag, text) = piece.split_once('>').unwrap_or(("", piece));
        let name = tag.split_whitespace().next().unwrap_or_default();
        let row = rows.last_mut().expect("never empty");
        match &*name.trim_end_matches('/').to_ascii_lowercase() {
            "br" if row.len() > 1 => row.last_mut().expect("never empty").push(' '),
            "br" | "/tr" => rows.push(vec![String::new()]),
            "td" => row.push(String::new()),
            _ => {}
        }
        let cell = rows.last_mut().and_then(|row| row.last_mut());
        let text = text.replace("\r\n", " ").replace('\n', " ");
        *cell.expect("never empty") += &text.replace('\\', "\\\\");
    }
    let line = |cells: Vec<String>| match &cells[..] {
        [_, input, slash, output] if slash.trim() == "/" => {
            format!("{} / {}", literal(input), literal(output))
        }
        _ => cells.join(" "),
    };
    let lines: Vec<String> = rows.into_iter().map(line).collect();
    Cow::Owned(match &lines[..] {
        [inputs, output] if mealy && !inputs.contains('/') => {
            let line = |input| format!("{} / {}\n", literal(input), literal(output));
            inputs.split('|').map(line).collect()
        }
        _ => lines.join("\n"),
    })
}
