//! Validates a property, and checks it on a model or on traces.

use serde::{Deserialize, Serialize};

use super::monitor::{Graph, Scope, search_forbidden};
use super::pattern::{self, Letter, Matcher};
use super::{Event, Property};
use crate::automata::{Alphabet, Automaton, Input, Kind, MAX_SUBSETS, Model, Output, Word};
use crate::format::{self, Document, ReadError, ReadOptions};
use crate::step::{self, Step};
use crate::traces::{Node, Trace, Tree};

/// Why a property cannot be checked.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum PropertyError {
    #[error("a property has exactly one of the keys never, only, always, reachable and forbidden")]
    Form,
    #[error("`only` needs `after` or `until`")]
    NoScope,
    #[error("`forbidden` takes no `after` or `until`")]
    Scope,
    #[error("`always` needs `outputs`")]
    NoAnswer,
    #[error("an event needs `inputs` or `outputs`")]
    EmptyEvent,
    #[error("no input is named {name:?}; the inputs are {known}")]
    UnknownInput { name: String, known: String },
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}: {1}")]
    BadFile(String, ReadError),
    #[error("{0} forbids nothing: no accepting state (shape=doublecircle) can be reached")]
    ForbidsNothing(String),
    #[error("properties need the model's DFA, which has more than {MAX_SUBSETS} states")]
    TooLarge,
}

/// Whether a property holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PropertyResult {
    /// Its name, or the rule in words.
    pub property: String,
    /// Whether it holds. If it does not and there is no witness, that is not known.
    pub holds: bool,
    /// If it is broken, a shortest word that breaks it; for `reachable`, one after which it is too late.
    pub witness: Option<Vec<String>>,
    /// That word, step by step.
    pub steps: Vec<Step>,
    /// Why it may say less than was meant, or why it is not known to hold.
    pub warning: Option<String>,
}

/// A [`Property`] that is well formed, and ready to be checked.
#[derive(Clone, Debug)]
pub struct Requirement {
    property: Property,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Never(Event),
    Only(Event),
    Always(Event),
    Reachable(Event),
    /// The automaton, and the event of each of its letters; `None` for `other`.
    Forbidden(Box<Document>, Vec<Option<Event>>),
}

/// The names of a machine's symbols.
pub(crate) type Names<'a> = (&'a Alphabet<Input>, &'a Alphabet<Output>);

