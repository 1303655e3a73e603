//! Carrying stored answers over a change of names in the job file.

use std::collections::{BTreeMap, BTreeSet};

use crate::mapper::Reserved;
use crate::text::escape;

/// The keys that say only where a device is plugged in.
const PORTS: [&str; 2] = ["system.serial.path", "system.serial.paths"];

/// The keys that list outputs.
const LISTS: [&str; 4] =
    ["outputs.final", "verdicts.accept", "verdicts.reject", "verdicts.dont-care"];

/// How the outputs of one job read in another that differs only in names.
#[derive(Clone, Debug)]
pub struct Renaming {
    /// The new name for each old name of a frame.
    names: BTreeMap<String, String>,
    join: String,
    /// What starts each connection's part of an output, such as `a:`.
    labels: Vec<String>,
}

/// The renaming under which answers that were stored for one [identity](crate::Blueprint::identity)
/// hold for another, if there is one. The two may differ in the serial port's name, and in the
/// names that rules give. All other lines must be equal.
pub fn renaming(old_identity: &str, new_identity: &str) -> Option<Renaming> {
    let (old, new) = (settings(old_identity), settings(new_identity));
    let is_name = |key: &str| key.starts_with("outputs.rules.") && key.ends_with(".output");
    let is_fixed = |key: &&&str| !is_name(key) && !PORTS.contains(key) && !LISTS.contains(key);
    if old.keys().chain(new.keys()).filter(is_fixed).any(|key| old.get(key) != new.get(key)) {
        return None;
    }
    let text = |value: Option<&&str>| serde_json::from_str::<String>(value?).ok();
    let list = |value: Option<&&str>| {
        serde_json::from_str::<BTreeSet<String>>(value.unwrap_or(&"[]")).ok()
    };

    let mut names = BTreeMap::new();
    for key in old.keys().chain(new.keys()).filter(|key| is_name(key)) {
        let (from, to) = (text(old.get(key))?, text(new.get(key))?);
        // A group stands for any text, an empty name for no frame, and a reserved one for more.
        let is_plain =
            |name: &str| !name.is_empty() && !name.contains('$') && !Reserved::anywhere(name);
        if from != to && !(is_plain(&from) && is_plain(&to)) {
            return None;
        }
        let (from, to) = (escape(from.as_bytes()), escape(to.as_bytes()));
        if *names.entry(from).or_insert_with(|| to.clone()) != to {
            return None;
        }
    }
    let join = text(old.get("outputs.join")).unwrap_or_else(|| "+".to_owned());
    // If an old name holds the joint, an output can be read in more than one way.
    let changes = |name: &str| names.get(name).is_some_and(|new| new != name);
    let is_ambiguous =
        |name: &String| name.contains(&join) && (changes(name) || name.split(&join).any(changes));
    if names.keys().any(is_ambiguous) {
        return None;
    }
    let labels = list(old.get("connections"))?.iter().map(|name| format!("{name}:")).collect();
    let renaming = Renaming { names, join, labels };

    for key in LISTS {
        let (from, to) = (list(old.get(key))?, list(new.get(key))?);
        // Names that are merged must have been listed alike.
        let agrees = |(old, new): (&String, &String)| from.contains(old) == to.contains(new);
        let renamed: BTreeSet<_> = from.iter().map(|output| renaming.apply(output)).collect();
        if renamed != to || renaming.labels.len() < 2 && !renaming.names.iter().all(agrees) {
            return None;
        }
    }
    Some(renaming)
}

/// The value for each key. A line of any other form is a key.
fn settings(identity: &str) -> BTreeMap<&str, &str> {
    identity.lines().map(|line| line.split_once(" = ").unwrap_or((line, ""))).collect()
}

impl Renaming {
    /// The new name of an output. Verdicts are not outputs, and keep theirs.
    pub fn apply(&self, output: &str) -> String {
        if self.labels.len() < 2 {
            return self.rename_frames(output);
        }
        // The connections come in order, but an output may leave out some.
        let (mut renamed, mut rest) = (String::new(), output);
        for (index, label) in self.labels.iter().enumerate() {
            let Some(body) = rest.strip_prefix(label) else {
                continue;
            };
            let ends =
                self.labels[index + 1..].iter().filter_map(|next| body.find(&format!(" {next}")));
            let (part, tail) = body.split_at(ends.min().unwrap_or(body.len()));
            rest = tail.strip_prefix(' ').unwrap_or(tail);
            renamed +=
                &format!("{label}{}{}", self.rename_frames(part), &tail[..tail.len() - rest.len()]);
        }
        renamed + rest
    }

    fn rename_frames(&self, output: &str) -> String {
        let rename = |name| self.names.get(name).map_or(name, String::as_str);
        if self.join.is_empty() {
            return output.to_owned();
        }
        output.split(&self.join).map(rename).collect::<Vec<_>>().join(&self.join)
    }
}
