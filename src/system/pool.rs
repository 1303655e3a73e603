//! Several copies of one system, each on its own thread.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::query::{Interface, Reply, Request, Sort, System};

/// Resets in a row that a copy may fail before the others go on without it.
const FAILED_RESETS: u32 = 2;

/// One copy of a system.
pub trait Instance: Send {
    /// Runs a request. The pool fills in [`Reply::instance`].
    fn run(&mut self, request: &Request) -> Reply;
}

/// Spreads each batch over its instances. A single one runs on the caller's thread.
pub struct Pool {
    interface: Interface,
    instances: Instances,
}

enum Instances {
    One(Box<dyn Instance>),
    Many {
        workers: Vec<Worker>,
        replies: Receiver<(usize, Reply)>,
    },
}

struct Worker {
    requests: Sender<(usize, Request)>,
    thread: JoinHandle<()>,
    failed_resets: u32,
}

impl Pool {
    /// A pool of at least one instance.
    pub fn new(interface: Interface, mut instances: Vec<Box<dyn Instance>>) -> Self {
        if instances.len() == 1 {
            return Self {
                interface,
                instances: Instances::One(instances.remove(0)),
            };
        }
        let (done, replies) = channel();
        let spawn = |(number, mut instance): (usize, Box<dyn Instance>)| {
            let (requests, inbox) = channel::<(usize, Request)>();
            let done = done.clone();
            let thread = std::thread::spawn(move || {
                for (place, request) in inbox {
                    let reply = Reply {
                        instance: number,
                        ..instance.run(&request)
                    };
                    if done.send((place, reply)).is_err() {
                        return;
                    }
                }
            });
            Worker {
                requests,
                thread,
                failed_resets: 0,
            }
        };
        let workers = instances.into_iter().enumerate().map(spawn).collect();
        Self {
            interface,
            instances: Instances::Many { workers, replies },
        }
    }
}

impl System for Pool {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn instances(&self) -> usize {
        match &self.instances {
            Instances::One(_) => 1,
            Instances::Many { workers, .. } => workers.len(),
        }
    }

    fn batch_size(&self) -> usize {
        match (&self.instances, self.interface.sort) {
            (Instances::One(_), _) => 1,
            (Instances::Many { workers, .. }, Sort::Stepwise) => live(workers).len(),
            // No position is worth keeping, and a queue evens out slow words.
            (Instances::Many { workers, .. }, Sort::WholeWord) => 4 * workers.len(),
        }
    }

    fn run(&mut self, batch: &[Request]) -> Vec<Reply> {
        match &mut self.instances {
            Instances::One(instance) => batch.iter().map(|request| instance.run(request)).collect(),
            Instances::Many { workers, replies } => spread(workers, replies, batch),
        }
    }
}

/// The workers that have not been dropped; all of them if none is left.
fn live(workers: &[Worker]) -> VecDeque<usize> {
    let fewest = workers
        .iter()
        .map(|worker| worker.failed_resets)
        .min()
        .unwrap_or(0);
    let alive = |&i: &usize| workers[i].failed_resets < FAILED_RESETS || fewest >= FAILED_RESETS;
    (0..workers.len()).filter(alive).collect()
}

fn spread(
    workers: &mut [Worker],
    inbox: &Receiver<(usize, Reply)>,
    batch: &[Request],
) -> Vec<Reply> {
    let mut idle = live(workers);
    let mut replies = vec![None; batch.len()];
    let (mut next, mut running) = (0, 0);
    while next < batch.len() || running > 0 {
        if let Some(request) = batch.get(next)
            && let Some(worker) = request.resume.or(idle.front().copied())
        {
            idle.retain(|&other| other != worker);
            workers[worker]
                .requests
                .send((next, request.clone()))
                .expect("a worker outlives its sender");
            (next, running) = (next + 1, running + 1);
            continue;
        }
        let (place, reply) = inbox.recv().expect("a worker answers each request");
        let worker = &mut workers[reply.instance];
        match &reply.fault {
            Some(fault) if reply.sent == 0 => {
                worker.failed_resets += 1;
                if worker.failed_resets == FAILED_RESETS {
                    tracing::warn!("copy {} is dropped: {}", reply.instance + 1, fault.message);
                }
            }
            _ => worker.failed_resets = 0,
        }
        idle.push_back(reply.instance);
        replies[place] = Some(reply);
        running -= 1;
    }
    replies.into_iter().flatten().collect()
}

impl Drop for Pool {
    /// Waits until every instance has stopped its processes.
    fn drop(&mut self) {
        if let Instances::Many { workers, .. } = &mut self.instances {
            let threads: Vec<_> = workers.drain(..).map(|worker| worker.thread).collect();
            for thread in threads {
                // A panic there has been reported already.
                let _ = thread.join();
            }
        }
    }
}
