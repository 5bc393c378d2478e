//! Finished jobs: how many are kept, and what a run of failures means.

use super::api::CompactionState::{Attempted, Failed, Succeeded};
use super::api::{CompactionType, FailedCompactions, OnePartition};
use super::{BY_TARGET, JOBS};
use crate::catalog::lookup;
use crate::catalog::names::TableName;
use crate::db::Db;
use crate::error::Result;
use crate::ids::TableId;

pub(super) fn has_too_many_failures(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    let jobs = BY_TARGET.under(db, (table, partition)).rev().to_vec()?;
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
    let table = lookup::target(db, &TableName::parse(&args.table)?, None)?;
    let partition = lookup::partition_name(db, table.as_ref(), args.partition.as_ref())?;
    Ok(FailedCompactions {
        too_many_failures: table.map_or(Ok(false), |table| has_too_many_failures(db, table.id, &partition))?,
    })
}

pub(crate) fn purge_compaction_history(db: &mut Db) -> Result<()> {
    let settings = db.settings.clone();
    // Fewer failures than the threshold would never reach it.
    let kept_failures = settings.history_failed.max(settings.failed_compactions_threshold);
    let newest_first = BY_TARGET.all(db).rev().to_vec()?;
    for target in newest_first.chunk_by(|(a, _), (b, _)| (a.0, &a.1) == (b.0, &b.1)) {
        let mut room =
            [(Succeeded, settings.history_succeeded), (Failed, kept_failures), (Attempted, settings.history_attempted)];
        let mut later_successes = Vec::new();
        for ((.., id), state) in target {
            let Some((_, room)) = room.iter_mut().find(|(finished, _)| finished == state) else { continue };
            let job = JOBS.expect(db, *id)?;
            let is_made_up_for = *state != Succeeded
                && [CompactionType::Major, job.kind].iter().any(|kind| later_successes.contains(kind))
                && db.is_older(job.ended_ms.unwrap_or_default(), settings.history_timeout_ms);
            if *room == 0 || is_made_up_for {
                job.remove(db);
            }
            *room = room.saturating_sub(1);
            if *state == Succeeded && !later_successes.contains(&job.kind) {
                later_successes.push(job.kind);
            }
        }
    }
    Ok(())
}
