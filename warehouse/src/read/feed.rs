//! The rows that a range of commits changed, read from the files in which they lie.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{DataType as Arrow, Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::{AsOf, ChangeListing, ChangeRange, ChangedRows, ListChanges, TableInfo};
use txnstore_core::sessions::When;
use txnstore_core::{CommitNumber, Error, ErrorKind, Extensible, Result, Schema, SomeRows, interrupt, quoted};

use super::batches::batch_of;
use super::file::{KeyValues, ParquetFile, key_values};
use super::matching::Batches;
use super::scan::select;
use super::sequence::{Prefetch, Size};
use crate::columns::types::to_arrow_schema;
use crate::files::Home;
use crate::{Snapshot, Store, parallel};

const COMMIT: &str = "_commit";
const CHANGE: &str = "_change";

const OPENED_AT_ONCE: usize = 64;

/// Which changes to read.
#[derive(Clone, Debug, Default)]
pub struct ChangesOptions {
    /// The last commit that counts; by default the latest.
    pub until: Option<AsOf>,
    /// These of the table's columns, in this order; by default all. `_commit` and `_change` follow them.
    pub columns: Option<Vec<String>>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// A range of changes, whose files its snapshot keeps.
pub(crate) struct Feed {
    pub snapshot: Snapshot,
    pub home: Home,
    pub first_page: ChangeListing,
}

impl Feed {
    pub fn open(store: &Store, range: ChangeRange) -> Result<Self> {
        let snapshot = store.read_when(None, When { changes: Some(range), ..Default::default() })?;
        let first_page = page(&snapshot, None)?;
        Ok(Self { home: snapshot.home(&first_page.table.location)?, snapshot, first_page })
    }

    pub fn table(&self) -> &TableInfo {
        &self.first_page.table
    }

    /// These columns, and then its own two.
    pub fn schema(&self, columns: Option<Vec<String>>) -> Result<SchemaRef> {
        let table = self.table();
        let chosen: Schema = match columns {
            Some(mut names) => {
                names.retain(|name| table.schema.column(name).is_some() || ![COMMIT, CHANGE].contains(&name.as_str()));
                select(&table.schema, &names).map_err(|error| error.about(&table.name))?
            }
            None => table.schema.clone(),
        };
        if let Some(column) = [COMMIT, CHANGE].iter().find_map(|name| chosen.column(name)) {
            let (table, name) = (&table.name, quoted(&column.name));
            let message =
                format!("{table} has a column {name}, as its changes do; rename it, or leave it out of columns");
            return Err(Error::invalid(message).with("column", &column.name));
        }
        let own = [Field::new(COMMIT, Arrow::Int64, true), Field::new(CHANGE, Arrow::Utf8, true)].map(Arc::new);
        Ok(Arc::new(ArrowSchema::new(Vec::from_iter(to_arrow_schema(&chosen).fields().iter().cloned().chain(own)))))
    }
}

fn page(snapshot: &Snapshot, start: Option<Vec<u64>>) -> Result<ChangeListing> {
    snapshot.store().ops().list_changes(ListChanges { txn_id: snapshot.txn_id()?, start, ..Default::default() })
}

/// A feed's changes, a page at a time.
pub(crate) struct Pages {
    feed: Arc<Feed>,
    unread: VecDeque<ChangedRows>,
    next: Option<Vec<u64>>,
}

impl Pages {
    pub fn new(feed: Arc<Feed>) -> Self {
        Self { unread: feed.first_page.changes.clone().into(), next: feed.first_page.next.clone(), feed }
    }

    /// None at the end.
    pub fn take(&mut self, at_most: usize) -> Result<Vec<ChangedRows>> {
        if let Some(start) = self.next.clone().filter(|_| self.unread.is_empty()) {
            let page = page(&self.feed.snapshot, Some(start))?;
            (self.unread, self.next) = (page.changes.into(), page.next);
        }
        Ok(self.unread.drain(..at_most.min(self.unread.len())).collect())
    }
}

/// One reading of a feed.
pub(crate) struct Reading {
    pages: Pages,
    parts: Prefetch<Part>,
    schema: SchemaRef,
    /// The same, without the feed's own columns.
    of_table: SchemaRef,
    files_opened: usize,
}

impl Reading {
    pub fn new(feed: Arc<Feed>, schema: SchemaRef) -> Self {
        let of_table = Arc::new(ArrowSchema::new(&schema.fields()[..schema.fields().len() - 2]));
        Self { pages: Pages::new(feed), parts: Prefetch::default(), schema, of_table, files_opened: 0 }
    }

