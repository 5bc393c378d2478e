//! The exact cast's inner loops. Arrow's own casts round and wrap, so they are used only where the
//! result can be checked, and decimals and times are rescaled here.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, Decimal256Array, PrimitiveArray};
use arrow_buffer::i256;
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{ArrowError, DataType as Arrow, TimeUnit};
use txnstore_core::{DataType, Value};

use super::cast::relabel;
use super::figures::nanos_in;
use super::given::Given;
use super::values::{NANOS_PER_DAY, decimal, unscaled, value_at};

/// A decimal with no more digits than this is the shortest that prints as its nearest double.
const FIFTEEN_DIGITS: f64 = 1e15;

/// The largest power of ten that is a double.
const MOST_EXACT_PLACES: u8 = 22;

pub(super) enum Stopped {
    /// The first whose value would change.
    AtRow(usize),
    Arrow(ArrowError),
}

impl From<ArrowError> for Stopped {
    fn from(cause: ArrowError) -> Self {
        Self::Arrow(cause)
    }
}

type Cast<T = ArrayRef> = Result<T, Stopped>;

/// Stops at the first value for which `convert` has no answer.
fn each<I: ArrowPrimitiveType, O: ArrowPrimitiveType>(
    array: &dyn Array,
    convert: impl Fn(I::Native) -> Option<O::Native>,
) -> Cast<PrimitiveArray<O>> {
    let converted = array.as_primitive::<I>().unary_opt(convert);
    keeps_every_value(array, &converted).map(|()| converted)
}

fn keeps_every_value(array: &dyn Array, converted: &dyn Array) -> Cast<()> {
    if converted.null_count() == array.null_count() {
        return Ok(());
    }
    stop_at((0..array.len()).find(|row| array.is_valid(*row) && converted.is_null(*row)))
}

fn stop_at(row: Option<usize>) -> Cast<()> {
    row.map_or(Ok(()), |row| Err(Stopped::AtRow(row)))
}

/// Text to text, or bytes to bytes.
pub(super) fn bytes(array: &ArrayRef, to: &Arrow) -> Cast {
    if !matches!(to, Arrow::FixedSizeBinary(_)) {
        return Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?);
    }
    let sized = cast(&cast(array, &Arrow::LargeBinary)?, to)?;
    keeps_every_value(array, &sized).map(|()| sized)
}

/// Dates, times or durations to another unit. A zone only says how an instant is shown, so it plays no part.
pub(super) fn times(array: &ArrayRef, to: &Arrow) -> Cast {
    let counts = cast(&relabel(array, &count_type(array.data_type()))?, &Arrow::Int64)?;
    if *array.data_type() == Arrow::Date64 {
        let day = nanos_per_count(&Arrow::Date32) / nanos_per_count(&Arrow::Date64);
        each::<Int64Type, Int64Type>(&counts, |count| (count % day == 0).then_some(count))?;
    }
    let (own, wanted) = (nanos_per_count(array.data_type()), nanos_per_count(to));
    let (multiplier, divisor) = (own / wanted, wanted / own);
    let counts: ArrayRef = match own.cmp(&wanted) {
        Ordering::Equal => counts,
        Ordering::Greater => Arc::new(each::<Int64Type, Int64Type>(&counts, |count| count.checked_mul(multiplier))?),
        Ordering::Less => {
            Arc::new(each::<Int64Type, Int64Type>(&counts, |count| (count % divisor == 0).then_some(count / divisor))?)
        }
    };
    Ok(relabel(&there_and_back(&counts, &count_type(to))?, to)?)
}

fn count_type(time: &Arrow) -> Arrow {
    if matches!(time, Arrow::Date32 | Arrow::Time32(_)) { Arrow::Int32 } else { Arrow::Int64 }
}

fn nanos_per_count(time: &Arrow) -> i64 {
    let nanos = match time {
        Arrow::Time32(unit) | Arrow::Time64(unit) | Arrow::Timestamp(unit, _) | Arrow::Duration(unit) => nanos_in(unit),
        Arrow::Date64 => nanos_in(&TimeUnit::Millisecond),
        _ => NANOS_PER_DAY,
    };
    nanos as i64
}

/// `stored` is the normal form of `to`.
pub(super) fn numbers(array: &ArrayRef, to: &DataType, stored: &Arrow) -> Cast {
    let from = array.data_type();
    match *to {
        DataType::Decimal { precision, scale } => {
            let wide = if from.is_floating() { floats_as_decimals(array, to, scale)? } else { rescaled(array, scale)? };
            let fitting =
                |value| Some(value).filter(|value| Decimal256Type::is_valid_decimal_precision(*value, precision));
            Ok(match stored {
                Arrow::Decimal128(..) => {
                    relabel(&each::<Decimal256Type, Decimal128Type>(&wide, |value| fitting(value)?.to_i128())?, stored)?
                }
                _ => relabel(&each::<Decimal256Type, Decimal256Type>(&wide, fitting)?, stored)?,
            })
        }
        _ if from.is_integer() || from.is_floating() => there_and_back(array, stored),
        _ if to.is_float() => there_and_back(&decimals_as_doubles(array, to)?, stored),
        DataType::UInt64 => {
            let narrow = |value: i256| value.to_i128()?.try_into().ok();
            Ok(Arc::new(each::<Decimal256Type, UInt64Type>(&rescaled(array, 0)?, narrow)?))
        }
        _ => {
            let narrow = |value: i256| value.to_i128()?.try_into().ok();
            let integers: ArrayRef = Arc::new(each::<Decimal256Type, Int64Type>(&rescaled(array, 0)?, narrow)?);
            there_and_back(&integers, stored)
        }
    }
}

