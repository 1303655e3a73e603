//! Labelled words that stand in for a system, and for its oracle.

use crate::automata::{Automaton, Kind, Word};
use crate::conformance::{Guarantee, Oracle};
use crate::format::samples::Samples;
use crate::query::{
    Interface, Observations, Phase, Reply, Request, Sort, Stop, System, Take, in_turn,
};

impl Samples {
    /// A whole-word system that answers with the labels. `kind` is DFA or RFSA.
    pub fn system(&self, kind: Kind) -> impl System {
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
    pub fn reveal(&self, observations: &mut Observations) -> Result<(), Stop> {
        observations.set_phase(Phase::Learning);
        self.words().chunks(1024).try_for_each(|chunk| {
            let words = chunk.iter().map(|(word, _)| word.clone()).collect();
            observations.members(words).map(drop)
        })
    }
}

struct Lookup<'a> {
    samples: &'a Samples,
    interface: Interface,
}

impl System for Lookup<'_> {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn run(&mut self, batch: &[Request], take: Take) {
        let reply =
            |request: &Request| Reply::verdict(request, Ok(self.samples.verdict(&request.word)));
        in_turn(batch, take, reply)
    }
}

impl Oracle for &Samples {
    fn counterexample(
        &mut self,
        _: &mut Observations,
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
