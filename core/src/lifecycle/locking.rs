//! Asking for a lock and giving it up, which may end those who are in the way.

use super::abort::abort;
use super::timeouts;
use crate::locks::listing::blocked_by;
use crate::locks::{self, deadlock, queue, requests};
use crate::prelude::*;
use crate::records::{Component, Holder, LOCKS, LockRequest, OPEN_TXNS, TableName, Target};

/// Queues a request. Fails if that closed a deadlock, and its own transaction is the one that was aborted.
pub(crate) fn request(db: &mut Db, request: LockRequest) -> Result<LockStatus> {
    let queued @ LockStatus { lock_id, .. } = queue::enqueue(db, request)?;
    if queued.state == LockState::Acquired {
        return Ok(queued);
    }
    expire_lapsed_blockers(db, lock_id)?;
    if deadlock::could_be_waited_for(db, &LOCKS.expect(db, lock_id)?)?
        && let Some(reason) = break_cycles(db, lock_id)?
    {
        db.keep();
        return Err(reason);
    }
    Ok(LockStatus { lock_id, state: locks::require(db, lock_id)?.state() })
}

pub(crate) fn lock(db: &mut Db, args: Lock) -> Result<LockStatus> {
    let wanted = requests::parse(db, args)?;
    wanted.owner().beat(db)?;
    request(db, wanted)
}

pub(crate) fn acquire_mutex(db: &mut Db, args: AcquireMutex) -> Result<LockStatus> {
    limits::check_text("the mutex's key", &args.key, limits::TEXT_BYTES)?;
    let holder = Holder::new(db, None, None, args.label, args.scope)?;
    request(db, LockRequest::new(None, holder, vec![Component::new(Target::Mutex(args.key), LockType::Exclusive)]))
}

/// The engine does the waiting that `wait_ms` asks for, since a rule never blocks.
pub(crate) fn check_lock(db: &mut Db, CheckLock { lock_id, .. }: CheckLock) -> Result<LockStatus> {
    locks::require(db, lock_id)?.owner().beat(db)?;
    expire_lapsed_blockers(db, lock_id)?;
    Ok(LockStatus { lock_id, state: locks::require(db, lock_id)?.state() })
}

pub(crate) fn unlock(db: &mut Db, OneLock { lock_id }: OneLock) -> Result<()> {
    match LOCKS.get(db, lock_id)? {
        Some(LockRequest { txn: Some(txn), parked_on: None, .. }) => {
            let message = format!("{lock_id} is held by {txn}, and is released when that commits or aborts");
            Err(Error::new(ErrorKind::TxnOpen, message).with("lock_id", lock_id).with("txn_id", txn))
        }
        Some(LockRequest { txn: Some(txn), .. }) => {
            queue::release(db, lock_id)?;
            break_cycles_after_withdrawal(db, txn)
        }
        _ => queue::release(db, lock_id),
    }
}

/// For a change that needs a table to itself for one step: under the caller's exclusive lock,
/// which this releases, or under one that can be had without waiting.
pub(crate) fn use_exclusively(db: &mut Db, table: &TableName, own: Option<LockId>) -> Result<()> {
    let wanted = Component::new(Target::Partition(table.clone(), String::new()), LockType::Exclusive);
    let lock_id = match own {
        Some(own) => own,
        None => request(db, LockRequest::new(None, Holder::default(), vec![wanted.clone()]))?.lock_id,
    };
    let held = locks::require(db, lock_id)?;
    let covers = |own: &Component| own.target == wanted.target && own.lock_type == wanted.lock_type;
    if held.txn.is_some() || !held.components.iter().any(covers) {
        return Err(Error::invalid(format!("{lock_id} is not a stand-alone exclusive lock on {table}")));
    }
    if held.state() == LockState::Waiting {
        return Err(lock_timeout_error(&table.to_string(), 0, &blocked_by(db, &held)?));
    }
    queue::release(db, lock_id)
}

/// Timeouts need no housekeeper: whoever waits on a lapsed holder ends it.
fn expire_lapsed_blockers(db: &mut Db, id: LockId) -> Result<()> {
    loop {
        let mut ended_any = false;
        for owner in queue::owners_in_the_way(db, &LOCKS.expect(db, id)?)? {
            ended_any |= timeouts::expire(db, owner)?;
        }
        if !ended_any {
            return Ok(());
        }
    }
}

/// A transaction that withdraws a request can no longer count on passing those queued behind it.
fn break_cycles_after_withdrawal(db: &mut Db, txn: TxnId) -> Result<()> {
    for id in queue::waiting_requests(db, txn)? {
        if break_cycles(db, id)?.is_some() {
            break;
        }
    }
    Ok(())
}

/// Aborts the youngest transaction in the shortest cycle through a request, until there is no
/// cycle. Gives the reason if that was the request's own.
fn break_cycles(db: &mut Db, id: LockId) -> Result<Option<Error>> {
    loop {
        let request = LOCKS.expect(db, id)?;
        let cycle = deadlock::shortest_cycle(db, &request)?;
        let Some(youngest) = cycle.iter().max() else { return Ok(None) };
        let names: Vec<_> = cycle.iter().map(TxnId::to_string).collect();
        let cause = format!("it is the youngest in a deadlock of {}, closed by {id}", names.join(", "));
        let victim = OPEN_TXNS.expect(db, *youngest)?;
        let reason = abort(db, &victim, Error::new(ErrorKind::Deadlock, cause).with("cycle", &cycle))?;
        if request.txn == Some(victim.id) {
            return Ok(Some(reason));
        }
    }
}
