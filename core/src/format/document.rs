//! A model with names for its states.

use crate::automata::{Automaton, Id, Input, Model, Output, State};

/// A model, and what else its file says.
#[derive(Clone, Debug)]
pub struct Document {
    /// The model, which need not be minimal.
    pub model: Model,
    /// The name of each of its states.
    pub state_names: Vec<String>,
    /// Whether it is the hypothesis of a run that did not finish.
    pub unfinished: bool,
    /// How the file was read where it could be read in more than one way, for the user to see.
    pub assumptions: Vec<String>,
}

impl Document {
    /// The name of the rejecting state that completes a partial DFA.
    pub const SINK: &str = "(sink)";

    /// The name of a state.
    pub fn name(&self, state: State) -> &str {
        &self.state_names[state.index()]
    }

    /// The initial states.
    pub fn initial(&self) -> Vec<State> {
        match &self.model.automaton {
            Automaton::Machine(_) => vec![State::INITIAL],
            Automaton::Nfa(nfa) => nfa.initial().ones().map(State::new).collect(),
        }
    }

    /// Each state with its own output or verdict.
    pub fn states(&self) -> impl Iterator<Item = (State, Output)> {
        State::range(self.state_names.len()).map(|q| match &self.model.automaton {
            Automaton::Machine(machine) => (q, machine.label(q)),
            Automaton::Nfa(nfa) => (q, Output::verdict(nfa.accepting().contains(q.index()))),
        })
    }

    /// Each transition as source, input, output and target, in that order. Those of an NFA have
    /// [`Output::NONE`].
    pub fn transitions(&self) -> impl Iterator<Item = (State, Input, Output, State)> {
        let inputs = Input::range(self.model.inputs.len());
        let cells = State::range(self.state_names.len())
            .flat_map(move |q| inputs.clone().map(move |a| (q, a)));
        cells.flat_map(|(q, a)| {
            let (output, one, many) = match &self.model.automaton {
                Automaton::Machine(m) => (m.output(q, a), Some(m.target(q, a)), &[][..]),
                Automaton::Nfa(nfa) => (Output::NONE, None, nfa.targets(q, a)),
            };
            let targets = one.into_iter().chain(many.iter().copied());
            targets.map(move |target| (q, a, output, target))
        })
    }
}

impl From<&Model> for Document {
    /// The canonical form, with states named `s0`, `s1` and so on.
    fn from(model: &Model) -> Self {
        let model = model.canonical();
        let states = 0..model.automaton.states();
        Self {
            model,
            state_names: states.map(|i| format!("s{i}")).collect(),
            unfinished: false,
            assumptions: Vec::new(),
        }
    }
}
