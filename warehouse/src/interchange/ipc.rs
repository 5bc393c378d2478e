//! Arrow IPC, in and out. It is decoded from the bytes at hand, never by the lengths that it
//! claims, so that damaged input cannot ask for more memory than there is.

use std::iter;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, StreamDecoder, read_footer_length};
use arrow_ipc::writer::StreamWriter;
use arrow_ipc::{Block, convert, root_as_footer};
use arrow_schema::{ArrowError, SchemaRef};
use txnstore_core::{Error, ErrorKind, Result, interrupt, without_panic};

use super::Stream;
use crate::Batches;

const FILE_MAGIC: &[u8] = b"ARROW1";
/// A file ends with its footer's length and the magic.
const TRAILER_BYTES: usize = 10;

pub fn read<'a>(mut chunks: impl Iterator<Item = Result<Vec<u8>>> + 'a) -> Result<Stream<'a>> {
    let mut start = Vec::new();
    while start.len() < FILE_MAGIC.len() || start.starts_with(FILE_MAGIC) {
        let Some(chunk) = chunks.next() else { break };
        start.extend(chunk?);
    }
    if start.starts_with(FILE_MAGIC) {
        let (schema, batches) = decoding(|| read_file(&start.into()))?;
        return Ok((schema, Box::new(batches.into_iter().map(Ok))));
    }
    let mut stream = Decoding { decoder: StreamDecoder::new(), buffer: start.into(), chunks };
    let first = stream.next()?;
    let schema = stream.decoder.schema().ok_or_else(|| malformed("it has no schema"))?;
    Ok((schema, Box::new(first.map(Ok).into_iter().chain(iter::from_fn(move || stream.next().transpose())))))
}

struct Decoding<I> {
    decoder: StreamDecoder,
    buffer: Buffer,
    chunks: I,
}

impl<I: Iterator<Item = Result<Vec<u8>>>> Decoding<I> {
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

fn read_file(file: &Buffer) -> Result<(SchemaRef, Vec<RecordBatch>), ArrowError> {
    let cut_short = || ArrowError::IpcError("the file is cut short".into());
    let (rest, trailer) = file.split_last_chunk::<TRAILER_BYTES>().ok_or_else(cut_short)?;
    let footer = &rest[rest.len().checked_sub(read_footer_length(*trailer)?).ok_or_else(cut_short)?..];
    let footer = root_as_footer(footer).map_err(|cause| ArrowError::IpcError(cause.to_string()))?;
    let schema = Arc::new(convert::try_fb_to_schema(footer.schema().ok_or_else(cut_short)?)?);
    let bytes_of = |block: &Block| {
        let start = usize::try_from(block.offset()).ok()?;
        let length = usize::try_from(block.bodyLength().checked_add(block.metaDataLength().into())?).ok()?;
        (start.checked_add(length)? <= file.len()).then(|| file.slice_with_length(start, length))
    };
    let (mut decoder, mut batches) = (FileDecoder::new(schema.clone(), footer.version()), Vec::new());
    for block in footer.dictionaries().iter().flatten() {
        decoder.read_dictionary(block, &bytes_of(block).ok_or_else(cut_short)?)?;
    }
    for block in footer.recordBatches().iter().flatten() {
        batches.extend(decoder.read_record_batch(block, &bytes_of(block).ok_or_else(cut_short)?)?);
    }
    Ok((schema, batches))
}

/// The decoders panic on some kinds of damage.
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
