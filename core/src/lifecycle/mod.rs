//! A transaction from its opening to its end: the steps that cross locks, files, statistics and compaction.

pub(crate) mod abort;
pub(crate) mod adding;
mod altering;
pub(crate) mod commit;
pub(crate) mod keys;
pub(crate) mod locking;
pub(crate) mod open;
mod publish;
mod reads;
pub(crate) mod reported;
pub(crate) mod timeouts;
pub(crate) mod writes;

use crate::locks;
use crate::locks::heartbeats::{self, Owner};
use crate::prelude::*;
use crate::records::{OPEN_TXNS, Quota, Txn};
use crate::segments::sent_figures;
use crate::txns::pins;

/// Takes a transaction off every list of the open, and hands its locks on.
pub(crate) fn close(db: &mut Db, txn: &Txn) -> Result<()> {
    debug_assert!(OPEN_TXNS.contains(db, txn.id)?, "a transaction is closed once");
    OPEN_TXNS.remove(db, txn.id);
    db.counters.open_txns -= 1;
    heartbeats::unschedule(db, Owner::Txn(txn.id), txn.heartbeat_ms);
    pins::unpin(db, txn);
    sent_figures::forget(db, txn)?;
    if let Some(user) = &txn.holder.owner {
        for quota in [Quota::Txns, Quota::DeclaredTables, Quota::StagedBytes] {
            quota.release(db, user, txn.id.0)?;
        }
    }
    locks::queue::release_all(db, txn.id)
}
