//! Where a daemon is, and what both ends of a connection share.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::store::state_directory;

/// How long a connection may be quiet before its other end is pinged, and then given up.
pub(super) const KEEPALIVE: Duration = Duration::from_secs(30);

/// Where a daemon listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `unix:PATH`.
    Unix(PathBuf),
    /// `HOST:PORT`.
    Tcp(String),
}

impl FromStr for Address {
    type Err = String;

    /// `unix:` alone is the default socket.
    fn from_str(text: &str) -> Result<Self, String> {
        let has_port = |(host, port): (&str, &str)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
        };
        match text.strip_prefix("unix://").or(text.strip_prefix("unix:")) {
            Some("") => Self::default_socket(),
            Some(path) => Ok(Self::Unix(path.into())),
            None if text.rsplit_once(':').is_some_and(has_port) => Ok(Self::Tcp(text.to_owned())),
            None => Err("an address is unix:PATH, or HOST:PORT such as 127.0.0.1:7411".to_owned()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
            Self::Tcp(address) => f.write_str(address),
        }
    }
}

impl Address {
    /// The socket in the state directory.
    pub(super) fn default_socket() -> Result<Self, String> {
        let directory = state_directory().map_err(|error| error.to_string())?;
        Ok(Self::Unix(directory.join("daemon.sock")))
    }
}

pub(super) fn resolve(address: &str) -> Result<Vec<SocketAddr>, String> {
    let found = address.to_socket_addrs().map_err(|error| format!("{address}: {error}"))?;
    Ok(found.collect())
}

/// Fails for an address at which the token would cross a network in the clear.
pub(super) fn require_loopback(addresses: &[SocketAddr], flags: &str) -> Result<(), String> {
    match addresses.iter().find(|address| !address.ip().to_canonical().is_loopback()) {
        Some(address) => {
            Err(format!("{address} is beyond loopback, so it needs TLS: give {flags}"))
        }
        None => Ok(()),
    }
}

/// An error with its sources, since tonic's own says only "transport error".
pub(super) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_tls() {
        let allowed = |texts: &[&str]| {
            let addresses: Vec<SocketAddr> =
                texts.iter().map(|text| text.parse().unwrap()).collect();
            require_loopback(&addresses, "").is_ok()
        };
        assert!(allowed(&["127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"]));
        for beyond in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            assert!(!allowed(&["127.0.0.1:1", beyond]), "{beyond}");
        }
    }
}
