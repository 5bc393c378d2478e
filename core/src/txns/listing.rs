//! Looking at transactions.

use super::require_open;
use crate::prelude::*;
use crate::records::{ABORTED, Holder, OPEN_TXNS};

pub(crate) fn get_open_txns(db: &Db) -> Result<TxnList> {
    let (open, aborted) =
        (OPEN_TXNS.all(db).keys().collect::<Result<_>>()?, ABORTED.all(db).keys().collect::<Result<_>>()?);
    Ok(TxnList::new(TxnId(db.counters.txn), open, aborted))
}

pub(crate) fn get_open_txns_info(db: &Db) -> Result<Vec<TxnInfo>> {
    let mut txns = Vec::new();
    for (shelf, state) in [(OPEN_TXNS, TxnState::Open), (ABORTED, TxnState::Aborted)] {
        for entry in shelf.all(db).iter() {
            let (id, txn) = entry?;
            if !txn.holder.is_driven_by_caller(db)? {
                continue;
            }
            let Holder { user, host, pid, label, .. } = txn.holder;
            txns.push(TxnInfo {
                id,
                state,
                user,
                host,
                pid,
                label,
                started_ms: txn.started_ms,
                last_heartbeat_ms: txn.heartbeat_ms,
            });
        }
    }
    txns.sort_by_key(|txn| txn.id);
    Ok(txns)
}

pub(crate) fn count_open_txns(db: &Db) -> Result<u64> {
    Ok(db.counters.open_txns)
}

pub(crate) fn get_snapshot(db: &Db, OneTxn { txn_id }: OneTxn) -> Result<CommitNumber> {
    Ok(require_open(db, txn_id)?.snapshot)
}
