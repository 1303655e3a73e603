//! Errors that point into a job file, and name the likely cure.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::Invalid;

/// An error of serde or of the parser in the words of TOML. `schema` describes the whole `text`.
pub(super) fn explain(error: &toml::de::Error, text: &str, schema: &Value) -> String {
    let message = error.message().trim_end();
    if message.starts_with("missing escaped value") {
        return r"this is no escape; a regex goes in single quotes, as in '\d+'".to_owned();
    }
    let halves = error.span().and_then(|span| text.split_at_checked(span.start));
    let (before, after) = halves.unwrap_or_default();
    let line = before.rsplit('\n').take(1).chain(after.lines().take(1));
    // What a word processor or a web page puts in place of a blank or a quote.
    if let Some(mimic) = line.flat_map(str::chars).find(|&c| "\u{a0}“”‘’".contains(c))
        && DeTable::parse(text).is_err()
    {
        return format!("{message}; the {mimic:?} here only looks like a plain blank or quote");
    }
    if let Some(found) = message.strip_suffix("a sequence") {
        let key = before.trim_end_matches([' ', '=']);
        return match key.ends_with("command") || key.ends_with("run") {
            true => format!(r#"{found}a list of words, such as ["python3", "door.py"]"#),
            false => format!("{found}a list, in [ ]"),
        };
    }
    if let Some((found, _)) = message.rsplit_once(", expected struct ") {
        return format!("{found}, expected a table");
    }
    // As in "unknown field `x`, expected one of `y`, `z`".
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown ")) else {
        return message.to_owned();
    };
    if message.starts_with("unknown field") {
        if schema["properties"].get(unknown).is_some() {
            return format!("`{unknown}` belongs at the top of the file, before any [table]");
        }
        let homes = homes(schema, schema, "", unknown);
        if !homes.is_empty() {
            return format!("`{unknown}` belongs {}", homes.join(" or "));
        }
    }
    match nearest(unknown, names) {
        Some(nearest) => format!("{message}; the nearest is `{nearest}`"),
        None => message.to_owned(),
    }
}

/// The name that was probably meant, if any is like it.
fn nearest<'a>(unknown: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let unknown = unknown.to_lowercase().replace('_', "-");
    // A flag such as --max-time has its key, `time`, inside it.
    let likeness = |name: &str| match unknown.split('-').any(|part| part == name) {
        true => 0.9,
        false => strsim::jaro_winkler(&unknown, name),
    };
    names.filter(|name| likeness(name) > 0.7).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The places that have this key, from the value at `path` down, which `value` describes.
fn homes(schema: &Value, value: &Value, path: &str, key: &str) -> Vec<String> {
    let references = ["/$ref", "/anyOf/0/$ref", "/items/$ref"];
    let reference = references.iter().find_map(|place| value.pointer(place)?.as_str());
    let table = reference.and_then(|name| schema.pointer(&name[1..])).unwrap_or(value);
    let mut found = Vec::new();
    for (name, inner) in table["properties"].as_object().into_iter().flatten() {
        if name == key {
            found.push(match value.get("items") {
                Some(_) => format!("in an item of `{path}`"),
                None => format!("under [{path}]"),
            });
        }
        found.extend(homes(schema, inner, format!("{path}.{name}").trim_start_matches('.'), key));
    }
    found
}

/// Where the longest part of a key that the file has is written.
pub(super) fn span(text: &str, key: &[String]) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut found) = (&root, None);
    for part in key {
        let next = match value {
            DeValue::Table(table) => {
                table.get_key_value(part.as_str()).map(|(key, value)| (key.span(), value))
            }
            DeValue::Array(array) => {
                part.parse().ok().and_then(|i: usize| array.get(i)).map(|item| (item.span(), item))
            }
            _ => None,
        };
        let Some((span, inner)) = next else { break };
        (value, found) = (inner.get_ref(), Some(span));
    }
    found
}

/// An error with the file's name, and the line if there is one to show.
pub(super) fn point(path: &Path, text: &str, span: Option<Range<usize>>, message: &str) -> Invalid {
    let path = path.display();
    let Some(before) = span.and_then(|span| text.get(..span.start)) else {
        return Invalid::at("", format!("{path}: {message}"));
    };
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let (line, column) = (before.matches('\n').count() + 1, before[start..].chars().count() + 1);
    let source: String =
        text[start..].lines().next().unwrap_or_default().chars().take(200).collect();
    Invalid::at(
        "",
        format!("{path}: line {line}, column {column}: {message}\n{line:>5} | {source}"),
    )
}
