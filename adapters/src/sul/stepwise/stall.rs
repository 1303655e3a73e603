//! Telling a system that has stalled from one that is silent on an input, or slow.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use super::StepwiseSul;
use crate::error::{Error, Result, roomy};
use crate::reader::{Stimulus, Timeouts};

/// How long to wait for a second reply, which shows that the first was the overdue one.
const SECOND_REPLY: Duration = Duration::from_millis(250);

/// How much longer than usual a reply must take to show that the system was still busy.
const HELD_UP: Duration = Duration::from_millis(50);

impl StepwiseSul {
    /// Fails if the system is alive, although it has not answered `input`, sent at `sent`. That
    /// takes another input and another wait, so it is tried only when the word times out again.
    pub(super) fn check_stalled(&mut self, input: usize, sent: Instant) -> Result<()> {
        let mut timed_out = self.spec.timed_out.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = timed_out.insert(self.word.clone());
        drop(timed_out);
        let spec = self.spec.clone();
        let (slot, limit) = (spec.inputs[input].connection, spec.inputs[input].timeouts.timeout);
        let sends = |&other: &usize| {
            spec.inputs[other].connection == slot && spec.inputs[other].message.is_some()
        };
        let rank = |&other: &usize| (other == input, self.latencies[other].is_none());
        let Some(other) =
            (0..spec.inputs.len()).filter(sends).min_by_key(rank).filter(|_| !is_first)
        else {
            return Ok(());
        };

        let asked = Instant::now();
        let timeouts = Timeouts { silence: None, ..spec.inputs[other].timeouts };
        self.message.clear();
        let span = match self.compose(other) {
            Err(error) if error.is_stall() => return Ok(()),
            span => span?,
        };
        let session = &mut self.session;
        session.slots[slot]
            .connection
            .iter_mut()
            .for_each(|open| open.consume(open.unread().len()));
        let answered = session
            .send(slot, &self.message, timeouts.timeout)
            .and_then(|()| session.read(slot, Stimulus::Message(&self.message[span]), timeouts));
        match answered {
            Err(error) if error.is_stall() => return Ok(()),
            Ok(()) | Err(Error::Unfinished(_)) => {}
            Err(error) => return Err(error),
        }

        let delay = sent.elapsed();
        let usual = self.latencies[other].unwrap_or_default();
        let held_up = spec.reader.ends_by_time() && asked.elapsed() > usual + HELD_UP;
        let is_slow =
            held_up || matches!(session.check_idle_for(slot, SECOND_REPLY), Err(Error::Unread(_)));
        let (evidence, fix) = if is_slow {
            (
                format!("it came after {delay:.0?}"),
                format!(
                    "raise `timeout`, on that input or under [reply]: timeout = {}",
                    roomy(delay)
                ),
            )
        } else {
            (format!("the system then answered {}", spec.inputs[other].name), "it is alive, and silent on that input; if that is its answer, set `silence` on the input or `reply.silence`".to_owned())
        };
        Err(Error::Alive { limit, evidence, fix })
    }
}
