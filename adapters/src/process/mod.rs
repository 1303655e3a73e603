//! Child processes, each in a group of its own that ends with it.

mod activity;
mod exit;
mod host;
mod log;
mod program;
mod stamps;
mod watchdog;

use std::io::{self, PipeReader};
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use myhill_core::sul::Incident;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

pub(crate) use exit::Exit;
pub(crate) use host::{Host, HostSpec, ServerSpec};
use log::Log;
pub(crate) use program::{Invocation, Program, cannot_start};
use watchdog::Watchdog;

use crate::deadline::{Deadline, Interrupt};
use crate::error::Result;
use crate::text::escape;

/// How long a process that has ended gets to be noticed, and its messages to arrive.
const MOMENT: Duration = Duration::from_millis(20);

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
    fn adopt(
        child: Child,
        messages: Option<PipeReader>,
        watchdog: &Arc<Watchdog>,
    ) -> io::Result<Self> {
        watchdog.watch(child.id());
        let process = Self { child, log: Arc::default(), watchdog: Arc::clone(watchdog) };
        if let Some(pipe) = messages {
            Arc::clone(&process.log).follow(pipe)?;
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
    pub fn wait(&self, deadline: &Deadline) -> Result<Option<Exit>> {
        // The end of its messages comes just before its exit and, unlike that, can be waited for
        // with a timeout.
        while self.log.lock().open && self.exit().is_none() {
            let Some(slice) = deadline.slice()? else {
                break;
            };
            self.log.wait_for_end(slice);
        }
        std::thread::yield_now();
        Deadline::after(deadline.left(), deadline.interrupt).retry(|| Ok(self.exit()))
    }

    /// Waits until it has ended or is at rest, and tells whether that came in time. Its sockets
    /// close before it can be waited for, the more so behind a shell.
    pub fn settle(&self, is_server: bool, deadline: &Deadline) -> Result<bool> {
        let settled = || {
            Ok((activity::is_asleep(self.child.id(), is_server) || self.exit().is_some())
                .then_some(()))
        };
        Ok(deadline.retry(settled)?.is_some())
    }

    /// The incident of `who` having ended so.
    pub fn incident(&self, who: &str, exit: Exit) -> Incident {
        self.log.wait_for_end(MOMENT);
        Incident { kind: exit.kind(), detail: format!("{who} {exit}{}", self.last_words(who)) }
    }

    /// Asks the group to stop, and gives it a moment to do so.
    pub fn terminate(&self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::TERM);
        let _ = self.wait(&Deadline::after(Duration::from_millis(250), &Interrupt::default()));
    }

    /// Looks at the end of its messages.
    pub fn with_log<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        look(&self.log.lock().bytes)
    }

    /// Indented lines, each after a line break, on how `who` ended and what it last wrote.
    pub fn report(&self, who: &str) -> String {
        let exit = self.wait(&Deadline::after(MOMENT, &Interrupt::default())).ok().flatten();
        exit.map_or_else(
            || self.last_words(who),
            |exit| format!("\n  {}", self.incident(who, exit).detail),
        )
    }

    fn last_words(&self, who: &str) -> String {
        const LINES: usize = 12;
        const BYTES: usize = 2000;
        let mut report = String::new();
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
