//! A job as its watchers and clients see it. They read it when they are ready, so none can slow it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tokio::sync::watch;

use super::clients::{Roles, Roster};
use super::proto::{self, Job, JobState, Remark, remark::Text};
use crate::automata::Model;
use crate::job::{Event, Hooks};
use crate::query::{Monitor, Phase};

/// The bytes of remarks that are kept, which one message can hold.
const MAX_REMARKS: usize = 2 << 20;
/// How often a watcher looks at the counters.
const TICK: Duration = Duration::from_millis(100);

/// A job that is being watched, or has not stopped.
pub struct Live {
    /// The clients that it needs.
    pub roles: Roles,
    /// The clients that it has.
    pub roster: Roster,
    /// A change of state wakes the watchers. They find any other at their next tick.
    view: watch::Sender<View>,
}

#[derive(Default)]
struct View {
    job: Job,
    /// The counters, while it runs.
    monitor: Option<Arc<Monitor>>,
    hypothesis: Option<Arc<Model>>,
    remarks: Remarks,
}

/// The latest remarks.
#[derive(Default)]
struct Remarks {
    kept: VecDeque<Remark>,
    bytes: usize,
    dropped: usize,
}

impl Remarks {
    fn push(&mut self, remark: Remark) {
        let size = |remark: &Remark| remark.encoded_len() + size_of::<Remark>();
        self.bytes += size(&remark);
        self.kept.push_back(remark);
        while self.bytes > MAX_REMARKS
            && let Some(oldest) = self.kept.pop_front()
        {
            self.bytes -= size(&oldest);
            self.dropped += 1;
        }
    }

    /// Those after the first `seen`, which then counts them too.
    fn after(&self, seen: &mut usize) -> Vec<Remark> {
        let missed = self.dropped.saturating_sub(*seen);
        let gap = (missed > 0)
            .then(|| Remark { text: Some(Text::Note(format!("{missed} remarks are left out"))) });
        let new = self.kept.range(*seen + missed - self.dropped..);
        *seen = self.dropped + self.kept.len();
        gap.into_iter().chain(new.cloned()).collect()
    }
}

impl Live {
    pub fn new(job: Job, roles: Roles, remarks: Vec<Remark>) -> Arc<Self> {
        let remarks = Remarks { kept: remarks.into(), ..Remarks::default() };
        let view = watch::Sender::new(View { job, remarks, ..View::default() });
        Arc::new(Self { roles, roster: Roster::default(), view })
    }

    /// Whether it has the clients that it needs.
    pub fn is_served(&self) -> bool {
        self.roster.covers(self.roles)
    }

    /// The job as it is now.
    pub fn job(&self) -> Job {
        let view = self.view.borrow();
        let mut job = view.job.clone();
        job.progress = view.monitor.as_deref().map(progress).or(job.progress);
        if !job.state().has_stopped() && !self.is_served() {
            job.set_state(JobState::Waiting);
        }
        job
    }

    pub fn hypothesis(&self) -> Option<Arc<Model>> {
        self.view.borrow().hypothesis.clone()
    }

    pub fn remarks(&self) -> Vec<Remark> {
        self.view.borrow().remarks.after(&mut 0)
    }

    /// Shows the job in a new state; with the counters of its run, if it has one.
    pub fn publish(&self, job: Job, monitor: Option<Arc<Monitor>>) {
        self.view.send_modify(|view| (view.job, view.monitor) = (job, monitor));
    }

    /// What a run reports to.
    pub fn hooks(self: &Arc<Self>, monitor: Arc<Monitor>) -> Hooks {
        let live = self.clone();
        let events = Arc::new(move |event| {
            live.view.send_if_modified(|view| {
                view.take_in(event);
                false
            });
        });
        Hooks { monitor, events }
    }

    /// The job, once it has stopped.
    pub async fn stopped(&self) -> Job {
        let mut view = self.view.subscribe();
        let stopped = view.wait_for(|view| view.job.state().has_stopped()).await;
        stopped.expect("the sender is here").job.clone()
    }

    pub fn watch(self: Arc<Self>) -> Watcher {
        Watcher { changes: self.view.subscribe(), live: self, last: None, seen: 0 }
    }
}

impl View {
    fn take_in(&mut self, event: Event) {
        let remark = |text| Remark { text: Some(text) };
        match event {
            Event::Hypothesis(_, model) => self.hypothesis = model.or(self.hypothesis.take()),
            Event::Note(text) => self.remarks.push(remark(Text::Note(text))),
            Event::Explanation(text) => self.remarks.push(remark(Text::Explanation(text))),
        }
    }
}

/// How far one watcher has read.
pub struct Watcher {
    live: Arc<Live>,
    changes: watch::Receiver<View>,
    last: Option<Job>,
    seen: usize,
}

impl Watcher {
    /// Waits for news. There is none after the job has stopped.
    pub async fn next(&mut self) -> Option<proto::WatchJobResponse> {
        loop {
            match &self.last {
                Some(job) if job.state().has_stopped() => return None,
                Some(_) => drop(tokio::time::timeout(TICK, self.changes.changed()).await),
                None => {}
            }
            // The job is read first, so that a stopped one comes with all its remarks.
            let job = Some(self.live.job());
            let remarks = self.changes.borrow().remarks.after(&mut self.seen);
            if job != self.last || !remarks.is_empty() {
                self.last.clone_from(&job);
                return Some(proto::WatchJobResponse { job, remarks });
            }
        }
    }
}

fn progress(monitor: &Monitor) -> proto::Progress {
    let cost = monitor.cost();
    proto::Progress {
        states: monitor.states() as u64,
        resets: cost.resets,
        inputs: cost.inputs,
        phase: monitor.phase() as i32,
    }
}

impl proto::Progress {
    /// Shows these counters on a local monitor.
    pub fn mirror(&self, monitor: &Monitor) {
        monitor.set_states(self.states as usize);
        monitor.set_cost(crate::query::Cost { resets: self.resets, inputs: self.inputs });
        monitor.set_phase(Phase::from_repr(self.phase as u8).unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phases_have_the_same_numbers() {
        for (number, phase) in (1..).map_while(Phase::from_repr).map(|p| (p as i32, p)) {
            let name = proto::Phase::try_from(number).unwrap().as_str_name();
            assert_eq!(name.to_lowercase(), format!("phase_{phase}"));
        }
    }

    #[test]
    fn a_slow_reader_is_told_what_it_missed() {
        let remark = |i: usize| Remark {
            text: Some(Text::Explanation(i.to_string().repeat(MAX_REMARKS / 3))),
        };
        let (mut remarks, mut seen) = (Remarks::default(), 0);
        remarks.push(remark(0));
        assert!(remarks.after(&mut seen) == [remark(0)]);
        (1..6).for_each(|i| remarks.push(remark(i)));
        let gap = Remark { text: Some(Text::Note("3 remarks are left out".to_owned())) };
        assert!(remarks.after(&mut seen) == [gap, remark(4), remark(5)]);
        assert!(remarks.after(&mut seen).is_empty());
    }
}
