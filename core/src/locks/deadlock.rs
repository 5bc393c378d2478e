//! A deadlock is found when the request that closes it is queued.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::blockers::Blockers;
use super::heartbeats::Owner;
use super::queue::waiting_requests;
use crate::prelude::*;
use crate::records::{DEADLOCKED, LOCKS, LockRequest, TXN_LOCKS};

pub(crate) fn remember_victim(db: &mut Db, txn: TxnId) -> Result<Vec<LockId>> {
    let waiting = waiting_requests(db, txn)?;
    waiting.iter().for_each(|lock| DEADLOCKED.put(db, *lock, &txn));
    Ok(waiting)
}

/// The transactions in it; none if there is no cycle. Fails if the request waits for its own thread.
pub(crate) fn shortest_cycle(db: &Db, start: &LockRequest) -> Result<Vec<TxnId>> {
    if start.parked_on.is_none() {
        return Ok(Vec::new());
    }
    let (mut reached_from, mut scanned) = (BTreeMap::<Owner, Owner>::new(), BTreeMap::new());
    let mut waiting = VecDeque::from([start.clone()]);
    while let Some(waiter) = waiting.pop_front() {
        for id in Blockers::of(db, &waiter).all_new(&mut scanned)? {
            let blocker = LOCKS.expect(db, id)?;
            if blocker.owner() == start.owner() {
                let path = std::iter::successors(Some(waiter.owner()), |owner| reached_from.get(owner).copied());
                let txns = path.filter_map(|owner| if let Owner::Txn(txn) = owner { Some(txn) } else { None });
                return Ok(txns.collect::<BTreeSet<_>>().into_iter().collect());
            }
            if blocker.holder.scope.is_some() && blocker.holder.scope == start.holder.scope {
                let message =
                    format!("this thread would wait for {blocker}, which it holds itself; locks are not re-entrant");
                return Err(Error::new(ErrorKind::Deadlock, message).with("lock_id", id));
            }
            if reached_from.contains_key(&blocker.owner()) {
                continue;
            }
            reached_from.insert(blocker.owner(), waiter.owner());
            match blocker.txn {
                Some(txn) => {
                    for id in waiting_requests(db, txn)? {
                        waiting.push_back(LOCKS.expect(db, id)?);
                    }
                }
                None if blocker.parked_on.is_some() => waiting.push_back(blocker),
                None => {}
            }
        }
    }
    Ok(Vec::new())
}

/// Nobody waits for the newest request, so a cycle needs another of the same transaction or thread.
pub(crate) fn could_be_waited_for(db: &Db, request: &LockRequest) -> Result<bool> {
    let Some(txn) = request.txn.filter(|_| request.holder.scope.is_none()) else {
        return Ok(request.holder.scope.is_some());
    };
    Ok(!TXN_LOCKS.under(db, (txn,)).before((txn, request.id)).is_empty()?)
}
