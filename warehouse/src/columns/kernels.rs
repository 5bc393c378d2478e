//! The exact cast's inner loops.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, Decimal256Array, FixedSizeBinaryArray, Float64Array, PrimitiveArray, StringArray};
use arrow_buffer::i256;
use arrow_schema::{ArrowError, DataType as Arrow, TimeUnit};
use txnstore_core::{DataType, Error, Value};

use super::cast::relabel;
use super::figures::nanos_in;
use super::given::Given;
use super::layouts::{byte_strings, counts, doubles, first_lost, from_counts, from_doubles};
use super::values::{NANOS_PER_DAY, decimal, unscaled};

/// A decimal with no more digits than this is the shortest that prints as its nearest double.
const FIFTEEN_DIGITS: f64 = 1e15;

/// The largest power of ten that is a double.
const MOST_EXACT_PLACES: u8 = 22;

pub(super) enum Stopped {
    /// The first whose value would change.
    AtRow(usize),
    Failed(Error),
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<ArrowError> for Stopped {
    fn from(cause: ArrowError) -> Self {
        Self::Failed(Error::invalid(cause.to_string()))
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
    stop_at(first_lost(array, converted))
}

fn stop_at(row: Option<usize>) -> Cast<()> {
    row.map_or(Ok(()), |row| Err(Stopped::AtRow(row)))
}

/// Text to text, or bytes to bytes.
pub(super) fn bytes(array: &ArrayRef, to: &Arrow) -> Cast {
    let bytes = byte_strings(array)?;
    Ok(match to {
        Arrow::FixedSizeBinary(size) => {
            stop_at(bytes.iter().position(|value| value.is_some_and(|value| value.len() != *size as usize)))?;
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(bytes.iter(), *size)?)
        }
        Arrow::Utf8 => {
            let (offsets, values, nulls) = bytes.into_parts();
            // SAFETY: each value has the bytes that it had in an array of text.
            Arc::new(unsafe { StringArray::new_unchecked(offsets, values, nulls) })
        }
        _ => Arc::new(bytes),
    })
}

/// Dates, times or durations to another unit. A zone only says how an instant is shown, so it plays no part.
pub(super) fn times(array: &ArrayRef, to: &Arrow) -> Cast {
    let counts = counts(array);
    if *array.data_type() == Arrow::Date64 {
        let day = nanos_per_count(&Arrow::Date32) / nanos_per_count(&Arrow::Date64);
        each::<Int64Type, Int64Type>(&counts, |count| (count % day == 0).then_some(count))?;
    }
    let (own, wanted) = (nanos_per_count(array.data_type()), nanos_per_count(to));
    let (multiplier, divisor) = (own / wanted, wanted / own);
    let counts = match own.cmp(&wanted) {
        Ordering::Equal => counts,
        Ordering::Greater => each::<Int64Type, Int64Type>(&counts, |count| count.checked_mul(multiplier))?,
        Ordering::Less => {
            each::<Int64Type, Int64Type>(&counts, |count| (count % divisor == 0).then_some(count / divisor))?
        }
    };
    let converted = from_counts(&counts, to)?;
    keeps_every_value(array, &converted).map(|()| converted)
}

pub(crate) fn nanos_per_count(time: &Arrow) -> i64 {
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
        _ if from.is_integer() || from.is_floating() => plain_numbers(array, stored),
        _ if to.is_float() => plain_numbers(&decimals_as_doubles(array, to)?, stored),
        DataType::UInt64 => {
            let narrow = |value: i256| value.to_i128()?.try_into().ok();
            Ok(Arc::new(each::<Decimal256Type, UInt64Type>(&rescaled(array, 0)?, narrow)?))
        }
        _ => {
            let narrow = |value: i256| value.to_i128()?.try_into().ok();
            let integers: ArrayRef = Arc::new(each::<Decimal256Type, Int64Type>(&rescaled(array, 0)?, narrow)?);
            plain_numbers(&integers, stored)
        }
    }
}

