//! Running reset scripts.

use std::ops::Range;
use std::process::Stdio;
use std::time::Duration;

use regex::bytes::Regex;

use super::Plan;
use super::session::{Session, Slot};
use crate::config::Closed;
use crate::connection::Arrival;
use crate::deadline::Deadline;
use crate::fault::Cause;
use crate::pattern;
use crate::process::{Exit, Program};
use crate::reply::Request;
use crate::script::{Action, Listen, Step};
use crate::transport::Line;

/// The lull after which a wire is taken to hold no more old bytes.
const SETTLE: Duration = Duration::from_millis(50);

/// One reset under way.
pub(super) struct Reset<'a> {
    plan: &'a Plan,
    session: &'a mut Session,
    /// The script's messages are on their way already.
    sent: bool,
    /// The output for the latest reply.
    pub output: String,
    /// The script that is running, and the number of its step from 1.
    pub step: Option<(&'static str, usize)>,
}

impl<'a> Reset<'a> {
    pub fn new(plan: &'a Plan, session: &'a mut Session) -> Self {
        Self { plan, session, sent: false, output: String::new(), step: None }
    }

    /// The usual reset. `ahead` is sent at once, in place of the messages of the script.
    pub fn soft(&mut self, ahead: Option<&[u8]>) -> Result<(), Cause> {
        self.session.check_idle()?;
        self.session.exchange.clear();
        for slot in &mut self.session.slots {
            slot.old = true;
        }
        self.session.values.clone_from(&self.session.host.values);
        if let Some(bytes) = ahead {
            self.session.send(0, bytes, self.plan.reader.patience.timeout)?;
            self.sent = true;
        }
        self.finish()
    }

    /// The reset for a system in any state. `restart` also replaces its host, and `suspect` says
    /// that a reply may still be on its way.
    pub fn hard(&mut self, restart: bool, suspect: bool) -> Result<(), Cause> {
        let plan = self.plan;
        let timeout = plan.reader.patience.timeout;
        if !(plan.transport.is_wire() || restart && self.session.host.has_server()) {
            for slot in 0..plan.connections.len() {
                // A system that hangs may not close its side, and must be reset all the same.
                let _ = self.session.close(plan, slot, timeout);
            }
        }
        self.session.exchange.clear();
        if restart {
            self.restart()?;
        }
        self.session.values.clone_from(&self.session.host.values);
        // A script that starts with a command may be what makes the port appear.
        let first = plan.hard.first().unwrap_or(&plan.steps[0]);
        if plan.transport.is_wire() && matches!(first.action, Action::Send(_)) {
            self.settle(timeout)?;
        }
        self.script("reset.hard", &plan.hard)?;
        self.output.clear();
        // What the hard script captured lasts, since it will not run again.
        self.session.host.values.clone_from(&self.session.values);
        self.finish()?;
        if plan.transport.is_wire() && suspect && !self.session.host.has_server() {
            // If the script took a late reply for its own, its own is still to come.
            self.session.check_idle_for(0, timeout)?;
        }
        Ok(())
    }

    /// Runs the usual script, and leaves the inputs' connections ready.
    fn finish(&mut self) -> Result<(), Cause> {
        let plan = self.plan;
        let timeout = plan.reader.patience.timeout;
        self.script("reset.steps", &plan.steps)?;
        for slot in plan.observed.len()..plan.connections.len() {
            self.session.close(plan, slot, timeout)?;
        }
        // Where inputs open connections as they need them, only a greeting is worth opening for.
        if plan.reader.closed != Closed::Reopen || plan.reader.greeting.is_some() {
            (0..plan.observed.len()).try_for_each(|slot| self.open(slot, timeout))?;
        }
        Ok(())
    }

    fn script(&mut self, name: &'static str, steps: &[Step]) -> Result<(), Cause> {
        for (index, step) in steps.iter().enumerate() {
            // The default script is nothing that the user could look up.
            self.step = (steps.len() > 1 || !matches!(step.action, Action::Reopen))
                .then_some((name, index + 1));
            self.perform(step)?;
            Deadline::after(step.pause, &self.session.cancel).sleep()?;
        }
        self.step = None;
        Ok(())
    }

