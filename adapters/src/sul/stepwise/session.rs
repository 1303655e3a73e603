//! The live state of one copy of the system, and the exchanges that inputs and scripts are made of.

use std::sync::Arc;
use std::time::Duration;

use super::StepwiseSpec;
use super::death::GRACE;
use crate::channel::Arrival;
use crate::config::Closed;
use crate::deadline::{Deadline, Interrupt};
use crate::error::{Error, Result};
use crate::exchange::Exchange;
use crate::mapper::{Mapper, TemplateMapper};
use crate::process::{Exit, Host};
use crate::reader::{Connection, Outcome, Response, Stimulus, Timeouts};

/// How often a wait looks at something else: a port that may vanish, or the other connections.
const TURN: Duration = Duration::from_millis(2);

/// One of the job's connections.
#[derive(Default)]
pub(super) struct Slot {
    pub connection: Option<Connection>,
    /// How it closed.
    closed: Option<Outcome>,
    /// It has been open since before the current reset.
    pub old: bool,
}

pub(super) struct Session {
    pub spec: Arc<StepwiseSpec>,
    // Channels are dropped before the host, which holds their server.
    pub slots: Vec<Slot>,
    pub host: Host,
    pub copy: usize,
    pub interrupt: Interrupt,
    pub mapper: Box<dyn Mapper>,
    pub exchange: Exchange,
    /// The latest response.
    pub response: Response,
    /// How long a server that has just been started may go on refusing connections.
    pub starting: Option<Duration>,
    /// Whether the system closes a connection when we do; `None` until the first time.
    closes: Option<bool>,
    /// How long a busy process gets to show whether it is dying.
    pub grace: Duration,
    /// Whether the server has died after a close at this point before, so that it is waited for.
    pub expects_death: bool,
    /// For each step of the usual script: whether it is known to go unanswered at times.
    pub silent_steps: Vec<bool>,
}

impl Session {
    pub fn new(spec: Arc<StepwiseSpec>, host: Host, copy: usize, interrupt: Interrupt) -> Self {
        Self {
            slots: spec.connections.iter().map(|_| Slot::default()).collect(),
            host,
            copy,
            interrupt,
            mapper: Box::new(TemplateMapper::new(spec.rules.clone())),
            exchange: Exchange::default(),
            response: Response::default(),
            starting: None,
            closes: None,
            grace: GRACE.1,
            expects_death: false,
            silent_steps: vec![false; spec.steps.len()],
            spec,
        }
    }

    /// Opens a connection unless it is open, and tells whether it read a greeting.
    pub fn open(&mut self, slot: usize, timeout: Duration) -> Result<bool> {
        if self.slots[slot].connection.is_some() {
            return Ok(false);
        }
        let starting = self.starting.take();
        let deadline = Deadline::after(starting.unwrap_or_default().max(timeout), &self.interrupt);
        let persist = starting.is_some() || self.spec.transport.is_wire();
        let mut failure = Error::Interrupted;
        let channel = deadline.retry(|| {
            self.host.check_server()?;
            match self.spec.transport.open(self.copy, &mut self.host, &deadline) {
                Err(cause @ Error::Failed(_)) if persist => {
                    failure = cause;
                    Ok(None)
                }
                channel => channel.map(Some),
            }
        })?;
        let connection = Connection::new(channel.ok_or(failure)?, self.spec.reader.limit);
        self.slots[slot] = Slot { connection: Some(connection), closed: None, old: false };

        let spec = Arc::clone(&self.spec);
        let Some(greeting) = &spec.reader.greeting else {
            return Ok(false);
        };
        self.read(slot, Stimulus::Nothing, Timeouts { timeout, silence: None })?;
        self.spec.reader.expect(&self.response, greeting, self.mapper.values())?;
        Ok(true)
    }

    /// Sends `bytes`, if the connection is open.
    pub fn send(&mut self, slot: usize, bytes: &[u8], timeout: Duration) -> Result<()> {
        let deadline = Deadline::after(timeout, &self.interrupt);
        // An input must not reach the system once the job is cancelled.
        deadline.slice()?;
        let Some(connection) = &mut self.slots[slot].connection else {
            return Ok(());
        };
        match bytes {
            // A terminal tells a key from data by its coming alone.
            [key, rest @ ..]
                if key.is_ascii_control()
                    && !rest.is_empty()
                    && rest == self.spec.reader.barrier() =>
            {
                connection.send(&[*key], &deadline, &mut self.exchange)?;
                connection.send(rest, &deadline, &mut self.exchange)
            }
            _ => connection.send(bytes, &deadline, &mut self.exchange),
        }
    }

