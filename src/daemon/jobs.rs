//! The one owner of the daemon's state: which jobs there are, and which of them run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, SystemTime};

use super::access::Caller;
use super::answers::Answers;
use super::clients::Roles;
use super::error::{Error, abridge};
use super::live::Live;
use super::lock;
use super::policy::Policy;
use super::proto::{Job, JobSpec, JobState, job_spec::Subject};
use super::records::Records;
use super::task::{Needs, Outcome, Task};
use crate::format::dot;
use crate::query::Monitor;

/// A job that was running in so many crashes may be their cause.
const MAX_CRASHES: u32 = 3;
/// The most jobs that have not stopped.
const MAX_ACTIVE: usize = 20_000;
/// A job's thread has the stack that the command has.
const STACK_BYTES: usize = 8 << 20;

/// All jobs. Its methods may wait for the disk.
pub struct Jobs {
    pub policy: Policy,
    state: Mutex<State>,
    run_ended: Condvar,
}

struct State {
    records: Records,
    answers: Answers,
    /// The jobs that have not stopped, oldest first.
    active: BTreeMap<u64, Active>,
    /// Those of them that have a thread.
    running: BTreeMap<u64, Run>,
    draining: bool,
}

struct Active {
    live: Arc<Live>,
    resources: Vec<String>,
}

struct Run {
    monitor: Arc<Monitor>,
    /// Whether it was cancelled only to be queued again.
    suspended: bool,
}

impl Run {
    fn suspend(&mut self) {
        self.suspended |= !self.monitor.is_cancelled();
        self.monitor.cancel();
    }
}

impl Jobs {
    /// The jobs in a directory. The unfinished ones go on.
    pub fn open(directory: &Path, policy: Policy) -> Result<Arc<Self>, Error> {
        let state = State {
            records: Records::open(&directory.join("jobs.sqlite"))?,
            answers: Answers::open(directory)?,
            active: BTreeMap::new(),
            running: BTreeMap::new(),
            draining: false,
        };
        let jobs = Arc::new(Self { policy, state: Mutex::new(state), run_ended: Condvar::new() });
        let mut state = lock(&jobs.state);
        for job in state.records.recover()? {
            let (id, crashes) = (job.id, state.records.crashes(job.id)?);
            let spec = state.records.spec(id);
            let outcome = match spec.and_then(|spec| jobs.needs(&spec, Caller::of(&job))) {
                _ if crashes >= MAX_CRASHES => Outcome::bare(JobState::Failed, crashed(id)),
                Err(error) => Outcome::bare(JobState::Refused, error),
                Ok(needs) => {
                    state.enqueue(job, needs, crashes);
                    continue;
                }
            };
            state.conclude(&Live::new(job, Roles::default(), Vec::new()), outcome);
        }
        jobs.schedule(&mut state);
        drop(state);
        Ok(jobs)
    }

    pub fn create(
        self: &Arc<Self>,
        caller: Caller,
        request_id: &str,
        spec: &JobSpec,
    ) -> Result<Job, Error> {
        let needs = self.needs(spec, caller);
        let mut state = lock(&self.state);
        if let Some(id) = state.records.created_by(caller, request_id, spec)? {
            return state.job(caller, id);
        }
        let needs = needs?;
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
        self.schedule(&mut state);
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
        let spec = spec.map_or_else(|| lock(&self.state).records.spec(id), Ok)?;
        let needs = self.needs(&spec, creator)?;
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
        self.schedule(&mut state);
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
        if let Some(hypothesis) = state.live(caller, id)?.hypothesis() {
            drop(state);
            return Ok(dot::write_unfinished(&hypothesis));
        }
        let dot = Some(state.records.dot(id)?).filter(|dot| !dot.is_empty());
        dot.ok_or_else(|| Error::Untimely(format!("job {id} has no model or hypothesis")))
    }

    /// To be called when a client has come or gone.
    pub fn reschedule(self: &Arc<Self>) {
        self.schedule(&mut lock(&self.state));
    }

    /// Starts nothing more, suspends what runs, and waits for that. Returns whether all stopped.
    pub fn drain(&self, patience: Duration) -> bool {
        let mut state = lock(&self.state);
        state.draining = true;
        state.running.values_mut().for_each(Run::suspend);
        let waited =
            self.run_ended.wait_timeout_while(state, patience, |state| !state.running.is_empty());
        waited.is_ok_and(|(_, wait)| !wait.timed_out())
    }

    fn needs(&self, spec: &JobSpec, creator: Caller) -> Result<Needs, Error> {
        Task::new(spec, creator, &self.policy)
            .and_then(|task| task.needs())
            .map_err(|error| error.within("spec"))
    }

