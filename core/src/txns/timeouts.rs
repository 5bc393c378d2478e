//! Heartbeats, and ending those who have stopped sending them or whose process has died.

use std::collections::BTreeMap;

use super::abort::{ABORTED, abort};
use super::api::{Heartbeat, HeartbeatTxnRange, KeepAlive, MissedHeartbeats};
use super::{Holder, OPEN_TXNS, require_open};
use crate::access::reclaim;
use crate::db::{Cursor, Db, Shelf, Tag, log};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{LockId, OpenerId, TxnId};
use crate::limits;
use crate::locks::{self, LOCKS};

/// By the time of the last heartbeat, then 0 for a transaction or 1 for a lock, then its id.
pub(super) const HEARTBEATS: Shelf<(u64, u64, u64), Option<OpenerId>> = Shelf::new(Tag::Heartbeats);

/// Whose heartbeat keeps a lock: its transaction's, or its own if it stands alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Txn(TxnId),
    Lock(LockId),
}

impl Owner {
    pub(super) fn key(self, heartbeat_ms: u64) -> (u64, u64, u64) {
        match self {
            Self::Txn(id) => (heartbeat_ms, 0, id.0),
            Self::Lock(id) => (heartbeat_ms, 1, id.0),
        }
    }

    fn from_key((_, kind, id): (u64, u64, u64)) -> Self {
        if kind == 0 { Self::Txn(TxnId(id)) } else { Self::Lock(LockId(id)) }
    }

    /// Its last heartbeat and its holder, if it is still there.
    pub fn pulse(self, db: &Db) -> Result<Option<(u64, Holder)>> {
        Ok(match self {
            Self::Txn(id) => OPEN_TXNS.get(db, id)?.map(|txn| (txn.heartbeat_ms, txn.holder)),
            Self::Lock(id) => {
                LOCKS.get(db, id)?.filter(|lock| lock.txn.is_none()).map(|lock| (lock.heartbeat_ms, lock.holder))
            }
        })
    }

    /// Why it should be ended, if it should.
    pub fn lapse(self, db: &Db) -> Result<Option<String>> {
        let timeout_ms = db.settings.txn_timeout_ms;
        let Some((heartbeat_ms, holder)) = self.pulse(db)? else { return Ok(None) };
        if let Some(user) = &holder.owner
            && let Some(why) = reclaim::why_forfeited(db, self, user)?
        {
            return Ok(Some(why));
        }
        if db.is_older(heartbeat_ms, timeout_ms) {
            return Ok(Some(format!("it timed out, with no heartbeat for more than {timeout_ms} ms")));
        }
        let is_dead = holder.opener().is_some_and(|opener| !db.host.is_alive(opener));
        Ok(is_dead.then(|| "the process that held it has ended".to_owned()))
    }

    /// Ends it if it has timed out, its process has died, or its user may no longer keep it.
    pub fn expire(self, db: &mut Db) -> Result<bool> {
        let Some(why) = self.lapse(db)? else { return Ok(false) };
        match self {
            Self::Txn(id) => {
                let txn = OPEN_TXNS.expect(db, id)?;
                abort(db, &txn, Error::new(ErrorKind::TxnAborted, why).with("last_heartbeat_ms", txn.heartbeat_ms))?;
            }
            Self::Lock(id) => {
                log!(db, INFO, "released {id}: {why}");
                locks::queue::release(db, id)?;
            }
        }
        Ok(true)
    }

    /// Does nothing if it is no longer there.
    pub fn beat(self, db: &mut Db) -> Result<()> {
        let Some((last_ms, holder)) = self.pulse(db)?.filter(|(last_ms, _)| *last_ms != db.now) else { return Ok(()) };
        match self {
            Self::Txn(id) => {
                let txn = OPEN_TXNS.expect(db, id)?;
                if reclaim::is_too_old(db, &txn)? {
                    return Ok(());
                }
                OPEN_TXNS.put(db, id, &super::Txn { heartbeat_ms: db.now, ..txn });
            }
            Self::Lock(id) => LOCKS.put(db, id, &locks::LockRequest { heartbeat_ms: db.now, ..LOCKS.expect(db, id)? }),
        }
        unschedule(db, self, last_ms);
        schedule(db, self, &holder);
        Ok(())
    }
}

