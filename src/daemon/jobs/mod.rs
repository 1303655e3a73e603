//! The one owner of the daemon's state: which jobs there are, and which of them run.

mod scheduler;
mod state;

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::SystemTime;

use self::state::{MAX_CRASHES, State};
use super::access::Caller;
use super::clients::Roles;
use super::error::Error;
use super::live::Live;
use super::lock;
use super::policy::Policy;
use super::proto::{Job, JobSpec, JobState, job_spec::Subject};
use super::records::Records;
use super::task::{Needs, Outcome, Task};
use crate::format::dot;

/// All jobs. Its methods may wait for the disk.
pub struct Jobs {
    pub policy: Policy,
    state: Mutex<State>,
    run_ended: Condvar,
}

impl Jobs {
    /// The jobs in a directory. The unfinished ones go on.
    pub fn open(directory: &Path, policy: Policy) -> Result<Arc<Self>, Error> {
        let jobs = Arc::new(Self {
            policy,
            state: Mutex::new(State::open(directory)?),
            run_ended: Condvar::new(),
        });
        let mut state = lock(&jobs.state);
        for job in state.records.recover()? {
            let (id, crashes) = (job.id, state.records.crashes(job.id)?);
            let spec = state.records.spec(id);
            let outcome = match spec.and_then(|spec| jobs.prepare(&spec.into(), Caller::of(&job))) {
                _ if crashes >= MAX_CRASHES => Outcome::bare(JobState::Failed, crashed(id)),
                Err(error) => Outcome::bare(JobState::Refused, error),
                Ok((_, needs)) => {
                    state.enqueue(job, needs, crashes);
                    continue;
                }
            };
            state.conclude(&Live::new(job, Roles::default(), Vec::new()), outcome);
        }
        jobs.schedule(&mut state, None);
        drop(state);
        Ok(jobs)
    }

    pub fn create(
        self: &Arc<Self>,
        caller: Caller,
        request_id: &str,
        spec: JobSpec,
    ) -> Result<Job, Error> {
        let spec = &Arc::new(spec);
        let prepared = self.prepare(spec, caller);
        let mut state = lock(&self.state);
        if let Some(id) = state.records.created_by(caller, request_id, spec)? {
            return state.job(caller, id);
        }
        let (task, needs) = prepared?;
        state.check_reuse(caller, spec)?;
        state.check_room()?;
        let job = state.records.atomically(|records| {
            let id = records.insert(caller, request_id, spec)?;
            // A power cut can take a job's record and leave its answers.
            state.answers.forget(caller, id)?;
            let job = Job {
                id,
                create_time: Some(SystemTime::now().into()),
                guest: caller == Caller::Guest,
                ..Job::default()
            };
            queue(records, job, spec)
        })?;
        let live = state.enqueue(job, needs, 0);
        self.schedule(&mut state, Some((live.job().id, task)));
        Ok(live.job())
    }

    pub fn resume(
        self: &Arc<Self>,
        caller: Caller,
        id: u64,
        spec: Option<JobSpec>,
    ) -> Result<Job, Error> {
        // Whoever resumes it, a guest's job has a guest's rights, for guests can read it.
        let creator = Caller::of(&self.get(caller, id)?);
        let spec = Arc::new(spec.map_or_else(|| self.spec(caller, id), Ok)?);
        let (task, needs) = self.prepare(&spec, creator)?;
        let mut state = lock(&self.state);
        let job = state.stopped_job(caller, id)?;
        let crashes = state.records.crashes(id)?;
        if job.state() == JobState::Finished {
            return Err(Error::Untimely(format!("job {id} is finished")));
        } else if crashes >= MAX_CRASHES {
            return Err(Error::Untimely(crashed(id)));
        }
        state.check_room()?;
        let job = state.records.atomically(|records| queue(records, job, &spec))?;
        let live = state.enqueue(job, needs, crashes);
        self.schedule(&mut state, Some((id, task)));
        Ok(live.job())
    }

    /// Tells a job to stop, which a running one takes a moment to do.
    pub fn cancel(&self, caller: Caller, id: u64) -> Result<Arc<Live>, Error> {
        let mut state = lock(&self.state);
        let live = state.live(caller, id)?;
        let State { records, running, active, .. } = &mut *state;
        if let Some(run) = running.get_mut(&id) {
            // A crash from now on must not bring it back.
            records.save(&Job { state: JobState::Cancelled as i32, ..live.job() })?;
            run.suspended = false;
            run.monitor.cancel();
        } else if active.contains_key(&id) {
            state.conclude(&live, Outcome::bare(JobState::Cancelled, "cancelled"));
        }
        Ok(live)
    }

    pub fn delete(&self, caller: Caller, id: u64) -> Result<(), Error> {
        let state = lock(&self.state);
        state.answers.forget(Caller::of(&state.stopped_job(caller, id)?), id)?;
        state.records.delete(id)
    }

    pub fn get(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        lock(&self.state).job(caller, id)
    }

    pub fn spec(&self, caller: Caller, id: u64) -> Result<JobSpec, Error> {
        let state = lock(&self.state);
        state.job(caller, id).and_then(|_| state.records.spec(id))
    }

    /// The newest jobs below a number.
    pub fn list(
        &self,
        caller: Caller,
        below: i64,
        name: Option<&str>,
        size: u32,
    ) -> Result<Vec<Job>, Error> {
        let state = lock(&self.state);
        let current = |job: Job| match state.active.get(&job.id) {
            Some(active) => active.live.job(),
            None => state.answers.mark(job),
        };
        Ok(state.records.page(caller, below, name, size)?.into_iter().map(current).collect())
    }

    pub fn live(&self, caller: Caller, id: u64) -> Result<Arc<Live>, Error> {
        lock(&self.state).live(caller, id)
    }

    /// A job's model, or its current hypothesis.
    pub fn dot(&self, caller: Caller, id: u64) -> Result<String, Error> {
        let state = lock(&self.state);
        let job = state.job(caller, id)?;
        if let Some(hypothesis) = state.active(caller, id).and_then(|live| live.hypothesis()) {
            drop(state);
            return Ok(dot::write_unfinished(&hypothesis));
        }
        // A full disk must not keep the model from its user.
        if job.state() == JobState::Finished
            && !job.fetched
            && let Err(error) = state.records.save(&Job { fetched: true, ..job })
        {
            tracing::warn!("job {id} was not marked as fetched: {error}");
        }
        let dot = Some(state.records.dot(id)?).filter(|dot| !dot.is_empty());
        dot.ok_or_else(|| Error::Untimely(format!("job {id} has no model or hypothesis")))
    }

    fn prepare(&self, spec: &Arc<JobSpec>, creator: Caller) -> Result<(Task, Needs), Error> {
        let task = Task::new(spec, creator, &self.policy).map_err(|error| error.within("spec"))?;
        let needs = task.needs();
        Ok((task, needs))
    }
}

/// Records that a job is to run with this spec.
fn queue(records: &Records, job: Job, spec: &JobSpec) -> Result<Job, Error> {
    let name = match &spec.subject {
        Some(Subject::Declared(name)) if spec.name.is_empty() => name,
        _ => &spec.name,
    };
    let job = Job {
        id: job.id,
        create_time: job.create_time,
        guest: job.guest,
        name: name.clone(),
        state: JobState::Queued as i32,
        ..Job::default()
    };
    records.set_spec(job.id, spec)?;
    records.save(&job)?;
    Ok(job)
}

fn crashed(id: u64) -> String {
    format!(
        "job {id} was running in {MAX_CRASHES} crashes of the daemon, so it is not resumed; a new job can reuse its answers"
    )
}
