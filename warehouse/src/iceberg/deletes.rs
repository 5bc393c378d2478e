//! A data file's deleted rows, as a Parquet file of their positions. Polars takes only one data file in each.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use arrow_schema::{DataType as Arrow, Field, Schema};
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::WriterProperties;
use txnstore_core::{Error, ErrorKind, Result, RowSet};

use crate::read::batches::batch_of;

/// The ids that Iceberg reserves for its two columns.
pub(super) const PATH_FIELD: u32 = 2_147_483_546;
const POSITION_FIELD: u32 = 2_147_483_545;

const ROWS_AT_ONCE: usize = 1 << 13;

pub(super) fn positions_file(data_uri: &str, deleted: &RowSet) -> Result<Vec<u8>> {
    let field = |id: u32, name, data_type| {
        let id = HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())]);
        Field::new(name, data_type, false).with_metadata(id)
    };
    let fields = vec![field(PATH_FIELD, "file_path", Arrow::Utf8), field(POSITION_FIELD, "pos", Arrow::Int64)];
    let schema = Arc::new(Schema::new(fields));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_truncate_length(None)
        .set_column_dictionary_enabled("pos".into(), false)
        .set_column_encoding("pos".into(), Encoding::DELTA_BINARY_PACKED);
    let unexpected = |cause| Error::new(ErrorKind::Internal, format!("cannot write deleted positions: {cause}"));
    let mut writer = ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties.build())).map_err(unexpected)?;
    let mut positions = deleted.from(0).map(|row| row as i64).peekable();
    while positions.peek().is_some() {
        let some = Int64Array::from_iter_values(positions.by_ref().take(ROWS_AT_ONCE));
        let (rows, paths) = (some.len(), StringArray::from_iter_values(std::iter::repeat_n(data_uri, some.len())));
        let columns: Vec<ArrayRef> = vec![Arc::new(paths), Arc::new(some)];
        writer.write(&batch_of(schema.clone(), columns, rows)?).map_err(unexpected)?;
    }
    writer.into_inner().map_err(unexpected)
}
