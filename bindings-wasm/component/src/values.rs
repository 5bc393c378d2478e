//! Column values and partitions.

use serde_json::Value as Json;
use txnstore_core::operations::from_json;
use txnstore_core::{Error, Result, Value};

use crate::api::{self, Partition, Partitions, Span};
use crate::wire::{FromJson, IntoJson, unexpected};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

impl Span {
    fn nanos(self) -> Result<i128> {
        match i128::from(self.nanoseconds) {
            nanos @ ..NANOS_PER_SECOND => Ok(i128::from(self.seconds) * NANOS_PER_SECOND + nanos),
            nanos => Err(Error::invalid(format!("nanoseconds must be below {NANOS_PER_SECOND}, not {nanos}"))),
        }
    }

    fn of(nanos: i128) -> Option<Self> {
        Some(Self {
            seconds: nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?,
            nanoseconds: nanos.rem_euclid(NANOS_PER_SECOND).try_into().ok()?,
        })
    }
}

impl IntoJson for api::Value {
    fn into_json(self) -> Result<Json> {
        let value = match self {
            Self::Boolean(value) => Value::Boolean(value),
            Self::Integer(value) => Value::Integer(value.into()),
            Self::Unsigned(value) => Value::Integer(value.into()),
            Self::Float(value) => Value::Float(value),
            Self::Decimal(digits) => Value::Decimal(digits.parse()?),
            Self::Text(text) => Value::String(text),
            Self::Binary(bytes) => Value::Binary(bytes),
            Self::Date(days) => Value::Date(days),
            Self::Time(span) => Value::Time(span.nanos()?),
            Self::Timestamp(span) => Value::Timestamp { nanos: span.nanos()?, zoned: true },
            Self::LocalTimestamp(span) => Value::Timestamp { nanos: span.nanos()?, zoned: false },
            Self::Duration(span) => Value::Duration(span.nanos()?),
        };
        serde_json::to_value(value).map_err(|cause| Error::invalid(cause.to_string()))
    }
}

impl FromJson for api::Value {
    fn from_json(json: Json) -> Result<Self> {
        from_core(from_json(json.clone())?).ok_or_else(|| unexpected(&json))
    }
}

fn from_core(value: Value) -> Option<api::Value> {
    Some(match value {
        Value::Boolean(value) => api::Value::Boolean(value),
        Value::Integer(value) => match value.try_into() {
            Ok(signed) => api::Value::Integer(signed),
            Err(_) => api::Value::Unsigned(value.try_into().ok()?),
        },
        Value::Float(value) => api::Value::Float(value),
        Value::Decimal(value) => api::Value::Decimal(value.to_string()),
        Value::String(text) => api::Value::Text(text),
        Value::Binary(bytes) => api::Value::Binary(bytes),
        Value::Date(days) => api::Value::Date(days),
        Value::Time(nanos) => api::Value::Time(Span::of(nanos)?),
        Value::Timestamp { nanos, zoned: true } => api::Value::Timestamp(Span::of(nanos)?),
        Value::Timestamp { nanos, zoned: false } => api::Value::LocalTimestamp(Span::of(nanos)?),
        Value::Duration(nanos) => api::Value::Duration(Span::of(nanos)?),
        _ => return None,
    })
}

impl IntoJson for Partition {
    fn into_json(self) -> Result<Json> {
        match self {
            Self::Name(name) => name.into_json(),
            Self::Values(values) => values.into_json(),
        }
    }
}

impl IntoJson for Partitions {
    fn into_json(self) -> Result<Json> {
        match self {
            Self::Listed(partitions) => partitions.into_json(),
            Self::Matching(keys) => keys.into_json(),
        }
    }
}

impl FromJson for Partition {
    fn from_json(json: Json) -> Result<Self> {
        match json {
            Json::String(name) => Ok(Self::Name(name)),
            values => FromJson::from_json(values).map(Self::Values),
        }
    }
}

impl FromJson for Partitions {
    fn from_json(json: Json) -> Result<Self> {
        match json {
            Json::Array(_) => FromJson::from_json(json).map(Self::Listed),
            keys => FromJson::from_json(keys).map(Self::Matching),
        }
    }
}
