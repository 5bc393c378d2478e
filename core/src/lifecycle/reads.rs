//! What a transaction has read decides which rows it may remove, and whether its snapshot may move.

use super::abort;
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Effect, Selection, TABLES, TXN_TABLES, Table, TableName, Txn};
use crate::txns::write_sets::conflict;
use crate::txns::{pins, require_open, write_sets};

impl ReadSet {
    /// Whether the table is among those read, under whatever name.
    pub(super) fn covers(&self, db: &Db, table: &Table) -> Result<bool> {
        limits::check_count("tables read", self.tables.len(), limits::ITEMS)?;
        let Some(snapshot) = self.snapshot else { return Ok(false) };
        for name in &self.tables {
            // A name that is newer than the snapshot may have meant any table.
            if lookup::id_as_of(db, &TableName::parse(name)?, snapshot)?.is_none_or(|read| read == table.id) {
                return Ok(true);
            }
        }
        Ok(self.all_tables)
    }

    /// A request that was given up on can still arrive, and move the snapshot from under later reads.
    pub(super) fn check_snapshot(&self, txn: &Txn, table: &Table) -> Result<()> {
        match self.snapshot {
            Some(read) if read != txn.snapshot => {
                Err(conflict(table, "", format!("it read commit {read}, and its snapshot is commit {}", txn.snapshot)))
            }
            _ => Ok(()),
        }
    }
}

/// Moves the snapshot of a transaction that has read nothing to the present, as it locks `table`.
pub(crate) fn catch_up(db: &mut Db, txn: &mut Txn, name: &TableName, table: &Table) -> Result<()> {
    if table.name != *name {
        let message = format!("the table {name} was renamed to {} after {} began", table.name, txn.id);
        return Err(Error::no_table(name, message));
    }
    if txn.snapshot < db.counters.commit {
        if let Err(cause) = require_same_names(db, txn) {
            return Err(abort::if_conflict(db, txn, cause)?);
        }
        pins::move_snapshot(db, txn.clone(), db.counters.commit);
        txn.snapshot = db.counters.commit;
    }
    Ok(())
}

/// Setting a statistic takes no lock, so its table's name can pass to another. A loader's rows would then part from its position.
fn require_same_names(db: &Db, txn: &Txn) -> Result<()> {
    for ((_, id), written) in TXN_TABLES.under(db, (txn.id,)).to_vec()? {
        if !written.has_custom {
            continue;
        }
        let table = TABLES.expect(db, id)?;
        for name in &table.former_names {
            let is_anothers = lookup::id_as_of(db, name, db.counters.commit)?.is_some_and(|now| now != id);
            if is_anothers && lookup::id_as_of(db, name, txn.snapshot)? == Some(id) {
                let cause = format!("{name} was renamed to {}, and another table has taken its name", table.name);
                return Err(conflict(&table, "", cause));
            }
        }
    }
    Ok(())
}

/// An edit reads its transaction's snapshot, so that must still be what is there. If not, the transaction is aborted.
pub(crate) fn require_unchanged(db: &mut Db, txn: TxnId, table: &Table, edited: &Selection) -> Result<()> {
    let txn = require_open(db, txn)?;
    let checked = write_sets::check(db, table, edited, txn.snapshot, Effect::Insert);
    checked.or_else(|cause| Err(abort::if_conflict(db, &txn, cause)?))
}
