//! Running reset scripts.

use std::ops::Range;
use std::process::Stdio;
use std::time::{Duration, Instant};

use regex::bytes::{Captures, Regex};

use super::StepwiseSpec;
use super::session::{Session, Slot};
use crate::config::Closed;

use super::script::{Action, Listen, ScriptStep};
use crate::channel::{Arrival, Line};
use crate::deadline::Deadline;
use crate::error::{Error, Result, roomy};
use crate::pattern;
use crate::process::{Exit, Program};
use crate::reader::{Outcome, Stimulus};

/// The lull after which a wire is taken to hold no more old bytes.
const SETTLE: Duration = Duration::from_millis(50);

const USUAL: &str = "reset.steps";

/// One reset under way.
pub(super) struct ResetRun<'a> {
    spec: &'a StepwiseSpec,
    session: &'a mut Session,
    /// The script's messages are on their way already.
    sent: bool,
    /// The output for the latest reply.
    pub output: String,
    /// The script that is running, and the number of its step from 1.
    pub step: Option<(&'static str, usize)>,
    /// Whether the system is still the one that answered the last word, so that a crash or a hang
    /// is that word's doing.
    pub is_inherited: bool,
    /// The last steps that were silent for the first time: their index, and when they were sent.
    unanswered: Vec<(usize, Instant)>,
}

impl<'a> ResetRun<'a> {
    pub fn new(spec: &'a StepwiseSpec, session: &'a mut Session, is_inherited: bool) -> Self {
        Self {
            spec,
            session,
            sent: false,
            output: String::new(),
            step: None,
            is_inherited,
            unanswered: Vec::new(),
        }
    }

    /// The usual reset. `ahead` is sent at once, in place of the messages of the script.
    pub fn soft(&mut self, ahead: Option<&[u8]>) -> Result<()> {
        self.session.host.check_server()?;
        self.session.check_idle()?;
        self.session.exchange.clear();
        for slot in &mut self.session.slots {
            slot.old = true;
        }
        self.session.mapper.reset(&self.session.host.values)?;
        if let Some(bytes) = ahead {
            self.session.send(0, bytes, self.spec.reader.timeouts.timeout)?;
            self.sent = true;
        }
        self.finish()
    }

    /// The reset for a system in any state. `restart` also replaces its host. `after_fault` says
    /// that a reply may still be on its way.
    pub fn hard(&mut self, restart: bool, after_fault: bool) -> Result<()> {
        let spec = self.spec;
        let timeout = spec.reader.timeouts.timeout;
        self.check_alive()?;
        if !(spec.transport.is_wire() || restart && self.session.host.has_server()) {
            for slot in 0..spec.connections.len() {
                // A system that hangs may not close its side, and must be reset all the same.
                let _ = self.session.close(slot, timeout);
            }
        }
        self.session.exchange.clear();
        if restart {
            self.restart()?;
        }
        self.session.mapper.reset(&self.session.host.values)?;
        // A script that starts with a command may be what makes the port appear.
        let first = spec.hard.first().unwrap_or(&spec.steps[0]);
        if spec.transport.is_wire() && matches!(first.action, Action::Send(_)) {
            self.settle(timeout)?;
        }
        self.script("reset.hard", &spec.hard)?;
        self.output.clear();
        // What the hard script captured lasts, since it will not run again.
        self.session.host.values.clone_from(self.session.mapper.values());
        self.finish()?;
        if spec.transport.is_wire() && after_fault && !self.session.host.has_server() {
            // If the script consumed a late reply, the reply to the script is still to come.
            self.session.check_idle_for(0, timeout)?;
        }
        Ok(())
    }

    /// Runs the usual script, and leaves the inputs' connections ready.
    fn finish(&mut self) -> Result<()> {
        let spec = self.spec;
        let timeout = spec.reader.timeouts.timeout;
        self.script(USUAL, &spec.steps)?;
        self.check_answered()?;
        for slot in spec.observed.len()..spec.connections.len() {
            self.session.close(slot, timeout)?;
        }
        // Where inputs open connections as they need them, only a greeting is worth opening for.
        if spec.reader.closed != Closed::Reopen || spec.reader.greeting.is_some() {
            (0..spec.observed.len()).try_for_each(|slot| self.open(slot, timeout))?;
        }
        Ok(())
    }

