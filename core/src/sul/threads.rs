//! Several instances of one system, each on its own thread.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use super::{IncidentKind, Interface, Pool, Reply, Request, Sul, Take};

/// Words in a row that a copy may fail, with no answer at all, before the others go on without it.
const FAILURES: u32 = 3;

/// Spreads each batch over its instances.
pub struct Threads {
    interface: Interface,
    workers: Vec<Worker>,
    replies: Receiver<Finished>,
}

struct Worker {
    name: String,
    /// Its thread has it during a batch, and the pool between batches.
    sul: Arc<Mutex<dyn Sul + Send>>,
    requests: Sender<(usize, Request)>,
    thread: JoinHandle<()>,
    failures: u32,
}

/// A reply and its place in the batch, or the panic that came instead.
type Finished = thread::Result<(usize, Reply)>;

fn lock(sul: &Mutex<dyn Sul + Send>) -> MutexGuard<'_, dyn Sul + Send + 'static> {
    sul.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Threads {
    /// A pool of at least one instance, each with its own address or device if it has one.
    pub fn new<S: Sul + Send + 'static>(
        interface: Interface,
        instances: impl IntoIterator<Item = (S, Option<String>)>,
    ) -> Self {
        let (done, replies) = channel();
        let spawn = |(instance, (sul, place)): (usize, (S, Option<String>))| {
            let sul: Arc<Mutex<dyn Sul + Send>> = Arc::new(Mutex::new(sul));
            let (requests, inbox) = channel::<(usize, Request)>();
            let (own, interface, done) = (sul.clone(), interface.clone(), done.clone());
            let work = move || {
                for (place, request) in inbox {
                    let run =
                        || (place, Reply { instance, ..lock(&own).run(&request, &interface) });
                    // The pool listens until it has joined its workers.
                    let _ = done.send(catch_unwind(AssertUnwindSafe(run)));
                }
            };
            let thread = thread::Builder::new().name(format!("copy-{}", instance + 1));
            let thread = thread.spawn(work).expect("the system can start a thread");
            let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
            Worker {
                name: format!("copy {}{place}", instance + 1),
                sul,
                requests,
                thread,
                failures: 0,
            }
        };
        let workers = instances.into_iter().enumerate().map(spawn).collect();
        Self { interface, workers, replies }
    }

    /// The copies that have not been dropped; all of them if none is left.
    fn live(&self) -> impl Iterator<Item = usize> {
        let is_healthy = |i: &usize| self.workers[*i].failures < FAILURES;
        let none_left = !(0..self.workers.len()).any(|i| is_healthy(&i));
        (0..self.workers.len()).filter(move |i| none_left || is_healthy(i))
    }

    fn note_health(&mut self, request: &Request, reply: &Reply) {
        let unexpected =
            reply.outputs.len() == 1 && request.expected.first() != Some(&reply.last());
        let hang = reply.incident.as_ref().filter(|i| unexpected && i.kind == IncidentKind::Hang);
        let fault = reply.fault.as_ref().filter(|_| reply.outputs.is_empty());
        let worker = &mut self.workers[reply.instance];
        let Some(cause) = fault.map(|fault| &fault.message).or(hang.map(|hang| &hang.detail))
        else {
            worker.failures = 0;
            return;
        };
        worker.failures += 1;
        if worker.failures == FAILURES && self.workers.iter().any(|other| other.failures == 0) {
            tracing::warn!("{} is dropped: {cause}", self.workers[reply.instance].name);
        }
    }
}

impl Pool for Threads {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        let mut waiting = batch.iter().enumerate().peekable();
        let mut idle: VecDeque<usize> = self.live().collect();
        // A word that has failed is tried again on the copy that has failed least.
        idle.make_contiguous().sort_by_key(|&i| self.workers[i].failures);
        let (mut running, mut wanted) = (0, true);
        loop {
            while let Some(&(place, request)) = waiting.peek().filter(|_| wanted)
                && let Some(number) = request.resume.or(idle.front().copied())
            {
                idle.retain(|&other| other != number);
                let sent = self.workers[number].requests.send((place, request.clone()));
                sent.expect("a worker outlives its sender");
                waiting.next();
                running += 1;
            }
            if running == 0 {
                return;
            }
            let finished = self.replies.recv().expect("a worker answers each request");
            let (place, reply) = finished.unwrap_or_else(|panic| resume_unwind(panic));
            running -= 1;
            self.note_health(&batch[place], &reply);
            match running {
                0 => idle = self.live().collect(),
                _ => idle.extend(self.live().find(|&number| number == reply.instance)),
            }
            wanted &= take(place, reply);
        }
    }

    fn instances(&self) -> usize {
        self.workers.len()
    }

    fn batch_size(&self) -> usize {
        self.live().count()
    }

    fn harden_resets(&mut self) -> bool {
        self.workers.iter().filter(|worker| lock(&worker.sul).harden_reset()).count() > 0
    }

    fn replaced_program(&mut self) -> Option<String> {
        self.workers.iter().find_map(|worker| lock(&worker.sul).replaced())
    }

    fn name(&self, instance: usize) -> String {
        self.workers[instance].name.clone()
    }
}

impl Drop for Threads {
    /// Waits until every instance has stopped its processes, which each does on its own thread.
    fn drop(&mut self) {
        let stop = |Worker { sul, thread, .. }| {
            drop(sul);
            thread
        };
        for thread in self.workers.drain(..).map(stop).collect::<Vec<_>>() {
            // A panic there has been reported already.
            let _ = thread.join();
        }
    }
}
