//! Casts that keep every value, and refuse otherwise. Text is never cast to or from anything else.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, ListArray, MapArray, OffsetSizeTrait, StructArray, make_array, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_cast::display::array_value_to_string;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};
use txnstore_core::{Error, Result, quoted};

#[allow(unused_imports)]
pub(crate) use super::check::check_values;
use super::types::name_of;

/// Casts stay within a family, except that a date and a local timestamp at midnight are the same.
#[derive(PartialEq)]
enum Family {
    Number,
    Text,
    Bytes,
    Local,
    Instant,
    Time,
    Duration,
}

fn family(data_type: &DataType) -> Option<Family> {
    Some(match data_type {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Family::Text,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Family::Bytes,
        DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => Family::Instant,
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Family::Local,
        DataType::Time32(_) | DataType::Time64(_) => Family::Time,
        DataType::Duration(_) => Family::Duration,
        number if number.is_numeric() => Family::Number,
        _ => return None,
    })
}

pub(crate) fn lossless(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let from = array.data_type();
    if from == to {
        return Ok(array.clone());
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(to, array.len()));
    }
    let refuse = |cause: ArrowError| {
        let cause = if let ArrowError::CastError(words) = cause { words } else { cause.to_string() };
        Error::invalid(format!("its {} cannot be stored as {}: {cause}", name_of(from), name_of(to)))
    };
    let by_way_of = |step: &DataType| lossless(&strict(array, step).map_err(refuse)?, to);
    match (from, to) {
        (Dictionary(_, values), _) => by_way_of(values),
        (RunEndEncoded(_, values), _) => by_way_of(values.data_type()),
        (List(_), List(item)) => list(array.as_list::<i32>(), item),
        (LargeList(_), List(item)) => list(array.as_list::<i64>(), item),
        (ListView(item) | LargeListView(item) | FixedSizeList(item, _), List(_)) => by_way_of(&LargeList(item.clone())),
        (FixedSizeList(_, size), FixedSizeList(item, wanted)) if size == wanted => {
            let values = lossless(array.as_fixed_size_list().values(), item.data_type())?;
            Ok(Arc::new(
                FixedSizeListArray::try_new(item.clone(), *size, values, array.nulls().cloned()).map_err(refuse)?,
            ))
        }
        (List(item) | LargeList(item), FixedSizeList(_, size)) => by_way_of(&FixedSizeList(item.clone(), *size)),
        (Struct(_), Struct(fields)) => structure(array.as_struct(), fields),
        (Map(..), Map(entries, _)) => map(array.as_map(), entries),
        (BinaryView, FixedSizeBinary(_)) => by_way_of(&Binary),
        _ => match family(from).filter(|family_of_from| Some(family_of_from) == family(to).as_ref()) {
            Some(Family::Text | Family::Bytes) => strict(array, to).map_err(refuse),
            Some(_) => there_and_back(array, to).map_err(refuse),
            None => Err(Error::invalid(format!(
                "it is {} where the table has {}; convert it first",
                name_of(from),
                name_of(to)
            ))),
        },
    }
}

fn strict(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

fn without_zone(data_type: &DataType) -> DataType {
    if let DataType::Timestamp(unit, _) = data_type { DataType::Timestamp(*unit, None) } else { data_type.clone() }
}

/// The same bytes under another type.
pub(super) fn relabel(array: &dyn Array, as_type: &DataType) -> Result<ArrayRef, ArrowError> {
    array.to_data().into_builder().data_type(as_type.clone()).build().map(make_array)
}

/// A zone only says how an instant is shown, so it plays no part in the cast.
fn there_and_back(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let original = relabel(array, &without_zone(array.data_type()))?;
    let cast = strict(&original, &without_zone(to))?;
    if cast.data_type() != original.data_type() {
        let back = strict(&cast, original.data_type())?;
        if let Some(row) = first_difference(&original, &back)? {
            return Err(ArrowError::CastError(format!(
                "the value {} would change",
                array_value_to_string(&original, row)?
            )));
        }
    }
    relabel(&cast, to)
}

fn first_difference(a: &ArrayRef, b: &ArrayRef) -> Result<Option<usize>, ArrowError> {
    if !a.data_type().is_floating() {
        return Ok((a != b).then(|| (0..a.len()).find(|row| *a.slice(*row, 1) != *b.slice(*row, 1))).flatten());
    }
    let (a, b) = (strict(a, &DataType::Float64)?, strict(b, &DataType::Float64)?);
    let mut pairs = a.as_primitive::<Float64Type>().iter().zip(b.as_primitive::<Float64Type>());
    Ok(pairs.position(|(a, b)| a != b && !a.zip(b).is_some_and(|(a, b)| a.is_nan() && b.is_nan())))
}

fn malformed(cause: ArrowError) -> Error {
    Error::invalid(cause.to_string())
}

/// Offsets from 0, and the range of the values that they cover.
fn rebased<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>) -> Result<(OffsetBuffer<i32>, usize, usize)> {
    let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
    i32::try_from(end - start).map_err(|_| Error::invalid("its lists are too long"))?;
    Ok((OffsetBuffer::from_lengths(offsets.lengths()), start, end - start))
}

fn list<O: OffsetSizeTrait>(array: &arrow_array::GenericListArray<O>, item: &FieldRef) -> Result<ArrayRef> {
    let (offsets, start, length) = rebased(array.offsets())?;
    let values = lossless(&array.values().slice(start, length), item.data_type())?;
    Ok(Arc::new(ListArray::try_new(item.clone(), offsets, values, array.nulls().cloned()).map_err(malformed)?))
}

fn map(array: &MapArray, entries: &FieldRef) -> Result<ArrayRef> {
    let DataType::Struct(pair) = entries.data_type() else {
        return Err(Error::invalid("a map's entries must be pairs"));
    };
    let (offsets, start, length) = rebased(array.offsets())?;
    let halves = array
        .entries()
        .columns()
        .iter()
        .zip(pair)
        .map(|(half, field)| lossless(&half.slice(start, length), field.data_type()));
    let pairs = StructArray::try_new(pair.clone(), halves.collect::<Result<_>>()?, None).map_err(malformed)?;
    Ok(Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, array.nulls().cloned(), false).map_err(malformed)?))
}

/// Fields match by name, and a missing one is NULL.
fn structure(array: &StructArray, fields: &Fields) -> Result<ArrayRef> {
    if let Some(extra) = array.fields().iter().find(|field| fields.find(field.name()).is_none()) {
        return Err(Error::invalid(format!(
            "the table's struct has no field {}, and cannot gain one",
            quoted(extra.name())
        )));
    }
    let child = |field: &FieldRef| match array.column_by_name(field.name()) {
        Some(child) => {
            lossless(child, field.data_type()).map_err(|error| error.about(format!("field {}", quoted(field.name()))))
        }
        None => Ok(new_null_array(field.data_type(), array.len())),
    };
    let children = fields.iter().map(child).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(fields.clone(), children, array.nulls().cloned()).map_err(malformed)?))
}
