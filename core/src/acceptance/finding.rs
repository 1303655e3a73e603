//! What a system was seen to break.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::automata::Input;
use crate::property::{PropertyResult, pattern};
use crate::query::Executor;
use crate::query::noise::Count;

/// The sorts of [`Finding`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FindingKind {
    /// A program or a server that myhill started has died.
    Crash,
    /// The system stopped answering, again and again after the same word.
    Hang,
    /// One word gets another answer than its usual one, more often than noise explains.
    Intermittent,
    /// A trace breaks a property.
    Violation,
}

/// Something that the system did, and that its user must hear of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The shortest word on which it was seen.
    pub word: Vec<String>,
    /// How often it happened on that word.
    pub times: u64,
    /// How often the word was run for that.
    pub tries: u64,
    /// The word's last output when it happens, unless it comes later or is a fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The word's last output otherwise, if it has another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual: Option<String>,
    /// The property that is broken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// The signal and the end of stderr, or what was sent and received.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// A command that sends the word, if the system has a job file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Whether the job has declared it expected.
    pub expected: bool,
}

impl Finding {
    pub(crate) fn new(
        kind: FindingKind,
        word: &[Input],
        count: Count,
        executor: &Executor,
    ) -> Self {
        Self::of_names(kind, executor.interface().inputs.spell(word), count)
    }

    /// The violation that a model shows by itself, with no try on any system.
    pub fn in_model(result: &PropertyResult, expected: &[Expected]) -> Option<Self> {
        let finding = Self {
            output: result.steps.last().and_then(|step| step.actual.clone()),
            property: Some(result.property.clone()),
            ..Self::of_names(FindingKind::Violation, result.witness.clone()?, Count::default())
        };
        Some(Self {
            expected: expected.iter().any(|expected| expected.covers(&finding)),
            ..finding
        })
    }

    fn of_names(kind: FindingKind, word: Vec<String>, Count { times, tries }: Count) -> Self {
        let (output, usual, property, detail, command) = Default::default();
        Self { kind, word, times, tries, output, usual, property, detail, command, expected: false }
    }
}

/// Findings that are known, and so are reported without failing the run. In a name, `*` stands for
/// any text and `\*` for a star.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// The sort of finding.
    pub kind: FindingKind,
    /// The last input of its word. By default, any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// Its output, such as `SIGNAL_11`. By default, any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The name of the property that it breaks. By default, any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
}

impl Expected {
    /// Whether a finding is one of these.
    pub fn covers(&self, finding: &Finding) -> bool {
        let fits = |pattern: &Option<String>, name: Option<&String>| {
            pattern.as_ref().is_none_or(|p| name.is_some_and(|name| pattern::matches(p, name)))
        };
        self.kind == finding.kind
            && fits(&self.input, finding.word.last())
            && fits(&self.output, finding.output.as_ref())
            && fits(&self.property, finding.property.as_ref())
    }

    /// Whether its input is one of these, as a misspelt one is not.
    pub fn fits<'a>(&self, mut inputs: impl Iterator<Item = &'a str>) -> bool {
        self.input.as_ref().is_none_or(|p| inputs.any(|name| pattern::matches(p, name)))
    }
}

/// An answer that was outvoted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The inputs.
    pub word: Vec<String>,
    /// The output that lost.
    pub wrong: String,
    /// The output that won.
    pub right: String,
}

/// Every answer that has lost a vote.
pub(super) fn repairs(executor: &Executor) -> Vec<Repair> {
    let (tree, interface) = (executor.tree(), executor.interface());
    let mut repairs = Vec::new();
    for (&node, dispute) in executor.traces().disputes() {
        let losers = dispute.votes.votes().iter().filter(|vote| vote.0 != tree.output(node));
        repairs.extend(losers.map(|&(wrong, _)| Repair {
            word: interface.inputs.spell(&tree.word(node)),
            wrong: interface.outputs.name(wrong),
            right: interface.outputs.name(tree.output(node)),
        }));
    }
    repairs
}
