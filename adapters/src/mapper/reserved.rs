//! The names of the outputs that are no frames.

use crate::config::{Closed, Config};
use crate::process::Exit;

/// The output for a response with nothing in it.
pub(crate) const SILENCE: &str = "SILENCE";

/// The output for a connection that the system has closed.
pub(crate) const CLOSED: &str = "CLOSED";

/// The output for a system that has stopped answering.
pub(crate) const HANG: &str = "HANG";

/// The output for a process that has ended.
pub(crate) fn exit_name(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("EXIT_{code}"),
        Exit::Signal(signal) => format!("SIGNAL_{signal}"),
    }
}

/// Which of these outputs a job can have. A frame may go by any of the other names.
#[derive(Debug)]
pub(crate) struct Reserved {
    silence: bool,
    closed: bool,
    exits: bool,
}

impl Reserved {
    /// With `one_frame`, a response is empty only if a `silence` runs out.
    pub fn new(config: &Config, one_frame: bool) -> Self {
        let timed = config.inputs.0.iter().any(|input| input.silence.is_some());
        Self {
            silence: !one_frame || timed || config.reply.silence.is_some(),
            closed: config.reply.closed.is_some_and(|closed| closed != Closed::Fault),
            exits: config.system.subprocess.is_some() || !config.server.command.is_empty(),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        match name {
            SILENCE => self.silence,
            CLOSED => self.closed,
            HANG => true,
            "EXIT_0" => self.exits && self.closed,
            _ => {
                let number = name.strip_prefix("EXIT_").or(name.strip_prefix("SIGNAL_"));
                self.exits
                    && number.is_some_and(|n| !n.starts_with(['0', '+']) && n.parse::<u8>().is_ok())
            }
        }
    }

    /// Whether some job reserves `name`.
    pub fn anywhere(name: &str) -> bool {
        Self { silence: true, closed: true, exits: true }.contains(name)
    }
}