    /// Starts the oldest jobs that can run. One that waits for a client makes way for them.
    fn schedule(self: &Arc<Self>, state: &mut State) {
        let mut idle: Vec<u64> = state.running.keys().copied().collect();
        idle.retain(|id| !state.active[id].live.is_served());
        let mut next = 0;
        while !state.draining
            && state.running.len() < self.policy.jobs + idle.len()
            && let Some((&id, job)) = state.active.range(next..).next()
        {
            next = id + 1;
            if state.running.contains_key(&id) || !job.live.is_served() {
                continue;
            }
            let holds = |other: &u64| {
                state.active[other].resources.iter().any(|r| job.resources.contains(r))
            };
            let mut obstacles: Vec<u64> = state.running.keys().copied().filter(holds).collect();
            if obstacles.is_empty() && state.running.len() >= self.policy.jobs {
                obstacles.extend(idle.first());
            }
            if obstacles.is_empty() {
                let live = job.live.clone();
                if let Err(error) = self.start(state, &live) {
                    state.conclude(&live, Outcome::bare(JobState::Failed, error));
                }
            } else if obstacles.iter().all(|other| idle.contains(other)) {
                for other in obstacles {
                    state.running.entry(other).and_modify(Run::suspend);
                }
            }
        }
    }

    fn start(self: &Arc<Self>, state: &mut State, live: &Arc<Live>) -> Result<(), Error> {
        let job = Job { state: JobState::Running as i32, ..live.job() };
        let (id, creator) = (job.id, Caller::of(&job));
        let spec = state.records.spec(id)?;
        state.records.atomically(|records| records.save(&job))?;
        let monitor = Arc::<Monitor>::default();
        live.publish(job, Some(monitor.clone()));
        let (jobs, live, hooks) = (self.clone(), live.clone(), live.hooks(monitor.clone()));
        let store = state.answers.of(creator).clone();
        let work = move || {
            let _span = tracing::warn_span!("job", id).entered();
            tracing::info!("job {id} has started");
            let outcome = Outcome::of_run(|| {
                Task::new(&spec, creator, &jobs.policy)?.run(id, &store, &hooks, &live.roster)
            });
            if store.path(id).exists()
                && let Err(error) = store.prune()
            {
                tracing::warn!("old answers were not removed: {error}");
            }
            let mut state = lock(&jobs.state);
            state.conclude(&live, outcome);
            jobs.schedule(&mut state);
            jobs.run_ended.notify_all();
        };
        let thread = std::thread::Builder::new().name(format!("job {id}")).stack_size(STACK_BYTES);
        thread.spawn(work).map_err(Error::internal)?;
        state.running.insert(id, Run { monitor, suspended: false });
        Ok(())
    }
}

impl State {
    fn active(&self, caller: Caller, id: u64) -> Option<&Arc<Live>> {
        let live = self.active.get(&id).map(|active| &active.live);
        live.filter(|live| caller.sees(Caller::of(&live.job())))
    }

    fn recorded(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        Ok(self.answers.mark(self.records.job(caller, id)?))
    }

    fn job(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        self.active(caller, id).map_or_else(|| self.recorded(caller, id), |live| Ok(live.job()))
    }

    fn stopped_job(&self, caller: Caller, id: u64) -> Result<Job, Error> {
        match self.active(caller, id) {
            Some(_) => Err(Error::Untimely(format!("job {id} has not stopped"))),
            None => self.recorded(caller, id),
        }
    }

    fn live(&self, caller: Caller, id: u64) -> Result<Arc<Live>, Error> {
        match self.active(caller, id) {
            Some(live) => Ok(live.clone()),
            None => Ok(Live::new(
                self.recorded(caller, id)?,
                Roles::default(),
                self.records.remarks(id)?,
            )),
        }
    }

    fn check_reuse(&self, caller: Caller, spec: &JobSpec) -> Result<(), Error> {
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

    fn check_room(&self) -> Result<(), Error> {
        match self.active.len() {
            _ if self.draining => Err(Error::Stopping),
            MAX_ACTIVE.. => Err(Error::Exhausted(format!("{MAX_ACTIVE} jobs are queued already"))),
            _ => Ok(()),
        }
    }

    /// Records how a job stopped, and only then tells its watchers. A suspended one is queued again.
    fn conclude(&mut self, live: &Live, outcome: Outcome) {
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

    fn enqueue(&mut self, mut job: Job, needs: Needs, crashes: u32) -> Arc<Live> {
        let Needs { mut resources, roles } = needs;
        // Jobs on their last try take turns, so that the one to blame takes no other with it.
        resources.extend((crashes + 1 == MAX_CRASHES).then(|| "the last try".to_owned()));
        job.set_state(JobState::Queued);
        let (id, live) = (job.id, Live::new(job, roles, Vec::new()));
        self.active.insert(id, Active { live: live.clone(), resources });
        live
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
