//! The merges of a managed table's job: planned, and then published or abandoned.

use std::collections::BTreeMap;

use super::initiator;
use super::planning::{Judge, OpenWrites};
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{
    Debris, DirectoryName, File, JOBS, JOBS_TO_CLEAN, Job, LIVE, PlannedMerge, Segment, Selection, TABLES, Table,
    TableSchema, Txn,
};
use crate::segments::sent_figures::Spot;
use crate::segments::{self, deleted, files, sent_figures};
use crate::statistics::managed;
use crate::txns::{debris, history};
use crate::values::CompactionState::{Initiated, ReadyForCleaning, Succeeded, Working};

/// The merges of a job that is to run in this transaction, as they are stored and as its worker is told them.
///
/// A worker that gives no retention rewrites every file.
pub(crate) fn plan(
    db: &Db,
    job: &Job,
    schema: &TableSchema,
    txn: TxnId,
    retention_ms: Option<u64>,
) -> Result<(Vec<PlannedMerge>, Vec<Merge>)> {
    let selection = if job.partition.is_empty() { Selection::All } else { Selection::one(&job.partition) };
    let partitions =
        segments::partitions(db, job.table, &selection).map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>>>()?;
    let (open, mut planned, mut merges) = (OpenWrites::of(db, job.table)?, Vec::new(), Vec::new());
    for partition in partitions {
        let live = segments::live_in(db, job.table, &partition)?;
        let judge = Judge::new(db, job.table, &partition, schema, retention_ms.unwrap_or_default())?;
        let input = |file: &File| {
            let mut input = DataFile::from(File { columns: Default::default(), all_columns: false, ..file.clone() });
            if let Some(lost) = judge.thinned.get(&file.id) {
                input.row_count = file.row_count.map(|rows| rows.saturating_sub(lost.count));
                input.state.deleted = deleted::rows(db, job.table, file.id)?;
            }
            input.state.is_kept = judge.keeps(file);
            Ok(input)
        };
        for run in open.runs(db, &partition, &live, job.kind, &judge)? {
            let merge = PlannedMerge::new(&partition, &live[run.clone()], job.kind, txn, schema.lineage.version);
            let mut inputs = Vec::new();
            for segment in &live[run] {
                let files = segment.files.iter().map(input).collect::<Result<_>>()?;
                inputs.push(Directory { partition: partition.clone(), path: segment.name.path(&partition), files });
            }
            merges.push(Merge { inputs, output: merge.output.path(&partition) });
            planned.push(merge);
        }
    }
    Ok((planned, merges))
}

/// Puts a job's outputs in the place of its inputs, in a commit of their own. False if a writer has replaced an input,
/// deleted a row that the worker does not know of, or altered the table.
pub(crate) fn publish(db: &mut Db, txn: &Txn, mut job: Job, args: PublishCompaction) -> Result<bool> {
    let PublishCompaction { outputs, deleted_rows, .. } = args;
    let (table, planned) = (TABLES.expect(db, job.table)?, job.merges().to_vec());
    if planned.len() != outputs.len() {
        return Err(Error::invalid(format!(
            "compaction {} has {} merges, not {}",
            job.id,
            planned.len(),
            outputs.len()
        )));
    }
    let Some(inputs) =
        planned.iter().map(|merge| live_inputs(db, table.id, merge)).collect::<Result<Option<Vec<_>>>>()?
    else {
        return Ok(false);
    };
    let (schema, mut lost) = (schemas::latest(db, table.id)?, 0);
    for ((merge, inputs), outputs) in planned.iter().zip(&inputs).zip(&outputs) {
        let mut thinned = deleted::live_thinned(db, table.id, &merge.partition)?;
        outputs.iter().for_each(|kept| drop(thinned.remove(&kept.state.id)));
        let rewritten = inputs.iter().flat_map(|input| &input.files).filter_map(|file| thinned.get(&file.id));
        lost += rewritten.map(|record| record.count).sum::<u64>();
    }
    if lost != deleted_rows.unwrap_or_default() || planned.iter().any(|merge| merge.version != schema.lineage.version) {
        return Ok(false);
    }

    let commit = db.next_compaction_commit();
    history::record_concerning(db, commit, Some(txn), Vec::new(), Some(table.id))?;
    let mut figures = managed::Update::begin(db, &table, commit)?;
    for (number, ((merge, inputs), mut files)) in planned.iter().zip(inputs).zip(outputs).enumerate() {
        sent_figures::restore(db, txn, Spot::Merge { number }, &mut files)?;
        swap(db, &table, &schema, merge, inputs, files, commit)?;
        figures.refold(db, &merge.partition)?;
        if LIVE.under(db, (table.id, &merge.partition)).keys().take(2).count() == 1
            && deleted::live_thinned(db, table.id, &merge.partition)?.is_empty()
        {
            initiator::withdraw(db, table.id, &merge.partition, |partition, _| partition == merge.partition)?;
        }
    }
    figures.finish(db);
    job.compacted_at = commit;
    job.move_to(db, ReadyForCleaning);
    Ok(true)
}

