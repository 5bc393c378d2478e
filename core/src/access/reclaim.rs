//! Taking back what a user holds: when a right ends, and when their last token does.

use crate::lifecycle::{abort, timeouts};
use crate::locks::heartbeats::Owner;
use crate::prelude::*;
use crate::records::{Charge, LOCKS, Quota};
use crate::txns::{outcomes, replies, uncreated};
use crate::{compaction, locks};

/// For a user who can no longer call.
pub(super) fn free_everything(db: &mut Db, user: &str) -> Result<()> {
    // First, so that the transactions which are aborted below can still tell why.
    forget_all(db, Quota::Aborts, user, outcomes::forget_if_clean)?;
    // Youngest first, so that none is granted a lock that an older one is giving up.
    for (id, _) in Quota::LockComponents.youngest_first(db, user)? {
        if LOCKS.get(db, LockId(id))?.is_some_and(|lock| lock.txn.is_none()) {
            locks::queue::release(db, LockId(id))?;
        }
    }
    for (id, _) in Quota::Txns.youngest_first(db, user)? {
        abort::abort_because(db, TxnId(id), "its user's token was revoked")?;
        Quota::Aborts.release(db, user, id)?;
    }
    for (id, _) in Quota::Compactions.youngest_first(db, user)? {
        compaction::queue::withdraw(db, id)?;
    }
    forget_all(db, Quota::Compactions, user, compaction::queue::forget_if_finished)?;
    // Names come after the transactions and the compactions that use them.
    forget_all(db, Quota::Names, user, uncreated::forget_if_unused)?;
    forget_all(db, Quota::ReplyBytes, user, replies::forget_charged)
}

/// What is still in use is no longer the user's to answer for.
fn forget_all(db: &mut Db, quota: Quota, user: &str, forget: fn(&mut Db, u64, &Charge) -> Result<bool>) -> Result<()> {
    for (id, charge) in quota.youngest_first(db, user)? {
        forget(db, id, &charge)?;
        quota.release(db, user, id)?;
    }
    Ok(())
}

/// After a revoke. A transaction stays, so that its commit is told what it lacks, until another needs its locks.
pub(super) fn release_forfeited_locks(db: &mut Db, user: &str) -> Result<()> {
    for (id, _) in Quota::LockComponents.youngest_first(db, user)? {
        timeouts::expire(db, Owner::Lock(LockId(id)))?;
    }
    Ok(())
}
