//! Job files.

use std::io::Read;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mistake::{explain, point, span};
use super::{Invalid, Job, Limits, Subject};
use crate::Settings;
use crate::acceptance::Expected;
use crate::adapters::config;
use crate::property::Property;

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
    pub learn: Settings,
    /// When to give up.
    pub limits: Limits,
    /// Rules that the system must keep.
    pub properties: Vec<Property>,
    /// Findings that are known, and so are reported without failing the run.
    pub expected: Vec<Expected>,
}

/// A job file's path as the user gave it, and its text.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin(PathBuf, String);

impl Origin {
    pub(super) fn point(&self, invalid: &Invalid) -> Invalid {
        point(&self.0, &self.1, span(&self.1, &invalid.key), &invalid.message)
    }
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
    /// Reads a job file. What it says of the system is checked when the job is resolved.
    pub fn load(path: &Path) -> Result<Job, Invalid> {
        // The parser keeps the CRs of a multi-line string, and would hand them to the system.
        let text = read_text(path)?.replace("\r\n", "\n");
        let file: Self = toml::from_str(&text).map_err(|error| {
            let schema = schemars::schema_for!(JobFile).to_value();
            point(path, &text, error.span(), &explain(&error, &text, &schema))
        })?;
        let name = std::path::absolute(path).map_err(|error| Invalid::at("", error))?;
        let directory = name.parent().unwrap_or(&name);
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        let name = directory.join(name.file_name().unwrap_or_default()).display().to_string();
        let origin = Some(Origin(path.to_owned(), text));
        let job = Job { origin, ..file.into_job(name, &directory) };
        job.check_settings().map_err(|invalid| job.point(invalid))?;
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
            expected,
        } = self;
        let config =
            Box::new(config::Config { system, server, inputs, reply, outputs, reset, verdicts });
        let subject = Subject::Described { config, directory: directory.to_owned() };
        Job { learn, limits, properties, expected, ..Job::new(name, subject) }
    }
}
