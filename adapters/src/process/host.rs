//! What one copy of the system needs around it: a directory, a port and a server.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use regex::bytes::Regex;
use tempfile::TempDir;

use super::stamps::Stamps;
use super::watchdog::Watchdog;
use super::{Exit, Invocation, Process, Program, cannot_start};
use crate::config::{self, Checked, Key};
use crate::deadline::{Deadline, Interrupt};
use crate::error::{Error, Result};
use crate::pattern;
use crate::template::{Scope, Template, Values};

const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(10);

/// Delays a server's start until the watchdog knows of it, so that a kill cannot orphan it.
const GATE: &str = r#"read -r _ && exec "$@""#;

/// How to set up a [`Host`].
#[derive(Debug)]
pub(crate) struct HostSpec {
    /// Where relative paths start.
    pub directory: PathBuf,
    /// Whether the job has a use for a temporary directory.
    needs_tmp: bool,
    server: Option<ServerSpec>,
    /// All commands of the job, and their files as they were when the first copy started.
    commands: Vec<Vec<String>>,
    stamps: OnceLock<Stamps>,
}

impl HostSpec {
    pub fn new(
        config: &config::Config,
        directory: PathBuf,
        needs_tmp: bool,
        server: Option<ServerSpec>,
    ) -> Self {
        let config::Config { system, reset, .. } = config;
        let commands = system
            .subprocess
            .iter()
            .map(|subprocess| &subprocess.command)
            .chain(system.acceptor.iter().map(|acceptor| &acceptor.command))
            .chain([&config.server.command])
            .chain(reset.steps.iter().chain(&reset.hard).map(|step| &step.run));
        Self {
            directory,
            needs_tmp,
            server,
            commands: commands.cloned().collect(),
            stamps: OnceLock::new(),
        }
    }
}

/// A server that the job starts.
#[derive(Debug)]
pub(crate) struct ServerSpec {
    program: Program,
    files: Vec<(String, Template)>,
    pub ready: Option<Regex>,
    timeout: Duration,
}

impl ServerSpec {
    pub fn new(server: &config::Server, scope: &Scope) -> Checked<Self> {
        let key = Key::new("server");
        let file = |(name, contents): (&String, &String)| {
            let key = key.at("files").at(name);
            let mut parts = Path::new(name).components();
            key.require(
                !name.is_empty() && parts.all(|part| matches!(part, Component::Normal(_))),
                "a file's name must stay within the temporary directory",
            )?;
            Ok((name.clone(), Template::text(contents, scope, &key)?))
        };
        Ok(Self {
            program: Program::new(&server.command, &server.env, scope, &key, "command")?,
            files: server.files.iter().map(file).collect::<Result<_, _>>()?,
            ready: pattern::optional(&server.ready, &key.at("ready"))?,
            timeout: server.timeout.map_or(DEFAULT_START_TIMEOUT, |time| time.0),
        })
    }
}

/// The surroundings of one copy of the system. Dropping it removes them.
pub(crate) struct Host {
    // Dropped in this order.
    server: Option<Process>,
    /// The stdin of the server.
    gate: Option<PipeWriter>,
    tmp: Option<TempDir>,
    watchdog: Option<Arc<Watchdog>>,
    spec: Arc<HostSpec>,
    /// The values that last as long as the host does.
    pub values: Values,
}

impl Host {
    /// A host in which nothing has been started.
    pub fn new(spec: &Arc<HostSpec>) -> Self {
        Self {
            server: None,
            gate: None,
            tmp: None,
            watchdog: None,
            spec: Arc::clone(spec),
            values: Values::new(),
        }
    }

    pub fn directory(&self) -> &Path {
        &self.spec.directory
    }

    pub fn has_server(&self) -> bool {
        self.spec.server.is_some()
    }

    /// Whether it holds anything that a restart replaces.
    pub fn has_state(&self) -> bool {
        self.spec.needs_tmp
    }

    /// How long the server may take to get ready.
    pub fn start_timeout(&self) -> Option<Duration> {
        self.spec.server.as_ref().map(|server| server.timeout)
    }

    /// Stops and removes all that it holds.
    pub fn stop(&mut self) {
        *self = Self::new(&self.spec);
    }

    /// Sets it up, and waits until the server says that it is ready.
    pub fn start(&mut self, interrupt: &Interrupt) -> Result<()> {
        let spec = Arc::clone(&self.spec);
        spec.stamps.get_or_init(|| Stamps::take(&spec.commands, &spec.directory));
        if spec.needs_tmp {
            let tmp = tempfile::Builder::new().prefix("myhill-").tempdir()?;
            self.values.insert("tmp".into(), tmp.path().as_os_str().as_encoded_bytes().into());
            self.tmp = Some(tmp);
            self.watchdog()?;
        }
        match &spec.server {
            Some(server) => self.start_server(server, interrupt),
            None => Ok(()),
        }
    }

