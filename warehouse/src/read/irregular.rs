//! The columns of a file that Arrow's C++ reader might not read as the table means them.

use std::collections::HashSet;

use arrow_schema::{DataType as ArrowType, Field};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use txnstore_core::{Column, DataType, Schema};

use super::file::ParquetFile;
use super::pages;
use super::writers::Writer;
use crate::columns::types::{from_arrow_schema, to_field};

/// Their names; `None` if the whole file is in doubt.
pub(super) fn irregular_columns(file: &ParquetFile, table: &Schema) -> Option<Vec<String>> {
    // That reader counts rows by the footer's total, and verifies no checksum.
    let total = u64::try_from(file.footer().file_metadata().num_rows()).ok()?;
    if total != file.rows() || !is_arrows(file) || has_recent_type(file) || pages::may_have_checksums(file).ok()? {
        return None;
    }
    let (stored, misleading) = (from_arrow_schema(file.schema()).ok()?, with_misleading_chunks(file));
    let mut irregular = Vec::new();
    for (place, (field, column)) in file.schema().fields().iter().zip(stored.columns()).enumerate() {
        if !has_normal_form(field, column) {
            return None;
        }
        let Some(known) = table.column(&column.name) else { continue };
        if column != known || trips_arrow_cpp(&known.data_type) || misleading.contains(&place) {
            irregular.push(known.name.clone());
        }
    }
    Some(irregular)
}

/// Arrow's own writers, of which ours is one, give bounds that hold every value but NaN.
pub(super) fn is_arrows(file: &ParquetFile) -> bool {
    matches!(Writer::of(file.footer()), Writer::ArrowCpp(16..) | Writer::ArrowRust(60..))
}

/// Older releases cannot open a file with one, whichever columns they are to read.
fn has_recent_type(file: &ParquetFile) -> bool {
    use LogicalType::*;
    let leaves = file.footer().file_metadata().schema_descr().columns();
    let mut types = leaves.iter().filter_map(|leaf| leaf.logical_type_ref());
    types.any(|found| matches!(found, Geometry(_) | Geography(_) | _Unknown { .. }))
}

/// By their places in the file.
fn with_misleading_chunks(file: &ParquetFile) -> HashSet<usize> {
    let schema = file.footer().file_metadata().schema_descr();
    let chunks = file.footer().row_groups().iter().flat_map(|group| group.columns().iter().enumerate());
    chunks.filter(|(_, chunk)| is_misleading(chunk)).map(|(leaf, _)| schema.get_column_root_idx(leaf)).collect()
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
