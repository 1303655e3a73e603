//! A TCP connection.

use std::io;
use std::net::{Shutdown, SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use socket2::{Domain, Socket, Type};

use super::{Arrival, Channel, Endpoints, Scopes, Transport, stream};
use crate::config::{self, Checked, Key};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::process::Host;
use crate::template::Values;
use crate::text::escape;

#[derive(Debug)]
pub(super) struct TcpTransport {
    addresses: Endpoints,
    independent: bool,
}

impl TcpTransport {
    pub fn new(config: &config::Tcp, scopes: &Scopes, key: &Key) -> Checked<Self> {
        let own = config.addresses.is_empty() && scopes.command.names.contains("port");
        let address = config.address.as_deref().or(own.then_some("127.0.0.1:{{port}}"));
        let check = |address: &str, key: &Key| {
            let valid = address.rsplit_once(':').is_some_and(|(host, port)| {
                !host.is_empty() && !host.contains('/') && matches!(port.parse::<u16>(), Ok(1..))
            });
            key.require(valid, r#"an address is HOST:PORT, as in "127.0.0.1:7000""#)
        };
        let (one, many) = (("address", address), ("addresses", &config.addresses[..]));
        Ok(Self {
            addresses: Endpoints::new(one, many, scopes.place, key, check)?,
            independent: config.independent,
        })
    }
}

impl Transport for TcpTransport {
    fn open(&self, copy: usize, host: &mut Host, deadline: &Deadline) -> Result<Box<dyn Channel>> {
        let mut candidates = resolve(self.addresses.get(copy, &host.values), deadline)?;
        if self.independent && !candidates.is_empty() {
            // Spreads the copies over the hosts behind one name.
            candidates.sort();
            let first = copy % candidates.len();
            candidates.rotate_left(first);
        }
        let mut failure = Error::Failed("the name has no address".into());
        for candidate in candidates {
            match connect(candidate, deadline) {
                Ok(socket) => return Ok(Box::new(TcpChannel { socket, unacknowledged: false })),
                Err(Error::Io(error)) => {
                    failure = Error::Failed(format!("cannot connect: {error}"))
                }
                Err(cause) => failure = cause,
            }
        }
        Err(failure)
    }

    fn check_vacant(&self, copy: usize, deadline: &Deadline) -> Result<()> {
        let Some(address) = self.addresses.fixed().nth(copy) else {
            return Ok(());
        };
        // The job's server would fail to bind, but only after inputs had gone to the stranger.
        if resolve(address, deadline)?.into_iter().any(|address| connect(address, deadline).is_ok())
        {
            return Err(Error::Failed("another server is listening there already".into()));
        }
        Ok(())
    }

    fn title(&self, copy: usize, values: &Values) -> String {
        escape(self.addresses.get(copy, values).as_bytes())
    }

    fn copies(&self) -> Option<usize> {
        self.addresses.copies().filter(|_| !self.independent)
    }

    fn resources(&self, _: &Path) -> Vec<String> {
        let exclusive = self.addresses.fixed().filter(|_| !self.independent);
        exclusive.map(|address| format!("tcp:{address}")).collect()
    }
}

fn resolve(address: String, deadline: &Deadline) -> Result<Vec<SocketAddr>> {
    if let Ok(literal) = address.parse() {
        return Ok(vec![literal]);
    }
    // The resolver has no timeout, so it gets a thread that can be left behind.
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(address.to_socket_addrs()))?;
    while let Some(slice) = deadline.slice()? {
        if let Ok(found) = receiver.recv_timeout(slice) {
            return Ok(found?.collect());
        }
    }
    Err(deadline.missed("the name was not resolved"))
}

fn connect(address: SocketAddr, deadline: &Deadline) -> Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_tcp_nodelay(true)?;
    match rustix::net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        Err(errno) => return Err(errno.into()),
    }
    if !deadline.poll(&mut [PollFd::new(&socket, PollFlags::OUT)])? {
        return Err(deadline.missed("no connection"));
    }
    match socket.take_error()? {
        // It was accepted and closed at once, which a read will find as it would a moment later.
        Some(error) if error.kind() != io::ErrorKind::ConnectionReset => Err(error.into()),
        _ => Ok(socket),
    }
}

struct TcpChannel {
    socket: Socket,
    /// Something was received since the last write, which would have acknowledged it.
    unacknowledged: bool,
}

impl Channel for TcpChannel {
    fn send(&mut self, bytes: &[u8], deadline: &Deadline) -> Result<usize> {
        self.unacknowledged = false;
        stream::send(self.socket.as_fd(), Some(self.socket.as_fd()), bytes, deadline)
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Option<&Deadline>) -> Result<Arrival> {
        if wait.is_some() && std::mem::take(&mut self.unacknowledged) {
            // Nagle's algorithm holds a server's second write until the first is acknowledged, and
            // a delayed acknowledgement takes 40 ms.
            #[cfg(target_os = "linux")]
            let _ = rustix::net::sockopt::set_tcp_quickack(&self.socket, true);
        }
        let arrival = stream::receive(self.socket.as_fd(), inbox, wait)?;
        self.unacknowledged |= arrival == Arrival::Data;
        Ok(arrival)
    }

    fn finish(&mut self) {
        // It fails only if the connection is gone already.
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}
