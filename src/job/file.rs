//! Job files, and errors that point into them.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::{Invalid, Job, Learn, Limits, Subject};
use crate::adapters::config;
use crate::check::Property;

/// The largest job, model or sample file.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// A myhill job: a system, how to talk to it, and how to learn it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobFile {
    /// Where the system is.
    pub system: config::System,
    /// A server to start for it.
    pub server: config::Server,
    /// Each input's name, and what it sends.
    pub inputs: config::Inputs,
    /// Where a reply ends, and how long it may take.
    pub reply: config::Reply,
    /// How replies become outputs.
    pub outputs: config::Outputs,
    /// How the system returns to its initial state.
    pub reset: config::Reset,
    /// Which answers mean accept, reject and don't care.
    pub verdicts: config::Verdicts,
    /// How to learn.
    pub learn: Learn,
    /// When to give up.
    pub limits: Limits,
    /// Rules that the system must keep.
    pub properties: Vec<Property>,
}

/// The text of a file that a user named, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Invalid> {
    let fail =
        |cause: &dyn std::fmt::Display| Invalid::at("", format!("{}: {cause}", path.display()));
    let mut text = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    let read = read.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => fail(&"the file is not UTF-8; save it in that encoding"),
        _ => fail(&error),
    });
    if read? as u64 > MAX_FILE_BYTES {
        return Err(fail(&"the file is larger than 1 GiB"));
    }
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

impl JobFile {
    /// Reads a job file, and checks all that it says of the system.
    pub fn load(path: &Path) -> Result<Job, Invalid> {
        // The parser keeps the CRs of a multi-line string, and would hand them to the system.
        let text = read_text(path)?.replace("\r\n", "\n");
        let file: Self = toml::from_str(&text)
            .map_err(|error| point(path, &text, error.span(), &explain(error.message())))?;
        let name = std::path::absolute(path).map_err(|error| Invalid::at("", error))?;
        let directory = name.parent().unwrap_or(&name);
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        let name = directory.join(name.file_name().unwrap_or_default()).display().to_string();
        let job = file.into_job(name, &directory);
        job.validate()
            .map_err(|invalid| point(path, &text, span(&text, &invalid.key), &invalid.message))?;
        Ok(job)
    }

    /// The job, with its relative paths starting at `directory`.
    pub fn into_job(self, name: String, directory: &Path) -> Job {
        let Self {
            system,
            server,
            inputs,
            reply,
            outputs,
            reset,
            verdicts,
            learn,
            limits,
            properties,
        } = self;
        let config =
            Box::new(config::Config { system, server, inputs, reply, outputs, reset, verdicts });
        Job {
            name,
            subject: Subject::Described { config, directory: directory.to_owned() },
            learn,
            limits,
            properties,
            from: None,
        }
    }
}

/// A message of serde or of the parser in the words of TOML, with the likely cure.
fn explain(message: &str) -> String {
    let message = message.trim_end().replace("expected a sequence", "expected a list, in [ ]");
    if message.starts_with("missing escaped value") {
        return "this is no escape; a regex goes in single quotes, as in '\\d+'".to_owned();
    }
    // As in "unknown field `x`, expected one of `y`, `z`".
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(unknown) = names.next().filter(|_| message.starts_with("unknown ")) else {
        return message;
    };
    let schema = schemars::schema_for!(JobFile).to_value();
    let homes = homes(&schema, &schema, "", unknown);
    if message.starts_with("unknown field") && !homes.is_empty() {
        return format!("`{unknown}` belongs {}", homes.join(" or "));
    }
    let unknown = unknown.to_lowercase().replace('_', "-");
    // A flag such as --max-time has its key, `time`, inside it.
    let likeness = |name: &str| match unknown.split('-').any(|part| part == name) {
        true => 0.9,
        false => strsim::jaro_winkler(&unknown, name),
    };
    let near = names.filter(|name| likeness(name) > 0.7);
    match near.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("{message}; the nearest is `{nearest}`"),
        None => message,
    }
}

/// The tables that have this key, from the one at `path` down, which `table` describes.
fn homes(schema: &Value, table: &Value, path: &str, key: &str) -> Vec<String> {
    let reference = table.get("$ref").or(table.pointer("/anyOf/0/$ref")).and_then(Value::as_str);
    let table = reference.and_then(|name| schema.pointer(&name[1..])).unwrap_or(table);
    let mut found = Vec::new();
    for (name, inner) in table["properties"].as_object().into_iter().flatten() {
        if name == key {
            found.push(match path.strip_prefix('.') {
                Some(path) => format!("under [{path}]"),
                None => "at the top of the file, before any [table]".to_owned(),
            });
        }
        found.extend(homes(schema, inner, &format!("{path}.{name}"), key));
    }
    found
}

/// Where the longest part of a key that the file has is written.
fn span(text: &str, key: &[String]) -> Option<Range<usize>> {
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
fn point(path: &Path, text: &str, span: Option<Range<usize>>, message: &str) -> Invalid {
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
