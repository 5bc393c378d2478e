//! Reading JSON into typed arguments, with errors in a user's words.
//!
//! serde words an error through the reader's error type, and `serde_json`'s speaks of Rust's
//! structs, variants and integer types. So this is a reader of the same JSON with an error type of our own.

use std::convert::Infallible;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::{Map, Value as Json};

use crate::error::{Error, Result, quoted, suggestion};

/// Reads JSON into a typed value, with an error that names the part that does not fit.
pub fn from_json<T: DeserializeOwned>(json: Json) -> Result<T> {
    serde_path_to_error::deserialize(Reader(json)).map_err(located)
}

/// JSON, as a tree or as text.
pub trait Source {
    fn read<T: DeserializeOwned>(self) -> Result<T>;
}

impl Source for Json {
    fn read<T: DeserializeOwned>(self) -> Result<T> {
        from_json(self)
    }
}

pub(super) fn located(error: serde_path_to_error::Error<Fault>) -> Error {
    let cause: String = error.inner().0.chars().take(600).collect();
    match error.path().to_string().as_str() {
        "." => Error::invalid(cause),
        path => Error::invalid(format!("{path:.200}: {cause}")),
    }
}

#[derive(Debug)]
pub(super) struct Fault(String);

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(format!("expected {}, not {}", expected_in_words(expected), found_in_words(found)))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, _: &dyn Expected) -> Self {
        Self(format!("it cannot have {length} items"))
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::invalid_type(Unexpected::Str(word), &one_of(known).as_str())
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let hint = match suggestion(name, known.iter().copied()) {
            _ if known.is_empty() => "; there are none to give".to_owned(),
            nearest if nearest.is_empty() => format!("; expected {}", one_of(known)),
            nearest => nearest,
        };
        Self(format!("there is no argument {}{hint}", quoted(name)))
    }

    fn missing_field(name: &'static str) -> Self {
        Self(format!("{} is missing", quoted(name)))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self(format!("{} is given twice", quoted(name)))
    }
}

fn one_of(words: &[&str]) -> String {
    match words.iter().map(|word| quoted(word)).collect::<Vec<_>>().as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        one => one.concat(),
    }
}

/// Our own types say what they expect in plain words. These are the standard library's.
fn expected_in_words(expected: &dyn Expected) -> String {
    let between = |least: i64, greatest: u64| format!("a whole number from {least} to {greatest}");
    match expected.to_string().as_str() {
        "u8" => between(0, u8::MAX.into()),
        "u16" => between(0, u16::MAX.into()),
        "u32" => between(0, u32::MAX.into()),
        "i32" => between(i32::MIN.into(), i32::MAX.unsigned_abs().into()),
        "u64" | "usize" => "a whole number that is not negative".to_owned(),
        "i64" => "a whole number of up to 63 bits".to_owned(),
        "f32" | "f64" => "a number".to_owned(),
        "a boolean" => "true or false".to_owned(),
        "path string" => "a path".to_owned(),
        "unit" => "null".to_owned(),
        "a map" => "a mapping".to_owned(),
        "a sequence" => "a list".to_owned(),
        other => other.replace("a tuple of size", "a list of"),
    }
}

fn found_in_words(found: Unexpected<'_>) -> String {
    match found {
        Unexpected::Bool(value) => value.to_string(),
        Unexpected::Unsigned(number) => format!("the number {number}"),
        Unexpected::Signed(number) => format!("the number {number}"),
        Unexpected::Float(number) => format!("the number {number:?}"),
        Unexpected::Str(text) => format!("the text {}", quoted(text)),
        Unexpected::Unit => "null".to_owned(),
        Unexpected::Seq => "a list".to_owned(),
        Unexpected::Map => "a mapping".to_owned(),
        _ => "this".to_owned(),
    }
}

pub(super) struct Reader(pub Json);

impl Reader {
    pub(super) fn refuse_as_struct<T>(self) -> Result<T, Fault> {
        self.refuse("a mapping of names to values")
    }

    fn refuse<T>(self, expected: &str) -> Result<T, Fault> {
        Err(self.misfit(&expected))
    }

    /// The error for a value that is not what was expected.
    fn misfit(self, expected: &dyn Expected) -> Fault {
        struct Nothing<'a>(&'a dyn Expected);
        impl Visitor<'_> for Nothing<'_> {
            type Value = Infallible;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
        let Err(fault) = self.deserialize_any(Nothing(expected));
        fault
    }
}

impl IntoDeserializer<'_, Fault> for Reader {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(object: Map<String, Json>) -> MapDeserializer<'de, impl Iterator<Item = (String, Reader)>, Fault> {
    MapDeserializer::new(object.into_iter().map(|(key, value)| (key, Reader(value))))
}

/// Lists and mappings go by the type, since a visitor that is offered every form makes much code.
impl<'de> Deserializer<'de> for Reader {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(value),
            Json::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(number), _) => visitor.visit_u64(number),
                (_, Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Json::String(text) => visitor.visit_string(text),
            Json::Array(items) => SeqDeserializer::new(items.into_iter().map(Reader)).deserialize_any(visitor),
            Json::Object(object) => entries(object).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        let Json::Object(object) = self.0 else { return self.refuse_as_struct() };
        entries(object).deserialize_any(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Json::Array(items) = self.0 else { return Err(self.misfit(&visitor)) };
        SeqDeserializer::new(items.into_iter().map(Reader)).deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Json::Object(object) = self.0 else { return Err(self.misfit(&visitor)) };
        entries(object).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, words: &[&str], visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Json::String(word) => visitor.visit_enum(word.into_deserializer()),
            Json::Object(object) if object.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(object)))
            }
            _ => self.refuse(&one_of(words)),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}
