//! The jobs on disk and in memory, which change together.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::daemon::access::Caller;
use crate::daemon::answers::Answers;
use crate::daemon::clients::Roles;
use crate::daemon::error::{Error, abridge};
use crate::daemon::live::Live;
use crate::daemon::proto::{Job, JobSpec, JobState};
use crate::daemon::records::Records;
use crate::daemon::task::{Needs, Outcome};
use crate::query::Monitor;

/// A job that was running in so many crashes may be their cause.
pub const MAX_CRASHES: u32 = 3;
/// The most jobs that have not stopped.
const MAX_ACTIVE: usize = 20_000;

pub struct State {
    pub records: Records,
    pub answers: Answers,
    /// The jobs that have not stopped, oldest first.
    pub active: BTreeMap<u64, Active>,
    /// Those of them that have a thread.
    pub running: BTreeMap<u64, Run>,
    pub draining: bool,
}

pub struct Active {
    pub live: Arc<Live>,
    pub resources: Vec<String>,
}

pub struct Run {
    pub monitor: Arc<Monitor>,
    /// Whether it was cancelled only to be queued again.
    pub suspended: bool,
}

impl Run {
    pub fn suspend(&mut self) {
        self.suspended |= !self.monitor.is_cancelled();
        self.monitor.cancel();
    }
}

impl State {
    pub fn open(directory: &Path) -> Result<Self, Error> {
        Ok(Self {
            records: Records::open(&directory.join("jobs.sqlite"))?,
            answers: Answers::open(directory)?,
            active: BTreeMap::new(),
            running: BTreeMap::new(),
            draining: false,
        })
    }

    pub fn active(&self, caller: Caller, id: u64) -> Option<&Arc<Live>> {
        let live = self.active.get(&id).map(|active| &active.live);
        live.filter(|live| caller.sees(Caller::of(&live.job())))
    }

    fn recorded(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        Ok(self.answers.mark(self.records.job(caller, id)?))
    }

    pub fn job(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        self.active(caller, id).map_or_else(|| self.recorded(caller, id), |live| Ok(live.job()))
    }

    pub fn stopped_job(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        match self.active(caller, id) {
            Some(_) => Err(Error::Untimely(format!("job {id} has not stopped"))),
            None => self.recorded(caller, id),
        }
    }

    pub fn live(&self, caller: Caller, id: u64) -> Result<Arc<Live>, Error> {
        match self.active(caller, id) {
            Some(live) => Ok(live.clone()),
            None => Ok(Live::new(
                self.recorded(caller, id)?,
                Roles::default(),
                self.records.remarks(id)?,
            )),
        }
    }

    pub fn check_reuse(&self, caller: Caller, spec: &JobSpec) -> Result<(), Error> {
        let Some(id) = spec.reuse else { return Ok(()) };
        let earlier = self.stopped_job(caller, id)?;
        match (earlier.answers_kept, Caller::of(&earlier) == caller) {
            (true, true) => Ok(()),
            (false, _) => Err(Error::Untimely(format!("job {id} has no stored answers"))),
            (_, false) => Err(Error::Untimely(format!(
                "job {id} is a guest's, so its answers are not trusted"
            ))),
        }
    }

    pub fn check_room(&self) -> Result<(), Error> {
        match self.active.len() {
            _ if self.draining => Err(Error::Stopping),
            MAX_ACTIVE.. => Err(Error::Exhausted(format!("{MAX_ACTIVE} jobs are queued already"))),
            _ => Ok(()),
        }
    }

    /// Records how a job stopped, and only then tells its watchers. A suspended one is queued again.
    pub fn conclude(&mut self, live: &Live, outcome: Outcome) {
        let mut job = live.job();
        let suspended = self.running.remove(&job.id).is_some_and(|run| run.suspended);
        if suspended && outcome.state == JobState::Cancelled {
            job.set_state(JobState::Queued);
        } else {
            job.set_state(outcome.state);
            (job.error, job.report) = (abridge(&outcome.error), outcome.report);
        }
        // A failed job has no model, not even the hypothesis of an earlier run.
        let dot = outcome.dot.or((outcome.state == JobState::Failed).then(String::new));
        let saved = self.records.atomically(|records| {
            dot.iter().try_for_each(|dot| records.set_dot(job.id, dot))?;
            records.set_remarks(job.id, live.remarks())?;
            records.save(&job)
        });
        if let Err(error) = saved {
            job.set_state(JobState::Failed);
            (job.error, job.report) = (format!("the result was not stored: {error}"), None);
            if let Err(error) = self.records.save(&job) {
                tracing::error!(
                    "job {} has stopped, but will run again after a restart: {error}",
                    job.id
                );
            }
        }
        tracing::info!(state = ?job.state(), error = job.error, "job {} has stopped", job.id);
        if job.state().has_stopped() {
            self.active.remove(&job.id);
        }
        live.publish(self.answers.mark(job), None);
    }

    pub fn enqueue(&mut self, mut job: Job, needs: Needs, crashes: u32) -> Arc<Live> {
        let Needs { mut resources, roles } = needs;
        // Jobs on their last try take turns, so that the one to blame takes no other with it.
        resources.extend((crashes + 1 == MAX_CRASHES).then(|| "the last try".to_owned()));
        job.set_state(JobState::Queued);
        let (id, live) = (job.id, Live::new(job, roles, Vec::new()));
        self.active.insert(id, Active { live: live.clone(), resources });
        live
    }
}
