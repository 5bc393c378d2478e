//! Rows as bytes and as text, for hosts that cannot hand over Arrow's arrays.

pub mod cells;
pub(crate) mod events;
pub mod ipc;
pub mod json;
pub mod rows;
pub mod sent;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::Result;

pub type Stream<'a> = (SchemaRef, Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>);
