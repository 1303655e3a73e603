//! The names of symbols.

use std::marker::PhantomData;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Id, Input, Output};

/// The most inputs that an alphabet can hold.
pub const MAX_INPUTS: usize = u16::MAX as usize;

/// Distinct names, numbered in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Alphabet<S> {
    names: IndexSet<String, FxBuildHasher>,
    symbol: PhantomData<S>,
}

impl<S: Id> Alphabet<S> {
    /// The number of symbols.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The symbol of that name, if there is one.
    pub fn get(&self, name: &str) -> Option<S> {
        self.names.get_index_of(name).map(S::new)
    }

    /// The symbol of that name, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> S {
        self.get(name).unwrap_or_else(|| S::new(self.names.insert_full(name.to_owned()).0))
    }

    /// All names, in the order of their symbols.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

impl Alphabet<Input> {
    /// The name of an input.
    pub fn name(&self, input: Input) -> &str {
        &self.names[input.index()]
    }

    /// Like [`Self::intern`], but `None` if that would exceed [`MAX_INPUTS`].
    pub fn try_intern(&mut self, name: &str) -> Option<Input> {
        self.get(name).or_else(|| (self.len() < MAX_INPUTS).then(|| self.intern(name)))
    }

    /// These names in alphabetical order, and what each input is there.
    pub fn sorted(&self) -> (Self, Vec<Input>) {
        let mut sorted = self.clone();
        sorted.names.sort_unstable();
        let renamed = self.names().flat_map(|name| sorted.get(name)).collect();
        (sorted, renamed)
    }

    /// The names of a word's inputs.
    pub fn spell(&self, word: &[Input]) -> Vec<String> {
        word.iter().map(|&a| self.name(a).to_owned()).collect()
    }

    /// A word as messages show it.
    pub fn show(&self, word: &[Input]) -> String {
        match word {
            [] => "ε".to_owned(),
            _ => self.spell(word).join(" "),
        }
    }
}

impl Alphabet<Output> {
    /// The outputs of an acceptor: [`Output::REJECT`] and [`Output::ACCEPT`].
    pub fn verdicts() -> Self {
        ["reject", "accept"].into_iter().collect()
    }

    /// The name of an output.
    pub fn name(&self, output: Output) -> &str {
        match output {
            Output::NONE => "",
            Output::DONT_CARE => "don't care",
            _ => &self.names[output.index()],
        }
    }
}

impl<S, Name: Into<String>> FromIterator<Name> for Alphabet<S> {
    fn from_iter<T: IntoIterator<Item = Name>>(names: T) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), symbol: PhantomData }
    }
}
