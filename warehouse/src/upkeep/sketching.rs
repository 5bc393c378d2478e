//! Keeps the distinct counts of analyzed tables up to date, by adding the rows that the change feed has since.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::operations::{AsOf, ChangeRange, PartitionAnalysis, RecordAnalysis, StaleSketches, TableInfo};
use txnstore_core::{CommitNumber, DistinctSketch, ErrorKind, Partition, Partitions, Result, Schema, interrupt};

use super::analyze::analyze;
use crate::columns::distinct;
use crate::columns::types::to_arrow_schema;
use crate::read::batches::column_named;
use crate::read::feed::{Feed, Pages, parts_of};
use crate::{Snapshot, Store};

/// A sketch takes up to 16 KB, and those of so many partitions are held at once.
const PARTITIONS_AT_ONCE: usize = 64;

/// One for each column that is not nested.
pub(super) struct Sketches(Vec<(String, DistinctSketch)>);

impl Sketches {
    pub fn new(schema: &Schema) -> Self {
        let flat = schema.columns().filter(|column| !column.data_type.is_nested());
        Self(flat.map(|column| (column.name.clone(), DistinctSketch::default())).collect())
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0
            .iter_mut()
            .try_for_each(|(name, sketch)| column_named(batch, name).map(|values| distinct::add_to(sketch, values)))
    }

    pub fn into_texts(self) -> BTreeMap<String, String> {
        self.0.into_iter().map(|(name, sketch)| (name, sketch.to_text())).collect()
    }
}

pub(super) fn refresh(store: &Store, StaleSketches { table, partitions, .. }: StaleSketches) -> Result<()> {
    let snapshot = store.read(Some(vec![table.clone()]))?;
    let (mut whole, sketched): (Vec<_>, Vec<_>) = partitions.into_iter().partition(|(_, as_of)| *as_of == 0);
    for some in sketched.chunks(PARTITIONS_AT_ONCE) {
        match add_new_rows(store, &snapshot, &table, some) {
            // The feed no longer reaches back so far.
            Err(error) if error.kind() == ErrorKind::NotFound => whole.extend_from_slice(some),
            outcome => outcome?,
        }
    }
    for some in whole.chunks(PARTITIONS_AT_ONCE) {
        let names = some.iter().map(|(name, _)| Partition::Name(name.clone()));
        analyze(&snapshot, &table, Some(Partitions::List(names.collect())), None)?;
    }
    Ok(())
}

fn add_new_rows(store: &Store, snapshot: &Snapshot, name: &str, partitions: &[(String, CommitNumber)]) -> Result<()> {
    let (table_id, latest) = snapshot.table_for_changes(name)?;
    let since = AsOf::Commit(partitions.iter().map(|(_, as_of)| *as_of).min().unwrap_or_default());
    // Only the files of the changes are wanted, whatever has become of their columns.
    let range = ChangeRange { table_id, since, until: None, latest: Some(latest), columns: Some(Vec::new()) };
    let feed = Arc::new(Feed::open(store, range)?);
    let (table, schema) = (feed.table(), flat_columns(feed.table())?);
    let new = partitions.iter().map(|(partition, as_of)| (partition, (*as_of, Sketches::new(&table.schema))));
    let (mut sketches, mut pages) = (BTreeMap::from_iter(new), Pages::new(feed.clone()));
    while let Some(change) = pages.take(1)?.pop() {
        // After a removal the store has forgotten the partition's sketches, and will not take these.
        let wanted = sketches.get_mut(&change.directory.partition).filter(|_| !change.is_removal);
        let Some((_, sketches)) = wanted.filter(|(as_of, _)| change.commit > *as_of) else { continue };
        for part in parts_of(&feed.home, table, change)? {
            part.read(&schema)?.try_for_each(|batch| sketches.add(&interrupt::check().and(batch)?))?;
        }
    }
    let analysis = |(partition, (as_of, sketches)): (&String, (_, Sketches))| PartitionAnalysis {
        partition: partition.clone(),
        sketches: sketches.into_texts(),
        adds_to: Some(as_of),
        ..Default::default()
    };
    let (txn_id, partitions) = (snapshot.txn_id()?, sketches.into_iter().map(analysis).collect());
    store.ops().record_analysis(RecordAnalysis { txn_id, table: name.to_owned(), partitions, ..Default::default() })
}

fn flat_columns(table: &TableInfo) -> Result<SchemaRef> {
    let flat = table.schema.columns().filter(|column| !column.data_type.is_nested());
    Ok(Arc::new(to_arrow_schema(&Schema::new(flat.cloned())?)))
}
