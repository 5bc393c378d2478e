//! The snapshots that open transactions hold, which keep what they can see from being cleaned.
//!
//! A user's snapshot holds only the tables that they have been able to read ever since it was opened. It can
//! still use another, after a later grant, until the cleaner may have passed it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{past, tags, touches};
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{
    DROPPED, LAST_CHANGES, MANAGED_TOTALS, OPEN_TXNS, OpenedBy, PINS, TABLES, TXN_TABLES, Table, Txn,
};
use crate::rights;

/// Where a transaction that declared no tables is pinned.
pub(super) const EVERY_TABLE: TableId = TableId(0);

pub(crate) fn pinned(txn: &Txn) -> &[TableId] {
    txn.tables.as_deref().unwrap_or(&[EVERY_TABLE])
}

pub(crate) fn pin(db: &mut Db, txn: &Txn) {
    pinned(txn).iter().for_each(|table| PINS.put(db, (*table, txn.snapshot, txn.id), &txn.holder.owner));
}

pub(crate) fn unpin(db: &mut Db, txn: &Txn) {
    pinned(txn).iter().for_each(|table| PINS.remove(db, (*table, txn.snapshot, txn.id)));
}

/// Whether an open transaction names this table among its own.
pub(crate) fn is_declared(db: &Db, table: TableId) -> Result<bool> {
    Ok(!PINS.under(db, (table,)).is_empty()?)
}

/// Moves the snapshot of a transaction that has waited for its first lock up to the present.
pub(crate) fn retake_snapshot(db: &mut Db, id: TxnId) -> Result<()> {
    OPEN_TXNS.expect(db, id).map(|txn| move_snapshot(db, txn, db.counters.commit))
}

pub(crate) fn move_snapshot(db: &mut Db, mut txn: Txn, snapshot: CommitNumber) {
    debug_assert!(snapshot == db.counters.commit || txn.is_historic, "only a reader of the past goes back");
    unpin(db, &txn);
    txn.snapshot = snapshot;
    pin(db, &txn);
    OPEN_TXNS.put(db, txn.id, &txn);
}

/// The oldest snapshot of a table that is open, or can still be opened without a tag of its own.
pub(crate) fn oldest_reachable(db: &Db, table: TableId) -> Result<CommitNumber> {
    Ok(oldest(db, table)?.min(past::unbroken_from(db, table)?))
}

/// The transactions that keep the cleaner from what a commit replaced.
pub(crate) fn holding_before(db: &Db, table: TableId, commit: CommitNumber) -> Result<Vec<TxnId>> {
    let (mut readers, mut holders) = (Readers::of(db, TABLES.expect(db, table)?)?, Vec::new());
    for pinned in [EVERY_TABLE, table] {
        for entry in PINS.under(db, (pinned,)).before((pinned, commit, TxnId(0))).iter() {
            let ((_, snapshot, txn), user) = entry?;
            if user.map_or(Ok(true), |user| readers.can_use(db, user, txn, snapshot))? {
                holders.push(txn);
            }
        }
    }
    Ok(holders)
}

/// The oldest snapshot in which anyone can be reading a table; the present if nobody is.
pub(crate) fn oldest(db: &Db, table: TableId) -> Result<CommitNumber> {
    Ok(oldest_under(db, EVERY_TABLE, table)?.min(oldest_under(db, table, table)?))
}

/// No later than [`oldest`], and cheap enough for every commit, since it looks at nobody's rights.
pub(crate) fn oldest_of_anyone(db: &Db, table: TableId) -> Result<CommitNumber> {
    let first = |table| -> Result<_> {
        let first = PINS.under(db, (table,)).keys().next().transpose()?;
        Ok(first.map_or(db.counters.commit, |(_, snapshot, _)| snapshot))
    };
    Ok(first(EVERY_TABLE)?.min(first(table)?))
}

fn oldest_under(db: &Db, pinned: TableId, id: TableId) -> Result<CommitNumber> {
    let (mut oldest, mut readers) = (db.counters.commit, None);
    for entry in PINS.under(db, (pinned,)).iter() {
        let ((_, snapshot, txn), user) = entry?;
        let Some(user) = user.filter(|_| snapshot < oldest) else { return Ok(oldest.min(snapshot)) };
        let readers = match &mut readers {
            Some(readers) => readers,
            None => readers.insert(Readers::of(db, TABLES.expect(db, id)?)?),
        };
        if readers.can_use(db, user, txn, snapshot)? {
            return Ok(snapshot);
        }
        oldest = oldest.min(readers.floor);
        // Its commit or its abort will need the table's record, so that must outlive it.
        if readers.table.is_dropped && (TXN_TABLES.contains(db, (txn, id))? || touches::will_write(db, txn, id)?) {
            oldest = oldest.min(DROPPED.expect(db, id)?.commit - 1);
        }
    }
    Ok(oldest)
}

