//! One copy of a system of either sort.

use std::path::Path;
use std::time::Duration;

use crate::adapters::{Acceptor, Adapter, Blueprint, Config, Exchange, Fault};
use crate::cli::Failure;

/// How long to listen for the rest of a reply, where time is no object.
pub(super) const LINGER: Duration = Duration::from_millis(100);

pub(super) struct Driver {
    pub blueprint: Blueprint,
    pub names: Vec<String>,
    system: System,
}

enum System {
    Stepwise(Box<Adapter>),
    WholeWord(Box<Acceptor>),
}

/// Sees the inputs that were sent together, the answer to them, and the bytes behind it.
pub(super) type Watcher<'a> = &'a mut dyn FnMut(&[usize], &str, &Exchange) -> Result<(), Failure>;

impl Driver {
    pub fn new(config: &Config, directory: &Path) -> Result<Self, Failure> {
        let blueprint = Blueprint::new(config, directory).map_err(Failure::usage)?;
        let system = if blueprint.is_whole_word() {
            System::WholeWord(Box::new(blueprint.acceptor(Default::default())))
        } else {
            System::Stepwise(Box::new(blueprint.adapter(0, Default::default())))
        };
        let names = blueprint.input_names().map(str::to_owned).collect();
        Ok(Self { blueprint, names, system })
    }

    /// The inputs of these names.
    pub fn word<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<usize>, Failure> {
        let input = |name| {
            self.names.iter().position(|known| known == name).ok_or_else(|| {
                Failure::usage(format!(
                    "there is no input {name:?}; the inputs are {}",
                    self.names.join(", ")
                ))
            })
        };
        names.into_iter().map(input).collect()
    }

    /// The output of a reset and its bytes; `None` for a whole-word system, which needs none.
    pub fn reset(&mut self, hard: bool) -> Result<Option<(String, &Exchange)>, Fault> {
        match &mut self.system {
            System::Stepwise(adapter) => Ok(Some((adapter.reset(hard)?, adapter.last_exchange()))),
            System::WholeWord(_) => Ok(None),
        }
    }

    /// Sends `word`, input by input if the system answers each. No more may come within `linger`
    /// of a reply.
    pub fn send(
        &mut self,
        word: &[usize],
        linger: Duration,
        watch: Watcher,
    ) -> Result<(), Failure> {
        match &mut self.system {
            System::Stepwise(adapter) => word.iter().try_for_each(|&input| {
                let output = adapter.step(input)?.to_owned();
                watch(&[input], &output, adapter.last_exchange())?;
                Ok(adapter.listen(input, linger)?)
            }),
            System::WholeWord(acceptor) => {
                let verdict = acceptor.run(word)?;
                watch(word, &verdict.to_string(), acceptor.last_exchange())
            }
        }
    }
}

/// A word as messages show it.
pub(super) fn spell(names: &[String], word: &[usize]) -> String {
    if word.is_empty() {
        return "(the empty word)".to_owned();
    }
    word.iter().map(|&input| names[input].as_str()).collect::<Vec<_>>().join(" ")
}
