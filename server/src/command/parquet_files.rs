//! The rows of the Parquet files that a command is given.

use std::fs::File;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as Reader;
use txnstore::arrow_array::{RecordBatch, RecordBatchIterator};
use txnstore::arrow_schema::{ArrowError, SchemaRef};
use txnstore::{Data, Error, Result};

const BATCH_ROWS: usize = 8192;

/// A file whose footer has been read. It is opened again for its rows, since there may be thousands.
pub struct Input {
    pub path: PathBuf,
    pub schema: SchemaRef,
    pub rows: u64,
}

impl Input {
    pub fn inspect(path: PathBuf) -> Result<Self> {
        let reader = open(&path)?;
        let rows = reader.metadata().file_metadata().num_rows().try_into().unwrap_or_default();
        Ok(Self { schema: reader.schema().clone(), rows, path })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.schema.fields() == other.schema.fields()
    }

    fn batches(&self) -> Box<dyn Iterator<Item = Result<RecordBatch>> + '_> {
        let reader = open(&self.path).and_then(|reader| {
            reader.with_batch_size(BATCH_ROWS).build().map_err(|cause| unreadable(&self.path, cause))
        });
        match reader {
            Ok(batches) => Box::new(batches.map(|batch| batch.map_err(|cause| unreadable(&self.path, cause)))),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }
}

/// The rows of files that are alike, of which there must be at least one.
pub fn stream<'a>(inputs: &'a [Input], bar: &'a ProgressBar) -> Data<'a> {
    let batches = inputs.iter().flat_map(Input::batches).map(|batch| {
        let batch = batch.map_err(|error| ArrowError::ExternalError(error.into()))?;
        bar.inc(batch.num_rows() as u64);
        Ok(batch)
    });
    Data::stream(RecordBatchIterator::new(batches, inputs[0].schema.clone()))
}

fn open(path: &Path) -> Result<Reader<File>> {
    let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    Reader::try_new(file).map_err(|cause| unreadable(path, cause))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read {} as a Parquet file: {cause}", path.display()))
        .with("file", path.to_string_lossy())
}
