//! Whose footers are believed, and about which types.
//!
//! Polars has written wrong bounds for integers, decimals and categories, fastparquet for categories,
//! and old parquet-mr for text. PyArrow and DuckDB have counted categories that no row has.

use parquet::file::metadata::ParquetMetaData;
use txnstore_core::DataType;

use super::calendar::Calendar;

/// What the writer noted in the footer under this key.
pub(super) fn note<'a>(footer: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let pair = footer.file_metadata().key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.as_deref().unwrap_or_default())
}

/// With its major version.
#[derive(Clone, Copy)]
pub(super) enum Writer {
    /// PyArrow and pandas, among others.
    ArrowCpp(u32),
    ArrowRust(u32),
    DuckDb(u32),
    Other,
}

impl Writer {
    pub fn of(footer: &ParquetMetaData) -> Self {
        let created_by = footer.file_metadata().created_by().unwrap_or_default();
        let (name, version) = created_by.split_once(" version ").unwrap_or_default();
        let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
        match (name, major) {
            // PyArrow keeps Spark's notes, and its values, when it writes a file again.
            _ if Calendar::of(footer).is_old() => Self::Other,
            ("parquet-cpp-arrow", Some(major)) => Self::ArrowCpp(major),
            ("parquet-rs", Some(major)) => Self::ArrowRust(major),
            ("DuckDB", Some(major)) => Self::DuckDb(major),
            _ => Self::Other,
        }
    }

    /// Whether such a column need not be read: the footer is right about it, and any bits are a value of it.
    pub fn is_believed_about(self, data_type: &DataType) -> bool {
        use DataType::*;
        let is_plain = matches!(
            data_type,
            Boolean | Int32 | Int64 | UInt32 | UInt64 | Float32 | Float64 | Date | Timestamp(..) | Duration(_)
        );
        is_plain && matches!(self, Self::ArrowCpp(16..) | Self::ArrowRust(60..) | Self::DuckDb(1..))
    }
}