    fn perform(&mut self, step: &Step) -> Result<(), Cause> {
        let (plan, timeout) = (self.plan, step.patience.timeout);
        let slot = step.connection.unwrap_or(0);
        let slots = step.connection.map_or(0..plan.connections.len(), |slot| slot..slot + 1);
        let mut message = None;
        match &step.action {
            Action::Nothing => {}
            Action::Send(template) => {
                self.open(slot, timeout)?;
                message = Some(template.render(&self.session.values));
            }
            Action::Close => self.close(slots, timeout)?,
            Action::Reopen => {
                self.close(slots, timeout)?;
                if plan.reader.closed != Closed::Reopen {
                    self.open(slot, timeout)?;
                }
            }
            Action::Restart => self.restart()?,
            Action::Run(program) => self.run(program, timeout)?,
            Action::SetLine(line, level) => self.set_line(*line, *level, timeout)?,
            Action::Break(length) => {
                self.set_line(Line::Break, true, timeout)?;
                let held = Deadline::after(*length, &self.session.cancel).sleep();
                self.set_line(Line::Break, false, timeout).and(held)?;
            }
        }
        match &step.listen {
            Listen::Nothing => Ok(()),
            Listen::Through(regex) => {
                self.session.send(slot, &message.unwrap_or_default(), timeout)?;
                self.skip_through(slot, regex, timeout)
            }
            Listen::Reply(expected) => self.converse(step, message.as_deref(), expected.as_ref()),
        }
    }

    /// Sends `message`, if there is one, and reads a reply.
    fn converse(
        &mut self,
        step: &Step,
        message: Option<&[u8]>,
        expected: Option<&Regex>,
    ) -> Result<(), Cause> {
        let (plan, timeout) = (self.plan, step.patience.timeout);
        let slot = step.connection.unwrap_or(0);
        self.open(slot, timeout)?;
        let session = &mut *self.session;
        if let Some(message) = message.filter(|_| !self.sent) {
            session.send(slot, &[message, plan.reader.barrier()].concat(), timeout)?;
        }
        let old = std::mem::take(&mut session.slots[slot].old);
        session.reply.clear();
        let outcome = session.read(
            plan,
            slot,
            message.map_or(Request::Nothing, Request::Message),
            step.patience,
        );
        if old && plan.reader.closed != Closed::Fault && session.reply.is_only_closed() {
            // The last word's last input closed it, and no input came after to find that out.
            return self.converse(step, message, expected);
        }
        outcome?;
        if let Some(regex) = expected {
            plan.reader.expect(&session.reply, regex, &mut session.values)?;
        }
        self.note_reply();
        Ok(())
    }

    /// Drops all bytes through the first match of `regex`.
    fn skip_through(&mut self, slot: usize, regex: &Regex, timeout: Duration) -> Result<(), Cause> {
        let cancel = self.session.cancel.clone();
        let deadline = Deadline::after(timeout, &cancel);
        let missed = || deadline.missed(format!("`{regex}` did not come"));
        loop {
            self.open(slot, deadline.left())?;
            let Session { slots, values, exchange, .. } = &mut *self.session;
            let connection = slots[slot].connection.as_mut().ok_or(Cause::Closed)?;
            if let Some(end) = pattern::search(regex, connection.unread(), values) {
                connection.consume(end);
                return Ok(());
            }
            match connection.receive(&deadline, None, exchange) {
                // A USB port vanishes while its device restarts.
                Ok(Arrival::Closed) if self.plan.transport.is_wire() => {
                    slots[slot] = Slot::default();
                    deadline.slice()?.ok_or_else(missed)?;
                    Deadline::after(SETTLE, &cancel).sleep()?;
                }
                Ok(Arrival::Closed) => return Err(Cause::Closed),
                Ok(_) => {}
                Err(Cause::NoReply(_)) => return Err(missed()),
                Err(cause) => return Err(cause),
            }
        }
    }

    fn open(&mut self, slot: usize, timeout: Duration) -> Result<(), Cause> {
        let Session { slots, exchange, .. } = &mut *self.session;
        if let Some(port) =
            slots[slot].connection.as_mut().filter(|_| self.plan.transport.is_wire())
            && port.has_ended(exchange)?
        {
            slots[slot] = Slot::default();
        }
        if self.session.open(self.plan, slot, timeout)? {
            self.note_reply();
        }
        Ok(())
    }

    fn close(&mut self, mut slots: Range<usize>, timeout: Duration) -> Result<(), Cause> {
        slots.try_for_each(|slot| self.session.close(self.plan, slot, timeout))
    }

    fn note_reply(&mut self) {
        self.output.clear();
        self.session.name(self.plan, &mut self.output);
    }

