//! The commits that changed a managed table or the catalog, kept for the retention period.

use serde::{Deserialize, Serialize};

use super::Txn;
use crate::db::{Db, Shelf, Tag};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId, TxnId};

const HISTORY: Shelf<CommitNumber, Entry> = Shelf::new(Tag::History);

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The store's time, which retention goes by, and the wall clock's, which people go by.
    store_ms: u64,
    time_ms: u64,
    txn: Option<TxnId>,
    user: Option<String>,
    label: Option<String>,
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub table: TableId,
    pub operation: String,
    pub rows: u64,
}

pub(super) fn record(db: &mut Db, commit: CommitNumber, txn: Option<&Txn>, changes: Vec<Change>) {
    let user = txn.map_or_else(|| db.caller.user.clone(), |txn| txn.holder.author());
    let label = txn.and_then(|txn| txn.holder.label.clone());
    let entry = Entry { store_ms: db.now, time_ms: db.wall_ms, txn: txn.map(|txn| txn.id), user, label, changes };
    HISTORY.put(db, commit, &entry);
}

/// Makes a commit of a change that needs no transaction.
pub(crate) fn record_catalog_change(db: &mut Db, table: TableId, operation: &str) -> CommitNumber {
    let commit = db.next_commit();
    record(db, commit, None, vec![Change { table, operation: operation.to_owned(), rows: 0 }]);
    commit
}

/// Who made a commit and when, if that is still known.
pub(crate) fn author(db: &Db, commit: CommitNumber) -> Result<Option<(Option<String>, u64)>> {
    Ok(HISTORY.get(db, commit)?.map(|entry| (entry.user, entry.time_ms)))
}

pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let is_due = |entry: &Result<(_, Entry)>| {
        entry.as_ref().map_or(true, |(_, entry)| db.is_older(entry.store_ms, db.settings.retention_ms))
    };
    let due = HISTORY.all(db).iter().take(limit).take_while(is_due).collect::<Result<Vec<_>>>()?;
    for (commit, _) in &due {
        HISTORY.remove(db, *commit);
        db.counters.horizon = db.counters.horizon.max(*commit);
    }
    Ok(due.len())
}
