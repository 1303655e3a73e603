//! What is known of a system before any query.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Symbol;
use crate::automata::{Alphabet, Automaton, Input, Kind, Model, Output};

/// When a system answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// After every input.
    Stepwise,
    /// Once, at the end of a word, with a verdict.
    WholeWord,
}

/// The output alphabet, which grows as the system's instances answer.
#[derive(Clone, Debug, Default)]
pub struct OutputNames(Arc<Mutex<Alphabet<Output>>>);

impl OutputNames {
    /// Starts from the given names.
    pub fn new(names: Alphabet<Output>) -> Self {
        Self(Arc::new(Mutex::new(names)))
    }

    /// The alphabet so far.
    pub fn lock(&self) -> MutexGuard<'_, Alphabet<Output>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name of one output.
    pub fn name(&self, output: Output) -> String {
        self.lock().name(output).to_owned()
    }
}

/// What is known of a system before any query.
#[derive(Clone, Debug)]
pub struct Interface {
    /// The kind of model to learn. Unless it is Mealy, a reset has an output too.
    pub kind: Kind,
    /// When the system answers.
    pub sort: Sort,
    /// The inputs.
    pub inputs: Alphabet<Input>,
    /// The outputs; [`Alphabet::verdicts`] for an acceptor or a whole-word system.
    pub outputs: OutputNames,
    /// Outputs that are known to be [final](super::Answer::is_final) before any has come.
    pub finals: Vec<Output>,
    /// Whether [`Output::DONT_CARE`] can occur.
    pub dont_care: bool,
}

impl Interface {
    /// A system with no final outputs, which answers every word.
    pub fn new(kind: Kind, sort: Sort, inputs: Alphabet<Input>) -> Self {
        let verdicts = kind.is_acceptor() || sort == Sort::WholeWord;
        let outputs =
            OutputNames::new(if verdicts { Alphabet::verdicts() } else { Alphabet::default() });
        Self { kind, sort, inputs, outputs, finals: Vec::new(), dont_care: false }
    }

    /// The output for a symbol, which is added to the alphabet if it is new.
    pub fn output(&self, symbol: &Symbol) -> Output {
        match symbol {
            Symbol::Named(name) => self.outputs.lock().intern(name),
            Symbol::Verdict(accepted) => Output::verdict(*accepted),
            Symbol::DontCare => Output::DONT_CARE,
        }
    }

    /// An automaton over this system's symbols, with their names.
    pub fn model(&self, automaton: Automaton<'static>) -> Model {
        Model { inputs: self.inputs.clone(), outputs: self.outputs.lock().clone(), automaton }
    }
}
