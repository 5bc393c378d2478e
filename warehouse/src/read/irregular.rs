//! The columns of a file that another engine's reader might not read as the table means them.

use std::collections::HashSet;

use arrow_schema::{DataType as ArrowType, Field};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType};

use super::file::ParquetFile;
use super::pages;
use super::writers::Writer;
use crate::columns::types::{from_arrow_schema, to_field};

/// Why a column is in doubt. Not every engine minds each.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Irregular {
    /// It is not stored in the table's type, or under the table's spelling.
    Stored,
    /// The bounds of its floats may leave NaN out, or hide the sign of a zero.
    FloatBounds,
    /// It is of a type that Arrow's C++ reader fails on.
    TripsArrow,
    /// The file lacks it, so it is NULL.
    Missing,
    /// It is a partition key, which the file holds too.
    Key,
}

/// By the names of their columns.
pub type Doubts = Vec<(String, Irregular)>;

/// `None` if the whole file is in doubt.
pub(super) fn irregular_columns(
    file: &ParquetFile,
    TableInfo { schema: table, partition_keys, .. }: &TableInfo,
) -> Option<Doubts> {
    // Arrow's C++ reader counts rows by the footer's total, and verifies no checksum.
    let total = u64::try_from(file.footer().file_metadata().num_rows()).ok()?;
    if !file.is_plain()
        || total != file.rows()
        || !is_arrows(file)
        || has_recent_type(file)
        || pages::may_have_checksums(file).ok()?
    {
        return None;
    }
    let (stored, misleading) = (from_arrow_schema(file.schema()).ok()?, with_chunks(file, is_misleading));
    let in_int96 = with_chunks(file, |chunk| chunk.column_type() == Physical::INT96);
    let mut irregular = Vec::new();
    for (place, (field, column)) in file.schema().fields().iter().zip(stored.columns()).enumerate() {
        if !has_normal_form(field, column) {
            return None;
        }
        let Some(known) = table.column(&column.name) else { continue };
        let doubts = [
            (column != known || in_int96.contains(&place), Irregular::Stored),
            (misleading.contains(&place), Irregular::FloatBounds),
            (trips_arrow_cpp(&known.data_type), Irregular::TripsArrow),
            (partition_keys.contains(&known.name), Irregular::Key),
        ];
        irregular.extend(doubts.into_iter().filter(|(applies, _)| *applies).map(|(_, why)| (known.name.clone(), why)));
    }
    let missing = table
        .columns()
        .filter(|column| stored.column(&column.name).is_none() && !partition_keys.contains(&column.name));
    irregular.extend(missing.map(|column| (column.name.clone(), Irregular::Missing)));
    Some(irregular)
}

/// Arrow's own writers, of which ours is one, give bounds that hold every value but NaN.
fn is_arrows(file: &ParquetFile) -> bool {
    matches!(Writer::of(file.footer()), Writer::ArrowCpp(16..) | Writer::ArrowRust(60..))
}

/// Older releases cannot open a file with one, whichever columns they are to read.
fn has_recent_type(file: &ParquetFile) -> bool {
    use LogicalType::*;
    let leaves = file.footer().file_metadata().schema_descr().columns();
    let mut types = leaves.iter().filter_map(|leaf| leaf.logical_type_ref());
    types.any(|found| matches!(found, Geometry(_) | Geography(_) | _Unknown { .. }))
}

/// The columns that have such a chunk, by their places in the file.
fn with_chunks(file: &ParquetFile, is_such: fn(&ColumnChunkMetaData) -> bool) -> HashSet<usize> {
    let schema = file.footer().file_metadata().schema_descr();
    let chunks = file.footer().row_groups().iter().flat_map(|group| group.columns().iter().enumerate());
    chunks.filter(|(_, chunk)| is_such(chunk)).map(|(leaf, _)| schema.get_column_root_idx(leaf)).collect()
}

/// Spark's timestamps wrap outside the years that nanoseconds reach. A float's bounds may leave NaN out,
/// and from -0.0 to 0.0 they are taken for one value, though a test for membership tells the two apart.
pub(super) fn is_misleading(chunk: &ColumnChunkMetaData) -> bool {
    let is_float = matches!(chunk.column_type(), Physical::FLOAT | Physical::DOUBLE)
        || chunk.column_descr().logical_type_ref() == Some(&LogicalType::Float16);
    let Some(bounds) = chunk.statistics().filter(|found| is_float && found.min_bytes_opt().is_some()) else {
        return chunk.column_type() == Physical::INT96;
    };
    let is_all_zeros = [bounds.min_bytes_opt(), bounds.max_bytes_opt()].into_iter().flatten().all(is_zero);
    is_all_zeros || bounds.nan_count_opt() != Some(0)
}

/// Of a little-endian float of any width, and with either sign.
fn is_zero(float: &[u8]) -> bool {
    matches!(float, [rest @ .., 0x00 | 0x80] if rest.iter().all(|byte| *byte == 0))
}

/// Or is the large text that pandas writes. Not every release knows the other forms.
fn has_normal_form(field: &Field, column: &Column) -> bool {
    *field.data_type() == ArrowType::LargeUtf8
        || field.data_type().equals_datatype(to_field(&column.name, &column.data_type).data_type())
}

/// It fails on a NULL fixed-size list, and on comparing the bounds of an extension type.
fn trips_arrow_cpp(data_type: &DataType) -> bool {
    data_type.contains(&|part| matches!(part, DataType::FixedSizeList(..) | DataType::Uuid | DataType::Json))
}
