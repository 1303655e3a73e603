//! What myhill needs of a black box.

use crate::automata::{Input, Output};
use crate::sul::{Fault, Interface, Reply, Request};

/// Takes a reply and its request's place in the batch. Once it has returned false, no further
/// request need be started.
pub type Take<'a> = &'a mut dyn FnMut(usize, Reply) -> bool;

/// Runs a batch on a single instance, which gives one `reply` after another.
#[inline]
pub fn in_turn(batch: &[Request], take: Take, mut reply: impl FnMut(&Request) -> Reply) {
    batch.iter().enumerate().all(|(place, request)| take(place, reply(request)));
}

/// A black box, with one or more instances that behave alike.
pub trait System {
    /// What is known of it.
    fn interface(&self) -> &Interface;

    /// How many instances keep their positions between batches.
    fn instances(&self) -> usize {
        1
    }

    /// How many requests are worth sending at once.
    fn batch_size(&self) -> usize {
        self.instances()
    }

    /// Hands over a reply for each request, as it comes. Requests that resume come first, at most
    /// one for an instance, and each instance runs its requests in their order.
    fn run(&mut self, batch: &[Request], take: Take);

    /// Makes each instance's next reset a hard one. Returns false if there is no such thing.
    fn restart(&mut self) -> bool {
        false
    }

    /// What a message calls an instance.
    fn name(&self, instance: usize) -> String {
        format!("copy {}", instance + 1)
    }
}

/// One instance of a stepwise system: the simple way to write a [`System`].
pub trait Stepwise {
    /// Returns to the initial state. The output is that state's, or [`Output::NONE`] for Mealy.
    fn reset(&mut self) -> Result<Output, Fault>;

    /// Sends one input.
    fn step(&mut self, input: Input) -> Result<Output, Fault>;

    /// Runs a request step by step, and stops as early as it allows.
    fn serve(&mut self, request: &Request, finals: &[Output]) -> Reply {
        let mut reply =
            Reply { outputs: Vec::with_capacity(request.word.len()), ..Reply::default() };
        let mut run = || {
            if request.resume.is_none() {
                reply.first = self.reset()?;
            }
            for (index, &input) in request.word.iter().enumerate() {
                reply.sent += 1;
                let output = self.step(input)?;
                reply.outputs.push(output);
                if request.ends_at(index, output, finals) {
                    break;
                }
            }
            Ok(())
        };
        reply.fault = run().err();
        reply
    }
}
