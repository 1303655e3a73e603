//! Limits on how often an input may occur in a word.

use indexmap::IndexMap;

use super::{Answer, Fault, Interface, Reply, Request, Sort, Sul, Symbol, step_through};
use crate::automata::{Kind, Output};

/// The output of an input that has been used up, and of all that follow. An acceptor rejects.
pub const CAPPED: &str = "(capped)";

/// A system that is sent some inputs only so often between two resets. That makes a counter or a
/// queue finite.
pub struct Capped<S: ?Sized> {
    inner: Box<S>,
    kind: Kind,
    caps: IndexMap<String, u32>,
    /// What is left of each cap until the next reset.
    left: Vec<u32>,
    /// How many inputs have been withheld since the reset. After the first, all are.
    withheld: usize,
}

impl<S: Sul + ?Sized> Capped<S> {
    /// `inner` answers as a model of this `kind` does, and `caps` goes by the names of inputs.
    pub fn new(inner: Box<S>, kind: Kind, caps: IndexMap<String, u32>) -> Self {
        Self { inner, kind, left: caps.values().copied().collect(), caps, withheld: 0 }
    }

    fn refill(&mut self) {
        self.left.clear();
        self.left.extend(self.caps.values());
        self.withheld = 0;
    }

    /// Uses up one of an input, and tells whether it may be sent.
    fn admit(&mut self, input: &str) -> bool {
        match self.caps.get_index_of(input).map(|index| &mut self.left[index]) {
            _ if self.withheld > 0 => self.withheld += 1,
            Some(0) => self.withheld = 1,
            Some(left) => *left -= 1,
            None => {}
        }
        self.withheld == 0
    }
}

impl<S: Sul + ?Sized> Sul for Capped<S> {
    fn reset(&mut self) -> Result<(), Fault> {
        self.refill();
        self.inner.reset()
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        if !self.admit(input) {
            // Other words are rejected too, so a rejection is not final.
            let capped = Answer { is_final: true, ..CAPPED.into() };
            return Ok(if self.kind.is_acceptor() { false.into() } else { capped });
        }
        let mut answer = self.inner.step(input)?;
        if answer.symbol == Symbol::Named(CAPPED.into()) {
            // The system's own output of that name must not pass for the cap.
            answer.symbol = Symbol::Named(format!("\\{CAPPED}").into());
        }
        Ok(answer)
    }

    fn initial(&mut self) -> Result<Answer<'_>, Fault> {
        self.inner.initial()
    }

    fn harden_reset(&mut self) -> bool {
        self.inner.harden_reset()
    }

    fn listen(&mut self) -> Result<(), Fault> {
        self.inner.listen()
    }

    fn replaced(&self) -> Option<String> {
        self.inner.replaced()
    }

    fn run(&mut self, request: &Request, interface: &Interface) -> Reply {
        if interface.sort == Sort::Stepwise {
            let before = request.resume.map_or(0, |_| self.withheld);
            let reply = step_through(self, request, interface);
            return Reply { sent: reply.sent - (self.withheld - before), ..reply };
        }
        self.refill();
        if request.word.iter().all(|&input| self.admit(interface.inputs.name(input))) {
            self.inner.run(request, interface)
        } else {
            Reply { sent: 0, ..Reply::verdict(request, Ok(Output::REJECT)) }
        }
    }
}