    fn script(&mut self, name: &'static str, steps: &[ScriptStep]) -> Result<()> {
        for (index, step) in steps.iter().enumerate() {
            // The default script is nothing that the user could look up.
            self.step = (steps.len() > 1 || !matches!(step.action, Action::Reopen))
                .then_some((name, index + 1));
            let start = Instant::now();
            self.perform(step)?;
            if name == USUAL && !matches!(step.listen, Listen::Nothing) {
                let replies = matches!(step.listen, Listen::Reply(_));
                self.note_answer(
                    index,
                    start,
                    replies && self.session.response.outcome == Outcome::Silence,
                );
            }
            self.session.pause(step.pause)?;
        }
        self.step = None;
        Ok(())
    }

    /// Keeps track of the steps that are always answered.
    fn note_answer(&mut self, index: usize, sent: Instant, is_silent: bool) {
        let silent_steps = &mut self.session.silent_steps;
        if !is_silent {
            // The system is alive, so their silence depends on its state.
            self.unanswered.drain(..).for_each(|(earlier, _)| silent_steps[earlier] = true);
        } else if !self.is_inherited {
            silent_steps[index] = true;
        } else if !silent_steps[index] {
            self.unanswered.push((index, sent));
        }
    }

    /// Fails if a step that used to be answered was silent, and nothing has been answered since.
    fn check_answered(&mut self) -> Result<()> {
        let Some(&(index, sent)) = self.unanswered.first() else {
            return Ok(());
        };
        self.step = Some((USUAL, index + 1));
        let timeout = self.spec.steps[index].timeouts.timeout;
        Err(match self.session.check_all_idle_for(timeout.saturating_sub(sent.elapsed())) {
            Ok(()) => Error::NoReply(timeout),
            Err(Error::Unread(bytes)) => Error::Late {
                when: format!(
                    "after the `silence` had run out, {:.0?} after the step began",
                    sent.elapsed()
                ),
                fix: format!(
                    "give the step an `expect`, or raise `silence`: silence = {}",
                    roomy(sent.elapsed())
                ),
                bytes,
            },
            Err(error) => error,
        })
    }

    /// Fails if the last word has killed a process, before the evidence is thrown away.
    fn check_alive(&mut self) -> Result<()> {
        let is_dead = self.is_inherited
            && self.session.await_death().is_some_and(|death| death.incident.is_some());
        if is_dead { Err(Error::Closed) } else { Ok(()) }
    }

