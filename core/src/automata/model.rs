//! An automaton of any kind, and the names of its symbols.

use std::borrow::Cow;
use std::convert::Infallible;

use super::{Alphabet, Id, Input, Kind, Machine, Nfa, Output, State, Word};

/// The most states of an NFA's DFA that is built for a complete suite, a property or a diff.
pub const MAX_SUBSETS: usize = 10_000;

/// An automaton of any kind. A learner lends its hypothesis, since it may offer thousands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Automaton<'a> {
    /// A Mealy machine, a Moore machine or a DFA.
    Machine(Cow<'a, Machine>),
    /// An RFSA, or any other NFA.
    Nfa(Cow<'a, Nfa>),
}

impl Automaton<'_> {
    /// The kind; [`Kind::Rfsa`] for every NFA.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Machine(machine) => machine.kind(),
            Self::Nfa(_) => Kind::Rfsa,
        }
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        match self {
            Self::Machine(machine) => machine.len(),
            Self::Nfa(nfa) => nfa.len(),
        }
    }

    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        match self {
            Self::Machine(machine) => machine.input_count(),
            Self::Nfa(nfa) => nfa.input_count(),
        }
    }

    /// The output at the end of a word.
    #[inline]
    pub fn answer(&self, word: &[Input]) -> Output {
        match self {
            Self::Machine(machine) => machine.answer(State::INITIAL, word),
            Self::Nfa(nfa) => nfa.verdict(&nfa.reach(word)),
        }
    }

    /// The output of each input of a word.
    pub fn trace(&self, word: &[Input]) -> Vec<Output> {
        match self {
            Self::Machine(machine) => machine.trace(State::INITIAL, word).collect(),
            Self::Nfa(nfa) => nfa.trace(word),
        }
    }

    /// A shortest word with different [answers](Self::answer). Both must use the same symbols.
    pub fn difference(&self, other: &Automaton) -> Option<Word> {
        let Ok(word) = self.try_difference::<Infallible>(other, |_| Ok(()));
        word
    }

    /// Like [`Self::difference`], but `spend` can end [a comparison of NFAs](Nfa::difference).
    pub fn try_difference<E>(
        &self,
        other: &Automaton,
        spend: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<Option<Word>, E> {
        match (self, other) {
            (Self::Machine(left), Automaton::Machine(right)) => Ok(left.difference(right)),
            _ => self.as_nfa().difference(&other.as_nfa(), spend),
        }
    }

    /// The automaton as a deterministic machine, unless that has over [`MAX_SUBSETS`] states.
    pub fn as_machine(&self) -> Option<Cow<'_, Machine>> {
        match self {
            Self::Machine(machine) => Some(Cow::Borrowed(machine)),
            Self::Nfa(nfa) => {
                let subsets = nfa.determinize(MAX_SUBSETS);
                subsets.complete.then_some(Cow::Owned(subsets.machine))
            }
        }
    }

    /// An acceptor as an NFA.
    pub fn as_nfa(&self) -> Cow<'_, Nfa> {
        match self {
            Self::Machine(dfa) => Cow::Owned(dfa.as_ref().into()),
            Self::Nfa(nfa) => Cow::Borrowed(nfa),
        }
    }

    /// A copy that borrows nothing.
    pub fn to_static(&self) -> Automaton<'static> {
        match self {
            Self::Machine(machine) => machine.as_ref().clone().into(),
            Self::Nfa(nfa) => nfa.as_ref().clone().into(),
        }
    }
}

impl From<Machine> for Automaton<'_> {
    fn from(machine: Machine) -> Self {
        Self::Machine(Cow::Owned(machine))
    }
}

impl<'a> From<&'a Machine> for Automaton<'a> {
    fn from(machine: &'a Machine) -> Self {
        Self::Machine(Cow::Borrowed(machine))
    }
}

impl From<Nfa> for Automaton<'_> {
    fn from(nfa: Nfa) -> Self {
        Self::Nfa(Cow::Owned(nfa))
    }
}

impl<'a> From<&'a Nfa> for Automaton<'a> {
    fn from(nfa: &'a Nfa) -> Self {
        Self::Nfa(Cow::Borrowed(nfa))
    }
}

/// An automaton with the names of its symbols: what is learned, read and written.
#[derive(Clone, Debug)]
pub struct Model {
    /// The inputs.
    pub inputs: Alphabet<Input>,
    /// The outputs; [`Alphabet::verdicts`] for an acceptor. Some may be unused.
    pub outputs: Alphabet<Output>,
    /// The behaviour.
    pub automaton: Automaton<'static>,
}

impl Model {
    /// The automaton over the symbols of another model or a system, matched by name. Outputs that
    /// are new to `outputs` are added. `None` if this model lacks one of `inputs`.
    pub fn align(
        &self,
        inputs: &Alphabet<Input>,
        outputs: &mut Alphabet<Output>,
    ) -> Option<Automaton<'static>> {
        let order: Word =
            inputs.names().map(|name| self.inputs.get(name)).collect::<Option<_>>()?;
        Some(match &self.automaton {
            Automaton::Machine(machine) => {
                let mut renamed = vec![None; self.outputs.len()];
                let output = |old: Output| {
                    *renamed[old.index()]
                        .get_or_insert_with(|| outputs.intern(self.outputs.name(old)))
                };
                machine.rename(&order, output).into()
            }
            Automaton::Nfa(nfa) => nfa.rename(&order).into(),
        })
    }

    /// The form that depends on behaviour alone: inputs in alphabetical order, states in that of
    /// their access words, and a machine that is minimal. An NFA keeps its reachable states.
    pub fn canonical(&self) -> Self {
        let (inputs, _) = self.inputs.sorted();
        let mut outputs = self.outputs.clone();
        let automaton = match self.align(&inputs, &mut outputs).expect("the same inputs") {
            Automaton::Machine(machine) => machine.minimize().into(),
            Automaton::Nfa(nfa) => nfa.sort_states().0.into(),
        };
        Self { inputs, outputs, automaton }
    }
}
