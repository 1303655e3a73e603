//! The input alphabet, checked.

use indexmap::IndexMap;

use crate::config::{Checked, Inputs, Key};
use crate::reader::Timeouts;
use crate::template::{Scope, Template};

/// The most connections that a job may name. Each is read after every input.
const MAX_CONNECTIONS: usize = 64;

/// The inputs by name, in the order of their numbers.
pub(crate) type InputSpecs = IndexMap<String, InputSpec>;

/// What to do for one input.
#[derive(Debug)]
pub(crate) struct InputSpec {
    pub name: String,
    /// What to send; `None` closes the connection.
    pub message: Option<Template>,
    pub connection: usize,
    pub timeouts: Timeouts,
}

/// The names of the connections, in the order of their first use. The usual one has none.
#[derive(Debug, Default)]
pub(crate) struct Connections(pub Vec<Option<String>>);

impl Connections {
    /// The number of the connection that the table at `key` names.
    pub fn number(&mut self, name: &Option<String>, key: &Key) -> Checked<usize> {
        if let Some(number) = self.0.iter().position(|known| known == name) {
            return Ok(number);
        }
        let cause = format!("a job has at most {MAX_CONNECTIONS} connections");
        key.at("connection").require(self.0.len() < MAX_CONNECTIONS, &cause)?;
        self.0.push(name.clone());
        Ok(self.0.len() - 1)
    }
}

/// Checks the inputs, and finds the connections that they use.
pub(crate) fn compile_inputs(
    inputs: &Inputs,
    terminator: &str,
    timeouts: Timeouts,
    scope: &Scope,
) -> Checked<(InputSpecs, Connections)> {
    let table = Key::new("inputs");
    table.require(!inputs.0.is_empty(), r#"list at least one input, as in OPEN = "open""#)?;
    let named = inputs.0.iter().any(|input| input.connection.is_some());

    let mut connections = Connections::default();
    let mut compiled = IndexMap::new();
    for input in &inputs.0 {
        let key = table.at(&input.name);
        key.require(!input.name.is_empty(), "an input needs a name")?;
        key.require(
            !input.name.contains(char::is_control),
            "a name cannot hold control characters",
        )?;
        key.require(!compiled.contains_key(&input.name), "two inputs have this name")?;
        key.require(
            input.connection.is_some() == named,
            "other inputs name their `connection`, so this one must too",
        )?;
        let source = (&input.send, &input.hex);
        let message =
            Template::message(source, input.terminator.as_deref(), terminator, scope, &key)?;
        key.require(
            message.is_some() != input.close,
            "an input has one of `send`, `hex` and `close`",
        )?;
        let connection = connections.number(&input.connection, &key)?;
        let timeouts = timeouts.with(input.timeout, input.silence, &key)?;
        let name = input.name.clone();
        compiled.insert(name.clone(), InputSpec { name, message, connection, timeouts });
    }
    Ok((compiled, connections))
}
