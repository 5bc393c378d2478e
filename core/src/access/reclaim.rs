//! Taking back what a user holds: to make room for more, when a right ends, and when their last token does.

use super::api::Privilege;
use super::quotas::{Charge, Quota};
use super::{Object, is_admin};
use crate::catalog::{TABLES, uncreated};
use crate::compaction;
use crate::db::Db;
use crate::engine::replies;
use crate::error::{Result, quoted};
use crate::ids::{LockId, TableId, TxnId};
use crate::locks::{self, LOCKS, LockRequest, Target};
use crate::txns::timeouts::Owner;
use crate::txns::{OPEN_TXNS, Txn, abort};

/// How much more than is needed one sweep frees, so that the next calls need none.
const SPARE: u64 = 100;

/// Forgets the user's oldest things that nothing needs any more, if `amount` more would not fit.
pub(crate) fn make_room(db: &mut Db, quota: Quota, user: &str, amount: u64) -> Result<()> {
    let excess = quota.excess(db, user, amount)?;
    if excess == 0 {
        return Ok(());
    }
    let (mut wanted, mut next) = (excess + SPARE.min(quota.limit(db) / 10), 0);
    while wanted > 0
        && let Some((id, charge)) = quota.first_from(db, user, next)?
    {
        if forget(db, quota, id, &charge)? {
            quota.release(db, user, id)?;
            wanted = wanted.saturating_sub(charge.amount);
        }
        next = id + 1;
    }
    Ok(())
}

/// Forgets one thing unless it is in use, and tells whether it no longer counts.
fn forget(db: &mut Db, quota: Quota, id: u64, charge: &Charge) -> Result<bool> {
    match quota {
        Quota::Txns | Quota::DeclaredTables | Quota::LockComponents | Quota::StagedBytes => Ok(false),
        Quota::ReplyBytes => {
            if let Some((time_ms, key)) = &charge.reply {
                replies::forget(db, *time_ms, key);
            }
            Ok(true)
        }
        Quota::Aborts => abort::forget_if_clean(db, TxnId(id)),
        Quota::Names => uncreated::forget_if_unused(db, TableId(id)),
        Quota::Compactions => compaction::queue::forget_if_finished(db, id),
    }
}

/// For a user who can no longer call.
pub(super) fn free_everything(db: &mut Db, user: &str) -> Result<()> {
    // First, so that the transactions which are aborted below can still tell why.
    forget_all(db, Quota::Aborts, user)?;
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
    // Names come after the transactions and the compactions that use them.
    [Quota::Compactions, Quota::Names, Quota::ReplyBytes].into_iter().try_for_each(|quota| forget_all(db, quota, user))
}

/// What is still in use is no longer the user's to answer for.
fn forget_all(db: &mut Db, quota: Quota, user: &str) -> Result<()> {
    for (id, charge) in quota.youngest_first(db, user)? {
        forget(db, quota, id, &charge)?;
        quota.release(db, user, id)?;
    }
    Ok(())
}

/// After a revoke. A transaction stays, so that its commit is told what it lacks, until another needs its locks.
pub(super) fn release_forfeited_locks(db: &mut Db, user: &str) -> Result<()> {
    for (id, _) in Quota::LockComponents.youngest_first(db, user)? {
        Owner::Lock(LockId(id)).expire(db)?;
    }
    Ok(())
}

/// Whether a transaction has outlived what its user is allowed, so that heartbeats no longer keep it.
pub(crate) fn is_too_old(db: &Db, txn: &Txn) -> Result<bool> {
    match &txn.holder.owner {
        Some(user) if db.is_older(txn.started_ms, db.settings.max_user_txn_ms) => Ok(!is_admin(db, user)?),
        _ => Ok(false),
    }
}

/// Why a user may no longer keep a transaction or a stand-alone lock, if they may not.
pub(crate) fn why_forfeited(db: &Db, held: Owner, user: &str) -> Result<Option<String>> {
    let id = match held {
        Owner::Lock(id) => return lost_right(db, &LOCKS.expect(db, id)?),
        Owner::Txn(id) => id,
    };
    let txn = OPEN_TXNS.expect(db, id)?;
    if is_too_old(db, &txn)? {
        return Ok(Some(format!("it was open for longer than max_user_txn_ms, {} ms", db.settings.max_user_txn_ms)));
    }
    if let Some(table) = txn.compacted_table()
        && let Some(why) = lacks(db, user, Privilege::Modify, &Object::of(&TABLES.expect(db, table)?))?
    {
        return Ok(Some(why));
    }
    for request in locks::requests_of(db, id) {
        if let Some(why) = lost_right(db, &request?)? {
            return Ok(Some(why));
        }
    }
    Ok(None)
}

fn lost_right(db: &Db, request: &LockRequest) -> Result<Option<String>> {
    let Some(user) = &request.holder.owner else { return Ok(None) };
    // A write has a component for each partition, and one look does for them all.
    let runs = request.components.chunk_by(|a, b| match (&a.target, &b.target) {
        (Target::Partition(first, _), Target::Partition(second, _)) => first == second && a.lock_type == b.lock_type,
        _ => false,
    });
    for component in runs.filter_map(<[_]>::first) {
        let privilege = component.lock_type.privilege();
        if let Some(why) = lacks(db, user, privilege, &Object::locked(db, &component.target)?)? {
            return Ok(Some(why));
        }
    }
    Ok(None)
}

fn lacks(db: &Db, user: &str, privilege: Privilege, object: &Object) -> Result<Option<String>> {
    let why = || format!("the user {} no longer has the {privilege} privilege on {object}", quoted(user));
    Ok((!object.is_granted(db, user, privilege)?).then(why))
}
