//! One Parquet file: its footer and its bytes.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{Error, ErrorKind, Partition, Result, Value};

use super::batches::FileBatches;
use super::writers::Writer;
use super::{int96, pages, thrift};
use crate::files::{Files, Home, Part, Source};
use crate::parallel;

/// The value of each partition key, by name.
pub(crate) type KeyValues = HashMap<String, Option<Value>>;

pub(crate) fn key_values(table: &TableInfo, partition: &str) -> Result<KeyValues> {
    Ok(table.partition_keys.iter().cloned().zip(table.partitioning().values(&Partition::from(partition))?).collect())
}

/// Enough for most footers, and for the whole of a small file.
const TAIL_BYTES: u64 = 128 << 10;

/// Ranges that are closer than this are fetched as one.
const GAP_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub path: Arc<str>,
    pub(super) threads: usize,
    source: Arc<dyn Source>,
    size: u64,
    tail: Bytes,
    footer: Arc<ParquetMetaData>,
    schema: SchemaRef,
    rows: u64,
}

pub(super) fn damaged(path: &str, how: impl Display) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the data file {path} {how}")).of_file(path)
}

/// The Parquet reader can panic on a damaged file.
pub(super) fn reading<T>(path: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    match txnstore_core::without_panic(ErrorKind::Corrupted, || Ok(read())) {
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => Err(damaged(path, "is missing")),
        Ok(result) => result,
        Err(panic) => Err(damaged(path, format!("cannot be read: {panic}"))),
    }
}

fn load_footer(path: &str, source: &dyn Source, size: u64, tail: &Bytes) -> Result<(ParquetMetaData, Schema)> {
    let unsound = |cause: ParquetError| damaged(path, format!("is not whole Parquet: {cause}"));
    let ending =
        tail.last_chunk().ok_or_else(|| damaged(path, format!("is not whole Parquet: it has {size} bytes")))?;
    let ending = FooterTail::try_new(ending).map_err(unsound)?;
    if ending.is_encrypted_footer() {
        return Err(damaged(path, "is encrypted"));
    }
    let end = size - FOOTER_SIZE as u64;
    let start = end.checked_sub(ending.metadata_length() as u64);
    let start = start.ok_or_else(|| damaged(path, "is not whole Parquet: it is shorter than its footer"))?;
    let bytes = match start.checked_sub(size - tail.len() as u64) {
        Some(offset) => tail.slice(offset as usize..tail.len() - FOOTER_SIZE),
        None => source.read(Part::Range(start..end))?.1,
    };
    let footer = match ParquetMetaDataReader::decode_metadata(&bytes) {
        Ok(footer) => footer,
        Err(cause) => {
            let mended = thrift::without_dremios_field(&bytes).ok_or_else(|| unsound(cause))?;
            ParquetMetaDataReader::decode_metadata(&mended).map_err(unsound)?
        }
    };
    let about = footer.file_metadata();
    let schema = parquet_to_arrow_schema(about.schema_descr(), about.key_value_metadata()).map_err(unsound)?;
    Ok((footer, schema))
}

/// By its row groups, since some writers get the footer's total wrong.
fn count_rows(footer: &ParquetMetaData) -> Option<u64> {
    footer.row_groups().iter().try_fold(0u64, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?))
}

impl Home {
    /// A committed file, which must still have the size and the rows that were recorded.
    pub(crate) fn open(&self, directory: &Directory, record: &DataFile) -> Result<ParquetFile> {
        self.open_to_recount(directory, record)?.with_recorded_rows(record.row_count)
    }

    /// A committed file, whatever rows were recorded.
    pub(crate) fn open_to_recount(&self, directory: &Directory, record: &DataFile) -> Result<ParquetFile> {
        ParquetFile::open(&self.files, &self.resolve(&directory.path_of(record)), Some(record.size))
    }
}

impl ParquetFile {
    /// Reads the footer of a full path or URL, and makes sure of the size if one was recorded.
    pub fn open(files: &Files, path: &str, recorded_size: Option<u64>) -> Result<Self> {
        let source = reading(path, || files.open(path))?;
        Self::load(source, path, recorded_size, parallel::cores(&*files.local))
    }

