//! Arrow arrays from single values. No value is rounded or cut on the way.

use arrow_array::types::Decimal256Type;
use arrow_array::*;
use arrow_cast::parse::parse_decimal;
use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType as Arrow, TimeUnit as ArrowUnit};
use serde_json::{Value as Json, json};
use txnstore::operations::from_json;
use txnstore::{DataType, Error, Result, TimeUnit, Value, quoted};

use super::nested::MARK;
use super::{shared, unbuildable};

const NANOS_IN_DAY: i128 = 86_400_000_000_000;

pub fn array(values: Vec<Json>, wanted: &DataType) -> Result<ArrayRef> {
    let values = values.into_iter().map(|json| (!json.is_null()).then(|| value(json, wanted)).transpose());
    let values = Values(values.collect::<Result<_>>()?);
    macro_rules! all {
        ($pattern:pat => $value:expr) => {
            values.each(|value| if let $pattern = value { $value } else { None })?
        };
    }
    Ok(match values.present().next() {
        Some(Value::Boolean(_)) => shared(BooleanArray::from(all!(Value::Boolean(it) => Some(*it)))),
        Some(Value::String(_)) => shared(LargeStringArray::from(all!(Value::String(it) => Some(it.as_str())))),
        Some(Value::Binary(_)) => shared(LargeBinaryArray::from(all!(Value::Binary(it) => Some(it.as_slice())))),
        Some(Value::Date(_)) => shared(Date32Array::from(all!(Value::Date(it) => Some(*it)))),
        Some(Value::Time(_)) => shared(Time64NanosecondArray::from(all!(Value::Time(it) => (*it).try_into().ok()))),
        Some(Value::Decimal(_)) => values.decimals()?,
        Some(Value::Duration(_)) => values.counts(wanted, Arrow::Duration)?,
        Some(Value::Timestamp { zoned, .. }) => {
            values.counts(wanted, |unit| Arrow::Timestamp(unit, zoned.then(|| "UTC".into())))?
        }
        _ => values.numbers()?,
    })
}

/// Undoes the forms in which a scan gives the types that JavaScript lacks.
fn value(json: Json, wanted: &DataType) -> Result<Value> {
    let given = match json {
        Json::String(text) => Value::String(text),
        Json::Object(tagged) => {
            from_json(tagged.into_iter().map(|(tag, text)| (tag.trim_start_matches(MARK).to_owned(), text)).collect())?
        }
        plain => from_json(plain)?,
    };
    Ok(match (given, wanted) {
        (number @ (Value::String(_) | Value::Integer(_) | Value::Float(_)), DataType::Decimal { .. }) => {
            from_json(json!({"decimal": number.to_string()}))?
        }
        (Value::String(text), DataType::Time(_)) => from_json(json!({"time": text}))?,
        (Value::String(text), DataType::Uuid) => uuid(&text)?,
        (Value::Integer(nanos), DataType::Duration(_)) => Value::Duration(nanos),
        (Value::Timestamp { nanos, .. }, DataType::Timestamp(_, None)) => Value::Timestamp { nanos, zoned: false },
        (timestamp @ Value::Timestamp { nanos, .. }, DataType::Date) => {
            let days = i32::try_from(nanos / NANOS_IN_DAY).ok().filter(|_| nanos % NANOS_IN_DAY == 0);
            Value::Date(days.ok_or_else(|| Error::invalid(format!("{timestamp} is not a date, at midnight in UTC")))?)
        }
        (given, _) => given,
    })
}

fn uuid(text: &str) -> Result<Value> {
    let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !text.starts_with('+');
    let number = u128::from_str_radix(&text.replace('-', ""), 16).ok().filter(|_| is_uuid);
    let number = number.ok_or_else(|| Error::invalid(format!("{} is not a valid uuid", quoted(text))))?;
    Ok(Value::Binary(number.to_be_bytes().into()))
}

struct Values(Vec<Option<Value>>);

impl Values {
    fn present(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().flatten()
    }

    /// Fails on the first value that does not convert.
    fn each<'a, T>(&'a self, convert: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<Option<T>>> {
        let misfit = |value: &Value| {
            let (text, kind) = (quoted(&value.to_string()), value.natural_type());
            Error::invalid(format!("no one type holds the {kind} {text} and the other values exactly"))
        };
        let one = |value: &'a Value| convert(value).ok_or_else(|| misfit(value));
        self.0.iter().map(|value| value.as_ref().map(one).transpose()).collect()
    }

    fn integers<T: TryFrom<i128>>(&self) -> Result<Vec<Option<T>>> {
        self.each(|value| if let Value::Integer(value) = value { T::try_from(*value).ok() } else { None })
    }

    fn numbers(&self) -> Result<ArrayRef> {
        if self.present().any(|value| matches!(value, Value::Float(_))) {
            return Ok(shared(Float64Array::from(self.each(|value| match *value {
                Value::Float(value) => Some(value),
                Value::Integer(value) => (value as f64 as i128 == value).then_some(value as f64),
                _ => None,
            })?)));
        }
        match self.present().any(|value| *value > Value::from(i64::MAX)) {
            true => Ok(shared(UInt64Array::from(self.integers()?))),
            false => Ok(shared(Int64Array::from(self.integers()?))),
        }
    }

    fn decimals(&self) -> Result<ArrayRef> {
        let scale_of = |value: &Value| if let Value::Decimal(value) = value { Some(value.scale()) } else { None };
        let precision = DECIMAL256_MAX_PRECISION;
        let scale = self.present().filter_map(scale_of).max().unwrap_or_default().min(precision) as i8;
        let unscaled = self.each(|value| {
            scale_of(value).filter(|own| *own <= precision)?;
            parse_decimal::<Decimal256Type>(&value.to_string(), precision, scale).ok()
        })?;
        Decimal256Array::from(unscaled).with_precision_and_scale(precision, scale).map(shared).map_err(unbuildable)
    }

    /// Timestamps or durations, in the table's unit or microseconds, unless they need a finer one.
    fn counts(&self, wanted: &DataType, typed: impl Fn(ArrowUnit) -> Arrow) -> Result<ArrayRef> {
        let kind = self.present().next().map(Value::natural_type);
        let nanos_of = |value: &Value| match value {
            Value::Timestamp { nanos, .. } | Value::Duration(nanos) => Some(*nanos),
            _ => None,
        };
        let all_are_whole = |per_unit| self.present().filter_map(nanos_of).all(|nanos| nanos % per_unit == 0);
        let (per_unit, unit) = match wanted {
            DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Duration(TimeUnit::Millisecond)
                if all_are_whole(1_000_000) =>
            {
                (1_000_000, ArrowUnit::Millisecond)
            }
            _ if all_are_whole(1_000) => (1_000, ArrowUnit::Microsecond),
            _ => (1, ArrowUnit::Nanosecond),
        };
        let count = |value: &Value| {
            i64::try_from(nanos_of(value).filter(|_| Some(value.natural_type()) == kind)? / per_unit).ok()
        };
        let counts = Int64Array::from(self.each(count)?).into_data();
        counts.into_builder().data_type(typed(unit)).build().map(make_array).map_err(unbuildable)
    }
}
