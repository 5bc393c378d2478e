//! What each commit wrote, kept while an older snapshot is open. The first committer wins.

use super::pins;
use crate::db::run_to_end;
use crate::partitions::shown;
use crate::prelude::*;
use crate::records::{Cursor, Effect, Selection, Table, WRITE_SETS, WriteSet};

/// The writer of adopted files.
const NO_TXN: TxnId = TxnId(0);

pub(crate) fn since(db: &Db, table: TableId, snapshot: CommitNumber) -> impl Iterator<Item = Result<WriteSet>> {
    WRITE_SETS.under(db, (table,)).from((table, snapshot + 1)).iter().map(|entry| Ok(entry?.1))
}

/// Refuses a write to `written` if a commit after `snapshot` had at least this effect there.
pub(crate) fn check(db: &Db, table: &Table, written: &Selection, snapshot: CommitNumber, least: Effect) -> Result<()> {
    for other in since(db, table.id, snapshot) {
        let other = other?;
        let overlaps = |partition: &str| partition.is_empty() || written.matches(partition);
        if let Some((partition, effect)) =
            other.effects.iter().find(|(partition, effect)| **effect >= least && overlaps(partition))
        {
            if other.txn == NO_TXN {
                return Err(conflict(table, "", format!("{} was adopted after its snapshot", table.name)));
            }
            let did = if *effect == Effect::Insert { "appended to" } else { "changed rows in" };
            return Err(conflict(
                table,
                partition,
                format!("{} {did} {} and committed first", other.txn, table.describe(partition)),
            )
            .with("other_txn_id", other.txn));
        }
    }
    Ok(())
}

pub(crate) fn conflict(table: &Table, partition: &str, cause: String) -> Error {
    Error::new(ErrorKind::WriteConflict, cause)
        .with("table", table.name.to_string())
        .with("partition", shown(partition))
}

pub(crate) fn record(db: &mut Db, table: TableId, commit: CommitNumber, write_set: &WriteSet) -> Result<()> {
    if db.counters.open_txns > 0 {
        WRITE_SETS.put(db, (table, commit), write_set);
    }
    db.committed_to.insert(table);
    Ok(())
}

/// An older transaction can write to an adopted table, and must not take it to be empty.
pub(crate) fn record_adoption(db: &mut Db, table: TableId, commit: CommitNumber) -> Result<()> {
    let effects = [(String::new(), Effect::Insert)].into();
    record(db, table, commit, &WriteSet { txn: NO_TXN, write_ids: Vec::new(), effects })
}

/// Once for a batch, since finding the oldest snapshot costs more than the rest of recording.
pub(crate) fn prune_committed_to(db: &mut Db, limit: usize) -> Result<()> {
    let tables = std::mem::take(&mut db.committed_to);
    tables.into_iter().try_for_each(|table| prune(db, table, pins::oldest_of_anyone(db, table)?, limit))
}

fn prune(db: &mut Db, table: TableId, oldest: CommitNumber, limit: usize) -> Result<()> {
    let seen_by_all =
        WRITE_SETS.under(db, (table,)).before((table, oldest + 1)).keys().take(limit).collect::<Result<Vec<_>>>()?;
    seen_by_all.into_iter().for_each(|key| WRITE_SETS.remove(db, key));
    Ok(())
}

/// Forgets those that every open snapshot has seen.
pub(crate) fn prune_seen(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    WRITE_SETS.walk_skipping(db, cursor, |db, (table, commit), _| {
        if commit > pins::oldest(db, table)? {
            return Ok(Some(WRITE_SETS.cursor_at((TableId(table.0 + 1), 0))));
        }
        WRITE_SETS.remove(db, (table, commit));
        Ok(None)
    })
}

pub(crate) fn perform_write_set_gc(db: &mut Db) -> Result<()> {
    run_to_end(db, prune_seen)
}
