//! One Parquet file, read as rows of a table.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use txnstore_core::{Error, Renames, Result};

use super::decoding::{Doubts, restore};
use super::file::{KeyValues, ParquetFile, reading};
use super::groups::{BATCH_BYTES, BATCH_ROWS, Decoded, Groups, ROWS_WORTH_THREADS};
use super::int96;
use super::renamed::renamed;
use crate::columns::values::repeated;
use crate::columns::{about_column, cast, unexpected, weight};
use crate::parallel;

/// Only rows well above their row group's average are cut into smaller batches.
const MOST_BYTES: usize = 2 * BATCH_BYTES;

enum Source {
    /// Among the decoded columns.
    Column(usize),
    /// As long as the longest batch.
    Constant(ArrayRef),
}

pub(crate) struct FileBatches {
    file: ParquetFile,
    /// The places of the decoded columns in the file.
    wanted: Vec<usize>,
    /// For each of those, what its nested fields are now called.
    renames: Vec<Option<Renames>>,
    groups: Groups,
    doubts: Doubts,
    /// Decoded, and not yet in the table's types.
    pieces: std::vec::IntoIter<RecordBatch>,
    schema: SchemaRef,
    sources: Vec<Source>,
}

impl FileBatches {
    pub(super) fn new(file: &ParquetFile, schema: SchemaRef, keys: &KeyValues) -> Result<Self> {
        let columns = file.columns();
        let place = |name: &String| {
            columns.get(&name.to_lowercase()).map(|(place, _)| *place).filter(|_| !keys.contains_key(name))
        };
        let mut wanted: Vec<usize> = schema.fields().iter().filter_map(|field| place(field.name())).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let mut renames = vec![None; wanted.len()];
        for (place, inside) in columns.values().filter(|(_, inside)| inside.is_some()) {
            wanted.binary_search(place).into_iter().for_each(|column| renames[column].clone_from(inside));
        }

        let least_row =
            schema.fields().iter().map(|field| weight::least(field.data_type())).fold(1, usize::saturating_add);
        let most_rows = (BATCH_BYTES / least_row).min(BATCH_ROWS).min(file.rows() as usize).max(1);
        let mut sources = Vec::new();
        for field in schema.fields() {
            sources.push(match place(field.name()).and_then(|place| wanted.binary_search(&place).ok()) {
                Some(column) => Source::Column(column),
                None => {
                    let value = keys.get(field.name()).and_then(Option::as_ref);
                    Source::Constant(repeated(value, field.data_type(), most_rows)?)
                }
            });
        }
        let (groups, doubts) = (Groups::new(file, &wanted, most_rows)?, Doubts::about(file.footer()));
        Ok(Self { file: file.clone(), wanted, renames, groups, doubts, pieces: Default::default(), schema, sources })
    }

    fn read(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(piece) = self.pieces.next() {
                return self.conform(&piece).map(Some);
            }
            let Some(decoded) = self.groups.next()? else { return Ok(None) };
            self.pieces = weight::cut(&self.restore(decoded)?, MOST_BYTES).into_iter();
        }
    }

    fn restore(&self, Decoded { rows, columns }: Decoded) -> Result<RecordBatch> {
        let mut restored = Vec::new();
        for ((column, place), renames) in columns.iter().zip(&self.wanted).zip(&self.renames) {
            let declared = self.file.schema().field(*place);
            let column = restore(column, declared.data_type(), self.doubts).map_err(about(&self.file, declared))?;
            restored.push(renames.as_ref().map_or(Ok(column.clone()), |renames| renamed(&column, renames))?);
        }
        let fields: Vec<_> = restored.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        batch_of(Arc::new(Schema::new(fields)), restored, rows)
    }

    fn conform(&self, piece: &RecordBatch) -> Result<RecordBatch> {
        let (fields, rows) = (self.schema.fields().iter().zip(&self.sources), piece.num_rows());
        let needs_cast = fields.clone().filter(|(field, source)| {
            matches!(source, Source::Column(column) if piece.column(*column).data_type() != field.data_type())
        });
        let threads = if rows >= ROWS_WORTH_THREADS { self.file.threads.min(needs_cast.count()) } else { 1 };
        let (file, wanted) = (&self.file, &self.wanted);
        let columns = parallel::map(fields, threads, |(field, source)| match source {
            Source::Column(column) => cast::lossless(piece.column(*column), field.data_type())
                .map_err(|error| int96::with_way_out(error, file, wanted[*column], field.data_type()))
                .map_err(about(file, field)),
            Source::Constant(values) => Ok(values.slice(0, rows)),
        })?;
        batch_of(self.schema.clone(), columns, rows)
    }
}

fn about<'a>(file: &'a ParquetFile, field: &'a Field) -> impl Fn(Error) -> Error + 'a {
    |error| about_column(field.name())(error).about(&*file.path).of_file(&*file.path)
}

pub(crate) fn column_named<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    Ok(batch.column(batch.schema_ref().index_of(name).map_err(unexpected)?))
}

pub(crate) fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).map_err(unexpected)
}

impl Iterator for FileBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        reading(&self.file.path.clone(), || self.read()).transpose()
    }
}
