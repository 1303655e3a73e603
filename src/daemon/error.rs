//! Why a call fails, and the status that says so.

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The most bytes of a message in a status or a list. Clients refuse headers past 8 KiB.
const MAX_MESSAGE: usize = 800;

/// Why a call fails.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A field of the request makes no sense.
    #[error("{message}")]
    Invalid { field: String, message: String },
    /// A field asks for what this caller may not have.
    #[error("{message}")]
    Forbidden { field: String, message: String },
    #[error("there is no {0}")]
    NotFound(String),
    #[error("this request id has created job {0}, from another spec")]
    Conflict(u64),
    /// The call does not fit the state of the job or of the stream.
    #[error("{0}")]
    Untimely(String),
    #[error("{0}")]
    Exhausted(String),
    #[error("no message came within {}", humantime::format_duration(*.0))]
    Late(std::time::Duration),
    #[error("the daemon is stopping; unfinished jobs go on when it is back")]
    Stopping,
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(field: impl ToString, message: impl ToString) -> Self {
        Self::Invalid { field: field.to_string(), message: message.to_string() }
    }

    pub fn forbidden(field: impl ToString, message: impl ToString) -> Self {
        Self::Forbidden { field: field.to_string(), message: message.to_string() }
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }

    /// The same error, for a message that is the field `parent` of another.
    pub fn within(mut self, parent: &str) -> Self {
        if let Self::Invalid { field, .. } | Self::Forbidden { field, .. } = &mut self {
            let dot = if field.is_empty() || field.starts_with('[') { "" } else { "." };
            *field = format!("{parent}{dot}{field}");
        }
        self
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Internal(format!("the list of jobs: {error}"))
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Internal(format!("the list of jobs is damaged: {error}"))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let message = abridge(&error.to_string());
        let (code, field) = match error {
            Error::Invalid { field, .. } => (Code::InvalidArgument, Some(field)),
            Error::Forbidden { field, .. } => (Code::PermissionDenied, Some(field)),
            Error::NotFound(_) => (Code::NotFound, None),
            Error::Conflict(_) => (Code::AlreadyExists, None),
            Error::Untimely(_) => (Code::FailedPrecondition, None),
            Error::Exhausted(_) => (Code::ResourceExhausted, None),
            Error::Late(_) => (Code::DeadlineExceeded, None),
            Error::Stopping => (Code::Unavailable, None),
            Error::Internal(_) => (Code::Internal, None),
        };
        match field {
            Some(field) => {
                let details = ErrorDetails::with_bad_request_violation(abridge(&field), &message);
                Status::with_error_details(code, message, details)
            }
            None => Status::new(code, message),
        }
    }
}

/// A message that quotes what a client or a system sent, cut to a safe length.
pub fn abridge(message: &str) -> String {
    match message.len() > MAX_MESSAGE {
        true => format!("{}…", &message[..message.floor_char_boundary(MAX_MESSAGE)]),
        false => message.to_owned(),
    }
}
