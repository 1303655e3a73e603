//! A child process on a pseudo-terminal.

use std::io;
use std::os::fd::AsFd;

use pty_process::blocking::{Command, Pty};
use rustix::fs::{Mode, OFlags};
use rustix::io::ioctl_fionbio;
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex as Code, tcgetattr, tcsetattr,
};

use super::{Arrival, Channel, stream};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::{Host, Invocation, Process, cannot_start};

/// How much of a line the terminal is sure to hold. It drops what does not fit.
const LINE: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

const SIGNALS: [Code; 3] = [Code::VINTR, Code::VQUIT, Code::VSUSP];
const FLOW: [Code; 2] = [Code::VSTART, Code::VSTOP];
const EDITS: [Code; 7] = [
    Code::VEOF,
    Code::VERASE,
    Code::VKILL,
    Code::VWERASE,
    Code::VREPRINT,
    Code::VLNEXT,
    Code::VDISCARD,
];

/// A child with a controlling terminal.
pub(super) struct Terminal {
    // Closed first: on macOS a child cannot finish exiting while its terminal has unread output.
    pty: Pty,
    process: Process,
    /// How many bytes have been sent since the last line ended.
    column: usize,
    /// Whether the last send left a part of its bytes.
    is_mid_input: bool,
}

impl Terminal {
    pub fn open(invocation: Invocation, host: &mut Host) -> Result<Self> {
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
        Ok(Self { pty, process, column: 0, is_mid_input: false })
    }

    /// Sends a byte that the terminal might drop or act on, so that it reaches the program. An input
    /// that is only Ctrl-C, Ctrl-\, Ctrl-Z or Ctrl-D is meant as that key.
    fn send_guarded(&mut self, byte: u8, is_alone: bool, deadline: &Deadline) -> Result<()> {
        let modes = tcgetattr(&self.pty)?;
        let is = |codes: &[Code]| {
            byte != 0 && codes.iter().any(|&code| modes.special_codes[code] == byte)
        };
        let has = |mode| modes.local_modes.contains(mode);
        let is_key = is_alone && (is(&SIGNALS) || is(&[Code::VEOF]));
        let edits = has(LocalModes::ICANON);
        let is_taken = has(LocalModes::ISIG) && is(&SIGNALS)
            || modes.input_modes.contains(InputModes::IXON) && is(&FLOW)
            || edits && is(&EDITS);
        let mut bytes = Vec::new();
        if is_key || !edits {
            self.column = 0;
        } else if self.column >= LINE {
            // After text, Ctrl-D hands over the line so far, and is no end of file.
            bytes.push(modes.special_codes[Code::VEOF]);
            self.column = 1;
        } else {
            self.column += 1;
        }
        if is_taken && !is_key {
            if !(edits && has(LocalModes::IEXTEN)) {
                return Err(Error::Unusable(format!(
                    "the program has set its terminal to take the byte {byte:02x} as a key, so it cannot arrive; leave out `pty`"
                )));
            }
            bytes.push(modes.special_codes[Code::VLNEXT]);
        }
        bytes.push(byte);
        stream::send_all(self.pty.as_fd(), &bytes, deadline)
    }
}

impl Channel for Terminal {
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize> {
        let ends_line = |byte: u8| matches!(byte, b'\n' | b'\r');
        let advance = |column: usize, &byte: &u8| if ends_line(byte) { 0 } else { column + 1 };
        let mut column = self.column;
        let is_plain = |byte: &&u8| {
            column = advance(column, byte);
            column <= LINE && (ends_line(**byte) || !byte.is_ascii_control())
        };
        let written = match (bytes.iter().take_while(is_plain).count(), bytes.first()) {
            (0, Some(&byte)) => {
                self.send_guarded(byte, bytes.len() == 1 && !self.is_mid_input, deadline)?;
                1
            }
            (plain, _) => {
                let pty = self.pty.as_fd();
                let written = stream::send(pty, Some(pty), &bytes[..plain], deadline)?;
                self.column = bytes[..written].iter().fold(self.column, advance);
                written
            }
        };
        self.is_mid_input = written < bytes.len();
        Ok(written)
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
