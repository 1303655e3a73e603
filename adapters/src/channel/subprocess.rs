//! A child process, on pipes or on a pty.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;

use pty_process::blocking::{Command, Pty};
use rustix::fs::{Mode, OFlags};
use rustix::io::{ioctl_fionbio, ioctl_fionread};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::{Arrival, Channel, Scopes, Transport, stream};
use crate::config::{self, Checked, Key};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::{Host, Invocation, Process, Program, cannot_start};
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

/// A child with a controlling terminal.
struct Terminal {
    // Closed first: on macOS a child cannot finish exiting while its terminal has unread output.
    pty: Pty,
    process: Process,
}

impl Terminal {
    fn open(invocation: Invocation, host: &mut Host) -> Result<Self> {
        let (pty, pts) = pty_process::blocking::open().map_err(io::Error::other)?;
        // Wide, so that line editors do not wrap an input.
        pty.resize(pty_process::Size::new(24, 4096)).map_err(io::Error::other)?;
        let mut modes = tcgetattr(&pts)?;
        modes.local_modes.remove(LocalModes::ECHO);
        tcsetattr(&pts, OptionalActions::Now, &modes)?;
        ioctl_fionbio(&pty, true)?;
        let process = host.adopt(None, |directory| {
            Command::new(&invocation.program)
                .args(invocation.args)
                // The model must not depend on the terminal that the job was started from.
                .env("TERM", "dumb")
                .envs(invocation.env)
                .current_dir(directory)
                .spawn(pts)
                .map_err(|error| match error {
                    pty_process::Error::Io(error) => cannot_start(&invocation.program, &error),
                    other => io::Error::other(other).into(),
                })
        })?;
        Ok(Self { pty, process })
    }
}

impl Channel for Terminal {
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize> {
        stream::send(self.pty.as_fd(), Some(self.pty.as_fd()), bytes, deadline)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Option<&Deadline>) -> Result<Arrival> {
        stream::receive(self.pty.as_fd(), inbox, wait)
    }

    fn finish(&mut self) {
        // Ctrl-D. If the write fails, the child is gone already.
        let _ = rustix::io::write(&self.pty, b"\x04");
    }

    fn left_unread(&self) -> Option<u64> {
        // Opened only now: while we hold the child's side, its exit does not close the pty.
        let name = rustix::pty::ptsname(&self.pty, Vec::new()).ok()?;
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let pts = rustix::fs::open(name, flags, Mode::empty()).ok()?;
        let read = || rustix::io::read(&pts, &mut [0; 4096]).ok().filter(|&length| length > 0);
        Some(std::iter::from_fn(read).sum::<usize>() as u64)
    }

    fn process(&self) -> Option<&Process> {
        Some(&self.process)
    }
}
