//! An open link to the system, and the bytes that came over it.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use crate::deadline::Deadline;
use crate::exchange::Exchange;
use crate::fault::Cause;
use crate::transport::Link;

/// The output for a connection that the system has closed.
pub(crate) const CLOSED: &str = "CLOSED";

/// The most bytes that one read takes.
const CHUNK: usize = 64 << 10;

/// How a wait for bytes ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrival {
    Bytes,
    Lull,
    Closed,
}

/// A link with a buffer.
pub(crate) struct Connection {
    pub link: Box<dyn Link>,
    buffer: Vec<u8>,
    /// How much of the buffer has been consumed.
    start: usize,
    limit: usize,
    /// How many bytes have been sent.
    written: u64,
    /// The system will send no more.
    ended: bool,
    /// Something was received since the last write, which would have acknowledged it.
    unacknowledged: bool,
}

impl Connection {
    /// `limit` bounds the unread bytes.
    pub fn new(link: Box<dyn Link>, limit: usize) -> Self {
        Self {
            link,
            buffer: Vec::new(),
            start: 0,
            limit,
            written: 0,
            ended: false,
            unacknowledged: false,
        }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Sends `bytes`. That the system has closed the link is no error here: whether a write notices
    /// is a race, and the read that follows always does.
    pub fn send(
        &mut self,
        mut bytes: &[u8],
        deadline: &Deadline,
        exchange: &mut Exchange,
    ) -> Result<(), Cause> {
        exchange.note_sent(bytes);
        let delay = self.link.byte_delay();
        while !bytes.is_empty() {
            let Some(writer) = self.link.writer() else {
                break;
            };
            let piece = if delay.is_some() { &bytes[..1] } else { bytes };
            match rustix::io::write(writer, piece) {
                Ok(written) => {
                    bytes = &bytes[written..];
                    self.written += written as u64;
                    self.unacknowledged = false;
                    if let Some(delay) = delay {
                        Deadline::after(delay, deadline.cancel).sleep()?;
                    }
                }
                Err(Errno::AGAIN) if !self.ended => {
                    // The system may be blocked in turn, on the start of its reply.
                    let reader = PollFd::from_borrowed_fd(self.link.reader(), PollFlags::IN);
                    let writer = PollFd::from_borrowed_fd(writer, PollFlags::OUT);
                    if !deadline.poll(&mut [reader, writer])? {
                        return Err(deadline.missed("the system did not read its input"));
                    }
                    self.read(exchange)?;
                }
                Err(Errno::INTR) => {}
                Err(errno) if errno == Errno::AGAIN || means_closed(errno) => break,
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    /// Waits for more bytes until the deadline, which is a fault, or for `lull`, which is not.
    pub fn receive(
        &mut self,
        deadline: &Deadline,
        lull: Option<Duration>,
        exchange: &mut Exchange,
    ) -> Result<Arrival, Cause> {
        if std::mem::take(&mut self.unacknowledged) {
            self.link.acknowledge();
        }
        let wait = lull.map_or(*deadline, |lull| Deadline::after(lull, deadline.cancel));
        let had = self.unread().len();
        while !self.ended {
            // A trickle of bytes keeps every poll short, so the poll alone would never time out.
            let late = deadline.slice()?.is_none();
            if !wait.poll(&mut [PollFd::from_borrowed_fd(self.link.reader(), PollFlags::IN)])? {
                return lull.map(|_| Arrival::Lull).ok_or(Cause::NoReply(deadline.limit));
            }
            if self.read(exchange)? {
                return if late && had > 0 {
                    Err(Cause::NoReply(deadline.limit))
                } else {
                    Ok(Arrival::Bytes)
                };
            }
        }
        // An end that no input caused is not behaviour, whatever `reply.closed` says.
        if self.written > 0 && self.link.left_unread() == Some(self.written) {
            return Err(Cause::EndedEarly);
        }
        Ok(Arrival::Closed)
    }

    /// Fails if there are bytes that no reply accounts for.
    pub fn check_consumed(&self) -> Result<(), Cause> {
        match self.unread() {
            [] => Ok(()),
            unread => Err(Cause::Unread(unread.to_vec())),
        }
    }

    /// Fails if there are such bytes, here or waiting to be read.
    pub fn check_idle(&mut self, exchange: &mut Exchange) -> Result<(), Cause> {
        self.read(exchange)?;
        self.check_consumed()
    }

    /// Whether the system is known to have closed the link, and has left nothing to read.
    pub fn has_ended(&mut self, exchange: &mut Exchange) -> Result<bool, Cause> {
        self.read(exchange)?;
        Ok(self.ended && self.unread().is_empty())
    }

    /// Drops what comes until there is a `lull` or the link closes, and tells which it was.
    pub fn discard(
        &mut self,
        deadline: &Deadline,
        lull: Duration,
        exchange: &mut Exchange,
    ) -> Result<Arrival, Cause> {
        loop {
            let arrival = self.receive(deadline, Some(lull), exchange)?;
            if arrival != Arrival::Bytes {
                self.start = self.buffer.len();
                return Ok(arrival);
            }
        }
    }

    /// The output for this link's having closed.
    pub fn closed_output(&self, deadline: &Deadline) -> Result<String, Cause> {
        let exit = match self.link.process() {
            Some(process) => process.wait(deadline)?,
            None => None,
        };
        Ok(exit.map_or_else(|| CLOSED.to_owned(), |exit| exit.output()))
    }

    /// Takes in what has arrived, without waiting, and tells whether there was any.
    fn read(&mut self, exchange: &mut Exchange) -> Result<bool, Cause> {
        if self.unread().len() > self.limit {
            return Err(Cause::TooLong(self.limit));
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.reserve(CHUNK);
        let old = self.buffer.len();
        let room = rustix::buffer::spare_capacity(&mut self.buffer);
        match rustix::io::read(self.link.reader(), room) {
            Ok(0) => self.ended = true,
            Ok(_) => {
                exchange.note_received(&self.buffer[old..]);
                self.unacknowledged = true;
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(errno) if means_closed(errno) => self.ended = true,
            Err(errno) => return Err(errno.into()),
        }
        Ok(self.buffer.len() > old)
    }
}

/// A pty whose other side is gone gives `EIO`, and an unplugged port `ENXIO` or `ENODEV`.
fn means_closed(errno: Errno) -> bool {
    use Errno as E;
    matches!(errno, E::PIPE | E::CONNRESET | E::NOTCONN | E::IO | E::NXIO | E::NODEV)
}
