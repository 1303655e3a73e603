//! Models, differences and checks for people to read: text, pictures, pages and JUnit XML.

pub mod findings;
mod graphviz;
pub mod html;
pub mod junit;
pub mod picture;
pub mod text;

use crate::automata::Kind;

/// A symbol as it is shown: control characters, blanks at its ends and emptiness are made visible.
fn visible(symbol: &str) -> String {
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    match symbol.is_empty() || symbol.trim() != symbol || symbol.contains(is_hidden) {
        true => format!("{symbol:?}"),
        false => symbol.to_owned(),
    }
}

/// A word as it is shown.
fn word(inputs: &[String]) -> String {
    match inputs {
        [] => "ε".to_owned(),
        _ => Vec::from_iter(inputs.iter().map(|input| visible(input))).join(" "),
    }
}

/// "1 state", "2,000 states".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", indicatif::HumanCount(number))
}

/// "3 resets and 20 inputs".
pub fn bill(cost: crate::query::Cost) -> String {
    let (resets, inputs) = (count(cost.resets, "reset"), count(cost.inputs, "input"));
    format!("{resets} and {inputs}")
}

/// "a Mealy machine".
pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Mealy => "a Mealy machine",
        Kind::Moore => "a Moore machine",
        Kind::Dfa => "a DFA",
        Kind::Rfsa => "an RFSA",
    }
}
