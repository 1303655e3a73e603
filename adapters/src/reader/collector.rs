//! Finding the frames and the end of a response as its bytes come.

use std::borrow::Cow;

use regex::bytes::{Captures, Regex};

use super::echo::Echo;
use super::{Ending, Outcome, Reader, Response, Stimulus};
use crate::error::Result;

/// Cuts a growing reply into frames, and notices its end.
pub(super) struct Collector<'a> {
    reader: &'a Reader,
    stimulus: Stimulus<'a>,
    pub response: &'a mut Response,
    /// How many bytes have been cut.
    at: usize,
    /// How many bytes at the start are only echo.
    pub echoed: usize,
    /// The echoes that are due: of the message, and of the barrier.
    echoes: [Option<Echo>; 2],
    /// How many answers to the barrier are due.
    barriers: usize,
}

impl<'a> Collector<'a> {
    pub fn new(reader: &'a Reader, stimulus: Stimulus<'a>, response: &'a mut Response) -> Self {
        let (mut echoes, mut barriers) = ([None, None], 0);
        if let Stimulus::Message(message) = stimulus {
            let sent = [message, reader.barrier()];
            echoes = sent.map(|bytes| {
                (reader.drop_echo && !bytes.is_empty()).then(|| Echo::of(bytes, reader))
            });
            // An input that is the barrier's own request gets the same answer, and keeps it.
            barriers = 1 + usize::from(message == reader.barrier());
        }
        Self { reader, stimulus, response, at: 0, echoed: 0, echoes, barriers }
    }

    /// The length of the reply, once `bytes` hold all of it. Messages end at `ends`.
    pub fn advance(&mut self, bytes: &[u8], ends: &[usize]) -> Result<Option<usize>> {
        let reader = self.reader;
        if matches!(self.stimulus, Stimulus::Close) {
            return Ok(None);
        }
        if let Ending::Prompt(prompt) = &reader.ending {
            let keep = |found: &Captures| found.name("keep").map(|kept| kept.as_bytes().to_vec());
            let Some((prompt, kept)) = reader.filter.find(prompt, bytes, keep) else {
                return Ok(None);
            };
            self.finish(&bytes[..prompt.start], ends)?;
            kept.inspect(|kept| self.response.push(kept));
            return Ok(Some(prompt.end));
        }
        while let Some(frame) = self.cut(bytes, ends)? {
            let matches = |regex: &Regex| regex.is_match(&reader.filter.clean(&frame));
            let last = match &reader.ending {
                Ending::Barrier { answer, .. } if self.barriers > 0 => {
                    self.barriers -= usize::from(matches(answer));
                    if self.barriers == 0 {
                        return Ok(Some(self.at));
                    }
                    false
                }
                // No barrier follows a greeting, so only its own regex can tell where it ends.
                Ending::Barrier { .. } => reader.greeting.as_ref().is_none_or(matches),
                Ending::Until(last) => matches(last),
                Ending::OneFrame => true,
                Ending::Prompt(_) | Ending::Quiet(_) => false,
            };
            self.response.push(&frame);
            if matches!(reader.ending, Ending::OneFrame) {
                self.response.outcome = Outcome::Frame;
            }
            if last {
                return Ok(Some(self.at));
            }
        }
        Ok(None)
    }

    /// Cuts all that is left of `bytes`; an incomplete frame counts as one.
    pub fn finish(&mut self, bytes: &[u8], ends: &[usize]) -> Result<()> {
        while let Some(frame) = self.cut(bytes, ends)? {
            self.response.push(&frame);
        }
        if self.at < bytes.len() && !self.is_echo(&bytes[self.at..]) {
            self.response.push(&bytes[self.at..]);
        }
        Ok(())
    }

    /// The next complete frame that is no echo.
    fn cut<'b>(&mut self, bytes: &'b [u8], ends: &[usize]) -> Result<Option<Cow<'b, [u8]>>> {
        loop {
            let start = self.at;
            let Some(frame) = self.reader.frame_at(bytes, ends, start)? else { return Ok(None) };
            self.at += frame.length;
            if !self.is_echo(&frame.content) {
                return Ok(Some(frame.content));
            } else if self.echoed == start {
                self.echoed = self.at;
            }
        }
    }

    fn is_echo(&mut self, frame: &[u8]) -> bool {
        self.echoes.iter_mut().any(|due| Echo::strip(due, frame, self.reader))
    }
}
