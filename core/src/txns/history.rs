//! The commits that changed a managed table or the catalog, kept for the retention period, and
//! the horizon: the oldest of them that a snapshot can still be opened at.

use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Change, HISTORY, LAST_CHANGES, LoggedCommit, TableName, Txn};

/// A commit with no changes, such as a compaction's, is in no table's history but still has its time.
pub(crate) fn record(db: &mut Db, commit: CommitNumber, txn: Option<&Txn>, changes: Vec<Change>) -> Result<()> {
    debug_assert_eq!(commit, db.counters.commit, "the history only grows at its end");
    let user = txn.map_or_else(|| db.caller.user.clone(), |txn| txn.holder.author());
    let label = txn.and_then(|txn| txn.holder.label.clone());
    let mut entry = LoggedCommit {
        store_ms: db.now,
        time_ms: db.wall_ms,
        txn: txn.map(|txn| txn.id),
        user,
        label,
        changes: Vec::new(),
    };
    for change in changes {
        let previous = LAST_CHANGES.get(db, change.table)?.unwrap_or_default();
        LAST_CHANGES.put(db, change.table, &commit);
        entry.changes.push((change, previous));
    }
    HISTORY.put(db, commit, &entry);
    Ok(())
}

/// Makes a commit of a change that needs no transaction.
pub(crate) fn record_catalog_change(db: &mut Db, table: TableId, operation: &str) -> Result<CommitNumber> {
    let commit = db.next_commit();
    record(db, commit, None, vec![Change::of_no_rows(table, operation)]).map(|()| commit)
}

/// Who made a commit and when, if that is still known.
pub(crate) fn author(db: &Db, commit: CommitNumber) -> Result<Option<(Option<String>, u64)>> {
    Ok(HISTORY.get(db, commit)?.map(|entry| (entry.user, entry.time_ms)))
}

/// Whether a commit changed nothing of a table but its statistics, as far as that is still known.
pub(crate) fn set_only_statistics(db: &Db, commit: CommitNumber, table: TableId) -> Result<bool> {
    let changes = HISTORY.get(db, commit)?.map(|entry| entry.changes).unwrap_or_default();
    Ok(changes.iter().any(|(change, _)| change.table == table && change.operation.ends_with("_statistics")))
}

pub(crate) fn history(db: &Db, args: History) -> Result<Vec<HistoryEntry>> {
    let table = lookup::require(db, &TableName::parse(&args.table)?)?.id;
    let (mut commit_number, mut listed) = (LAST_CHANGES.get(db, table)?.unwrap_or_default(), Vec::new());
    while args.limit.is_none_or(|limit| (listed.len() as u64) < limit)
        && let Some(LoggedCommit { time_ms, txn: txn_id, user, label, changes, .. }) = HISTORY.get(db, commit_number)?
        && let Some((Change { operation, rows, counts, .. }, previous)) =
            changes.into_iter().find(|(change, _)| change.table == table)
    {
        listed.push(HistoryEntry {
            commit_number,
            txn_id,
            time_ms,
            user,
            label,
            operation,
            rows,
            inserted: counts.map(|counts| counts.inserted),
            updated: counts.map(|counts| counts.updated),
            deleted: counts.map(|counts| counts.deleted),
        });
        commit_number = previous;
    }
    Ok(listed)
}

/// Moves the horizon past the commits that are this old. What they replaced may then be deleted.
pub(crate) fn advance_horizon(db: &mut Db, retention_ms: u64) -> Result<()> {
    let first_young = first_younger_than(db, retention_ms)?;
    if let Some((commit, entry)) = HISTORY.all(db).from(db.counters.horizon + 1).before(first_young).rev().first()? {
        (db.counters.horizon, db.counters.horizon_ms) = (commit, entry.time_ms);
        // The counters are stored only with some other change.
        HISTORY.put(db, commit, &entry);
    }
    Ok(())
}

pub(crate) fn first_younger_than(db: &Db, age_ms: u64) -> Result<CommitNumber> {
    let is_young = |entry: &LoggedCommit| db.now.saturating_sub(entry.store_ms) < age_ms;
    match HISTORY.all(db).first()? {
        Some((oldest, entry)) if !is_young(&entry) => first_where(db, oldest, is_young),
        oldest => Ok(oldest.map_or(db.counters.commit + 1, |(commit, _)| commit)),
    }
}

/// The first commit after this one that is late enough, by bisection; or the next one to be made.
fn first_where(db: &Db, after: CommitNumber, is_late: impl Fn(&LoggedCommit) -> bool) -> Result<CommitNumber> {
    let (mut low, mut high, mut found) = (after + 1, db.counters.commit + 1, db.counters.commit + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        match HISTORY.all(db).from(middle).before(high).first()? {
            Some((commit, entry)) if is_late(&entry) => (found, high) = (commit, middle),
            Some((commit, _)) => low = commit + 1,
            None => high = middle,
        }
    }
    Ok(found)
}

/// The snapshot at a past point.
pub(crate) fn resolve(db: &mut Db, as_of: AsOf) -> Result<CommitNumber> {
    advance_horizon(db, db.settings.retention_ms)?;
    let (latest, oldest) = (db.counters.commit, db.counters.horizon);
    let oldest_ms = db.counters.horizon_ms.max(db.wall_ms.saturating_sub(db.settings.retention_ms));
    let future = |now: AsOf| Error::invalid(format!("as_of {as_of} is in the future; the latest is {now}"));
    match as_of {
        AsOf::Commit(commit) if commit > latest => Err(future(AsOf::Commit(latest))),
        AsOf::Time(ms) if i128::from(ms) > i128::from(db.wall_ms) => Err(future(AsOf::Time(db.wall_ms as i64))),
        AsOf::Commit(commit) if commit >= oldest => Ok(commit),
        AsOf::Time(ms) if ms >= oldest_ms as i64 => Ok(first_where(db, oldest, |entry| entry.time_ms as i64 > ms)? - 1),
        _ => {
            let since = AsOf::Time(oldest_ms as i64);
            let message =
                format!("as_of {as_of} is past the retention; the oldest available is commit {oldest}, at {since}");
            Err(Error::new(ErrorKind::NotFound, message)
                .with("oldest_commit", oldest)
                .with("oldest_time_ms", oldest_ms))
        }
    }
}

pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let is_due = |entry: &Result<(_, LoggedCommit)>| {
        entry.as_ref().map_or(true, |(_, entry)| db.is_older(entry.store_ms, db.settings.retention_ms))
    };
    let due = HISTORY.all(db).iter().take(limit).take_while(is_due).collect::<Result<Vec<_>>>()?;
    for (commit, entry) in &due {
        HISTORY.remove(db, *commit);
        if *commit > db.counters.horizon {
            (db.counters.horizon, db.counters.horizon_ms) = (*commit, entry.time_ms);
        }
    }
    Ok(due.len())
}
