//! Single values to and from Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use txnstore_core::{Decimal, Error, Result, Value};

use super::cast::relabel;
use super::figures::nanos_in;
use super::layouts::from_doubles;
use super::types::name_of;
use super::unexpected;

pub(crate) const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// `None` for NULL, and for what is no single value.
pub fn value_at(array: &dyn Array, row: usize) -> Option<Value> {
    read(array, row).ok().flatten()
}

/// One value of an array that is neither nested nor encoded.
pub(super) fn read(array: &dyn Array, row: usize) -> Result<Option<Value>> {
    macro_rules! at {
        ($type:ty) => {
            array.as_primitive::<$type>().value(row)
        };
    }
    if array.is_null(row) || array.data_type().is_null() {
        return Ok(None);
    }
    let nanos = |unit: &TimeUnit| i128::from(count_at(array, row)) * nanos_in(unit);
    Ok(Some(match array.data_type() {
        DataType::Boolean => Value::Boolean(array.as_boolean().value(row)),
        DataType::Int8 => Value::Integer(at!(Int8Type).into()),
        DataType::Int16 => Value::Integer(at!(Int16Type).into()),
        DataType::Int32 => Value::Integer(at!(Int32Type).into()),
        DataType::Int64 => Value::Integer(at!(Int64Type).into()),
        DataType::UInt8 => Value::Integer(at!(UInt8Type).into()),
        DataType::UInt16 => Value::Integer(at!(UInt16Type).into()),
        DataType::UInt32 => Value::Integer(at!(UInt32Type).into()),
        DataType::UInt64 => Value::Integer(at!(UInt64Type).into()),
        DataType::Float16 => Value::Float(at!(Float16Type).into()),
        DataType::Float32 => Value::Float(at!(Float32Type).into()),
        DataType::Float64 => Value::Float(at!(Float64Type)),
        DataType::Decimal32(_, scale) => decimal(&at!(Decimal32Type).to_le_bytes(), *scale)?,
        DataType::Decimal64(_, scale) => decimal(&at!(Decimal64Type).to_le_bytes(), *scale)?,
        DataType::Decimal128(_, scale) => decimal(&at!(Decimal128Type).to_le_bytes(), *scale)?,
        DataType::Decimal256(_, scale) => decimal(&at!(Decimal256Type).to_le_bytes(), *scale)?,
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::Utf8View => array.as_string_view().value(row).into(),
        DataType::Binary => Value::Binary(array.as_binary::<i32>().value(row).into()),
        DataType::LargeBinary => Value::Binary(array.as_binary::<i64>().value(row).into()),
        DataType::BinaryView => Value::Binary(array.as_binary_view().value(row).into()),
        DataType::FixedSizeBinary(_) => Value::Binary(array.as_fixed_size_binary().value(row).into()),
        DataType::Date32 => Value::Date(at!(Date32Type)),
        DataType::Date64 => Value::Timestamp { nanos: nanos(&TimeUnit::Millisecond), zoned: false }
            .cast(&txnstore_core::DataType::Date)?,
        DataType::Time32(unit) | DataType::Time64(unit) => Value::Time(nanos(unit)),
        DataType::Timestamp(unit, zone) => {
            Value::Timestamp { nanos: nanos(unit), zoned: zone.as_ref().is_some_and(|zone| !zone.is_empty()) }
        }
        DataType::Duration(unit) => Value::Duration(nanos(unit)),
        DataType::Interval(IntervalUnit::MonthDayNano) => match at!(IntervalMonthDayNanoType) {
            IntervalMonthDayNano { months: 0, days, nanoseconds } => {
                Value::Duration(i128::from(days) * NANOS_PER_DAY + i128::from(nanoseconds))
            }
            _ => return Err(Error::invalid("an interval with months has no fixed length, so it is not a duration")),
        },
        other => return Err(Error::invalid(format!("no column holds a value of type {}", name_of(other)))),
    }))
}

pub(crate) fn decimal(unscaled: &[u8], scale: i8) -> Result<Value> {
    Ok(Value::Decimal(match u8::try_from(scale) {
        Ok(scale) => Decimal::from_le_bytes(unscaled, scale),
        Err(_) => format!("{}e{}", Decimal::from_le_bytes(unscaled, 0), scale.unsigned_abs()).parse()?,
    }))
}

/// The integer under a date, a time or a duration.
fn count_at(array: &dyn Array, row: usize) -> i64 {
    let data = array.to_data();
    match array.data_type().primitive_width() {
        Some(4) => data.buffer::<i32>(0)[row].into(),
        _ => data.buffer::<i64>(0)[row],
    }
}

