//! Naming a reply's frames.

use regex::bytes::Regex;

use super::reserved::{CLOSED, Reserved, SILENCE, exit_name};
use crate::config::{self, Checked, Key};
use crate::pattern;

use crate::reader::{Filter, Outcome, Reader, Response};
use crate::template::{Scope, Values};
use crate::text::push_escaped;

/// Turns responses into outputs.
#[derive(Debug)]
pub(crate) struct Rules {
    filter: Filter,
    reserved: Reserved,
    rules: Vec<NamingRule>,
    join: String,
}

#[derive(Debug)]
struct NamingRule {
    regex: Regex,
    over_hex: bool,
    output: String,
}

impl Rules {
    /// Adds the values that the rules capture to `scope`.
    pub fn new(config: &config::Config, reader: &Reader, scope: &mut Scope) -> Checked<Self> {
        let outputs = &config.outputs;
        let key = Key::new("outputs");
        let mut rules = Vec::new();
        for (index, rule) in outputs.rules.iter().enumerate() {
            let rule = NamingRule::new(rule, &key.at("rules").at(index))?;
            pattern::declare(&rule.regex, scope);
            rules.push(rule);
        }
        let join = outputs.join.clone().unwrap_or_else(|| "+".to_owned());
        let reserved = Reserved::new(config, reader.is_one_frame());
        Ok(Self { filter: reader.filter.clone(), reserved, rules, join })
    }

    /// Appends the output for `response` to `output`, and the rule that named each frame to `matched`.
    pub fn name(
        &self,
        response: &Response,
        values: &mut Values,
        matched: &mut Vec<Option<usize>>,
        output: &mut String,
    ) {
        let start = output.len();
        let mut part = |write: &mut dyn FnMut(&mut String)| {
            let before = output.len();
            if before > start {
                output.push_str(&self.join);
            }
            let joined = output.len();
            write(output);
            if output.len() == joined {
                output.truncate(before);
            }
        };
        for frame in response.frames() {
            part(&mut |output| {
                let start = output.len();
                let rule = self.name_frame(frame, values, output);
                // A rule that spells out one of these two means to merge its frames with it.
                let merges =
                    rule.is_some_and(|rule| matches!(&*self.rules[rule].output, CLOSED | SILENCE));
                if self.reserved.contains(&output[start..]) && !merges {
                    // No other name has a lone backslash before a capital.
                    output.insert(start, '\\');
                }
                matched.push(rule);
            });
        }
        match response.outcome {
            Outcome::Closed => part(&mut |output| output.push_str(CLOSED)),
            Outcome::Exited(exit) => part(&mut |output| output.push_str(&exit_name(exit))),
            _ => {}
        }
        // One blank line is an answer, and differs from none.
        if output.len() == start && response.outcome != Outcome::Frame {
            output.push_str(SILENCE);
        }
    }

    fn name_frame(&self, raw: &[u8], values: &mut Values, output: &mut String) -> Option<usize> {
        let frame = self.filter.clean(raw);
        let mut in_hex = None;
        for (index, rule) in self.rules.iter().enumerate() {
            let subject = if rule.over_hex {
                in_hex.get_or_insert_with(|| hex::encode(raw)).as_bytes()
            } else {
                &frame
            };
            if rule.apply(subject, values, output) {
                return Some(index);
            }
        }
        if self.filter.binary {
            output.push_str(&hex::encode(&frame));
        } else {
            push_escaped(output, &frame);
        }
        None
    }
}

impl NamingRule {
    fn new(rule: &config::Rule, key: &Key) -> Checked<Self> {
        key.at_most_one(&[("match", rule.r#match.is_some()), ("hex", rule.hex.is_some())])?;
        let regex = match (&rule.r#match, &rule.hex) {
            (Some(source), _) => pattern::compile(source, &key.at("match"))?,
            (_, Some(source)) => pattern::compile_hex(source, &key.at("hex"))?,
            _ => return Err(key.error("a rule needs `match` or `hex`")),
        };
        let output = rule.output.clone().ok_or_else(|| key.error("a rule needs an `output`"))?;
        if let Some(group) = unknown_group(&regex, &output) {
            return Err(key.at("output").error(format!(
                "the regex has no group `{group}`; write `${{1}}` before a letter, a digit or `_`, \
                 and `$$` for a dollar sign"
            )));
        }
        Ok(Self { regex, over_hex: rule.hex.is_some(), output })
    }

    /// Names `subject`, if it matches.
    fn apply(&self, subject: &[u8], values: &mut Values, output: &mut String) -> bool {
        // Testing allocates nothing, and most rules do not match.
        let captures = self.regex.is_match(subject).then(|| self.regex.captures(subject));
        let Some(captures) = captures.flatten() else {
            return false;
        };
        for (name, value) in pattern::named(&self.regex, &captures) {
            let bytes = self.over_hex.then(|| hex::decode(&value).ok()).flatten();
            values.insert(name, bytes.unwrap_or(value));
        }
        let mut name = Vec::new();
        captures.expand(self.output.as_bytes(), &mut name);
        push_escaped(output, &name);
        true
    }
}

/// The first group that `output` refers to and `regex` lacks. It would expand to nothing, and so
/// merge outputs that were meant to differ.
fn unknown_group<'a>(regex: &Regex, output: &'a str) -> Option<&'a str> {
    let reference =
        regex::Regex::new(r"\$\$|\$\{([^}]*)\}|\$([0-9A-Za-z_]+)").expect("the regex is valid");
    let mut groups = reference
        .captures_iter(output)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    groups.find(|&group| match group.parse::<usize>() {
        Ok(number) => number >= regex.captures_len(),
        Err(_) => !regex.capture_names().any(|name| name == Some(group)),
    })
}