/// Among integers and floats. Arrow makes NULL of what is out of range, and the way back shows what it rounded.
fn there_and_back(array: &ArrayRef, to: &Arrow) -> Cast {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    let there = cast(array, to)?;
    let back = cast(&there, array.data_type())?;
    if **array == *back {
        return Ok(there);
    }
    // The bits differ, but the two zeros are equal, and so are all NaNs.
    if array.data_type().is_floating() {
        let (own, back) = (cast(array, &Arrow::Float64)?, cast(&back, &Arrow::Float64)?);
        let mut pairs = own.as_primitive::<Float64Type>().iter().zip(back.as_primitive::<Float64Type>());
        stop_at(pairs.position(|(own, back)| own.map(Value::Float) != back.map(Value::Float)))?;
    } else {
        stop_at((0..array.len()).find(|row| value_at(array, *row) != value_at(&back, *row)))?;
    }
    Ok(there)
}

/// The digits of integers or decimals, and their scale.
fn digits(array: &ArrayRef) -> Cast<(Decimal256Array, i8)> {
    fn widened<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Decimal256Array {
        array.as_primitive::<T>().unary(|value| i256::from_i128(value.into()))
    }
    Ok(match *array.data_type() {
        Arrow::Decimal32(_, scale) => (widened::<Decimal32Type>(array), scale),
        Arrow::Decimal64(_, scale) => (widened::<Decimal64Type>(array), scale),
        Arrow::Decimal128(_, scale) => (widened::<Decimal128Type>(array), scale),
        Arrow::Decimal256(_, scale) => (array.as_primitive().clone(), scale),
        Arrow::UInt64 => (widened::<UInt64Type>(array), 0),
        _ => (widened::<Int64Type>(&cast(array, &Arrow::Int64)?), 0),
    })
}

/// The digits that integers or decimals have at this scale.
fn rescaled(array: &ArrayRef, scale: u8) -> Cast<Decimal256Array> {
    let (digits, own_scale) = digits(array)?;
    let shift = i32::from(scale) - i32::from(own_scale);
    match power_of_ten(shift.unsigned_abs()) {
        _ if shift == 0 => Ok(digits),
        None => each::<Decimal256Type, _>(&digits, |value| (value == i256::ZERO).then_some(value)),
        Some(factor) if shift > 0 => each::<Decimal256Type, _>(&digits, |value| value.checked_mul(factor)),
        Some(factor) => each::<Decimal256Type, _>(&digits, |value| {
            value.checked_div(factor).filter(|quotient| quotient.wrapping_mul(factor) == value)
        }),
    }
}

fn power_of_ten(exponent: u32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent)
}

/// The digits, at the scale of `to`, of the shortest decimal that prints as each float.
fn floats_as_decimals(array: &ArrayRef, to: &DataType, scale: u8) -> Cast<Decimal256Array> {
    let doubles: ArrayRef = match array.data_type() {
        Arrow::Float64 => array.clone(),
        _ => {
            let floats = cast(array, &Arrow::Float32)?;
            Arc::new(floats.as_primitive::<Float32Type>().unary::<_, Float64Type>(Given::printed))
        }
    };
    let factors: Vec<_> = (0..=scale).map(|places| power_of_ten((scale - places).into())).collect();
    each::<Float64Type, _>(&doubles, |double| match short_decimal(double, scale) {
        Some((digits, places)) => i256::from_i128(digits.into()).checked_mul(factors[usize::from(places)]?),
        None => match Value::Float(double).cast(to) {
            Ok(Value::Decimal(decimal)) => unscaled(&decimal),
            _ => None,
        },
    })
}

/// The digits of a double and how many are after the point, if they are few enough to find without printing it.
fn short_decimal(double: f64, most_places: u8) -> Option<(i64, u8)> {
    let mut power = 1.0;
    for places in 0..=most_places.min(MOST_EXACT_PLACES) {
        let digits = (double * power).round();
        if digits.abs() < FIFTEEN_DIGITS && digits / power == double {
            return Some((digits as i64, places));
        }
        power *= 10.0;
    }
    None
}

/// The doubles that decimals are in a column of the float type `to`.
fn decimals_as_doubles(array: &ArrayRef, to: &DataType) -> Cast {
    let (digits, scale) = digits(array)?;
    let places = u8::try_from(scale).ok().filter(|places| *places <= MOST_EXACT_PLACES && *to == DataType::Float64);
    let power = places.map(|places| (0..places).fold(1.0, |power, _| power * 10.0));
    let doubles = each::<Decimal256Type, Float64Type>(&digits, |digits| {
        let short = digits.to_i128().map(|digits| digits as f64).filter(|digits| digits.abs() < FIFTEEN_DIGITS);
        if let Some((digits, power)) = short.zip(power) {
            return Some(digits / power);
        }
        match decimal(&digits.to_le_bytes(), scale).and_then(|value| value.cast(to)) {
            Ok(Value::Float(double)) => Some(double),
            _ => None,
        }
    })?;
    Ok(Arc::new(doubles))
}
