//! The merges of a managed table's job: planned, and then published or abandoned.

use super::initiator;
use super::planning::OpenWrites;
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{
    Debris, DirectoryName, JOBS, JOBS_TO_CLEAN, Job, LIVE, PlannedMerge, Segment, Selection, TABLES, Table, Txn,
};
use crate::segments::sent_figures::Spot;
use crate::segments::{self, files, sent_figures};
use crate::statistics::managed;
use crate::txns::{debris, history};
use crate::values::CompactionState::{Initiated, ReadyForCleaning, Succeeded, Working};

/// The merges of a job that is to run in this transaction, as they are stored and as its worker is told them.
pub(crate) fn plan(db: &Db, job: &Job, txn: TxnId) -> Result<(Vec<PlannedMerge>, Vec<Merge>)> {
    let selection = if job.partition.is_empty() { Selection::All } else { Selection::one(&job.partition) };
    let partitions =
        segments::partitions(db, job.table, &selection).map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>>>()?;
    let (open, mut planned, mut merges) = (OpenWrites::of(db, job.table)?, Vec::new(), Vec::new());
    for partition in partitions {
        let live = segments::live_in(db, job.table, &partition)?;
        for run in open.runs(db, &partition, &live, job.kind)? {
            let merge = PlannedMerge::new(&partition, &live[run.clone()], job.kind, txn);
            let inputs = live[run]
                .iter()
                .map(|segment| segment.clone().without_figures().into_directory(partition.clone()))
                .collect();
            merges.push(Merge { inputs, output: merge.output.path(&partition) });
            planned.push(merge);
        }
    }
    Ok((planned, merges))
}

/// Puts a job's outputs in the place of its inputs, in a commit of their own. False if a writer has replaced an input.
pub(crate) fn publish(db: &mut Db, txn: &Txn, mut job: Job, outputs: Vec<Vec<DataFile>>) -> Result<bool> {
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

    let commit = db.next_commit();
    history::record(db, commit, Some(txn), Vec::new())?;
    let mut figures = managed::Update::begin(db, &table, commit)?;
    for (number, ((merge, inputs), mut files)) in planned.iter().zip(inputs).zip(outputs).enumerate() {
        sent_figures::restore(db, txn, Spot::Merge { number }, &mut files)?;
        swap(db, &table, merge, inputs, files, commit)?;
        figures.refold(db, &merge.partition)?;
        if LIVE.under(db, (table.id, &merge.partition)).keys().take(2).count() == 1 {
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
    merge: &PlannedMerge,
    inputs: Vec<Segment>,
    mut files: Vec<DataFile>,
    commit: CommitNumber,
) -> Result<()> {
    let schema = schemas::latest(db, table.id)?;
    files::normalize(&mut files, &schema.columns, &schema.partitioning(table), &merge.partition, merge.output)?;
    let (before, after) =
        (Figures::of_stored(inputs.iter().flat_map(|input| &input.files)).row_count, Figures::of(&files).row_count);
    if let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) {
        return Err(Error::invalid(format!(
            "the merge in {} has {after} rows where its inputs have {before}",
            table.describe(&merge.partition)
        )));
    }
    for input in inputs {
        segments::retire(db, table.id, &merge.partition, input, commit)?;
    }
    segments::add(
        db,
        table.id,
        &merge.partition,
        &Segment { name: merge.output, added: commit, files: convert_all(files) },
    )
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
