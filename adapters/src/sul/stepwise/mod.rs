//! One copy of a system that answers each input.

mod reset;
mod script;
mod session;
mod spec;
mod surplus;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use myhill_core::automata::{Id, Kind};
use myhill_core::sul::{Answer, Fault, Interface, Reply, Request, Sul, step_through};

use reset::ResetRun;
use session::Session;
pub(crate) use spec::StepwiseSpec;
use surplus::SurplusCheck;

use super::Probe;
use crate::config::Closed;
use crate::deadline::Interrupt;
use crate::error::{Error, Result};
use crate::exchange::{Exchange, TRANSCRIPT};
use crate::mapper::InputSpec;
use crate::process::Host;
use crate::reader::{Outcome, Stimulus};

/// The first and the longest pause after a failed reset, in which a server may come back.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_millis(400));

/// Drives one copy of a stepwise system. Dropping it stops all that it started.
pub(crate) struct StepwiseSul {
    spec: Arc<StepwiseSpec>,

    session: Session,
    health: Health,
    /// Whether the next reset is to be a hard one.
    harden: bool,
    surplus: SurplusCheck,
    /// The inputs since the reset.
    word: Vec<usize>,
    /// For the last two steps, the latest first: the input, if its `silence` ran out.
    silent: [Option<usize>; 2],
    /// How long to wait before the next reset.
    pause: Duration,
    /// The output of the last reset.
    initial: String,
    /// Buffers that are kept, so that a step need not allocate.
    message: Vec<u8>,
    output: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Unstarted,
    Sound,
    /// A fault has left the system in an unknown state.
    Faulted,
    /// A hard reset failed too.
    Broken,
}

impl StepwiseSul {
    pub fn new(spec: Arc<StepwiseSpec>, host: Host, copy: usize, interrupt: Interrupt) -> Self {
        Self {
            session: Session::new(spec.clone(), host, copy, interrupt),
            health: Health::Unstarted,
            harden: false,
            surplus: SurplusCheck::new(spec.inputs.len()),
            word: Vec::new(),
            silent: [None; 2],
            pause: Duration::ZERO,
            initial: String::new(),
            message: Vec::new(),
            output: String::new(),
            spec,
        }
    }

    /// The first reset and any after a fault are hard: they drop all connections, and run the hard
    /// script or else restart the server, before the usual steps.
    fn is_hard(&self) -> bool {
        self.harden || self.health != Health::Sound
    }

    /// With `composed`, the message holds all that the script sends, and the word that follows.
    fn reset_with(&mut self, composed: bool) -> Result<(), Fault> {
        tracing::trace!(target: TRANSCRIPT, "reset");
        std::thread::sleep(self.pause);
        let start = Instant::now();
        let (spec, health, hard) = (&*self.spec, self.health, self.is_hard());
        self.harden = false;
        self.word.clear();
        let restart = hard
            && (matches!(health, Health::Unstarted | Health::Broken)
                || spec.hard.is_empty()
                || self.session.host.check_server().is_err());
        let mut reset = ResetRun::new(spec, &mut self.session);
        let outcome = if hard {
            reset.hard(restart, matches!(health, Health::Faulted | Health::Broken))
        } else {
            reset.soft(composed.then_some(&self.message))
        };
        let ResetRun { output, step, .. } = reset;
        self.session.exchange.elapsed = start.elapsed();
        let Err(error) = outcome else {
            (self.health, self.pause, self.initial) = (Health::Sound, Duration::ZERO, output);
            self.surplus.reset();
            self.silent = [None, self.silent[0].filter(|_| !hard)];
            return Ok(());
        };
        self.pause = (2 * self.pause).clamp(PAUSES.0, PAUSES.1);
        let phase = match step {
            Some((script, number)) => format!("in step {number} of `{script}`"),
            None if hard => "while starting".to_owned(),
            None => "during a reset".to_owned(),
        };
        let fault = self.fault(error, &phase);
        if hard {
            self.health = Health::Broken;
        }
        Err(fault)
    }