/// Fails if the transaction's snapshot has not kept the table from the cleaner.
pub(crate) fn require_held(db: &Db, txn: &Txn, table: &Table) -> Result<()> {
    if txn.id.is_unrecorded() {
        return require_not_passed(db, txn, table);
    }
    if txn.is_historic
        && txn.tables.is_none()
        && txn.opened_by == OpenedBy::Retention
        && txn.snapshot < past::get(db, table.id)?.released
        && !tags::keep_moment(db, table.id, txn.snapshot)?
    {
        return Err(past::not_kept(db, &table.name, table.id, AsOf::Commit(txn.snapshot))?);
    }
    let Some(user) = txn.holder.owner.as_ref().filter(|_| txn.snapshot < db.counters.commit) else { return Ok(()) };
    if txn.snapshot >= floor(db, table)?
        || Readers::of(db, table.clone())?.can_use(db, user.clone(), txn.id, txn.snapshot)?
    {
        return Ok(());
    }
    let message = format!(
        "the snapshot of {} no longer holds {}, which its user could not read all along; open a new one",
        txn.id, table.name
    );
    Err(Error::no_table(&table.name, message))
}

pub(crate) fn check_snapshot(db: &Db, args: CheckSnapshot) -> Result<()> {
    let txn = super::require_open(db, args.txn_id)?;
    if txn.id.is_unrecorded() && !TABLES.contains(db, args.table_id)? {
        return Err(passed(&txn, "a table that has been dropped since"));
    }
    require_held(db, &txn, &super::resolve::readable(db, args.table_id)?)
}

/// The cleaner knows nothing of a read-only opener's snapshot, which is whole only while something else keeps it.
fn require_not_passed(db: &Db, txn: &Txn, table: &Table) -> Result<()> {
    let changed_at = MANAGED_TOTALS.get(db, table.id)?.map(|totals| totals.changed_at);
    let changed_at = changed_at.max(LAST_CHANGES.get(db, table.id)?).unwrap_or_default();
    let is_tagged = txn.changes_until.is_none() && tags::keep_moment(db, table.id, txn.snapshot)?;
    if is_tagged || txn.snapshot >= changed_at.min(past::unbroken_from(db, table.id)?) {
        return Ok(());
    }
    Err(passed(txn, &table.name.to_string()).with("table", table.name.to_string()))
}

fn passed(txn: &Txn, table: &str) -> Error {
    let message = format!(
        "commit {} is past the retention of {table}, and a read_only snapshot cannot hold the cleaner back; open a new one",
        txn.snapshot
    );
    Error::new(ErrorKind::NotFound, message)
}

/// The cleaner never passes a snapshot from this one on. A foreign table's cleaner knows no retention.
fn floor(db: &Db, table: &Table) -> Result<CommitNumber> {
    if table.is_managed() { past::unbroken_from(db, table.id) } else { Ok(db.counters.commit) }
}

/// Judges users' snapshots of one table. One that it has turned down can never pass again.
struct Readers {
    table: Table,
    floor: CommitNumber,
    moved_at: CommitNumber,
    /// Answers of [`rights::reads_after`], since one user may have thousands of snapshots.
    known: BTreeMap<(String, bool), Option<TxnId>>,
}

impl Readers {
    fn of(db: &Db, table: Table) -> Result<Self> {
        Ok(Self { floor: floor(db, &table)?, moved_at: lookup::moved_at(db, &table)?, table, known: BTreeMap::new() })
    }

    fn can_use(&mut self, db: &Db, user: String, txn: TxnId, snapshot: CommitNumber) -> Result<bool> {
        if snapshot >= self.floor {
            return Ok(true);
        }
        let has_moved = snapshot < self.moved_at;
        let reads_after = match self.known.entry((user, has_moved)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let found = rights::reads_after(db, &unknown.key().0, &self.table, has_moved)?;
                *unknown.insert(found)
            }
        };
        Ok(reads_after.is_some_and(|last_without| txn > last_without))
    }
}

impl Table {
    /// Whether it was dropped before any snapshot that is open, or can still be opened.
    pub fn is_unreachable(&self, db: &Db) -> Result<bool> {
        if !self.is_dropped {
            return Ok(false);
        }
        let dropped = DROPPED.expect(db, self.id)?.commit;
        Ok(dropped <= oldest_reachable(db, self.id)? && !tags::need_dropped(db, self, dropped)?)
    }
}
