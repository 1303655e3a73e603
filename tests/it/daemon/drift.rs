//! A job is described once: the job file and the messages have the same settings.

use std::collections::BTreeSet;

use myhill::daemon::json::{self, Form};
use myhill::daemon::proto;
use myhill::job::{JobFile, Subject};
use prost_reflect::{FieldDescriptor, Kind};
use serde_json::Value;

/// The fields of `JobSpec` that are no tables of a job file.
const NOT_IN_A_FILE: [&str; 11] = [
    "name",
    "described",
    "simulated",
    "samples",
    "declared",
    "client",
    "client_oracle",
    "client_timeout",
    "reuse",
    "from",
    "against",
];

/// A line for each setting of the schema, with its type, and for each name that it may have.
fn in_schema(root: &Value, schema: &Value, path: &str, lines: &mut BTreeSet<String>) {
    if let Some(reference) = schema["$ref"].as_str() {
        return in_schema(root, root.pointer(&reference[1..]).unwrap(), path, lines);
    }
    if let Some(forms) = schema["anyOf"].as_array() {
        // The last form is the full one; those before it are short for it.
        let full = forms.iter().rfind(|form| form["type"] != "null").unwrap();
        return in_schema(root, full, path, lines);
    }
    if let Some(variants) = schema["oneOf"].as_array() {
        return lines
            .extend(variants.iter().map(|v| format!("{path} = {}", v["const"].as_str().unwrap())));
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap() {
        "array" => in_schema(root, &schema["items"], &format!("{path}[]"), lines),
        "object" => match schema["properties"].as_object() {
            Some(keys) => keys
                .iter()
                .for_each(|(key, inner)| in_schema(root, inner, &format!("{path}.{key}"), lines)),
            None => in_schema(root, &schema["additionalProperties"], &format!("{path}.*"), lines),
        },
        scalar => drop(lines.insert(format!("{path}: {scalar}"))),
    }
}

/// The same lines for a field.
fn in_proto(field: &FieldDescriptor, path: &str, lines: &mut BTreeSet<String>) {
    let path = &format!("{path}{}", if field.is_list() { "[]" } else { "" });
    let scalar = match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            return in_proto(&entry.map_entry_value_field(), &format!("{path}.*"), lines);
        }
        Kind::Message(message) if message.name() != "Duration" => {
            let key =
                |field: &FieldDescriptor| format!("{path}.{}", field.name().replace('_', "-"));
            return message.fields().for_each(|field| in_proto(&field, &key(&field), lines));
        }
        Kind::Enum(names) => {
            return lines.extend(
                json::variants(&names)
                    .map(|(_, name)| format!("{path} = {}", name.replace('_', "-"))),
            );
        }
        Kind::Message(_) | Kind::String => "string",
        Kind::Bool => "boolean",
        Kind::Double => "number",
        _ => "integer",
    };
    lines.insert(format!("{path}: {scalar}"));
}

#[test]
fn every_setting_of_a_job_file_is_a_field_and_back() {
    let (mut file, mut messages) = (BTreeSet::new(), BTreeSet::new());
    let schema = schemars::schema_for!(JobFile).to_value();
    in_schema(&schema, &schema, "", &mut file);
    let (spec, description) =
        (proto::descriptor::<proto::JobSpec>(), proto::descriptor::<proto::Description>());
    let tables = spec.fields().filter(|field| !NOT_IN_A_FILE.contains(&field.name()));
    for field in tables.chain(description.fields()) {
        in_proto(&field, &format!(".{}", field.name()), &mut messages);
    }
    assert!(file.contains(".reset.steps[].send: string"), "{file:#?}");
    assert!(
        file == messages,
        "job files and proto/myhill/v1/{{description,settings}}.proto have drifted apart.\n\
         Add a field or an enum value, with the next free number, for: {:#?}\n\
         No job file has: {:#?}",
        Vec::from_iter(file.difference(&messages)),
        Vec::from_iter(messages.difference(&file)),
    );
}

#[test]
fn every_example_survives_the_way_through_a_message() {
    let examples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
    let paths = examples.map(|entry| entry.unwrap().path().join("job.toml"));
    let jobs: Vec<_> =
        paths.filter(|path| path.exists()).map(|path| JobFile::load(&path).unwrap()).collect();
    assert!(jobs.len() >= 7);
    for job in jobs {
        let Subject::Described { config, .. } = job.subject else { panic!() };
        let message: proto::Description = json::write(&config).unwrap();
        assert_eq!(*config, json::read(&message, Form::Settings).unwrap());
    }
}