    /// Checks that the system is ready for an input.
    fn begin(&mut self) -> Result<()> {
        if self.health != Health::Sound {
            return Err(Error::Failed("the system needs a reset".into()));
        }
        self.session.check_idle()?;
        // Only now, since the exchange that went before is the one that explains stray bytes.
        self.session.exchange.clear();
        Ok(())
    }

    /// Sends an input, and leaves its output in the buffer.
    fn apply(&mut self, number: usize) -> Result<()> {
        let start = Instant::now();
        self.word.push(number);
        self.message.clear();
        let span = self.compose(number)?;
        let Self { spec, session, message, output, .. } = self;
        let input = &spec.inputs[number];
        let (slot, timeouts) = (input.connection, input.timeouts);
        let stimulus = if input.message.is_some() {
            session.send(slot, message, timeouts.timeout)?;
            Stimulus::Message(&message[span])
        } else {
            session.slots[slot].connection.iter_mut().for_each(|open| open.channel.finish());
            Stimulus::Close
        };
        session.read(slot, stimulus, timeouts)?;
        let silent = session.response.outcome == Outcome::Silence;
        self.silent = [silent.then_some(number), self.silent[0]];
        output.clear();
        session.name(output)?;
        if spec.observed.len() > 1 {
            *output = observe_others(spec, session, input, output)?;
        }
        session.exchange.elapsed = start.elapsed();
        self.conclude(&[number], slot)
    }

    /// Checks that nothing follows the replies to `word`, for as long as the surplus check asks.
    fn conclude(&mut self, word: &[usize], slot: usize) -> Result<()> {
        let latency = self.session.exchange.elapsed;
        let linger = self.surplus.linger(latency).min(self.spec.reader.timeouts.timeout);
        self.session.check_idle_for(slot, linger)?;
        self.surplus.pass(word, latency + linger);
        Ok(())
    }

    /// Appends an input and the barrier to the message, and tells where the input is.
    fn compose(&mut self, number: usize) -> Result<Range<usize>> {
        let Self { spec, session, message, .. } = self;
        let (input, start) = (&spec.inputs[number], message.len());
        // First, since the greeting of a new connection may set values that the input uses.
        if spec.reader.closed == Closed::Reopen && input.message.is_some() {
            session.open(input.connection, input.timeouts.timeout)?;
        }
        session.mapper.concretize(input, &mut |frame| spec.reader.codec.encode(frame, message))?;
        let span = start..message.len();
        message.extend(spec.reader.barrier());
        Ok(span)
    }

    /// Sends all of `word` before it reads a reply. If a reset is due, it goes out in front.
    fn pipeline(
        &mut self,
        word: &[usize],
        reset: Option<&[u8]>,
        interface: &Interface,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        self.message.clear();
        self.message.extend(reset.unwrap_or_default());
        let spans: Result<Vec<_>, _> = word.iter().map(|&input| self.compose(input)).collect();
        let spans = spans.map_err(|error| self.fault(error, "before a pipelined word"))?;
        reply.sent = word.len();
        if reset.is_some() {
            self.reset_with(true)?;
        } else {
            self.begin().map_err(|error| self.fault_on(error, "before", word[0]))?;
            let sent = self.session.send(0, &self.message, self.spec.reader.timeouts.timeout);
            sent.map_err(|error| self.fault_on(error, "on", word[0]))?;
        }
        let start = Instant::now();
        for (&input, span) in word.iter().zip(spans) {
            let Self { spec, session, message, output, .. } = self;
            output.clear();
            let read =
                session.read(0, Stimulus::Message(&message[span]), spec.inputs[input].timeouts);
            let named = read.and_then(|()| session.name(output));
            named.map_err(|error| self.fault_on(error, "on", input))?;
            reply.push(self.output.as_str().into(), interface);
        }
        self.session.exchange.elapsed += start.elapsed();
        self.conclude(word, 0).map_err(|error| self.fault(error, "after a pipelined word"))
    }

