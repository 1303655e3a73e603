//! The system under learning (SUL): what myhill needs of a black box.

mod answer;
mod capped;
mod interface;
mod pool;
mod request;
mod threads;

pub use answer::{Answer, Fault, Incident, IncidentKind, Symbol};
pub use capped::{CAPPED, Capped};
pub use interface::{Interface, OutputNames, Sort};
pub use pool::{Pool, Single, Take, in_turn};
pub use request::{Reply, Request};
pub use threads::Threads;

use crate::automata::Kind;

/// One instance of a black box. Only [`reset`](Self::reset) and [`step`](Self::step) are needed.
pub trait Sul {
    /// Returns to the initial state.
    fn reset(&mut self) -> Result<(), Fault>;

    /// Sends the input of this name, and gives its answer.
    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault>;

    /// The answer to the last reset. A Moore machine and an acceptor need it for the empty word.
    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        Ok("".into())
    }

    /// Makes the next reset a hard one, such as a restart. Returns false if that would do no more
    /// than the usual reset.
    fn harden_reset(&mut self) -> bool {
        false
    }

    /// Waits out the whole timeout after a silence, and fails if a reply comes after all.
    fn listen(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    /// The file of the program, if that has changed since the system was first started.
    fn replaced(&self) -> Option<String> {
        None
    }

    /// Runs a request. A system that takes a whole word at once overrides this.
    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        step_through(self, request, interface)
    }
}

impl<S: Sul + ?Sized> Sul for Box<S> {
    fn reset(&mut self) -> Result<(), Fault> {
        S::reset(self)
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        S::step(self, input)
    }

    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        S::initial(self)
    }

    fn harden_reset(&mut self) -> bool {
        S::harden_reset(self)
    }

    fn listen(&mut self) -> Result<(), Fault> {
        S::listen(self)
    }

    fn replaced(&self) -> Option<String> {
        S::replaced(self)
    }

    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        S::run(self, request, interface)
    }
}

/// Runs a request one input at a time, and stops as early as it allows.
pub fn step_through(
    sul: &mut (impl Sul + ?Sized),
    request: &Request,
    interface: &Interface,
) -> Reply {
    let mut reply = Reply::default();
    let mut run = || {
        if request.resume.is_none() {
            sul.reset()?;
            if interface.kind != Kind::Mealy {
                reply.first = interface.output(&sul.initial()?.symbol);
            }
        }
        for &input in &request.word {
            reply.sent += 1;
            reply.push(sul.step(interface.inputs.name(input))?, interface);
            if reply.may_end(request, interface) {
                return Ok(());
            }
        }
        Ok(())
    };
    reply.fault = run().err();
    if request.listen && reply.fault.is_none() {
        reply.fault = sul.listen().err();
    }
    reply
}
