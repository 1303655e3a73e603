//! What myhill needs of a black box.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Cost;
use crate::automata::{Alphabet, Automaton, Input, Kind, Model, Output, Word};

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
    /// Outputs that answer every later input too, so that nothing is sent behind them.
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

    /// An automaton over this system's symbols, with their names.
    pub fn model(&self, automaton: Automaton<'static>) -> Model {
        Model { inputs: self.inputs.clone(), outputs: self.outputs.lock().clone(), automaton }
    }
}

/// A word for one instance of the system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The instance that goes on from where it stands, or `None` for any instance, after a reset.
    pub resume: Option<usize>,
    /// The inputs to send.
    pub word: Word,
    /// Outputs for the first inputs. The system may stop at one that is contradicted.
    pub expected: Vec<Output>,
}

impl Request {
    /// A whole word, after a reset.
    pub fn afresh(word: Word) -> Self {
        Self { word, ..Self::default() }
    }

    /// What it costs if `sent` of its inputs reach the system.
    pub(super) fn cost(&self, sent: usize) -> Cost {
        Cost { resets: self.resume.is_none().into(), inputs: sent as u64 }
    }

    /// Whether the rest of the word is of no use once input number `index` gave `output`.
    #[inline]
    pub fn ends_at(&self, index: usize, output: Output, finals: &[Output]) -> bool {
        self.expected.get(index).is_some_and(|e| e.contradicts(output)) || finals.contains(&output)
    }
}

/// What came of a [`Request`].
#[derive(Clone, Debug)]
pub struct Reply {
    /// The instance that answered.
    pub instance: usize,
    /// The output of the reset, if there was one.
    pub first: Output,
    /// An output for each input that was answered, or a whole-word system's one verdict.
    pub outputs: Vec<Output>,
    /// How many inputs reached the system.
    pub sent: usize,
    /// Why the request failed, if it did. The outputs then count for nothing.
    pub fault: Option<Fault>,
}

impl Default for Reply {
    /// Nothing sent, and nothing answered.
    fn default() -> Self {
        Self { instance: 0, first: Output::NONE, outputs: Vec::new(), sent: 0, fault: None }
    }
}

impl Reply {
    /// The last output, which for the empty word is that of the reset.
    pub fn last(&self) -> Output {
        self.outputs.last().copied().unwrap_or(self.first)
    }

    /// A whole-word system's reply to a request.
    pub fn verdict(request: &Request, verdict: Result<Output, Fault>) -> Self {
        let (outputs, fault) = match verdict {
            Ok(verdict) => (vec![verdict], None),
            Err(fault) => (Vec::new(), Some(fault)),
        };
        Self { outputs, sent: request.word.len(), fault, ..Self::default() }
    }
}

/// A failure of the system or of the way to it. It is never learned as behaviour.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What was sent and received, and what went wrong.
    pub message: String,
    /// Whether another try, from a hard reset, might succeed.
    pub retry: bool,
}

/// Takes a reply and its request's place in the batch. Once it has returned false, no further
/// request need be started.
pub type Take<'a> = &'a mut dyn FnMut(usize, Reply) -> bool;

/// Runs a batch on a single instance, which gives one `reply` after another.
#[inline]
pub fn in_turn(batch: &[Request], take: Take, mut reply: impl FnMut(&Request) -> Reply) {
    batch.iter().enumerate().all(|(place, request)| take(place, reply(request)));
}

/// A black box, with one or more instances that behave alike.
pub trait System {
    /// What is known of it.
    fn interface(&self) -> &Interface;

    /// How many instances keep their positions between batches.
    fn instances(&self) -> usize {
        1
    }

    /// How many requests are worth sending at once.
    fn batch_size(&self) -> usize {
        self.instances()
    }

    /// Hands over a reply for each request, as it comes. Requests that resume come first, at most
    /// one for an instance, and each instance runs its requests in their order.
    fn run(&mut self, batch: &[Request], take: Take);

    /// Makes each instance's next reset a hard one. Returns false if there is no such thing.
    fn restart(&mut self) -> bool {
        false
    }

    /// What a message calls an instance.
    fn name(&self, instance: usize) -> String {
        format!("copy {}", instance + 1)
    }
}

/// One instance of a stepwise system: the simple way to write a [`System`].
pub trait Stepwise {
    /// Returns to the initial state. The output is that state's, or [`Output::NONE`] for Mealy.
    fn reset(&mut self) -> Result<Output, Fault>;

    /// Sends one input.
    fn step(&mut self, input: Input) -> Result<Output, Fault>;

    /// Runs a request step by step, and stops as early as it allows.
    fn serve(&mut self, request: &Request, finals: &[Output]) -> Reply {
        let mut reply =
            Reply { outputs: Vec::with_capacity(request.word.len()), ..Reply::default() };
        let mut run = || {
            if request.resume.is_none() {
                reply.first = self.reset()?;
            }
            for (index, &input) in request.word.iter().enumerate() {
                reply.sent += 1;
                let output = self.step(input)?;
                reply.outputs.push(output);
                if request.ends_at(index, output, finals) {
                    break;
                }
            }
            Ok(())
        };
        reply.fault = run().err();
        reply
    }
}
