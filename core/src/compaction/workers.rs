//! Hive's operations for workers and cleaners. None of them can change a managed table's rows.

use super::api::CompactionState::{Attempted, Failed, Initiated, ReadyForCleaning, Succeeded, Working};
use super::api::*;
use super::{BY_STATE, JOBS, Job, in_line, initiator, queue, require};
use crate::catalog::TABLES;
use crate::db::{Cursor, Db, log};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::txns::abort::abort_because;
use crate::txns::{debris, pins};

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

fn in_state(db: &Db, id: u64, states: &[CompactionState], worker: Option<&str>) -> Result<Job> {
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
        if job.compacted_at <= pins::oldest(db, job.table)? && !TABLES.expect(db, job.table)?.has_flag("no_cleanup") {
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

pub(crate) fn mark_failed(db: &mut Db, args: MarkFailed) -> Result<()> {
    limits::check_text("error", args.error.as_deref().unwrap_or_default(), limits::LONG_TEXT_BYTES)?;
    // In Hive's calls 0 stands for none.
    match (args.id.filter(|id| *id != 0), &args.table) {
        (Some(id), None) => {
            let mut job = in_state(db, id, &[Initiated, Working, ReadyForCleaning], args.worker_id.as_deref())?;
            log!(db, WARN, "compaction {id} failed: {}", quoted(args.error.as_deref().unwrap_or("no cause was given")));
            if let Some(txn) = job.claim.as_ref().and_then(|claim| claim.txn) {
                abort_because(db, txn, "its compaction failed")?;
                require(db, id)?.remove(db);
            }
            job.error = args.error;
            job.move_to(db, Failed);
        }
        (None, Some(table)) => {
            let job = queue::draft(db, table, args.partition.as_ref(), args.r#type.unwrap_or(CompactionType::Minor))?;
            queue::insert(db, Job { state: Attempted, error: args.error, ended_ms: Some(db.now), ..job });
        }
        _ => return Err(Error::invalid("mark_failed needs either id or table")),
    }
    Ok(())
}

fn revoke(db: &mut Db, is_revoked: impl Fn(&Db, &super::Claim) -> bool) -> Result<()> {
    let working = in_line(db, Working, false).chain(in_line(db, Working, true)).collect::<Result<Vec<_>>>()?;
    for job in working {
        if job.claim.as_ref().is_some_and(|claim| is_revoked(db, claim)) {
            take_back(db, job)?;
        }
    }
    Ok(())
}

fn take_back(db: &mut Db, mut job: Job) -> Result<()> {
    match job.claim.as_ref().and_then(|claim| claim.txn) {
        // The abort puts the job back.
        Some(txn) => drop(abort_because(db, txn, "its compaction was taken back from its worker")?),
        None => job.move_to(db, Initiated),
    }
    Ok(())
}

/// Takes back the jobs that have run for longer than `worker_timeout_ms`.
pub(crate) fn revoke_overdue(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    BY_STATE.walk_skipping(db, cursor, |db, (line, id), _| {
        let job = JOBS.expect(db, id)?;
        if job.state != Working {
            return Ok(Some(BY_STATE.cursor_at((line + 1, 0))));
        }
        if job.claim.as_ref().is_some_and(|claim| db.is_older(claim.started_ms, db.settings.worker_timeout_ms)) {
            take_back(db, job)?;
        }
        Ok(None)
    })
}

pub(crate) fn revoke_from_local_workers(db: &mut Db, args: RevokeFromLocalWorkers) -> Result<()> {
    revoke(db, |_, claim| {
        claim.worker.rsplit_once('-').map_or(claim.worker.as_str(), |(host, _)| host) == args.hostname
    })
}

pub(crate) fn revoke_timedout_workers(db: &mut Db, args: RevokeTimedoutWorkers) -> Result<()> {
    revoke(db, |db, claim| db.is_older(claim.started_ms, args.timeout_ms))
}
