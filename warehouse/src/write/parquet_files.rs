//! Writing the Parquet files of one directory, and taking their figures on the way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;
use txnstore_core::operations::{DataFile, FileState};
use txnstore_core::{Checksum, Error, ErrorKind, Result};

use super::layout::{Layout, ROW_GROUP_ROWS, drop_needless_indexes};
use super::sink::Sink;
use crate::columns::figures::{Tally, measure};
use crate::columns::weight;
use crate::files::{Volume, failed};
use crate::parallel;
use crate::read::file::ParquetFile;

/// However well it compresses, since other readers decode a row group at once.
const ROW_GROUP_DECODED_BYTES: usize = 512 << 20;

/// A row group is held in memory until it ends.
pub(super) const ROW_GROUP_BYTES: usize = 96 << 20;

/// The files are not synced.
pub(crate) struct DirectoryWriter {
    volume: Arc<dyn Volume>,
    directory: PathBuf,
    /// What each file's name begins with.
    stem: String,
    layout: Layout,
    /// The first rows of a file wait, while they are too few to tell whether it needs indexes.
    first_rows: Option<RecordBatch>,
    open: Option<FileWriter>,
    files: Vec<DataFile>,
}

impl DirectoryWriter {
    pub fn new(volume: &Arc<dyn Volume>, directory: PathBuf, layout: Layout) -> Self {
        Self {
            volume: volume.clone(),
            directory,
            stem: "part".into(),
            layout,
            first_rows: None,
            open: None,
            files: Vec::new(),
        }
    }

    /// For one of several writers that share a directory.
    pub fn numbered(self, number: usize) -> Self {
        self.named(format!("part-{number:05}"))
    }

    /// The name of each file begins so, and goes on with its number.
    pub fn named(self, stem: String) -> Self {
        Self { stem, ..self }
    }

    /// Makes sure that there is a file, even if no row comes.
    pub fn begin_file(&mut self) -> Result<()> {
        self.on_open_file(true, |_| Ok(()))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let is_first = self.open.is_none() && self.first_rows.is_none();
        if is_first && self.layout.may_spare_indexes(batch) {
            self.first_rows = Some(batch.clone());
            return Ok(());
        }
        self.on_open_file(true, |file| file.write(batch))?;
        if self.open.as_ref().is_some_and(|file| file.expected_size() >= self.layout.target_file_size) {
            self.end_file()
        } else {
            Ok(())
        }
    }

    /// Adds a row group as its bytes, to a file whose layout is for copying. Its rows are in none of the file's figures,
    /// which its caller must see to.
    pub fn copy_row_group(&mut self, from: &ParquetFile, group: usize) -> Result<()> {
        let (stored, mut chunks) = (from.footer().row_group(group), Vec::new());
        for (chunk, bytes) in stored.columns().iter().zip(from.chunks_of(group)?) {
            let (column_index, offset_index) = from.page_index(chunk)?.unzip();
            let (bytes_written, rows_written) = (bytes.len() as u64, stored.num_rows() as u64);
            let (metadata, bloom_filter) = (chunk.clone(), from.bloom_filter(chunk)?);
            chunks.push((
                bytes,
                ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
            ));
        }
        self.on_open_file(true, |file| file.copy_row_group(chunks))
    }

    fn on_open_file(
        &mut self,
        may_be_large: bool,
        work: impl FnOnce(&mut FileWriter) -> Result<(), ParquetError>,
    ) -> Result<()> {
        let (volume, first_rows) = (self.volume.clone(), self.first_rows.take());
        self.on_file(|open, path, layout| {
            let file = open.take().map_or_else(|| FileWriter::create(&volume, path, layout, may_be_large), Ok)?;
            let file = open.insert(file);
            first_rows.iter().try_for_each(|batch| file.write(batch))?;
            work(file)
        })
    }

    pub fn memory_size(&self) -> usize {
        self.open.as_ref().map_or(0, FileWriter::memory_size)
    }

    pub fn end_row_group(&mut self) -> Result<()> {
        self.on_file(|open, _, _| open.as_mut().map_or(Ok(()), FileWriter::end_row_group))
    }

    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        self.end_file().map(|()| self.files)
    }

    fn file_name(&self) -> String {
        format!("{}-{:05}.parquet", self.stem, self.files.len())
    }

    fn end_file(&mut self) -> Result<()> {
        if self.first_rows.is_some() {
            self.on_open_file(false, |_| Ok(()))?;
        }
        if let Some((size, checksum, tally)) =
            self.on_file(|open, _, _| open.take().map(FileWriter::close).transpose())?
        {
            self.files.push(DataFile {
                name: self.file_name(),
                size,
                row_count: Some(tally.rows),
                columns: tally.columns,
                all_columns: true,
                state: FileState { checksum: Some(checksum), is_sorted: self.layout.is_sorted, ..Default::default() },
                ..Default::default()
            });
        }
        Ok(())
    }

    fn on_file<T>(
        &mut self,
        work: impl FnOnce(&mut Option<FileWriter>, &Path, &Layout) -> Result<T, ParquetError>,
    ) -> Result<T> {
        let path = self.directory.join(self.file_name());
        work(&mut self.open, &path, &self.layout).map_err(|cause| match io_cause(cause) {
            Ok(cause) => failed("write", &path)(cause),
            Err(cause) => {
                Error::new(ErrorKind::InvalidArgument, format!("the data cannot be written as Parquet: {cause}"))
            }
        })
    }
}

