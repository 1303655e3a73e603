//! Where a daemon is, and the way to it.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use tonic::service::{Interceptor, interceptor::InterceptedService};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use super::access::{HEADER, Token};
use crate::job::read_text;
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

/// What the generated clients are made from.
pub type Connection = InterceptedService<Channel, Bearer>;

/// Adds the token to each call.
#[derive(Clone)]
pub struct Bearer(Option<Token>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(Token(header)) = &self.0 {
            request.metadata_mut().insert(HEADER, header.clone());
        }
        Ok(request)
    }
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

    /// A connection that opens at its first call. With `authority`, a PEM file of the certificates
    /// to trust, it uses TLS. It must be made within a tokio runtime.
    pub fn connect(
        &self,
        token: Option<Token>,
        authority: Option<&Path>,
    ) -> Result<Connection, String> {
        let fail = |error: tonic::transport::Error| format!("{self}: {}", causes(&error));
        let endpoint = match (self, authority) {
            (Self::Unix(_), _) => Endpoint::from_shared(self.to_string()),
            (Self::Tcp(address), None) => {
                require_loopback(&resolve(address)?, "--tls-ca")?;
                Endpoint::from_shared(format!("http://{address}"))
            }
            (Self::Tcp(address), Some(path)) => {
                let pem = read_text(path).map_err(|error| error.message)?;
                let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem));
                Endpoint::from_shared(format!("https://{address}"))
                    .and_then(|to| to.tls_config(tls))
            }
        };
        let endpoint =
            endpoint.map_err(fail)?.connect_timeout(KEEPALIVE).http2_keep_alive_interval(KEEPALIVE);
        Ok(InterceptedService::new(endpoint.connect_lazy(), Bearer(token)))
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
