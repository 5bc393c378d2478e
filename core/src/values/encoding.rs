//! A [`Value`] on the wire and in the store.
//!
//! Booleans, integers, floats and text are themselves in both. In JSON the rest are an object
//! with one tag, such as `{"date": "2013-01-01"}`; in the store, a pair of a code and a payload.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Value, calendar};
use crate::error::{Error, Result, quoted};

const WIDE_INTEGER: u8 = 0;
const DECIMAL: u8 = 1;
const DATE: u8 = 2;
const TIME: u8 = 3;
const LOCAL_TIMESTAMP: u8 = 4;
const ZONED_TIMESTAMP: u8 = 5;
const DURATION: u8 = 6;

impl Value {
    /// The tag that JSON uses for this kind of value.
    pub(crate) fn tag(&self) -> &'static str {
        match self {
            Self::Boolean(_) => "boolean",
            Self::Integer(_) => "integer",
            Self::Float(_) => "float",
            Self::Decimal(_) => "decimal",
            Self::String(_) => "string",
            Self::Binary(_) => "binary",
            Self::Date(_) => "date",
            Self::Time(_) => "time",
            Self::Timestamp { .. } => "timestamp",
            Self::Duration(_) => "duration",
        }
    }

    /// The inverse of [`Self::tag`] and `to_string`.
    #[doc(hidden)]
    pub fn from_tagged(tag: &str, text: &str) -> Result<Self> {
        let value = match tag {
            "boolean" => text.to_ascii_lowercase().parse().ok().map(Self::Boolean),
            "integer" => text.parse().ok().map(Self::Integer),
            "float" => text.parse().ok().map(Self::Float),
            "decimal" => text.parse().ok().map(Self::Decimal),
            "binary" => BASE64.decode(text).ok().map(Self::Binary),
            "date" => calendar::parse_date(text).and_then(|days| days.try_into().ok()).map(Self::Date),
            "time" => calendar::parse_time(text).map(Self::Time),
            "timestamp" => calendar::parse_timestamp(text).map(|(nanos, zoned)| Self::Timestamp { nanos, zoned }),
            "duration" => calendar::parse_seconds(text).map(Self::Duration),
            _ => return Err(Error::invalid(format!("{} is not the tag of a column value", quoted(tag)))),
        };
        value.ok_or_else(|| Error::invalid(format!("{} is not a valid {tag}", quoted(text))))
    }

    /// The text in a partition's name. It differs from `to_string` only in Hive's form of a timestamp.
    pub(crate) fn partition_text(&self) -> String {
        match self {
            Self::Timestamp { nanos, .. } => calendar::timestamp_text(*nanos, ' '),
            other => other.to_string(),
        }
    }

    fn serialize_stored<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (code, count) = match self {
            Self::Boolean(value) => return serializer.serialize_bool(*value),
            Self::Float(value) => return serializer.serialize_f64(*value),
            Self::String(value) => return serializer.serialize_str(value),
            Self::Binary(value) => return serializer.serialize_bytes(value),
            Self::Decimal(value) => return (DECIMAL, value.to_string()).serialize(serializer),
            Self::Integer(value) => (WIDE_INTEGER, *value),
            Self::Date(days) => (DATE, i128::from(*days)),
            Self::Time(nanos) => (TIME, *nanos),
            Self::Timestamp { nanos, zoned } => (if *zoned { ZONED_TIMESTAMP } else { LOCAL_TIMESTAMP }, *nanos),
            Self::Duration(nanos) => (DURATION, *nanos),
        };
        match i64::try_from(count) {
            Ok(count) => (code, count).serialize(serializer),
            Err(_) => (code, count.to_string()).serialize(serializer),
        }
    }
}

/// ISO 8601 for dates and times, seconds for a duration, and Base64 for bytes.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) if value.is_infinite() => f.pad(if *value > 0.0 { "Infinity" } else { "-Infinity" }),
            Self::Float(value) => value.fmt(f),
            Self::Decimal(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            Self::Binary(value) => BASE64.encode(value).fmt(f),
            Self::Date(days) => calendar::date_text((*days).into()).fmt(f),
            Self::Time(nanos) => calendar::time_text(*nanos).fmt(f),
            Self::Timestamp { nanos, zoned } => {
                write!(f, "{}{}", calendar::timestamp_text(*nanos, 'T'), if *zoned { "Z" } else { "" })
            }
            Self::Duration(nanos) => calendar::seconds_text(*nanos).fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tag = match self {
            Self::Integer(value) if i64::try_from(*value).is_ok() => return serializer.serialize_i64(*value as i64),
            Self::Integer(value) if u64::try_from(*value).is_ok() => return serializer.serialize_u64(*value as u64),
            _ if !serializer.is_human_readable() => return self.serialize_stored(serializer),
            Self::Boolean(_) | Self::String(_) => return self.serialize_stored(serializer),
            Self::Float(value) if value.is_finite() => return serializer.serialize_f64(*value),
            Self::Integer(_) => "decimal",
            other => other.tag(),
        };
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry(tag, &self.to_string())?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = !deserializer.is_human_readable();
        deserializer.deserialize_any(ValueVisitor { stored })
    }
}