/// The operating system's error behind Parquet's, if there is one.
fn io_cause(cause: ParquetError) -> Result<std::io::Error, String> {
    match cause {
        ParquetError::External(cause) => cause.downcast().map(|cause| *cause).map_err(|cause| cause.to_string()),
        cause => Err(cause.to_string()),
    }
}

struct FileWriter {
    volume: Arc<dyn Volume>,
    file: SerializedFileWriter<Sink>,
    factory: ArrowRowGroupWriterFactory,
    /// One for each leaf column while a row group is open.
    columns: Vec<ArrowColumnWriter>,
    rows_in_group: usize,
    decoded_bytes_in_group: usize,
    tally: Tally,
}

impl FileWriter {
    fn create(
        volume: &Arc<dyn Volume>,
        path: &Path,
        layout: &Layout,
        may_be_large: bool,
    ) -> Result<Self, ParquetError> {
        let (file, options) = (Sink::new(volume.create_file(path)?), layout.options(may_be_large));
        let (file, factory) =
            ArrowWriter::try_new_with_options(file, layout.schema.clone(), options)?.into_serialized_writer()?;
        Ok(Self {
            volume: volume.clone(),
            file,
            factory,
            columns: Vec::new(),
            rows_in_group: 0,
            decoded_bytes_in_group: 0,
            tally: Tally::default(),
        })
    }

    /// Starting a thread costs about as much as encoding this many values.
    fn threads_for(&self, rows: usize) -> usize {
        const VALUES_PER_THREAD: usize = 20_000;
        parallel::cores(&*self.volume).min(rows * self.columns.len() / VALUES_PER_THREAD)
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        let mut start = 0;
        while start < batch.num_rows() {
            let rows = (ROW_GROUP_ROWS - self.rows_in_group).min(batch.num_rows() - start);
            self.write_in_group(&batch.slice(start, rows))?;
            start += rows;
        }
        Ok(())
    }

    fn write_in_group(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let (threads, mut writers, mut work) = (self.threads_for(batch.num_rows()), &mut self.columns[..], Vec::new());
        for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let leaves = compute_leaves(field, column)?;
            work.push((column, writers.split_off_mut(..leaves.len()).unwrap_or_default(), leaves));
        }
        let figures = parallel::map(work, threads, |(column, writers, leaves)| {
            leaves.iter().zip(writers).try_for_each(|(leaf, writer)| writer.write(leaf)).map(|()| measure(column))
        })?;
        self.tally.add_measured(batch, figures);
        self.rows_in_group += batch.num_rows();
        self.decoded_bytes_in_group += weight::of(batch);
        if self.rows_in_group >= ROW_GROUP_ROWS
            || self.decoded_bytes_in_group >= ROW_GROUP_DECODED_BYTES
            || self.memory_size() >= ROW_GROUP_BYTES
        {
            self.end_row_group()
        } else {
            Ok(())
        }
    }

    fn memory_size(&self) -> usize {
        self.columns.iter().map(ArrowColumnWriter::memory_size).sum()
    }

    fn expected_size(&self) -> u64 {
        (self.file.bytes_written()
            + self.columns.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>()) as u64
    }

    fn end_row_group(&mut self) -> Result<(), ParquetError> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let threads = self.threads_for(self.rows_in_group);
        let chunks = parallel::map(std::mem::take(&mut self.columns), threads, |writer| {
            let mut chunk = writer.close()?;
            drop_needless_indexes(chunk.close_mut());
            drop_bounds_if_nan(&mut chunk.close_mut().metadata).map(|()| chunk)
        })?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        (self.rows_in_group, self.decoded_bytes_in_group) = (0, 0);
        group.close().map(drop)
    }

    fn copy_row_group(&mut self, chunks: Vec<(Bytes, ColumnCloseResult)>) -> Result<(), ParquetError> {
        self.end_row_group()?;
        let mut group = self.file.next_row_group()?;
        for (bytes, mut chunk) in chunks {
            // Its offsets are to count from the start of its bytes.
            let (data, dictionary) = (
                chunk.metadata.data_page_offset(),
                chunk.metadata.dictionary_page_offset().filter(|offset| *offset > 0),
            );
            let start = dictionary.unwrap_or(data);
            let rebased = chunk.metadata.into_builder().set_dictionary_page_offset(dictionary.map(|_| 0));
            chunk.metadata = rebased.set_data_page_offset(data.saturating_sub(start)).build()?;
            chunk
                .offset_index
                .iter_mut()
                .flat_map(|index| &mut index.page_locations)
                .for_each(|page| page.offset -= start);
            drop_bounds_if_nan(&mut chunk.metadata)?;
            group.append_column(&bytes, chunk)?;
        }
        group.close().map(drop)
    }

    fn close(mut self) -> Result<(u64, Checksum, Tally), ParquetError> {
        self.end_row_group()?;
        self.file.flush()?;
        let hashes = self.file.inner_mut().end_data();
        self.file.write_all(&hashes)?;
        let leaf_columns = self.file.finish()?.file_metadata().schema_descr().num_columns();
        let checksum = self.file.inner_mut().finish(leaf_columns)?;
        Ok((self.file.bytes_written() as u64, checksum, self.tally))
    }
}

/// Parquet's bounds leave NaN out, so a reader's filter would skip a chunk that has a match.
fn drop_bounds_if_nan(chunk: &mut ColumnChunkMetaData) -> Result<(), ParquetError> {
    if chunk.statistics().and_then(|statistics| statistics.nan_count_opt()).is_some_and(|count| count > 0) {
        *chunk = chunk.clone().into_builder().clear_statistics().build()?;
    }
    Ok(())
}
