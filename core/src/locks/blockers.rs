//! Finding the requests that are in another's way.
//!
//! Only earlier requests can be. A later one that is held has passed this one, which its
//! transaction may do only while an earlier lock of its own blocks this one anyway.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::scopes::{self, Place};
use crate::prelude::*;
use crate::records::{LOCK_QUEUE, LOCKS, LockRequest, TXN_LOCKS};

pub(super) struct Blockers<'a> {
    db: &'a Db<'a>,
    request: &'a LockRequest,
    held_by_own_txn: OnceCell<Result<BTreeSet<Place>>>,
}

impl<'a> Blockers<'a> {
    pub fn of(db: &'a Db<'a>, request: &'a LockRequest) -> Self {
        Self { db, request, held_by_own_txn: OnceCell::new() }
    }

    /// The latest one, which in a queue is the one just ahead.
    pub fn nearest(&self) -> Result<Option<LockId>> {
        Ok(self.at_each_place(true, 1)?.pop_last())
    }

    /// The earliest few.
    pub fn oldest(&self, count: usize) -> Result<Vec<LockId>> {
        Ok(self.at_each_place(false, count)?.into_iter().take(count).collect())
    }

    /// All that it cannot hope to pass, less some that `scanned` shows an earlier search to have
    /// found. That keeps a search through a long queue linear.
    pub fn all_new(&self, scanned: &mut BTreeMap<Place, LockId>) -> Result<BTreeSet<LockId>> {
        let (mut found, awaited) = (BTreeSet::new(), self.awaited_by_own_txn()?);
        for place in scopes::probes(&self.request.components) {
            let (start, mut found_all) = (scanned.get(&place).copied().unwrap_or_default(), true);
            for entry in self.earlier(&place).from((&*place.0, place.1, start)).iter() {
                let ((.., id), txn) = entry?;
                if self.is_excused(id, txn)? || self.is_queued_behind(id, &awaited)? {
                    found_all = false;
                } else {
                    found.insert(id);
                }
            }
            if found_all {
                scanned.insert(place, start.max(self.request.id));
            }
        }
        Ok(found)
    }

    fn earlier(&self, (scope, code): &Place) -> crate::db::Scan<'a, (String, u64, LockId), Option<TxnId>> {
        LOCK_QUEUE.under(self.db, (&**scope, *code)).before((&**scope, *code, self.request.id))
    }

    fn at_each_place(&self, latest: bool, count: usize) -> Result<BTreeSet<LockId>> {
        let (mut found, mut unused_scope) = (BTreeSet::new(), None);
        let probes = scopes::probes(&self.request.components);
        for place in &probes {
            // Most scopes hold no lock of any type, which one look tells.
            if unused_scope == Some(&place.0) || LOCK_QUEUE.under(self.db, (&*place.0,)).is_empty()? {
                unused_scope = Some(&place.0);
                continue;
            }
            let earlier = if latest { self.earlier(place).rev() } else { self.earlier(place) };
            let mut wanted = count;
            for entry in earlier.iter() {
                let ((.., id), txn) = entry?;
                if !self.is_excused(id, txn)? {
                    found.insert(id);
                    wanted -= 1;
                }
                if wanted == 0 {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// A transaction is blocked neither by itself nor by a waiter that it is itself blocking.
    fn is_excused(&self, other: LockId, other_txn: Option<TxnId>) -> Result<bool> {
        let Some(txn) = self.request.txn else { return Ok(false) };
        if other_txn == Some(txn) {
            return Ok(true);
        }
        let held = self.held_by_own_txn.get_or_init(|| self.places_held_by(txn)).as_ref().map_err(Clone::clone)?;
        if held.is_empty() {
            return Ok(false);
        }
        let other = LOCKS.expect(self.db, other)?;
        Ok(other.parked_on.is_some() && !scopes::probes(&other.components).is_disjoint(held))
    }

    /// The places of its transaction's earlier requests that are still waiting, each with the first there.
    fn awaited_by_own_txn(&self) -> Result<BTreeMap<Place, LockId>> {
        let mut places = BTreeMap::new();
        let Some(txn) = self.request.txn else { return Ok(places) };
        for ((_, id), is_held) in TXN_LOCKS.under(self.db, (txn,)).before((txn, self.request.id)).to_vec()? {
            if !is_held {
                for place in scopes::entries(&LOCKS.expect(self.db, id)?.components) {
                    places.entry(place).or_insert(id);
                }
            }
        }
        Ok(places)
    }

    /// If so, it is excused as soon as the awaited request is granted, so it is no part of a deadlock.
    fn is_queued_behind(&self, other: LockId, awaited: &BTreeMap<Place, LockId>) -> Result<bool> {
        if awaited.is_empty() {
            return Ok(false);
        }
        let other = LOCKS.expect(self.db, other)?;
        let is_ahead = |place| awaited.get(place).is_some_and(|own| *own < other.id);
        Ok(other.parked_on.is_some() && scopes::probes(&other.components).iter().any(is_ahead))
    }

    fn places_held_by(&self, txn: TxnId) -> Result<BTreeSet<Place>> {
        let mut places = BTreeSet::new();
        for ((_, id), is_held) in TXN_LOCKS.under(self.db, (txn,)).to_vec()? {
            if is_held {
                places.append(&mut scopes::entries(&LOCKS.expect(self.db, id)?.components));
            }
        }
        Ok(places)
    }
}
