//! The timestamps of Spark, Hive and Impala: a Julian day, and nanoseconds in it.
//!
//! No 64-bit type holds them all. Microseconds reach the years 1 and 9999, and nanoseconds do not.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeBinaryArray, TimestampMicrosecondArray, TimestampNanosecondArray, make_array,
};
use arrow_schema::{DataType, Fields, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ParquetMetaData;
use txnstore_core::{Error, Result, interrupt};

use super::decoding::{Decoding, map_leaves, retyped};
use super::file::ParquetFile;
use super::groups::{BATCH_ROWS, Groups};
use super::writers::note;

pub(super) const BYTES: i32 = 12;

const MICROS_PER_DAY: i64 = 86_400_000_000;
const JULIAN_MICROS_OF_1970: i64 = 2_440_588 * MICROS_PER_DAY;

pub(super) fn is_leaf(footer: &ParquetMetaData, leaf: usize) -> bool {
    footer.file_metadata().schema_descr().columns()[leaf].physical_type() == Physical::INT96
}

/// The places in the file of the columns that have one.
fn columns_with_one(footer: &ParquetMetaData) -> Vec<usize> {
    let schema = footer.file_metadata().schema_descr();
    let leaves = (0..schema.num_columns()).filter(|leaf| is_leaf(footer, *leaf));
    let mut columns: Vec<_> = leaves.map(|leaf| schema.get_column_root_idx(leaf)).collect();
    columns.dedup();
    columns
}

/// The file's schema with its INT96 leaves in microseconds, but for those that have finer values.
/// `None` if it has no such leaf, or its writer recorded the units.
pub(super) fn with_units(file: &ParquetFile) -> Result<Option<SchemaRef>> {
    let (footer, columns) = (file.footer(), columns_with_one(file.footer()));
    if columns.is_empty() || note(footer, ARROW_SCHEMA_META_KEY).is_some() {
        return Ok(None);
    }
    let finer = with_finer_values(file, &columns)?;
    let mut leaves = 0..;
    let mut in_its_unit = |declared: &DataType| match leaves.next() {
        Some(leaf) if is_leaf(footer, leaf) && !finer.contains(&leaf) => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        _ => declared.clone(),
    };
    let fields = file.schema().fields().iter();
    let fields: Fields = fields.map(|field| retyped(field, map_leaves(field.data_type(), &mut in_its_unit))).collect();
    Ok(Some(Arc::new(Schema::new(fields))))
}

/// The INT96 leaves of these columns that microseconds cannot hold.
fn with_finer_values(file: &ParquetFile, columns: &[usize]) -> Result<HashSet<usize>> {
    let leaves = Decoding::new(file).map_err(|cause| file.unreadable(cause))?.leaves(columns);
    let (mut groups, mut finer) = (Groups::new(file, columns, BATCH_ROWS)?, HashSet::new());
    while let Some(decoded) = groups.next()? {
        interrupt::check()?;
        let values = decoded.columns.iter().flat_map(|column| leaves_of(column.clone()));
        for (leaf, values) in leaves.iter().zip(values) {
            if is_leaf(file.footer(), *leaf) && counts(values.as_fixed_size_binary(), micros).is_none() {
                finer.insert(*leaf);
            }
        }
    }
    Ok(finer)
}

fn leaves_of(array: ArrayRef) -> Vec<ArrayRef> {
    match array.to_data().child_data() {
        [] => vec![array],
        children => children.iter().cloned().map(make_array).flat_map(leaves_of).collect(),
    }
}

/// For a failure to cast the column at this place in the file to the table's type.
pub(super) fn with_way_out(error: Error, file: &ParquetFile, column: usize, wanted: &DataType) -> Error {
    let mut wants_nanos = false;
    map_leaves(wanted, &mut |leaf| {
        wants_nanos |= matches!(leaf, DataType::Timestamp(TimeUnit::Nanosecond, _));
        leaf.clone()
    });
    if !wants_nanos || !columns_with_one(file.footer()).contains(&column) {
        return error;
    }
    error.about(
        "INT96 years outside 1677 to 2262 need a table with timestamp[us] (\"Spark's timestamps\" in \
         docs/migrating.md shows how to copy the rows to one)",
    )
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
