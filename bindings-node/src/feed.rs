//! The chunks of a write's data, as they come from the JavaScript thread.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use txnstore::{Error, Result, interrupt};
use txnstore_js::rows::Chunk;

use crate::pool;

/// A source that takes longer may itself need a thread, as a scan does.
const PROMPT: Duration = Duration::from_millis(50);

/// Gives none at the end.
pub fn next(chunks: &Receiver<Option<Chunk>>, ask_for_more: impl Fn()) -> Result<Option<Chunk>> {
    let chunk = chunks.recv_timeout(PROMPT).or_else(|_| {
        pool::note_wait(true);
        let chunk = chunks.recv().map_err(RecvTimeoutError::from);
        pool::note_wait(false);
        chunk
    });
    interrupt::check()?;
    Ok(chunk.map_err(|_| Error::invalid("data: it broke off before its end"))?.inspect(|_| ask_for_more()))
}
