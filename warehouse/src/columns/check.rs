//! Values that Arrow and Parquet can carry under a type, and that are not of that type.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use serde::de::IgnoredAny;
use txnstore_core::{DataType, Error, TimeUnit, quoted};

use super::cast;
use super::misfit::{Fitted, Misfit};
use super::nested::{Lists, field_of};
use super::values::{NANOS_PER_DAY, value_at};

/// Casts values that are about to be stored. It fails on a time outside a day, a decimal beyond its
/// precision, text that is not UTF-8, or a `json` value that is not JSON, at any depth.
pub(crate) fn admit(array: &ArrayRef, data_type: &DataType) -> Fitted<ArrayRef> {
    let array = cast::exact(array, data_type)?;
    check(&array, data_type).map(|()| array)
}

/// The array is in the type's normal form.
pub(crate) fn check(array: &ArrayRef, data_type: &DataType) -> Fitted<()> {
    let has_rules = |part: &DataType| {
        matches!(part, DataType::Time(_) | DataType::Decimal { .. } | DataType::String | DataType::Json)
    };
    if !data_type.contains(&has_rules) {
        return Ok(());
    }
    let outside = match data_type {
        DataType::List(item) | DataType::FixedSizeList(item, _) => {
            let (lists, items) = Lists::split(array)?;
            return check(&items, item).map_err(|misfit| lists.blame(misfit));
        }
        DataType::Map(key, value) => {
            let (lists, entries) = Lists::split(array)?;
            let halves = entries.as_struct().columns();
            return check(&halves[0], key)
                .and_then(|()| check(&halves[1], value))
                .map_err(|misfit| lists.blame(misfit));
        }
        DataType::Struct(fields) => {
            return fields.iter().enumerate().try_for_each(|(place, field)| {
                let values = field_of(array.as_struct(), place)?;
                check(&values, &field.data_type).map_err(|misfit| misfit.in_field(&field.name))
            });
        }
        DataType::String => return check_utf8(array),
        DataType::Json => return check_utf8(array).and_then(|()| check_json(array)),
        DataType::Time(unit) => {
            let day = 0..(NANOS_PER_DAY / unit.nanos()) as i64;
            match unit {
                TimeUnit::Millisecond => first_not::<Time32MillisecondType>(array, |time| day.contains(&time.into())),
                TimeUnit::Microsecond => first_not::<Time64MicrosecondType>(array, |time| day.contains(&time)),
                TimeUnit::Nanosecond => first_not::<Time64NanosecondType>(array, |time| day.contains(&time)),
            }
        }
        DataType::Decimal { precision: precision @ ..=38, .. } => first_beyond::<Decimal128Type>(array, *precision),
        DataType::Decimal { precision, .. } => first_beyond::<Decimal256Type>(array, *precision),
        _ => None,
    };
    match outside.and_then(|row| Some((row, value_at(array, row)?))) {
        Some((row, value)) => Err(Misfit::at(row, value.misfit(data_type))),
        None => Ok(()),
    }
}

fn first_beyond<T: DecimalType>(array: &dyn Array, precision: u8) -> Option<usize> {
    first_not::<T>(array, |unscaled| T::is_valid_decimal_precision(unscaled, precision))
}

fn first_not<T: ArrowPrimitiveType>(array: &dyn Array, is_proper: impl Fn(T::Native) -> bool) -> Option<usize> {
    let mut values = array.as_primitive::<T>().values().iter().enumerate();
    values.position(|(row, value)| !is_proper(*value) && array.is_valid(row))
}

/// Nothing checks the text that comes across Arrow's C interface, and a Parquet reader refuses the whole file.
fn check_utf8(array: &dyn Array) -> Fitted<()> {
    let texts = array.as_string::<i32>();
    let bytes = |first: usize, end: usize| {
        &texts.value_data()[texts.value_offsets()[first] as usize..texts.value_offsets()[end] as usize]
    };
    if bytes(0, texts.len()).is_ascii() {
        return Ok(());
    }
    match (0..texts.len()).find(|row| texts.is_valid(*row) && str::from_utf8(bytes(*row, row + 1)).is_err()) {
        Some(row) => Err(Misfit::at(row, Error::invalid("the text is not UTF-8; store it as binary"))),
        None => Ok(()),
    }
}

fn check_json(array: &dyn Array) -> Fitted<()> {
    for (row, text) in array.as_string::<i32>().iter().enumerate() {
        if let Some(text) = text
            && let Err(cause) = serde_json::from_str::<IgnoredAny>(text)
        {
            let (text, line, column) = (quoted(text), cause.line(), cause.column());
            let message = format!("the text {text} is not JSON: it goes wrong at line {line}, character {column}");
            return Err(Misfit::at(row, Error::invalid(message)));
        }
    }
    Ok(())
}
