//! The commits that changed a managed table or the catalog, kept for the retention period, and
//! the horizon: the oldest of them that a snapshot can still be opened at.

use super::{exports, past};
use crate::catalog::{cleaning, lookup};
use crate::prelude::*;
use crate::records::{
    Change, FOREIGN_TOTALS, HISTORY, LAST_CHANGES, LoggedCommit, OLD_HISTORY, PASTS, TABLES, TableName, Txn,
};

/// A commit with no changes is in no table's history, but still has its time.
pub(crate) fn record(db: &mut Db, commit: CommitNumber, txn: Option<&Txn>, changes: Vec<Change>) -> Result<()> {
    record_concerning(db, commit, txn, changes, None)
}

/// As [`record`], for a commit whose time a table's own retention goes by, even if it has no change of that table.
pub(crate) fn record_concerning(
    db: &mut Db,
    commit: CommitNumber,
    txn: Option<&Txn>,
    changes: Vec<Change>,
    concerns: Option<TableId>,
) -> Result<()> {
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
        concerns,
    };
    for table in changes.iter().map(|change| change.table).chain(concerns) {
        exports::outdate(db, table, commit)?;
    }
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

fn entry_of(db: &Db, table: TableId, commit: CommitNumber) -> Result<Option<LoggedCommit>> {
    HISTORY.get(db, commit)?.map_or_else(|| OLD_HISTORY.get(db, (table, commit)), |entry| Ok(Some(entry)))
}

/// Who made a commit and when, if that is still known.
pub(crate) fn author(db: &Db, commit: CommitNumber) -> Result<Option<(Option<String>, u64)>> {
    Ok(HISTORY.get(db, commit)?.map(|entry| (entry.user, entry.time_ms)))
}

/// Whether a commit changed nothing of a table but its statistics, as far as that is still known.
pub(crate) fn set_only_statistics(db: &Db, commit: CommitNumber, table: TableId) -> Result<bool> {
    let changes = entry_of(db, table, commit)?.map(|entry| entry.changes).unwrap_or_default();
    Ok(changes.iter().any(|(change, _)| change.table == table && change.operation.ends_with("_statistics")))
}

