//! SQL's `cast`. Unlike the cast of a write it may round, since it was asked for. It never wraps.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::i256;
use txnstore_core::{DataType, Error, Result, Value};

use super::constants::read_text;
use super::family::{Family, is_integer, scale_of};
use super::time;
use crate::columns::given::Given;
use crate::columns::misfit::Misfit;
use crate::columns::nested::masked;
use crate::columns::rounding::{rounded_digits, shifter};
use crate::columns::shown::text_of;
use crate::columns::values::{unscaled, value_at};
use crate::columns::{self, widen::holds_every};
use crate::expression::{Call, Expr, Function, Place};

type Kernel = fn(&Call<'_>, &DataType) -> Result<ArrayRef>;

/// With `is_try`, a value that cannot be cast becomes NULL.
pub(super) fn cast(place: &Place, value: Expr, to: &DataType, is_try: bool) -> Result<Expr> {
    let from = value.data_type.clone();
    if from == *to {
        return Ok(value);
    }
    let (kernel, is_rising): (Kernel, _) = match (Family::of(&from), Family::of(to)) {
        (Family::Null, _) => return Ok(Expr::null(to.clone())),
        (Family::Text, Family::Text) => (|call, _| Ok(call.arguments[0].clone()), true),
        (Family::Text, Family::Nested | Family::Null) => return Err(refusal(&from, to)),
        (Family::Text, _) => (from_text, false),
        (Family::Nested | Family::Duration, Family::Text) => return Err(refusal(&from, to)),
        (Family::Bytes, Family::Text) if from != DataType::Uuid => (decoded, false),
        (_, Family::Text) => (to_text, false),
        (Family::Number, Family::Number) => (numbers, holds_every(to, &from) || !(from.is_float() || to.is_float())),
        (Family::Boolean, Family::Number) => (from_booleans, false),
        (Family::Number, Family::Boolean) => (to_booleans, false),
        (Family::Instant, Family::Local | Family::Time) => return cast(place, time::local(place, value)?, to, is_try),
        (Family::Local, Family::Time) if from != DataType::Date => (time_of_day, false),
        (Family::Bytes, Family::Bytes) => (bytes, false),
        (Family::Nested, Family::Nested) => (exactly, false),
        (own, other) if own == other => (times, true),
        _ => return Err(refusal(&from, to)),
    };
    let mut function = Function::new(place, move |call| kernel(call, &from)).rising_if(is_rising && !is_try);
    function.is_lenient = is_try;
    Expr::call(function, vec![value], to.clone())
}

/// An integer or a decimal as a double, which fails rather than lose a digit. Anything else stays as it is.
pub(super) fn to_double_exactly(place: &Place, value: Expr) -> Result<Expr> {
    const PAST_EVERY_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if !value.data_type.has_exact_sum() {
        return Ok(value);
    }
    let scale = i32::from(scale_of(&value.data_type));
    let kernel = move |call: &Call<'_>| {
        let (digits, double) = (call.digits(0), call.double(0));
        call.floats(|row| match double(row) {
            near if near.abs() < PAST_EVERY_INTEGER && rounded_digits(near, scale) == Some(digits(row)) => Ok(near),
            _ => Err(Error::invalid(format!(
                "{} would lose digits as a float; multiply by a decimal, such as 0.5, or cast it to double",
                self::value(call, row)?.abridged()
            ))),
        })
    };
    Expr::call(Function::new(place, kernel), vec![value], DataType::Float64)
}

fn refusal(from: &DataType, to: &DataType) -> Error {
    let advice = if (Family::of(from), Family::of(to)) == (Family::Local, Family::Instant) {
        "; give it a zone with at time zone"
    } else {
        ""
    };
    Error::invalid(format!("a value of type {from} cannot be cast to {to}{advice}"))
}

fn exactly(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let present = masked(&call.arguments[0], Some(&call.present.clone().into()))?;
    columns::cast::exact(&present, call.to).map_err(Misfit::without_row)
}

