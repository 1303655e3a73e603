//! Deterministic, complete machines: Mealy, Moore and DFA in one table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Id, Input, Output, State, Word, hopcroft};

/// The kind of a model.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Kind {
    /// Each transition has an output.
    Mealy,
    /// Each state has an output.
    Moore,
    /// Each state accepts or rejects.
    Dfa,
    /// A nondeterministic acceptor whose states are residual languages.
    Rfsa,
}

impl Kind {
    /// Whether the outputs are verdicts.
    pub fn is_acceptor(self) -> bool {
        matches!(self, Self::Dfa | Self::Rfsa)
    }
}

/// A deterministic, complete machine that starts in [`State::INITIAL`].
///
/// Algorithms see one sort of machine: every transition has an [output](Self::output), and every
/// state a [label](Self::label). In a Moore machine or a DFA the output is the label of the target.
/// In a Mealy machine all labels are [`Output::NONE`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    kind: Kind,
    inputs: usize,
    labels: Vec<Output>,
    /// Row-major, as is `outputs`, which only a Mealy machine has.
    targets: Vec<State>,
    outputs: Vec<Output>,
}

impl Machine {
    /// A machine with no state yet. [`Kind::Rfsa`] gives a DFA.
    pub fn new(kind: Kind, inputs: usize) -> Self {
        Self {
            kind: if kind.is_acceptor() { Kind::Dfa } else { kind },
            inputs,
            labels: Vec::new(),
            targets: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Adds a state that loops on every input. A Mealy machine ignores the label.
    pub fn add_state(&mut self, label: Output) -> State {
        let state = State::new(self.len());
        self.targets.resize(self.targets.len() + self.inputs, state);
        if self.kind == Kind::Mealy {
            self.outputs.resize(self.targets.len(), Output::NONE);
            self.labels.push(Output::NONE);
        } else {
            self.labels.push(label);
        }
        state
    }

    /// Redirects a transition.
    #[inline]
    pub fn set_target(&mut self, state: State, input: Input, target: State) {
        let transition = self.transition(state, input);
        self.targets[transition] = target;
    }

    /// Sets the output of a Mealy transition. Other kinds ignore it.
    #[inline]
    pub fn set_output(&mut self, state: State, input: Input, output: Output) {
        if self.kind == Kind::Mealy {
            let transition = self.transition(state, input);
            self.outputs[transition] = output;
        }
    }

    /// Mealy, Moore or DFA.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of states.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a finished machine has a state")]
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The number of inputs.
    #[inline]
    pub fn input_count(&self) -> usize {
        self.inputs
    }

    /// All states.
    pub fn states(
        &self,
    ) -> impl DoubleEndedIterator<Item = State> + ExactSizeIterator + Clone + use<> {
        State::range(self.len())
    }

    /// All inputs.
    pub fn inputs(
        &self,
    ) -> impl DoubleEndedIterator<Item = Input> + ExactSizeIterator + Clone + use<> {
        Input::range(self.inputs)
    }

    /// The position of a transition in a row-major table of all transitions.
    #[inline]
    pub fn transition(&self, state: State, input: Input) -> usize {
        state.index() * self.inputs + input.index()
    }

    /// The state's own output.
    #[inline]
    pub fn label(&self, state: State) -> Output {
        self.labels[state.index()]
    }

    /// Where a transition leads.
    #[inline]
    pub fn target(&self, state: State, input: Input) -> State {
        self.targets[self.transition(state, input)]
    }

    /// What a transition emits.
    #[inline]
    pub fn output(&self, state: State, input: Input) -> Output {
        match self.kind {
            Kind::Mealy => self.outputs[self.transition(state, input)],
            _ => self.label(self.target(state, input)),
        }
    }

    /// Whether no input leaves the state.
    pub fn is_sink(&self, state: State) -> bool {
        self.inputs().all(|a| self.target(state, a) == state)
    }

    /// The state that `word` reaches from `state`.
    #[inline]
    pub fn reach(&self, state: State, word: &[Input]) -> State {
        word.iter().fold(state, |q, &a| self.target(q, a))
    }

    /// The output of each input of `word`, from `state`.
    pub fn trace(&self, mut state: State, word: &[Input]) -> impl Iterator<Item = Output> {
        word.iter().map(move |&a| {
            let output = self.output(state, a);
            state = self.target(state, a);
            output
        })
    }

    /// The output of the last input of `word`, from `state`; the label if the word is empty.
    #[inline]
    pub fn answer(&self, state: State, word: &[Input]) -> Output {
        match word.split_last() {
            Some((&last, rest)) => self.output(self.reach(state, rest), last),
            None => self.label(state),
        }
    }

    /// For each state, its shortest, then least, access word; `None` if it is unreachable.
    pub fn access_words(&self) -> Vec<Option<Word>> {
        let mut words = vec![None; self.len()];
        words[0] = Some(Word::new());
        let mut queue = std::collections::VecDeque::from([State::INITIAL]);
        while let Some(q) = queue.pop_front() {
            for a in self.inputs() {
                let target = self.target(q, a);
                if words[target.index()].is_none() {
                    let word = words[q.index()].as_deref().unwrap_or_default();
                    words[target.index()] = Some([word, &[a]].concat());
                    queue.push_back(target);
                }
            }
        }
        words
    }

    /// The smallest machine with this behaviour, its states in the order of their access words.
    pub fn minimize(&self) -> Self {
        let classes = hopcroft::classes(self);
        let mut minimal = Self::new(self.kind, self.inputs);
        let mut numbers = vec![None; classes.len()];
        let mut members = vec![State::INITIAL];
        numbers[classes[0] as usize] = Some(minimal.add_state(self.labels[0]));
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            for a in self.inputs() {
                let old = self.target(member, a);
                let new = *numbers[classes[old.index()] as usize].get_or_insert_with(|| {
                    members.push(old);
                    minimal.add_state(self.label(old))
                });
                minimal.set_target(State::new(next), a, new);
                minimal.set_output(State::new(next), a, self.output(member, a));
            }
            next += 1;
        }
        minimal
    }

    /// The Mealy machine whose transitions have the outputs of this one's.
    pub fn to_mealy(&self) -> Self {
        let mut mealy = Self::new(Kind::Mealy, self.inputs);
        for q in self.states() {
            mealy.add_state(Output::NONE);
            for a in self.inputs() {
                mealy.set_target(q, a, self.target(q, a));
                mealy.set_output(q, a, self.output(q, a));
            }
        }
        mealy
    }

    /// This machine over other symbols: new input `i` does what `inputs[i]` did.
    pub fn rename(&self, inputs: &[Input], mut output: impl FnMut(Output) -> Output) -> Self {
        let mut output = |old: Output| if old.is_definite() { output(old) } else { old };
        let mut renamed = Self::new(self.kind, inputs.len());
        for q in self.states() {
            renamed.add_state(output(self.label(q)));
            for (new, &old) in Input::range(inputs.len()).zip(inputs) {
                renamed.set_target(q, new, self.target(q, old));
                renamed.set_output(q, new, output(self.output(q, old)));
            }
        }
        renamed
    }

    /// A shortest word whose last output differs between two machines over the same symbols.
    ///
    /// Hopcroft and Karp's algorithm, breadth first: almost linear in the two sizes.
    pub fn difference(&self, other: &Self) -> Option<Word> {
        if self.labels[0].contradicts(other.labels[0]) {
            return Some(Word::new());
        }
        let mut leaders: Vec<State> = State::range(self.len() + other.len()).collect();
        let mut unite = |p: State, q: State| {
            // Where the machines are mostly alike, the same pair comes again and again.
            if leaders[p.index()].index() == self.len() + q.index() {
                return false;
            }
            let [p, q] = [p.index(), self.len() + q.index()].map(|mut i| {
                while leaders[i].index() != i {
                    leaders[i] = leaders[leaders[i].index()];
                    i = leaders[i].index();
                }
                i
            });
            leaders[p] = State::new(q);
            p != q
        };
        unite(State::INITIAL, State::INITIAL);
        // Each pair, with the pair and the input that led to it.
        let mut pairs = vec![(State::INITIAL, State::INITIAL, 0, Input::default())];
        let mut next = 0;
        while let Some(&(p, q, ..)) = pairs.get(next) {
            for a in self.inputs() {
                if self.output(p, a) != other.output(q, a) {
                    let mut word = vec![a];
                    while next != 0 {
                        word.push(pairs[next].3);
                        next = pairs[next].2;
                    }
                    word.reverse();
                    return Some(word);
                }
                let (p, q) = (self.target(p, a), other.target(q, a));
                if unite(p, q) {
                    pairs.push((p, q, next, a));
                }
            }
            next += 1;
        }
        None
    }
}
