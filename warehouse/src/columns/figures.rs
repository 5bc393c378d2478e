//! The exact figures of a column in its normal form.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowNativeTypeOp, ArrowPrimitiveType, RecordBatch};
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};
use txnstore_core::operations::ColumnFigures;
use txnstore_core::{Decimal, Value};

use super::layouts::counts;

/// The figures of the batches seen so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub rows: u64,
    pub columns: BTreeMap<String, ColumnFigures>,
}

impl Tally {
    pub fn add(&mut self, batch: &RecordBatch) {
        self.add_measured(batch, batch.columns().iter().map(|column| measure(column)));
    }

    /// With the figures of each of its columns.
    pub fn add_measured(&mut self, batch: &RecordBatch, figures: impl IntoIterator<Item = ColumnFigures>) {
        let rows = batch.num_rows() as u64;
        for (field, figures) in batch.schema_ref().fields().iter().zip(figures) {
            self.columns.entry(field.name().clone()).or_default().add(Some(self.rows), &figures, Some(rows));
        }
        self.rows += rows;
    }
}

pub(crate) fn nanos_in(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

pub(crate) fn measure(array: &dyn Array) -> ColumnFigures {
    let nulls = ColumnFigures::nulls(Some(array.logical_null_count() as u64));
    if array.logical_null_count() == array.len() {
        return nulls;
    }
    let found = match array.data_type() {
        DataType::Boolean => {
            let trues = array.as_boolean().true_count();
            let (min, max) = (trues + array.null_count() == array.len(), trues > 0);
            ColumnFigures { true_count: Some(trues as u64), ..bounds(Some((min, max)), Value::Boolean) }
        }
        DataType::Int8 => integers::<Int8Type>(array),
        DataType::Int16 => integers::<Int16Type>(array),
        DataType::Int32 => integers::<Int32Type>(array),
        DataType::Int64 => integers::<Int64Type>(array),
        DataType::UInt8 => integers::<UInt8Type>(array),
        DataType::UInt16 => integers::<UInt16Type>(array),
        DataType::UInt32 => integers::<UInt32Type>(array),
        DataType::UInt64 => integers::<UInt64Type>(array),
        DataType::Float16 => floats::<Float16Type>(array),
        DataType::Float32 => floats::<Float32Type>(array),
        DataType::Float64 => floats::<Float64Type>(array),
        DataType::Decimal128(_, scale) => {
            decimals(array.as_primitive::<Decimal128Type>().iter().flatten().map(i256::from_i128), *scale)
        }
        DataType::Decimal256(_, scale) => decimals(array.as_primitive::<Decimal256Type>().iter().flatten(), *scale),
        DataType::Utf8 => byte_strings(array.as_string::<i32>().iter().flatten(), Value::from),
        DataType::Binary => {
            byte_strings(array.as_binary::<i32>().iter().flatten(), |bytes| Value::Binary(bytes.to_vec()))
        }
        DataType::FixedSizeBinary(_) => {
            byte_strings(array.as_fixed_size_binary().iter().flatten(), |bytes| Value::Binary(bytes.to_vec()))
        }
        DataType::Date32 => bounds(extremes::<Date32Type>(array), Value::Date),
        DataType::Time32(unit) | DataType::Time64(unit) => times(array, unit, Value::Time),
        DataType::Timestamp(unit, zone) => {
            times(array, unit, |nanos| Value::Timestamp { nanos, zoned: zone.is_some() })
        }
        DataType::Duration(unit) => times(array, unit, Value::Duration),
        _ => ColumnFigures::default(),
    };
    ColumnFigures { null_count: nulls.null_count, bounds_exact: true, ..found }
}

fn bounds<T>(extremes: Option<(T, T)>, value: impl Fn(T) -> Value) -> ColumnFigures {
    let (min, max) = extremes.map(|(min, max)| (value(min), value(max))).unzip();
    ColumnFigures { min, max, ..ColumnFigures::default() }
}

/// Folds over the values that are not NULL, in runs that the compiler can vectorize.
fn fold<T: ArrowPrimitiveType, A>(array: &dyn Array, start: A, step: impl Fn(A, T::Native) -> A + Copy) -> A {
    let values = array.as_primitive::<T>().values();
    match array.nulls() {
        None => values.iter().copied().fold(start, step),
        Some(nulls) => {
            nulls.valid_slices().fold(start, |folded, (from, to)| values[from..to].iter().copied().fold(folded, step))
        }
    }
}

fn widened<T: Ord + Copy>(extremes: Option<(T, T)>, value: T) -> Option<(T, T)> {
    Some(extremes.map_or((value, value), |(min, max)| (min.min(value), max.max(value))))
}

fn extremes<T: ArrowPrimitiveType<Native: Ord>>(array: &dyn Array) -> Option<(T::Native, T::Native)> {
    let first = array.as_primitive::<T>().iter().flatten().next()?;
    Some(fold::<T, _>(array, (first, first), |(min, max), value| (min.min(value), max.max(value))))
}

fn integers<T: ArrowPrimitiveType<Native: Ord + Into<i128>>>(array: &dyn Array) -> ColumnFigures {
    let start = (T::Native::MAX_TOTAL_ORDER, T::Native::MIN_TOTAL_ORDER, 0);
    let (min, max, sum) =
        fold::<T, _>(array, start, |(min, max, sum), value| (min.min(value), max.max(value), sum + value.into()));
    ColumnFigures { sum: Some(Value::Integer(sum)), ..bounds(Some((min, max)), |value| Value::Integer(value.into())) }
}

/// NaN is above every number. `f64::min` passes over it, so only the maximum needs care.
fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> ColumnFigures {
    let (min, max, has_nan) = fold::<T, _>(array, (f64::NAN, f64::NAN, false), |(min, max, has_nan), value| {
        let value: f64 = value.into();
        if value.is_nan() { (min, max, true) } else { (value.min(min), value.max(max), has_nan) }
    });
    bounds(Some((min, if has_nan { f64::NAN } else { max })), Value::Float)
}

fn decimals(values: impl Iterator<Item = i256>, scale: i8) -> ColumnFigures {
    let decimal = |unscaled: i256| Decimal::from_le_bytes(&unscaled.to_le_bytes(), scale as u8);
    let (mut extremes, mut sum, mut carried) = (None, i256::ZERO, Some(decimal(i256::ZERO)));
    for value in values {
        extremes = widened(extremes, value);
        sum = sum.checked_add(value).unwrap_or_else(|| {
            carried = carried.take().and_then(|carried| carried.checked_add(&decimal(sum)));
            value
        });
    }
    let sum = carried.and_then(|carried| carried.checked_add(&decimal(sum))).map(Value::Decimal);
    ColumnFigures { sum, ..bounds(extremes, |unscaled| Value::Decimal(decimal(unscaled))) }
}

/// The first bytes, which settle most comparisons without a call.
fn head(bytes: &[u8]) -> u64 {
    let padded =
        || bytes.iter().zip((0..8).rev()).fold(0, |head, (byte, place)| head | u64::from(*byte) << (8 * place));
    bytes.first_chunk().map_or_else(padded, |first| u64::from_be_bytes(*first))
}

fn byte_strings<'a, T: AsRef<[u8]> + Ord + ?Sized + 'a>(
    values: impl Iterator<Item = &'a T>,
    value: impl Fn(&'a T) -> Value,
) -> ColumnFigures {
    let (mut extremes, mut count, mut total, mut longest) = (None, 0u64, 0, 0);
    // A value whose head is strictly between these is no extreme.
    let (mut lowest, mut highest) = (u64::MAX, 0);
    for text in values {
        let (length, head) = (text.as_ref().len() as u64, head(text.as_ref()));
        (count, total, longest) = (count + 1, total + length, length.max(longest));
        if head <= lowest || head >= highest {
            (extremes, lowest, highest) = (widened(extremes, text), lowest.min(head), highest.max(head));
        }
    }
    ColumnFigures {
        max_length: Some(longest),
        avg_length: Some(total as f64 / count as f64),
        ..bounds(extremes, value)
    }
}

fn times(array: &dyn Array, unit: &TimeUnit, value: impl Fn(i128) -> Value) -> ColumnFigures {
    bounds(extremes::<Int64Type>(&counts(array)), |count| value(i128::from(count) * nanos_in(unit)))
}
