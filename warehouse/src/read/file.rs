//! One Parquet file, read as rows of a table.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ParquetMetaData;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Error, ErrorKind, Partition, Result, Value};

use crate::columns::values::repeated;
use crate::columns::{about_column, cast, unexpected};
use crate::disk;
use crate::write::parquet_files::io_cause;

const BATCH_ROWS: u64 = 1 << 16;
const BATCH_BYTES: u64 = 16 << 20;

/// The value of each partition key, by name.
pub(crate) type KeyValues = HashMap<String, Option<Value>>;

pub(crate) fn key_values(table: &TableInfo, partition: &str) -> Result<KeyValues> {
    Ok(table.partition_keys.iter().cloned().zip(table.partitioning().values(&Partition::from(partition))?).collect())
}

pub(crate) struct ParquetFile {
    path: PathBuf,
    file: File,
    size: u64,
    metadata: ArrowReaderMetadata,
}

fn damaged(path: &Path, how: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the data file {} {how}", path.display())).with("path", path)
}

/// The Parquet reader can panic on a damaged file.
fn reading<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    caught.unwrap_or_else(|payload| {
        Err(damaged(path, format!("cannot be read: {}", Error::from_panic(ErrorKind::Corrupted, &*payload))))
    })
}

impl ParquetFile {
    /// Reads the footer, and makes sure of the size if one was recorded.
    pub fn open(path: &Path, recorded_size: Option<u64>) -> Result<Self> {
        let file = File::open(path).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => damaged(path, "is missing"),
            _ => disk::failed("open", path)(cause),
        })?;
        let size = file.metadata().map_err(disk::failed("open", path))?.len();
        if let Some(recorded) = recorded_size.filter(|recorded| *recorded != size) {
            return Err(damaged(path, format!("has {size} bytes where {recorded} were committed")));
        }
        let metadata = reading(path, || {
            ArrowReaderMetadata::load(&file, Default::default()).map_err(|cause| match io_cause(cause) {
                Ok(cause) => disk::failed("read", path)(cause),
                Err(cause) => damaged(path, format!("is not whole Parquet: {cause}")),
            })
        })?;
        Ok(Self { path: path.to_owned(), file, size, metadata })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn rows(&self) -> u64 {
        self.footer().file_metadata().num_rows().max(0) as u64
    }

    pub fn schema(&self) -> &Schema {
        self.metadata.schema()
    }

    pub fn footer(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    /// Its rows as `schema`: keys come from `keys`, and a column that it lacks is NULL.
    pub fn read(&self, schema: SchemaRef, keys: &KeyValues) -> Result<FileBatches> {
        let places: HashMap<_, _> = self
            .schema()
            .fields()
            .iter()
            .enumerate()
            .map(|(place, field)| (field.name().to_lowercase(), place))
            .collect();
        let place = |name: &String| places.get(&name.to_lowercase()).copied().filter(|_| !keys.contains_key(name));
        let mut wanted: Vec<_> = schema.fields().iter().filter_map(|field| place(field.name())).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let batch_rows = self.batch_rows();
        let source = |field: &arrow_schema::FieldRef| match place(field.name())
            .and_then(|place| wanted.binary_search(&place).ok())
        {
            Some(column) => Ok(Source::Column(column)),
            None => match keys.get(field.name()) {
                Some(value) => repeated(value.as_ref(), field.data_type(), batch_rows).map(Source::Constant),
                None => Ok(Source::Constant(new_null_array(field.data_type(), batch_rows))),
            },
        };
        let sources = schema.fields().iter().map(source).collect::<Result<_>>()?;
        let file = self.file.try_clone().map_err(disk::failed("open", &self.path))?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), wanted))
            .with_batch_size(batch_rows)
            .build()
            .map_err(|cause| damaged(&self.path, format!("cannot be read: {cause}")))?;
        Ok(FileBatches { path: self.path.clone(), reader, schema, sources })
    }

    fn batch_rows(&self) -> usize {
        let columns = self.footer().row_groups().iter().flat_map(|group| group.columns());
        let sizes = columns
            .map(|column| column.uncompressed_size().max(column.unencoded_byte_array_data_bytes().unwrap_or_default()));
        let bytes_per_row = sizes.fold(0, i64::saturating_add).max(0) as u64 / self.rows().max(1);
        (BATCH_BYTES / (bytes_per_row + 1)).min(BATCH_ROWS).min(self.rows()).max(1) as usize
    }
}

enum Source {
    Column(usize),
    /// As long as the longest batch.
    Constant(ArrayRef),
}

pub(crate) struct FileBatches {
    path: PathBuf,
    reader: ParquetRecordBatchReader,
    schema: SchemaRef,
    sources: Vec<Source>,
}

impl FileBatches {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let batch =
            self.reader.next().transpose().map_err(|cause| damaged(&self.path, format!("cannot be read: {cause}")))?;
        let Some(batch) = batch else { return Ok(None) };
        let columns = self.schema.fields().iter().zip(&self.sources).map(|(field, source)| match source {
            Source::Column(column) => cast::lossless(batch.column(*column), field.data_type())
                .map_err(|error| about_column(field.name())(error).about(self.path.display()).with("path", &self.path)),
            Source::Constant(values) => Ok(values.slice(0, batch.num_rows())),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(self.schema.clone(), columns.collect::<Result<_>>()?, &options)
            .map(Some)
            .map_err(unexpected)
    }
}

impl Iterator for FileBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        reading(&self.path.clone(), || self.read()).transpose()
    }
}