/// A column of `rows` copies of a value of this type.
pub(crate) fn repeated(value: Option<&Value>, data_type: &DataType, rows: usize) -> Result<ArrayRef> {
    if value.is_none() {
        return Ok(new_null_array(data_type, rows));
    }
    let one = column_of([value].into_iter(), data_type)?;
    arrow_select::take::take(&one, &UInt32Array::from(vec![0; rows]), None).map_err(unexpected)
}

/// A column of values that have been cast to this type, which is in its normal form.
pub(crate) fn column_of<'a>(values: impl Iterator<Item = Option<&'a Value>>, data_type: &DataType) -> Result<ArrayRef> {
    let values: Vec<_> = values.collect();
    if values.iter().all(Option::is_none) {
        return Ok(new_null_array(data_type, values.len()));
    }
    macro_rules! collect {
        ($array:ty, $pattern:pat => $native:expr) => {{
            let native = |value: &'a Value| if let $pattern = value { $native } else { None };
            Arc::new(<$array>::from(natives(&values, data_type, native)?))
        }};
    }
    macro_rules! integers {
        ($array:ty) => {
            collect!($array, Value::Integer(value) => (*value).try_into().ok())
        };
    }
    let column: ArrayRef = match data_type {
        DataType::Boolean => collect!(BooleanArray, Value::Boolean(value) => Some(*value)),
        DataType::Int8 => integers!(Int8Array),
        DataType::Int16 => integers!(Int16Array),
        DataType::Int32 => integers!(Int32Array),
        DataType::Int64 => integers!(Int64Array),
        DataType::UInt8 => integers!(UInt8Array),
        DataType::UInt16 => integers!(UInt16Array),
        DataType::UInt32 => integers!(UInt32Array),
        DataType::UInt64 => integers!(UInt64Array),
        DataType::Float16 | DataType::Float32 | DataType::Float64 => {
            let doubles: ArrayRef = collect!(Float64Array, Value::Float(value) => Some(*value));
            return Ok(from_doubles(doubles.as_primitive(), data_type));
        }
        DataType::Decimal128(..) => {
            collect!(Decimal128Array, Value::Decimal(value) => unscaled(value).and_then(i256::to_i128))
        }
        DataType::Decimal256(..) => collect!(Decimal256Array, Value::Decimal(value) => unscaled(value)),
        DataType::Utf8 | DataType::Binary
            if values.iter().flatten().map(|value| value.byte_length()).sum::<usize>() > i32::MAX as usize =>
        {
            return Err(Error::invalid("its values take more than 2 GiB; give them in smaller batches"));
        }
        DataType::Utf8 => collect!(StringArray, Value::String(text) => Some(text.as_str())),
        DataType::Binary => collect!(BinaryArray, Value::Binary(bytes) => Some(bytes.as_slice())),
        DataType::FixedSizeBinary(size) => {
            let bytes =
                natives(&values, data_type, |value| if let Value::Binary(bytes) = value { Some(bytes) } else { None })?;
            Arc::new(
                FixedSizeBinaryArray::try_from_sparse_iter_with_size(bytes.into_iter(), *size).map_err(unexpected)?,
            )
        }
        DataType::Date32 => collect!(Date32Array, Value::Date(days) => Some(*days)),
        DataType::Time32(unit) => collect!(Int32Array, Value::Time(nanos) => (nanos / nanos_in(unit)).try_into().ok()),
        DataType::Time64(unit) | DataType::Timestamp(unit, _) | DataType::Duration(unit) => collect!(
            Int64Array,
            Value::Time(nanos) | Value::Timestamp { nanos, .. } | Value::Duration(nanos) => (nanos / nanos_in(unit)).try_into().ok()
        ),
        _ => return Err(Error::invalid(format!("a single value is not of type {}", name_of(data_type)))),
    };
    if column.data_type() == data_type { Ok(column) } else { relabel(&column, data_type).map_err(unexpected) }
}

fn natives<'a, T>(
    values: &[Option<&'a Value>],
    data_type: &DataType,
    native: impl Fn(&'a Value) -> Option<T>,
) -> Result<Vec<Option<T>>> {
    let misfit = |value: &Value| Error::invalid(format!("{value} is not of type {}", name_of(data_type)));
    values.iter().map(|value| value.map(|value| native(value).ok_or_else(|| misfit(value))).transpose()).collect()
}

pub(crate) fn unscaled(value: &Decimal) -> Option<i256> {
    value.to_le_bytes(32).try_into().ok().map(i256::from_le_bytes)
}
