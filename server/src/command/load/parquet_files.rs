//! The rows of the Parquet files that a command is given.

use std::path::PathBuf;

use txnstore::arrow_array::RecordBatch;
use txnstore::arrow_schema::SchemaRef;
use txnstore::{Error, LooseFile, Result};

use super::source::Source;

/// A file whose footer has been read. It is opened again for its rows, since there may be thousands.
pub struct ParquetFile {
    /// For messages.
    name: String,
    path: PathBuf,
    pub schema: SchemaRef,
    pub rows: u64,
}

impl ParquetFile {
    pub fn inspect(source: &Source) -> Result<Self> {
        let (name, path) = (source.name.clone(), source.whole()?.to_owned());
        let file = LooseFile::open(&path).map_err(|cause| unreadable(&name, &path, cause))?;
        Ok(Self { schema: file.schema(), rows: file.rows(), name, path })
    }

    pub fn verify(&self) -> Result<()> {
        LooseFile::open(&self.path).and_then(|file| file.verify()).map_err(|cause| self.unreadable(cause))
    }

    pub fn batches(&self) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let batches =
            LooseFile::open(&self.path).and_then(LooseFile::batches).map_err(|cause| self.unreadable(cause))?;
        Ok(batches.map(|batch| batch.map_err(|cause| self.unreadable(cause))))
    }

    fn unreadable(&self, cause: Error) -> Error {
        unreadable(&self.name, &self.path, cause)
    }
}

/// A bad file here is bad input, not damage to the store.
fn unreadable(name: &str, path: &std::path::Path, cause: Error) -> Error {
    if txnstore::interrupt::is_interruption(&cause) {
        return cause;
    }
    let advice =
        if path.extension().is_some_and(|ending| ending == "parquet") { "" } else { " (--format names another)" };
    // The reader's own errors begin by naming the file.
    let (path, cause) = (path.display(), cause.to_string());
    let cause = cause.replacen(&format!("the data file {path}"), "it", 1).replacen(&format!("{path}: "), "", 1);
    Error::invalid(format!("cannot read {name} as a Parquet file{advice}: {cause}")).with("file", name)
}
