//! Hive's operations for workers and cleaners. None of them can change a managed table's rows.

use super::{in_line, initiator, require};
use crate::prelude::*;
use crate::records::{Job, NO_CLEANUP, TABLES};
use crate::txns::{debris, pins};
use crate::values::CompactionState::{Initiated, ReadyForCleaning, Succeeded, Working};

pub(crate) fn find_next_to_compact(db: &mut Db, args: FindNextToCompact) -> Result<Option<Compaction>> {
    limits::check_text("worker_id", &args.worker_id, limits::TEXT_BYTES)?;
    let Some(mut job) = in_line(db, Initiated, false).next().transpose()? else { return Ok(None) };
    job.claim(db, args.worker_id, None, Vec::new());
    job.show(db).map(Some)
}

pub(crate) fn set_run_as(db: &mut Db, args: SetRunAs) -> Result<()> {
    limits::check_text("user", &args.user, limits::TEXT_BYTES)?;
    Job { run_as: Some(args.user), ..unfinished(db, args.id)? }.save(db);
    Ok(())
}

pub(crate) fn set_compaction_highest_txn_id(db: &mut Db, args: SetCompactionHighestTxnId) -> Result<()> {
    Job { highest_txn: Some(args.highest_txn_id), ..unfinished(db, args.id)? }.save(db);
    Ok(())
}

fn unfinished(db: &Db, id: u64) -> Result<Job> {
    in_state(db, id, &[Initiated, Working, ReadyForCleaning], None)
}

pub(crate) fn in_state(db: &Db, id: u64, states: &[CompactionState], worker: Option<&str>) -> Result<Job> {
    let job = require(db, id)?;
    let refuse =
        |why: String| Err(Error::invalid(format!("compaction {id} {why}")).with("id", id).with("state", job.state));
    if !states.contains(&job.state) {
        let wanted: Vec<_> = states.iter().map(|state| state.text()).collect();
        return refuse(format!("is {}, not {}", job.state.text(), wanted.join(" or ")));
    }
    match worker {
        Some(worker) if job.claim.as_ref().is_none_or(|claim| claim.worker != worker) => {
            refuse(format!("is not held by the worker {}", quoted(worker)))
        }
        _ => Ok(job),
    }
}

pub(crate) fn mark_compacted(db: &mut Db, args: MarkCompacted) -> Result<()> {
    let mut job = in_state(db, args.id, &[Working], args.worker_id.as_deref())?;
    if job.is_managed {
        return Err(Error::invalid(format!(
            "compaction {} is of a managed table, and ends with publish_compaction",
            job.id
        )));
    }
    // A commit of its own tells the snapshots that came before it from those after.
    job.compacted_at = db.next_commit();
    job.move_to(db, ReadyForCleaning);
    Ok(())
}

pub(crate) fn find_ready_to_clean(db: &Db) -> Result<Vec<Compaction>> {
    let mut ready = Vec::new();
    for job in in_line(db, ReadyForCleaning, false) {
        let job = job?;
        if job.compacted_at <= pins::oldest(db, job.table)? && !TABLES.expect(db, job.table)?.has_flag(NO_CLEANUP) {
            ready.push(job.show(db)?);
        }
    }
    Ok(ready)
}

pub(crate) fn mark_cleaned(db: &mut Db, OneCompaction { id }: OneCompaction) -> Result<()> {
    let mut job = in_state(db, id, &[ReadyForCleaning], None)?;
    if let Some(claim) = job.claim.as_ref().filter(|_| !job.is_managed) {
        let covers = |partition: &str, txn| {
            (job.partition.is_empty() || job.partition == partition) && Some(txn) <= job.highest_txn
        };
        debris::forget_partitions(db, job.table, |txn, debris, partition| {
            debris.serial <= claim.debris_serial && covers(partition, txn)
        })?;
        initiator::withdraw(db, job.table, &job.partition, |partition, last| {
            last.commit <= claim.commit && covers(partition, last.txn)
        })?;
    }
    job.move_to(db, Succeeded);
    Ok(())
}
