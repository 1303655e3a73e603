//! Labelled words that stand in for a system, and for its oracle.

use crate::acceptance::Oracle;
use crate::automata::{Automaton, Kind, Word};
use crate::conformance::Guarantee;
use crate::format::samples::Samples;
use crate::query::{Executor, Stop};
use crate::sul::{Interface, Pool, Reply, Request, Sort, Take, in_turn};

impl Samples {
    /// A whole-word system that answers with the labels. `kind` is DFA or RFSA.
    pub fn system(&self, kind: Kind) -> impl Pool {
        let interface = Interface {
            dont_care: true,
            ..Interface::new(kind, Sort::WholeWord, self.inputs().clone())
        };
        Lookup { samples: self, interface }
    }

    /// An exact oracle, which gives a shortest word with the wrong label and sends nothing.
    pub fn oracle(&self) -> impl Oracle {
        self
    }

    /// Asks for every labelled word. A learner that starts from all of them is far faster than one
    /// that must find them by queries, so `auto` does this first.
    pub fn reveal(&self, executor: &mut Executor) -> Result<(), Stop> {
        self.words().chunks(1024).try_for_each(|chunk| {
            let words = chunk.iter().map(|(word, _)| word.clone()).collect();
            executor.members(words).map(drop)
        })
    }
}

struct Lookup<'a> {
    samples: &'a Samples,
    interface: Interface,
}

impl Pool for Lookup<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run_batch(&mut self, batch: &[Request], take: Take) {
        let reply =
            |request: &Request| Reply::verdict(request, Ok(self.samples.verdict(&request.word)));
        in_turn(batch, take, reply)
    }
}

impl Oracle for &Samples {
    fn counterexample(
        &mut self,
        _: &mut Executor,
        hypothesis: &Automaton,
    ) -> Result<Option<Word>, Stop> {
        let mut words = self.words().iter();
        let wrong = words.find(|(word, verdict)| hypothesis.answer(word) != *verdict);
        Ok(wrong.map(|(word, _)| word.clone()))
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Exact
    }
}
