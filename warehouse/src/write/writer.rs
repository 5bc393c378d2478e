//! Gathers many callers' small writes into shared appends.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use txnstore_core::interrupt::POLL;
use txnstore_core::operations::Commit;
use txnstore_core::{Error, ErrorKind, Extensible, Result, interrupt, without_panic};

use super::fit::{Fit, TO_ADD};
use super::held::{Held, WriterRows};
use super::input::{Data, HELD_BYTES};
use crate::Table;

/// When a [`Writer`] commits what it has gathered.
#[derive(Clone, Copy, Debug)]
pub struct WriterOptions {
    /// Once so many rows wait. A write that would make them more waits for room. By default 10,000.
    pub max_rows: u64,
    /// Once the first of them has waited so long. By default 10 ms.
    pub max_delay: Duration,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self { max_rows: 10_000, max_delay: Duration::from_millis(10), _extensible: Extensible::default() }
    }
}

/// Appends the rows of many threads in few commits. Clones share it.
#[derive(Clone)]
pub struct Writer(Arc<Shared>);

struct Shared {
    table: Table,
    options: WriterOptions,
    process: u32,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    writes: Vec<(Held, Done)>,
    rows: u64,
    bytes: usize,
    first_at: Option<Instant>,
    /// Whether a write waits for room.
    is_crowded: bool,
    has_thread: bool,
    is_closed: bool,
}

type Done = Box<dyn FnOnce(Result<Commit>) + Send>;

struct Pending {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    done: Done,
}

impl Writer {
    pub(crate) fn new(table: Table, options: WriterOptions) -> Result<Self> {
        if options.max_rows == 0 {
            return Err(Error::invalid("max_rows must be at least 1"));
        }
        table.store().table_for_write(table.name(), None)?;
        let (queue, changed) = Default::default();
        Ok(Self(Arc::new(Shared { table, options, process: std::process::id(), queue, changed })))
    }

