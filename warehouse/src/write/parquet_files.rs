//! Writing the Parquet files of one directory, and taking their figures on the way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use txnstore_core::operations::DataFile;
use txnstore_core::{Error, ErrorKind, Result};

use super::column_orders::Sink;
use crate::columns::figures::{Tally, measure};
use crate::columns::weight;
use crate::files::{Volume, failed};
use crate::parallel;
use crate::read::file::ParquetFile;

/// An edit encodes a whole row group again, and a look-up decodes one. Fewer rows would make files larger and scans slower.
const ROW_GROUP_ROWS: usize = 1 << 16;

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
    schema: SchemaRef,
    target_file_size: u64,
    open: Option<FileWriter>,
    files: Vec<DataFile>,
}

impl DirectoryWriter {
    pub fn new(volume: &Arc<dyn Volume>, directory: PathBuf, schema: SchemaRef, target_file_size: u64) -> Self {
        Self {
            volume: volume.clone(),
            directory,
            stem: "part".into(),
            schema,
            target_file_size,
            open: None,
            files: Vec::new(),
        }
    }

    /// For one of several writers that share a directory.
    pub fn numbered(self, number: usize) -> Self {
        Self { stem: format!("part-{number:05}"), ..self }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        self.on_open_file(|file| file.write(batch))?;
        if self.open.as_ref().is_some_and(|file| file.expected_size() >= self.target_file_size) {
            self.end_file()
        } else {
            Ok(())
        }
    }

    /// Whether [`Self::copy_row_group`] can take those of this file.
    pub fn can_copy_from(&self, file: &ParquetFile) -> bool {
        let (stored, own) =
            (file.footer().file_metadata().schema_descr(), ArrowSchemaConverter::new().convert(&self.schema));
        file.is_written_as_ours()
            && file.schema().fields() == self.schema.fields()
            && own.is_ok_and(|own| own.columns() == stored.columns())
    }

    /// Adds a row group as its bytes. Its rows are in none of the file's figures, which its caller must see to.
    pub fn copy_row_group(&mut self, from: &ParquetFile, group: usize) -> Result<()> {
        let chunks = from.chunks_of(group)?;
        self.on_open_file(|file| file.copy_row_group(from.footer().row_group(group), chunks))
    }

    fn on_open_file(&mut self, work: impl FnOnce(&mut FileWriter) -> Result<(), ParquetError>) -> Result<()> {
        let volume = self.volume.clone();
        self.on_file(|open, path, schema| {
            let file = open.take().map_or_else(|| FileWriter::create(&volume, path, schema), Ok)?;
            work(open.insert(file))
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
        if let Some((size, tally)) = self.on_file(|open, _, _| open.take().map(FileWriter::close).transpose())? {
            self.files.push(DataFile {
                name: self.file_name(),
                size,
                row_count: Some(tally.rows),
                columns: tally.columns,
                all_columns: true,
                ..Default::default()
            });
        }
        Ok(())
    }

    fn on_file<T>(
        &mut self,
        work: impl FnOnce(&mut Option<FileWriter>, &Path, &SchemaRef) -> Result<T, ParquetError>,
    ) -> Result<T> {
        let path = self.directory.join(self.file_name());
        work(&mut self.open, &path, &self.schema).map_err(|cause| match io_cause(cause) {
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
    fn create(volume: &Arc<dyn Volume>, path: &Path, schema: &SchemaRef) -> Result<Self, ParquetError> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build();
        let file = Sink::new(volume.create_file(path)?);
        let (file, factory) = ArrowWriter::try_new(file, schema.clone(), Some(properties))?.into_serialized_writer()?;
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
            drop_bounds_if_nan(&mut chunk.close_mut().metadata).map(|()| chunk)
        })?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        (self.rows_in_group, self.decoded_bytes_in_group) = (0, 0);
        group.close().map(drop)
    }

    fn copy_row_group(&mut self, from: &RowGroupMetaData, chunks: Vec<Bytes>) -> Result<(), ParquetError> {
        self.end_row_group()?;
        let mut group = self.file.next_row_group()?;
        for (stored, bytes) in from.columns().iter().zip(chunks) {
            let dictionary = stored.dictionary_page_offset().filter(|offset| *offset > 0);
            let data = dictionary.map_or(0, |start| stored.data_page_offset().saturating_sub(start));
            let mut metadata = stored
                .clone()
                .into_builder()
                .set_dictionary_page_offset(dictionary.map(|_| 0))
                .set_data_page_offset(data)
                .build()?;
            drop_bounds_if_nan(&mut metadata)?;
            let (bytes_written, rows_written) = (bytes.len() as u64, from.num_rows() as u64);
            group.append_column(
                &bytes,
                ColumnCloseResult {
                    bytes_written,
                    rows_written,
                    metadata,
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                },
            )?;
        }
        group.close().map(drop)
    }

    fn close(mut self) -> Result<(u64, Tally), ParquetError> {
        self.end_row_group()?;
        self.file.inner_mut().begin_footer();
        let leaf_columns = self.file.finish()?.file_metadata().schema_descr().num_columns();
        self.file.inner_mut().finish(leaf_columns)?;
        Ok((self.file.bytes_written() as u64, self.tally))
    }
}

/// Parquet's bounds leave NaN out, so a reader's filter would skip a chunk that has a match.
fn drop_bounds_if_nan(chunk: &mut ColumnChunkMetaData) -> Result<(), ParquetError> {
    if chunk.statistics().and_then(|statistics| statistics.nan_count_opt()).is_some_and(|count| count > 0) {
        *chunk = chunk.clone().into_builder().clear_statistics().build()?;
    }
    Ok(())
}
