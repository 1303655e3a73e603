//! Properties: what a system must never do, and what it must always be able to do.

mod monitor;
pub(crate) mod pattern;
mod requirement;

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use requirement::{PropertyError, PropertyResult, Requirement};

/// A rule for the system's behaviour. It has one of `never`, `only`, `always`, `reachable` and
/// `forbidden`; `after` and `until` say where in a trace the first four apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Property {
    /// What reports call it. By default, the rule in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// This never happens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never: Option<Event>,
    /// This happens only after `after`, and only before `until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Event>,
    /// These inputs are always answered by one of these outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always: Option<Event>,
    /// Whatever has happened, some further inputs make this happen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reachable: Option<Event>,
    /// A DFA or an NFA that accepts the traces that must not occur: a file, relative to the job
    /// file, or the DOT itself. Its letters are `input` or `input/output`, and `other` for any step
    /// that no other edge of the state matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forbidden: Option<String>,
    /// The scope begins after each such step. By default it begins at the reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Event>,
    /// The scope ends after each such step. By default it never ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Event>,
}

/// A step with one of these inputs and one of these outputs. In a name, `*` stands for any text
/// and `\*` for a star.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    /// The inputs' names. By default, any input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// The outputs' names. By default, any output.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.inputs.join(" or "), self.outputs.join(" or ")) {
            (inputs, _) if self.outputs.is_empty() => write!(f, "{inputs}"),
            (_, outputs) if self.inputs.is_empty() => write!(f, "the output {outputs}"),
            (inputs, outputs) => write!(f, "{inputs} answered by {outputs}"),
        }
    }
}

impl Display for Property {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(name) = &self.name {
            return f.write_str(name);
        } else if let Some(event) = &self.never {
            write!(f, "never {event}")?;
        } else if let Some(event) = &self.only {
            write!(f, "{event} only")?;
        } else if let Some(Event { inputs, outputs }) = &self.always {
            let inputs = match inputs.is_empty() {
                true => "every input".to_owned(),
                false => inputs.join(" or "),
            };
            write!(f, "{inputs} is always answered by {}", outputs.join(" or "))?;
        } else if let Some(event) = &self.reachable {
            write!(f, "{event} stays reachable")?;
        } else if let Some(path) = self.forbidden.as_ref().filter(|text| !text.contains('{')) {
            write!(f, "no trace of {path}")?;
        } else {
            write!(f, "no forbidden trace")?;
        }
        for (word, event) in [("after", &self.after), ("until", &self.until)] {
            event.iter().try_for_each(|event| write!(f, " {word} {event}"))?;
        }
        Ok(())
    }
}