    /// Reads the reply to `stimulus`. A closed connection gives a reply that says so, if the job
    /// makes that an output.
    pub fn read(&mut self, slot: usize, stimulus: Stimulus, timeouts: Timeouts) -> Result<()> {
        let Slot { connection, closed, .. } = &mut self.slots[slot];
        let Some(open) = connection else {
            self.response.clear(closed.unwrap_or(Outcome::Closed));
            return Ok(());
        };
        let deadline = Deadline::after(timeouts.timeout, &self.interrupt);
        let Self { spec, exchange, response, .. } = self;
        spec.reader.read(open, stimulus, timeouts.silence, &deadline, exchange, response)?;
        let outcome = self.response.outcome;
        if outcome == Outcome::Silence {
            self.host.check_server()?;
        } else if self.response.is_closed() {
            if let Some(server) = self.host.server().filter(|_| self.expects_death) {
                server.wait(&Deadline::after(GRACE.1, &self.interrupt))?;
            }
            self.settle()?;
            self.host.check_server()?;
            // The connection stays for a crash, since it holds the process.
            if self.spec.reader.closed == Closed::Fault
                || matches!(outcome, Outcome::Exited(Exit::Signal(_)))
            {
                return Err(Error::Closed);
            }
            self.slots[slot] = Slot { closed: Some(outcome), ..Slot::default() };
        }
        Ok(())
    }

    /// Appends the output for the latest reply to `output`.
    pub fn name(&mut self, output: &mut String) -> Result<()> {
        self.mapper.name(&self.response, &mut self.exchange.rules, output)
    }

    /// Fails if any connection has bytes that no reply accounts for.
    pub fn check_idle(&mut self) -> Result<()> {
        let mut open = self.slots.iter_mut().filter_map(|slot| slot.connection.as_mut());
        open.try_for_each(|connection| {
            connection.read(None, &mut self.exchange)?;
            self.spec.reader.check_consumed(connection, &self.interrupt, &mut self.exchange)
        })
    }

    /// Fails if such bytes come over `slot` within `time`.
    pub fn check_idle_for(&mut self, slot: usize, time: Duration) -> Result<()> {
        let Some(connection) = &mut self.slots[slot].connection else {
            return Ok(());
        };
        let Self { spec, interrupt, exchange, .. } = self;
        spec.reader.check_consumed(connection, interrupt, exchange)?;
        if !time.is_zero() {
            let wait = Deadline::after(time, interrupt);
            while !wait.left().is_zero() && connection.read(Some(&wait), exchange)? == Arrival::Data
            {
                spec.reader.check_consumed(connection, interrupt, exchange)?;
            }
        }
        Ok(())
    }

    /// Fails if such bytes come over any connection within `time`.
    pub fn check_all_idle_for(&mut self, time: Duration) -> Result<()> {
        let interrupt = self.interrupt.clone();
        let wait = Deadline::after(time, &interrupt);
        loop {
            self.check_idle()?;
            let mut open = self.slots.iter_mut().filter_map(|slot| slot.connection.as_mut());
            let Some((slice, first)) =
                wait.slice()?.zip(open.find(|connection| !connection.has_ended()))
            else {
                return Ok(());
            };
            first.read(Some(&Deadline::after(slice.min(TURN), &interrupt)), &mut self.exchange)?;
        }
    }

    /// Calls `wait` until it gives something or `limit` has passed. A port that vanishes meanwhile
    /// is closed at once: while it is open, USB gives the returning device another name.
    pub fn watching_port<T>(
        &mut self,
        limit: Duration,
        mut wait: impl FnMut(&Deadline) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let deadline = Deadline::after(limit, &self.interrupt);
        while self.spec.transport.is_wire()
            && !deadline.left().is_zero()
            && let Some(port) = &mut self.slots[0].connection
        {
            if port.read(None, &mut self.exchange)? == Arrival::Closed {
                self.slots[0] = Slot::default();
            } else if let Some(done) =
                wait(&Deadline::after(deadline.left().min(TURN), &self.interrupt))?
            {
                return Ok(Some(done));
            }
        }
        wait(&deadline)
    }

    /// Does nothing for a time but watch the port.
    pub fn pause(&mut self, time: Duration) -> Result<()> {
        if !time.is_zero() {
            self.watching_port(time, |deadline| deadline.sleep().map(|()| None::<()>))?;
        }
        Ok(())
    }

    /// Closes a connection. A server is given time to close its side, so that what the closing
    /// sets off is over before anything else is sent.
    pub fn close(&mut self, slot: usize, timeout: Duration) -> Result<()> {
        let Some(mut connection) = std::mem::take(&mut self.slots[slot]).connection else {
            return Ok(());
        };
        let is_child = connection.channel.process().is_some();
        if is_child || self.spec.transport.is_wire() || self.closes == Some(false) {
            return Ok(());
        }
        connection.finish();
        let deadline = Deadline::after(timeout, &self.interrupt);
        let closed = connection.discard(&deadline, timeout, &mut self.exchange)? == Arrival::Closed;
        // A server that never closes its side would otherwise cost a timeout at every reset.
        if *self.closes.get_or_insert(closed) && !closed {
            return Err(deadline.missed("the system did not close the connection"));
        }
        Ok(())
    }

    /// How the processes involved are doing, for a fault's message.
    pub fn reports(&self) -> String {
        let children =
            self.slots.iter().filter_map(|slot| slot.connection.as_ref()?.channel.process());
        children.map(|child| child.report("the program")).chain(self.host.report()).collect()
    }
}
