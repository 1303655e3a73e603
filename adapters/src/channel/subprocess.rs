//! A child process, and its pipes.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;

use rustix::io::{ioctl_fionbio, ioctl_fionread};

use super::terminal::Terminal;
use super::{Arrival, Channel, Scopes, Transport, stream};
use crate::config::{self, Checked, Key};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::{Host, Invocation, Process, Program};
use crate::template::Values;

#[derive(Debug)]
pub(super) struct SubprocessTransport {
    program: Program,
    pty: bool,
    merge_stderr: bool,
}

impl SubprocessTransport {
    pub fn new(config: &config::Subprocess, scopes: &Scopes, key: &Key) -> Checked<Self> {
        Ok(Self {
            program: Program::new(&config.command, &config.env, scopes.command, key, "command")?,
            pty: config.pty,
            merge_stderr: config.merge_stderr,
        })
    }
}

impl Transport for SubprocessTransport {
    fn open(&self, _: usize, host: &mut Host, _: &Deadline) -> Result<Box<dyn Channel>> {
        let invocation = self.program.invocation(host.directory(), &host.values);
        Ok(if self.pty {
            Box::new(Terminal::open(invocation, host)?)
        } else {
            Box::new(Pipes::open(invocation, self.merge_stderr, host)?)
        })
    }

    fn title(&self, _: usize, _: &Values) -> String {
        self.program.title.clone()
    }
}

/// A child with pipes for stdin and stdout.
struct Pipes {
    process: Process,
    stdin: Option<PipeWriter>,
    /// The child's end of that, to see what it has not read.
    backlog: PipeReader,
    stdout: PipeReader,
}

impl Pipes {
    fn open(invocation: Invocation, merge_stderr: bool, host: &mut Host) -> Result<Self> {
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        ioctl_fionbio(&stdin, true)?;
        ioctl_fionbio(&stdout, true)?;
        let (messages, its_stderr) = if merge_stderr {
            (None, its_stdout.try_clone()?)
        } else {
            io::pipe().map(|(reader, writer)| (Some(reader), writer))?
        };
        let backlog = its_stdin.try_clone()?;
        let process = host.spawn(invocation, its_stdin.into(), its_stdout, its_stderr, messages)?;
        Ok(Self { process, stdin: Some(stdin), backlog, stdout })
    }
}

impl Channel for Pipes {
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize> {
        let stdin = self.stdin.as_ref().ok_or(Error::Closed)?;
        stream::send(stdin.as_fd(), Some(self.stdout.as_fd()), bytes, deadline)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Option<&Deadline>) -> Result<Arrival> {
        stream::receive(self.stdout.as_fd(), inbox, wait)
    }

    fn finish(&mut self) {
        self.stdin = None;
    }

    fn left_unread(&self) -> Option<u64> {
        ioctl_fionread(&self.backlog).ok()
    }

    fn process(&self) -> Option<&Process> {
        Some(&self.process)
    }
}
