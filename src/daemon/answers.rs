//! Where the jobs' observations are: each in the run of the job's number.

use std::path::Path;

use super::access::Caller;
use super::error::Error;
use super::proto::Job;
use crate::store::{Cause, Store};

/// The owner's answers and the guests', apart, so that neither can reuse or displace the other's.
pub struct Answers {
    owner: Store,
    guests: Store,
}

impl Answers {
    pub fn open(directory: &Path) -> Result<Self, Error> {
        let open = |name| Store::open(directory.join(name)).map_err(Error::internal);
        Ok(Self { owner: open("owner")?, guests: open("guests")? })
    }

    pub fn of(&self, creator: Caller) -> &Store {
        match creator {
            Caller::Owner => &self.owner,
            Caller::Guest => &self.guests,
        }
    }

    /// The job, with `answers_kept` as it is now.
    pub fn mark(&self, job: Job) -> Job {
        let answers_kept =
            job.state().has_stopped() && self.of(Caller::of(&job)).path(job.id).exists();
        Job { answers_kept, ..job }
    }

    /// Removes a job's answers, if it has any.
    pub fn forget(&self, creator: Caller, id: u64) -> Result<(), Error> {
        match self.of(creator).remove(id) {
            Err(error) if !matches!(error.cause, Cause::Missing) => Err(Error::internal(error)),
            _ => Ok(()),
        }
    }
}
