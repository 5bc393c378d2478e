//! Reading the arguments that name partitions, each of which has several forms.
//!
//! The form is told from the value's outer shape, so that an error can say what is wrong inside it.
//! A derived reader tries each form in turn, and can only say that none fitted.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use super::{OneOrMany, Partition, Partitions, Replace};
use crate::error::Result;
use crate::values::Value;

fn list<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(items: A) -> Result<T, A::Error> {
    T::deserialize(SeqAccessDeserializer::new(items))
}

fn mapping<'de, T: Deserialize<'de>, A: MapAccess<'de>>(entries: A) -> Result<T, A::Error> {
    T::deserialize(MapAccessDeserializer::new(entries))
}

/// Implements `Deserialize` with these methods of a visitor.
macro_rules! forms {
    ($type:ident, $expected:literal, $($visit:item)*) => {
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Forms;
                impl<'de> Visitor<'de> for Forms {
                    type Value = $type;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str($expected)
                    }

                    $($visit)*
                }
                deserializer.deserialize_any(Forms)
            }
        }
    };
}

forms! {
    Partition, r#"a partition: a name such as "year=2013/month=1", or a mapping of keys to values"#,

    fn visit_str<E>(self, name: &str) -> Result<Partition, E> {
        Ok(name.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, values: A) -> Result<Partition, A::Error> {
        mapping(values).map(Partition::Values)
    }
}

forms! {
    Partitions, "partitions: a list of them, or a mapping of keys to a value or a list of values",

    fn visit_seq<A: SeqAccess<'de>>(self, partitions: A) -> Result<Partitions, A::Error> {
        list(partitions).map(Partitions::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, wanted: A) -> Result<Partitions, A::Error> {
        mapping(wanted).map(Partitions::Matching)
    }
}

forms! {
    Replace, r#""all", "dynamic", a list of partitions, or a mapping of keys to values"#,

    fn visit_str<E: Error>(self, word: &str) -> Result<Replace, E> {
        match word {
            "all" => Ok(Replace::All),
            "dynamic" => Ok(Replace::Dynamic),
            _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, partitions: A) -> Result<Replace, A::Error> {
        list(partitions).map(Replace::Only)
    }

    fn visit_map<A: MapAccess<'de>>(self, wanted: A) -> Result<Replace, A::Error> {
        mapping(wanted).map(Replace::Only)
    }
}

forms! {
    OneOrMany, "a value, or a list of values",

    fn visit_seq<A: SeqAccess<'de>>(self, values: A) -> Result<OneOrMany, A::Error> {
        list(values).map(OneOrMany::Many)
    }

    fn visit_map<A: MapAccess<'de>>(self, tagged: A) -> Result<OneOrMany, A::Error> {
        mapping::<Value, A>(tagged).map(one)
    }

    fn visit_unit<E>(self) -> Result<OneOrMany, E> {
        Ok(OneOrMany::One(None))
    }

    fn visit_bool<E>(self, value: bool) -> Result<OneOrMany, E> {
        Ok(one(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<OneOrMany, E> {
        Ok(one(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<OneOrMany, E> {
        Ok(one(Value::Integer(value.into())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<OneOrMany, E> {
        Ok(one(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<OneOrMany, E> {
        Ok(one(value))
    }
}

fn one(value: impl Into<Value>) -> OneOrMany {
    OneOrMany::One(Some(value.into()))
}
