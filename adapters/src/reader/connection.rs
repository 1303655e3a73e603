//! An open channel, and the bytes that came over it.

use std::time::Duration;

use crate::channel::{Arrival, Channel};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::exchange::Exchange;

/// A channel with a buffer.
pub(crate) struct Connection {
    pub channel: Box<dyn Channel>,
    buffer: Vec<u8>,
    /// How much of the buffer has been consumed.
    start: usize,
    /// Where in the unread bytes each [message](Arrival::Message) ends.
    pub message_ends: Vec<usize>,
    limit: usize,
    /// How many bytes have been sent.
    written: u64,
    /// The system will send no more.
    ended: bool,
    /// We will send no more.
    finished: bool,
    /// It is known to have ended without reading anything.
    ended_early: bool,
}

impl Connection {
    /// `limit` bounds the unread bytes.
    pub fn new(channel: Box<dyn Channel>, limit: usize) -> Self {
        let (buffer, message_ends) = Default::default();
        Self {
            channel,
            buffer,
            start: 0,
            message_ends,
            limit,
            written: 0,
            ended: false,
            finished: false,
            ended_early: false,
        }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn consume(&mut self, length: usize) {
        self.start += length;
        self.message_ends.retain(|&end| end > length);
        self.message_ends.iter_mut().for_each(|end| *end -= length);
    }

    /// Sends `bytes`. That the system has closed the channel is no error here: whether a write
    /// notices is a race, and the read that follows always does.
    pub fn send(
        &mut self,
        mut bytes: &[u8],
        deadline: &Deadline,
        exchange: &mut Exchange,
    ) -> Result<()> {
        exchange.note_sent(bytes);
        while !bytes.is_empty() {
            let written = self.channel.send(bytes, deadline)?;
            bytes = &bytes[written..];
            self.written += written as u64;
            if written == 0 && self.read(Some(deadline), exchange)? != Arrival::Data {
                break;
            }
        }
        Ok(())
    }

    /// Waits for more bytes until the deadline, which is an error, or for `lull`, which is not.
    /// Messages count as data from here on.
    pub fn receive(
        &mut self,
        deadline: &Deadline,
        lull: Option<Duration>,
        exchange: &mut Exchange,
    ) -> Result<Arrival> {
        let wait = lull.map_or(*deadline, |lull| Deadline::after(lull, deadline.interrupt));
        // A trickle of bytes keeps every wait short, so the wait alone would never time out.
        let late = !self.unread().is_empty() && deadline.slice()?.is_none();
        let arrival = self.read(Some(&wait), exchange)?;
        let early = arrival == Arrival::Closed && self.written > 0 && self.ended_unread();
        match arrival {
            Arrival::Nothing if lull.is_none() => Err(Error::NoReply(deadline.limit)),
            Arrival::Data if late => Err(Error::NoReply(deadline.limit)),
            // An end that no input caused is not behaviour, whatever `reply.closed` says.
            Arrival::Closed if early => Err(Error::EndedEarly),
            arrival => Ok(arrival),
        }
    }

    /// Tells the system that no more will be sent.
    pub fn finish(&mut self) {
        self.finished = true;
        self.channel.finish();
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// For a system that has ended: whether it did so before it had taken any input.
    pub fn ended_unread(&mut self) -> bool {
        // Kept, since asking a terminal empties it.
        self.ended_early |= match self.written {
            0 => !self.finished,
            written => self.channel.left_unread() == Some(written),
        };
        self.ended_early
    }

    /// Drops what comes until there is a `lull` or the channel closes, and tells which it was.
    pub fn discard(
        &mut self,
        deadline: &Deadline,
        lull: Duration,
        exchange: &mut Exchange,
    ) -> Result<Arrival> {
        loop {
            let arrival = self.receive(deadline, Some(lull), exchange)?;
            if arrival != Arrival::Data {
                self.consume(self.unread().len());
                return Ok(arrival);
            }
        }
    }

    /// Takes in what arrives until `wait` ends, or else what is there already.
    pub fn read(&mut self, wait: Option<&Deadline>, exchange: &mut Exchange) -> Result<Arrival> {
        if self.unread().len() > self.limit {
            return Err(Error::TooLong(self.limit));
        } else if self.ended {
            return Ok(Arrival::Closed);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        let old = self.buffer.len();
        let arrival = self.channel.receive(&mut self.buffer, wait)?;
        self.ended = arrival == Arrival::Closed;
        if matches!(arrival, Arrival::Nothing | Arrival::Closed) {
            return Ok(arrival);
        }
        self.message_ends.extend((arrival == Arrival::Message).then_some(self.buffer.len()));
        exchange.note_received(&self.buffer[old..]);
        Ok(Arrival::Data)
    }
}
