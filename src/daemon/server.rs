//! The daemon's life: it listens, serves and drains.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, UnixListener};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};

use super::access::{Token, admit_owner};
use super::address::{Address, KEEPALIVE, causes, require_loopback, resolve};
use super::jobs::Jobs;
use super::policy::Policy;
use super::proto::DESCRIPTORS;
use super::proto::job_service_server::JobServiceServer;
use super::proto::model_service_server::ModelServiceServer;
use super::service::Service;
use crate::job::read_text;
use crate::store::{private_directory, state_directory};

const MAX_REQUEST_BYTES: usize = 64 << 20;
/// The most that macOS grants.
const OPEN_FILES: u64 = 10_240;
/// How long the jobs get to stop, and then the connections to close.
const JOBS_PATIENCE: Duration = Duration::from_secs(20);
const CONNECTIONS_PATIENCE: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_secs(1);

/// How to run the daemon.
#[derive(Debug)]
pub struct Options {
    /// Where to listen. The default socket is added unless one is a Unix socket.
    pub addresses: Vec<Address>,
    /// The guests' token. By default it is kept in the state directory.
    pub token_file: Option<PathBuf>,
    /// For every TCP address.
    pub tls: Option<Tls>,
    /// What jobs may do.
    pub policy: Policy,
}

/// The daemon's identity, in PEM files.
#[derive(Debug)]
pub struct Tls {
    /// Its certificate, and any that lead to the authority's.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

enum Listener {
    Owner(UnixListener, SocketFile),
    Guests(TcpListener, Box<Server>, Token),
}

/// Removes a socket that is no longer served.
struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // The next daemon copes with one that stays.
        let _ = fs::remove_file(&self.0);
    }
}

/// Serves until SIGTERM or SIGINT, and calls `ready` with the addresses once they take calls.
/// It fails only before that.
pub async fn serve(mut options: Options, ready: impl FnOnce(&[Address])) -> Result<(), String> {
    let state = state_directory().map_err(|error| error.to_string())?;
    let directory = state.join("daemon");
    let _lock = claim(&directory)?;
    allow_open_files();
    if !options.addresses.iter().any(|address| matches!(address, Address::Unix(_))) {
        options.addresses.push(Address::default_socket()?);
    }
    let (mut listeners, mut addresses) = (Vec::new(), Vec::new());
    for address in &options.addresses {
        let (listener, bound) = match address {
            Address::Unix(path) => {
                listen_for_owner(path).map_err(|error| format!("{address}: {error}"))?
            }
            Address::Tcp(address) => listen_for_guests(address, &options, &state).await?,
        };
        listeners.push(listener);
        addresses.push(bound);
    }
    let on = |kind| signal(kind).map_err(|error| error.to_string());
    let (mut terminate, mut interrupt) =
        (on(SignalKind::terminate())?, on(SignalKind::interrupt())?);
    let mut signalled = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };

    let jobs = Jobs::open(&directory, options.policy)
        .map_err(|error| format!("{}: {error}", directory.display()))?;
    let (stop, stopping) = watch::channel(false);
    let service = Service { jobs: jobs.clone(), stopping };
    let routes = routes(&service).await;
    let mut servers = JoinSet::new();
    for listener in listeners {
        servers.spawn(listener.serve(routes.clone(), service.stopping.clone()));
    }
    ready(&addresses);

    signalled().await;
    tracing::info!("draining");
    let drained = tokio::task::spawn_blocking(move || jobs.drain(JOBS_PATIENCE));
    stop.send_replace(true);
    tokio::select! {
        drained = drained => if !drained.unwrap_or(false) {
            tracing::warn!("a job did not stop in time, which counts as one of its crashes");
        },
        () = signalled() => {}
    }
    // A peer that reads nothing more must not keep the daemon.
    let closed = async { while servers.join_next().await.is_some() {} };
    let _ = tokio::time::timeout(CONNECTIONS_PATIENCE, closed).await;
    servers.shutdown().await;
    Ok(())
}

/// Each connection is an open file, and a shell allows as few as 256.
fn allow_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < OPEN_FILES) {
        limit.current = Some(limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES)));
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::warn!("the limit on open files was not raised: {error}");
        }
    }
}

