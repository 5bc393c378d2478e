//! Takes every figure afresh from a snapshot's files, with a sketch of each column's distinct values.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::operations::{
    DataFile, Directory, PartitionAnalysis, RecordAnalysis, Round, StalePartition, TableInfo,
};
use txnstore_core::{Partition, Partitions, Reason, Result, interrupt};

use super::compact::is_own_failure;
use super::sketching::{self, Sketches};
use super::{Maintenance, Meter, Reporter, Stage};
#[cfg(doc)]
use crate::Table;
use crate::columns::figures::Tally;
use crate::columns::types::to_arrow_schema;
use crate::read::file::key_values;
use crate::read::search::list;
use crate::{Snapshot, Store};

/// Partitions are recorded together until their sketches are about this large.
const BYTES_PER_COMMIT: usize = 1 << 20;

/// What [`Table::analyze`] read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Analysis {
    pub partitions: u64,
    pub files: u64,
    pub rows: u64,
}

pub(crate) fn analyze(
    snapshot: &Snapshot,
    table: &str,
    partitions: Option<Partitions>,
    mut progress: Option<Reporter<'_>>,
) -> Result<Analysis> {
    let listing = list(snapshot, table, partitions, false)?;
    let groups: Vec<_> = listing.directories.chunk_by(|a, b| a.partition == b.partition).collect();
    let (mut meter, mut report) = (Meter::new(&mut progress, Stage::Analyze, groups.len()), Analysis::default());
    let (mut unrecorded, mut bytes) = (Vec::new(), 0);
    for (done, directories) in (1..).zip(&groups) {
        let analysis = read_partition(snapshot, &listing.table, directories, true, &mut meter)?;
        for file in analysis.files.values().flatten() {
            (report.files, report.rows) = (report.files + 1, report.rows + file.row_count.unwrap_or_default());
        }
        bytes += analysis.sketches.values().map(|sketch| sketch.len() + 100).sum::<usize>();
        unrecorded.push(analysis);
        if bytes >= BYTES_PER_COMMIT || done == groups.len() {
            let (txn_id, partitions) = (snapshot.txn_id()?, std::mem::take(&mut unrecorded));
            snapshot.store().ops().record_analysis(RecordAnalysis {
                txn_id,
                table: table.to_owned(),
                partitions,
                ..Default::default()
            })?;
            bytes = 0;
        }
        meter.step_done(table)?;
    }
    Ok(Analysis { partitions: groups.len() as u64, ..report })
}

/// Takes afresh the figures of the files that have lost rows, and brings distinct counts up to date.
pub(super) fn settle(store: &Store, round: &Round, report: &mut Maintenance) -> Result<()> {
    let mut note = |table: &str, outcome: Result<()>| match outcome {
        Err(error) if error.is(Reason::OutOfReach) || error.is(Reason::NoTable) => Ok(()),
        Err(error) if is_own_failure(&error) => {
            report.failures.push(format!("cannot take the statistics of {table}: {error}"));
            Ok(())
        }
        outcome => outcome,
    };
    for StalePartition { table, partition, .. } in store.ops().find_needed_analyses(round.clone())? {
        note(&table, settle_partition(store, &table, partition))?;
    }
    for stale in store.ops().find_stale_sketches(round.clone())? {
        note(&stale.table.clone(), sketching::refresh(store, stale))?;
    }
    Ok(())
}

fn settle_partition(store: &Store, table: &str, partition: String) -> Result<()> {
    let snapshot = store.read(Some(vec![table.to_owned()]))?;
    let mut listing = list(&snapshot, table, Some(Partitions::List(vec![Partition::Name(partition)])), false)?;
    listing.directories.iter_mut().for_each(|directory| directory.files.retain(|file| file.state.has_loose_bounds));
    if listing.directories.is_empty() {
        return Ok(());
    }
    let analysis = read_partition(
        &snapshot,
        &listing.table,
        &listing.directories,
        false,
        &mut Meter::new(&mut None, Stage::Analyze, 1),
    )?;
    let (txn_id, table) = (snapshot.txn_id()?, table.to_owned());
    store.ops().record_analysis(RecordAnalysis { txn_id, table, partitions: vec![analysis], ..Default::default() })
}

fn read_partition(
    snapshot: &Snapshot,
    table: &TableInfo,
    directories: &[Directory],
    takes_sketches: bool,
    meter: &mut Meter<'_, '_>,
) -> Result<PartitionAnalysis> {
    let (partition, home) = (directories[0].partition.clone(), snapshot.home(&table.location)?);
    let (schema, keys) = (Arc::new(to_arrow_schema(&table.schema)), key_values(table, &partition)?);
    let mut sketches = takes_sketches.then(|| Sketches::new(&table.schema));
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (done, directory) in directories.iter().enumerate() {
        meter.within_step(&table.name, done as f64 / directories.len() as f64)?;
        for record in &directory.files {
            let file = home.open(table, directory, &DataFile { row_count: None, ..record.clone() })?;
            let mut tally = Tally::default();
            for batch in file.read(schema.clone(), &keys)? {
                let batch = interrupt::check().and(batch)?;
                tally.add(&batch);
                sketches.iter_mut().try_for_each(|sketches| sketches.add(&batch))?;
            }
            // A column that the table does not know yet may still come to be one of its own.
            let all_columns = file.schema().fields().iter().all(|field| table.schema.column(field.name()).is_some());
            let analyzed =
                DataFile { row_count: Some(tally.rows), columns: tally.columns, all_columns, ..record.clone() };
            files.entry(directory.path.clone()).or_default().push(analyzed);
        }
    }
    let sketches = sketches.map(Sketches::into_texts).unwrap_or_default();
    Ok(PartitionAnalysis { partition, files, sketches, ..Default::default() })
}
