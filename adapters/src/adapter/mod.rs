//! Driving one copy of a stepwise system.

mod plan;
mod reset;
mod session;
mod trial;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub(crate) use plan::Plan;
use reset::Reset;
use session::Session;
use trial::Trial;

use crate::config::Closed;
use crate::exchange::{Exchange, TRANSCRIPT};
use crate::fault::{Cause, Fault};
use crate::host::Site;
use crate::input::Input;
use crate::reply::Request;
use crate::template::Template;

/// The first and the longest pause after a failed reset, in which a server may come back.
const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_millis(400));

/// Drives one copy of a stepwise system. Dropping it stops all that it started.
pub struct Adapter {
    plan: Arc<Plan>,
    session: Session,
    health: Health,
    trial: Trial,
    inputs_sent: usize,
    /// For the last two steps, the latest first: the input, if its `silence` ran out.
    silent: [Option<usize>; 2],
    /// How long to wait before the next reset.
    pause: Duration,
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

impl Adapter {
    pub(crate) fn new(
        plan: Arc<Plan>,
        site: &Arc<Site>,
        copy: usize,
        cancel: Arc<AtomicBool>,
    ) -> Self {
        Self {
            session: Session::new(&plan, site, copy, cancel),
            health: Health::Unstarted,
            trial: Trial::new(plan.inputs.len()),
            inputs_sent: 0,
            silent: [None; 2],
            pause: Duration::ZERO,
            message: Vec::new(),
            output: String::new(),
            plan,
        }
    }

    /// Brings the system to its initial state, and gives the output for the last reply on the way,
    /// or an empty string.
    ///
    /// A `hard` reset drops all connections, and runs the hard script or else restarts the server,
    /// before the usual steps. The first reset and any after a fault are always hard.
    pub fn reset(&mut self, hard: bool) -> Result<String, Fault> {
        self.reset_with(hard, false)
    }

    /// Sends the input with this number, and gives the output.
    pub fn step(&mut self, input: usize) -> Result<&str, Fault> {
        self.begin(input)?;
        self.inputs_sent += 1;
        match self.apply(input) {
            Ok(()) => Ok(&self.output),
            Err(cause) => Err(self.fault_on(&cause, "on", input)),
        }
    }

    /// Sends the inputs of `word`, and hands each output to `each`. If the job
    /// [pipelines](crate::Blueprint::pipelines), all inputs are sent before any reply is read.
    ///
    /// After a fault, none of the outputs can be trusted.
    pub fn run(&mut self, word: &[usize], mut each: impl FnMut(&str)) -> Result<(), Fault> {
        if !self.plan.pipeline || word.len() < 2 || !self.trial.has_passed(word) {
            return word.iter().try_for_each(|&input| self.step(input).map(&mut each));
        }
        self.begin(word[0])?;
        self.message.clear();
        let spans = self.compose(word);
        let sent = self.session.send(0, &self.message, self.plan.reader.patience.timeout);
        sent.map_err(|cause| self.fault_on(&cause, "on", word[0]))?;
        self.collect(word, spans, each)
    }

    /// [`reset`](Self::reset), then [`run`](Self::run). If the job pipelines and its reset only
    /// sends, the two take one round trip.
    pub fn reset_and_run(
        &mut self,
        hard: bool,
        word: &[usize],
        each: impl FnMut(&str),
    ) -> Result<String, Fault> {
        let usual = !hard && self.health == Health::Sound && self.trial.has_passed(word);
        let Some(script) = self.plan.pipelined_reset.as_ref().filter(|_| usual) else {
            let first = self.reset(hard)?;
            return self.run(word, each).map(|()| first);
        };
        self.message.clone_from(script);
        let spans = self.compose(word);
        let first = self.reset_with(false, true)?;
        self.collect(word, spans, each).map(|()| first)
    }

    /// Fails if the system sends more within `time` of its reply to `input`.
    pub fn listen(&mut self, input: usize, time: Duration) -> Result<(), Fault> {
        let idle = self.session.check_idle_for(self.plan.inputs[input].connection, time);
        idle.map_err(|cause| self.fault_on(&cause, "after", input))
    }

    /// How many inputs have been sent so far, whether or not they were answered.
    pub fn inputs_sent(&self) -> usize {
        self.inputs_sent
    }

    /// What passed during the latest reset, step or pipelined word.
    pub fn last_exchange(&self) -> &Exchange {
        &self.session.exchange
    }

    /// With `composed`, the message holds all that the script sends, and what follows it.
    fn reset_with(&mut self, hard: bool, composed: bool) -> Result<String, Fault> {
        tracing::trace!(target: TRANSCRIPT, "reset");
        std::thread::sleep(self.pause);
        let start = Instant::now();
        let (plan, health) = (&*self.plan, self.health);
        let hard = hard || health != Health::Sound;
        let restart = hard
            && (matches!(health, Health::Unstarted | Health::Broken)
                || plan.hard.is_empty()
                || self.session.host.check_server().is_err());
        let mut reset = Reset::new(plan, &mut self.session);
        let outcome = if hard {
            reset.hard(restart, matches!(health, Health::Faulted | Health::Broken))
        } else {
            reset.soft(composed.then_some(&self.message))
        };
        let Reset { output, step, .. } = reset;
        self.session.exchange.elapsed = start.elapsed();
        let Err(cause) = outcome else {
            self.health = Health::Sound;
            self.pause = Duration::ZERO;
            self.trial.reset();
            self.silent = [None, self.silent[0].filter(|_| !hard)];
            return Ok(output);
        };
        self.pause = (2 * self.pause).clamp(PAUSES.0, PAUSES.1);
        let phase = match step {
            Some((script, number)) => format!("in step {number} of `{script}`"),
            None if hard => "while starting".to_owned(),
            None => "during a reset".to_owned(),
        };
        let fault = self.fault(&cause, &phase);
        if hard {
            self.health = Health::Broken;
        }
        Err(fault)
    }

