//! `[inputs]`.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Time;

/// The input alphabet, in order.
///
/// It is read from a table by name or from a list, and written as a list, which keeps its order in
/// any format. In both, a string stands for an input that sends that text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Inputs(pub Vec<Input>);

/// One input: text to send, bytes to send, or the closing of a connection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Input {
    /// Its name in the model. In a table of inputs, the key is the name.
    pub name: String,
    /// Text to send, followed by the terminator.
    pub send: Option<String>,
    /// Bytes to send, in hex. The system's terminator is not added.
    pub hex: Option<String>,
    /// Close the connection, and read until the system closes it too.
    pub close: bool,
    /// What follows this input, in place of the system's terminator.
    pub terminator: Option<String>,
    /// The name of the TCP connection that it acts on.
    pub connection: Option<String>,
    /// Overrides `reply.timeout`.
    pub timeout: Option<Time>,
    /// Overrides `reply.silence`.
    pub silence: Option<Time>,
}

/// An input as a string or a table.
struct Short(Input);

impl<'de> Deserialize<'de> for Short {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Input;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(r#"the text to send, or a table such as { hex = "c000" }"#)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Input, E> {
                Ok(Input { send: Some(text.to_owned()), ..Input::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Input, A::Error> {
                Input::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either).map(Short)
    }
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Vec<Input>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(r#"a table of inputs, such as OPEN = "open""#)
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Input>, A::Error> {
                let mut inputs = Vec::new();
                while let Some((name, Short(input))) = map.next_entry::<String, _>()? {
                    if !input.name.is_empty() {
                        let cause = format!("`{name}` is named by its key, so it takes no `name`");
                        return Err(Error::custom(cause));
                    }
                    inputs.push(Input { name, ..input });
                }
                Ok(inputs)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Vec<Input>, A::Error> {
                let mut inputs = Vec::new();
                while let Some(Short(mut input)) = seq.next_element()? {
                    if input.name.is_empty() {
                        input.name = input.send.clone().unwrap_or_default();
                    }
                    inputs.push(input);
                }
                Ok(inputs)
            }
        }

        deserializer.deserialize_any(Either).map(Inputs)
    }
}

impl JsonSchema for Inputs {
    fn schema_name() -> Cow<'static, str> {
        "Inputs".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let input = json_schema!({
            "anyOf": [{ "type": "string" }, generator.subschema_for::<Input>()]
        });
        json_schema!({
            "description": "The input alphabet: each name, and what is sent for it.",
            "anyOf": [
                { "type": "object", "additionalProperties": input },
                { "type": "array", "items": input },
            ]
        })
    }
}
