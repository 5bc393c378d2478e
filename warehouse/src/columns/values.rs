//! Single values to and from Arrow.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::{ArrowError, DataType};
use txnstore_core::{Result, Value};

use super::cast::relabel;
use super::figures::{measure, nanos_in};
use super::unexpected;

pub(crate) fn value_at(array: &dyn Array, row: usize) -> Option<Value> {
    measure(&array.slice(row, 1)).min
}

/// A column of `rows` copies of a value of this type.
pub(crate) fn repeated(value: Option<&Value>, data_type: &DataType, rows: usize) -> Result<ArrayRef> {
    let Some(value) = value else { return Ok(new_null_array(data_type, rows)) };
    let copies = |one: ArrayRef| arrow_select::take::take(&one, &UInt32Array::from(vec![0; rows]), None);
    single(value, data_type).and_then(copies).map_err(unexpected)
}

/// A column of these values of this type.
pub(crate) fn column_of<'a>(values: impl Iterator<Item = Option<&'a Value>>, data_type: &DataType) -> Result<ArrayRef> {
    let one = |value: Option<&Value>| {
        value.map_or_else(|| Ok(new_null_array(data_type, 1)), |value| single(value, data_type))
    };
    let singles =
        values.map(one).chain([Ok(new_empty_array(data_type))]).collect::<Result<Vec<_>, _>>().map_err(unexpected)?;
    arrow_select::concat::concat(&singles.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(unexpected)
}

fn single(value: &Value, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let misfit = || ArrowError::CastError(format!("{value} is not of type {data_type}"));
    let count = |count: i128| {
        Ok::<ArrayRef, ArrowError>(Arc::new(Int64Array::from(vec![i64::try_from(count).map_err(|_| misfit())?])))
    };
    let general: ArrayRef = match (value, data_type) {
        (Value::Boolean(value), _) => Arc::new(BooleanArray::from(vec![*value])),
        (Value::Integer(value), DataType::UInt64) => {
            Arc::new(UInt64Array::from(vec![u64::try_from(*value).map_err(|_| misfit())?]))
        }
        (Value::Integer(value), _) => count(*value)?,
        (Value::Float(value), _) => Arc::new(Float64Array::from(vec![*value])),
        (Value::String(value), _) => Arc::new(StringArray::from(vec![value.as_str()])),
        (Value::Binary(value), _) => Arc::new(BinaryArray::from(vec![value.as_slice()])),
        (Value::Date(days), _) => Arc::new(Date32Array::from(vec![*days])),
        (Value::Decimal(value), DataType::Decimal128(..) | DataType::Decimal256(..)) => {
            let unscaled = i256::from_le_bytes(value.to_le_bytes(32).try_into().map_err(|_| misfit())?);
            return match data_type {
                DataType::Decimal128(..) => relabel(&Decimal128Array::from(vec![unscaled.as_i128()]), data_type),
                _ => relabel(&Decimal256Array::from(vec![unscaled]), data_type),
            };
        }
        (Value::Time(nanos), DataType::Time32(unit)) => {
            arrow_cast::cast(&count(nanos / nanos_in(unit))?, &DataType::Int32)?
        }
        (
            Value::Time(nanos) | Value::Timestamp { nanos, .. } | Value::Duration(nanos),
            DataType::Time64(unit) | DataType::Timestamp(unit, _) | DataType::Duration(unit),
        ) => return relabel(&count(nanos / nanos_in(unit))?, data_type),
        _ => return Err(misfit()),
    };
    arrow_cast::cast(&general, data_type)
}
