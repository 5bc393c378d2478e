//! A table's rows at one snapshot, as a lazy Arrow stream.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Schema as ArrowSchema, SchemaRef};
use txnstore_core::Extensible;
use txnstore_core::operations::{ChangeRange, Directory, FileListing};
use txnstore_core::{Error, Partitions, Result, Schema};

use super::feed::{Feed, Reading};
use super::search::{Reach, Search, list};
use super::sequence::Sequence;
use crate::columns::types::to_arrow_schema;
use crate::expression::bounds::Verdict;
use crate::files::{Home, machine};
use crate::filter::{Filter, Predicate};
use crate::{Snapshot, Store};

/// What a scan reads.
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    /// These columns, in this order; by default all.
    pub columns: Option<Vec<String>>,
    /// These partitions; by default all.
    pub partitions: Option<Partitions>,
    /// Only the rows that match.
    pub filter: Option<Filter>,
    /// Only the first so many.
    pub limit: Option<u64>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// Rows that can be read any number of times. It keeps its snapshot from being dropped.
#[derive(Clone)]
pub struct Scan {
    snapshot: Snapshot,
    home: Home,
    listing: Arc<FileListing>,
    schema: SchemaRef,
    predicate: Option<Arc<Predicate>>,
    limit: u64,
    /// If it is of a table's changes. The listing then has the files of their first page.
    feed: Option<Arc<Feed>>,
}

impl Scan {
    pub(crate) fn new(snapshot: &Snapshot, table: &str, options: ScanOptions) -> Result<Self> {
        let ScanOptions { columns, partitions, filter, limit, .. } = options;
        let (mut listing, predicate) = match filter {
            None => (list(snapshot, table, partitions, false)?, None),
            Some(filter) => {
                let (reach, now_ms) = (Reach { partitions, ..Reach::default() }, machine::now_ms());
                let search =
                    Search::new(snapshot, table, reach, |table| Predicate::new(&filter, table, now_ms))?.narrowed();
                (search.listing, search.verdicts.contains(&Verdict::Some).then_some(search.predicate))
            }
        };
        if let Some(limit) = limit.filter(|_| predicate.is_none()) {
            keep_first_rows(&mut listing, limit);
        }
        let schema = match columns {
            Some(names) => &select(&listing.table.schema, &names).map_err(|error| error.about(&listing.table.name))?,
            None => &listing.table.schema,
        };
        let (schema, home) = (Arc::new(to_arrow_schema(schema)), snapshot.home(&listing.table.location)?);
        Ok(Self {
            snapshot: snapshot.clone(),
            home,
            listing: Arc::new(listing),
            schema,
            predicate,
            limit: limit.unwrap_or(u64::MAX),
            feed: None,
        })
    }

    pub(crate) fn of_changes(store: &Store, range: ChangeRange) -> Result<Self> {
        let (columns, feed) = (range.columns.clone(), Feed::open(store, range)?);
        let directories = feed.first_page.changes.iter().map(|change| change.directory.clone()).collect();
        Ok(Self {
            snapshot: feed.snapshot.clone(),
            home: feed.home.clone(),
            listing: Arc::new(FileListing::new(feed.table().clone(), directories)),
            schema: feed.schema(columns)?,
            predicate: None,
            limit: u64::MAX,
            feed: Some(Arc::new(feed)),
        })
    }

    /// The rows of some of its directories, without some columns.
    pub(crate) fn within(&self, directories: Vec<Directory>, left_out: &[String]) -> Self {
        let fields = self.schema.fields().iter().filter(|field| !left_out.contains(field.name())).cloned();
        let listing = Arc::new(FileListing::new(self.listing.table.clone(), directories));
        Self { listing, schema: Arc::new(ArrowSchema::new(Vec::from_iter(fields))), ..self.clone() }
    }

    /// The schema of its batches.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The table, and the files that it reads.
    pub fn listing(&self) -> &FileListing {
        &self.listing
    }

    /// Reads it from the start, by partition and then in the order of writing. Fails if the snapshot has ended.
    pub fn batches(&self) -> Result<Batches> {
        self.snapshot.require_open()?;
        let source = match &self.feed {
            Some(feed) => Source::Changes(Reading::new(feed.clone(), self.schema())),
            None => {
                let files = Sequence::new(self.home.clone(), self.schema(), &self.listing.directories);
                Source::Files(files.filtered(self.predicate.clone()))
            }
        };
        Ok(Batches { scan: self.clone(), source, rows_left: self.limit, failure: None })
    }
}

/// Leaves out the files that come after so many rows.
fn keep_first_rows(listing: &mut FileListing, limit: u64) {
    let mut rows = 0u64;
    for directory in &mut listing.directories {
        directory.files.retain(|file| {
            let is_needed = rows < limit;
            rows = rows.saturating_add(file.row_count.unwrap_or_default());
            is_needed
        });
    }
    listing.directories.retain(|directory| !directory.files.is_empty());
}

/// These columns, in this order.
pub(super) fn select(schema: &Schema, columns: &[String]) -> Result<Schema> {
    let found = columns.iter().map(|name| schema.require(name).cloned());
    Schema::new(found.collect::<Result<Vec<_>>>()?)
}

enum Source {
    Files(Sequence),
    Changes(Reading),
}

impl Source {
    fn files_opened(&self) -> usize {
        match self {
            Self::Files(files) => files.files_opened(),
            Self::Changes(changes) => changes.files_opened(),
        }
    }
}

/// One reading of a [`Scan`]. Its errors are [`ArrowError::ExternalError`]s that hold txnstore's.
pub struct Batches {
    scan: Scan,
    source: Source,
    rows_left: u64,
    /// Going on after it would skip rows.
    failure: Option<Error>,
}

impl Batches {
    /// The next batch, with txnstore's own error.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.rows_left == 0 {
            return Ok(None);
        }
        let (Scan { snapshot, listing, .. }, opened) = (&self.scan, self.source.files_opened());
        let mut next = match &mut self.source {
            Source::Files(files) => files.next(&listing.table, &listing.directories),
            Source::Changes(changes) => changes.next(),
        };
        // Afterwards, so that a file that went with the snapshot is not called missing.
        if next.is_err() {
            next = snapshot.require_whole(listing.table.id).and(next);
        } else if self.source.files_opened() > opened {
            next = snapshot.require_open().and(next);
        }
        let Some(batch) = next.inspect_err(|error| self.failure = Some(error.clone()))? else { return Ok(None) };
        let rows = self.rows_left.min(batch.num_rows() as u64);
        self.rows_left -= rows;
        Ok(Some(batch.slice(0, rows as usize)))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().map_err(|error| ArrowError::ExternalError(Box::new(error))).transpose()
    }
}

impl RecordBatchReader for Batches {
    fn schema(&self) -> SchemaRef {
        self.scan.schema()
    }
}
