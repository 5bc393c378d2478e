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
    path: PathBuf,
    pub schema: SchemaRef,
    pub rows: u64,
}

impl Input {
    pub fn inspect(path: PathBuf) -> Result<Self> {
        let reader = open(&path)?;
        let rows = reader.metadata().file_metadata().num_rows().try_into().unwrap_or_default();
        Ok(Self { schema: reader.schema().clone(), rows, path })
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

/// One stream for each run of files with the same columns, so that small files make few large ones.
pub fn streams<'a>(inputs: &'a [Input], bar: &'a ProgressBar) -> impl Iterator<Item = (&'a Path, Data<'a>)> {
    inputs.chunk_by(|one, next| one.schema.fields() == next.schema.fields()).map(|run| {
        let batches = run.iter().flat_map(Input::batches).map(|batch| {
            batch
                .inspect(|batch| bar.inc(batch.num_rows() as u64))
                .map_err(|error| ArrowError::ExternalError(error.into()))
        });
        (run[0].path.as_path(), Data::stream(RecordBatchIterator::new(batches, run[0].schema.clone())))
    })
}

fn open(path: &Path) -> Result<Reader<File>> {
    let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
    Reader::try_new(file).map_err(|cause| unreadable(path, cause))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read {} as a Parquet file: {cause}", path.display()))
        .with("file", path.to_string_lossy())
}
