//! Noticing that the program or the server has died.

use std::time::Duration;

use myhill_core::sul::Incident;

use super::session::Session;
use crate::config::Closed;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::Exit;
use crate::text::excerpt;

/// The least and the most time that a busy process gets to show whether it is dying.
pub(super) const GRACE: (Duration, Duration) =
    (Duration::from_micros(200), Duration::from_millis(250));

/// An end of a process that the job does not take for a mere close.
pub(super) struct Death {
    pub exit: Exit,
    pub is_server: bool,
    /// `None` for a server that has left with status 0.
    pub incident: Option<Incident>,
}

impl Session {
    /// Waits until the processes that the job started have ended or are at rest.
    pub fn settle(&mut self) -> Result<()> {
        let children =
            self.slots.iter().filter_map(|slot| slot.connection.as_ref()?.channel.process());
        let server = self.host.server().map(|server| (server, true));
        for (process, is_server) in children.map(|child| (child, false)).chain(server) {
            if !process.settle(is_server, &Deadline::after(self.grace, &self.interrupt))? {
                // One that is always busy would cost the whole wait each time.
                self.grace = (self.grace / 2).max(GRACE.0);
            }
        }
        Ok(())
    }

    /// The death that has happened, if any. It does not wait.
    pub fn death(&mut self) -> Option<Death> {
        let closes = self.spec.reader.closed != Closed::Fault;
        if let Some(server) = self.host.server()
            && let Some(exit) = server.exit().map(Exit::through_shell)
        {
            if matches!(self.host.check_server(), Err(Error::Unusable(_))) {
                return None;
            }
            let incident = (exit != Exit::Code(0)).then(|| server.incident("the server", exit));
            return (closes || incident.is_some()).then_some(Death {
                exit,
                is_server: true,
                incident,
            });
        }
        let connection = self.slots[0].connection.as_mut()?;
        let exit = match connection.channel.process()?.exit()? {
            Exit::Code(code) if closes || code == 0 => return None,
            exit => exit.through_shell(),
        };
        if connection.ended_unread() {
            return None;
        }
        let mut incident = connection.channel.process()?.incident("the program", exit);
        // On a pty or with `merge-stderr`, its last words came as a reply.
        let last = [&self.exchange.received, &self.exchange.earlier]
            .into_iter()
            .find(|bytes| !bytes.is_empty());
        if let Some(last) = last.filter(|_| !incident.detail.contains('\n')) {
            incident.detail += &format!("\n  the program last sent {}", excerpt(last));
        }
        Some(Death { exit, is_server: false, incident: Some(incident) })
    }

    /// The death behind an error, which may still be under way.
    pub fn await_death(&mut self) -> Option<Death> {
        self.settle().ok()?;
        self.death().inspect(|_| self.grace = GRACE.1)
    }
}
