//! Putting jobs in the queue, and looking at it.

use super::{initiator, line};
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Charge, JOBS, JOBS_BY_TARGET, Job, Quota, TableName};
use crate::rights;
use crate::txns::resolve;

/// A job that is not yet stored, and has no id.
pub(crate) fn draft(db: &mut Db, table: &str, partition: Option<&Partition>, kind: CompactionType) -> Result<Job> {
    let table = resolve::intern(db, &TableName::parse(table)?, None)?;
    let partition = lookup::partition_name(db, Some(&table), partition)?;
    Ok(Job { table: table.id, partition, is_managed: table.is_managed(), kind, queued_ms: db.now, ..Job::default() })
}

pub(crate) fn insert(db: &mut Db, mut job: Job) -> CompactionId {
    db.counters.compaction += 1;
    job.id = db.counters.compaction;
    job.save(db);
    job.id
}

pub(super) fn pending(db: &Db, table: TableId, partition: &str) -> Result<Option<(CompactionId, CompactionState)>> {
    let jobs = JOBS_BY_TARGET.under(db, (table, partition)).to_vec()?;
    Ok(jobs.into_iter().find(|(_, state)| state.is_pending()).map(|((.., id), state)| (id, state)))
}

pub(crate) fn compact(db: &mut Db, args: Compact) -> Result<Queued> {
    limits::check_optional_text("run_as", args.run_as.as_deref())?;
    let job = draft(db, &args.table, args.partition.as_ref(), args.r#type)?;
    if let Some((id, state)) = pending(db, job.table, &job.partition)? {
        return Ok(Queued { id, state, accepted: false });
    }
    let aborts = initiator::aborts_by_partition(db, job.table)?.get(&job.partition).map_or(0, |aborts| aborts.count);
    let id =
        insert(db, Job { run_as: args.run_as, too_many_aborts: aborts > db.settings.aborted_txn_threshold, ..job });
    if let Some(user) = db.acting_as.clone() {
        Quota::Compactions.make_room(db, &user, 1, forget_if_finished)?;
        Quota::Compactions.take(db, &user, id, Charge::of(1))?;
    }
    log!(db, INFO, "compaction {id} of {} is initiated", args.table);
    Ok(Queued { id, state: CompactionState::Initiated, accepted: true })
}

/// Removes a job that no worker has taken.
pub(crate) fn withdraw(db: &mut Db, id: CompactionId) -> Result<()> {
    if let Some(job) = JOBS.get(db, id)?.filter(|job| job.state == CompactionState::Initiated) {
        job.remove(db);
    }
    Ok(())
}

/// Tells whether the job is now gone, or is published and only waits for the retention to pass.
pub(crate) fn forget_if_finished(db: &mut Db, id: CompactionId, _: &Charge) -> Result<bool> {
    let Some(job) = super::find(db, id)? else { return Ok(true) };
    let is_finished = line(job.state, job.is_managed).is_none();
    if is_finished {
        job.remove(db);
    }
    Ok(is_finished || job.key_to_clean().is_some())
}

pub(crate) fn show_compact(db: &Db) -> Result<Vec<Compaction>> {
    let mut shown = Vec::new();
    for entry in JOBS.all(db).iter() {
        if let Some(job) = entry?.1.unless_dropped(db)?
            && rights::may_read(db, job.table)?
        {
            shown.push(job.show(db)?);
        }
    }
    Ok(shown)
}

/// For when a name that has jobs becomes a managed table, which no outside worker may touch.
pub(crate) fn hand_to_own_workers(db: &mut Db, table: TableId) -> Result<()> {
    for ((.., id), state) in JOBS_BY_TARGET.under(db, (table,)).to_vec()? {
        let mut job = JOBS.expect(db, id)?;
        job.remove(db);
        job.is_managed = true;
        job.move_to(db, if state.is_pending() { CompactionState::Initiated } else { state });
    }
    Ok(())
}
