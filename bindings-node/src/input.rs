//! The data of a write, which JavaScript hands over a chunk at a time as it is asked.

use std::cell::Cell;
use std::iter;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use txnstore::operations::TableInfo;
use txnstore::{Data, Error, Result, interrupt};

use crate::rows::{self, RowOptions};
use crate::{ipc, pool};

/// A source that takes longer may itself need a thread, as a scan does.
const PROMPT: Duration = Duration::from_millis(50);

pub enum Chunk {
    /// A JSON list of rows.
    Rows(String),
    /// Some of an Arrow IPC stream or file.
    Ipc(Vec<u8>),
    End,
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    chunks: &'a Receiver<Chunk>,
    ask_for_more: &'a dyn Fn(),
    /// Why the data broke off. Arrow's stream would pass on only the words of that error.
    failure: &'a Cell<Option<Error>>,
}

impl<'a> Input<'a> {
    pub fn new(chunks: &'a Receiver<Chunk>, ask_for_more: &'a dyn Fn(), failure: &'a Cell<Option<Error>>) -> Self {
        Self { chunks, ask_for_more, failure }
    }

    /// Plain rows need the table, whose types tell what their text and dates stand for.
    pub fn into_data(self, options: RowOptions, table: impl FnOnce() -> Result<TableInfo>) -> Result<Data<'a>> {
        let (first, failure) = (self.next()?, self.failure);
        let is_ipc = matches!(first, Some(Chunk::Ipc(_)));
        let has_more = first.is_some();
        let rest = iter::from_fn(move || has_more.then(|| self.next().transpose()).flatten());
        let chunks = first.map(Ok).into_iter().chain(rest.fuse());
        let mixed = || Error::invalid("data: it mixes rows and IPC bytes");
        let (schema, batches): (_, Box<dyn Iterator<Item = Result<RecordBatch>>>) = if is_ipc {
            ipc::read(chunks.map(move |chunk| if let Chunk::Ipc(bytes) = chunk? { Ok(bytes) } else { Err(mixed()) }))?
        } else {
            let texts = chunks.map(move |chunk| if let Chunk::Rows(text) = chunk? { Ok(text) } else { Err(mixed()) });
            rows::read(texts, options, &table()?)?
        };
        let failed = move |error: Error| {
            failure.set(Some(error.clone()));
            ArrowError::ExternalError(error.into())
        };
        let batches = batches.map(move |batch| batch.map_err(failed));
        Ok(Data::stream(RecordBatchIterator::new(batches, schema)))
    }

    fn next(&self) -> Result<Option<Chunk>> {
        let chunk = self.chunks.recv_timeout(PROMPT).or_else(|_| {
            pool::note_wait(true);
            let chunk = self.chunks.recv().map_err(RecvTimeoutError::from);
            pool::note_wait(false);
            chunk
        });
        interrupt::check()?;
        match chunk.map_err(|_| Error::invalid("data: it broke off before its end"))? {
            Chunk::End => Ok(None),
            chunk => {
                (self.ask_for_more)();
                Ok(Some(chunk))
            }
        }
    }
}