    /// Adds rows, and returns once they have committed, with the commit that they share with others'.
    /// Rows that do not fit the table fail only this call.
    pub fn write<'a>(&self, data: impl Into<Data<'a>>) -> Result<Commit> {
        self.write_rows(WriterRows::Data(data.into()))
    }

    #[doc(hidden)]
    pub fn write_rows(&self, rows: WriterRows<'_>) -> Result<Commit> {
        let (done, outcome) = mpsc::channel();
        self.submit(rows, Box::new(move |commit| drop(done.send(commit))))?;
        loop {
            match outcome.recv_timeout(POLL) {
                Ok(commit) => return commit,
                Err(mpsc::RecvTimeoutError::Timeout) => interrupt::check()?,
                Err(_) => return Err(Error::new(ErrorKind::OutcomeUnknown, "the writer's thread has failed")),
            }
        }
    }

    /// As [`Self::write`], for a host that cannot block a thread for each write. It waits only for room.
    #[doc(hidden)]
    pub fn submit(&self, rows: WriterRows<'_>, done: Done) -> Result<()> {
        let (held, rows, bytes) = Held::of(rows)?;
        // A write with no rows takes room too.
        let (rows, shared) = (rows.max(1), &self.0);
        let mut queue = self.queue()?;
        while !queue.writes.is_empty()
            && (queue.rows + rows > shared.options.max_rows || queue.bytes + bytes > HELD_BYTES)
        {
            queue.is_crowded = true;
            shared.changed.notify_all();
            queue = self.wait(queue)?;
        }
        if queue.is_closed {
            return Err(Error::invalid("the writer is closed"));
        }
        if !queue.has_thread {
            let (shared, thread) = (shared.clone(), std::thread::Builder::new().name("txnstore-writer".into()));
            thread.spawn(move || shared.commit_all()).map_err(|cause| Error::io("start a thread", &cause))?;
            queue.has_thread = true;
        }
        queue.writes.push((held, done));
        queue.first_at.get_or_insert_with(Instant::now);
        (queue.rows, queue.bytes) = (queue.rows + rows, queue.bytes + bytes);
        if queue.rows >= shared.options.max_rows {
            shared.changed.notify_all();
        }
        Ok(())
    }

    /// Commits the writes that are waiting, at once, and refuses later ones.
    pub fn close(&self) -> Result<()> {
        let Ok(mut queue) = self.queue() else { return Ok(()) };
        queue.is_closed = true;
        self.0.changed.notify_all();
        while queue.has_thread {
            queue = self.wait(queue)?;
        }
        Ok(())
    }

    /// The table that it appends to.
    pub fn table(&self) -> &Table {
        &self.0.table
    }

    fn queue(&self) -> Result<MutexGuard<'_, Queue>> {
        if self.0.process != std::process::id() {
            return Err(Error::invalid(
                "this writer belongs to the process that this one was forked from; make another",
            ));
        }
        Ok(self.0.lock())
    }

    /// The lock is let go for the look at interruptions, since a host may run its own code there.
    fn wait(&self, queue: MutexGuard<'_, Queue>) -> Result<MutexGuard<'_, Queue>> {
        drop(self.0.changed.wait_timeout(queue, POLL));
        interrupt::check().map(|()| self.0.lock())
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its thread ends when nothing waits, so an idle writer holds nothing.
    fn commit_all(&self) {
        let mut queue = self.lock();
        while let Some(first_at) = queue.first_at {
            let delay = self.options.max_delay.saturating_sub(first_at.elapsed());
            let is_due = queue.is_closed || queue.is_crowded || queue.rows >= self.options.max_rows;
            if !is_due && !delay.is_zero() && !self.table.store().is_closed() {
                queue = self.changed.wait_timeout(queue, delay.min(POLL)).unwrap_or_else(PoisonError::into_inner).0;
                continue;
            }
            let writes = std::mem::take(&mut queue.writes);
            *queue = Queue { has_thread: true, is_closed: queue.is_closed, ..Queue::default() };
            drop(queue);
            self.changed.notify_all();
            // A panic drops the writes, which tells their callers.
            let _ = without_panic(ErrorKind::Internal, || {
                self.commit(writes);
                Ok(())
            });
            queue = self.lock();
        }
        queue.has_thread = false;
        self.changed.notify_all();
    }

    /// In their order. One that does not fit the table as it is goes alone, and so sets its types or meets its own error.
    fn commit(&self, writes: Vec<(Held, Done)>) {
        let (mut table, mut fit, mut together) = (None, None::<(SchemaRef, Fit)>, Vec::new());
        for (held, done) in writes {
            let table_now = table.get_or_insert_with(|| self.table.store().table_for_write(self.table.name(), None));
            let write = match held.into_batches(table_now) {
                Ok((schema, batches)) => Pending { schema, batches, done },
                Err(error) => {
                    done(Err(error));
                    continue;
                }
            };
            if fit.as_ref().is_none_or(|(schema, _)| *schema != write.schema) {
                let new = table_now.as_ref().ok().and_then(|table| Fit::new(table, &write.schema, false).ok());
                fit = new.filter(|fit| fit.declared.is_none()).map(|fit| (write.schema.clone(), fit));
            }
            let conform = |(_, fit): &(_, Fit)| write.batches.iter().map(|batch| fit.conform(batch, 0).ok()).collect();
            match fit.as_ref().and_then(conform) {
                Some(fitted) => together.push((write, fitted)),
                None if fit.is_some() => append_alone(&self.table, write),
                None => {
                    append_together(&self.table, std::mem::take(&mut together));
                    append_alone(&self.table, write);
                    table = None;
                }
            }
        }
        append_together(&self.table, together);
    }
}

fn append_alone(table: &Table, Pending { schema, batches, done }: Pending) {
    done(append(table, schema, batches).map_err(with_own_advice));
}

/// A writer has no option to add columns.
fn with_own_advice(error: Error) -> Error {
    let Some(cause) = error.message().strip_suffix(TO_ADD) else { return error };
    let advised = format!("{cause} (a writer adds no columns; alter the table first)");
    error.reworded(advised)
}

fn append(table: &Table, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Commit> {
    table.append(Data::stream(RecordBatchIterator::new(batches.into_iter().map(Ok), schema)), Default::default())
}

/// If the rows are refused, as for a repeated key, each half is tried by itself.
fn append_together(table: &Table, mut writes: Vec<(Pending, Vec<RecordBatch>)>) {
    let batches = Vec::from_iter(writes.iter().flat_map(|(_, fitted)| fitted).cloned());
    let Some(schema) = batches.first().map(RecordBatch::schema).filter(|_| writes.len() > 1) else {
        return writes.into_iter().for_each(|(write, _)| append_alone(table, write));
    };
    let table = match append(table, schema, batches) {
        Err(error) if may_be_of_some_rows(&error) => table,
        // Some may be of partitions that are free. The others have waited already.
        Err(error) if error.kind() == ErrorKind::LockTimeout => &table.clone().with_timeout(Some(Duration::ZERO)),
        outcome => return writes.into_iter().for_each(|(write, _)| (write.done)(outcome.clone())),
    };
    let later = writes.split_off(writes.len() / 2);
    append_together(table, writes);
    append_together(table, later);
}

/// Such an append has certainly not committed.
fn may_be_of_some_rows(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), InvalidArgument | AlreadyExists | LimitExceeded | WriteConflict)
}
