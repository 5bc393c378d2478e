//! One Parquet file: its footer, its bytes, and which of its rows count.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use txnstore_core::operations::{DataFile, Directory, FileState, TableInfo};
use txnstore_core::{
    Checksum, DataType, Error, ErrorKind, Partition, Rename, Renames, Result, RowSet, Value, interrupt,
};

use super::batches::FileBatches;
use super::checksums::{BLOCK_BYTES, Blocks};
use super::recent_footers::{self, Footer};
use super::writers::Writer;
use super::{int96, pages, thrift};
use crate::columns::types::from_arrow_schema;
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
    /// None if another writer made it.
    blocks: Option<Blocks>,
    /// None if its columns go by their own names.
    renames: Option<Arc<Renames>>,
    deleted: Arc<RowSet>,
    /// The place of each row group's first row in the whole file.
    starts: Arc<[u64]>,
    /// If it has one row group: the only rows of it that are wanted.
    wanted: Option<BooleanBuffer>,
}

/// What the records say of a committed file.
pub(crate) struct Recorded<'a> {
    pub size: u64,
    /// Without those that were deleted.
    pub rows: Option<u64>,
    pub state: &'a FileState,
}

pub(super) fn damaged(path: &str, how: impl Display) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the data file {path} {how}")).of_file(path)
}

fn changed(path: &str, at: u64) -> Error {
    damaged(path, format!("has changed since it was written: the bytes from {at} on fail their checksum"))
}

/// The Parquet reader can panic on a damaged file.
pub(super) fn reading<T>(path: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    match txnstore_core::without_panic(ErrorKind::Corrupted, || Ok(read())) {
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => Err(damaged(path, "is missing")),
        Ok(result) => result,
        Err(panic) => Err(damaged(path, format!("cannot be read: {panic}"))),
    }
}

fn load_footer(path: &str, source: &dyn Source, size: u64, tail: &Bytes) -> Result<Footer> {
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
    recent_footers::decoded(&bytes, || {
        let footer = match ParquetMetaDataReader::decode_metadata(&bytes) {
            Ok(footer) => footer,
            Err(cause) => {
                let mended = thrift::without_dremios_field(&bytes).ok_or_else(|| unsound(cause))?;
                ParquetMetaDataReader::decode_metadata(&mended).map_err(unsound)?
            }
        };
        let about = footer.file_metadata();
        let schema = parquet_to_arrow_schema(about.schema_descr(), about.key_value_metadata()).map_err(unsound)?;
        Ok((Arc::new(footer), Arc::new(schema)))
    })
}

/// By its row groups, since some writers get the footer's total wrong.
fn count_rows(footer: &ParquetMetaData) -> Option<u64> {
    footer.row_groups().iter().try_fold(0u64, |rows, group| rows.checked_add(group.num_rows().try_into().ok()?))
}

impl Home {
    /// A committed file, which must still be what was recorded.
    pub(crate) fn open(&self, table: &TableInfo, directory: &Directory, record: &DataFile) -> Result<ParquetFile> {
        let recorded = Recorded { size: record.size, rows: record.row_count, state: &record.state };
        ParquetFile::of_table(&self.files, &self.resolve(&directory.path_of(record)), table, recorded)
    }
}

impl ParquetFile {
    /// Reads the footer of a full path or URL, which is in no table yet.
    pub fn open(files: &Files, path: &str) -> Result<Self> {
        Self::of_source(reading(path, || files.open(path))?, path, parallel::cores(&*files.local))
    }

    pub(super) fn of_source(source: Box<dyn Source>, path: &str, threads: usize) -> Result<Self> {
        let mut file = Self::load(source, path, None, None, threads)?;
        // A committed file is read in its table's types, but a new one may have to give them.
        file.schema = reading(path, || int96::with_units(&file))?.unwrap_or(file.schema);
        Ok(file)
    }

    pub fn of_table(
        files: &Files,
        path: &str,
        table: &TableInfo,
        Recorded { size, rows, state }: Recorded<'_>,
    ) -> Result<Self> {
        let source = reading(path, || files.open(path))?;
        let file = Self::load(source, path, Some(size), state.checksum, parallel::cores(&*files.local))?;
        match rows.map(|rows| rows.saturating_add(state.deleted.len())) {
            Some(recorded) if recorded != file.rows => Err(damaged(
                path,
                format!("has {} rows where {recorded} were committed (analyze counts them afresh)", file.rows),
            )),
            _ if state.deleted.last() >= Some(file.rows) => Err(damaged(path, "lacks a row that was deleted from it")),
            _ => Ok(Self {
                renames: table.renames_in(state).map(Arc::new),
                deleted: Arc::new(state.deleted.clone()),
                ..file
            }),
        }
    }

    fn load(
        source: Box<dyn Source>,
        path: &str,
        recorded_size: Option<u64>,
        checksum: Option<Checksum>,
        threads: usize,
    ) -> Result<Self> {
        reading(path, || {
            let ending_bytes =
                recorded_size.zip(checksum).map(|(size, checksum)| size.saturating_sub(checksum.data_bytes));
            let is_small = recorded_size.is_none_or(|size| size <= TAIL_BYTES);
            let (size, tail) = source.read(Part::Last(ending_bytes.filter(|_| !is_small).unwrap_or(TAIL_BYTES)))?;
            if let Some(recorded) = recorded_size.filter(|recorded| *recorded != size) {
                return Err(damaged(path, format!("has {size} bytes where {recorded} were committed")));
            }
            let verify = |(checksum, bytes): (Checksum, u64)| {
                let ending = tail.slice(tail.len().saturating_sub(bytes as usize)..);
                Blocks::new(checksum, &ending).ok_or_else(|| changed(path, checksum.data_bytes))
            };
            let blocks = checksum.zip(ending_bytes).map(verify).transpose()?;
            let (footer, schema) = load_footer(path, &*source, size, &tail)?;
            let rows = count_rows(&footer).ok_or_else(|| damaged(path, "has an impossible count of rows"))?;
            let starts = footer
                .row_groups()
                .iter()
                .scan(0, |next, group| Some(std::mem::replace(next, *next + group.num_rows() as u64)));
            Ok(Self {
                path: path.into(),
                threads,
                source: source.into(),
                size,
                tail,
                starts: starts.collect(),
                footer,
                schema,
                rows,
                blocks,
                renames: None,
                deleted: Arc::default(),
                wanted: None,
            })
        })
    }

