//! Batches set aside in a draft, when memory has no room for them.

use std::io::{BufWriter, Cursor, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema};
use bytes::Bytes;
use txnstore_core::Result;

use crate::columns::unexpected;
use crate::files::{Drafts, Part, Source, Volume, failed};

/// The file holds the batches of an Arrow stream, whose schema stays in the decoder.
pub(crate) struct Spill {
    encoder: StreamWriter<Vec<u8>>,
    decoder: StreamReader<Cursor<Bytes>>,
    volume: Arc<dyn Volume>,
    path: PathBuf,
    file: BufWriter<Box<dyn Write + Send>>,
    size: u64,
}

pub(crate) struct Spilled(StreamReader<Cursor<Bytes>>, Box<dyn Source>);

impl Spill {
    pub fn new(drafts: &mut Drafts, schema: &Schema) -> Result<Self> {
        let mut encoder = StreamWriter::try_new(Vec::new(), schema).map_err(unexpected)?;
        let header = Cursor::new(std::mem::take(encoder.get_mut()).into());
        let decoder = StreamReader::try_new(header, None).map_err(unexpected)?;
        let path = drafts.new_directory()?.join("spill");
        let file = BufWriter::new(drafts.volume.create_file(&path).map_err(failed("create", &path))?);
        Ok(Self { encoder, decoder, volume: drafts.volume.clone(), path, file, size: 0 })
    }

    /// Gives the place to read it back from.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<Range<u64>> {
        self.encoder.write(batch).map_err(unexpected)?;
        let bytes = std::mem::take(self.encoder.get_mut());
        self.append(bytes)
    }

    /// For a batch whose types, or whose fields' metadata, may be its own.
    pub fn write_with_schema(&mut self, batch: &RecordBatch) -> Result<Range<u64>> {
        let mut encoder = StreamWriter::try_new(Vec::new(), batch.schema_ref()).map_err(unexpected)?;
        encoder.write(batch).map_err(unexpected)?;
        self.append(std::mem::take(encoder.get_mut()))
    }

    fn append(&mut self, bytes: Vec<u8>) -> Result<Range<u64>> {
        let start = self.size;
        self.file.write_all(&bytes).map_err(failed("write", &self.path))?;
        self.size += bytes.len() as u64;
        Ok(start..self.size)
    }

    pub fn finish(self) -> Result<Spilled> {
        drop(self.file.into_inner().map_err(|cause| failed("write", &self.path)(cause.into_error()))?);
        Ok(Spilled(self.decoder, self.volume.open_draft(&self.path)?))
    }
}

impl Spilled {
    pub fn read(&mut self, place: Range<u64>) -> Result<RecordBatch> {
        *self.0.get_mut() = Cursor::new(self.1.read(Part::Range(place))?.1);
        next_batch(&mut self.0)
    }

    pub fn read_with_schema(&self, place: Range<u64>) -> Result<RecordBatch> {
        let bytes = Cursor::new(self.1.read(Part::Range(place))?.1);
        next_batch(&mut StreamReader::try_new(bytes, None).map_err(unexpected)?)
    }
}

fn next_batch(stream: &mut StreamReader<Cursor<Bytes>>) -> Result<RecordBatch> {
    stream.next().unwrap_or_else(|| Err(ArrowError::IpcError("a batch is missing".into()))).map_err(unexpected)
}
