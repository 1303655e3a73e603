//! One copy of a system that answers each input.

mod death;
mod pipeline;
mod reset;
mod script;
mod session;
mod silences;
mod spec;
mod stall;
mod surplus;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use myhill_core::sul::{
    Answer, Fault, Incident, IncidentKind, Interface, Reply, Request, Sul, step_through,
};

use reset::ResetRun;
use session::{Session, Slot};
use silences::Silences;
pub(crate) use spec::StepwiseSpec;
use surplus::SurplusCheck;

use super::Probe;
use crate::config::Closed;
use crate::deadline::Interrupt;
use crate::error::{Error, Result};
use crate::exchange::{Exchange, TRANSCRIPT};
use crate::mapper::{CLOSED, HANG, InputSpec, exit_name};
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
    silences: Silences,
    /// For each input, how long its last answer took.
    latencies: Vec<Option<Duration>>,
    /// The words that ended in a close, after which the server was found dead.
    fatal_closes: HashSet<Vec<usize>>,
    /// Whether words may be pipelined. A crash ends that, since it can take earlier replies with it.
    pipelines: bool,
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
    /// It has crashed, and its last output repeats.
    Dead,
    /// It has stopped answering, and its last output repeats.
    Stalled,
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
            silences: Silences::default(),
            latencies: vec![None; spec.inputs.len()],
            fatal_closes: HashSet::new(),
            pipelines: spec.pipeline,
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
        self.session.pause(self.pause).map_err(|error| self.fault(error, "before a reset"))?;
        let start = Instant::now();
        let (spec, health, hard) = (&*self.spec, self.health, self.is_hard());
        self.harden = false;
        self.session.expects_death = false;
        let closed = self.session.response.is_closed();
        // A server that has left with status 0 is only started again.
        let hard = hard || self.session.host.check_server().is_err();
        let restart = hard
            && (matches!(health, Health::Unstarted | Health::Stalled | Health::Broken)
                || spec.hard.is_empty()
                || self.session.host.check_server().is_err());
        let mut reset = ResetRun::new(spec, &mut self.session, health == Health::Sound);
        let outcome = if hard {
            reset.hard(restart, !matches!(health, Health::Unstarted | Health::Sound))
        } else {
            reset.soft(composed.then_some(&self.message))
        };
        let ResetRun { output, step, is_inherited, .. } = reset;
        self.session.exchange.elapsed = start.elapsed();
        let Err(error) = outcome else {
            (self.health, self.pause, self.initial) = (Health::Sound, Duration::ZERO, output);
            self.surplus.reset();
            self.silences.reset(hard);
            self.word.clear();
            return Ok(());
        };

        let phase = match step {
            Some((script, number)) => format!("in step {number} of `{script}`"),
            None if hard => "while starting".to_owned(),
            None => "during a reset".to_owned(),
        };
        let (is_stall, summary) = (error.is_stall(), format!("{}, {phase}: {error}", self.title()));
        let is_blameless = !is_inherited || matches!(error, Error::Interrupted);
        let death = if is_blameless { None } else { self.session.await_death() };
        let mut fault = self.fault(error, &phase);
        fault.incident = death.and_then(|death| death.incident);
        if let Some(incident) = &fault.incident {
            fault.message = format!("{}, after the last word: {}", self.title(), incident.detail);
            fault.retry = true;
            self.fatal_closes.extend(closed.then(|| self.word.clone()));
        } else if is_stall && is_inherited && !composed {
            // Without the script's bytes, which may hold a password.
            let detail = summary + &self.session.reports();
            fault.incident = Some(Incident { kind: IncidentKind::Hang, detail });
            self.health = Health::Broken;
        } else {
            self.pause = (2 * self.pause).clamp(PAUSES.0, PAUSES.1);
            self.health = if hard { Health::Broken } else { self.health };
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

    /// Sends an input, leaves its output in the buffer, and tells whether a `silence` ran out.
    fn apply(&mut self, number: usize, start: Instant) -> Result<bool> {
        self.word.push(number);
        self.session.expects_death = self.fatal_closes.contains(&self.word);
        self.message.clear();
        let span = self.compose(number)?;
        let Self { spec, session, message, output, .. } = self;
        let input = &spec.inputs[number];
        let (slot, timeouts) = (input.connection, input.timeouts);
        let stimulus = if input.message.is_some() {
            session.send(slot, message, timeouts.timeout)?;
            Stimulus::Message(&message[span])
        } else {
            session.slots[slot].connection.iter_mut().for_each(|open| open.finish());
            Stimulus::Close
        };
        session.read(slot, stimulus, timeouts)?;
        let mut silent = session.response.outcome == Outcome::Silence;
        let answered = !session.response.wire.is_empty();
        output.clear();
        session.name(output)?;
        if spec.observed.len() > 1 {
            *output = observe_others(spec, session, input, output, &mut silent)?;
        }
        session.exchange.elapsed = start.elapsed();
        if answered {
            self.latencies[number] = Some(session.exchange.elapsed);
        }
        self.silences.step(silent.then_some((number, start)));
        self.conclude(&[number], slot).map(|()| silent)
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

    /// The answer that is in the buffer.
    fn answer(&self, is_silence: bool, incident: Option<Incident>) -> Answer<'_> {
        let stays = self.spec.reader.closed == Closed::Stay;
        let is_final = match (self.health, self.session.response.outcome) {
            (Health::Stalled, _) => true,
            (Health::Dead, _) => !self.spec.respawns(),
            (_, Outcome::Exited(exit)) => stays && self.output == exit_name(exit),
            (_, Outcome::Closed) => stays && self.output == CLOSED,
            _ => false,
        };
        Answer { is_final, is_silence, incident, ..self.output.as_str().into() }
    }

    /// If a death is behind `error`, makes that the output, and gives its incident.
    fn take_death(&mut self, error: &Error) -> Option<Option<Incident>> {
        if self.health != Health::Sound || matches!(error, Error::Interrupted) {
            return None;
        }
        let death = self.session.await_death()?;
        self.output = exit_name(death.exit);
        if self.spec.respawns() && !death.is_server {
            self.session.slots[0] = Slot::default();
        } else {
            self.health = Health::Dead;
            self.fatal_closes.extend(death.is_server.then(|| self.word.clone()));
        }
        Some(death.incident)
    }

    /// Makes a crash or a hang the output for `input`, which was sent at `sent`. Any other error is
    /// a fault.
    fn take_incident(
        &mut self,
        error: Error,
        input: usize,
        sent: Instant,
    ) -> Result<Option<Incident>, Fault> {
        self.session.exchange.elapsed = sent.elapsed();
        if let Some(incident) = self.take_death(&error) {
            return Ok(incident);
        }
        // A system that does not close its side when we do may well go on answering.
        let is_stall = error.is_stall() && self.spec.inputs[input].message.is_some();
        let fault = self.fault_on(error, "on", input);
        if !is_stall {
            return Err(fault);
        }
        self.surplus.fail();
        let exchange = self.session.exchange.clone();
        let stalled = self.check_stalled(input, sent);
        self.session.exchange = exchange;
        stalled.map_err(|error| self.fault_on(error, "on", input))?;
        (self.health, self.output) = (Health::Stalled, HANG.to_owned());
        Ok(Some(Incident { kind: IncidentKind::Hang, detail: fault.message }))
    }

    fn title(&self) -> String {
        self.spec.transport.title(self.session.copy, &self.session.host.values)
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
            error = self.silences.blame(bytes, 2, &self.spec.inputs).unwrap_or(error);
        }
        let (session, system) = (&self.session, self.title());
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
        if matches!(self.health, Health::Dead | Health::Stalled) {
            return Ok(self.answer(false, None));
        }
        if let Err(error) = self.begin() {
            // The stray bytes may be the last words of a program that has crashed.
            let incident =
                self.take_death(&error).ok_or_else(|| self.fault_on(error, "before", input))?;
            return Ok(self.answer(false, incident));
        }
        let start = Instant::now();
        let (is_silence, incident) = match self.apply(input, start) {
            Ok(is_silence) => (is_silence, None),
            Err(error) => (false, self.take_incident(error, input, start)?),
        };
        Ok(self.answer(is_silence, incident))
    }

    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        Ok(self.initial.as_str().into())
    }

    fn harden_reset(&mut self) -> bool {
        self.harden = true;
        self.spec.scripted || self.session.host.has_state()
    }

    fn listen(&mut self) -> Result<(), Fault> {
        let time =
            self.silences.time_left(&self.spec.inputs).filter(|_| self.health == Health::Sound);
        time.map_or(Ok(()), |time| self.session.check_all_idle_for(time)).map_err(|mut error| {
            if let Error::Unread(bytes) = &error {
                let steps = self.word.len() as u64;
                error = self.silences.blame(bytes, steps, &self.spec.inputs).unwrap_or(error);
            }
            self.fault(error, "after the last input")
        })
    }

    fn replaced(&self) -> Option<String> {
        self.session.host.replaced()
    }

    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        self.run_pipelined(request, interface)
            .unwrap_or_else(|| step_through(self, request, interface))
    }
}

impl Probe for StepwiseSul {
    fn exchange(&self) -> &Exchange {
        &self.session.exchange
    }

    fn skip_surplus_checks(&mut self) {
        self.surplus.is_off = true;
    }

    fn linger(&mut self, time: Duration) -> Result<(), Fault> {
        let Some(&input) = self.word.last().filter(|_| self.health == Health::Sound) else {
            return Ok(());
        };
        let idle = self.session.check_all_idle_for(time);
        // A crash is for the next step or reset to report, with its last words.
        let idle = idle.or_else(|error| self.session.await_death().map(drop).ok_or(error));
        idle.map_err(|error| self.fault_on(error, "after", input))
    }
}

/// Reads what `input` caused on the other connections, and lists it all as `a:OUTPUT b:OUTPUT`.
/// Sets `silent` if a `silence` runs out on any.
fn observe_others(
    spec: &StepwiseSpec,
    session: &mut Session,
    input: &InputSpec,
    own: &str,
    silent: &mut bool,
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
            *silent |= session.response.outcome == Outcome::Silence;
            session.name(&mut part)?;
        }
        parts.push(part);
    }
    Ok(parts.join(" "))
}
