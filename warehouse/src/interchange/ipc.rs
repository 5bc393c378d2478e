//! Arrow IPC, in and out. It is decoded from the bytes at hand, never by the lengths that it
//! claims, so that damaged input cannot ask for more memory than there is. What the decoders
//! would panic on is refused before they see it, since a panic ends a WASI instance for good.

use std::iter;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, StreamDecoder, read_footer_length};
use arrow_ipc::writer::StreamWriter;
use arrow_ipc::{Block, convert, root_as_footer};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use txnstore_core::{Error, ErrorKind, Result, interrupt, without_panic};

use super::Stream;
use crate::Batches;
use crate::columns::about_column;
use crate::columns::types::from_type;

const FILE_MAGIC: &[u8] = b"ARROW1";
/// A file ends with its footer's length and the magic.
const TRAILER_BYTES: usize = 10;
/// A message begins with a marker and its length.
const PREFIX_BYTES: usize = 8;

pub fn read<'a>(mut chunks: impl Iterator<Item = Result<Vec<u8>>> + 'a) -> Result<Stream<'a>> {
    let mut start = Vec::new();
    while start.len() < FILE_MAGIC.len() || start.starts_with(FILE_MAGIC) {
        let Some(chunk) = chunks.next() else { break };
        start.extend(chunk?);
    }
    if start.starts_with(FILE_MAGIC) {
        let (schema, batches) = read_file(&start.into())?;
        return Ok((schema, Box::new(batches.into_iter().map(Ok))));
    }
    let mut stream = Decoding { decoder: StreamDecoder::new(), buffer: start.into(), chunks };
    let schema = stream.schema()?;
    check_types(&schema)?;
    let first = stream.next()?;
    Ok((schema, Box::new(first.map(Ok).into_iter().chain(iter::from_fn(move || stream.next().transpose())))))
}

struct Decoding<I> {
    decoder: StreamDecoder,
    buffer: Buffer,
    chunks: I,
}

impl<I: Iterator<Item = Result<Vec<u8>>>> Decoding<I> {
    /// The decoder is given a byte at a time, or it would go on to the first batch.
    fn schema(&mut self) -> Result<SchemaRef> {
        loop {
            if let Some(schema) = self.decoder.schema() {
                return Ok(schema);
            }
            if !self.buffer.is_empty() {
                decoding(|| self.decoder.decode(&mut self.buffer.slice_with_length(0, 1)))?;
                self.buffer.advance(1);
            } else if let Some(chunk) = self.chunks.next() {
                self.buffer = chunk?.into();
            } else {
                decoding(|| self.decoder.finish())?;
                return Err(malformed("it has no schema"));
            }
        }
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = decoding(|| self.decoder.decode(&mut self.buffer))? {
                return Ok(Some(batch));
            }
            match self.chunks.next() {
                Some(chunk) => self.buffer = chunk?.into(),
                None => return decoding(|| self.decoder.finish()).map(|()| None),
            }
        }
    }
}

fn read_file(file: &Buffer) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let cut_short = || malformed("the file is cut short");
    let (rest, trailer) = file.split_last_chunk::<TRAILER_BYTES>().ok_or_else(cut_short)?;
    let footer_bytes = read_footer_length(*trailer).map_err(malformed)?;
    let footer = &rest[rest.len().checked_sub(footer_bytes).ok_or_else(cut_short)?..];
    let footer = root_as_footer(footer).map_err(malformed)?;
    let schema = footer.schema().ok_or_else(cut_short)?;
    let schema = Arc::new(decoding(|| convert::try_fb_to_schema(schema))?);
    check_types(&schema)?;
    let bytes_of = |block: &Block| {
        let start = usize::try_from(block.offset()).ok()?;
        let metadata = usize::try_from(block.metaDataLength()).ok().filter(|length| *length >= PREFIX_BYTES)?;
        let length = usize::try_from(block.bodyLength()).ok()?.checked_add(metadata)?;
        (start.checked_add(length)? <= file.len()).then(|| file.slice_with_length(start, length))
    };
    let (mut decoder, mut batches) = (FileDecoder::new(schema.clone(), footer.version()), Vec::new());
    for block in footer.dictionaries().iter().flatten() {
        let bytes = bytes_of(block).ok_or_else(cut_short)?;
        decoding(|| decoder.read_dictionary(block, &bytes))?;
    }
    for block in footer.recordBatches().iter().flatten() {
        let bytes = bytes_of(block).ok_or_else(cut_short)?;
        batches.extend(decoding(|| decoder.read_record_batch(block, &bytes))?);
    }
    Ok((schema, batches))
}

/// The decoders panic on a union whose offsets are not aligned, and no table takes a union anyway.
fn check_types(schema: &Schema) -> Result<()> {
    for field in schema.fields() {
        from_type(field.data_type(), 0).map_err(about_column(field.name()))?;
    }
    Ok(())
}

/// In case the decoders panic on a kind of damage that is not foreseen here.
fn decoding<T>(decode: impl FnOnce() -> Result<T, ArrowError>) -> Result<T> {
    let decoded = without_panic(ErrorKind::InvalidArgument, || Ok(decode()));
    decoded.map_err(|_| malformed("it is damaged"))?.map_err(malformed)
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("data: the bytes are not uncompressed Arrow IPC: {cause}"))
}

/// One reading of a scan as an IPC stream.
pub struct Encoder {
    batches: Batches,
    /// `None` once the stream's end has been given.
    writer: Option<StreamWriter<Vec<u8>>>,
}

impl Encoder {
    pub fn new(batches: Batches) -> Result<Self> {
        let writer = StreamWriter::try_new(Vec::new(), &batches.schema()).map_err(unencodable)?;
        Ok(Self { batches, writer: Some(writer) })
    }

    /// The next `at_least` bytes or so, and after the end none.
    pub fn next(&mut self, at_least: usize) -> Result<Vec<u8>> {
        while let Some(writer) = &mut self.writer {
            interrupt::check()?;
            if writer.get_ref().len() >= at_least {
                return Ok(std::mem::take(writer.get_mut()));
            }
            let Some(batch) = self.batches.next_batch()? else { break };
            writer.write(&batch).map_err(unencodable)?;
        }
        self.writer.take().map_or(Ok(Vec::new()), StreamWriter::into_inner).map_err(unencodable)
    }
}

fn unencodable(cause: ArrowError) -> Error {
    Error::new(ErrorKind::Internal, format!("cannot write Arrow IPC: {cause}"))
}
