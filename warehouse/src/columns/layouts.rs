//! One layout for each kind of value, and the way back to the others.
//!
//! Arrow's own cast rounds and wraps, and is a tenth of the browser's download, so this stands in for it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrayRef, BinaryArray, Float64Array, Int64Array};
use arrow_buffer::{Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType as Arrow;
use txnstore_core::{Error, Result};

use super::cast::relabel;
use super::unexpected;

/// Integers, or those under dates, times and durations. A `uint64` that is too large becomes NULL.
pub fn counts(array: &dyn Array) -> Int64Array {
    fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Int64Array {
        array.as_primitive::<T>().unary(Into::into)
    }
    let values = || array.to_data().buffers()[0].clone();
    let wide = match array.data_type() {
        Arrow::Int8 => return widened::<Int8Type>(array),
        Arrow::Int16 => return widened::<Int16Type>(array),
        Arrow::UInt8 => return widened::<UInt8Type>(array),
        Arrow::UInt16 => return widened::<UInt16Type>(array),
        Arrow::UInt32 => return widened::<UInt32Type>(array),
        Arrow::UInt64 => return array.as_primitive::<UInt64Type>().unary_opt(|value| value.try_into().ok()),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => {
            ScalarBuffer::<i32>::new(values(), 0, array.len()).iter().map(|count| i64::from(*count)).collect()
        }
        _ => ScalarBuffer::new(values(), 0, array.len()),
    };
    Int64Array::new(wide, array.nulls().cloned())
}

/// The inverse of [`counts`], with NULL for what is out of range.
pub(crate) fn from_counts(counts: &Int64Array, to: &Arrow) -> Result<ArrayRef> {
    fn narrowed<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(counts: &Int64Array) -> ArrayRef {
        let narrow = |count: i64| T::Native::try_from(count).ok();
        Arc::new(match counts.values().iter().all(|count| narrow(*count).is_some()) {
            true => counts.unary::<_, T>(|count| narrow(count).unwrap_or_default()),
            false => counts.unary_opt::<_, T>(narrow),
        })
    }
    let integers = match to {
        Arrow::Int8 => narrowed::<Int8Type>(counts),
        Arrow::Int16 => narrowed::<Int16Type>(counts),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => narrowed::<Int32Type>(counts),
        Arrow::UInt8 => narrowed::<UInt8Type>(counts),
        Arrow::UInt16 => narrowed::<UInt16Type>(counts),
        Arrow::UInt32 => narrowed::<UInt32Type>(counts),
        Arrow::UInt64 => narrowed::<UInt64Type>(counts),
        _ => Arc::new(counts.clone()),
    };
    if integers.data_type() == to { Ok(integers) } else { relabel(&integers, to).map_err(unexpected) }
}

/// The first row that had a value, and has none once it is converted.
pub(crate) fn first_lost(array: &dyn Array, converted: &dyn Array) -> Option<usize> {
    let rows = if converted.null_count() == array.null_count() { 0..0 } else { 0..array.len() };
    rows.into_iter().find(|row| array.is_valid(*row) && converted.is_null(*row))
}

/// Floats of any width.
pub fn doubles(floats: &dyn Array) -> Float64Array {
    match floats.data_type() {
        Arrow::Float16 => floats.as_primitive::<Float16Type>().unary(Into::into),
        Arrow::Float32 => floats.as_primitive::<Float32Type>().unary(Into::into),
        _ => floats.as_primitive().clone(),
    }
}

/// The nearest floats of a type.
pub(crate) fn from_doubles(doubles: &Float64Array, to: &Arrow) -> ArrayRef {
    match to {
        Arrow::Float16 => {
            Arc::new(doubles.unary::<_, Float16Type>(<Float16Type as ArrowPrimitiveType>::Native::from_f64))
        }
        Arrow::Float32 => Arc::new(doubles.unary::<_, Float32Type>(|double| double as f32)),
        _ => Arc::new(doubles.clone()),
    }
}

/// Text or bytes, in any of Arrow's forms.
pub(crate) fn byte_strings(array: &dyn Array) -> Result<BinaryArray> {
    match array.data_type() {
        Arrow::Utf8 => Ok(array.as_string::<i32>().clone().into()),
        Arrow::LargeUtf8 => narrowed(array, array.as_string::<i64>().offsets(), array.as_string::<i64>().values()),
        Arrow::LargeBinary => narrowed(array, array.as_binary::<i64>().offsets(), array.as_binary::<i64>().values()),
        Arrow::Utf8View => byte_strings(&array.as_string_view().clone().to_binary_view()),
        Arrow::BinaryView => gathered(array.as_binary_view()),
        Arrow::FixedSizeBinary(_) => gathered(array.as_fixed_size_binary()),
        _ => Ok(array.as_binary().clone()),
    }
}

fn offset(bytes: usize) -> Result<i32> {
    bytes.try_into().map_err(|_| Error::invalid("its values take more than 2 GiB; give them in smaller batches"))
}

fn narrowed(array: &dyn Array, offsets: &[i64], values: &Buffer) -> Result<BinaryArray> {
    let (start, end) = (offsets[0], offsets[array.len()]);
    let values = values.slice_with_length(start as usize, offset((end - start) as usize)? as usize);
    let offsets = OffsetBuffer::new(offsets.iter().map(|offset| (offset - start) as i32).collect());
    BinaryArray::try_new(offsets, values, array.nulls().cloned()).map_err(unexpected)
}

fn gathered<'a>(array: impl ArrayAccessor<Item = &'a [u8]>) -> Result<BinaryArray> {
    let (nulls, mut offsets, mut values) = (array.nulls(), Vec::with_capacity(array.len() + 1), Vec::new());
    offsets.push(0);
    for row in 0..array.len() {
        let value = if nulls.is_none_or(|nulls| nulls.is_valid(row)) { array.value(row) } else { &[] };
        offsets.push(offset(values.len() + value.len())?);
        values.extend_from_slice(value);
    }
    BinaryArray::try_new(OffsetBuffer::new(offsets.into()), values.into(), nulls.cloned()).map_err(unexpected)
}