    fn start_server(&mut self, server: &ServerSpec, interrupt: &Interrupt) -> Result<()> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        self.values.insert("port".into(), port.to_string().into());
        if let Some(tmp) = &self.tmp {
            for (name, contents) in &server.files {
                let path = tmp.path().join(name);
                std::fs::create_dir_all(path.parent().unwrap_or(tmp.path()))?;
                std::fs::write(path, contents.render(&self.values))?;
            }
        }

        let mut invocation = server.program.invocation(self.directory(), &self.values);
        let program = std::mem::replace(&mut invocation.program, "/bin/sh".into());
        invocation.args.splice(..0, ["-c".into(), GATE.into(), "myhill".into(), program]);
        let (stdin, mut gate) = io::pipe()?;
        self.server = Some(self.spawn_logged(invocation, stdin.into())?);
        gate.write_all(b"\n")?;
        // Some servers stop when their input ends.
        self.gate = Some(gate);

        let Some(ready) = &server.ready else {
            return Ok(());
        };
        let deadline = Deadline::after(server.timeout, interrupt);
        let mut seen = None;
        let found = deadline.retry(|| {
            self.check_server()?;
            let search = |log: &[u8]| {
                // A match at the very end may be cut short, so it must stand for one more look.
                let end = pattern::search(ready, log, &mut self.values)?;
                (end < log.len() || seen.replace(end) == Some(end)).then_some(())
            };
            Ok(self.server.as_ref().and_then(|server| server.with_log(search)))
        })?;
        found.ok_or_else(|| deadline.missed(format!("the server did not write `{ready}`")))
    }

    /// The job's server, once it has been started.
    pub fn server(&self) -> Option<&Process> {
        self.server.as_ref()
    }

    /// A program or script that has changed since the first start.
    pub fn replaced(&self) -> Option<String> {
        let file = self.spec.stamps.get()?.changed()?;
        Some(file.strip_prefix(self.directory()).unwrap_or(file).display().to_string())
    }

    /// Fails if the job's server has ended.
    pub fn check_server(&self) -> Result<()> {
        match self.server.as_ref().and_then(Process::exit) {
            None => Ok(()),
            // The shell's codes for a program that is not executable or not there.
            Some(Exit::Code(126 | 127)) => Err(Error::Unusable("cannot start the server".into())),
            Some(_) => {
                Err(Error::Failed("the server has stopped; it must run in the foreground".into()))
            }
        }
    }

    /// How the server is doing, for a fault's message.
    pub fn report(&self) -> Option<String> {
        self.server.as_ref().map(|server| server.report("the server"))
    }

    /// Starts a process whose stdout and stderr are both only messages.
    pub fn spawn_logged(&mut self, invocation: Invocation, stdin: Stdio) -> Result<Process> {
        let (messages, writer) = io::pipe()?;
        self.spawn(invocation, stdin, writer.try_clone()?, writer, Some(messages))
    }

    /// Starts a process in a group of its own.
    pub fn spawn(
        &mut self,
        invocation: Invocation,
        stdin: Stdio,
        stdout: PipeWriter,
        stderr: PipeWriter,
        messages: Option<PipeReader>,
    ) -> Result<Process> {
        self.adopt(messages, |directory| {
            Command::new(&invocation.program)
                .args(invocation.args)
                .envs(invocation.env)
                .current_dir(directory)
                .stdin(stdin)
                .stdout(stdout)
                .stderr(stderr)
                .process_group(0)
                .spawn()
                .map_err(|error| cannot_start(&invocation.program, &error))
        })
    }

    /// Takes charge of the group leader that `start` starts in the job's directory.
    pub fn adopt(
        &mut self,
        messages: Option<PipeReader>,
        start: impl FnOnce(&Path) -> Result<Child>,
    ) -> Result<Process> {
        let watchdog = self.watchdog()?;
        Ok(Process::adopt(start(self.directory())?, messages, &watchdog)?)
    }

    fn watchdog(&mut self) -> io::Result<Arc<Watchdog>> {
        let watchdog = match self.watchdog.take() {
            Some(watchdog) => watchdog,
            None => Arc::new(Watchdog::start(self.tmp.as_ref().map(TempDir::path))?),
        };
        Ok(Arc::clone(self.watchdog.insert(watchdog)))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // A server may have things to stop that are outside its group, such as a container.
        if let Some(server) = &self.server {
            server.terminate();
        }
    }
}
