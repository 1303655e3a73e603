//! The log on stderr, and the transcript.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, MakeWriter};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

use super::Failure;
use super::output::{SCREEN, say};
use crate::adapters::TRANSCRIPT;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Logging")]
pub(super) struct Args {
    /// Log to stderr: info has hypotheses, retries and repairs; trace has every byte exchanged
    #[arg(long, global = true, value_name = "LEVEL", default_value = "warn")]
    log: LevelFilter,

    /// The form of the log and of the transcript
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    log_format: Format,

    /// Append every reset, and every byte sent and received, to this file
    #[arg(long, global = true, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    /// Sends the events of the whole process where the flags say.
    pub fn start(&self) -> Result<(), Failure> {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let log = fmt::layer().with_writer(|| Stderr).with_ansi(colour);
        let mut layers = vec![self.formatted(log, Targets::new().with_default(self.log))];
        if let Some(path) = &self.transcript {
            let transcript = Mutex::new(Transcript::open(path)?);
            let transcript = fmt::layer().with_writer(transcript).with_ansi(false);
            let transcript = transcript.with_level(false).with_thread_names(true);
            let wanted = Targets::new().with_target(TRANSCRIPT, LevelFilter::TRACE);
            layers.push(self.formatted(transcript, wanted));
        }
        tracing_subscriber::registry().with(layers).init();
        Ok(())
    }

    fn formatted<W: for<'a> MakeWriter<'a> + Send + Sync + 'static>(
        &self,
        layer: fmt::Layer<Registry, fmt::format::DefaultFields, fmt::format::Format, W>,
        wanted: Targets,
    ) -> Box<dyn Layer<Registry> + Send + Sync> {
        let layer = layer.with_target(false);
        match self.log_format {
            Format::Text => layer.with_filter(wanted).boxed(),
            Format::Json => layer.json().with_filter(wanted).boxed(),
        }
    }
}

/// Why the transcript could not be written, and the switch that then stops the run.
static FAILURE: OnceLock<String> = OnceLock::new();
pub(super) static CANCEL: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// The end of a command whose transcript has a gap.
pub(super) fn transcript_failure() -> Option<Failure> {
    FAILURE.get().map(Failure::unfinished)
}

struct Transcript(File, PathBuf);

impl Transcript {
    /// It holds whatever the inputs do, passwords too, so only its owner may read it.
    fn open(path: &Path) -> Result<Self, Failure> {
        let open = || {
            let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
            if file.metadata()?.is_file() {
                file.set_permissions(Permissions::from_mode(0o600))?;
            }
            Ok(Self(file, path.to_owned()))
        };
        open().map_err(|error: io::Error| {
            Failure::usage(format!("cannot write {}: {error}", path.display()))
        })
    }
}

impl Write for Transcript {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Err(error) = self.0.write_all(line)
            && FAILURE.set(format!("cannot write {}: {error}", self.1.display())).is_ok()
        {
            match CANCEL.get() {
                Some(cancel) => cancel.store(true, Ordering::Relaxed),
                // A daemon or a probe goes on, and its end may be far off.
                None => say(&format!("warning: the transcript has a gap from here on: {error}")),
            }
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes above the progress line.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        SCREEN.suspend(|| io::stderr().write_all(line).map(|()| line.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
