//! Hive's writers take a write id and commit, and never say which files they wrote.

use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{TABLES, TOUCHES, TXN_TABLES};
use crate::segments::staging;

pub(crate) fn list(db: &Db, OneTxn { txn_id }: OneTxn) -> Result<Vec<UnlistedWrite>> {
    let mut writes = Vec::new();
    for entry in TXN_TABLES.under(db, (txn_id,)).iter() {
        let ((_, id), written) = entry?;
        let Some(write_id) = written.allocated else { continue };
        let table = TABLES.expect(db, id)?;
        if !table.is_managed() || table.is_dropped || staging::load(db, txn_id, id)?.writes.contains_key(&write_id) {
            continue;
        }
        let told = TOUCHES.under(db, (txn_id, id)).keys().map(|key| Ok(key?.2)).collect::<Result<Vec<String>>>()?;
        let partitions = told.first().is_some_and(|first| !first.is_empty()).then_some(told);
        writes.push(UnlistedWrite {
            table: table.info(db, &table.name, schemas::latest(db, id)?),
            write_id,
            partitions,
        });
    }
    Ok(writes)
}