    fn perform(&mut self, step: &ScriptStep) -> Result<()> {
        let (spec, timeout) = (self.spec, step.timeouts.timeout);
        let slot = step.connection.unwrap_or(0);
        let slots = step.connection.map_or(0..spec.connections.len(), |slot| slot..slot + 1);
        let mut message = None;
        match &step.action {
            Action::Nothing => {}
            Action::Send(template) => {
                self.open(slot, timeout)?;
                let frame = template.render(self.session.mapper.values());
                spec.reader.codec.encode(&frame, message.insert(Vec::new()));
            }
            Action::Close => self.close(slots, timeout)?,
            Action::Reopen => {
                self.close(slots, timeout)?;
                if spec.reader.closed != Closed::Reopen {
                    self.open(slot, timeout)?;
                }
            }
            Action::Restart => self.check_alive().and_then(|()| self.restart())?,
            Action::Run(program) => self.run(program, timeout)?,
            Action::SetLine(line, level) => self.set_line(*line, *level, timeout)?,
            Action::Break(length) => {
                self.set_line(Line::Break, true, timeout)?;
                let held = Deadline::after(*length, &self.session.interrupt).sleep();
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
        step: &ScriptStep,
        message: Option<&[u8]>,
        expected: Option<&Regex>,
    ) -> Result<()> {
        let (spec, timeout) = (self.spec, step.timeouts.timeout);
        let slot = step.connection.unwrap_or(0);
        self.open(slot, timeout)?;
        let session = &mut *self.session;
        if let Some(message) = message.filter(|_| !self.sent) {
            session.send(slot, &[message, spec.reader.barrier()].concat(), timeout)?;
        }
        let old = std::mem::take(&mut session.slots[slot].old);
        session.response.clear(Outcome::Frames);
        let outcome =
            session.read(slot, message.map_or(Stimulus::Nothing, Stimulus::Message), step.timeouts);
        let only_closed = session.response.is_closed() && session.response.wire.is_empty();
        if old && spec.reader.closed != Closed::Fault && only_closed {
            // The previous word closed the connection after its last reply, so use a new one.
            return self.converse(step, message, expected);
        }
        outcome?;
        if let Some(regex) = expected {
            spec.reader.expect(&session.response, regex, session.mapper.values())?;
        }
        self.note_reply()
    }

    /// Drops all bytes through the first match of `regex`.
    fn skip_through(&mut self, slot: usize, regex: &Regex, timeout: Duration) -> Result<()> {
        let interrupt = self.session.interrupt.clone();
        let deadline = Deadline::after(timeout, &interrupt);
        let missed = || deadline.missed(format!("`{regex}` did not come"));
        let before = self.session.exchange.received.len();
        loop {
            self.open(slot, deadline.left())?;
            let Session { slots, mapper, exchange, .. } = &mut *self.session;
            let connection = slots[slot].connection.as_mut().ok_or(Error::Closed)?;
            let keep = |found: &Captures| mapper.values().extend(pattern::named(regex, found));
            if let Some((found, ())) =
                self.spec.reader.filter.find(regex, connection.unread(), keep)
            {
                connection.consume(found.end);
                return Ok(());
            }
            match connection.receive(&deadline, None, exchange) {
                // A USB port vanishes while its device restarts.
                Ok(Arrival::Closed) if self.spec.transport.is_wire() => {
                    slots[slot] = Slot::default();
                    deadline.slice()?.ok_or_else(missed)?;
                    Deadline::after(SETTLE, &interrupt).sleep()?;
                }
                Ok(Arrival::Closed) => return Err(Error::Closed),
                Ok(_) => {}
                // A system that says something else has not stalled.
                Err(Error::NoReply(_)) if exchange.received.len() > before => {
                    return Err(Error::Failed(missed().to_string()));
                }
                Err(Error::NoReply(_)) => return Err(missed()),
                Err(cause) => return Err(cause),
            }
        }
    }

    fn open(&mut self, slot: usize, timeout: Duration) -> Result<()> {
        let Session { slots, exchange, .. } = &mut *self.session;
        if let Some(port) =
            slots[slot].connection.as_mut().filter(|_| self.spec.transport.is_wire())
            && port.read(None, exchange)? == Arrival::Closed
            && port.unread().is_empty()
        {
            slots[slot] = Slot::default();
        }
        // Opening a subprocess starts a new one.
        self.is_inherited &= slots[slot].connection.is_some() || !self.spec.is_subprocess;
        if self.session.open(slot, timeout)? {
            self.note_reply()?;
        }
        Ok(())
    }

    fn close(&mut self, mut slots: Range<usize>, timeout: Duration) -> Result<()> {
        // Closing kills a subprocess, whereas a server may die of it.
        if self.spec.is_subprocess {
            self.check_alive()?;
        }
        slots.try_for_each(|slot| self.session.close(slot, timeout))?;
        self.check_alive()
    }

    fn note_reply(&mut self) -> Result<()> {
        self.output.clear();
        self.session.name(&mut self.output)
    }

    /// Drops what is left on a wire from earlier.
    fn settle(&mut self, timeout: Duration) -> Result<()> {
        self.open(0, timeout)?;
        let Session { slots, interrupt, exchange, .. } = &mut *self.session;
        let port = slots[0].connection.as_mut().ok_or(Error::Closed)?;
        match port.discard(&Deadline::after(timeout, interrupt), SETTLE, exchange) {
            // A device that never stops talking is what the script is for.
            Ok(_) | Err(Error::NoReply(_) | Error::TooLong(_)) => port.consume(port.unread().len()),
            Err(cause) => return Err(cause),
        }
        exchange.clear();
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        // A restart does nothing to a system that the job has not started.
        self.is_inherited &= !self.session.host.has_server();
        let session = &mut *self.session;
        // Closing a port can reset the device, so a wire stays open unless it goes with the server.
        if session.host.has_server() || !self.spec.transport.is_wire() {
            session.slots.fill_with(Slot::default);
        }
        session.host.stop();
        if session.host.has_server() {
            let deadline = Deadline::after(self.spec.reader.timeouts.timeout, &session.interrupt);
            self.spec.transport.check_vacant(session.copy, &deadline)?;
        }
        let started = session.host.start(&session.interrupt);
        session.mapper.values().extend(session.host.values.clone());
        session.starting = session.host.start_timeout();
        started
    }

    fn run(&mut self, program: &Program, timeout: Duration) -> Result<()> {
        let Session { slots, host, mapper, .. } = &mut *self.session;
        // The command may unplug the device, or need its port.
        if self.spec.may_detach()
            && !host.has_server()
            && slots[0].connection.as_mut().is_some_and(|port| port.channel.detach())
        {
            slots[0] = Slot::default();
        }
        let process = host
            .spawn_logged(program.invocation(host.directory(), mapper.values()), Stdio::null())?;
        let cause = match self.session.watching_port(timeout, |deadline| process.wait(deadline))? {
            Some(Exit::Code(0)) => return Ok(()),
            Some(_) => format!("{} failed", program.title),
            None => format!(
                "{} did not finish within {}",
                program.title,
                humantime::format_duration(timeout)
            ),
        };
        Err(Error::Failed(cause + &process.report("the command")))
    }

    fn set_line(&mut self, line: Line, level: bool, timeout: Duration) -> Result<()> {
        self.open(0, timeout)?;
        self.session.slots[0]
            .connection
            .as_mut()
            .ok_or(Error::Closed)?
            .channel
            .set_line(line, level)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use myhill_core::sul::{Sul, Symbol};

    use super::*;
    use crate::channel::{Channel, Scopes, Transport};
    use crate::process::{Host, HostSpec};
    use crate::sul::StepwiseSul;
    use crate::template::{Scope, Values};

    type Signals = Arc<Mutex<Vec<(Line, bool)>>>;

    /// A pty has no modem lines, so this stands in for a port that does.
    #[derive(Debug)]
    struct FakeBoard(Signals);

    struct FakePort {
        booted: bool,
        signals: Signals,
    }

    impl Transport for FakeBoard {
        fn open(&self, _: usize, _: &mut Host, _: &Deadline) -> Result<Box<dyn Channel>> {
            Ok(Box::new(FakePort { booted: false, signals: self.0.clone() }))
        }

        fn title(&self, _: usize, _: &Values) -> String {
            "the fake board".into()
        }

        fn is_wire(&self) -> bool {
            true
        }
    }

    impl Channel for FakePort {
        fn send(&mut self, bytes: &[u8], _: &Deadline) -> Result<usize> {
            Ok(bytes.len())
        }

        /// The banner is a message, so it needs no delimiter.
        fn receive(&mut self, inbox: &mut Vec<u8>, _: Option<&Deadline>) -> Result<Arrival> {
            if !std::mem::take(&mut self.booted) {
                return Ok(Arrival::Nothing);
            }
            inbox.extend(b"booted");
            Ok(Arrival::Message)
        }

        fn set_line(&mut self, line: Line, level: bool) -> Result<()> {
            self.signals.lock().unwrap().push((line, level));
            self.booted = (line, level) == (Line::Break, false);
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
        let none = Scope::default();
        let mut spec =
            StepwiseSpec::new(&config.unwrap(), &Scopes { command: &none, place: &none }).unwrap();
        let signals = Signals::default();
        spec.transport = Box::new(FakeBoard(signals.clone()));
        let host = HostSpec::new(&Default::default(), ".".into(), false, None);

        let mut sul =
            StepwiseSul::new(Arc::new(spec), Host::new(&Arc::new(host)), 0, Default::default());
        sul.reset().unwrap();
        assert_eq!(sul.initial().unwrap().symbol, Symbol::Named("booted".into()));
        use Line::{Break, Dtr, Rts};
        let expected =
            [(Dtr, false), (Dtr, true), (Rts, true), (Rts, false), (Break, true), (Break, false)];
        assert_eq!(*signals.lock().unwrap(), expected);
    }
}
