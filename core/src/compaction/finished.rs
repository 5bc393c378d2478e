//! Finished jobs: how many are kept, and what a run of failures means.

use super::NEVER;
use crate::catalog::lookup;
use crate::db::{Budget, run_to_end};
use crate::prelude::*;
use crate::records::{Cursor, DROPPED, JOBS, JOBS_BY_TARGET, JOBS_TO_TRIM, Job, Sweep, TableName};
use crate::values::CompactionState::{Attempted, Failed, Succeeded};

pub(super) fn has_too_many_failures(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    let jobs = JOBS_BY_TARGET.under(db, (table, partition)).rev().to_vec()?;
    let ended = jobs.iter().filter(|(_, state)| [Succeeded, Failed].contains(state));
    let failures: Vec<_> = ended.take_while(|(_, state)| *state == Failed).map(|((.., id), _)| *id).collect();
    let Some(newest) = failures.first().filter(|_| failures.len() as u64 >= db.settings.failed_compactions_threshold)
    else {
        return Ok(false);
    };
    let retry_ms = db.settings.failed_compactions_retry_ms;
    Ok(retry_ms == 0 || !db.is_older(JOBS.expect(db, *newest)?.ended_ms.unwrap_or_default(), retry_ms))
}

pub(crate) fn check_failed_compactions(db: &Db, args: OnePartition) -> Result<FailedCompactions> {
    let table = lookup::any(db, &TableName::parse(&args.table)?)?;
    let partition = lookup::partition_name(db, table.as_ref(), args.partition.as_ref())?;
    Ok(FailedCompactions {
        too_many_failures: table.map_or(Ok(false), |table| has_too_many_failures(db, table.id, &partition))?,
    })
}

pub(crate) fn purge_compaction_history(db: &mut Db) -> Result<()> {
    if Sweep::ReviewJobs.resume(db)?.is_some() {
        run_to_end(db, review)?;
    }
    run_to_end(db, trim_due)
}

/// Has every finished job trimmed by today's settings, and forgets those of dropped tables.
pub(crate) fn review(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    JOBS.walk(db, cursor, |db, _, job| {
        if DROPPED.contains(db, job.table)? {
            job.remove(db);
        } else {
            job.trim_at(db, 0);
        }
        Ok(())
    })
}

/// Each trim takes its jobs out of what is due, so this needs no place to go on from.
pub(crate) fn trim_due(db: &mut Db, start: Cursor) -> Result<Option<Cursor>> {
    let budget = Budget::new(db);
    while let Some(((_, id), ())) = JOBS_TO_TRIM.all(db).before((db.now + 1, 0)).first()? {
        let job = JOBS.expect(db, id)?;
        trim(db, job.table, &job.partition)?;
        if budget.is_spent(db) {
            return Ok(Some(start));
        }
    }
    Ok(None)
}

fn trim(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    let settings = db.settings.clone();
    // Fewer failures than the threshold would never reach it.
    let kept_failures = settings.history_failed.max(settings.failed_compactions_threshold);
    let mut room =
        [(Succeeded, settings.history_succeeded), (Failed, kept_failures), (Attempted, settings.history_attempted)];
    let mut later_successes = Vec::new();
    for ((.., id), state) in JOBS_BY_TARGET.under(db, (table, partition)).rev().to_vec()? {
        let Some((_, room)) = room.iter_mut().find(|(finished, _)| *finished == state) else { continue };
        let job = JOBS.expect(db, id)?;
        let is_made_up_for =
            state != Succeeded && [CompactionType::Major, job.kind].iter().any(|kind| later_successes.contains(kind));
        let expiry_ms = match is_made_up_for {
            true => job.ended_ms.unwrap_or_default().saturating_add(settings.history_timeout_ms + 1),
            false => NEVER,
        };
        if state == Succeeded && !later_successes.contains(&job.kind) {
            later_successes.push(job.kind);
        }
        if *room == 0 || expiry_ms <= db.now {
            job.remove(db);
        } else {
            job.trim_at(db, expiry_ms);
        }
        *room = room.saturating_sub(1);
    }
    Ok(())
}

impl Job {
    fn trim_at(mut self, db: &mut Db, time_ms: u64) {
        if self.trim_at_ms != time_ms {
            self.remove(db);
            self.trim_at_ms = time_ms;
            self.save(db);
        }
    }
}

/// For when files that were replaced at this time are gone. An earlier job's error may quote them.
pub(crate) fn scrub_errors(db: &mut Db, table: TableId, partition: &str, replaced_ms: u64) -> Result<()> {
    for ((.., id), state) in JOBS_BY_TARGET.under(db, (table, partition)).to_vec()? {
        if matches!(state, Failed | Attempted) {
            let job = JOBS.expect(db, id)?;
            if job.error.is_some() && job.queued_ms <= replaced_ms {
                Job { error: Some("its error was erased with the files that it was about".into()), ..job }.save(db);
            }
        }
    }
    Ok(())
}
