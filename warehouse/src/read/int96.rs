//! The timestamps of Spark, Hive and Impala: a Julian day, and nanoseconds in it.
//!
//! No 64-bit type holds them all. Microseconds reach the years 1 and 9999, and nanoseconds do not.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, FixedSizeBinaryArray, TimestampMicrosecondArray, TimestampNanosecondArray};
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ParquetMetaData;
use txnstore_core::{Error, ErrorKind, Result, interrupt};

use super::decoding::{map_leaves, retyped};
use super::file::{KeyValues, ParquetFile};

pub(super) const BYTES: i32 = 12;

const MICROS_PER_DAY: i64 = 86_400_000_000;
const JULIAN_MICROS_OF_1970: i64 = 2_440_588 * MICROS_PER_DAY;

pub(super) fn is_leaf(footer: &ParquetMetaData, leaf: usize) -> bool {
    footer.file_metadata().schema_descr().columns()[leaf].physical_type() == Physical::INT96
}

/// The file's schema with its INT96 columns in microseconds, but for those that have finer values.
/// `None` if it has no such column, or its writer recorded the units.
pub(super) fn with_units(file: &ParquetFile) -> Result<Option<SchemaRef>> {
    let (footer, about) = (file.footer(), file.footer().file_metadata());
    let has_units = about.key_value_metadata().into_iter().flatten().any(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    if has_units || !(0..about.schema_descr().num_columns()).any(|leaf| is_leaf(footer, leaf)) {
        return Ok(None);
    }
    let (mut fields, mut leaf) = (Vec::new(), 0);
    for field in file.schema().fields() {
        let data_type = map_leaves(field.data_type(), &mut |declared| {
            leaf += 1;
            if is_leaf(footer, leaf - 1) { DataType::Timestamp(TimeUnit::Microsecond, None) } else { declared.clone() }
        });
        let in_micros = retyped(field, data_type);
        fields.push(if in_micros != *field && reads_as(file, &in_micros)? { in_micros } else { field.clone() });
    }
    Ok(Some(Arc::new(Schema::new(fields))))
}

fn reads_as(file: &ParquetFile, field: &FieldRef) -> Result<bool> {
    for batch in file.read(Arc::new(Schema::new([field.clone()])), &KeyValues::new())? {
        interrupt::check()?;
        match batch {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => return Ok(false),
            batch => drop(batch?),
        }
    }
    Ok(true)
}

/// In whichever unit holds these values exactly.
pub(super) fn timestamps(stored: &FixedSizeBinaryArray, zone: Option<Arc<str>>) -> Result<ArrayRef> {
    let nulls = stored.nulls().cloned();
    if let Some(micros) = counts(stored, micros) {
        return Ok(Arc::new(TimestampMicrosecondArray::new(micros.into(), nulls).with_timezone_opt(zone)));
    }
    let nanos = counts(stored, nanos).ok_or_else(|| {
        Error::invalid(
            "no timestamp type holds its INT96 values: microseconds cannot, and nanoseconds reach only from 1677 to 2262",
        )
    })?;
    Ok(Arc::new(TimestampNanosecondArray::new(nanos.into(), nulls).with_timezone_opt(zone)))
}

fn counts(stored: &FixedSizeBinaryArray, count: impl Fn(i64, i64) -> Option<i64>) -> Option<Vec<i64>> {
    let one = |bytes: &[u8]| {
        let (nanos, day) = (bytes.first_chunk()?, bytes.last_chunk()?);
        count(i32::from_le_bytes(*day).into(), i64::from_le_bytes(*nanos))
    };
    stored.iter().map(|bytes| bytes.map_or(Some(0), one)).collect()
}

fn micros(day: i64, nanos: i64) -> Option<i64> {
    if nanos % 1000 != 0 {
        return None;
    }
    let julian = i128::from(day) * i128::from(MICROS_PER_DAY) + i128::from(nanos / 1000);
    match i64::try_from(julian) {
        // Spark's own sum overflows for its last 6,000 years. This undoes that, as Spark's reader does.
        Ok(julian) => Some(julian.wrapping_sub(JULIAN_MICROS_OF_1970)),
        Err(_) => i64::try_from(julian - i128::from(JULIAN_MICROS_OF_1970)).ok(),
    }
}

fn nanos(day: i64, nanos: i64) -> Option<i64> {
    let midnight = i128::from(day) * i128::from(MICROS_PER_DAY) - i128::from(JULIAN_MICROS_OF_1970);
    i64::try_from(midnight * 1000 + i128::from(nanos)).ok()
}
