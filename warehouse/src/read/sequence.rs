//! The rows of many files, in order. Small files are decoded several at once, and a large one
//! column by column at once, so that all cores work in bounded memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::Result;
use txnstore_core::operations::{DataFile, Directory, TableInfo};

use super::matching::{Batches, TableFile};
use crate::columns::weight;
use crate::files::Home;
use crate::filter::Predicate;
use crate::parallel;

/// What the small files that are decoded together may hold.
const ROWS_AT_ONCE: u64 = 1 << 17;
const BYTES_AT_ONCE: u64 = 4 << 20;

/// A small file may hold large rows, so decoding ahead stops here.
const DECODED_BYTES_AT_ONCE: usize = 64 << 20;

/// A file, by its directory's place and its own.
type Place = (usize, usize);

pub(crate) struct Sequence {
    home: Home,
    schema: SchemaRef,
    predicate: Option<Arc<Predicate>>,
    files: Prefetch<Place>,
    total: usize,
}

impl Sequence {
    pub fn new(home: Home, schema: SchemaRef, directories: &[Directory]) -> Self {
        let mut files = Prefetch::default();
        for (place, directory) in directories.iter().enumerate() {
            // A backup has no copy of a file that has lost every row.
            let has_rows = |file: &DataFile| file.row_count != Some(0) || file.state.deleted.is_empty();
            files
                .unread
                .extend((0..).zip(&directory.files).filter(|(_, file)| has_rows(file)).map(|(at, _)| (place, at)));
        }
        Self { home, schema, predicate: None, total: files.unread.len(), files }
    }

    /// Only the rows that match.
    pub fn filtered(self, predicate: Option<Arc<Predicate>>) -> Self {
        Self { predicate, ..self }
    }

    pub fn files_opened(&self) -> usize {
        self.total - self.files.unread.len()
    }

    /// `directories` are those that it was made with.
    pub fn next(&mut self, table: &TableInfo, directories: &[Directory]) -> Result<Option<RecordBatch>> {
        let (home, schema, predicate) = (&self.home, &self.schema, self.predicate.as_ref());
        let size = |(directory, file): &Place| {
            let file = &directories[*directory].files[*file];
            Size { rows: file.row_count.unwrap_or(u64::MAX), bytes: file.size }
        };
        let open = |(directory, file): Place| {
            let directory = &directories[directory];
            TableFile::open(home, table, directory, &directory.files[file])?.read(schema.clone(), predicate)
        };
        self.files.next(parallel::cores(&*home.files.local), &size, &open)
    }
}

/// Of something that is yet to be read, as it is on the disk.
pub(super) struct Size {
    pub rows: u64,
    pub bytes: u64,
}

/// Rows whose turn is near.
enum Ahead<T> {
    Decoded(RecordBatch),
    Opened(Batches),
    Unopened(T),
}

type Open<'a, T> = &'a (dyn Fn(T) -> Result<Batches> + Sync);

/// Files, or parts of files, whose rows are wanted in order.
pub(super) struct Prefetch<T> {
    pub unread: VecDeque<T>,
    ahead: VecDeque<Ahead<T>>,
}

impl<T> Default for Prefetch<T> {
    fn default() -> Self {
        Self { unread: VecDeque::new(), ahead: VecDeque::new() }
    }
}

impl<T: Send> Prefetch<T> {
    pub fn next(
        &mut self,
        threads: usize,
        size: &dyn Fn(&T) -> Size,
        open: Open<'_, T>,
    ) -> Result<Option<RecordBatch>> {
        loop {
            match self.ahead.pop_front() {
                Some(Ahead::Decoded(batch)) => return Ok(Some(batch)),
                Some(Ahead::Opened(mut batches)) => {
                    if let Some(batch) = batches.next() {
                        self.ahead.push_front(Ahead::Opened(batches));
                        return batch.map(Some);
                    }
                }
                Some(Ahead::Unopened(source)) => self.ahead.push_front(Ahead::Opened(open(source)?)),
                None if self.unread.is_empty() => return Ok(None),
                None => match count_small(&mut self.unread.iter().map(size)) {
                    0 | 1 => self.ahead.extend(self.unread.pop_front().map(Ahead::Unopened)),
                    count => {
                        let (run, bytes): (Vec<_>, _) = (self.unread.drain(..count).collect(), AtomicUsize::new(0));
                        let decoded = parallel::map(run, threads, |source| decode_ahead(source, open, &bytes))?;
                        self.ahead.extend(decoded.into_iter().flatten());
                    }
                },
            }
        }
    }
}

/// How many of the next can be decoded together.
fn count_small(sizes: &mut dyn Iterator<Item = Size>) -> usize {
    let (mut rows, mut bytes) = (0u64, 0u64);
    let fits = |size: &Size| {
        (rows, bytes) = (rows.saturating_add(size.rows), bytes.saturating_add(size.bytes));
        rows <= ROWS_AT_ONCE && bytes <= BYTES_AT_ONCE
    };
    sizes.take_while(fits).count()
}

/// As much as there is room for. `bytes` counts what all threads have decoded.
fn decode_ahead<T>(source: T, open: Open<'_, T>, bytes: &AtomicUsize) -> Result<Vec<Ahead<T>>> {
    let has_room = || bytes.load(Relaxed) < DECODED_BYTES_AT_ONCE;
    if !has_room() {
        return Ok(vec![Ahead::Unopened(source)]);
    }
    let (mut batches, mut ahead) = (open(source)?, Vec::new());
    while has_room() {
        let Some(batch) = batches.next().transpose()? else { return Ok(ahead) };
        bytes.fetch_add(weight::of(&batch), Relaxed);
        ahead.push(Ahead::Decoded(batch));
    }
    ahead.push(Ahead::Opened(batches));
    Ok(ahead)
}
