//! A text that changes whenever the system's answers might.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::config::Config;

/// One line `key = value` for each setting that decides the answers, so that two can be compared
/// line by line. Defaults are left out, so that a new key does not change old identities.
pub(crate) fn of_system(config: &Config, directory: &Path) -> String {
    let mut config = config.clone();
    let inputs = std::mem::take(&mut config.inputs).0;
    config.server.timeout = None;
    config.reply.timeout = None;
    config.reply.limit = None;
    config.reply.pipeline = false;
    for step in config.reset.steps.iter_mut().chain(&mut config.reset.hard) {
        step.timeout = None;
    }
    if let Some(tcp) = &mut config.system.tcp {
        tcp.independent = false;
    }

    let mut lines = Vec::new();
    let settings = serde_json::to_value(&config).expect("a configuration has only string keys");
    flatten("", &settings, &mut lines);
    // Each connection has its part in every output.
    let connections: BTreeSet<_> =
        inputs.into_iter().filter_map(|input| input.connection).collect();
    flatten("connections", &Value::from_iter(connections), &mut lines);
    if config.system.tcp.is_none() || !config.server.command.is_empty() {
        flatten("directory", &directory.to_string_lossy().into(), &mut lines);
    }
    lines.sort();
    lines.join("\n")
}

fn flatten(key: &str, value: &Value, lines: &mut Vec<String>) {
    let inner = |name: &str| format!("{key}.{name}").trim_start_matches('.').to_owned();
    match value {
        Value::Null => {}
        // The level of a modem line is the one flag for which false is not the default.
        Value::Bool(false) if !key.ends_with(".dtr") && !key.ends_with(".rts") => {}
        Value::Object(table) => {
            table.iter().for_each(|(name, value)| flatten(&inner(name), value, lines))
        }
        Value::Array(items) if items.iter().all(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(&inner(&index.to_string()), item, lines);
            }
        }
        _ => lines.push(format!("{key} = {value}")),
    }
}
