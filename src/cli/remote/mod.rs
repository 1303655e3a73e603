//! A daemon, as the commands call it.

mod run;

pub(super) use run::spec;

use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use tokio::runtime::Runtime;
use tonic::{Code, Status};

use super::Failure;
use crate::daemon::proto::job_service_client::JobServiceClient;
use crate::daemon::proto::{self, get_model_response::Part};
use crate::daemon::{Address, Connection, Token};

/// Where the daemon is.
#[derive(Debug, clap::Args)]
pub(super) struct DaemonArgs {
    /// Use the daemon at unix:PATH or HOST:PORT; unix: alone is the default socket
    #[arg(long, value_name = "ADDRESS", global = true, help_heading = "Daemon")]
    // The daemon is the one that talks to the system.
    #[arg(conflicts_with = "transcript")]
    pub daemon: Option<Address>,

    /// The token for a daemon at HOST:PORT [default: the variable MYHILL_TOKEN]
    #[arg(long, value_name = "FILE", requires = "daemon", global = true, help_heading = "Daemon")]
    token_file: Option<PathBuf>,

    /// Use TLS, and trust these certificates; needed for any address beyond loopback
    #[arg(long, value_name = "PEM", requires = "daemon", global = true, help_heading = "Daemon")]
    tls_ca: Option<PathBuf>,
}

/// A daemon, for code that blocks.
pub(super) struct Remote {
    address: Address,
    client: JobServiceClient<Connection>,
    runtime: Runtime,
    tls: bool,
    /// Whether it has answered a call.
    reached: bool,
}

impl DaemonArgs {
    pub fn connect(&self) -> Result<Remote, Failure> {
        let address =
            self.daemon.clone().ok_or_else(|| Failure::usage("this needs --daemon ADDRESS"))?;
        let token = match (&address, &self.token_file, std::env::var("MYHILL_TOKEN")) {
            (Address::Unix(_), ..) => Ok(None),
            (_, Some(path), _) => Token::read(path).map(Some),
            (_, _, Ok(text)) => {
                Token::new(&text).map(Some).map_err(|cause| format!("MYHILL_TOKEN: {cause}"))
            }
            _ => Err(format!(
                "{address} needs a token: give --token-file, or set MYHILL_TOKEN\n\
                 By default the daemon keeps it in the file `token` of its state directory."
            )),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Failure::unfinished)?;
        let connection =
            runtime.block_on(async { address.connect(token?, self.tls_ca.as_deref()) });
        let client = JobServiceClient::new(connection.map_err(Failure::usage)?)
            .max_decoding_message_size(usize::MAX);
        Ok(Remote { address, client, runtime, tls: self.tls_ca.is_some(), reached: false })
    }
}

impl Remote {
    /// Makes calls, and tells a request that is wrong from a daemon that is away.
    pub fn call<T>(
        &mut self,
        calls: impl AsyncFnOnce(&mut JobServiceClient<Connection>) -> Result<T, Status>,
    ) -> Result<T, Failure> {
        let result = self.runtime.block_on(calls(&mut self.client));
        self.reached |= result.is_ok();
        result.map_err(|status| match status.code() {
            Code::InvalidArgument
            | Code::NotFound
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::FailedPrecondition
            | Code::OutOfRange => Failure::usage(status.message()),
            _ => Failure::unfinished(self.explain(&status)),
        })
    }

    fn explain(&self, status: &Status) -> String {
        let address = &self.address;
        // Only a status that tonic made on this side has a source.
        let Some(cause) = std::iter::successors(status.source(), |&error| error.source()).last()
        else {
            return format!("{address}: {}", status.message());
        };
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let hint = match (kind, address) {
            _ if self.reached => return format!("the connection to {address} was lost: {cause}"),
            (Some(ErrorKind::NotFound | ErrorKind::ConnectionRefused), _) => {
                return format!(
                    "no daemon listens on {address}; `myhill serve --listen {address}` starts one"
                );
            }
            (_, Address::Unix(_)) => "",
            _ if self.tls => {
                "\nThe daemon must serve TLS, with a certificate for this name that --tls-ca trusts."
            }
            _ => "\nIf the daemon serves TLS, give --tls-ca.",
        };
        format!("{address}: {cause}{hint}")
    }

    /// A job, and its spec if that is asked for.
    pub fn get(&mut self, job_id: u64, with_spec: bool) -> Result<proto::GetJobResponse, Failure> {
        let request = proto::GetJobRequest { job_id, with_spec };
        Ok(self.call(async |client| client.get_job(request).await)?.into_inner())
    }

    /// All jobs, or those of one name, newest first.
    pub fn list(&mut self, name: Option<&str>) -> Result<Vec<proto::Job>, Failure> {
        self.call(async |client| {
            let mut request =
                proto::ListJobsRequest { name: name.map(str::to_owned), ..Default::default() };
            let mut jobs = Vec::new();
            loop {
                let page = client.list_jobs(request.clone()).await?.into_inner();
                jobs.extend(page.jobs);
                request.page_token = page.next_page_token;
                if request.page_token.is_empty() {
                    return Ok(jobs);
                }
            }
        })
    }

    /// A job's model, or its last hypothesis, if it has one.
    pub fn dot(&mut self, job_id: u64) -> Result<Option<String>, Failure> {
        self.call(async |client| {
            let request = proto::GetModelRequest { job_id, format: proto::ModelFormat::Dot as i32 };
            let mut parts = match client.get_model(request).await {
                Err(status) if status.code() == Code::FailedPrecondition => return Ok(None),
                parts => parts?.into_inner(),
            };
            let mut dot = String::new();
            while let Some(Part::Dot(part)) =
                parts.message().await?.and_then(|message| message.part)
            {
                dot += &part;
            }
            Ok(Some(dot))
        })
    }
}
