//! What the operator allows.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::access::Caller;
use super::error::Error;
use super::json::{self, Form};
use super::proto::{self, job_spec::Subject as Named};
use crate::job::{Job, JobFile, Limits, Played, Subject};

const MAX_NAME: usize = 4096;

/// What the operator allows.
#[derive(Clone, Debug)]
pub struct Policy {
    /// How many jobs run at once.
    pub jobs: usize,
    /// The limits of a job that sets none, and the highest that a guest may set.
    pub limits: Limits,
    /// The declared systems, by name.
    pub systems: BTreeMap<String, Job>,
}

impl Policy {
    /// The systems in a directory: each `NAME.toml` and each `NAME/job.toml`. All are read now, so
    /// that no name from a client ever reaches the file system.
    pub fn read_systems(directory: &Path) -> Result<BTreeMap<String, Job>, String> {
        let fail = |error| format!("{}: {error}", directory.display());
        let mut systems = BTreeMap::new();
        for entry in directory.read_dir().map_err(fail)? {
            let entry = entry.map_err(fail)?;
            let file = entry.file_name().to_string_lossy().into_owned();
            let nested = entry.path().join("job.toml");
            let (name, path) = match file.strip_suffix(".toml") {
                _ if file.starts_with('.') => continue,
                Some(name) => (name.to_owned(), entry.path()),
                None if nested.exists() => (file, nested),
                None => continue,
            };
            let job = JobFile::load(&path).map_err(|error| error.message)?;
            job.clone().resolve(None).map_err(|error| match error.key.is_empty() {
                true => error.message,
                false => format!("{}: {error}", path.display()),
            })?;
            if systems.insert(name.clone(), Job { name, ..job }).is_some() {
                return Err(format!("{}: another file declares this name", path.display()));
            }
        }
        Ok(systems)
    }

    /// What any caller may know of the declared systems.
    pub(super) fn declared(&self) -> Result<Vec<proto::DeclaredSystem>, Error> {
        let describe = |job: &Job| {
            let Subject::Described { config, .. } = &job.subject else {
                unreachable!("a job file describes its system");
            };
            Ok(proto::DeclaredSystem {
                name: job.name.clone(),
                inputs: config.inputs.0.iter().map(|input| input.name.clone()).collect(),
                learn: Some(json::write(&job.learn)?),
                limits: Some(json::write(&job.limits)?),
            })
        };
        self.systems.values().map(describe).collect()
    }

    /// The job that a spec stands for, if the caller may run it. Nothing is read or started.
    pub(super) fn admit(&self, spec: &proto::JobSpec, caller: Caller) -> Result<Job, Error> {
        if spec.name.len() > MAX_NAME {
            return Err(Error::invalid("name", format!("a name has at most {MAX_NAME} bytes")));
        }
        let declared = match &spec.subject {
            None => return Err(Error::invalid("subject", "the job names no system")),
            Some(Named::Described(_)) if caller == Caller::Guest => {
                let message =
                    "only the owner, on the Unix socket, may describe a system; use a declared one";
                return Err(Error::forbidden("described", message));
            }
            Some(Named::Declared(name)) => Some(
                (self.systems.get(name))
                    .ok_or_else(|| Error::NotFound(format!("declared system {name:?}")))?,
            ),
            Some(_) => None,
        };
        let names_file = |property: &proto::Property| {
            property.forbidden.as_ref().is_some_and(|text| !text.contains('{'))
        };
        if let Some(i) = spec.properties.iter().position(names_file)
            && caller == Caller::Guest
        {
            let message = "only the owner may name a file; give the DOT itself";
            return Err(Error::forbidden(format!("properties[{i}].forbidden"), message));
        }
        let mut job = resolve(spec, declared)?;
        if let Some(declared) = declared {
            for (field, same) in [
                ("learn.instances", job.learn.instances == declared.learn.instances),
                ("limits.repeats", job.limits.repeats == declared.limits.repeats),
            ] {
                if !same {
                    return Err(Error::forbidden(
                        field,
                        format!("the operator has fixed {field} for this system"),
                    ));
                }
            }
        }
        let own = declared.map(|job| job.limits.clone()).unwrap_or_default();
        let binding = caller == Caller::Guest;
        let (asked, daemon) = (&mut job.limits, &self.limits);
        confine("time", &mut asked.time, own.time, daemon.time, binding)?;
        confine("resets", &mut asked.resets, own.resets, daemon.resets, binding)?;
        confine("inputs", &mut asked.inputs, own.inputs, daemon.inputs, binding)?;
        confine("states", &mut asked.states, own.states, daemon.states, binding)?;
        confine(
            "observations",
            &mut asked.observations,
            own.observations,
            daemon.observations,
            binding,
        )?;
        Ok(job)
    }
}

/// Holds one limit to the declared system's, else to the daemon's if that is `binding`.
fn confine<T: Copy + Ord + serde::Serialize>(
    name: &str,
    asked: &mut Option<T>,
    declared: Option<T>,
    daemon: Option<T>,
    binding: bool,
) -> Result<(), Error> {
    *asked = asked.or(daemon);
    match declared.or(daemon.filter(|_| binding)) {
        Some(most) if *asked > Some(most) => {
            let message = format!("the operator's limit on {name} is {}", serde_json::json!(most));
            Err(Error::forbidden(format!("limits.{name}"), message))
        }
        _ => Ok(()),
    }
}

/// The spec's settings, laid over those of its declared system or over the defaults.
fn resolve(spec: &proto::JobSpec, declared: Option<&Job>) -> Result<Job, Error> {
    let blank = Job::new("the job", Subject::Played(Played::default()));
    let mut tables = serde_json::to_value(declared.unwrap_or(&blank)).map_err(Error::internal)?;
    overlay(&mut tables, json::to_json(spec, Form::Settings)?);
    let config = tables.pointer_mut("/described/config").map(Value::take);
    let mut job: Job = json::parse(tables)?;
    job.subject = match spec.subject.clone() {
        Some(Named::Described(proto::DescribedSystem { directory, .. })) => {
            if !directory.is_empty() && Path::new(&directory).is_relative() {
                return Err(Error::invalid(
                    "described.directory",
                    "the directory must be absolute",
                ));
            }
            let config = json::parse(config.unwrap_or(serde_json::json!({})));
            Subject::Described {
                config: config.map_err(|error| error.within("described.config"))?,
                directory: Path::new("/").join(directory),
            }
        }
        Some(Named::Simulated(proto::SimulatedSystem { dot, initial })) => {
            Subject::Simulated { dot, initial }
        }
        Some(Named::Samples(proto::Samples { text })) => Subject::Samples { text },
        Some(Named::Client(proto::ClientSystem {
            inputs,
            whole_word,
            dont_care,
            final_outputs,
        })) => Subject::Played(Played { inputs, whole_word, dont_care, final_outputs }),
        _ => job.subject,
    };
    Ok(job)
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}
