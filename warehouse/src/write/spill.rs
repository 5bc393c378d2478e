//! Batches set aside on disk, for the partitions that have no open file.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, Schema};
use txnstore_core::{Error, Result};

use crate::columns::unexpected;
use crate::files::failed;

/// The file has no name, so nothing is left of it if the process dies.
pub(super) struct Spill {
    writer: FileWriter<BufWriter<File>>,
    count: usize,
    directory: PathBuf,
}

pub(super) struct Spilled(FileReader<BufReader<File>>, PathBuf);

fn failure(directory: &Path) -> impl Fn(ArrowError) -> Error {
    move |cause| match cause {
        ArrowError::IoError(_, cause) => failed("use a temporary file in", directory)(cause),
        cause => unexpected(cause),
    }
}

impl Spill {
    pub fn new(directory: &Path, schema: &Schema) -> Result<Self> {
        let file = tempfile::tempfile_in(directory).map_err(ArrowError::from);
        let writer = file.and_then(|file| FileWriter::try_new_buffered(file, schema)).map_err(failure(directory))?;
        Ok(Self { writer, count: 0, directory: directory.to_owned() })
    }

    /// Gives the number to read it back by.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<usize> {
        self.writer.write(batch).map_err(failure(&self.directory))?;
        self.count += 1;
        Ok(self.count - 1)
    }

    pub fn finish(self) -> Result<Spilled> {
        let file = self
            .writer
            .into_inner()
            .and_then(|buffered| Ok(buffered.into_inner().map_err(|cause| cause.into_error())?));
        let reader =
            file.and_then(|file| FileReader::try_new_buffered(file, None)).map_err(failure(&self.directory))?;
        Ok(Spilled(reader, self.directory))
    }
}

impl Spilled {
    pub fn read(&mut self, number: usize) -> Result<RecordBatch> {
        let missing = || Err(ArrowError::IpcError(format!("batch {number} is missing")));
        self.0.set_index(number).and_then(|()| self.0.next().unwrap_or_else(missing)).map_err(failure(&self.1))
    }
}
