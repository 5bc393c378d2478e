//! The values of a host that has few types, which the table's types give their meaning. They come as
//! [plain JSON](super::json), or as the JSON that JavaScript's `given.ts` writes.

use std::{fmt, iter, mem};

use serde::de::value::{Error as TagError, MapDeserializer};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{DataType, Error, Given, Result, Value, Values, Wanted, about_column};

/// The tags that a caller may write, as in `{ decimal: "1.50" }`.
const TAGS: [&str; 9] = ["boolean", "integer", "float", "decimal", "binary", "date", "time", "timestamp", "duration"];

const NANOS_PER_MS: i128 = 1_000_000;

/// A value, or why there is no such value. The error waits until its column and row are known.
pub struct Sent(pub(super) Result<Given>);

/// A filter or a record.
pub type Properties = Vec<(String, Sent)>;

impl Sent {
    /// The value, for a column of this type.
    pub fn read(self, declared: &DataType) -> Result<Given> {
        let mut given = self.0?;
        read_by_type(&mut given, declared)?;
        Ok(given)
    }

    /// For a value with no type that SQL may read.
    pub(super) fn keeping_digits(self) -> Self {
        Self(self.0.map(keeping_digits))
    }
}

/// A long number with no type would become the nearest double. If that has other digits, this leaves it a decimal.
fn keeping_digits(given: Given) -> Given {
    match given {
        Given::Value(long @ Value::Decimal(_)) if long.coerce(&DataType::Float64).is_err() => Given::Loose(long),
        Given::List(items) => Given::List(items.into_iter().map(keeping_digits).collect()),
        Given::Record(fields) => {
            Given::Record(fields.into_iter().map(|(name, part)| (name, keeping_digits(part))).collect())
        }
        other => other,
    }
}

/// For JavaScript's JSON.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Error::invalid(format!("unreadable values: {cause}")))
}

/// For a mapping of columns, or parameters. They are read once they meet a type.
pub fn values(properties: Properties) -> Result<Values> {
    properties.into_iter().try_fold(Values::default(), |all, (name, Sent(given))| {
        let given = given.map_err(about_column(&name))?;
        Ok(all.with_wanted(name, Wanted::Sent(given)))
    })
}

/// Only a type tells a tagged value from a struct, and a `Uint8Array` of bytes from one of numbers.
/// A filter wraps values in further lists, so those are passed through wherever they are.
pub(crate) fn read_by_type(given: &mut Given, declared: &DataType) -> Result<()> {
    match (&mut *given, declared) {
        // The digits of a long number in plain JSON. Where a float is due, they stand for the nearest double.
        (Given::Value(Value::Decimal(digits)), _) => {
            let is_float = declared.is_float() || *declared == DataType::Null;
            let nearest = is_float.then(|| digits.to_string().parse().ok()).flatten();
            *given = Given::Loose(nearest.map_or_else(|| Value::Decimal(digits.clone()), Value::Float));
        }
        (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
            let is_numbers = item.integer_range().is_some();
            for given in items {
                let is_bytes = matches!(given, Given::Loose(Value::Binary(_)));
                read_by_type(given, if is_bytes && is_numbers { declared } else { item })?;
            }
        }
        (Given::List(items), DataType::Map(key_type, value_type)) => {
            for item in items {
                match item {
                    Given::List(pair) if is_pair(pair, key_type) => {
                        read_by_type(&mut pair[0], key_type)?;
                        read_by_type(&mut pair[1], value_type)?;
                    }
                    map => read_by_type(map, declared)?,
                }
            }
        }
        (Given::List(items), _) => items.iter_mut().try_for_each(|given| read_by_type(given, declared))?,
        (Given::Loose(Value::Binary(bytes)), DataType::List(item) | DataType::FixedSizeList(item, _))
            if item.integer_range().is_some() =>
        {
            *given = Given::List(bytes.iter().map(|byte| Given::Loose(Value::Integer((*byte).into()))).collect());
        }
        (Given::Map(entries), DataType::Map(key_type, value_type)) => {
            for (key, value) in entries {
                read_by_type(key, key_type)?;
                read_by_type(value, value_type)?;
            }
        }
        (Given::Record(record), DataType::Struct(fields)) => {
            for (name, value) in record {
                let field = fields.iter().find(|field| field.name == *name);
                read_by_type(value, field.map_or(&DataType::Null, |field| &field.data_type))?;
            }
        }
        (Given::Record(record), DataType::Map(_, inner)) => {
            record.iter_mut().try_for_each(|(_, value)| read_by_type(value, inner))?;
        }
        (Given::Record(record), DataType::Null | DataType::List(_) | DataType::FixedSizeList(..)) => {
            record.iter_mut().try_for_each(|(_, values)| read_by_type(values, declared))?;
        }
        (Given::Record(record), _) => {
            if let [(tag, Given::Loose(Value::String(text)))] = record.as_mut_slice()
                && TAGS.contains(&tag.as_str())
                && *declared != DataType::Json
            {
                *given = tagged(mem::take(tag), mem::take(text))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether these are a key and its value, and not the two entries of one of a filter's maps.
fn is_pair(items: &[Given], key_type: &DataType) -> bool {
    matches!(items, [first, _] if key_type.is_nested() || !matches!(first, Given::List(_)))
}

fn tagged(tag: String, text: String) -> Result<Given> {
    let value = Value::deserialize(MapDeserializer::<_, TagError>::new(iter::once((tag, text))));
    value.map(Given::Loose).map_err(|cause| Error::invalid(cause.to_string()))
}

impl<'de> Deserialize<'de> for Sent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SentVisitor)
    }
}

struct SentVisitor;

fn single<E>(value: impl Into<Value>) -> Result<Sent, E> {
    Ok(Sent(Ok(Given::Loose(value.into()))))
}

impl<'de> Visitor<'de> for SentVisitor {
    type Value = Sent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Sent, E> {
        Ok(Sent(Ok(Given::Null)))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Sent, E> {
        single(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Sent, E> {
        single(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Sent, E> {
        single(Value::Integer(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Sent, E> {
        single(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Sent, E> {
        single(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Sent, A::Error> {
        let mut items = Vec::new();
        while let Some(Sent(item)) = list.next_element()? {
            items.push(item);
        }
        Ok(Sent(items.into_iter().collect::<Result<_>>().map(Given::List)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Sent, A::Error> {
        let tag: String = object.next_key()?.ok_or_else(|| de::Error::invalid_length(0, &self))?;
        Ok(Sent(match tag.as_str() {
            "record" => {
                let fields = object.next_value::<Properties>()?.into_iter();
                fields.map(|(name, value)| Ok((name, value.0?))).collect::<Result<_>>().map(Given::Record)
            }
            "map" => {
                let entries = object.next_value::<Vec<(Sent, Sent)>>()?.into_iter();
                entries.map(|(key, value)| Ok((key.0?, value.0?))).collect::<Result<_>>().map(Given::Map)
            }
            "instant" => {
                let nanos = i128::from(object.next_value::<i64>()?) * NANOS_PER_MS;
                Ok(Given::Loose(Value::Timestamp { nanos, zoned: true }))
            }
            _ => tagged(tag, object.next_value()?),
        }))
    }
}
