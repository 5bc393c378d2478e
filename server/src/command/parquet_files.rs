//! The rows of the Parquet files that a command is given.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use txnstore::arrow_array::{RecordBatch, RecordBatchIterator};
use txnstore::arrow_schema::{ArrowError, SchemaRef};
use txnstore::{Data, Error, LooseFile, Result};

/// A file whose footer has been read. It is opened again for its rows, since there may be thousands.
pub struct Input {
    pub path: PathBuf,
    pub schema: SchemaRef,
    pub rows: u64,
}

impl Input {
    pub fn inspect(path: PathBuf) -> Result<Self> {
        let file = LooseFile::open(&path).map_err(|cause| unreadable(&path, cause))?;
        Ok(Self { schema: file.schema(), rows: file.rows(), path })
    }

    pub fn verify(&self) -> Result<()> {
        LooseFile::open(&self.path).and_then(|file| file.verify()).map_err(|cause| unreadable(&self.path, cause))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.schema.fields() == other.schema.fields()
    }

    fn batches(&self) -> Box<dyn Iterator<Item = Result<RecordBatch>> + '_> {
        match LooseFile::open(&self.path).and_then(LooseFile::batches) {
            Ok(batches) => Box::new(batches.map(|batch| batch.map_err(|cause| unreadable(&self.path, cause)))),
            Err(cause) => Box::new(std::iter::once(Err(unreadable(&self.path, cause)))),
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

/// A bad file here is bad input, not damage to the store.
fn unreadable(path: &Path, cause: Error) -> Error {
    if txnstore::interrupt::is_interruption(&cause) {
        return cause;
    }
    // The reader's own errors begin by naming the file.
    let (name, cause) = (path.display(), cause.to_string());
    let cause = cause.replacen(&format!("the data file {name}"), "it", 1).replacen(&format!("{name}: "), "", 1);
    Error::invalid(format!("cannot read {name} as a Parquet file: {cause}")).with("file", path.to_string_lossy())
}
