//! Queueing, granting and releasing. Each waiter is parked on one request in its way, so a
//! release looks only at those parked on it.

use std::collections::BTreeSet;

use super::blockers::Blockers;
use super::heartbeats::Owner;
use super::{heartbeats, scopes};
use crate::prelude::*;
use crate::records::{Charge, LOCK_QUEUE, LOCKS, LockRequest, OPEN_TXNS, PARKED, Quota, TXN_LOCKS, Target};
use crate::txns::{pins, touches};

/// How many of those in a waiter's way are shown, and looked at for having lapsed.
pub(super) const FIRST_FEW: usize = 5;

/// A request that must wait may have closed a deadlock, which is for the caller to break.
pub(crate) fn enqueue(db: &mut Db, mut request: LockRequest) -> Result<LockStatus> {
    db.counters.lock += 1;
    db.counters.lock_components += request.listed_components();
    (request.id, request.since_ms, request.heartbeat_ms) = (LockId(db.counters.lock), db.now, db.now);
    let lock_id = request.id;
    if let Some(user) = &request.holder.owner {
        Quota::LockComponents.take(db, user, lock_id.0, Charge::of(request.components.len()))?;
    }
    let blocker = Blockers::of(db, &request).nearest()?;
    for (scope, code) in scopes::entries(&request.components) {
        LOCK_QUEUE.put(db, (&*scope, code, lock_id), &request.txn);
    }
    if request.txn.is_none() {
        heartbeats::schedule(db, request.owner(), &request.holder);
    }
    let Some(blocker) = blocker else {
        grant(db, request)?;
        return Ok(LockStatus { lock_id, state: LockState::Acquired });
    };
    log!(db, DEBUG, "{request} waits for {blocker}");
    park(db, request, blocker);
    Ok(LockStatus { lock_id, state: LockState::Waiting })
}

fn park(db: &mut Db, mut request: LockRequest, blocker: LockId) {
    debug_assert!(blocker < request.id, "only an earlier request can be in the way");
    PARKED.put(db, (blocker, request.id), &());
    request.parked_on = Some(blocker);
    save(db, &request);
}

fn save(db: &mut Db, request: &LockRequest) {
    LOCKS.put(db, request.id, request);
    if let Some(txn) = request.txn {
        TXN_LOCKS.put(db, (txn, request.id), &request.parked_on.is_none());
    }
}

fn grant(db: &mut Db, mut request: LockRequest) -> Result<()> {
    (request.parked_on, request.since_ms) = (None, db.now);
    save(db, &request);
    log!(db, DEBUG, "granted {request}");
    let Some(txn) = request.txn else { return Ok(()) };
    debug_assert!(OPEN_TXNS.contains(db, txn)?, "a transaction's requests end with it");
    for component in &request.components {
        if let (Target::Partition(_, partition), Some((table, touch))) = (&component.target, component.write) {
            touches::record(db, txn, table, partition, touch)?;
        }
    }
    if request.takes_snapshot {
        pins::retake_snapshot(db, txn)?;
    }
    Ok(())
}

/// Removes a request, held or waiting, and grants what that frees.
pub(crate) fn release(db: &mut Db, id: LockId) -> Result<()> {
    release_together(db, &[id])
}

pub(crate) fn release_all(db: &mut Db, txn: TxnId) -> Result<()> {
    let ids = TXN_LOCKS.under(db, (txn,)).keys().map(|key| Ok(key?.1)).collect::<Result<Vec<_>>>()?;
    release_together(db, &ids)
}

fn release_together(db: &mut Db, ids: &[LockId]) -> Result<()> {
    let mut to_look_at = BTreeSet::new();
    for id in ids {
        remove(db, *id)?;
        to_look_at.extend(PARKED.drain(db, (*id,))?.into_iter().map(|((_, waiter), ())| waiter));
    }
    while let Some(id) = to_look_at.pop_first() {
        let Some(request) = LOCKS.get(db, id)? else { continue };
        let Some(parked_on) = request.parked_on else { continue };
        PARKED.remove(db, (parked_on, id));
        if let Some(blocker) = Blockers::of(db, &request).nearest()? {
            park(db, request, blocker);
            continue;
        }
        let txn = request.txn;
        grant(db, request)?;
        db.wake(id);
        // What a transaction now holds may let its other requests pass a waiter.
        to_look_at.extend(txn.map(|txn| waiting_requests(db, txn)).transpose()?.into_iter().flatten());
    }
    Ok(())
}

fn remove(db: &mut Db, id: LockId) -> Result<()> {
    let Some(request) = LOCKS.take(db, id)? else { return Ok(()) };
    db.counters.lock_components -= request.listed_components();
    if let Some(user) = &request.holder.owner {
        Quota::LockComponents.release(db, user, id.0)?;
    }
    for (scope, code) in scopes::entries(&request.components) {
        LOCK_QUEUE.remove(db, (&*scope, code, id));
    }
    match request.txn {
        Some(txn) => TXN_LOCKS.remove(db, (txn, id)),
        None => heartbeats::unschedule(db, request.owner(), request.heartbeat_ms),
    }
    if let Some(blocker) = request.parked_on {
        PARKED.remove(db, (blocker, id));
        db.wake(id);
    }
    log!(db, DEBUG, "released {request}");
    Ok(())
}

pub(crate) fn waiting_requests(db: &Db, txn: TxnId) -> Result<Vec<LockId>> {
    let requests = TXN_LOCKS.under(db, (txn,)).to_vec()?;
    Ok(requests.into_iter().filter(|(_, is_held)| !is_held).map(|((_, id), _)| id).collect())
}

/// The owners of the first few requests in a waiter's way, and of the nearest.
pub(crate) fn owners_in_the_way(db: &Db, request: &LockRequest) -> Result<BTreeSet<Owner>> {
    let Some(nearest) = request.parked_on else { return Ok(BTreeSet::new()) };
    let ids = Blockers::of(db, request).oldest(FIRST_FEW)?.into_iter().chain([nearest]);
    ids.map(|id| Ok(LOCKS.expect(db, id)?.owner())).collect()
}
