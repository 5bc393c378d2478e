//! A managed table's job runs in a transaction, which fences its worker. These are the steps that open or end one.

use crate::catalog::schemas;
use crate::compaction::{self, in_line, merges, workers};
use crate::lifecycle::abort::abort_because;
use crate::lifecycle::{self, open, timeouts};
use crate::locks::heartbeats::Owner;
use crate::prelude::*;
use crate::records::{Claim, Cursor, Holder, JOBS, JOBS_BY_STATE, Job, OPEN_TXNS, TABLES, Txn};
use crate::txns::{self, past};
use crate::values::CompactionState::{Attempted, Failed, Initiated, ReadyForCleaning, Succeeded, Working};

pub(crate) fn claim_compaction(db: &mut Db, args: ClaimCompaction) -> Result<Option<CompactionPlan>> {
    if let Some(txn) = JOBS.get(db, args.id)?.and_then(|job| job.claim?.txn) {
        timeouts::expire(db, Owner::Txn(txn))?;
    }
    let Some(mut job) = compaction::find(db, args.id)?.filter(|job| job.is_managed && job.state == Initiated) else {
        return Ok(None);
    };
    let (table, schema) = (TABLES.expect(db, job.table)?, schemas::latest(db, job.table)?);
    table.require_known_features()?;
    if !args.can_purge && (schema.rules.merge_on_read || !schema.rules.sort_by.is_empty()) {
        let message =
            format!("{} has merge_on_read or sort_by, so compacting it needs txnstore 0.2 or later", table.name);
        return Err(Error::invalid(message).with("table", table.name.to_string()));
    }

    let holder = Holder::new(db, job.run_as.clone(), None, Some(format!("compaction {}", job.id)), args.scope)?;
    let worker_id = format!("{}-{}", holder.host.as_deref().unwrap_or("local"), db.counters.txn + 1);
    let txn = Txn { compaction: Some(job.id), ..open::open(db, holder, Some(vec![table.id]))? };
    let retention_ms = args.can_purge.then(|| past::retention_ms(db, table.id, args.retention_ms)).transpose()?;
    let (planned, mut merges) = merges::plan(db, &job, &schema, txn.id, retention_ms)?;
    if !args.can_purge {
        let inputs = merges.iter_mut().flat_map(|merge| &mut merge.inputs);
        inputs.flat_map(|input| &mut input.files).for_each(|file| file.state = FileState::default());
    }
    if merges.is_empty() {
        job.move_to(db, Succeeded);
        return lifecycle::close(db, &txn).map(|()| None);
    }
    OPEN_TXNS.put(db, txn.id, &txn);
    job.claim(db, worker_id.clone(), Some(txn.id), planned);
    Ok(Some(CompactionPlan { txn_id: txn.id, worker_id, table: table.info(db, &table.name, schema), merges }))
}

pub(crate) fn publish_compaction(db: &mut Db, args: PublishCompaction) -> Result<bool> {
    let txn = txns::require_open(db, args.txn_id)?;
    let id = txn.compaction.ok_or_else(|| Error::invalid(format!("{} runs no compaction", txn.id)))?;
    let is_published = merges::publish(db, &txn, JOBS.expect(db, id)?, args)?;
    if is_published {
        lifecycle::close(db, &txn)?;
    } else {
        abort_because(db, txn.id, "a writer replaced what it was compacting")?;
        JOBS.expect(db, id)?.move_to(db, Succeeded);
    }
    Ok(is_published)
}

pub(crate) fn mark_failed(db: &mut Db, args: MarkFailed) -> Result<()> {
    limits::check_text("error", args.error.as_deref().unwrap_or_default(), limits::LONG_TEXT_BYTES)?;
    // In Hive's calls 0 stands for none.
    match (args.id.filter(|id| *id != 0), &args.table) {
        (Some(id), None) => {
            let mut job =
                workers::in_state(db, id, &[Initiated, Working, ReadyForCleaning], args.worker_id.as_deref())?;
            log!(db, WARN, "compaction {id} failed: {}", quoted(args.error.as_deref().unwrap_or("no cause was given")));
            if let Some(txn) = job.claim.as_ref().and_then(|claim| claim.txn) {
                abort_because(db, txn, "its compaction failed")?;
                compaction::require(db, id)?.remove(db);
            }
            job.error = args.error;
            job.move_to(db, Failed);
        }
        (None, Some(table)) => {
            let kind = args.r#type.unwrap_or(CompactionType::Minor);
            let job = compaction::queue::draft(db, table, args.partition.as_ref(), kind)?;
            compaction::queue::insert(db, Job { state: Attempted, error: args.error, ended_ms: Some(db.now), ..job });
        }
        _ => return Err(Error::invalid("mark_failed needs either id or table")),
    }
    Ok(())
}

fn revoke(db: &mut Db, is_revoked: impl Fn(&Db, &Claim) -> bool) -> Result<()> {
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
    JOBS_BY_STATE.walk_skipping(db, cursor, |db, (line, id), _| {
        let job = JOBS.expect(db, id)?;
        if job.state != Working {
            return Ok(Some(JOBS_BY_STATE.cursor_at((line + 1, 0))));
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
