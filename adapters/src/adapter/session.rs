//! The live state of one copy of the system, and the exchanges that inputs and scripts are made of.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::Plan;
use crate::config::Closed;
use crate::connection::{Arrival, CLOSED, Connection};
use crate::deadline::Deadline;
use crate::exchange::Exchange;
use crate::fault::Cause;
use crate::host::{Host, Site};
use crate::reply::{Patience, Reply, Request};
use crate::template::Values;

/// One of the job's connections.
#[derive(Default)]
pub(super) struct Slot {
    pub connection: Option<Connection>,
    /// The output with which it closed.
    closed: Option<String>,
    /// It has been open since before the current reset.
    pub old: bool,
}

pub(super) struct Session {
    // Links are dropped before the host, which holds their server.
    pub slots: Vec<Slot>,
    pub host: Host,
    pub copy: usize,
    pub cancel: Arc<AtomicBool>,
    /// The host's values, and those captured since the last reset.
    pub values: Values,
    pub exchange: Exchange,
    /// The latest reply.
    pub reply: Reply,
    /// How long a server that has just been started may go on refusing connections.
    pub starting: Option<Duration>,
    /// Whether the system closes a connection when we do; `None` until the first time.
    closes: Option<bool>,
}

impl Session {
    pub fn new(plan: &Plan, site: &Arc<Site>, copy: usize, cancel: Arc<AtomicBool>) -> Self {
        Self {
            slots: plan.connections.iter().map(|_| Slot::default()).collect(),
            host: Host::new(site),
            copy,
            cancel,
            values: Values::new(),
            exchange: Exchange::default(),
            reply: Reply::default(),
            starting: None,
            closes: None,
        }
    }

    pub fn is_open(&self, slot: usize) -> bool {
        self.slots[slot].connection.is_some()
    }

    /// Opens a connection unless it is open, and tells whether it read a greeting.
    pub fn open(&mut self, plan: &Plan, slot: usize, timeout: Duration) -> Result<bool, Cause> {
        if self.is_open(slot) {
            return Ok(false);
        }
        let starting = self.starting.take();
        let deadline = Deadline::after(starting.unwrap_or_default().max(timeout), &self.cancel);
        let persist = starting.is_some() || plan.transport.is_wire();
        let mut failure = Cause::Cancelled;
        let link = deadline.retry(|| {
            self.host.check_server()?;
            match plan.transport.open(self.copy, &mut self.host, &deadline) {
                Err(cause @ Cause::Failed(_)) if persist => {
                    failure = cause;
                    Ok(None)
                }
                link => link.map(Some),
            }
        })?;
        let connection = Connection::new(link.ok_or(failure)?, plan.reader.limit);
        self.slots[slot] = Slot { connection: Some(connection), closed: None, old: false };

        let Some(greeting) = &plan.reader.greeting else {
            return Ok(false);
        };
        self.read(plan, slot, Request::Nothing, Patience { timeout, silence: None })?;
        plan.reader.expect(&self.reply, greeting, &mut self.values)?;
        Ok(true)
    }

    /// Sends `bytes`, if the connection is open.
    pub fn send(&mut self, slot: usize, bytes: &[u8], timeout: Duration) -> Result<(), Cause> {
        let deadline = Deadline::after(timeout, &self.cancel);
        // An input must not reach the system once the job is cancelled.
        deadline.slice()?;
        match &mut self.slots[slot].connection {
            Some(connection) => connection.send(bytes, &deadline, &mut self.exchange),
            None => Ok(()),
        }
    }

    /// Reads the reply to `request`. A closed connection gives a reply that says so, if the job
    /// makes that an output.
    pub fn read(
        &mut self,
        plan: &Plan,
        slot: usize,
        request: Request,
        patience: Patience,
    ) -> Result<(), Cause> {
        let Slot { connection, closed, .. } = &mut self.slots[slot];
        let Some(open) = connection else {
            self.reply.clear();
            self.reply.closed = Some(closed.as_deref().unwrap_or(CLOSED).to_owned());
            return Ok(());
        };
        let deadline = Deadline::after(patience.timeout, &self.cancel);
        plan.reader.read(
            open,
            request,
            patience.silence,
            &deadline,
            &mut self.exchange,
            &mut self.reply,
        )?;
        if self.reply.closed.is_some() {
            self.host.check_server()?;
            if plan.reader.closed == Closed::Fault {
                return Err(Cause::Closed);
            }
            *connection = None;
            closed.clone_from(&self.reply.closed);
        }
        Ok(())
    }

    /// Appends the output for the latest reply to `output`.
    pub fn name(&mut self, plan: &Plan, output: &mut String) {
        plan.reader.namer.name(&self.reply, &mut self.values, &mut self.exchange.rules, output);
    }

    /// Fails if any connection has bytes that no reply accounts for.
    pub fn check_idle(&mut self) -> Result<(), Cause> {
        let mut open = self.slots.iter_mut().filter_map(|slot| slot.connection.as_mut());
        open.try_for_each(|connection| connection.check_idle(&mut self.exchange))
    }

    /// Fails if such bytes come over `slot` within `time`.
    pub fn check_idle_for(&mut self, slot: usize, time: Duration) -> Result<(), Cause> {
        let Some(connection) = &mut self.slots[slot].connection else {
            return Ok(());
        };
        connection.check_consumed()?;
        if !time.is_zero() {
            let deadline = Deadline::after(Duration::MAX, &self.cancel);
            connection.receive(&deadline, Some(time), &mut self.exchange)?;
        }
        connection.check_consumed()
    }

    /// Closes a connection. A server is given time to close its side, so that what the closing
    /// sets off is over before anything else is sent.
    pub fn close(&mut self, plan: &Plan, slot: usize, timeout: Duration) -> Result<(), Cause> {
        let Some(mut connection) = std::mem::take(&mut self.slots[slot]).connection else {
            return Ok(());
        };
        if plan.transport.is_wire()
            || connection.link.process().is_some()
            || self.closes == Some(false)
        {
            return Ok(());
        }
        connection.link.finish();
        let deadline = Deadline::after(timeout, &self.cancel);
        let closed = connection.discard(&deadline, timeout, &mut self.exchange)? == Arrival::Closed;
        // A server that never closes its side would otherwise cost a timeout at every reset.
        if *self.closes.get_or_insert(closed) && !closed {
            return Err(deadline.missed("the system did not close the connection"));
        }
        Ok(())
    }

    /// How the processes involved are doing, for a fault's message.
    pub fn reports(&self) -> impl Iterator<Item = String> {
        let children =
            self.slots.iter().filter_map(|slot| slot.connection.as_ref()?.link.process());
        children.map(|child| child.report("the program")).chain(self.host.report())
    }
}
