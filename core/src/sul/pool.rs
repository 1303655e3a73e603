//! The instances of one system, which share the work of a batch.

use super::{Interface, Reply, Request, Sul};

/// Takes a reply and its request's place in the batch. Once it has returned false, no further
/// request need be started.
pub type Take<'a> = &'a mut dyn FnMut(usize, Reply) -> bool;

/// One or more instances that behave alike: a [`Single`] one, several on [`Threads`](super::Threads),
/// or the clients of a daemon.
pub trait Pool {
    /// What is known of the system.
    fn interface(&self) -> &Interface;

    /// Hands over a reply for each request, as it comes. Requests that resume come first, at most
    /// one for an instance, and each instance runs its requests in their order.
    fn run_batch(&mut self, batch: &[Request], take: Take);

    /// How many instances keep their positions between batches.
    fn instances(&self) -> usize {
        1
    }

    /// How many requests are worth sending at once.
    fn batch_size(&self) -> usize {
        self.instances()
    }

    /// [`Sul::harden_reset`], for every instance.
    fn harden_resets(&mut self) -> bool {
        false
    }

    /// [`Sul::replaced`], for any instance.
    fn replaced_program(&mut self) -> Option<String> {
        None
    }

    /// What a message calls an instance.
    fn name(&self, instance: usize) -> String {
        format!("copy {}", instance + 1)
    }
}

/// A pool of one instance, which runs on the caller's thread.
pub struct Single<S> {
    /// The instance.
    pub sul: S,
    /// What is known of it.
    pub interface: Interface,
}

impl<S: Sul> Pool for Single<S> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        in_turn(batch, take, |request| self.sul.run(request, &self.interface));
    }

    fn harden_resets(&mut self) -> bool {
        self.sul.harden_reset()
    }

    fn replaced_program(&mut self) -> Option<String> {
        self.sul.replaced()
    }
}

/// Runs a batch on a single instance, which gives one `reply` after another.
#[inline]
pub fn in_turn(batch: &[Request], take: Take, mut reply: impl FnMut(&Request) -> Reply) {
    batch.iter().enumerate().all(|(place, request)| take(place, reply(request)));
}
