//! A managed table's job: claimed in a transaction, and published in the step that ends it.

use super::api::CompactionState::{Initiated, ReadyForCleaning, Succeeded, Working};
use super::api::{ClaimCompaction, CompactionPlan, Merge, PublishCompaction};
use super::planning::{OpenWrites, PlannedMerge};
use super::{JOBS, Job, TO_CLEAN, initiator};
use crate::catalog::selection::Selection;
use crate::catalog::{TABLES, Table, schemas};
use crate::db::Db;
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, CompactionId, TableId, TxnId};
use crate::segments::api::DataFile;
use crate::segments::directories::DirectoryName;
use crate::segments::sent_figures::{self, Place};
use crate::segments::{self, LIVE, Segment, files};
use crate::statistics::api::Figures;
use crate::statistics::managed;
use crate::txns::abort::abort_because;
use crate::txns::debris::{self, Debris};
use crate::txns::timeouts::Owner;
use crate::txns::{self, Holder, OPEN_TXNS, Txn};

pub(crate) fn claim_compaction(db: &mut Db, args: ClaimCompaction) -> Result<Option<CompactionPlan>> {
    if let Some(txn) = JOBS.get(db, args.id)?.and_then(|job| job.claim?.txn) {
        Owner::Txn(txn).expire(db)?;
    }
    let Some(mut job) = super::find(db, args.id)?.filter(|job| job.is_managed && job.state == Initiated) else {
        return Ok(None);
    };
    let table = TABLES.expect(db, job.table)?;
    let selection = if job.partition.is_empty() { Selection::All } else { Selection::one(&job.partition) };
    let partitions =
        managed::partitions(db, table.id, &selection).map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>>>()?;

    let holder = Holder::new(db, job.run_as.clone(), None, Some(format!("compaction {}", job.id)), args.scope)?;
    let worker_id = format!("{}-{}", holder.host.as_deref().unwrap_or("local"), db.counters.txn + 1);
    let txn = Txn { compaction: Some(job.id), ..txns::open::open(db, holder, Some(vec![table.id]))? };
    let (open, mut planned, mut merges) = (OpenWrites::of(db, table.id)?, Vec::new(), Vec::new());
    for partition in partitions {
        let live = segments::live_in(db, table.id, &partition)?;
        for run in open.runs(db, &partition, &live, job.kind)? {
            let merge = PlannedMerge::new(&partition, &live[run.clone()], job.kind, txn.id);
            let inputs = live[run]
                .iter()
                .map(|segment| segment.clone().without_figures().into_directory(partition.clone()))
                .collect();
            merges.push(Merge { inputs, output: merge.output.path(&partition) });
            planned.push(merge);
        }
    }
    if merges.is_empty() {
        job.move_to(db, Succeeded);
        return txn.close(db).map(|()| None);
    }
    OPEN_TXNS.put(db, txn.id, &txn);
    job.claim(db, worker_id.clone(), Some(txn.id), planned);
    Ok(Some(CompactionPlan {
        txn_id: txn.id,
        worker_id,
        table: table.info(db, &table.name, schemas::latest(db, table.id)?),
        merges,
    }))
}

pub(crate) fn publish_compaction(db: &mut Db, args: PublishCompaction) -> Result<bool> {
    let txn = txns::require_open(db, args.txn_id)?;
    let id = txn.compaction.ok_or_else(|| Error::invalid(format!("{} runs no compaction", txn.id)))?;
    let mut job = JOBS.expect(db, id)?;
    let (table, planned) = (TABLES.expect(db, job.table)?, job.merges().to_vec());
    if planned.len() != args.outputs.len() {
        return Err(Error::invalid(format!(
            "compaction {id} has {} merges, not {}",
            planned.len(),
            args.outputs.len()
        )));
    }
    let Some(inputs) =
        planned.iter().map(|merge| live_inputs(db, table.id, merge)).collect::<Result<Option<Vec<_>>>>()?
    else {
        abort_because(db, txn.id, "a writer replaced what it was compacting")?;
        JOBS.expect(db, id)?.move_to(db, Succeeded);
        return Ok(false);
    };

    let commit = db.next_commit();
    txns::history::record(db, commit, Some(&txn), Vec::new())?;
    let mut figures = managed::Update::begin(db, &table, commit)?;
    for (number, ((merge, inputs), mut files)) in planned.iter().zip(inputs).zip(args.outputs).enumerate() {
        sent_figures::restore(db, &txn, Place::Merge { number }, &mut files)?;
        swap(db, &table, merge, inputs, files, commit)?;
        figures.refold(db, &merge.partition)?;
        if LIVE.under(db, (table.id, &merge.partition)).keys().take(2).count() == 1 {
            initiator::withdraw(db, table.id, &merge.partition, |partition, _| partition == merge.partition)?;
        }
    }
    figures.finish(db);
    job.compacted_at = commit;
    job.move_to(db, ReadyForCleaning);
    txn.close(db).map(|()| true)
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
        (Figures::of(inputs.iter().flat_map(|input| &input.files)).row_count, Figures::of(&files).row_count);
    if let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) {
        return Err(Error::invalid(format!(
            "the merge in {} has {after} rows where its inputs have {before}",
            table.describe(&merge.partition)
        )));
    }
    for input in inputs {
        segments::retire(db, table.id, &merge.partition, input, commit)?;
    }
    segments::add(db, table.id, &merge.partition, &Segment { name: merge.output, added: commit, files })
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
    for (.., id) in TO_CLEAN.under(db, (table,)).before((table, through + 1, 0)).keys().collect::<Result<Vec<_>>>()? {
        JOBS.expect(db, id)?.move_to(db, Succeeded);
    }
    Ok(())
}
