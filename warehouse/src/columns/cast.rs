//! The exact cast, a column at a time. It takes and refuses what [`Value::cast`] does.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, FixedSizeListArray, make_array, new_null_array};
use arrow_schema::{ArrowError, DataType as Arrow};
use txnstore_core::{Column, DataType, Error, Result, Value};

use super::build::no_such_field;
use super::kernels::{self, Stopped};
use super::misfit::{Fitted, Misfit};
use super::nested::{Lists, decoded, field_of, into_struct, item_field, masked};
use super::types::{from_type, name_of, to_field, to_type};
use super::unexpected;
use super::values::{column_of, read};

/// As [`exact`], to the Arrow type of a normal form, and with no row in the error.
pub(crate) fn lossless(array: &ArrayRef, to: &Arrow) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    exact(array, &from_type(to, 0)?).map_err(Misfit::without_row)
}

/// The same values in the normal form of type `to`, unless one would change.
pub(crate) fn exact(array: &ArrayRef, to: &DataType) -> Fitted<ArrayRef> {
    let (from, stored) = (array.data_type(), to_type(to));
    if *from == stored {
        return Ok(array.clone());
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(&stored, array.len()));
    }
    match (from, to) {
        (Arrow::Dictionary(..) | Arrow::RunEndEncoded(..), _) => exact(&decoded(array)?, to),
        (Arrow::FixedSizeList(_, size), DataType::FixedSizeList(item, wanted)) if size == wanted => {
            fixed_size_list(array.as_fixed_size_list(), item)
        }
        (_, DataType::List(item)) if item_field(from).is_some() => {
            let (lists, items) = cast_items(array, item)?;
            Ok(lists.into_list(&to_field("element", item), items)?)
        }
        (_, DataType::FixedSizeList(item, size)) if item_field(from).is_some() => {
            let (lists, items) = cast_items(array, item)?;
            lists.into_fixed_size_list(&to_field("element", item), *size, items)
        }
        (_, DataType::Map(key, value)) if holds_entries(from) => map(array, key, value),
        (Arrow::Struct(_), DataType::Struct(fields)) => structure(array, fields),
        _ => singles(array, to, &stored),
    }
}

fn singles(array: &ArrayRef, to: &DataType, stored: &Arrow) -> Fitted<ArrayRef> {
    let from = array.data_type();
    let cast = match (family(from), family(stored)) {
        (Some(Family::Text), _) if *to == DataType::Uuid => return value_by_value(array, to, stored),
        (Some(Family::Interval), Some(Family::Duration)) => return value_by_value(array, to, stored),
        (Some(Family::Number), Some(Family::Number)) => kernels::numbers(array, to, stored),
        (Some(Family::Text), Some(Family::Text)) | (Some(Family::Bytes), Some(Family::Bytes)) => {
            kernels::bytes(array, stored)
        }
        (Some(own), Some(wanted)) if own == wanted => kernels::times(array, stored),
        _ => {
            let message = format!("it is {} where the table has {to}; convert it first", name_of(from));
            let first_value = array.logical_nulls().and_then(|nulls| nulls.valid_indices().next());
            return Err(Misfit::at(first_value.unwrap_or_default(), Error::invalid(message)));
        }
    };
    let refusal = |why: String| Error::invalid(format!("its {} cannot be stored as {to}: {why}", name_of(from)));
    cast.map_err(|stopped| match stopped {
        Stopped::AtRow(row) => match read(array, row) {
            Ok(value) => {
                let shown = value.as_ref().map(Value::abridged).unwrap_or_default();
                Misfit::at(row, refusal(format!("the value {shown} would change")))
            }
            Err(error) => Misfit::at(row, error),
        },
        Stopped::Failed(cause) => refusal(cause.to_string()).into(),
    })
}

/// Casts stay within a family, but for text that is a uuid and an interval that is a duration.
#[derive(PartialEq)]
enum Family {
    Number,
    Text,
    Bytes,
    /// A date is a local timestamp at midnight.
    Local,
    Instant,
    Time,
    Duration,
    Interval,
}