    /// Checks that the system is ready for `input`.
    fn begin(&mut self, input: usize) -> Result<(), Fault> {
        let ready = match self.health {
            Health::Sound => self.session.check_idle(),
            _ => Err(Cause::Failed("the system needs a reset".into())),
        };
        // The exchange that went before is the one that explains stray bytes.
        ready.map_err(|cause| self.fault_on(&cause, "before", input))?;
        self.session.exchange.clear();
        Ok(())
    }

    fn apply(&mut self, number: usize) -> Result<(), Cause> {
        let start = Instant::now();
        let Self { plan, session, message, output, .. } = self;
        let input = &plan.inputs[number];
        let (slot, patience) = (input.connection, input.patience);
        let request = if let Some(template) = &input.message {
            if plan.reader.closed == Closed::Reopen {
                session.open(plan, slot, patience.timeout)?;
            }
            message.clear();
            template.write(&session.values, message);
            let length = message.len();
            message.extend(plan.reader.barrier());
            session.send(slot, message, patience.timeout)?;
            Request::Message(&message[..length])
        } else {
            if let Some(connection) = &mut session.slots[slot].connection {
                connection.link.finish();
            }
            Request::Close
        };
        session.read(plan, slot, request, patience)?;
        let ran_out = session.reply.frames.is_empty() && !session.exchange.waited.is_zero();
        self.silent = [ran_out.then_some(number), self.silent[0]];
        output.clear();
        session.name(plan, output);
        if plan.observed.len() > 1 {
            *output = observe_others(plan, session, input, output)?;
        }
        session.exchange.elapsed = start.elapsed();
        self.conclude(&[number], slot)
    }

    /// Checks that nothing follows the replies to `word`, for as long as the trial asks.
    fn conclude(&mut self, word: &[usize], slot: usize) -> Result<(), Cause> {
        let latency = self.session.exchange.elapsed;
        let linger = self.trial.linger(latency).min(self.plan.reader.patience.timeout);
        self.session.check_idle_for(slot, linger)?;
        self.trial.pass(word, latency + linger);
        Ok(())
    }

    /// Appends the inputs of `word` to the message, and tells where each is.
    fn compose(&mut self, word: &[usize]) -> Vec<Range<usize>> {
        self.inputs_sent += word.len();
        let Self { plan, session, message, .. } = self;
        let templates = word.iter().filter_map(|&input| plan.inputs[input].message.as_ref());
        let append = |template: &Template| {
            let start = message.len();
            template.write(&session.values, message);
            let span = start..message.len();
            message.extend(plan.reader.barrier());
            span
        };
        templates.map(append).collect()
    }

    /// Reads the replies to a composed word that has been sent.
    fn collect(
        &mut self,
        word: &[usize],
        spans: Vec<Range<usize>>,
        mut each: impl FnMut(&str),
    ) -> Result<(), Fault> {
        let start = Instant::now();
        for (&input, span) in word.iter().zip(spans) {
            let Self { plan, session, message, output, .. } = self;
            let request = Request::Message(&message[span]);
            if let Err(cause) = session.read(plan, 0, request, plan.inputs[input].patience) {
                return Err(self.fault_on(&cause, "on", input));
            }
            output.clear();
            session.name(plan, output);
            each(output);
        }
        self.session.exchange.elapsed += start.elapsed();
        self.conclude(word, 0).map_err(|cause| self.fault(&cause, "after a pipelined word"))
    }

    fn fault_on(&mut self, cause: &Cause, when: &str, input: usize) -> Fault {
        self.fault(cause, &format!("{when} input {}", self.plan.inputs[input].name))
    }

    fn fault(&mut self, cause: &Cause, phase: &str) -> Fault {
        if self.health == Health::Sound {
            self.health = Health::Faulted;
        }
        if matches!(cause, Cause::Unread(_)) {
            self.trial.fail();
        }
        let late = self.late_reply(cause);
        let cause = late.as_ref().unwrap_or(cause);
        let session = &self.session;
        let system = self.plan.transport.title(session.copy, &session.host.values);
        let reports = (!matches!(cause, Cause::Cancelled)).then(|| session.reports());
        Fault::new(cause, &system, phase, &session.exchange, reports.into_iter().flatten())
    }

    /// Explains a surplus that follows a silence. The late reply may have passed for the next
    /// step's, whose own is then left over.
    fn late_reply(&self, cause: &Cause) -> Option<Cause> {
        let Cause::Unread(bytes) = cause else {
            return None;
        };
        let input = &self.plan.inputs[self.silent[0].or(self.silent[1])?];
        let silence = input.patience.silence?;
        Some(Cause::Late { input: input.name.clone(), silence, bytes: bytes.clone() })
    }
}

/// Reads what `input` caused on the other connections, and lists it all as `a:OUTPUT b:OUTPUT`.
fn observe_others(
    plan: &Plan,
    session: &mut Session,
    input: &Input,
    own: &str,
) -> Result<String, Cause> {
    let barrier = plan.reader.barrier();
    let mut parts = Vec::new();
    for &slot in &plan.observed {
        let mut part = format!("{}:", plan.connections[slot].as_deref().unwrap_or_default());
        if slot == input.connection {
            part += own;
        } else if barrier.is_empty() && input.patience.silence.is_none() {
            // There is no way to know that nothing more will come, so nothing may.
            continue;
        } else {
            session.send(slot, barrier, input.patience.timeout)?;
            session.read(plan, slot, Request::Message(&[]), input.patience)?;
            session.name(plan, &mut part);
        }
        parts.push(part);
    }
    Ok(parts.join(" "))
}