    fn fault_on(&mut self, error: Error, when: &str, input: usize) -> Fault {
        self.fault(error, &format!("{when} input {}", self.spec.inputs[input].name))
    }

    fn fault(&mut self, mut error: Error, phase: &str) -> Fault {
        if self.health == Health::Sound {
            self.health = Health::Faulted;
        }
        if let Error::Unread(bytes) = &error {
            self.surplus.fail();
            // A late reply may have passed for the next step's, whose own is then left over.
            if let Some(input) = self.silent[0].or(self.silent[1]).map(|i| &self.spec.inputs[i])
                && let Some(silence) = input.timeouts.silence
            {
                error = Error::Late { input: input.name.clone(), silence, bytes: bytes.clone() };
            }
        }
        let session = &self.session;
        let system = self.spec.transport.title(session.copy, &session.host.values);
        let reports =
            if matches!(error, Error::Interrupted) { String::new() } else { session.reports() };
        error.fault(&format!("{system}, {phase}"), &session.exchange, &reports)
    }
}

impl Sul for StepwiseSul {
    fn reset(&mut self) -> Result<(), Fault> {
        self.reset_with(false)
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        let unknown = || Fault { retry: false, ..Fault::new(format!("there is no input {input}")) };
        let input = self.spec.inputs.get_index_of(input).ok_or_else(unknown)?;
        self.begin().map_err(|error| self.fault_on(error, "before", input))?;
        self.apply(input).map_err(|error| self.fault_on(error, "on", input))?;
        Ok(self.output.as_str().into())
    }

    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        Ok(self.initial.as_str().into())
    }

    fn harden_reset(&mut self) -> bool {
        self.harden = true;
        self.spec.scripted || self.session.host.has_state()
    }

    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        if !self.spec.pipeline {
            return step_through(self, request, interface);
        }
        let word: Vec<_> = request.word.iter().map(|input| input.index()).collect();
        let (spec, afresh) = (Arc::clone(&self.spec), request.resume.is_none());
        let script = spec.pipelined_reset.as_deref().filter(|_| afresh && !self.is_hard());
        if word.len() < 2 && script.is_none() || !self.surplus.has_passed(&word, afresh) {
            return step_through(self, request, interface);
        }
        let mut reply = Reply::default();
        let reset = if afresh && script.is_none() { self.reset() } else { Ok(()) };
        reply.fault =
            reset.and_then(|()| self.pipeline(&word, script, interface, &mut reply)).err();
        if afresh && interface.kind != Kind::Mealy && reply.fault.is_none() {
            reply.first = interface.outputs.lock().intern(&self.initial);
        }
        reply
    }
}

impl Probe for StepwiseSul {
    fn exchange(&self) -> &Exchange {
        &self.session.exchange
    }

    fn linger(&mut self, time: Duration) -> Result<(), Fault> {
        let Some(&input) = self.word.last() else { return Ok(()) };
        let idle = self.session.check_idle_for(self.spec.inputs[input].connection, time);
        idle.map_err(|error| self.fault_on(error, "after", input))
    }
}

/// Reads what `input` caused on the other connections, and lists it all as `a:OUTPUT b:OUTPUT`.
fn observe_others(
    spec: &StepwiseSpec,
    session: &mut Session,
    input: &InputSpec,
    own: &str,
) -> Result<String> {
    let barrier = spec.reader.barrier();
    let mut parts = Vec::new();
    for &slot in &spec.observed {
        let mut part = format!("{}:", spec.connections[slot].as_deref().unwrap_or_default());
        if slot == input.connection {
            part += own;
        } else if barrier.is_empty() && input.timeouts.silence.is_none() {
            // Nothing tells when this connection's reply is over, so any bytes on it are a fault.
            continue;
        } else {
            session.send(slot, barrier, input.timeouts.timeout)?;
            session.read(slot, Stimulus::Message(&[]), input.timeouts)?;
            session.name(&mut part)?;
        }
        parts.push(part);
    }
    Ok(parts.join(" "))
}
