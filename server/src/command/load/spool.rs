//! The rows that were parsed while their types were being chosen, kept so that they need not be parsed again.

use std::io::{BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use tempfile::SpooledTempFile;
use txnstore::arrow_array::cast::AsArray;
use txnstore::arrow_array::types::UInt64Type;
use txnstore::arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use txnstore::arrow_schema::ArrowError;
use txnstore::{Error, ErrorKind, Result};

/// Beyond this it is a temporary file.
const MEMORY_BYTES: usize = 1 << 20;

/// The temporary directory is often small, or in memory.
const MOST_BYTES: u64 = 1 << 30;

/// The columns of some rows of a file, each chunk with types of its own.
pub struct Piece {
    pub columns: Vec<ArrayRef>,
    pub lines: Vec<u64>,
}

/// Where one piece is.
#[derive(Clone, Copy)]
pub struct Kept(u64);

pub struct Spool {
    file: SpooledTempFile,
    is_full: bool,
}

impl Spool {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(MEMORY_BYTES), is_full: false }
    }

    /// None if there is no room, and the text must be parsed again. Nothing is kept after the first [`Self::read`].
    pub fn keep(&mut self, piece: Piece) -> Option<Kept> {
        let start = self.file.stream_position().ok().filter(|start| *start < MOST_BYTES && !self.is_full)?;
        self.is_full = self.write(piece).is_err();
        (!self.is_full).then_some(Kept(start))
    }

    fn write(&mut self, Piece { mut columns, lines }: Piece) -> Result<(), ArrowError> {
        columns.push(Arc::new(UInt64Array::from(lines)));
        let batch = RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?;
        let mut writer = StreamWriter::try_new(BufWriter::new(&mut self.file), batch.schema_ref())?;
        writer.write(&batch)?;
        Ok(writer.into_inner()?.flush()?)
    }

    pub fn read(&mut self, Kept(start): Kept) -> Result<Piece> {
        self.is_full = true;
        let mut read = || {
            self.file.seek(std::io::SeekFrom::Start(start))?;
            let batch = StreamReader::try_new(BufReader::new(&mut self.file), None)?.next();
            batch.unwrap_or_else(|| Err(ArrowError::IpcError("it is cut short".into())))
        };
        let failed =
            |cause: ArrowError| Error::new(ErrorKind::Internal, format!("cannot read a temporary file: {cause}"));
        let mut columns = read().map_err(failed)?.columns().to_vec();
        let lines = columns.pop().map(|lines| lines.as_primitive::<UInt64Type>().values().to_vec());
        Ok(Piece { columns, lines: lines.unwrap_or_default() })
    }
}
