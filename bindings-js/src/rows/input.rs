//! The data of a write, which JavaScript hands over a chunk at a time as it is asked.

use std::cell::Cell;
use std::iter;

use arrow_array::RecordBatchIterator;
use arrow_schema::ArrowError;
use txnstore::interchange::rows::{self, RowOptions};
use txnstore::interchange::{ipc, sent};
use txnstore::operations::TableInfo;
use txnstore::{Data, Error, Result};

pub enum Chunk {
    /// A JSON list of rows.
    Rows(String),
    /// Some of an Arrow IPC stream or file.
    Ipc(Vec<u8>),
}

/// Gives none at the end, and is not asked again.
pub type NextChunk<'a> = &'a dyn Fn() -> Result<Option<Chunk>>;

/// Plain rows need the table, whose types tell what their text and dates stand for.
pub(super) fn read<'a>(
    next_chunk: NextChunk<'a>,
    failure: &'a Cell<Option<Error>>,
    options: RowOptions,
    table: impl FnOnce() -> Result<TableInfo>,
) -> Result<Data<'a>> {
    let first = next_chunk()?;
    let (is_ipc, has_more) = (matches!(first, Some(Chunk::Ipc(_))), first.is_some());
    let rest = iter::from_fn(move || has_more.then(|| next_chunk().transpose()).flatten());
    let chunks = first.map(Ok).into_iter().chain(rest.fuse());
    let mixed = || Error::invalid("data: it mixes rows and IPC bytes");
    let (schema, batches) = if is_ipc {
        ipc::read(chunks.map(move |chunk| if let Chunk::Ipc(bytes) = chunk? { Ok(bytes) } else { Err(mixed()) }))?
    } else {
        let parsed = move |chunk| if let Chunk::Rows(text) = chunk { sent::parse(&text) } else { Err(mixed()) };
        rows::read(chunks.map(move |chunk| parsed(chunk?)), options, &table()?)?
    };
    let failed = move |error: Error| {
        failure.set(Some(error.clone()));
        ArrowError::ExternalError(error.into())
    };
    Ok(Data::stream(RecordBatchIterator::new(batches.map(move |batch| batch.map_err(failed)), schema)))
}