    /// Whether a checksum vouches for each byte that is fetched.
    pub fn is_verified(&self) -> bool {
        self.blocks.is_some()
    }

    /// Fetches every byte, if it has a checksum.
    pub fn verify(&self) -> Result<()> {
        const AT_ONCE: u64 = 256 * BLOCK_BYTES;
        for start in (0..self.size).step_by(AT_ONCE as usize).filter(|_| self.is_verified()) {
            let range = start..self.size.min(start + AT_ONCE);
            interrupt::check().and_then(|()| reading(&self.path, || self.fetch(&[range])))?;
        }
        Ok(())
    }

    pub(super) fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let (tail_start, mut fetched) = (self.size - self.tail.len() as u64, Vec::new());
        if ranges.iter().any(|range| range.start > range.end || range.end > self.size) {
            return Err(damaged(&self.path, "has a column outside itself"));
        }
        for run in ranges.chunk_by(|a, b| (a.end..a.end + GAP_BYTES).contains(&b.start)) {
            let wanted = run[0].start..run[run.len() - 1].end;
            let Range { start, end } = self.blocks.iter().fold(wanted, |range, blocks| blocks.around(range));
            let bytes = match start.checked_sub(tail_start) {
                Some(offset) => self.tail.slice(offset as usize..(end - tail_start) as usize),
                None => self.source.read(Part::Range(start..end))?.1,
            };
            if let Some(at) = self.blocks.as_ref().and_then(|blocks| blocks.first_changed(start, &bytes)) {
                return Err(changed(&self.path, at));
            }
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
        self.starts = row_groups.iter().filter_map(|place| self.starts.get(*place).copied()).collect();
        Ok(self)
    }

    /// The same file, as if it had only one row group, and only the `wanted` rows of that.
    pub fn within(&self, group: usize, wanted: Option<BooleanBuffer>) -> Result<Self> {
        Ok(Self { wanted, ..self.clone().only(&[group])? })
    }

    /// The rows of a row group that are read; None for all.
    pub fn selection(&self, group: usize) -> Option<BooleanBuffer> {
        let (start, rows) = (self.starts[group], self.rows_in_group(group));
        let mut deleted =
            self.deleted.from(start).map(|row| (row - start) as usize).take_while(|row| *row < rows).peekable();
        if deleted.peek().is_none() {
            return self.wanted.clone();
        }
        let mut selected = BooleanBufferBuilder::new(rows);
        match &self.wanted {
            Some(wanted) => selected.append_buffer(wanted),
            None => selected.append_n(rows, true),
        }
        deleted.for_each(|row| selected.set_bit(row, false));
        Some(selected.finish())
    }

    /// Its columns that the table has, each with its place, by their present names in lower case.
    pub(super) fn columns(&self) -> HashMap<String, (usize, Option<Renames>)> {
        let by_own_name = self.schema.fields().iter().map(|field| field.name().to_lowercase()).zip(0..);
        let Some(renames) = &self.renames else {
            return by_own_name.map(|(name, place)| (name, (place, None))).collect();
        };
        let places: HashMap<_, _> = by_own_name.collect();
        let present = |Rename { then, now, inside }: &Rename| {
            Some((now.to_lowercase(), (*places.get(&then.to_lowercase())?, inside.clone())))
        };
        renames.0.iter().filter_map(present).collect()
    }

    /// What it calls one of the table's columns. None if it was written before that was added.
    pub(super) fn own_name<'a>(&'a self, column: &'a str) -> Option<&'a str> {
        let Some(renames) = &self.renames else { return Some(column) };
        renames.0.iter().find(|rename| rename.now == column).map(|rename| &*rename.then)
    }

    /// The leaf that holds a column which is not nested, and the type that it has there.
    pub(super) fn flat_column(&self, column: &str) -> Option<(usize, DataType)> {
        let (name, leaves) = (self.own_name(column)?, self.footer.file_metadata().schema_descr().columns());
        let leaf = leaves.iter().position(|leaf| leaf.path().parts() == [name])?;
        let stored = from_arrow_schema(&Schema::new(vec![self.schema.field_with_name(name).ok()?.clone()])).ok()?;
        Some((leaf, stored.column(name)?.data_type.clone()))
    }

    /// Whether its rows and its names are the table's, so that any reader gets it right.
    pub fn is_plain(&self) -> bool {
        self.deleted.is_empty() && self.renames.is_none()
    }

    pub fn live_rows(&self) -> u64 {
        self.rows - self.deleted.len()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// With those that were deleted.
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

    /// Its rows that were not deleted, as `schema`: keys come from `keys`, and a column that it lacks is NULL.
    pub fn read(&self, schema: SchemaRef, keys: &KeyValues) -> Result<FileBatches> {
        reading(&self.path, || FileBatches::new(self, schema, keys))
    }

    pub(super) fn unreadable(&self, cause: impl Display) -> Error {
        damaged(&self.path, format!("cannot be read: {cause}"))
    }
}
