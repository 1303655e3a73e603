//! Callers that are a job's system or its oracle.
//!
//! Each stream has a task, `stream::converse`, that enforces turns and deadlines. The job's thread
//! finds those tasks on the [`Roster`], and waits for their answers as for any system's.

mod oracle;
mod stream;
mod system;

pub use oracle::ClientOracle;
pub use stream::converse;
pub use system::ClientSystem;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::error::Error;
use super::lock;
use super::proto::{Hello, attach_request, attach_response};

const MAX_CLIENTS: usize = 256;
const MAX_BATCH: u32 = 1024;
/// How often a waiting job looks whether it should stop.
const POLL: Duration = Duration::from_millis(50);

/// What a client can be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Roles {
    pub system: bool,
    pub oracle: bool,
}

/// The clients that are attached to one job.
#[derive(Default)]
pub struct Roster {
    clients: Mutex<Vec<Client>>,
    joined: Condvar,
}

/// The job's end of a stream.
#[derive(Clone)]
struct Client {
    /// A small number that no other attached client has.
    seat: usize,
    roles: Roles,
    batch_size: usize,
    orders: UnboundedSender<Order>,
}

/// What a job wants of a stream.
pub enum Order {
    /// To send a question, which may have parts, and to pass its answer back.
    Ask {
        parts: Vec<attach_response::Message>,
        timeout: Duration,
        answer: mpsc::Sender<attach_request::Message>,
    },
    /// To end, for its last answer was bad.
    Dismiss(Error),
}

/// An answer that is on its way.
struct Pending(mpsc::Receiver<attach_request::Message>);

impl Roster {
    /// Adds a client to a job that needs these roles. It leaves by dropping its orders.
    pub fn join(&self, hello: &Hello, needed: Roles) -> Result<UnboundedReceiver<Order>, Error> {
        let &Hello { system, oracle, batch_size, .. } = hello;
        for (wrong, field, message) in [
            (!system && !oracle, "hello", "a client must be the system, the oracle or both"),
            (system && !needed.system, "hello.system", "this job's system is not a client"),
            (
                oracle && !needed.oracle,
                "hello.oracle",
                "this job was not created with client_oracle",
            ),
            (
                batch_size > MAX_BATCH,
                "hello.batch_size",
                &format!("a batch has at most {MAX_BATCH} queries"),
            ),
        ] {
            if wrong {
                return Err(Error::invalid(field, message));
            }
        }
        let mut clients = lock(&self.clients);
        clients.retain(Client::is_attached);
        let seat = (0..MAX_CLIENTS).find(|&seat| clients.iter().all(|client| client.seat != seat));
        let seat = seat
            .ok_or_else(|| Error::Exhausted(format!("a job has at most {MAX_CLIENTS} clients")))?;
        let (orders, inbox) = unbounded_channel();
        let (roles, batch_size) = (Roles { system, oracle }, batch_size.max(1) as usize);
        clients.push(Client { seat, roles, batch_size, orders });
        self.joined.notify_all();
        Ok(inbox)
    }

    /// Whether each of these roles has a client.
    pub fn covers(&self, needed: Roles) -> bool {
        let has = |role| !self.those(role).is_empty();
        (!needed.system || has(|roles| roles.system))
            && (!needed.oracle || has(|roles| roles.oracle))
    }

    /// The clients in a role, longest attached first.
    fn those(&self, role: fn(Roles) -> bool) -> Vec<Client> {
        let fits = |client: &&Client| role(client.roles) && client.is_attached();
        lock(&self.clients).iter().filter(fits).cloned().collect()
    }

    /// Like [`Self::those`], but waits until there is one, for as long as `go_on` allows.
    fn wait_for<E>(
        &self,
        role: fn(Roles) -> bool,
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<Client>, E> {
        loop {
            go_on()?;
            let clients = self.those(role);
            if !clients.is_empty() {
                return Ok(clients);
            }
            drop(self.joined.wait_timeout(lock(&self.clients), POLL));
        }
    }

    fn dismiss(&self, client: &Client, error: Error) {
        lock(&self.clients).retain(|other| !other.is(client));
        // It may have gone by itself.
        let _ = client.orders.send(Order::Dismiss(error));
    }
}

impl Client {
    fn is(&self, other: &Self) -> bool {
        self.orders.same_channel(&other.orders)
    }

    fn is_attached(&self) -> bool {
        !self.orders.is_closed()
    }

    fn ask(&self, parts: Vec<attach_response::Message>, timeout: Duration) -> Pending {
        let (answer, pending) = mpsc::channel();
        // If it has gone, the order is dropped, which `Pending` notices.
        let _ = self.orders.send(Order::Ask { parts, timeout, answer });
        Pending(pending)
    }
}

impl Pending {
    /// The answer, or `None` if the client has gone. Waits for as long as `go_on` allows.
    fn wait<E>(
        self,
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<Option<attach_request::Message>, E> {
        loop {
            match self.0.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => go_on()?,
                result => return Ok(result.ok()),
            }
        }
    }
}
