//! One Parquet file, read as rows of a table.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::push_decoder::{ParquetPushDecoder, ParquetPushDecoderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder};
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{Error, ErrorKind, Partition, Result, Value};

use crate::columns::values::repeated;
use crate::columns::{about_column, cast, unexpected};
use crate::files::{self, Files, Home, Part};
use crate::parallel;

const BATCH_ROWS: u64 = 1 << 16;
const BATCH_BYTES: u64 = 16 << 20;
const ROWS_WORTH_THREADS: u64 = 1 << 14;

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
    source: Arc<dyn files::Source>,
    size: u64,
    tail: Bytes,
    threads: usize,
    metadata: ArrowReaderMetadata,
}

fn damaged(path: &str, how: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the data file {path} {how}")).with("path", path)
}

/// The Parquet reader can panic on a damaged file.
fn reading<T>(path: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    match caught {
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => Err(damaged(path, "is missing")),
        Ok(result) => result,
        Err(payload) => {
            Err(damaged(path, format!("cannot be read: {}", Error::from_panic(ErrorKind::Corrupted, &*payload))))
        }
    }
}

fn load_footer(path: &str, source: &dyn files::Source, size: u64, tail: &Bytes) -> Result<ArrowReaderMetadata> {
    let unsound = |cause: ParquetError| damaged(path, format!("is not whole Parquet: {cause}"));
    let mut decoder =
        ParquetMetaDataPushDecoder::try_new(size).map_err(unsound)?.with_page_index_policy(PageIndexPolicy::Skip);
    decoder.push_range(size - tail.len() as u64..size, tail.clone()).map_err(unsound)?;
    loop {
        match decoder.try_decode().map_err(unsound)? {
            DecodeResult::Data(footer) => {
                return ArrowReaderMetadata::try_new(footer.into(), Default::default()).map_err(unsound);
            }
            DecodeResult::NeedsData(ranges) => {
                for range in ranges {
                    decoder.push_range(range.clone(), source.read(Part::Range(range))?.1).map_err(unsound)?;
                }
            }
            DecodeResult::Finished => return Err(damaged(path, "has no footer")),
        }
    }
}

impl Home {
    /// A committed file, which must still have the size that was recorded.
    pub(crate) fn open(&self, directory: &Directory, record: &DataFile) -> Result<ParquetFile> {
        ParquetFile::open(&self.files, &self.resolve(&directory.path_of(record)), Some(record.size))
    }
}

impl ParquetFile {
    /// Reads the footer of a full path or URL, and makes sure of the size if one was recorded.
    pub fn open(files: &Files, path: &str, recorded_size: Option<u64>) -> Result<Self> {
        reading(path, || {
            let source = files.open(path)?;
            let (size, tail) = source.read(Part::Last(TAIL_BYTES))?;
            if let Some(recorded) = recorded_size.filter(|recorded| *recorded != size) {
                return Err(damaged(path, format!("has {size} bytes where {recorded} were committed")));
            }
            Ok(Self {
                metadata: load_footer(path, &*source, size, &tail)?,
                path: path.into(),
                source: source.into(),
                size,
                tail,
                threads: parallel::cores(&*files.disk),
            })
        })
    }

    fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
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
        let decoder = |columns: &[usize]| {
            ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone())
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied()))
                .with_batch_size(batch_rows)
                .build()
                .map_err(|cause| damaged(&self.path, format!("cannot be read: {cause}")))
        };
        let decoders = match self.threads > 1 && wanted.len() > 1 && self.rows() >= ROWS_WORTH_THREADS {
            true => wanted.chunks(1).map(decoder).collect::<Result<_>>()?,
            false => vec![decoder(&wanted)?],
        };
        Ok(FileBatches { file: self.clone(), decoders, schema, sources })
    }

    fn decode(&self, decoder: &mut ParquetPushDecoder) -> Result<Option<RecordBatch>> {
        let unreadable = |cause: ParquetError| damaged(&self.path, format!("cannot be read: {cause}"));
        loop {
            match decoder.try_decode().map_err(unreadable)? {
                DecodeResult::Data(batch) => return Ok(Some(batch)),
                DecodeResult::Finished => return Ok(None),
                DecodeResult::NeedsData(ranges) => {
                    let bytes = self.fetch(&ranges)?;
                    decoder.push_ranges(ranges, bytes).map_err(unreadable)?;
                }
            }
        }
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
    file: ParquetFile,
    /// One, or to share the work one for each column, in the file's order.
    decoders: Vec<ParquetPushDecoder>,
    schema: SchemaRef,
    sources: Vec<Source>,
}

impl FileBatches {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        let path = &*self.file.path;
        let parts = parallel::map(&mut self.decoders, self.file.threads, |decoder| self.file.decode(decoder))?;
        let rows = parts[0].as_ref().map(RecordBatch::num_rows);
        if parts.iter().any(|part| part.as_ref().map(RecordBatch::num_rows) != rows) {
            return Err(damaged(path, "has columns of different lengths"));
        }
        let Some(rows) = rows else { return Ok(None) };
        let decoded: Vec<_> = parts.iter().flatten().flat_map(RecordBatch::columns).collect();
        let columns = self.schema.fields().iter().zip(&self.sources).map(|(field, source)| match source {
            Source::Column(column) => cast::lossless(decoded[*column], field.data_type())
                .map_err(|error| about_column(field.name())(error).about(path).with("path", path)),
            Source::Constant(values) => Ok(values.slice(0, rows)),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), columns.collect::<Result<_>>()?, &options)
            .map(Some)
            .map_err(unexpected)
    }
}

impl Iterator for FileBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        reading(&self.file.path.clone(), || self.read()).transpose()
    }
}
