//! A client's way to a daemon.

use std::path::Path;

use tonic::service::{Interceptor, interceptor::InterceptedService};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use super::access::{HEADER, Token};
use super::address::{Address, KEEPALIVE, causes, require_loopback, resolve};
use crate::job::read_text;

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

impl Address {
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
