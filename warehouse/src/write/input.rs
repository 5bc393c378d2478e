//! The rows that a write is given.

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use txnstore_core::{Error, Result};

use crate::columns::unexpected;

/// A batch is taken in pieces of about this size, so that a large one is never copied whole.
const CHUNK_BYTES: usize = 8 << 20;
const CHUNK_ROWS: usize = 1 << 16;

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

    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(super) fn for_each_chunk(self, mut take: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        for batch in self.batches {
            let batch = batch.map_err(|cause| {
                Error::invalid(format!("the data's stream failed: {cause}")).with("stream_failed", true)
            })?;
            let names = |schema: &Schema| schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
            if batch.schema_ref() != &self.schema && names(batch.schema_ref()) != names(&self.schema) {
                return Err(Error::invalid("a batch has other columns than its stream"));
            }
            let rows = batch.num_rows();
            let step = (CHUNK_BYTES / (size(&batch) / rows.max(1) + 1)).clamp(1, CHUNK_ROWS);
            (0..rows).step_by(step).try_for_each(|start| take(batch.slice(start, step.min(rows - start))))?;
        }
        Ok(())
    }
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
        self.bytes += size(&batch);
        self.batches.push(batch);
        self.bytes
    }

    pub fn take(&mut self) -> Result<RecordBatch> {
        self.bytes = 0;
        concat_batches(&self.schema, &std::mem::take(&mut self.batches)).map_err(unexpected)
    }
}

/// The bytes that its own rows take, whatever it was sliced from.
fn size(batch: &RecordBatch) -> usize {
    const PER_COLUMN: usize = 128;
    let size = |column: &arrow_array::ArrayRef| {
        column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size())
    };
    batch.columns().iter().map(|column| PER_COLUMN + size(column)).sum()
}
