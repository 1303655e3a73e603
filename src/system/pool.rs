//! Several copies of one system, each on its own thread.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use crate::query::{Interface, Reply, Request, System, Take, in_turn};

/// Words in a row that a copy may fail, with no answer at all, before the others go on without it.
const FAILURES: u32 = 3;

/// One copy of a system.
pub trait Instance: Send {
    /// Runs a request, whose reset is a `hard` one if so told. The pool fills in
    /// [`Reply::instance`].
    fn run(&mut self, request: &Request, hard: bool) -> Reply;

    /// Whether a hard reset does more than the usual one.
    fn has_hard_reset(&self) -> bool {
        false
    }

    /// Its own address or device, if it has one.
    fn place(&self) -> Option<String> {
        None
    }
}

/// Spreads each batch over its instances. A single one runs on the caller's thread.
pub struct Pool {
    interface: Interface,
    members: Vec<Member>,
    crew: Crew,
    has_hard_reset: bool,
}

struct Member {
    name: String,
    /// Whether its next reset is to be a hard one.
    hard: bool,
    failures: u32,
}

enum Crew {
    One(Box<dyn Instance>),
    Many { workers: Vec<Worker>, replies: Receiver<Finished> },
}

struct Worker {
    tasks: Sender<Task>,
    thread: JoinHandle<()>,
}

struct Task {
    place: usize,
    request: Request,
    hard: bool,
}

/// A reply and its place in the batch, or the panic that came instead.
type Finished = thread::Result<(usize, Reply)>;

impl Worker {
    fn spawn(number: usize, mut instance: Box<dyn Instance>, done: Sender<Finished>) -> Self {
        let (tasks, inbox) = channel::<Task>();
        let work = move || {
            for task in inbox {
                let finished = catch_unwind(AssertUnwindSafe(|| {
                    let mut reply = instance.run(&task.request, task.hard);
                    reply.instance = number;
                    (task.place, reply)
                }));
                // The pool listens until it has joined its workers.
                let _ = done.send(finished);
            }
        };
        let thread = thread::Builder::new().name(format!("copy-{}", number + 1));
        let thread = thread.spawn(work).expect("the system can start a thread");
        Self { tasks, thread }
    }
}

impl Pool {
    /// A pool of at least one instance.
    pub fn new(interface: Interface, mut instances: Vec<Box<dyn Instance>>) -> Self {
        let member = |(instance, number): (&dyn Instance, usize)| Member {
            name: match instance.place() {
                Some(place) => format!("copy {number} ({place})"),
                None => format!("copy {number}"),
            },
            hard: false,
            failures: 0,
        };
        let members = instances.iter().map(AsRef::as_ref).zip(1..).map(member);
        let members = members.collect();
        let has_hard_reset = instances[0].has_hard_reset();
        let crew = if instances.len() == 1 {
            Crew::One(instances.remove(0))
        } else {
            let (done, replies) = channel();
            let spawn = |(number, instance)| Worker::spawn(number, instance, done.clone());
            let workers = instances.into_iter().enumerate().map(spawn).collect();
            Crew::Many { workers, replies }
        };
        Self { interface, members, crew, has_hard_reset }
    }
}

impl System for Pool {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn instances(&self) -> usize {
        self.members.len()
    }

    fn batch_size(&self) -> usize {
        live(&self.members).count()
    }

    fn run(&mut self, batch: &[Request], take: Take) {
        let members = &mut self.members;
        let (workers, replies) = match &mut self.crew {
            Crew::Many { workers, replies } => (workers, replies),
            Crew::One(instance) => {
                let reply = |request: &Request| instance.run(request, members[0].is_hard(request));
                return in_turn(batch, take, reply);
            }
        };
        let mut waiting = batch.iter().enumerate().peekable();
        let mut idle: VecDeque<usize> = live(members).collect();
        // A word that has failed is tried again on the copy that has failed least.
        idle.make_contiguous().sort_by_key(|&i| members[i].failures);
        let (mut running, mut wanted) = (0, true);
        loop {
            while let Some(&(place, request)) = waiting.peek().filter(|_| wanted)
                && let Some(number) = request.resume.or(idle.front().copied())
            {
                idle.retain(|&other| other != number);
                let task = Task {
                    place,
                    request: request.clone(),
                    hard: members[number].is_hard(request),
                };
                (workers[number].tasks.send(task)).expect("a worker outlives its sender");
                waiting.next();
                running += 1;
            }
            if running == 0 {
                return;
            }
            let finished = replies.recv().expect("a worker answers each task");
            let (place, reply) = finished.unwrap_or_else(|panic| resume_unwind(panic));
            running -= 1;
            note_health(members, &reply);
            match running {
                0 => idle = live(members).collect(),
                _ => idle.extend(live(members).find(|&number| number == reply.instance)),
            }
            wanted &= take(place, reply);
        }
    }

    fn restart(&mut self) -> bool {
        for member in &mut self.members {
            member.hard = true;
        }
        self.has_hard_reset
    }

    fn name(&self, instance: usize) -> String {
        self.members[instance].name.clone()
    }
}

impl Member {
    /// Whether a request begins with the hard reset that is due.
    fn is_hard(&mut self, request: &Request) -> bool {
        request.resume.is_none() && std::mem::take(&mut self.hard)
    }

    fn is_healthy(&self) -> bool {
        self.failures < FAILURES
    }
}

/// The copies that have not been dropped; all of them if none is left.
fn live(members: &[Member]) -> impl Iterator<Item = usize> {
    let none_left = !members.iter().any(Member::is_healthy);
    (0..members.len()).filter(move |&i| none_left || members[i].is_healthy())
}

fn note_health(members: &mut [Member], reply: &Reply) {
    let member = &mut members[reply.instance];
    let Some(fault) = reply.fault.as_ref().filter(|_| reply.outputs.is_empty()) else {
        member.failures = 0;
        return;
    };
    member.failures += 1;
    let Member { name, failures, .. } = &members[reply.instance];
    if *failures == FAILURES && members.iter().any(|other| other.failures == 0) {
        tracing::warn!("{name} is dropped: {}", fault.message);
    }
}

impl Drop for Pool {
    /// Waits until every instance has stopped its processes.
    fn drop(&mut self) {
        if let Crew::Many { workers, .. } = &mut self.crew {
            let threads: Vec<_> = workers.drain(..).map(|worker| worker.thread).collect();
            for thread in threads {
                // A panic there has been reported already.
                let _ = thread.join();
            }
        }
    }
}