struct ValueVisitor {
    stored: bool,
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a boolean, a number, text, or a tagged value such as {"date": "2013-01-01"}"#)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Integer(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_bytes<E>(self, value: &[u8]) -> Result<Value, E> {
        Ok(Value::Binary(value.to_vec()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        match (map.next_entry::<String, String>()?, map.next_key::<de::IgnoredAny>()?) {
            (Some((tag, text)), None) => Value::from_tagged(&tag, &text).map_err(de::Error::custom),
            _ => Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Value, A::Error> {
        let value = if self.stored { from_pair(pair.next_element()?, pair.next_element()?) } else { None };
        value.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Seq, &self))
    }
}

fn from_pair(code: Option<u8>, payload: Option<Value>) -> Option<Value> {
    let count = match (code?, payload?) {
        (DECIMAL, Value::String(text)) => return text.parse().ok().map(Value::Decimal),
        (_, Value::String(text)) => text.parse().ok()?,
        (_, Value::Integer(count)) => count,
        _ => return None,
    };
    Some(match code? {
        WIDE_INTEGER => Value::Integer(count),
        DATE => Value::Date(count.try_into().ok()?),
        TIME => Value::Time(count),
        code @ (LOCAL_TIMESTAMP | ZONED_TIMESTAMP) => Value::Timestamp { nanos: count, zoned: code == ZONED_TIMESTAMP },
        DURATION => Value::Duration(count),
        _ => return None,
    })
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A column value. One that JSON lacks is tagged: decimal, date, time, timestamp, duration, float or binary.",
            "anyOf": [
                {"type": ["boolean", "integer", "number", "string"]},
                {"type": "object", "additionalProperties": {"type": "string"}}
            ]
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn awkward_values_survive_both_encodings() -> Result<()> {
        let cases = [
            (Value::Integer(u64::MAX.into()), json!(u64::MAX)),
            (Value::Float(f64::NAN), json!({"float": "NaN"})),
            (Value::Float(f64::NEG_INFINITY), json!({"float": "-Infinity"})),
            (Value::Decimal("-0.050".parse()?), json!({"decimal": "-0.050"})),
            (Value::Binary(vec![0, 255]), json!({"binary": "AP8="})),
            (Value::Date(-719_529), json!({"date": "-0001-12-31"})),
            (Value::Date(i32::MAX), json!({"date": "5881580-07-11"})),
            (Value::Time(3_600_500_000_000), json!({"time": "01:00:00.5"})),
            (Value::Timestamp { nanos: -1, zoned: true }, json!({"timestamp": "1969-12-31T23:59:59.999999999Z"})),
            (
                Value::Timestamp { nanos: i128::from(i64::MAX) * 1000, zoned: false },
                json!({"timestamp": "294247-01-10T04:00:54.775807"}),
            ),
            (Value::Duration(-1_500_000_000), json!({"duration": "-1.5"})),
        ];
        for (value, wire) in cases {
            assert_eq!(json!(value), wire);
            assert_eq!(serde_json::from_value::<Value>(wire).unwrap(), value);
            assert_eq!(rmp_serde::from_slice::<Value>(&rmp_serde::to_vec(&value).unwrap()).unwrap(), value);
        }
        Ok(())
    }

    #[test]
    fn a_duration_may_have_an_exponent() -> Result<()> {
        assert_eq!(Value::from_tagged("duration", "1000000000e-9")?, Value::Duration(1_000_000_000));
        assert!(Value::from_tagged("duration", "1e-10").is_err());
        Ok(())
    }

    #[test]
    fn an_offset_moves_a_timestamp_to_utc() -> Result<()> {
        assert_eq!(Value::from_tagged("timestamp", "2013-01-01 00:00:00-05:00")?.to_string(), "2013-01-01T05:00:00Z");
        Ok(())
    }
}
