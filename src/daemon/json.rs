//! Turns messages into the types that they mirror and back, by way of serde's JSON form.
//!
//! A field has the name of its key, and the enum value `ORACLE_RANDOM_WP` is `random-wp`.
//! A `Word` is a list, a `Duration` is text such as "2s", and a variant without data is a field of
//! the type `Empty`. What a message leaves unset is missing from the JSON, and so has its default.

use prost::{Message, Name};
use prost_reflect::{DynamicMessage, EnumDescriptor, FieldDescriptor, Kind, MapKey};
use prost_reflect::{MessageDescriptor, ReflectMessage, Value as Field};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::error::Error;
use super::proto::descriptor;

const WORD: &str = "myhill.v1.Word";
const DURATION: &str = "google.protobuf.Duration";
const TIMESTAMP: &str = "google.protobuf.Timestamp";
const EMPTY: &str = "google.protobuf.Empty";

/// The form in which a type is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Keys have hyphens, and any key may be missing.
    Settings,
    /// Keys have underscores, and zeros and empty lists are written out.
    Report,
}

/// The value that a message mirrors.
pub fn read<T: DeserializeOwned, M: Message + Name>(message: &M, form: Form) -> Result<T, Error> {
    parse(to_json(message, form)?)
}

/// The message that mirrors a value. It fails if the two have drifted apart.
pub fn write<M: Message + Name + Default>(value: &impl Serialize) -> Result<M, Error> {
    let json = serde_json::to_value(value).map_err(Error::internal)?;
    let message = build(descriptor::<M>(), json).map_err(Error::Internal)?;
    message.transcode_to().map_err(Error::internal)
}

pub(super) fn to_json<M: Message + Name>(message: &M, form: Form) -> Result<Value, Error> {
    let mut dynamic = DynamicMessage::new(descriptor::<M>());
    dynamic.transcode_from(message).map_err(Error::internal)?;
    form.message(&dynamic)
}

pub(super) fn parse<T: DeserializeOwned>(json: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(json)
        .map_err(|error| Error::invalid(error.path().to_string().replace('-', "_"), error.inner()))
}

/// The variant's name, with underscores, for each number of an enum but the unspecified 0.
pub fn variants(enumeration: &EnumDescriptor) -> impl Iterator<Item = (i32, String)> {
    let prefix = enumeration.default_value().name().len() - "UNSPECIFIED".len();
    let values = enumeration.values().skip(1);
    values.map(move |value| (value.number(), value.name()[prefix..].to_lowercase()))
}

impl Form {
    fn spell(self, name: &str) -> String {
        match self {
            Self::Settings => name.replace('_', "-"),
            Self::Report => name.to_owned(),
        }
    }

    fn message(self, message: &DynamicMessage) -> Result<Value, Error> {
        let descriptor = message.descriptor();
        if descriptor.full_name() == DURATION {
            let duration: prost_types::Duration =
                message.transcode_to().map_err(Error::internal)?;
            let duration = duration.try_into().map_err(|error| Error::invalid("", error))?;
            return Ok(humantime::format_duration(duration).to_string().into());
        }
        if descriptor.full_name() == TIMESTAMP {
            let time: prost_types::Timestamp = message.transcode_to().map_err(Error::internal)?;
            return Ok(time.to_string().into());
        }
        let mut object = Map::new();
        for field in descriptor.fields() {
            let kind = field.kind();
            let has_zero = !field.supports_presence() && kind.as_enum().is_none();
            if message.has_field(&field)
                && kind.as_message().is_some_and(|m| m.full_name() == EMPTY)
            {
                return Ok(self.spell(field.name()).into());
            } else if message.has_field(&field) || self == Self::Report && has_zero {
                let value = self.field(&message.get_field(&field), &kind);
                let value = value.map_err(|error| error.within(field.name()))?;
                object.insert(self.spell(field.name()), value);
            }
        }
        Ok(match descriptor.full_name() {
            WORD => object.remove("inputs").unwrap_or(json!([])),
            _ => object.into(),
        })
    }

