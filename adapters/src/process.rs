//! Child processes, each in a group of its own that ends with it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, PipeReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Child;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::config::{ConfigError, Key};
use crate::deadline::Deadline;
use crate::fault::Cause;
use crate::template::{Scope, Template, Values};
use crate::text::escape;
use crate::watchdog::Watchdog;

/// How many bytes of a child's messages are kept, at least.
const LOG_SIZE: usize = 64 << 10;

/// A command as the job file gives it.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    words: Vec<Template>,
    env: Vec<(String, Template)>,
    /// The command line, for messages.
    pub title: String,
}

/// A command that is ready to run.
pub(crate) struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
}

impl Program {
    /// `scope` must hold no captured value, which a program could take for code or an option.
    /// The words are at `key.at(name)`, and the environment beside them.
    pub fn new(
        words: &[String],
        env: &BTreeMap<String, String>,
        scope: &Scope,
        key: &Key,
        name: &str,
    ) -> Result<Self, ConfigError> {
        let command = key.at(name);
        command.require(
            words.first().is_some_and(|program| !program.is_empty()),
            r#"give the program and its arguments, as in ["python3", "door.py"]"#,
        )?;
        let parse = |text: &str, key: &Key| {
            key.require(!text.contains('\0'), "a command cannot hold a NUL character")?;
            Template::text(text, scope, key)
        };
        let variable = |(name, value): (&String, &String)| {
            Ok((name.clone(), parse(value, &key.at("env").at(name))?))
        };
        Ok(Self {
            words: words.iter().map(|word| parse(word, &command)).collect::<Result<_, _>>()?,
            env: env.iter().map(variable).collect::<Result<_, _>>()?,
            title: format!("`{}`", escape(words.join(" ").as_bytes())),
        })
    }

    /// Fills in the placeholders, and adds each value to the environment as `MYHILL_VALUE_name`.
    pub fn invocation(&self, directory: &Path, values: &Values) -> Invocation {
        let render = |template: &Template| OsString::from_vec(template.render(values));
        let mut program = render(&self.words[0]);
        if program.as_encoded_bytes().contains(&b'/') {
            program = directory.join(program).into();
        }
        let exported =
            values.iter().filter(|(_, value)| !value.contains(&0)).map(|(name, value)| {
                (format!("MYHILL_VALUE_{name}").into(), OsString::from_vec(value.clone()))
            });
        let own = self.env.iter().map(|(name, value)| (name.into(), render(value)));
        Invocation {
            program,
            args: self.words[1..].iter().map(render).collect(),
            env: exported.chain(own).collect(),
        }
    }
}

/// Why `program` did not start.
pub(crate) fn cannot_start(program: &OsStr, error: &io::Error) -> Cause {
    let message = format!("cannot start `{}`: {error}", escape(program.as_encoded_bytes()));
    match error.kind() {
        io::ErrorKind::NotFound => Cause::Unusable(format!(
            "{message}; each argument is an item of the list, and a program beside the job file starts with ./"
        )),
        io::ErrorKind::PermissionDenied => Cause::Unusable(message),
        _ => Cause::Failed(message),
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn output(self) -> String {
        match self {
            Self::Code(code) => format!("EXIT_{code}"),
            Self::Signal(signal) => format!("SIGNAL_{signal}"),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
        }
    }
}

/// The end of what a child wrote for people. A thread reads it, so that the child never blocks.
#[derive(Default)]
struct Log {
    tail: Mutex<Tail>,
    ended: Condvar,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    open: bool,
}

impl Log {
    fn lock(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&self, mut pipe: PipeReader) {
        let mut chunk = [0; 8 << 10];
        loop {
            match pipe.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(length) => {
                    let bytes = &mut self.lock().bytes;
                    if bytes.len() > 2 * LOG_SIZE {
                        bytes.drain(..LOG_SIZE);
                    }
                    bytes.extend(&chunk[..length]);
                }
            }
        }
        self.lock().open = false;
        self.ended.notify_all();
    }

    fn wait_for_end(&self, limit: Duration) {
        drop(self.ended.wait_timeout_while(self.lock(), limit, |tail| tail.open));
    }
}

/// A running child that leads a process group. Dropping it kills the group.
///
/// The child is not reaped before then, so that its id cannot pass to another group.
pub(crate) struct Process {
    child: Child,
    log: Arc<Log>,
    watchdog: Arc<Watchdog>,
}

impl Process {
    /// Takes charge of `child`, whose messages come through `messages`.
    pub fn adopt(
        child: Child,
        messages: Option<PipeReader>,
        watchdog: &Arc<Watchdog>,
    ) -> io::Result<Self> {
        watchdog.watch(child.id());
        let process = Self { child, log: Arc::default(), watchdog: Arc::clone(watchdog) };
        if let Some(pipe) = messages {
            let log = Arc::clone(&process.log);
            log.lock().open = true;
            std::thread::Builder::new().spawn(move || log.fill(pipe))?;
        }
        Ok(process)
    }

    /// How it ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok()??;
        status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
    }

    /// How it ended, if it does so in time.
    pub fn wait(&self, deadline: &Deadline) -> Result<Option<Exit>, Cause> {
        // The end of its messages comes just before its exit and, unlike that, can be waited for
        // with a timeout.
        while self.log.lock().open && self.exit().is_none() {
            let Some(slice) = deadline.slice()? else {
                break;
            };
            self.log.wait_for_end(slice);
        }
        std::thread::yield_now();
        Deadline::after(deadline.left(), deadline.cancel).retry(|| Ok(self.exit()))
    }

    /// Asks the group to stop, and gives it a moment to do so.
    pub fn terminate(&self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::TERM);
        let _ = self.wait(&Deadline::after(Duration::from_millis(250), &AtomicBool::new(false)));
    }

    /// Looks at the end of its messages.
    pub fn with_log<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        look(&self.log.lock().bytes)
    }

    /// Indented lines, each after a line break, on how `who` ended and what it last wrote.
    pub fn report(&self, who: &str) -> String {
        const LINES: usize = 12;
        const BYTES: usize = 2000;
        let mut report = String::new();
        let moment = Duration::from_millis(20);
        if let Ok(Some(exit)) = self.wait(&Deadline::after(moment, &AtomicBool::new(false))) {
            self.log.wait_for_end(moment);
            report += &format!("\n  {who} {exit}");
        }
        let log = &self.log.lock().bytes;
        let end = log[log.len().saturating_sub(BYTES)..].trim_ascii_end();
        if !end.is_empty() {
            report += &format!("\n  {who} last wrote:");
            let lines: Vec<_> = end.rsplit(|&byte| byte == b'\n').take(LINES).collect();
            for line in lines.iter().rev() {
                report += &format!("\n    {}", escape(line.trim_ascii_end()));
            }
        }
        report
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // It may have moved to another group.
        let _ = self.child.kill();
        self.watchdog.forget(self.child.id());
        let _ = self.child.wait();
    }
}
