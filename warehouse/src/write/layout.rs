//! How a table's files are laid out: their columns with their ids, and what makes a key quick to find.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType as Arrow, Field as ArrowField, FieldRef, Schema as ArrowSchema, SchemaRef};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};
use txnstore_core::Field;
use txnstore_core::operations::TableInfo;

use crate::columns::nested::{children, with_fields};
use crate::columns::types::from_type;
use crate::columns::weight;
use crate::read::file::ParquetFile;
use crate::read::lookup::can_index;

/// An edit encodes a whole row group again. Fewer rows would make files larger and scans slower.
pub(super) const ROW_GROUP_ROWS: usize = 1 << 16;

/// A look-up decodes one page of its column.
const INDEXED_PAGE_ROWS: usize = 1 << 12;

/// In a table with a key. A look-up decompresses a page of every other column, and its whole dictionary.
const KEYED_PAGE_BYTES: usize = 64 << 10;
const KEYED_DICTIONARY_BYTES: usize = 128 << 10;

const BLOOM_FALSE_POSITIVES: f64 = 0.01;

#[derive(Clone)]
pub(crate) struct Layout {
    pub schema: SchemaRef,
    pub target_file_size: u64,
    /// Whether the rows come in the table's order.
    pub is_sorted: bool,
    /// None if a column has no id yet, since readers go by ids only where a file has all or none.
    with_ids: Option<SchemaDescriptor>,
    /// The columns that have an index of their pages: those of the primary key, and the first that rows are sorted by.
    indexed: Vec<String>,
    key: Vec<String>,
}

impl Layout {
    /// `schema` has the columns that the files hold.
    pub fn new(table: &TableInfo, schema: SchemaRef) -> Self {
        let indexable = |name: &String| {
            let field = schema.fields().iter().find(|field| field.name().to_lowercase() == name.to_lowercase())?;
            from_type(field.data_type(), 0).is_ok_and(|data_type| can_index(&data_type)).then(|| field.name().clone())
        };
        let key = Vec::from_iter(table.primary_key.iter().filter_map(indexable));
        let indexed = key.iter().cloned().chain(table.sort_by.iter().find_map(indexable)).collect();
        let fields = with_ids(schema.fields(), &table.lineage.fields);
        let with_ids = fields.and_then(|fields| ArrowSchemaConverter::new().convert(&ArrowSchema::new(fields)).ok());
        Self {
            schema,
            target_file_size: table.target_file_size,
            is_sorted: !table.sort_by.is_empty(),
            with_ids,
            indexed,
            key,
        }
    }

    /// For one file that takes row groups of this one as they are; None if it cannot.
    pub fn for_copying(mut self, file: &ParquetFile) -> Option<Self> {
        let stored = file.footer().file_metadata().schema_descr().columns();
        self.with_ids.take_if(|own| own.columns() != stored);
        let is_same = self.with_ids.is_some()
            || ArrowSchemaConverter::new().convert(&self.schema).is_ok_and(|own| own.columns() == stored);
        (is_same && file.is_written_as_ours() && file.schema().fields() == self.schema.fields())
            .then_some(Self { target_file_size: u64::MAX, ..self })
    }

    /// `may_be_large` tells whether the file may have more than a page of rows.
    pub(super) fn options(&self, may_be_large: bool) -> ArrowWriterOptions {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        if !self.key.is_empty() {
            properties = properties
                .set_data_page_size_limit(KEYED_PAGE_BYTES)
                .set_dictionary_page_size_limit(KEYED_DICTIONARY_BYTES);
        }
        for name in self.indexed.iter().filter(|_| may_be_large) {
            let column = || ColumnPath::new(vec![name.clone()]);
            properties = properties
                .set_column_statistics_enabled(column(), EnabledStatistics::Page)
                .set_column_data_page_row_count_limit(column(), INDEXED_PAGE_ROWS);
            if self.key.contains(name) {
                properties = properties
                    .set_column_bloom_filter_fpp(column(), BLOOM_FALSE_POSITIVES)
                    .set_column_bloom_filter_max_ndv(column(), ROW_GROUP_ROWS as u64)
                    // Values that never repeat gain nothing by a dictionary, which a look-up would have to decode whole.
                    .set_column_dictionary_enabled(column(), self.key.len() > 1);
            }
            if self.key == [name.as_str()] && self.is_whole_number(name) {
                // Numbers that are near one another then take a few bits each, and decode sooner than Snappy does.
                properties = properties.set_column_encoding(column(), Encoding::DELTA_BINARY_PACKED);
            }
        }
        let options = ArrowWriterOptions::new().with_properties(properties.build());
        self.with_ids.iter().fold(options, |options, schema| options.with_parquet_schema(schema.clone()))
    }

    fn is_whole_number(&self, name: &str) -> bool {
        self.schema.field_with_name(name).is_ok_and(|field| field.data_type().is_signed_integer())
    }

    /// Whether a file of just these rows would be written without the indexes that a larger one has.
    pub(super) fn may_spare_indexes(&self, rows: &RecordBatch) -> bool {
        const SMALL_BYTES: usize = 1 << 20;
        !self.indexed.is_empty()
            && rows.num_rows() <= INDEXED_PAGE_ROWS
            && weight::of(rows) <= SMALL_BYTES.min((self.target_file_size / 2).try_into().unwrap_or(usize::MAX))
    }
}

/// Leaves a chunk only the indexes that would spare a reader some work.
pub(super) fn drop_needless_indexes(chunk: &mut ColumnCloseResult) {
    let has_one_page = chunk.rows_written <= INDEXED_PAGE_ROWS as u64;
    if has_one_page || chunk.column_index.is_none() {
        (chunk.column_index, chunk.offset_index) = (None, None);
    }
    let span = match chunk.metadata.statistics() {
        Some(Statistics::Int32(bounds)) => {
            bounds.min_opt().zip(bounds.max_opt()).map(|(a, b)| u64::from(a.abs_diff(*b)))
        }
        Some(Statistics::Int64(bounds)) => bounds.min_opt().zip(bounds.max_opt()).map(|(a, b)| a.abs_diff(*b)),
        _ => None,
    };
    // Where most numbers between its bounds are there, the bounds tell as much.
    if has_one_page || span.is_some_and(|span| span / 2 < chunk.rows_written) {
        chunk.bloom_filter = None;
    }
}

fn with_ids(fields: &[FieldRef], known: &[Field]) -> Option<Vec<FieldRef>> {
    let known = BTreeMap::from_iter(known.iter().filter_map(|field| Some((field.name()?, field))));
    let with_id = |field: &FieldRef| {
        let known = known.get(field.name().as_str())?;
        let mut field = ArrowField::clone(field).with_data_type(with_inner_ids(field.data_type(), &known.fields)?);
        field.metadata_mut().insert(PARQUET_FIELD_ID_META_KEY.to_owned(), known.id.to_string());
        Some(Arc::new(field))
    };
    fields.iter().map(with_id).collect()
}

fn with_inner_ids(data_type: &Arrow, known: &[Field]) -> Option<Arrow> {
    Some(match (data_type, children(data_type)) {
        (_, []) => data_type.clone(),
        (Arrow::Map(..), [entry]) => {
            let pair = with_inner_ids(entry.data_type(), known)?;
            with_fields(data_type, vec![Arc::new(ArrowField::clone(entry).with_data_type(pair))].into())
        }
        (_, fields) => with_fields(data_type, with_ids(fields, known)?.into()),
    })
}
