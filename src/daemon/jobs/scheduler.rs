//! Which jobs run, each on a thread of its own.

use std::sync::Arc;
use std::time::Duration;

use super::Jobs;
use super::state::{Run, State};
use crate::daemon::access::Caller;
use crate::daemon::error::Error;
use crate::daemon::live::Live;
use crate::daemon::lock;
use crate::daemon::proto::{Job, JobState};
use crate::daemon::task::{Outcome, Task};
use crate::query::Monitor;

/// A job's thread has the stack that the command has.
const STACK_BYTES: usize = 8 << 20;

impl Jobs {
    /// To be called when a client has come or gone.
    pub fn reschedule(self: &Arc<Self>) {
        self.schedule(&mut lock(&self.state), None);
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

    /// Starts the oldest jobs that can run. One that waits for a client makes way for them.
    ///
    /// A job that was just checked is `ready`, and is not read again if it starts now. One that has
    /// to wait keeps its spec on disk alone.
    pub(super) fn schedule(self: &Arc<Self>, state: &mut State, mut ready: Option<(u64, Task)>) {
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
                let task = ready.take_if(|(own, _)| *own == id).map(|(_, task)| task);
                if let Err(error) = self.start(state, &live, task) {
                    state.conclude(&live, Outcome::bare(JobState::Failed, error));
                }
            } else if obstacles.iter().all(|other| idle.contains(other)) {
                for other in obstacles {
                    state.running.entry(other).and_modify(Run::suspend);
                }
            }
        }
    }

    fn start(
        self: &Arc<Self>,
        state: &mut State,
        live: &Arc<Live>,
        task: Option<Task>,
    ) -> Result<(), Error> {
        let job = Job { state: JobState::Running as i32, ..live.job() };
        let (id, creator) = (job.id, Caller::of(&job));
        state.records.atomically(|records| records.save(&job))?;
        let monitor = Arc::<Monitor>::default();
        live.publish(job, Some(monitor.clone()));
        let (jobs, live, hooks) = (self.clone(), live.clone(), live.hooks(monitor.clone()));
        let store = state.answers.of(creator).clone();
        let work = move || {
            let _span = tracing::warn_span!("job", id).entered();
            tracing::info!("job {id} has started");
            let outcome = Outcome::of_run(|| {
                let read = || Task::new(&jobs.spec(creator, id)?.into(), creator, &jobs.policy);
                task.map_or_else(read, Ok)?.run(id, &store, &hooks, &live.roster)
            });
            let mut state = lock(&jobs.state);
            state.conclude(&live, outcome);
            jobs.schedule(&mut state, None);
            jobs.run_ended.notify_all();
        };
        let thread = std::thread::Builder::new().name(format!("job {id}")).stack_size(STACK_BYTES);
        thread.spawn(work).map_err(Error::internal)?;
        state.running.insert(id, Run { monitor, suspended: false });
        Ok(())
    }
}
