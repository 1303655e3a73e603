//! Naming a reply's frames.

use std::borrow::Cow;

use regex::bytes::Regex;

use crate::config::{self, ConfigError, Key};
use crate::pattern;
use crate::reply::Reply;
use crate::template::{Scope, Values};
use crate::text::push_escaped;

/// The output for a reply with nothing in it.
const SILENCE: &str = "SILENCE";

/// Control sequences, operating system commands, and the short escapes of ECMA-48.
const ANSI: &str = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])";

/// Turns replies into outputs.
#[derive(Debug)]
pub(crate) struct Namer {
    pub binary: bool,
    drop: Vec<Regex>,
    rules: Vec<Rule>,
    join: String,
}

#[derive(Debug)]
struct Rule {
    regex: Regex,
    over_hex: bool,
    output: String,
}

impl Namer {
    /// Adds the values that the rules capture to `scope`.
    pub fn new(
        outputs: &config::Outputs,
        binary: bool,
        scope: &mut Scope,
    ) -> Result<Self, ConfigError> {
        let key = Key::new("outputs");
        let mut drop = Vec::new();
        if outputs.drop_ansi {
            drop.push(pattern::compile(ANSI, &key)?);
        }
        for (index, source) in outputs.drop.iter().enumerate() {
            drop.push(pattern::compile(source, &key.at("drop").at(index))?);
        }
        let mut rules = Vec::new();
        for (index, rule) in outputs.rules.iter().enumerate() {
            let rule = Rule::new(rule, &key.at("rules").at(index))?;
            pattern::declare(&rule.regex, scope);
            rules.push(rule);
        }
        let join = outputs.join.clone().unwrap_or_else(|| "+".to_owned());
        Ok(Self { binary, drop, rules, join })
    }

    /// A frame as regexes see it: less what is dropped, and trimmed if it is text.
    pub fn clean<'a>(&self, frame: &'a [u8]) -> Cow<'a, [u8]> {
        let mut frame = Cow::Borrowed(frame);
        for regex in &self.drop {
            if let Cow::Owned(rest) = regex.replace_all(&frame, b"") {
                frame = Cow::Owned(rest);
            }
        }
        match frame {
            _ if self.binary => frame,
            Cow::Borrowed(frame) => Cow::Borrowed(frame.trim_ascii()),
            Cow::Owned(frame) => Cow::Owned(frame.trim_ascii().to_vec()),
        }
    }

    /// Appends the output for `reply` to `output`, and the rule that named each frame to `matched`.
    pub fn name(
        &self,
        reply: &Reply,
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
        for frame in reply.frames() {
            part(&mut |output| matched.push(self.name_frame(frame, values, output)));
        }
        if let Some(closed) = &reply.closed {
            part(&mut |output| output.push_str(closed));
        }
        // One blank line is an answer, and differs from none.
        if output.len() == start && !reply.single {
            output.push_str(SILENCE);
        }
    }

    fn name_frame(&self, raw: &[u8], values: &mut Values, output: &mut String) -> Option<usize> {
        let frame = self.clean(raw);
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
        if self.binary {
            output.push_str(&hex::encode(&frame));
        } else {
            push_escaped(output, &frame);
        }
        None
    }
}

impl Rule {
    fn new(rule: &config::Rule, key: &Key) -> Result<Self, ConfigError> {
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
