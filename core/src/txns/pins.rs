//! The snapshots that open transactions hold, which keep what they can see from being cleaned.

use super::{OPEN_TXNS, Txn};
use crate::db::{Db, Shelf, Tag};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId, TxnId};

pub(super) const PINS: Shelf<(TableId, CommitNumber, TxnId), ()> = Shelf::new(Tag::Pins);

/// Where a transaction that declared no tables is pinned.
const EVERY_TABLE: TableId = TableId(0);

pub(super) fn pinned(txn: &Txn) -> &[TableId] {
    txn.tables.as_deref().unwrap_or(&[EVERY_TABLE])
}

pub(super) fn pin(db: &mut Db, txn: &Txn) {
    pinned(txn).iter().for_each(|table| PINS.put(db, (*table, txn.snapshot, txn.id), &()));
}

pub(super) fn unpin(db: &mut Db, txn: &Txn) {
    pinned(txn).iter().for_each(|table| PINS.remove(db, (*table, txn.snapshot, txn.id)));
}

/// Moves the snapshot of a transaction that has waited for its first lock up to the present.
pub(crate) fn retake_snapshot(db: &mut Db, id: TxnId) -> Result<()> {
    OPEN_TXNS.expect(db, id).map(|txn| move_snapshot(db, txn, db.counters.commit))
}

pub(super) fn move_snapshot(db: &mut Db, mut txn: Txn, snapshot: CommitNumber) {
    unpin(db, &txn);
    txn.snapshot = snapshot;
    pin(db, &txn);
    OPEN_TXNS.put(db, txn.id, &txn);
}

/// The oldest snapshot of a table that is open, or can still be opened.
pub(crate) fn oldest_reachable(db: &Db, table: TableId) -> Result<CommitNumber> {
    Ok(oldest(db, table)?.min(db.counters.horizon))
}

/// The oldest snapshot in which anyone can be reading a table; the present if nobody is.
pub(crate) fn oldest(db: &Db, table: TableId) -> Result<CommitNumber> {
    let first = |table| {
        Ok::<_, crate::Error>(
            PINS.under(db, (table,)).first()?.map_or(db.counters.commit, |((_, snapshot, _), ())| snapshot),
        )
    };
    Ok(first(EVERY_TABLE)?.min(first(table)?))
}
