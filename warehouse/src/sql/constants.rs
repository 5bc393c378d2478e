//! Literals and parameters. Each takes the type of what it meets if that holds it exactly, and otherwise keeps its own.

use txnstore_core::{DataType, Error, Result, TimeUnit, Value, quoted};

use super::family::{Family, WIDEST};
use super::interval::Interval;
use crate::columns::build::{column_for_filter, exact_column};
use crate::columns::given::{Given, settle};
use crate::columns::misfit::Misfit;
use crate::columns::types::from_type;
use crate::expression::Expr;

/// What a constant is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Computed,
    /// A fraction then means the nearest value of a float type.
    Compared,
}

pub(super) fn constant(given: Given, meets: &DataType, purpose: Use) -> Result<Expr> {
    if given.is_null() {
        return Ok(Expr::null(meets.clone()));
    }
    let given = as_written(given, meets);
    if let Some(value) = single(&given, meets)? {
        return match fitted(&value, meets, purpose) {
            Some(fitted) => Expr::of_value(&fitted, meets.clone()),
            None => of_own_type(value),
        };
    }
    let declared = if meets.is_nested() { meets } else { &DataType::Null };
    let build = if purpose == Use::Compared { column_for_filter } else { exact_column };
    let value = build(vec![given], declared).map_err(Misfit::without_row)?;
    let data_type = from_type(value.data_type(), 0)?;
    Ok(Expr::constant(value, data_type))
}

/// A host's 0.1 is a double. Beside a float32 it means the one that prints the same, if there is one.
pub(crate) fn as_written(given: Given, meets: &DataType) -> Given {
    match given {
        Given::Value(Value::Float(double))
            if *meets == DataType::Float32 && Given::printed(double as f32) == double =>
        {
            Given::Value(Value::Float((double as f32).into()))
        }
        other => other,
    }
}

/// What it means beside this type, unless it is NULL or nested.
pub(super) fn single(given: &Given, meets: &DataType) -> Result<Option<Value>> {
    Ok(match given {
        Given::Value(Value::String(text)) | Given::Loose(Value::String(text)) => Some(read_text(text, meets)?),
        Given::Loose(value) => Some(settle(value.clone(), meets)?),
        Given::Narrow(Value::Float(float)) if matches!(meets, DataType::Decimal { .. }) => {
            Some(Value::Float(Given::printed(*float as f32)))
        }
        other => other.single().cloned(),
    })
}

/// The same value in another type, if it has it.
pub(super) fn fitted(value: &Value, to: &DataType, purpose: Use) -> Option<Value> {
    match value {
        _ if purpose == Use::Computed => value.coerce(to).ok(),
        // It may have more digits than any double prints.
        Value::Decimal(digits) if to.is_float() && value.to_integer().is_none() && digits.scale() > 0 => {
            value.coerce(to).or_else(|_| read_text(&digits.to_string(), to)?.cast_for_filter(to)).ok()
        }
        _ => value.clone().cast_for_filter(to).ok(),
    }
}

pub(super) fn of_own_type(value: Value) -> Result<Expr> {
    let data_type = own_type(&value);
    Expr::of_value(&value.cast(&data_type)?, data_type)
}

pub(super) fn own_type(value: &Value) -> DataType {
    let unit = |nanos: &i128| {
        let units = [TimeUnit::Millisecond, TimeUnit::Microsecond];
        units.into_iter().find(|unit| nanos % unit.nanos() == 0).unwrap_or(TimeUnit::Nanosecond)
    };
    match value {
        Value::Integer(integer) if i64::try_from(*integer).is_err() => {
            DataType::Decimal { precision: WIDEST, scale: 0 }
        }
        Value::Decimal(digits) => DataType::Decimal { precision: WIDEST, scale: digits.scale().min(WIDEST) },
        Value::Time(nanos) => DataType::Time(unit(nanos)),
        Value::Duration(nanos) => DataType::Duration(unit(nanos)),
        Value::Timestamp { nanos, zoned } => DataType::timestamp(unit(nanos), zoned.then_some("UTC")),
        other => other.natural_type(),
    }
}

/// Text as a value of a type's family, with all the digits that it has.
pub(super) fn read_text(given: &str, to: &DataType) -> Result<Value> {
    let text = given.trim();
    let value = match Family::of(to) {
        Family::Null | Family::Text | Family::Nested => Some(Value::String(given.to_owned())),
        Family::Bytes if *to == DataType::Uuid => Value::from(text).cast(to).ok(),
        Family::Bytes => Some(Value::Binary(given.into())),
        Family::Boolean => match text.to_ascii_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" => Some(true.into()),
            "false" | "f" | "no" | "n" | "0" => Some(false.into()),
            _ => None,
        },
        Family::Number if to.is_float() => read_double(text).map(Value::Float),
        Family::Number => text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Decimal)).ok(),
        Family::Time => Value::from_tagged("time", text).ok().filter(|_| !text.starts_with('-')),
        Family::Duration => {
            let Interval { months, nanos, .. } = text.parse()?;
            (months == 0).then_some(Value::Duration(nanos))
        }
        Family::Local | Family::Instant => return read_moment(text, to),
    };
    value.ok_or_else(|| not_a_value(given, to, ""))
}

/// Digits never stand for infinity, or for a zero that they are not.
fn read_double(text: &str) -> Option<f64> {
    let has_digits = text.split(['e', 'E']).next()?.contains(|digit| ('1'..='9').contains(&digit));
    text.parse().ok().filter(|double: &f64| !has_digits || (double.is_finite() && *double != 0.0))
}

fn read_moment(text: &str, to: &DataType) -> Result<Value> {
    // A short year may have been meant as a day or a month.
    let has_year = text.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count() >= 4;
    match (Value::from_tagged("timestamp", text).ok().filter(|_| has_year), Family::of(to)) {
        (Some(Value::Timestamp { zoned: false, .. }), Family::Instant) => {
            Err(not_a_value(text, to, "; it has no zone, so end a time with Z or an offset, as in '2025-03-01 00:00Z'"))
        }
        (Some(Value::Timestamp { zoned: true, .. }), Family::Local) => {
            Err(not_a_value(text, to, "; it has a zone, and the type has none"))
        }
        (Some(moment), _) => Ok(moment),
        (None, _) => Err(not_a_value(text, to, "; write the year first, as in '2025-03-01'")),
    }
}

fn not_a_value(text: &str, to: &DataType, advice: &str) -> Error {
    Error::invalid(format!("the text {} is not a value of type {to}{advice}", quoted(text)))
}