pub(crate) fn history(db: &Db, args: History) -> Result<Vec<HistoryEntry>> {
    let table = lookup::require(db, &TableName::parse(&args.table)?)?.id;
    let (mut commit_number, mut listed) = (LAST_CHANGES.get(db, table)?.unwrap_or_default(), Vec::new());
    // Each of a table's commits names the one before it, so a later page need not pass the earlier ones.
    if let Some(before) = args.before
        && entry_of(db, table, before)?.is_some_and(|entry| entry.changes.iter().any(|(its, _)| its.table == table))
    {
        commit_number = before;
    }
    while args.limit.is_none_or(|limit| (listed.len() as u64) < limit)
        && let Some(LoggedCommit { time_ms, txn: txn_id, user, label, changes, .. }) =
            entry_of(db, table, commit_number)?
        && let Some((Change { operation, rows, counts, .. }, previous)) =
            changes.into_iter().find(|(change, _)| change.table == table)
    {
        if args.before.is_some_and(|before| commit_number >= before) {
            commit_number = previous;
            continue;
        }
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
    bisect(db, after, &|from, end| HISTORY.all(db).from(from).before(end).first(), &is_late)
}

type FirstBetween<'a> = &'a dyn Fn(CommitNumber, CommitNumber) -> Result<Option<(CommitNumber, LoggedCommit)>>;
type IsLate<'a> = &'a dyn Fn(&LoggedCommit) -> bool;

fn bisect(db: &Db, after: CommitNumber, first_between: FirstBetween<'_>, is_late: IsLate<'_>) -> Result<CommitNumber> {
    let (mut low, mut high, mut found) = (after + 1, db.counters.commit + 1, db.counters.commit + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        match first_between(middle, high)? {
            Some((commit, entry)) if is_late(&entry) => (found, high) = (commit, middle),
            Some((commit, _)) => low = commit + 1,
            None => high = middle,
        }
    }
    Ok(found)
}

/// The last of a table's old commits that is not late, with its time.
fn last_old(db: &Db, table: TableId, is_late: IsLate<'_>) -> Result<Option<(CommitNumber, u64)>> {
    let first_between = |from, end| {
        let first = OLD_HISTORY.under(db, (table,)).from((table, from)).before((table, end)).first()?;
        Ok(first.map(|((_, commit), entry)| (commit, entry)))
    };
    let first_late = bisect(db, 0, &first_between, is_late)?;
    let last = OLD_HISTORY.under(db, (table,)).before((table, first_late)).rev().first()?;
    Ok(last.map(|((_, commit), entry)| (commit, entry.time_ms)))
}

/// The last commit that is this old, with its time. Past the store's history only the table's own are known.
pub(super) fn last_as_old_as(db: &Db, table: TableId, age_ms: u64) -> Result<Option<(CommitNumber, u64)>> {
    match HISTORY.all(db).before(first_younger_than(db, age_ms)?).rev().first()? {
        Some((commit, entry)) => Ok(Some((commit, entry.time_ms))),
        None => last_old(db, table, &|entry| db.now.saturating_sub(entry.store_ms) < age_ms),
    }
}

/// The last commit up to a time, of those that any table's history still has.
pub(super) fn last_known_at(db: &Db, ms: i64) -> Result<Option<CommitNumber>> {
    let is_late = |entry: &LoggedCommit| entry.time_ms as i64 > ms;
    let mut last = HISTORY.all(db).before(first_where(db, 0, is_late)?).rev().keys().next().transpose()?;
    for entry in PASTS.all(db).iter() {
        let (_, past) = entry?;
        last = last.max((past.horizon_ms as i64 <= ms).then_some(past.horizon));
    }
    for table in OLD_HISTORY.tables(db)? {
        last = last.max(last_old(db, table, &is_late)?.map(|(commit, _)| commit));
    }
    Ok(last)
}

fn oldest_ms(db: &Db) -> u64 {
    db.counters.horizon_ms.max(db.wall_ms.saturating_sub(db.settings.retention_ms))
}

/// The snapshot at a past point; none if that is past the store's retention.
pub(super) fn resolve(db: &mut Db, as_of: AsOf) -> Result<Option<CommitNumber>> {
    advance_horizon(db, db.settings.retention_ms)?;
    let (latest, oldest) = (db.counters.commit, db.counters.horizon);
    let future = |now: AsOf| Error::invalid(format!("as_of {as_of} is in the future; the latest is {now}"));
    match as_of {
        AsOf::Commit(commit) if commit > latest => Err(future(AsOf::Commit(latest))),
        AsOf::Time(ms) if i128::from(ms) > i128::from(db.wall_ms) => Err(future(AsOf::Time(db.wall_ms as i64))),
        AsOf::Commit(commit) => Ok((commit >= oldest).then_some(commit)),
        AsOf::Time(ms) if ms < oldest_ms(db) as i64 => Ok(None),
        AsOf::Time(ms) => Ok(Some(first_where(db, oldest, |entry| entry.time_ms as i64 > ms)? - 1)),
    }
}

pub(super) fn too_old(db: &Db, as_of: AsOf) -> Error {
    let (oldest, since) = (db.counters.horizon, AsOf::Time(oldest_ms(db) as i64));
    let message = format!("as_of {as_of} is past the retention; the oldest available is commit {oldest}, at {since}");
    Error::new(ErrorKind::NotFound, message).with("oldest_commit", oldest).with("oldest_time_ms", oldest_ms(db))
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
        for table in entry.changes.iter().map(|(change, _)| change.table).chain(entry.concerns) {
            if *commit > past::unbroken_from(db, table)? && TABLES.contains(db, table)? {
                let mut own = entry.clone();
                own.changes.retain(|(change, _)| change.table == table);
                OLD_HISTORY.put(db, (table, *commit), &own);
                cleaning::clean_after(db, table, *commit)?;
            }
        }
    }
    Ok(due.len())
}

/// The first of a table's commits that have outlived the store's history.
pub(crate) fn first_old(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    OLD_HISTORY.under(db, (table,)).keys().next().map(|key| Ok(key?.1)).transpose()
}

pub(crate) fn prune_old(db: &mut Db, table: TableId, through: CommitNumber, limit: usize) -> Result<()> {
    let due = OLD_HISTORY.under(db, (table,)).before((table, through + 1)).keys().take(limit);
    due.collect::<Result<Vec<_>>>()?.into_iter().for_each(|key| OLD_HISTORY.remove(db, key));
    Ok(())
}

/// The latest commit that has changed these tables, if it is late enough. The engine does the waiting.
pub(crate) fn wait_for_commit(db: &Db, args: WaitForCommit) -> Result<Option<CommitNumber>> {
    let Some(names) = &args.tables else {
        return Ok(Some(db.counters.last_change.unwrap_or(db.counters.commit)).filter(|last| *last > args.after));
    };
    if names.is_empty() {
        return Err(Error::invalid("tables names no table; leave it out to wait for any commit"));
    }
    let mut last = None;
    for name in TableName::parse_all(names)? {
        let table = lookup::require(db, &name)?.id;
        let of_another_engine = FOREIGN_TOTALS.get(db, table)?.map(|totals| totals.changed_at);
        last = last.max(LAST_CHANGES.get(db, table)?).max(of_another_engine);
    }
    Ok(last.filter(|last| *last > args.after))
}
