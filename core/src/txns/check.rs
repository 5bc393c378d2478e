//! What must hold among the records of transactions.

use super::pins::pinned;
use super::write_ids;
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{DEBRIS, OPEN_TXNS, PINS, TOUCHES, TXN_DEBRIS, TXN_TABLES, UNSETTLED};

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    super::tags::check(db, findings)?;
    let open = OPEN_TXNS.all(db).value_list()?;
    findings.compare_counts("open transactions", open.len() as u64, db.counters.open_txns);
    for txn in open.iter().filter(|txn| txn.id.0 > db.counters.txn || txn.snapshot > db.counters.commit) {
        findings.add(format_args!("{} is ahead of the store's counters", txn.id));
    }
    let pins = open.iter().flat_map(|txn| pinned(txn).iter().map(|table| (*table, txn.snapshot, txn.id)));
    findings.compare_index("snapshots", PINS.all(db).keys(), pins)?;

    let mut unsettled = Vec::new();
    for ((txn, table), written) in TXN_TABLES.all(db).to_vec()? {
        unsettled.extend(written.write_ids.iter().map(|id| (table, *id, txn, false)));
        if !OPEN_TXNS.contains(db, txn)? {
            findings.add(format_args!("the writes of {txn} to {table} have outlived it"));
        }
    }
    for (txn, table, _) in TOUCHES.all(db).key_list()? {
        if !TXN_TABLES.contains(db, (txn, table))? {
            findings.add(format_args!("a partition that {txn} wrote in {table} has outlived it"));
        }
    }
    let debris = DEBRIS.all(db).to_vec()?;
    findings.compare_index(
        "aborted writes",
        TXN_DEBRIS.all(db).keys(),
        debris.iter().map(|((table, txn), _)| (*txn, *table)),
    )?;
    unsettled.extend(
        debris.iter().flat_map(|((table, txn), left)| left.write_ids.iter().map(|id| (*table, *id, *txn, true))),
    );
    for (table, id, ..) in &unsettled {
        if *id > write_ids::last(db, *table)? {
            findings.add(format_args!("write id {id} of {table} is ahead of its counter"));
        }
    }
    let stored = UNSETTLED
        .all(db)
        .iter()
        .map(|entry| entry.map(|((table, id), write)| (table, id, write.txn, write.is_aborted)));
    findings.compare_index("write ids", stored, unsettled)
}