pub(crate) fn schedule(db: &mut Db, owner: Owner, holder: &Holder) {
    HEARTBEATS.put(db, owner.key(db.now), &holder.opener());
}

pub(crate) fn unschedule(db: &mut Db, owner: Owner, heartbeat_ms: u64) {
    HEARTBEATS.remove(db, owner.key(heartbeat_ms));
}

fn expire_each(db: &mut Db, mut owners: Vec<Owner>) -> Result<usize> {
    // Youngest first, so that none is granted a lock that an older one is losing.
    owners.sort_by(|a, b| b.cmp(a));
    owners.into_iter().try_fold(0, |ended, owner| Ok(ended + usize::from(owner.expire(db)?)))
}

pub(crate) fn expire_silent(db: &mut Db, limit: usize) -> Result<usize> {
    let silent =
        HEARTBEATS.all(db).before((db.now.saturating_sub(db.settings.txn_timeout_ms), 0, 0)).keys().take(limit);
    let silent = silent.map(|key| key.map(Owner::from_key)).collect::<Result<_>>()?;
    expire_each(db, silent)
}

/// Ends those whose processes have died, and counts them.
pub(crate) fn expire_dead(db: &mut Db, cursor: Cursor, ended: &mut u64) -> Result<Option<Cursor>> {
    let (mut is_alive, mut dead) = (BTreeMap::new(), Vec::new());
    let next = HEARTBEATS.walk(db, cursor, |db, key, opener| {
        if opener.is_some_and(|opener| !*is_alive.entry(opener).or_insert_with(|| db.host.is_alive(opener))) {
            dead.push(Owner::from_key(key));
        }
        Ok(())
    })?;
    *ended += expire_each(db, dead)? as u64;
    Ok(next)
}

pub(crate) fn perform_time_outs(db: &mut Db) -> Result<()> {
    let (mut is_alive, mut lapsed) = (BTreeMap::new(), Vec::new());
    for entry in HEARTBEATS.all(db).iter() {
        let (key, opener) = entry?;
        let is_dead = opener.is_some_and(|opener| !*is_alive.entry(opener).or_insert_with(|| db.host.is_alive(opener)));
        if (is_dead || db.is_older(key.0, db.settings.txn_timeout_ms))
            && (lapsed.len() as u64) < db.settings.timeout_batch
        {
            lapsed.push(Owner::from_key(key));
        }
    }
    expire_each(db, lapsed).map(drop)
}

pub(crate) fn heartbeat(db: &mut Db, args: Heartbeat) -> Result<()> {
    // In Hive's calls 0 stands for none.
    if let Some(id) = args.txn_id.filter(|id| id.0 != 0) {
        Owner::Txn(require_open(db, id)?.id).beat(db)?;
    }
    if let Some(id) = args.lock_id.filter(|id| id.0 != 0) {
        Owner::Lock(locks::require(db, id)?.id).beat(db)?;
    }
    Ok(())
}

pub(crate) fn heartbeat_txn_range(
    db: &mut Db,
    HeartbeatTxnRange { min, max, .. }: HeartbeatTxnRange,
) -> Result<MissedHeartbeats> {
    let span =
        max.0.checked_sub(min.0).ok_or_else(|| Error::invalid(format!("min, {}, is above max, {}", min.0, max.0)))?;
    limits::check_count(
        "transactions in one range",
        usize::try_from(span).unwrap_or(usize::MAX).saturating_add(1),
        limits::ITEMS,
    )?;
    let mut missed = MissedHeartbeats { aborted: Vec::new(), nosuch: Vec::new() };
    for id in (min.0.max(1)..=max.0).map(TxnId) {
        if OPEN_TXNS.contains(db, id)? {
            Owner::Txn(id).beat(db)?;
        } else if ABORTED.contains(db, id)? {
            missed.aborted.push(id);
        } else {
            missed.nosuch.push(id);
        }
    }
    Ok(missed)
}

pub(crate) fn keep_alive(db: &mut Db, args: KeepAlive) -> Result<()> {
    limits::check_count("transactions and locks", args.txn_ids.len() + args.lock_ids.len(), limits::ITEMS)?;
    let mut owners = args.txn_ids.into_iter().map(Owner::Txn).chain(args.lock_ids.into_iter().map(Owner::Lock));
    owners.try_for_each(|owner| owner.beat(db))
}