/// Takes the daemon's directory for this process alone.
fn claim(directory: &Path) -> Result<File, String> {
    private_directory(directory).map_err(|error| error.to_string())?;
    let place = directory.display();
    let file = File::open(directory).map_err(|error| format!("{place}: {error}"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(fs::TryLockError::WouldBlock) => {
            Err(format!("another daemon is using {place}; MYHILL_STATE_DIR names another place"))
        }
        Err(error) => Err(format!("{place}: {error}")),
    }
}

fn listen_for_owner(path: &Path) -> io::Result<(Listener, Address)> {
    let path = std::path::absolute(path)?;
    if std::os::unix::net::SocketAddr::from_pathname(&path).is_err() {
        let message = "a socket's path has at most about 100 bytes; give --listen unix:PATH";
        return Err(io::Error::other(message));
    }
    let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
    let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    // A daemon that was killed leaves its socket behind.
    if is_socket && std::os::unix::net::UnixStream::connect(&path).is_err_and(refused) {
        fs::remove_file(&path)?;
    }
    let listener = Listener::Owner(UnixListener::bind(&path)?, SocketFile(path.clone()));
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok((listener, Address::Unix(path)))
}

async fn listen_for_guests(
    address: &str,
    options: &Options,
    state: &Path,
) -> Result<(Listener, Address), String> {
    let resolved = resolve(address)?;
    let server = Server::builder().http2_keepalive_interval(Some(KEEPALIVE));
    let server = match &options.tls {
        Some(Tls { certificate, key }) => {
            let read = |path| read_text(path).map_err(|error| error.message);
            let identity = Identity::from_pem(read(certificate)?, read(key)?);
            let tls = ServerTlsConfig::new().identity(identity).timeout(KEEPALIVE);
            let fail = |error| {
                format!("{} and {}: {}", certificate.display(), key.display(), causes(&error))
            };
            server.tls_config(tls).map_err(fail)?
        }
        None => require_loopback(&resolved, "--tls-cert and --tls-key").map(|()| server)?,
    };
    let token = options.token_file.as_deref().map_or_else(|| Token::keep_in(state), Token::read)?;
    let fail = |error| format!("{address}: {error}");
    let listener = TcpListener::bind(&*resolved).await.map_err(fail)?;
    let bound = Address::Tcp(listener.local_addr().map_err(fail)?.to_string());
    Ok((Listener::Guests(listener, Box::new(server), token), bound))
}

async fn routes(service: &Service) -> Routes {
    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<JobServiceServer<Service>>().await;
    health.set_serving::<ModelServiceServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Routes::new(JobServiceServer::new(service.clone()).max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(
            ModelServiceServer::new(service.clone()).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(health_service)
        .add_service(reflection().build_v1().expect("valid descriptors"))
        .add_service(reflection().build_v1alpha().expect("valid descriptors"))
}

/// Pauses after a connection could not be accepted. tonic tries again at once, and so would spin for
/// as long as the daemon has no file to spare.
fn patient<T>(incoming: impl Stream<Item = io::Result<T>>) -> impl Stream<Item = io::Result<T>> {
    incoming.then(|accepted| async {
        if let Err(error) = &accepted {
            tracing::warn!("a connection was not accepted: {error}");
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
        accepted
    })
}

impl Listener {
    async fn serve(self, routes: Routes, mut stopping: watch::Receiver<bool>) {
        let stopped = async move { drop(stopping.wait_for(|&stopping| stopping).await) };
        let served = match self {
            Self::Owner(listener, _file) => {
                let mut server = Server::builder().layer(InterceptorLayer::new(admit_owner));
                let incoming = patient(UnixListenerStream::new(listener));
                server.add_routes(routes).serve_with_incoming_shutdown(incoming, stopped).await
            }
            Self::Guests(listener, server, token) => {
                let mut server =
                    server.layer(InterceptorLayer::new(move |request| token.admit(request)));
                let incoming = patient(TcpIncoming::from(listener).with_nodelay(Some(true)));
                server.add_routes(routes).serve_with_incoming_shutdown(incoming, stopped).await
            }
        };
        if let Err(error) = served {
            tracing::error!("a listener has failed: {}", causes(&error));
        }
    }
}
