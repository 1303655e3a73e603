//! Text and hex with `{{name}}` placeholders.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::{Checked, Key};

/// What the placeholders stand for at the moment.
pub(crate) type Values = BTreeMap<String, Vec<u8>>;

/// The placeholders that may be used at some place in the job file.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub names: BTreeSet<String>,
    /// Whether a template has used `{{tmp}}`, in this scope or a clone of it.
    pub uses_tmp: Rc<Cell<bool>>,
}

/// `{{name}}`, or `{{name|default}}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{([A-Za-z_][A-Za-z0-9_]*)(?:\|([^}]*))?\}\}").expect("the regex is valid")
});

/// Bytes with gaps for values.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Template {
    /// Each gap, with the bytes before it.
    gaps: Vec<(Vec<u8>, Gap)>,
    tail: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
struct Gap {
    name: String,
    default: Vec<u8>,
}

impl Template {
    pub fn text(source: &str, scope: &Scope, key: &Key) -> Checked<Self> {
        Self::parse(source, scope, |text| Ok(text.into())).map_err(|cause| key.error(cause))
    }

    /// What the keys `send` and `hex` of the table at `key` stand for, if either is given.
    /// `terminator` is the table's own, and `usual` the system's.
    pub fn message(
        (send, hex): (&Option<String>, &Option<String>),
        terminator: Option<&str>,
        usual: &str,
        scope: &Scope,
        key: &Key,
    ) -> Checked<Option<Self>> {
        key.at_most_one(&[("send", send.is_some()), ("hex", hex.is_some())])?;
        let (mut template, usual) = match (send, hex) {
            (Some(text), _) => (Self::text(text, scope, &key.at("send"))?, usual),
            (_, Some(hex)) => {
                let template = Self::parse(hex, scope, unhex);
                (template.map_err(|cause| key.at("hex").error(cause))?, "")
            }
            _ => {
                key.at("terminator").require(terminator.is_none(), "nothing is sent here")?;
                return Ok(None);
            }
        };
        template.tail.extend(terminator.unwrap_or(usual).as_bytes());
        Ok(Some(template))
    }

    fn parse(
        source: &str,
        scope: &Scope,
        decode: fn(&str) -> Result<Vec<u8>, String>,
    ) -> Result<Self, String> {
        let mut gaps = Vec::new();
        let mut end = 0;
        for found in PLACEHOLDER.captures_iter(source) {
            let name = found[1].to_owned();
            if !scope.names.contains(&name) {
                let known: Vec<_> = scope.names.iter().map(String::as_str).collect();
                return Err(format!("there is no value `{name}` here, only: {}", known.join(", ")));
            }
            scope.uses_tmp.update(|used| used || name == "tmp");
            let default = decode(found.get(2).map_or("", |default| default.as_str()))?;
            let whole = found.get_match();
            gaps.push((decode(&source[end..whole.start()])?, Gap { name, default }));
            end = whole.end();
        }
        Ok(Self { gaps, tail: decode(&source[end..])? })
    }

    /// Whether it stands for the same bytes at all times.
    pub fn is_fixed(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Appends its bytes to `out`.
    pub fn write(&self, values: &Values, out: &mut Vec<u8>) {
        for (before, gap) in &self.gaps {
            out.extend(before);
            out.extend(values.get(&gap.name).unwrap_or(&gap.default));
        }
        out.extend(&self.tail);
    }

    pub fn render(&self, values: &Values) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(values, &mut bytes);
        bytes
    }
}

/// Differs whenever the bytes can differ.
impl std::fmt::Display for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (before, Gap { name, default }) in &self.gaps {
            write!(f, "\"{}\" {name}|\"{}\" ", before.escape_ascii(), default.escape_ascii())?;
        }
        write!(f, "\"{}\"", self.tail.escape_ascii())
    }
}

fn unhex(text: &str) -> Result<Vec<u8>, String> {
    let digits: String = text.split_whitespace().collect();
    hex::decode(&digits).map_err(|_| match digits.chars().find(|c| !c.is_ascii_hexdigit()) {
        Some(c) => format!("{c:?} is not a hex digit; write bytes as in \"c0 00\""),
        None => "an odd number of hex digits".to_owned(),
    })
}
