//! Rows that carry a number each, in a last column, so that they can be told after they are put in another order.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType as Arrow, Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::Result;

use crate::read::batches::batch_of;

pub(crate) fn with_numbers(schema: &ArrowSchema) -> SchemaRef {
    let number = Arc::new(Field::new("", Arrow::UInt64, false));
    Arc::new(ArrowSchema::new(Vec::from_iter(schema.fields().iter().cloned().chain([number]))))
}

pub(crate) fn numbered(batch: &RecordBatch, numbers: Vec<u64>) -> Result<RecordBatch> {
    let numbers: ArrayRef = Arc::new(UInt64Array::from(numbers));
    batch_of(
        with_numbers(batch.schema_ref()),
        batch.columns().iter().cloned().chain([numbers]).collect(),
        batch.num_rows(),
    )
}

pub(crate) fn numbers(batch: &RecordBatch) -> &[u64] {
    batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>().values()
}
