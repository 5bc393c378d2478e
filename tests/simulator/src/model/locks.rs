//! What must hold of the lock table at every moment, by comparing each request with every other.

use txnstore::operations::LockType::{self, *};
use txnstore::operations::{LockInfo, LockState};

use crate::{Verdict, ensure};

fn can_share(a: LockType, b: LockType) -> bool {
    matches!(
        (a, b),
        (SharedRead, SharedRead | SharedWrite | ExclusiveWrite)
            | (SharedWrite | ExclusiveWrite, SharedRead)
            | (SharedWrite, SharedWrite)
    )
}

fn clash(a: &LockInfo, b: &LockInfo) -> bool {
    let overlap = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
    let has_one_owner = a.lock_id == b.lock_id || (a.txn_id.is_some() && a.txn_id == b.txn_id);
    let is_one_place = a.database == b.database && overlap(&a.table, &b.table) && overlap(&a.partition, &b.partition);
    is_one_place && !has_one_owner && !can_share(a.r#type, b.r#type)
}

pub(crate) fn check(all: &[LockInfo]) -> Verdict {
    let is_held = |lock: &LockInfo| lock.state == LockState::Acquired;
    let parts = |lock: &LockInfo| {
        let id = lock.lock_id;
        all.iter().filter(move |part| part.lock_id == id)
    };
    // A transaction may pass a waiter that one of its earlier locks keeps waiting anyway.
    let may_pass = |lock: &LockInfo, waiter: &LockInfo| {
        let is_own = |own: &&LockInfo| own.txn_id.is_some() && own.txn_id == lock.txn_id && own.lock_id != lock.lock_id;
        let mut own = all.iter().filter(is_own).filter(|own| is_held(own));
        !is_held(waiter) && own.any(|own| parts(waiter).any(|part| clash(own, part)))
    };
    let is_behind = |lock: &LockInfo, other: &LockInfo| {
        clash(lock, other) && (is_held(other) || other.lock_id < lock.lock_id) && !may_pass(lock, other)
    };
    for lock in all {
        let obstacle = parts(lock).find_map(|part| all.iter().find(|other| is_behind(part, other)));
        match obstacle.filter(|_| is_held(lock)) {
            Some(other) if is_held(other) => {
                return Err(format!("{} and {} are both held", lock.lock_id, other.lock_id));
            }
            Some(other) => return Err(format!("{} was granted ahead of {}", lock.lock_id, other.lock_id)),
            None => ensure!(is_held(lock) || obstacle.is_some(), "{} waits for nothing", lock.lock_id),
        }
    }
    Ok(())
}
