//! A table's rows at one snapshot, as a lazy Arrow stream.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use txnstore_core::Extensible;
use txnstore_core::operations::FileListing;
use txnstore_core::{Error, Partitions, Result, Schema};

use super::sequence::Sequence;
use crate::Snapshot;
use crate::columns::types::to_arrow_schema;
use crate::files::Home;

/// What a scan reads.
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    /// These columns, in this order; by default all.
    pub columns: Option<Vec<String>>,
    /// These partitions; by default all.
    pub partitions: Option<Partitions>,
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
}

impl Scan {
    pub(crate) fn new(snapshot: &Snapshot, table: &str, options: ScanOptions) -> Result<Self> {
        let listing = snapshot.list_files(table, options.partitions, false)?;
        let schema = match options.columns {
            Some(names) => &select(&listing.table.schema, &names).map_err(|error| error.about(&listing.table.name))?,
            None => &listing.table.schema,
        };
        let (schema, home) = (Arc::new(to_arrow_schema(schema)), snapshot.home(&listing.table.location)?);
        Ok(Self { snapshot: snapshot.clone(), home, listing: Arc::new(listing), schema })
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
        let sequence = Sequence::new(self.home.clone(), self.schema(), &self.listing.directories);
        Ok(Batches { scan: self.clone(), sequence, failure: None })
    }
}

/// These columns, in this order.
pub(super) fn select(schema: &Schema, columns: &[String]) -> Result<Schema> {
    let found = columns.iter().map(|name| schema.require(name).cloned());
    Schema::new(found.collect::<Result<Vec<_>>>()?)
}

/// One reading of a [`Scan`]. Its errors are [`ArrowError::ExternalError`]s that hold txnstore's.
pub struct Batches {
    scan: Scan,
    sequence: Sequence,
    /// Going on after it would skip rows.
    failure: Option<Error>,
}

impl Batches {
    /// The next batch, with txnstore's own error.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let (Scan { snapshot, listing, .. }, opened) = (&self.scan, self.sequence.files_opened());
        let mut next = self.sequence.next(&listing.table, &listing.directories);
        // Afterwards, so that a file that went with the snapshot is not called missing.
        if next.is_err() || self.sequence.files_opened() > opened {
            next = snapshot.require_open().and(next);
        }
        next.inspect_err(|error| self.failure = Some(error.clone()))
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
