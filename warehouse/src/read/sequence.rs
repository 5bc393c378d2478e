//! The rows of many files, in order. Small files are decoded several at once, and a large one
//! column by column at once, so that all cores work in bounded memory.

use std::collections::VecDeque;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::Result;
use txnstore_core::operations::{Directory, TableInfo};

use super::file::{FileBatches, key_values};
use crate::files::Home;
use crate::parallel;

/// What the small files that are decoded together may hold.
const ROWS_AT_ONCE: u64 = 1 << 17;
const BYTES_AT_ONCE: u64 = 4 << 20;

pub(crate) struct Sequence {
    home: Home,
    schema: SchemaRef,
    /// The files that have not been opened, each by its directory's place and its own.
    unread: VecDeque<(usize, usize)>,
    total: usize,
    ready: VecDeque<RecordBatch>,
    large: Option<FileBatches>,
}

impl Sequence {
    pub fn new(home: Home, schema: SchemaRef, directories: &[Directory]) -> Self {
        let places = directories
            .iter()
            .enumerate()
            .flat_map(|(place, directory)| (0..directory.files.len()).map(move |file| (place, file)));
        let unread: VecDeque<_> = places.collect();
        Self { home, schema, total: unread.len(), unread, ready: VecDeque::new(), large: None }
    }

    pub fn files_opened(&self) -> usize {
        self.total - self.unread.len()
    }

    /// `directories` are those that it was made with.
    pub fn next(&mut self, table: &TableInfo, directories: &[Directory]) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.ready.pop_front().map(Ok).or_else(|| self.large.as_mut()?.next()) {
                return batch.map(Some);
            }
            let open = |(directory, file): (usize, usize)| {
                let directory = &directories[directory];
                self.home
                    .open(directory, &directory.files[file])?
                    .read(self.schema.clone(), &key_values(table, &directory.partition)?)
            };
            let (mut rows, mut bytes) = (0u64, 0u64);
            let fits = |(directory, file): &&(usize, usize)| {
                let file = &directories[*directory].files[*file];
                (rows, bytes) =
                    (rows.saturating_add(file.row_count.unwrap_or(u64::MAX)), bytes.saturating_add(file.size));
                rows <= ROWS_AT_ONCE && bytes <= BYTES_AT_ONCE
            };
            match self.unread.iter().take_while(fits).count() {
                _ if self.unread.is_empty() => return Ok(None),
                0 | 1 => self.large = self.unread.pop_front().map(open).transpose()?,
                count => {
                    let (run, threads): (Vec<_>, _) =
                        (self.unread.drain(..count).collect(), parallel::cores(&*self.home.files.disk));
                    let decoded = parallel::map(run, threads, |place| open(place)?.collect::<Result<Vec<_>>>())?;
                    (self.ready, self.large) = (decoded.into_iter().flatten().collect(), None);
                }
            }
        }
    }
}