    pub(super) fn load(
        source: Box<dyn Source>,
        path: &str,
        recorded_size: Option<u64>,
        threads: usize,
    ) -> Result<Self> {
        reading(path, || {
            let (size, tail) = source.read(Part::Last(TAIL_BYTES))?;
            if let Some(recorded) = recorded_size.filter(|recorded| *recorded != size) {
                return Err(damaged(path, format!("has {size} bytes where {recorded} were committed")));
            }
            let (footer, schema) = load_footer(path, &*source, size, &tail)?;
            let rows = count_rows(&footer).ok_or_else(|| damaged(path, "has an impossible count of rows"))?;
            let (footer, schema) = (Arc::new(footer), Arc::new(schema));
            let mut file = Self { path: path.into(), threads, source: source.into(), size, tail, footer, schema, rows };
            // A committed file is read in its table's types, but a new one may have to give them.
            if recorded_size.is_none() {
                file.schema = int96::with_units(&file)?.unwrap_or(file.schema);
            }
            Ok(file)
        })
    }

    pub(super) fn with_recorded_rows(self, recorded: Option<u64>) -> Result<Self> {
        match recorded {
            Some(recorded) if recorded != self.rows => Err(damaged(
                &self.path,
                format!("has {} rows where {recorded} were committed (analyze counts them afresh)", self.rows),
            )),
            _ => Ok(self),
        }
    }

    pub(super) fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let (tail_start, mut fetched) = (self.size - self.tail.len() as u64, Vec::new());
        if ranges.iter().any(|range| range.start > range.end || range.end > self.size) {
            return Err(damaged(&self.path, "has a column outside itself"));
        }
        for run in ranges.chunk_by(|a, b| (a.end..a.end + GAP_BYTES).contains(&b.start)) {
            let (start, end) = (run[0].start, run[run.len() - 1].end);
            let bytes = match start.checked_sub(tail_start) {
                Some(offset) => self.tail.slice(offset as usize..),
                None => self.source.read(Part::Range(start..end))?.1,
            };
            fetched.extend(
                run.iter().map(|range| bytes.slice((range.start - start) as usize..(range.end - start) as usize)),
            );
        }
        Ok(fetched)
    }

    /// The same file, as if it had only the row groups at these places.
    pub fn only(mut self, row_groups: &[usize]) -> Result<Self> {
        let chosen = row_groups.iter().filter_map(|place| self.footer.row_groups().get(*place).cloned()).collect();
        let footer = ParquetMetaData::new(self.footer.file_metadata().clone(), chosen);
        self.rows = count_rows(&footer).ok_or_else(|| damaged(&self.path, "has an impossible count of rows"))?;
        self.footer = Arc::new(footer);
        Ok(self)
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn rows_in_group(&self, group: usize) -> usize {
        self.footer.row_group(group).num_rows() as usize
    }

    /// The bytes of each column chunk of a row group.
    pub fn chunks_of(&self, group: usize) -> Result<Vec<Bytes>> {
        let ranges: Option<Vec<_>> = self.footer.row_group(group).columns().iter().map(pages::byte_range).collect();
        reading(&self.path, || self.fetch(&ranges.ok_or_else(|| damaged(&self.path, "has a column outside itself"))?))
    }

    /// Whether it is from the writer that we use, so that its row groups may be copied into files of our own.
    pub fn is_written_as_ours(&self) -> bool {
        matches!(Writer::of(&self.footer), Writer::ArrowRust(60..))
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn footer(&self) -> &ParquetMetaData {
        &self.footer
    }

    /// Its rows as `schema`: keys come from `keys`, and a column that it lacks is NULL.
    pub fn read(&self, schema: SchemaRef, keys: &KeyValues) -> Result<FileBatches> {
        reading(&self.path, || FileBatches::new(self, schema, keys))
    }

    pub(super) fn unreadable(&self, cause: impl Display) -> Error {
        damaged(&self.path, format!("cannot be read: {cause}"))
    }
}