/// Among integers and floats.
fn plain_numbers(array: &ArrayRef, to: &Arrow) -> Cast {
    match array.data_type() {
        from if from == to => Ok(array.clone()),
        from if from.is_floating() => from_floats(&doubles(array), to),
        Arrow::UInt64 if to.is_floating() => {
            from_floats(&each::<UInt64Type, _>(array, |value| exact_double(value.into()))?, to)
        }
        _ if to.is_floating() => {
            from_floats(&each::<Int64Type, _>(&counts(array), |value| exact_double(value.into()))?, to)
        }
        _ => {
            let converted = from_counts(&counts(array), to)?;
            keeps_every_value(array, &converted).map(|()| converted)
        }
    }
}

fn exact_double(integer: i128) -> Option<f64> {
    const LEAST_THAT_MAY_ROUND: u128 = 1 << 53;
    if integer.unsigned_abs() < LEAST_THAT_MAY_ROUND {
        return Some(integer as i64 as f64);
    }
    Some(integer as f64).filter(|double| *double as i128 == integer)
}

fn from_floats(own: &Float64Array, to: &Arrow) -> Cast {
    const PAST_INT64: f64 = (1u64 << 63) as f64;
    let is_whole = |double: f64, range: Range<f64>| double.trunc() == double && range.contains(&double);
    let converted = match to {
        Arrow::Float16 | Arrow::Float32 => {
            let narrow = from_doubles(own, to);
            let back = doubles(&narrow);
            let differs = |(own, back): (Option<f64>, _)| own != back && !own.is_some_and(f64::is_nan);
            stop_at(own.iter().zip(&back).position(differs))?;
            narrow
        }
        Arrow::Float64 => from_doubles(own, to),
        Arrow::UInt64 => Arc::new(
            own.unary_opt::<_, UInt64Type>(|double| is_whole(double, 0.0..2.0 * PAST_INT64).then_some(double as u64)),
        ),
        _ => from_counts(
            &own.unary_opt(|double| is_whole(double, -PAST_INT64..PAST_INT64).then_some(double as i64)),
            to,
        )?,
    };
    keeps_every_value(own, &converted).map(|()| converted)
}

/// The digits of integers or decimals, and their scale.
pub(crate) fn digits(array: &dyn Array) -> (Decimal256Array, i8) {
    fn widened<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Decimal256Array {
        array.as_primitive::<T>().unary(|value| i256::from_i128(value.into()))
    }
    match *array.data_type() {
        Arrow::Decimal32(_, scale) => (widened::<Decimal32Type>(array), scale),
        Arrow::Decimal64(_, scale) => (widened::<Decimal64Type>(array), scale),
        Arrow::Decimal128(_, scale) => (widened::<Decimal128Type>(array), scale),
        Arrow::Decimal256(_, scale) => (array.as_primitive().clone(), scale),
        Arrow::UInt64 => (widened::<UInt64Type>(array), 0),
        _ => (widened::<Int64Type>(&counts(array)), 0),
    }
}

/// The digits that integers or decimals have at this scale.
fn rescaled(array: &ArrayRef, scale: u8) -> Cast<Decimal256Array> {
    let (digits, own_scale) = digits(array);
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

pub(crate) fn power_of_ten(exponent: u32) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent)
}

/// The digits, at the scale of `to`, of the shortest decimal that prints as each float.
fn floats_as_decimals(array: &ArrayRef, to: &DataType, scale: u8) -> Cast<Decimal256Array> {
    let doubles = printed_doubles(array);
    let factors: Vec<_> = (0..=scale).map(|places| power_of_ten((scale - places).into())).collect();
    each::<Float64Type, _>(&doubles, |double| match short_decimal(double, scale) {
        Some((digits, places)) => i256::from_i128(digits.into()).checked_mul(factors[usize::from(places)]?),
        None => match Value::Float(double).cast(to) {
            Ok(Value::Decimal(decimal)) => unscaled(&decimal),
            _ => None,
        },
    })
}

/// The doubles that print as these floats do.
pub(crate) fn printed_doubles(floats: &dyn Array) -> Float64Array {
    match floats.data_type() {
        Arrow::Float64 => doubles(floats),
        _ => doubles(floats).unary(|narrow| Given::printed(narrow as f32)),
    }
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
    let (digits, scale) = digits(array);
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
