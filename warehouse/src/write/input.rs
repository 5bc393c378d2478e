//! The rows that a write is given.

use std::fmt::Display;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader, UInt32Array};
use arrow_schema::{ArrowError, Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use txnstore_core::{Error, ErrorKind, Result, interrupt};

use crate::columns::{unexpected, weight};

/// A batch is taken in pieces of at most this size, so that a large one is never copied whole.
const CHUNK_BYTES: usize = 8 << 20;
const CHUNK_ROWS: usize = 1 << 16;

/// How much of a write's data is held in memory. Less in WASM, whose memory never shrinks again.
pub(crate) const HELD_BYTES: usize = if cfg!(test) {
    16 << 10
} else if cfg!(target_family = "wasm") {
    16 << 20
} else {
    64 << 20
};

/// What an array takes beside its values.
const BYTES_PER_ARRAY: usize = 128;

/// Rows to write: one batch, or a stream of them that is read once.
pub struct Data<'a> {
    schema: SchemaRef,
    batches: Box<dyn RecordBatchReader + 'a>,
}

impl<'a> Data<'a> {
    /// The rows of any Arrow stream.
    pub fn stream(batches: impl RecordBatchReader + 'a) -> Self {
        Self { schema: batches.schema(), batches: Box::new(batches) }
    }

    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// `take` is also given the number of the chunk's first row.
    pub(crate) fn for_each_chunk(self, mut take: impl FnMut(RecordBatch, u64) -> Result<()>) -> Result<()> {
        let mut first_row = 0;
        for batch in self.batches {
            let batch = batch.map_err(stream_failure)?;
            let names = |schema: &Schema| schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
            if batch.schema_ref() != &self.schema && names(batch.schema_ref()) != names(&self.schema) {
                return Err(Error::invalid("a batch has other columns than its stream"));
            }
            // A slice keeps its offsets, which may then be too large for the normal form.
            let is_huge = batch.columns().iter().any(|column| {
                !column.data_type().is_primitive() && column.get_buffer_memory_size() > i32::MAX as usize
            });
            for start in (0..batch.num_rows()).step_by(CHUNK_ROWS) {
                let rows = batch.slice(start, CHUNK_ROWS.min(batch.num_rows() - start));
                for chunk in weight::cut(&rows, CHUNK_BYTES) {
                    interrupt::check()?;
                    take(if is_huge { copied(&chunk)? } else { chunk.clone() }, first_row)?;
                    first_row += chunk.num_rows() as u64;
                }
            }
        }
        Ok(())
    }
}

fn copied(batch: &RecordBatch) -> Result<RecordBatch> {
    take_record_batch(batch, &UInt32Array::from_iter_values(0..batch.num_rows() as u32)).map_err(unexpected)
}

fn stream_failure(cause: ArrowError) -> Error {
    let failed = |cause: &dyn Display| Error::invalid(format!("the data's stream failed: {cause}"));
    let error = match cause {
        ArrowError::ExternalError(cause) => match cause.downcast_ref::<Error>() {
            // A bad value or file, which is named already.
            Some(error) if error.kind() == ErrorKind::InvalidArgument => error.clone(),
            _ => failed(&cause),
        },
        cause => failed(&cause),
    };
    error.with("stream_failed", true)
}

impl From<RecordBatch> for Data<'_> {
    fn from(batch: RecordBatch) -> Self {
        let schema = batch.schema();
        Self::stream(RecordBatchIterator::new([Ok(batch)], schema))
    }
}

/// Batches that wait to be handled as one.
pub(crate) struct Gathered {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl Gathered {
    pub fn new(schema: &SchemaRef) -> Self {
        Self { schema: schema.clone(), batches: Vec::new(), bytes: 0 }
    }

    /// Gives the bytes that are now waiting.
    pub fn push(&mut self, batch: RecordBatch) -> usize {
        self.bytes += weight::of(&batch) + batch.num_columns() * BYTES_PER_ARRAY;
        self.batches.push(batch);
        self.bytes
    }

    pub fn take(&mut self) -> Result<RecordBatch> {
        self.bytes = 0;
        concat_batches(&self.schema, &std::mem::take(&mut self.batches)).map_err(unexpected)
    }
}
