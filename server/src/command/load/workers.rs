//! Work on a stream's items by several threads, with the results in order.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use txnstore::{Error, ErrorKind, Result, interrupt};

/// The writer keeps up with no more.
const MOST_THREADS: usize = 8;

/// The threads stay a few items ahead, and end once the results are dropped. They are never joined, since one may be
/// waiting on a silent pipe.
pub fn in_order<T, R: Send + 'static>(
    items: impl Iterator<Item = Result<T>> + Send + 'static,
    work: impl Fn(T) -> Result<R> + Send + Sync + 'static,
) -> Result<impl Iterator<Item = Result<R>>> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let (queue, promised) = mpsc::sync_channel(4 * threads);
    let shared = Arc::new((Mutex::new(items), work));
    for _ in 0..threads {
        let (shared, queue) = (shared.clone(), queue.clone());
        let run = move || {
            let (items, work) = &*shared;
            loop {
                let (promise, result) = mpsc::sync_channel(1);
                let item = match items.lock() {
                    Ok(mut items) if queue.send(result).is_ok() => items.next(),
                    _ => return,
                };
                let is_over = item.is_none();
                if promise.send(item.map(|item| item.and_then(work))).is_err() || is_over {
                    return;
                }
            }
        };
        let started = thread::Builder::new().name("txnstore-parse".into()).spawn(run);
        started.map_err(|cause| Error::io("start a thread", &cause))?;
    }
    // The end is told in so many words, so that a thread's panic cannot pass for it.
    let next = move || wait(&promised).and_then(|result| wait(&result)).unwrap_or_else(|error| Some(Err(error)));
    Ok(std::iter::from_fn(next).fuse())
}

fn wait<T>(channel: &Receiver<T>) -> Result<T> {
    loop {
        let received = channel.recv_timeout(Duration::from_millis(100));
        // Afterwards, since Ctrl-C also ends whatever writes to the pipe, and that is not the end of the rows.
        interrupt::check()?;
        match received {
            Ok(item) => return Ok(item),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Error::new(ErrorKind::Internal, "a parser has failed")),
        }
    }
}
