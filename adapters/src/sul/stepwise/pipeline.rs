//! Sending a whole word before reading its replies.

use std::time::Instant;

use myhill_core::automata::{Id, Kind};
use myhill_core::sul::{Fault, Interface, Reply, Request, Sul};

use super::{Health, StepwiseSul};
use crate::error::{Error, Result};
use crate::reader::Stimulus;

impl StepwiseSul {
    /// Runs a request in one round trip, or gives `None` if it must go step by step.
    pub(super) fn run_pipelined(
        &mut self,
        request: &Request,
        interface: &Interface,
    ) -> Option<Reply> {
        let afresh = request.resume.is_none();
        if !self.pipelines || !afresh && self.health != Health::Sound {
            return None;
        }
        let word: Vec<_> = request.word.iter().map(|input| input.index()).collect();
        let spec = self.spec.clone();
        // A death that has happened already must not be charged to this word.
        let is_usual = afresh && !self.is_hard() && self.session.death().is_none();
        let script = spec.pipelined_reset.as_deref().filter(|_| is_usual);
        let least = if script.is_some() { 1 } else { 2 };
        if word.len() < least || !self.surplus.has_passed(&word, afresh) {
            return None;
        }
        let mut reply = Reply::default();
        let reset = if afresh && script.is_none() { self.reset() } else { Ok(()) };
        reply.fault =
            reset.and_then(|()| self.pipeline(&word, script, interface, &mut reply)).err();
        if reply.fault.is_some() {
            // A missing reply may be that of any input, so the retry goes step by step.
            self.surplus.fail();
        } else if afresh && interface.kind != Kind::Mealy {
            reply.first = interface.outputs.lock().intern(&self.initial);
        }
        Some(reply)
    }

    /// Sends `word`, behind the bytes of a reset `script` if there is one, and reads the replies.
    fn pipeline(
        &mut self,
        word: &[usize],
        script: Option<&[u8]>,
        interface: &Interface,
        reply: &mut Reply,
    ) -> Result<(), Fault> {
        self.message.clear();
        self.message.extend(script.unwrap_or_default());
        let spans: Result<Vec<_>> = word.iter().map(|&input| self.compose(input)).collect();
        let spans = spans.map_err(|error| self.fault(error, "before a pipelined word"))?;
        reply.sent = word.len();
        let mut outcome = match script.map(|_| self.reset_with(true)) {
            Some(Err(Fault { incident: Some(_), .. })) => {
                // The word went out too, and may have killed the system before the script's reply.
                self.health = Health::Sound;
                Err(Error::Closed)
            }
            Some(reset) => Ok(reset?),
            None => self.begin().and_then(|()| {
                self.session.send(0, &self.message, self.spec.reader.timeouts.timeout)
            }),
        };
        let start = Instant::now();
        for (&input, span) in word.iter().zip(spans) {
            let Self { spec, session, message, output, .. } = self;
            output.clear();
            let (stimulus, timeouts) =
                (Stimulus::Message(&message[span]), spec.inputs[input].timeouts);
            let named = std::mem::replace(&mut outcome, Ok(()))
                .and_then(|()| session.read(0, stimulus, timeouts))
                .and_then(|()| session.name(output));
            self.word.push(input);
            if let Err(error) = named {
                let incident =
                    self.take_death(&error).ok_or_else(|| self.fault_on(error, "on", input))?;
                self.pipelines = false;
                reply.push(self.answer(false, incident), interface);
                return Ok(());
            }
            reply.push(self.output.as_str().into(), interface);
        }
        self.session.exchange.elapsed += start.elapsed();
        self.conclude(word, 0).map_err(|error| self.fault(error, "after a pipelined word"))
    }
}
