//! Regexes over bytes, whose named groups become values.

use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::config::{Checked, Key};
use crate::template::{Scope, Values};

/// Compiles a regex in which `.` and `\xff` are single bytes.
pub(crate) fn compile(source: &str, key: &Key) -> Checked<Regex> {
    build(&mut RegexBuilder::new(source), key)
}

/// Compiles a regex over hex digits, in which case and blanks do not count.
pub(crate) fn compile_hex(source: &str, key: &Key) -> Checked<Regex> {
    build(RegexBuilder::new(source).case_insensitive(true).ignore_whitespace(true), key)
}

fn build(builder: &mut RegexBuilder, key: &Key) -> Checked<Regex> {
    let regex = builder.unicode(false).build().map_err(|error| key.error(error))?;
    // These two go into commands, where nothing that the system says may end up.
    key.require(
        !regex.capture_names().any(|name| matches!(name, Some("port" | "tmp"))),
        "the names `port` and `tmp` are taken; give this group another",
    )?;
    Ok(regex)
}

/// Compiles the regex at `key`, if there is one.
pub(crate) fn optional(source: &Option<String>, key: &Key) -> Checked<Option<Regex>> {
    source.as_deref().map(|source| compile(source, key)).transpose()
}

/// Adds the values that `regex` captures to `scope`.
pub(crate) fn declare(regex: &Regex, scope: &mut Scope) {
    scope.names.extend(regex.capture_names().flatten().map(str::to_owned));
}

/// The named groups that took part in a match.
pub(crate) fn named<'a>(
    regex: &'a Regex,
    captures: &'a Captures,
) -> impl Iterator<Item = (String, Vec<u8>)> + 'a {
    let names = regex.capture_names().flatten();
    names.filter_map(|name| Some((name.to_owned(), captures.name(name)?.as_bytes().to_vec())))
}

/// Searches `bytes`, keeps the named groups, and tells where the match ends.
pub(crate) fn search(regex: &Regex, bytes: &[u8], values: &mut Values) -> Option<usize> {
    let captures = regex.captures(bytes)?;
    values.extend(named(regex, &captures));
    Some(captures.get_match().end())
}