/// The argument's value in a row that is present.
fn value(call: &Call<'_>, row: usize) -> Result<Value> {
    value_at(&call.arguments[0], row).ok_or_else(|| Error::invalid("it is no single value"))
}

fn bytes(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    call.values(|row| value(call, row))
}

fn decoded(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let bytes = columns::layouts::byte_strings(&call.arguments[0])?;
    call.texts(|row, all| {
        all.push(str::from_utf8(bytes.value(row)).map_err(|_| Error::invalid("the bytes are not UTF-8"))?)
    })
}

fn to_text(call: &Call<'_>, from: &DataType) -> Result<ArrayRef> {
    call.texts(|row, all| all.push(&text_of(&value(call, row)?, from)))
}

fn times(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let nanos = call.nanos(0);
    call.times(|row| Ok(nanos(row)))
}

fn time_of_day(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let moment = call.day_and_time(0);
    call.times(|row| Ok(moment(row).1.into()))
}

fn to_booleans(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let number = call.double(0);
    call.booleans(|row| Ok(number(row) != 0.0))
}

fn from_booleans(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    call.values(|row| Ok(Value::Integer(call.arguments[0].as_boolean().value(row).into())))
}

fn numbers(call: &Call<'_>, from: &DataType) -> Result<ArrayRef> {
    if call.to.is_float() {
        let number = call.double(0);
        return call.floats(|row| within_width(call, number(row)));
    }
    let scale = i32::from(scale_of(call.to));
    if !from.is_float() {
        let (digits, shift) = (call.digits(0), shifter(scale - i32::from(scale_of(from))));
        return call.exact(|row| Ok(shift(digits(row))));
    }
    let number = call.double(0);
    call.exact(|row| {
        let digits = match number(row) {
            // As in DuckDB and PostgreSQL, a float that lies between two integers goes to the even one.
            float if is_integer(call.to) => Value::Float(float.round_ties_even()).to_integer().map(i256::from_i128),
            float if *from == DataType::Float64 => rounded_digits(float, scale),
            float => rounded_digits(Given::printed(float as f32), scale),
        };
        digits.map(Some).ok_or_else(|| call.outside(&Value::Float(number(row)).abridged()))
    })
}

/// Fails if it would become infinite.
fn within_width(call: &Call<'_>, double: f64) -> Result<f64> {
    const PAST_FLOAT16: f64 = 65_520.0;
    let overflows = match call.to {
        DataType::Float16 => double.abs() >= PAST_FLOAT16,
        DataType::Float32 => (double as f32).is_infinite(),
        _ => false,
    };
    if overflows && double.is_finite() { Err(call.outside(&Value::Float(double).abridged())) } else { Ok(double) }
}

fn from_text(call: &Call<'_>, _: &DataType) -> Result<ArrayRef> {
    let text = call.text(0);
    let read = |row| read_text(text(row), call.to);
    let unexpected = |value: Value| value.misfit(call.to);
    match Family::of(call.to) {
        Family::Number if call.to.is_float() => call.floats(|row| match read(row)? {
            Value::Float(double) => within_width(call, double),
            other => Err(unexpected(other)),
        }),
        Family::Number => {
            let scale = i32::from(scale_of(call.to));
            let of_integer = shifter(scale);
            call.exact(|row| match read(row)? {
                Value::Integer(integer) => Ok(of_integer(i256::from_i128(integer))),
                Value::Decimal(decimal) => Ok(unscaled(&decimal).and_then(shifter(scale - i32::from(decimal.scale())))),
                other => Err(unexpected(other)),
            })
        }
        Family::Local | Family::Instant | Family::Time | Family::Duration => call.times(|row| match read(row)? {
            Value::Time(nanos) | Value::Timestamp { nanos, .. } | Value::Duration(nanos) => Ok(nanos),
            other => Err(unexpected(other)),
        }),
        _ => call.values(read),
    }
}
