//! Byte streams over non-blocking descriptors.

use std::io::PipeWriter;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use super::Arrival;
use crate::deadline::Deadline;
use crate::error::Result;

/// The most bytes that one read takes.
const CHUNK: usize = 64 << 10;

/// [`Channel::send`](super::Channel::send). It also watches `reader`, since a system that does not
/// read may be blocked on writing its reply.
pub(super) fn send(
    writer: BorrowedFd,
    reader: Option<BorrowedFd>,
    bytes: &[u8],
    deadline: &Deadline,
) -> Result<usize> {
    loop {
        match rustix::io::write(writer, bytes) {
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(errno) if means_closed(errno) => return Ok(0),
            written => return Ok(written?),
        }
        let mut fds = vec![PollFd::new(&writer, PollFlags::OUT)];
        fds.extend(reader.as_ref().map(|reader| PollFd::new(reader, PollFlags::IN)));
        if !deadline.poll(&mut fds)? {
            return Err(deadline.missed("the system did not read its input"));
        }
        if fds.get(1).is_some_and(|reader| !reader.revents().is_empty()) {
            return Ok(0);
        }
    }
}

/// [`Channel::receive`](super::Channel::receive).
pub(super) fn receive(
    reader: BorrowedFd,
    inbox: &mut Vec<u8>,
    wait: Option<&Deadline>,
) -> Result<Arrival> {
    inbox.reserve(CHUNK);
    while wait.map_or(Ok(true), |wait| wait.poll(&mut [PollFd::new(&reader, PollFlags::IN)]))? {
        match rustix::io::read(reader, rustix::buffer::spare_capacity(inbox)) {
            Ok(0) => return Ok(Arrival::Closed),
            Ok(_) => return Ok(Arrival::Data),
            Err(Errno::AGAIN | Errno::INTR) if wait.is_none() => break,
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(errno) if means_closed(errno) => return Ok(Arrival::Closed),
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(Arrival::Nothing)
}

/// Writes as much of `bytes` as a program reads, and closes its input.
pub(crate) fn feed(stdin: PipeWriter, bytes: &[u8], deadline: &Deadline) -> Result<()> {
    rustix::io::ioctl_fionbio(&stdin, true)?;
    send_all(stdin.as_fd(), bytes, deadline)
}

/// Writes all of `bytes`, unless the other side closes.
pub(super) fn send_all(writer: BorrowedFd, mut bytes: &[u8], deadline: &Deadline) -> Result<()> {
    while !bytes.is_empty()
        && let written @ 1.. = send(writer, None, bytes, deadline)?
    {
        bytes = &bytes[written..];
    }
    Ok(())
}

/// A pty whose other side is gone gives `EIO`, and an unplugged port `ENXIO` or `ENODEV`.
fn means_closed(errno: Errno) -> bool {
    use Errno as E;
    matches!(errno, E::PIPE | E::CONNRESET | E::NOTCONN | E::IO | E::NXIO | E::NODEV)
}
