//! A child process, on pipes or on a pty.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};

use pty_process::blocking::{Command, Pty};
use rustix::fs::{Mode, OFlags};
use rustix::io::{ioctl_fionbio, ioctl_fionread};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use super::{Link, Scopes, Transport};
use crate::config::{self, ConfigError, Key};
use crate::deadline::Deadline;
use crate::fault::Cause;
use crate::host::Host;
use crate::process::{Invocation, Process, Program, cannot_start};
use crate::template::Values;

#[derive(Debug)]
pub(super) struct Subprocess {
    program: Program,
    pty: bool,
    merge_stderr: bool,
}

impl Subprocess {
    pub fn new(
        config: &config::Subprocess,
        scopes: &Scopes,
        key: &Key,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            program: Program::new(&config.command, &config.env, scopes.command, key, "command")?,
            pty: config.pty,
            merge_stderr: config.merge_stderr,
        })
    }
}

impl Transport for Subprocess {
    fn open(&self, _: usize, host: &mut Host, _: &Deadline) -> Result<Box<dyn Link>, Cause> {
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
    fn open(invocation: Invocation, merge_stderr: bool, host: &mut Host) -> Result<Self, Cause> {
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

impl Link for Pipes {
    fn reader(&self) -> BorrowedFd<'_> {
        self.stdout.as_fd()
    }

    fn writer(&self) -> Option<BorrowedFd<'_>> {
        self.stdin.as_ref().map(AsFd::as_fd)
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
    fn open(invocation: Invocation, host: &mut Host) -> Result<Self, Cause> {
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

impl Link for Terminal {
    fn reader(&self) -> BorrowedFd<'_> {
        self.pty.as_fd()
    }

    fn finish(&mut self) {
        // Ctrl-D. If the write fails, the child is gone already.
        let _ = rustix::io::write(&self.pty, b"\x04");
    }

    fn left_unread(&self) -> Option<u64> {
        // Held open all along, the child's side would hide the child's end.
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
