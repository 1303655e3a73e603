//! Who is calling.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use subtle::ConstantTimeEq;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::server::UdsConnectInfo;
use tonic::{Request, Status};

use crate::job::read_text;

pub(super) const HEADER: &str = "authorization";

/// Who made a call, or created a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The user who runs the daemon, on its Unix socket.
    Owner,
    /// Whoever has the token, over TCP.
    Guest,
}

impl Caller {
    pub fn of(job: &super::proto::Job) -> Self {
        if job.guest { Self::Guest } else { Self::Owner }
    }

    pub fn sees(self, creator: Self) -> bool {
        self == Self::Owner || creator == Self::Guest
    }
}

/// The secret that admits a guest. It is marked as sensitive, so no log shows it.
#[derive(Clone, Debug)]
pub struct Token(pub(super) AsciiMetadataValue);

impl Token {
    /// A token, without the blanks around it.
    pub fn new(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let header = format!("Bearer {text}").parse().ok();
        let mut header: AsciiMetadataValue = header
            .filter(|_| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or("a token is one word of printable ASCII")?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    /// The token in a file.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = read_text(path).map_err(|error| error.message)?;
        if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0) {
            tracing::warn!("every user can read the token in {}", path.display());
        }
        Self::new(&text).map_err(|cause| format!("{}: {cause}", path.display()))
    }

    /// The token in a directory's file `token`, which is created if it is not there.
    pub(super) fn keep_in(directory: &Path) -> Result<Self, String> {
        let path = directory.join("token");
        let create = || -> std::io::Result<()> {
            // A temporary file is its owner's alone.
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            let [high, low]: [u128; 2] = rand::random();
            writeln!(file, "{high:032x}{low:032x}")?;
            file.as_file().sync_data()?;
            file.persist_noclobber(&path)?;
            Ok(())
        };
        if !path.exists() {
            create().map_err(|error| format!("{}: {error}", path.display()))?;
        }
        Self::read(&path)
    }

    /// Lets a call with this token pass, as a guest's.
    pub(super) fn admit(&self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let Some(given) = request.metadata_mut().remove(HEADER) else {
            let message = "over TCP every call needs the header `authorization: Bearer TOKEN`";
            return Err(Status::unauthenticated(message));
        };
        if !bool::from(given.as_bytes().ct_eq(self.0.as_bytes())) {
            return Err(Status::unauthenticated("the token is wrong"));
        }
        request.extensions_mut().insert(Caller::Guest);
        Ok(request)
    }
}

/// Lets a call on the Unix socket pass, as the owner's. The socket's mode is not enough: it is set
/// only after the socket exists.
pub(super) fn admit_owner(mut request: Request<()>) -> Result<Request<()>, Status> {
    let peer = request.extensions().get::<UdsConnectInfo>();
    let user = peer.and_then(|peer| peer.peer_cred).map(|peer| peer.uid());
    if !user.is_some_and(|user| user == 0 || user == rustix::process::geteuid().as_raw()) {
        return Err(Status::permission_denied("this socket belongs to another user"));
    }
    request.extensions_mut().insert(Caller::Owner);
    Ok(request)
}