fn family(data_type: &Arrow) -> Option<Family> {
    Some(match data_type {
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Family::Text,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => Family::Bytes,
        Arrow::Timestamp(_, Some(zone)) if !zone.is_empty() => Family::Instant,
        Arrow::Date32 | Arrow::Date64 | Arrow::Timestamp(..) => Family::Local,
        Arrow::Time32(_) | Arrow::Time64(_) => Family::Time,
        Arrow::Duration(_) => Family::Duration,
        Arrow::Interval(_) => Family::Interval,
        number if number.is_numeric() => Family::Number,
        _ => return None,
    })
}

fn value_by_value(array: &ArrayRef, to: &DataType, stored: &Arrow) -> Fitted<ArrayRef> {
    let mut values = Vec::with_capacity(array.len());
    for row in 0..array.len() {
        let value = read(array, row).and_then(|value| value.map(|value| value.cast(to)).transpose());
        values.push(value.map_err(|error| Misfit::at(row, error))?);
    }
    Ok(column_of(values.iter().map(Option::as_ref), stored)?)
}

/// The same bytes under another type.
pub(crate) fn relabel(array: &dyn Array, as_type: &Arrow) -> Result<ArrayRef, ArrowError> {
    array.to_data().into_builder().data_type(as_type.clone()).build().map(make_array)
}

fn cast_items(array: &ArrayRef, item: &DataType) -> Fitted<(Lists, ArrayRef)> {
    let (lists, items) = Lists::split(array)?;
    let items = exact(&items, item).map_err(|misfit| lists.blame(misfit))?;
    Ok((lists, items))
}

/// Leaves the items where they lie, since vectors are large.
fn fixed_size_list(array: &FixedSizeListArray, item: &DataType) -> Fitted<ArrayRef> {
    let (size, nulls) = (array.value_length(), array.nulls().cloned());
    let items = masked(array.values(), nulls.as_ref().map(|nulls| nulls.expand(size as usize)).as_ref())?;
    let items = exact(&items, item).map_err(|misfit| misfit.in_parent(|place| place / size as usize))?;
    let list = FixedSizeListArray::try_new(to_field("element", item).into(), size, items, nulls);
    Ok(Arc::new(list.map_err(unexpected)?))
}

/// Polars has no maps, and gives one as a list of its entries.
fn holds_entries(data_type: &Arrow) -> bool {
    match item_field(data_type).map(|item| item.data_type()) {
        Some(Arrow::Struct(pair)) => pair.iter().map(|half| half.name()).eq(["key", "value"]),
        _ => matches!(data_type, Arrow::Map(..)),
    }
}

fn map(array: &ArrayRef, key: &DataType, value: &DataType) -> Fitted<ArrayRef> {
    let (lists, entries) = Lists::split(array)?;
    let half = |place, to| exact(&field_of(entries.as_struct(), place)?, to).map_err(|misfit| lists.blame(misfit));
    let (keys, values) = (half(0, key)?, half(1, value)?);
    lists.into_map([&to_field("key", key), &to_field("value", value)], keys, values)
}

/// Fields match by name, and a missing one is NULL.
fn structure(array: &ArrayRef, fields: &[Column]) -> Fitted<ArrayRef> {
    let array = array.as_struct();
    let given = array.fields();
    let mut children = vec![None; fields.len()];
    for (place, name) in given.iter().map(|field| field.name()).enumerate() {
        let is_next = |wanted: &usize| fields[*wanted].name == *name && children[*wanted].is_none();
        // They are nearly always in the table's order.
        let wanted = (place..fields.len()).chain(0..fields.len()).find(is_next).ok_or_else(|| no_such_field(name))?;
        let child = exact(&field_of(array, place)?, &fields[wanted].data_type);
        children[wanted] = Some(child.map_err(|misfit| misfit.in_field(name))?);
    }
    let with_field = |(field, child): (&Column, Option<ArrayRef>)| {
        let field = to_field(&field.name, &field.data_type);
        let child = child.unwrap_or_else(|| new_null_array(field.data_type(), array.len()));
        (field, child)
    };
    Ok(into_struct(fields.iter().zip(children).map(with_field).collect(), array.nulls().cloned())?)
}