    fn field(self, field: &Field, kind: &Kind) -> Result<Value, Error> {
        Ok(match (field, kind) {
            (Field::Bool(value), _) => json!(value),
            (Field::I32(value), _) => json!(value),
            (Field::U32(value), _) => json!(value),
            (Field::U64(value), _) => json!(value),
            (Field::F64(value), _) => json!(value),
            (Field::String(value), _) => json!(value),
            (Field::Message(message), _) => self.message(message)?,
            (&Field::EnumNumber(number), Kind::Enum(enumeration)) => {
                let unknown =
                    || Error::invalid("", format!("{number} is no {}", enumeration.name()));
                let variant = variants(enumeration).find(|&(n, _)| n == number);
                variant.ok_or_else(unknown)?.1.replace('_', "-").into()
            }
            (Field::List(items), _) => {
                let item =
                    |(i, item)| self.field(item, kind).map_err(|e| e.within(&format!("[{i}]")));
                items.iter().enumerate().map(item).collect::<Result<_, _>>()?
            }
            (Field::Map(entries), Kind::Message(entry)) => {
                let kind = entry.map_entry_value_field().kind();
                let entry = |(key, value): (&MapKey, _)| {
                    Ok((key.as_str().unwrap_or_default().to_owned(), self.field(value, &kind)?))
                };
                entries.iter().map(entry).collect::<Result<_, Error>>()?
            }
            _ => return Err(Error::Internal(format!("{kind:?} has no JSON form"))),
        })
    }
}

fn build(descriptor: MessageDescriptor, json: Value) -> Result<DynamicMessage, String> {
    let mut message = DynamicMessage::new(descriptor.clone());
    let json = match (descriptor.full_name(), json) {
        (WORD, inputs) => json!({ "inputs": inputs }),
        (DURATION, Value::String(text)) => {
            let duration = humantime::parse_duration(&text).map_err(|error| error.to_string())?;
            let duration = prost_types::Duration::try_from(duration).map_err(|e| e.to_string())?;
            message.transcode_from(&duration).map_err(|error| error.to_string())?;
            return Ok(message);
        }
        (_, Value::String(variant)) => json!({ variant: {} }),
        (_, json) => json,
    };
    let Value::Object(object) = json else {
        return Err(format!("{} cannot hold {json}", descriptor.name()));
    };
    for (key, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
        let field = descriptor.get_field_by_name(&key.replace('-', "_"));
        let field =
            field.ok_or_else(|| format!("{} has no field for `{key}`", descriptor.name()))?;
        let value = build_field(&field, value)?;
        message.try_set_field(&field, value).map_err(|error| error.to_string())?;
    }
    Ok(message)
}

fn build_field(field: &FieldDescriptor, json: Value) -> Result<Field, String> {
    match (field.kind(), json) {
        (Kind::Message(entry), Value::Object(entries)) if field.is_map() => {
            let field = entry.map_entry_value_field();
            let entry = |(key, value)| Ok((MapKey::String(key), build_one(&field, value)?));
            entries.into_iter().map(entry).collect::<Result<_, _>>().map(Field::Map)
        }
        (_, Value::Array(items)) if field.is_list() => {
            let items = items.into_iter().map(|item| build_one(field, item));
            items.collect::<Result<_, _>>().map(Field::List)
        }
        (_, json) => build_one(field, json),
    }
}

fn build_one(field: &FieldDescriptor, json: Value) -> Result<Field, String> {
    let value = match (field.kind(), json) {
        (Kind::Message(descriptor), json) => Some(Field::Message(build(descriptor, json)?)),
        (Kind::Enum(enumeration), Value::String(name)) => variants(&enumeration)
            .find(|(_, variant)| *variant == name.replace('-', "_"))
            .map(|(number, _)| Field::EnumNumber(number)),
        (Kind::String, Value::String(text)) => Some(Field::String(text)),
        (Kind::Bool, json) => json.as_bool().map(Field::Bool),
        (Kind::Double, json) => json.as_f64().map(Field::F64),
        (Kind::Uint64, json) => json.as_u64().map(Field::U64),
        (Kind::Uint32, json) => json.as_u64().and_then(|n| n.try_into().ok()).map(Field::U32),
        (Kind::Int32, json) => json.as_i64().and_then(|n| n.try_into().ok()).map(Field::I32),
        _ => None,
    };
    value.ok_or_else(|| format!("{} cannot hold its value", field.full_name()))
}