    /// Drops what is left on a wire from earlier.
    fn settle(&mut self, timeout: Duration) -> Result<(), Cause> {
        self.open(0, timeout)?;
        let Session { slots, cancel, exchange, .. } = &mut *self.session;
        let port = slots[0].connection.as_mut().ok_or(Cause::Closed)?;
        match port.discard(&Deadline::after(timeout, cancel), SETTLE, exchange) {
            // A device that never stops talking is what the script is for.
            Ok(_) | Err(Cause::NoReply(_) | Cause::TooLong(_)) => port.consume(port.unread().len()),
            Err(cause) => return Err(cause),
        }
        exchange.clear();
        Ok(())
    }

    fn restart(&mut self) -> Result<(), Cause> {
        let session = &mut *self.session;
        // Closing a port can reset the device, so a wire stays open unless it goes with the server.
        if session.host.has_server() || !self.plan.transport.is_wire() {
            session.slots.fill_with(Slot::default);
        }
        session.host.stop();
        if session.host.has_server() {
            let deadline = Deadline::after(self.plan.reader.patience.timeout, &session.cancel);
            self.plan.transport.check_vacant(session.copy, &deadline)?;
        }
        let started = session.host.start(&session.cancel);
        session.values.extend(session.host.values.clone());
        session.starting = session.host.start_timeout();
        started
    }

    fn run(&mut self, program: &Program, timeout: Duration) -> Result<(), Cause> {
        let Session { host, values, cancel, .. } = &mut *self.session;
        let process =
            host.spawn_logged(program.invocation(host.directory(), values), Stdio::null())?;
        let deadline = Deadline::after(timeout, cancel);
        let cause = match process.wait(&deadline)? {
            Some(Exit::Code(0)) => return Ok(()),
            Some(_) => format!("{} failed", program.title),
            None => deadline.missed(format!("{} did not finish", program.title)).to_string(),
        };
        Err(Cause::Failed(cause + &process.report("the command")))
    }

    fn set_line(&mut self, line: Line, level: bool, timeout: Duration) -> Result<(), Cause> {
        self.open(0, timeout)?;
        self.session.slots[0].connection.as_mut().ok_or(Cause::Closed)?.link.set_line(line, level)
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::Adapter;
    use crate::host::{Host, Site};
    use crate::template::{Scope, Values};
    use crate::transport::{Link, Scopes, Transport};

    type Signals = Arc<Mutex<Vec<(Line, bool)>>>;

    /// A pty has no modem lines, so this stands in for a port that does.
    #[derive(Debug)]
    struct FakeBoard(Signals);

    struct FakePort {
        ours: UnixStream,
        theirs: UnixStream,
        signals: Signals,
    }

    impl Transport for FakeBoard {
        fn open(&self, _: usize, _: &mut Host, _: &Deadline) -> Result<Box<dyn Link>, Cause> {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_nonblocking(true)?;
            Ok(Box::new(FakePort { ours, theirs, signals: self.0.clone() }))
        }

        fn title(&self, _: usize, _: &Values) -> String {
            "the fake board".into()
        }

        fn is_wire(&self) -> bool {
            true
        }
    }

    impl Link for FakePort {
        fn reader(&self) -> BorrowedFd<'_> {
            self.ours.as_fd()
        }

        fn set_line(&mut self, line: Line, level: bool) -> Result<(), Cause> {
            self.signals.lock().unwrap().push((line, level));
            if (line, level) == (Line::Break, false) {
                rustix::io::write(&self.theirs, b"booted\n")?;
            }
            Ok(())
        }
    }

    #[test]
    fn a_script_drives_the_modem_lines() {
        let config = toml::from_str(
            r#"
            system.serial.path = "unused"
            inputs.A = "a"
            reset.steps = [
              { dtr = false, pause = "1ms" }, { dtr = true },
              { rts = true }, { rts = false },
              { break = "1ms", expect = "booted" },
            ]"#,
        );
        let none = Scope::new();
        let mut plan =
            Plan::new(&config.unwrap(), &Scopes { command: &none, place: &none }).unwrap();
        let signals = Signals::default();
        plan.transport = Box::new(FakeBoard(signals.clone()));
        let site = Arc::new(Site { directory: ".".into(), needs_tmp: false, server: None });

        let mut adapter = Adapter::new(Arc::new(plan), &site, 0, Arc::default());
        assert_eq!(adapter.reset(false).unwrap(), "booted");
        use Line::{Break, Dtr, Rts};
        let expected =
            [(Dtr, false), (Dtr, true), (Rts, true), (Rts, false), (Break, true), (Break, false)];
        assert_eq!(*signals.lock().unwrap(), expected);
    }
}