impl Requirement {
    /// Validates a property for a system with these inputs. `load` gives the text of a file.
    pub fn new(
        property: &Property,
        inputs: &Alphabet<Input>,
        load: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<Self, PropertyError> {
        let p = property.clone();
        let scoped = p.after.is_some() || p.until.is_some();
        let form = match (p.never, p.only, p.always, p.reachable, p.forbidden) {
            (Some(event), None, None, None, None) => Form::Never(event),
            (None, Some(_), None, None, None) if !scoped => return Err(PropertyError::NoScope),
            (None, Some(event), None, None, None) => Form::Only(event),
            (None, None, Some(event), None, None) if event.outputs.is_empty() => {
                return Err(PropertyError::NoAnswer);
            }
            (None, None, Some(event), None, None) => Form::Always(event),
            (None, None, None, Some(event), None) => Form::Reachable(event),
            (None, None, None, None, Some(_)) if scoped => return Err(PropertyError::Scope),
            (None, None, None, None, Some(text)) if text.contains('{') => {
                forbidden("the text of `forbidden`".into(), &text, inputs)?
            }
            (None, None, None, None, Some(path)) => {
                let text = load(&path).map_err(PropertyError::Unreadable)?;
                forbidden(path, &text, inputs)?
            }
            _ => return Err(PropertyError::Form),
        };
        let property = property.clone();
        let requirement = Self { property, form };
        for event in requirement.events() {
            if *event == Event::default() {
                return Err(PropertyError::EmptyEvent);
            }
            pattern::check_inputs(event, inputs)?;
        }
        Ok(requirement)
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        let (own, letters) = match &self.form {
            Form::Never(e) | Form::Only(e) | Form::Always(e) | Form::Reachable(e) => {
                (Some(e), &[][..])
            }
            Form::Forbidden(_, letters) => (None, &letters[..]),
        };
        let scope = self.property.after.iter().chain(&self.property.until);
        own.into_iter().chain(letters.iter().flatten()).chain(scope)
    }

    /// Whether one trace can show that it is broken.
    pub(crate) fn is_safety(&self) -> bool {
        !matches!(self.form, Form::Reachable(_))
    }

    /// Checks the property on a model alone.
    pub fn on_model(&self, model: &Model) -> Result<PropertyResult, PropertyError> {
        let names = (&model.inputs, &model.outputs);
        let violation = self.violation(&model.automaton, names)?;
        let trace =
            violation.map(|word| Trace { outputs: step::answers(&model.automaton, &word), word });
        Ok(self.result(names, trace.as_ref()))
    }

    pub(crate) fn result(&self, names: Names, violation: Option<&Trace>) -> PropertyResult {
        // What `never` and `forbidden` name is meant to be absent.
        let absent = usize::from(matches!(self.form, Form::Never(_)));
        let unknown = (self.events().skip(absent))
            .filter(|_| !matches!(self.form, Form::Forbidden(..)))
            .find_map(|event| pattern::unmatched(&event.outputs, names.1));
        let steps = |trace: &Trace| step::steps(names, &trace.word, &[], &trace.outputs);
        PropertyResult {
            property: self.property.to_string(),
            holds: violation.is_none(),
            witness: violation.map(|trace| names.0.spell(&trace.word)),
            steps: violation.map(steps).unwrap_or_default(),
            warning: unknown.map(|name| format!("no output of the model is named {name:?}")),
        }
    }

    /// A shortest word on which a model breaks the property.
    pub(crate) fn violation(
        &self,
        model: &Automaton,
        names: Names,
    ) -> Result<Option<Word>, PropertyError> {
        let machine = &*model.as_machine().ok_or(PropertyError::TooLarge)?;
        Ok(match &self.form {
            Form::Reachable(event) => {
                self.scope(names).dead_end(machine, &Matcher::new(event, names.0, names.1))
            }
            _ => self.search(machine, names),
        })
    }

    /// A shortest trace of a tree that breaks the property.
    pub(crate) fn broken_in(&self, tree: &Tree, names: Names) -> Option<Trace> {
        Some(tree.trace(tree.find(Node::ROOT, &self.search(tree, names)?)?))
    }

    /// The shortest prefix of a trace that breaks the property.
    pub(crate) fn broken_by(&self, trace: &Trace, names: Names) -> Option<Trace> {
        let (mut tree, mut node) = (Tree::default(), Node::ROOT);
        tree.set(node, trace.outputs[0], 1);
        for (&input, &output) in trace.word.iter().zip(&trace.outputs[1..]) {
            node = tree.insert(node, input);
            tree.set(node, output, 1);
        }
        self.broken_in(&tree, names)
    }

    fn scope(&self, (inputs, outputs): Names) -> Scope {
        let matcher = |event: &Event| Matcher::new(event, inputs, outputs);
        let Property { after, until, .. } = &self.property;
        Scope { after: after.as_ref().map(matcher), until: until.as_ref().map(matcher) }
    }

    /// A shortest word whose own trace breaks the property.
    fn search(&self, graph: &impl Graph, names: Names) -> Option<Word> {
        let (scope, matcher) = (self.scope(names), |event| Matcher::new(event, names.0, names.1));
        match &self.form {
            Form::Never(event) => {
                let event = matcher(event);
                scope.search(graph, |inside, letter| inside && event.matches(letter))
            }
            Form::Only(event) => {
                let event = matcher(event);
                scope.search(graph, |inside, letter| !inside && event.matches(letter))
            }
            Form::Always(event) => {
                let event = matcher(event);
                let is_asked = |letter: Letter| letter.0.is_some() && event.takes_input(letter);
                scope.search(graph, |inside, l| inside && is_asked(l) && !event.matches(l))
            }
            Form::Reachable(_) => None,
            Form::Forbidden(document, letters) => {
                let letters: Vec<_> = letters.iter().map(|e| e.as_ref().map(matcher)).collect();
                search_forbidden(graph, document, &letters)
            }
        }
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.property.fmt(f)
    }
}

fn forbidden(path: String, text: &str, inputs: &Alphabet<Input>) -> Result<Form, PropertyError> {
    let options = ReadOptions { kind: Some(Kind::Dfa), initial: None };
    let document = match format::read(text, &options) {
        Ok(document) => document,
        Err(error) => return Err(PropertyError::BadFile(path, error)),
    };
    if document.states().all(|(_, label)| label != Output::ACCEPT) {
        return Err(PropertyError::ForbidsNothing(path));
    }
    let event = |letter: &str| {
        // An input's name may hold a slash itself.
        let is_input = |text: &str| inputs.get(text.trim()).is_some();
        let mut slashes = letter.match_indices('/').map(|(position, _)| position);
        let first = slashes.clone().next().filter(|_| !is_input(letter));
        let (input, output) = match slashes.rfind(|&end| is_input(&letter[..end])).or(first) {
            Some(slash) => (&letter[..slash], Some(&letter[slash + 1..])),
            None => (letter, None),
        };
        (letter != "other" || is_input(letter)).then(|| Event {
            inputs: vec![input.trim().to_owned()],
            outputs: Vec::from_iter(output.map(|output| output.trim().to_owned())),
        })
    };
    let letters = document.model.inputs.names().map(event).collect();
    Ok(Form::Forbidden(Box::new(document), letters))
}