/// `None` if any is no longer live.
fn live_inputs(db: &Db, table: TableId, merge: &PlannedMerge) -> Result<Option<Vec<Segment>>> {
    merge
        .inputs
        .iter()
        .map(|name| Ok(LIVE.get(db, (table, &merge.partition, name.high))?.filter(|live| live.name == *name)))
        .collect()
}

fn swap(
    db: &mut Db,
    table: &Table,
    schema: &TableSchema,
    merge: &PlannedMerge,
    inputs: Vec<Segment>,
    mut outputs: Vec<DataFile>,
    commit: CommitNumber,
) -> Result<()> {
    let partition = &merge.partition;
    files::normalize(&mut outputs, &schema.columns, &schema.partitioning(table), partition, merge.output)?;
    let lost_meanwhile = Vec::from_iter(outputs.iter_mut().map(|file| std::mem::take(&mut file.state.deleted)));
    let mut old = BTreeMap::from_iter(inputs.iter().flat_map(|input| &input.files).map(|file| (file.id, file)));
    let mut files = files::stored(db, outputs, schema);
    for (file, rows) in files.iter_mut().zip(lost_meanwhile) {
        match old.remove(&file.id) {
            Some(kept) => *file = File { name: std::mem::take(&mut file.name), ..kept.clone() },
            None => drop(deleted::mark(db, table.id, partition, file.id, &rows)?),
        }
    }
    let output = Segment { name: merge.output, added: commit, files };
    let rows = |segments: &[Segment]| deleted::figures(db, table.id, partition, segments).map(|all| all.row_count);
    if let Some((before, after)) = rows(&inputs)?.zip(rows(std::slice::from_ref(&output))?)
        && before != after
    {
        let place = table.describe(partition);
        return Err(Error::invalid(format!("the merge in {place} has {after} rows where its inputs have {before}")));
    }
    for input in inputs {
        segments::retire(db, table.id, partition, input, commit)?;
    }
    segments::add(db, table.id, partition, &output)
}

impl Job {
    fn merges(&self) -> &[PlannedMerge] {
        self.claim.as_ref().map_or(&[], |claim| &claim.merges)
    }
}

/// The partition and the directory that each merge of a running job is to write.
pub(crate) fn outputs(db: &Db, id: CompactionId) -> Result<Vec<(String, DirectoryName)>> {
    Ok(JOBS.expect(db, id)?.merges().iter().map(|merge| (merge.partition.clone(), merge.output)).collect())
}

/// For when a job's transaction aborts: its outputs are debris, and it waits for another worker.
pub(crate) fn abandon(db: &mut Db, id: CompactionId, txn: TxnId) -> Result<()> {
    let Some(mut job) = JOBS.get(db, id)?.filter(|job| job.state == Working) else { return Ok(()) };
    let partitions = job.merges().iter().map(|merge| merge.partition.clone()).collect();
    let directories = job.merges().iter().map(|merge| merge.output.path(&merge.partition)).collect();
    debris::record(db, job.table, txn, Debris { partitions, directories, ..Debris::default() })?;
    job.move_to(db, Initiated);
    Ok(())
}

/// Ends the jobs whose inputs have now been deleted.
pub(crate) fn finish_cleaned(db: &mut Db, table: TableId, through: CommitNumber) -> Result<()> {
    for (.., id) in JOBS_TO_CLEAN.under(db, (table,)).before((table, through + 1, 0)).key_list()? {
        JOBS.expect(db, id)?.move_to(db, Succeeded);
    }
    Ok(())
}