    pub fn files_opened(&self) -> usize {
        self.files_opened
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>> {
        let feed = self.pages.feed.clone();
        let threads = parallel::cores(&*feed.home.files.local);
        loop {
            interrupt::check()?;
            let read = |part: Part| part.labelled(&self.of_table, self.schema.clone());
            if let Some(batch) = self.parts.next(threads, &Part::size, &read)? {
                return Ok(Some(batch));
            }
            let changes = self.pages.take(OPENED_AT_ONCE)?;
            if changes.is_empty() {
                return Ok(None);
            }
            self.files_opened += changes.len();
            let opened = parallel::map(changes, threads, |change| parts_of(&feed.home, feed.table(), change))?;
            self.parts.unread.extend(opened.into_iter().flatten());
        }
    }
}

/// The changed rows of one row group.
pub(crate) struct Part {
    change: Arc<ChangedRows>,
    file: Arc<(ParquetFile, KeyValues)>,
    group: usize,
    /// The place of the row group's first row in its file.
    start: u64,
    count: u64,
}

pub(crate) fn parts_of(home: &Home, table: &TableInfo, change: ChangedRows) -> Result<Vec<Part>> {
    let (change, mut parts) = (Arc::new(change), Vec::new());
    let (SomeRows::Only(listed) | SomeRows::AllBut(listed)) = &change.rows;
    for record in &change.directory.files {
        let file =
            Arc::new((home.open(table, &change.directory, record)?, key_values(table, &change.directory.partition)?));
        let mut start = 0;
        for group in 0..file.0.footer().num_row_groups() {
            let rows = file.0.rows_in_group(group) as u64;
            let own = listed.count_before(start + rows) - listed.count_before(start);
            let count = if matches!(change.rows, SomeRows::Only(_)) { own } else { rows - own };
            parts.extend((count > 0).then(|| Part { change: change.clone(), file: file.clone(), group, start, count }));
            start += rows;
        }
    }
    Ok(parts)
}

impl Part {
    fn size(&self) -> Size {
        let (file, rows) = (&self.file.0, self.file.0.rows_in_group(self.group) as u64);
        let bytes = file.footer().row_group(self.group).compressed_size().max(0) as u64;
        Size { rows: self.count, bytes: (bytes / rows).saturating_mul(self.count) }
    }

    /// None if it is the whole row group.
    fn selection(&self) -> Option<BooleanBuffer> {
        let rows = self.file.0.rows_in_group(self.group);
        if self.count == rows as u64 {
            return None;
        }
        let (SomeRows::Only(listed) | SomeRows::AllBut(listed)) = &self.change.rows;
        let (is_listed_wanted, mut wanted) =
            (matches!(self.change.rows, SomeRows::Only(_)), BooleanBufferBuilder::new(rows));
        wanted.append_n(rows, !is_listed_wanted);
        let own = listed.from(self.start).map(|row| (row - self.start) as usize).take_while(|row| *row < rows);
        own.for_each(|row| wanted.set_bit(row, is_listed_wanted));
        Some(wanted.finish())
    }

    pub fn read(&self, schema: &SchemaRef) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        self.read_selected(schema, self.selection())
    }

    fn read_selected(
        &self,
        schema: &SchemaRef,
        selection: Option<BooleanBuffer>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        self.file.0.within(self.group, selection)?.read(schema.clone(), &self.file.1)
    }

    fn labelled(self, of_table: &SchemaRef, schema: SchemaRef) -> Result<Batches> {
        let selection = self.selection();
        let places: Vec<_> =
            selection.as_ref().map_or_else(|| (0..self.count as usize).collect(), |rows| rows.set_indices().collect());
        let commit = self.change.commit;
        let explain = move |error| of_earlier_schema(error, commit);
        let (batches, mut places) = (self.read_selected(of_table, selection).map_err(explain)?, places.into_iter());
        let [plain, updated] =
            if self.change.is_removal { ["delete", "update_before"] } else { ["insert", "update_after"] };
        let mut label = move |batch: RecordBatch| {
            let rows = batch.num_rows();
            let kind = |place| if self.change.updated.contains(self.start + place as u64) { updated } else { plain };
            let kinds: ArrayRef = Arc::new(StringArray::from_iter_values(places.by_ref().take(rows).map(kind)));
            let commits: ArrayRef = Arc::new(Int64Array::from(vec![commit as i64; rows]));
            batch_of(schema.clone(), batch.columns().iter().cloned().chain([commits, kinds]).collect(), rows)
        };
        Ok(Box::new(batches.map(move |batch| label(batch.map_err(explain)?))))
    }
}

/// A replaced or restored schema, or a cast after a delete, may give a column a type that its earlier values cannot have.
fn of_earlier_schema(error: Error, commit: CommitNumber) -> Error {
    if error.kind() != ErrorKind::InvalidArgument || !error.context().contains_key("column") {
        return error;
    }
    let advice = "leave the column out, give an until from before its type changed, or read the table afresh";
    error
        .about(format!("the rows that commit {commit} changed are of an earlier schema; {advice}"))
        .with("commit", commit)
}
