//! Some of a table's files, chosen by an engine from their [`FileFacts`](super::file_facts::FileFacts).

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::operations::{FileState, TableInfo};
use txnstore_core::{Result, interrupt};

use super::file::{ParquetFile, Recorded, key_values};
use super::file_facts;
use super::irregular::{Doubts, irregular_columns};
use super::matching::{Batches, TableFile};
use super::scan::select;
use crate::columns::types::to_arrow_schema;
use crate::files::{Files, machine};
use crate::filter::{Filter, Predicate};
use crate::{Snapshot, Store, parallel};

/// Files are opened this many at a time, so that their round trips to a server or a bucket overlap.
const OPENED_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct ChosenFile {
    pub path: String,
    pub size: u64,
    pub rows: Option<u64>,
    pub partition: String,
    /// Whether only the rows that match the reader's filter count.
    pub is_partial: bool,
    /// By their places; by default all.
    pub row_groups: Option<Vec<usize>>,
    pub state: FileState,
    /// Whether it has no deleted rows and no earlier names of columns.
    pub is_plain: bool,
}

/// Reads a table's files as a scan does. It needs neither a snapshot nor the store's records.
#[derive(Clone)]
pub struct FileReader {
    files: Files,
    table: Arc<TableInfo>,
    predicate: Option<Arc<Predicate>>,
    /// A read-only opener's, which can tell why a file has gone.
    watched: Option<Snapshot>,
}

impl FileReader {
    /// Without a store it reaches only this machine's disk.
    pub fn new(table: TableInfo, store: Option<&Store>) -> Result<Self> {
        let files = match store {
            Some(store) => store.home(&table.location)?.files,
            None => Files::on(Arc::new(machine::OwnDisk)),
        };
        Ok(Self { files, table: Arc::new(table), predicate: None, watched: None })
    }

    /// For files of this snapshot, which it keeps only if the cleaner may pass it.
    pub fn of_snapshot(self, snapshot: &Snapshot) -> Self {
        let is_unrecorded = snapshot.txn_id_if_opened().is_some_and(|txn| txn.is_unrecorded());
        Self { watched: is_unrecorded.then(|| snapshot.clone()), ..self }
    }

    /// Whether the cleaner may take its files.
    pub fn is_watching(&self) -> bool {
        self.watched.is_some()
    }

    /// Fails if the cleaner has passed its snapshot.
    pub fn require_whole(&self) -> Result<()> {
        let open = self.watched.as_ref().filter(|snapshot| snapshot.require_open().is_ok());
        open.map_or(Ok(()), |snapshot| snapshot.require_whole(self.table.id))
    }

    /// With the filter, and the time, that the files' facts were taken for.
    pub fn filtered(self, filter: &Filter, now_ms: u64) -> Result<Self> {
        Ok(Self { predicate: Some(Arc::new(Predicate::new(filter, &self.table, now_ms)?)), ..self })
    }

    /// These columns of these files, in order. Nothing is opened until the first batch is asked for.
    pub fn read(&self, files: Vec<ChosenFile>, columns: &[String], batch_rows: NonZeroUsize) -> Result<ChosenBatches> {
        let schema = Arc::new(to_arrow_schema(&select(&self.table.schema, columns)?));
        Ok(ChosenBatches {
            reader: self.clone(),
            schema,
            batch_rows: batch_rows.get(),
            unopened: files.into(),
            opened: VecDeque::new(),
            rest: None,
        })
    }

    /// For each file, the columns that only this reader is sure to read as the table means them.
    /// A file that cannot be opened gives `None`, and its error is left for whoever reads it.
    pub fn irregular_columns(&self, files: &[ChosenFile]) -> Result<Vec<Option<Doubts>>> {
        parallel::map(files, parallel::cores(&*self.files.local), |file| {
            interrupt::check()?;
            Ok(self.open(file).ok().and_then(|file| irregular_columns(&file, &self.table)))
        })
    }

    /// What is certain about these columns in each row group of these files, as `FileFacts` has it for
    /// files. Each row begins with its file's `path` and its own place, `row_group`.
    pub fn row_group_facts(&self, files: &[ChosenFile], columns: &[String]) -> Result<RecordBatch> {
        let opened = parallel::map(files, OPENED_AT_ONCE, |file| interrupt::check().and_then(|()| self.open(file)))?;
        file_facts::of_row_groups(&opened, &self.table.schema, &select(&self.table.schema, columns)?)
    }

    fn open(&self, file: &ChosenFile) -> Result<ParquetFile> {
        let recorded = Recorded { size: file.size, rows: file.rows, state: &file.state };
        let whole = ParquetFile::of_table(&self.files, &file.path, &self.table, recorded)
            .or_else(|error| self.require_whole().and(Err(error)))?;
        match &file.row_groups {
            Some(row_groups) => whole.only(row_groups),
            None => Ok(whole),
        }
    }
}

/// One reading of some files. It must not be read on after an error.
pub struct ChosenBatches {
    reader: FileReader,
    schema: SchemaRef,
    batch_rows: usize,
    unopened: VecDeque<ChosenFile>,
    opened: VecDeque<Batches>,
    /// What is left of a batch that was longer than `batch_rows`.
    rest: Option<RecordBatch>,
}

impl ChosenBatches {
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.next_decoded()? else { return Ok(None) };
        if batch.num_rows() <= self.batch_rows {
            return Ok(Some(batch));
        }
        self.rest = Some(batch.slice(self.batch_rows, batch.num_rows() - self.batch_rows));
        Ok(Some(batch.slice(0, self.batch_rows)))
    }

    fn next_decoded(&mut self) -> Result<Option<RecordBatch>> {
        if self.rest.is_some() {
            return Ok(self.rest.take());
        }
        loop {
            while let Some(batches) = self.opened.front_mut() {
                if let Some(batch) = batches.next() {
                    return batch.map(Some).or_else(|error| self.reader.require_whole().and(Err(error)));
                }
                self.opened.pop_front();
            }
            if self.unopened.is_empty() {
                return Ok(None);
            }
            let files: Vec<_> = self.unopened.drain(..OPENED_AT_ONCE.min(self.unopened.len())).collect();
            let (reader, schema) = (&self.reader, &self.schema);
            let opened = parallel::map(&files, OPENED_AT_ONCE, |file| reader.open(file))?;
            for (file, opened) in files.iter().zip(opened) {
                let opened =
                    TableFile { file: opened, keys: key_values(&reader.table, &file.partition)?, record: None };
                self.opened
                    .push_back(opened.read(schema.clone(), reader.predicate.as_ref().filter(|_| file.is_partial))?);
            }
        }
    }
}
