//! The compaction worker: claim a job, write its merges, sync, publish.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use txnstore_core::operations::{
    ClaimCompaction, Compact, CompactionPlan, DataFile, FindNeededCompactions, LockType, MarkFailed, Merge, OneTxn,
    PublishCompaction,
};
use txnstore_core::{Error, ErrorKind, Partition, Partitions, Reason, Result, TransactionOptions, interrupt};

use super::merging::{self, Merged};
use super::{Maintenance, Meter, Reporter, Stage};
use crate::files::{Drafts, Home};
use crate::read::search;
use crate::{Store, Transaction};

/// How long a worker that is ready to publish waits for an open edit.
const PATIENCE: Duration = Duration::from_secs(10);

/// Between looks at a partition that another worker has.
const PAUSE: Duration = Duration::from_millis(50);

/// Compacts now, waiting out any other worker that is on the same partition.
pub(crate) fn now(
    store: &Store,
    wanted: FindNeededCompactions,
    mut progress: Option<Reporter<'_>>,
) -> Result<Maintenance> {
    let (mut report, needed) = (Maintenance::default(), store.ops().find_needed_compactions(wanted)?);
    let mut meter = Meter::new(&mut progress, Stage::Compact, needed.len());
    for request in needed {
        let attempt = || {
            Ok(if_free(store, &request, Some(0), &mut meter, &mut report)? != Job::Anothers
                || !is_needed(store, &request)?)
        };
        if !beside_other_workers(store, Duration::MAX, attempt)? {
            let message = "another worker is compacting that partition, and this host cannot wait for it";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        meter.step_done(&request.table)?;
    }
    Ok(report)
}

/// The compactions of a round of maintenance. An erasure comes back to those that it could not do itself.
pub(super) fn due(
    store: &Store,
    wanted: FindNeededCompactions,
    progress: &mut Option<Reporter<'_>>,
    report: &mut Maintenance,
) -> Result<()> {
    let (retention_ms, needed) = (wanted.retention_ms, store.ops().find_needed_compactions(wanted.clone())?);
    let (mut meter, mut left) = (Meter::new(progress, Stage::Compact, needed.len()), Vec::new());
    for request in &needed {
        left.extend((!settle(store, request, retention_ms, &mut meter, report)?).then_some(request));
        meter.step_done(&request.table)?;
    }
    if retention_ms != Some(0) || left.is_empty() {
        return Ok(());
    }
    beside_other_workers(store, PATIENCE, || {
        let needed = store.ops().find_needed_compactions(wanted.clone())?;
        for first in std::mem::take(&mut left) {
            let again =
                needed.iter().find(|again| (&again.table, &again.partition) == (&first.table, &first.partition));
            if let Some(again) = again
                && !settle(store, again, retention_ms, &mut Meter::new(&mut None, Stage::Compact, 1), report)?
            {
                left.push(first);
            }
        }
        Ok(left.is_empty())
    })?;
    report.failures.extend(left.into_iter().map(|request| unpurged(request, &"another worker is compacting it")));
    Ok(())
}

/// Repeats an attempt until it succeeds. False if the patience ran out, or the host cannot wait.
fn beside_other_workers(store: &Store, patience: Duration, mut attempt: impl FnMut() -> Result<bool>) -> Result<bool> {
    for _ in 0..patience.as_millis() / PAUSE.as_millis() {
        if attempt()? {
            return Ok(true);
        }
        // The job may be one of this opener's own, whose end could not be recorded.
        store.end_abandoned()?;
        let paused = store.pause(PAUSE);
        interrupt::check()?;
        if paused.is_err() {
            break;
        }
    }
    Ok(false)
}

/// Whether it has been done as it was asked for, or its failure told.
fn settle(
    store: &Store,
    request: &Compact,
    retention_ms: Option<u64>,
    meter: &mut Meter<'_, '_>,
    report: &mut Maintenance,
) -> Result<bool> {
    match if_free(store, request, retention_ms, meter, report) {
        Ok(job) => return Ok(job == Job::Done),
        Err(error) if error.is(Reason::OutOfReach) => {}
        // An open edit of the partition has kept it from publishing, and the next round tries again.
        Err(error) if matches!(error.kind(), ErrorKind::LockTimeout | ErrorKind::Deadlock) => {
            report.failures.extend((retention_ms == Some(0)).then(|| unpurged(request, &error)));
        }
        Err(error) if is_own_failure(&error) => {
            report.failures.push(format!("cannot compact {}: {error}", request.table))
        }
        Err(error) => return Err(error),
    }
    Ok(true)
}

fn unpurged(request: &Compact, why: &dyn Display) -> String {
    format!("cannot purge the deleted rows of {}: {why}", request.table)
}

fn is_needed(store: &Store, request: &Compact) -> Result<bool> {
    let wanted = FindNeededCompactions {
        table: Some(request.table.clone()),
        partitions: request.partition.clone().map(|partition| Partitions::List(vec![partition])),
        r#type: Some(request.r#type),
        ..Default::default()
    };
    Ok(!store.ops().find_needed_compactions(wanted)?.is_empty())
}

/// What became of a request to compact.
#[derive(PartialEq)]
enum Job {
    Done,
    /// Its outputs were thrown away.
    Overtaken,
    /// The partition's job was someone else's, whoever ran it, or had no merges.
    Anothers,
}

/// Queues a job and runs it.
///
/// Deleted rows are judged by the retention, unless someone had asked for the job already.
fn if_free(
    store: &Store,
    request: &Compact,
    retention_ms: Option<u64>,
    meter: &mut Meter<'_, '_>,
    report: &mut Maintenance,
) -> Result<Job> {
    let queued = store.ops().compact(request.clone())?;
    let retention_ms = if queued.accepted { retention_ms } else { Some(0) };
    let Some(plan) = store.ops().claim_compaction(ClaimCompaction {
        id: queued.id,
        scope: Some(0),
        retention_ms,
        can_purge: true,
        ..Default::default()
    })?
    else {
        return Ok(Job::Anothers);
    };
    let home = store.home(&plan.table.location);
    let discard = || home.iter().for_each(|home| home.discard(plan.merges.iter().map(|merge| merge.output.clone())));
    let outcome = store.keeping_alive(plan.txn_id, || {
        // If the job was taken back, its inputs may have been cleaned, which is no damage.
        let explain = |error| store.ops().get_snapshot(OneTxn { txn_id: plan.txn_id }).err().unwrap_or(error);
        let outputs = home.clone().and_then(|home| write_merges(&home, &plan, meter));
        let outputs = outputs.map_err(|error| if is_own_failure(&error) { explain(error) } else { error });
        let (mut merged, _drafts) = outputs.inspect_err(|error| {
            discard();
            // A full disk is not held against the partition: the abort puts its job back in the queue.
            if is_own_failure(error) && !error.is(Reason::DiskFull) {
                let failed = MarkFailed {
                    id: Some(queued.id),
                    worker_id: Some(plan.worker_id.clone()),
                    error: Some(error.to_string()),
                    ..Default::default()
                };
                let _ = store.ops().mark_failed(failed);
            }
        })?;
        let lock = plan.table.merge_on_read.then(|| hold_edits(store, &plan)).transpose().inspect_err(|_| discard())?;
        let deleted_rows =
            lock.as_ref().map(|lock| carry_over(lock, &plan, &mut merged)).transpose().inspect_err(|_| discard())?;
        let written = merged.iter().map(|merged| merged.placement.written.len()).sum::<usize>();
        let outputs = merged.into_iter().map(|merged| merged.files).collect();
        let request = PublishCompaction { txn_id: plan.txn_id, outputs, deleted_rows, ..Default::default() };
        Ok(store.ops().publish_compaction(request)?.then_some(written))
    });
    let own = if matches!(outcome, Ok(Some(_))) { Job::Done } else { Job::Overtaken };
    match outcome {
        Ok(Some(written)) => {
            report.compactions += 1;
            report.files_compacted +=
                plan.merges.iter().map(|merge| rewritten_files(merge).count() as u64).sum::<u64>();
            report.files_written += written as u64;
        }
        // A writer replaced the inputs, the table was dropped, or the job was taken back.
        Ok(None) => discard(),
        Err(error) if error.kind() == ErrorKind::Deadlock => return Err(error),
        Err(error) if error.kind().is_abort() || error.is(Reason::NoTable) => discard(),
        Err(error) => return Err(error),
    }
    Ok(if queued.accepted { own } else { Job::Anothers })
}

/// Whether it says something about the job, and not about the store or the caller.
pub(super) fn is_own_failure(error: &Error) -> bool {
    let of_the_files = matches!(
        error.kind(),
        ErrorKind::Corrupted
            | ErrorKind::Io
            | ErrorKind::InvalidArgument
            | ErrorKind::Unmodifiable
            | ErrorKind::Internal
    );
    of_the_files && !interrupt::is_interruption(error)
}

fn rewritten_files(merge: &Merge) -> impl Iterator<Item = &DataFile> {
    merge.inputs.iter().flat_map(|input| &input.files).filter(|file| !file.state.is_kept)
}

/// The drafts hold what it takes to carry deletions over.
fn write_merges(home: &Home, plan: &CompactionPlan, meter: &mut Meter<'_, '_>) -> Result<(Vec<Merged>, Drafts)> {
    let (total, mut done) = (plan.merges.iter().flat_map(rewritten_files).count().max(1), 0);
    let mut opened = |files| {
        done += files;
        meter.within_step(&plan.table.name, done as f64 / total as f64)
    };
    let (mut drafts, mut merged) = (Drafts::new(home)?, Vec::new());
    for merge in &plan.merges {
        merged.push(merging::write(home, &plan.table, merge, &mut drafts, &mut opened)?);
    }
    home.place(&Vec::from_iter(merged.iter().map(|merged| merged.placement.clone())))?;
    Ok((merged, drafts))
}

fn partitions_of(plan: &CompactionPlan) -> Option<Partitions> {
    let names = plan
        .merges
        .iter()
        .filter_map(|merge| merge.inputs.first())
        .map(|input| Partition::Name(input.partition.clone()));
    (!plan.table.partition_keys.is_empty()).then(|| Partitions::List(names.collect()))
}

/// Waits for the edits that are open, and keeps others back while it is held. Appends go on.
///
/// An edit names rows by their places in the files that it has read, so those must stay until it commits.
fn hold_edits(store: &Store, plan: &CompactionPlan) -> Result<Transaction> {
    store.transaction(TransactionOptions {
        tables: Some(vec![plan.table.name.clone()]),
        lock: Some(LockType::SharedWrite),
        partitions: partitions_of(plan),
        timeout: Some(PATIENCE),
        label: Some("compaction".into()),
        ..Default::default()
    })
}

/// Gives how many rows the rewritten files have lost by now.
fn carry_over(lock: &Transaction, plan: &CompactionPlan, merged: &mut [Merged]) -> Result<u64> {
    let listing = search::list(lock, &plan.table.name, partitions_of(plan), false)?;
    let files = listing.directories.iter().flat_map(|directory| &directory.files);
    let present = BTreeMap::from_iter(files.map(|file| (file.state.id, &file.state.deleted)));
    merged.iter_mut().map(|merged| merged.carry_over(&present)).sum()
}
