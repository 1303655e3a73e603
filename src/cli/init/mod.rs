//! `myhill init`: starter job files, and the schema for editors.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::output::{print, say};
use super::{Exit, Failure};
use crate::job::JobFile;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// What to write
    #[arg(ignore_case = true, default_value = "subprocess")]
    starter: Starter,

    /// Where to write it, or - for stdout [default: job.toml, or job.schema.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Starter {
    /// A job for a program that reads inputs and prints replies
    Subprocess,
    /// A job for a TCP server
    Tcp,
    /// A job for a device on a serial line
    Serial,
    /// A job for a program that judges a whole word with its exit code
    Acceptor,
    /// The JSON Schema of job files, for an editor's completion
    Schema,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let text = match args.starter {
        Starter::Subprocess => include_str!("subprocess.toml"),
        Starter::Tcp => include_str!("tcp.toml"),
        Starter::Serial => include_str!("serial.toml"),
        Starter::Acceptor => include_str!("acceptor.toml"),
        Starter::Schema => &format!("{:#}\n", schemars::schema_for!(JobFile).as_value()),
    };
    let is_job = args.starter != Starter::Schema;
    let usual = Path::new(if is_job { "job.toml" } else { "job.schema.json" });
    let path = args.output.as_deref().unwrap_or(usual);
    if path == "-" {
        return print(text).map(|()| Exit::Done);
    }
    let name = path.display();
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(
        |error| {
            Failure::usage(match error.kind() {
                ErrorKind::AlreadyExists => {
                    format!("{name} exists already; name another file with -o")
                }
                _ => format!("cannot write {name}: {error}"),
            })
        },
    )?;
    say(&if is_job {
        let name = name.to_string();
        let name = shlex::try_quote(&name).map_err(Failure::usage)?;
        format!(
            "Wrote {name}. Edit it, and then:\n  \
             myhill probe {name}               to try inputs by hand\n  \
             myhill probe {name} --check       to check the set-up\n  \
             myhill learn {name} -o model.dot  to learn the model"
        )
    } else {
        format!("Wrote {name}. Start a job file with the line: #:schema {name}")
    });
    Ok(Exit::Done)
}
