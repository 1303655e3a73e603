//! The outputs that a job declares final.

use myhill_core::sul::{Answer, Fault, Sul, Symbol};

/// Marks the listed outputs as final. Nothing may be sent behind one, so it never pipelines.
pub(crate) struct Finals {
    pub inner: Box<dyn Sul + Send>,
    pub names: Vec<String>,
}

impl Sul for Finals {
    fn reset(&mut self) -> Result<(), Fault> {
        self.inner.reset()
    }

    fn step(&mut self, input: &str) -> Result<Answer<'_>, Fault> {
        let mut answer = self.inner.step(input)?;
        answer.is_final |=
            self.names.iter().any(|name| answer.symbol == Symbol::Named(name.into()));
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
}
