//! A serial port.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};
use rustix::termios::{ControlModes, OptionalActions, tcgetattr, tcsetattr};
use serialport::{DataBits, ErrorKind, SerialPort, SerialPortBuilder, StopBits, TTYPort};

use super::{Arrival, Channel, Endpoints, Line, Scopes, Transport, stream};
use crate::config::{self, Checked, FlowControl, Key, Parity};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::Host;
use crate::template::Values;
use crate::text::escape;

const DEFAULT_BAUD: u32 = 115_200;

#[derive(Debug)]
pub(super) struct SerialTransport {
    paths: Endpoints,
    settings: SerialPortBuilder,
    /// Whether a port had `HUPCL` when it was detached, which the next opening then restores.
    hangs_up: Arc<AtomicBool>,
    byte_delay: Option<Duration>,
}

impl SerialTransport {
    pub fn new(config: &config::Serial, scopes: &Scopes, key: &Key) -> Checked<Self> {
        let baud = config.baud.unwrap_or(DEFAULT_BAUD);
        key.at("baud").require(baud > 0, "the baud rate must be above 0")?;
        let data_bits = DataBits::try_from(config.data_bits.unwrap_or(8))
            .map_err(|()| key.at("data-bits").error("there are from 5 to 8 data bits"))?;
        let stop_bits = StopBits::try_from(config.stop_bits.unwrap_or(1))
            .map_err(|()| key.at("stop-bits").error("there are 1 or 2 stop bits"))?;
        let settings = serialport::new("", baud)
            .data_bits(data_bits)
            .stop_bits(stop_bits)
            .parity(match config.parity {
                None | Some(Parity::None) => serialport::Parity::None,
                Some(Parity::Odd) => serialport::Parity::Odd,
                Some(Parity::Even) => serialport::Parity::Even,
            })
            .flow_control(match config.flow_control {
                None | Some(FlowControl::None) => serialport::FlowControl::None,
                Some(FlowControl::Software) => serialport::FlowControl::Software,
                Some(FlowControl::Hardware) => serialport::FlowControl::Hardware,
            })
            // An exclusive terminal can stay busy after a crash. The lock taken on opening cannot.
            .exclusive(false);
        let (one, many) = (("path", config.path.as_deref()), ("paths", &config.paths[..]));
        let check = |path: &str, key: &Key| key.require(!path.is_empty(), "the path is empty");
        Ok(Self {
            paths: Endpoints::new(one, many, scopes.place, key, check)?,
            settings,
            hangs_up: Arc::default(),
            byte_delay: config.byte_delay.map(|time| time.0),
        })
    }
}

impl Transport for SerialTransport {
    fn open(&self, copy: usize, host: &mut Host, _: &Deadline) -> Result<Box<dyn Channel>> {
        let path = host.directory().join(self.paths.get(copy, &host.values));
        let busy = || Error::Failed("the port is in use by another program".into());
        if path.metadata().is_ok_and(|file| !file.file_type().is_char_device()) {
            return Err(Error::Unusable("this is not a device, such as /dev/ttyUSB0".into()));
        }
        let mut settings = self.settings.clone().path(path.to_string_lossy());
        if is_macos_pty(&path) {
            settings = settings.baud_rate(0);
        }
        let port = settings.open_native().map_err(|error| match error.kind() {
            ErrorKind::NoDevice => busy(),
            ErrorKind::Io(io::ErrorKind::PermissionDenied) => Error::Failed(
                "no permission to open the port; join the group that owns it, often dialout".into(),
            ),
            _ => Error::Failed(format!("cannot open the port: {error}")),
        })?;
        let port = Port { port, byte_delay: self.byte_delay, hangs_up: self.hangs_up.clone() };
        flock(port.fd(), FlockOperation::NonBlockingLockExclusive).map_err(|_| busy())?;
        rustix::io::ioctl_fionbio(port.fd(), true)?;
        if self.hangs_up.load(Ordering::Relaxed) {
            port.set_hang_up(true)?;
        }
        Ok(Box::new(port))
    }

    fn title(&self, copy: usize, values: &Values) -> String {
        match self.paths.get(copy, values) {
            path if path.is_empty() => "the serial port".to_owned(),
            path => escape(path.as_bytes()),
        }
    }

    fn copies(&self) -> Option<usize> {
        self.paths.copies()
    }

    fn resources(&self, directory: &Path) -> Vec<String> {
        // A port has several names, as under /dev/serial/by-id.
        let paths = self.paths.fixed().map(|path| directory.join(path));
        paths
            .map(|path| format!("serial:{}", path.canonicalize().unwrap_or(path).display()))
            .collect()
    }

    fn is_wire(&self) -> bool {
        true
    }
}

/// Such a pty refuses the call that sets a speed, which serialport leaves out for a rate of 0.
fn is_macos_pty(path: &Path) -> bool {
    let is_pty = |path: PathBuf| path.to_string_lossy().starts_with("/dev/ttys");
    cfg!(target_os = "macos") && path.canonicalize().is_ok_and(is_pty)
}

struct Port {
    port: TTYPort,
    hangs_up: Arc<AtomicBool>,
    byte_delay: Option<Duration>,
}

impl Port {
    /// Sets whether closing drops DTR and RTS, and tells whether it did so before.
    fn set_hang_up(&self, on: bool) -> Result<bool> {
        let mut modes = tcgetattr(self.fd())?;
        let before = modes.control_modes.contains(ControlModes::HUPCL);
        modes.control_modes.set(ControlModes::HUPCL, on);
        tcsetattr(self.fd(), OptionalActions::Now, &modes)?;
        Ok(before)
    }

    #[expect(unsafe_code, reason = "serialport does not implement AsFd")]
    fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the port owns the descriptor, and closes it only when dropped.
        unsafe { BorrowedFd::borrow_raw(self.port.as_raw_fd()) }
    }
}

impl Channel for Port {
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize> {
        let piece = if self.byte_delay.is_some() { &bytes[..1] } else { bytes };
        let written = stream::send(self.fd(), Some(self.fd()), piece, deadline)?;
        Deadline::after(self.byte_delay.unwrap_or_default(), deadline.interrupt).sleep()?;
        Ok(written)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Option<&Deadline>) -> Result<Arrival> {
        stream::receive(self.fd(), inbox, wait)
    }

    /// Many boards reset on an edge of DTR.
    fn detach(&mut self) -> bool {
        self.set_hang_up(false).map(|was| self.hangs_up.fetch_or(was, Ordering::Relaxed)).is_ok()
    }

    fn set_line(&mut self, line: Line, level: bool) -> Result<()> {
        let (name, result) = match line {
            Line::Dtr => ("DTR", self.port.write_data_terminal_ready(level)),
            Line::Rts => ("RTS", self.port.write_request_to_send(level)),
            Line::Break if level => ("the break", self.port.set_break()),
            Line::Break => ("the break", self.port.clear_break()),
        };
        result.map_err(|error| {
            Error::Failed(format!("cannot set {name} (a pty has no such line): {error}"))
        })
    }
}
