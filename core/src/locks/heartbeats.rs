//! The heartbeats that keep transactions and stand-alone locks, and the ways in which they lapse.

use super::{object, requests_of, require};
use crate::prelude::*;
use crate::records::{ABORTED, HEARTBEATS, Holder, LOCKS, LockRequest, OPEN_TXNS, Object, TABLES, Target, Txn};
use crate::rights::is_admin;
use crate::txns::require_open;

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

    pub fn from_key((_, kind, id): (u64, u64, u64)) -> Self {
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
            && let Some(why) = why_forfeited(db, self, user)?
        {
            return Ok(Some(why));
        }
        if db.is_older(heartbeat_ms, timeout_ms) {
            return Ok(Some(format!("it timed out, with no heartbeat for more than {timeout_ms} ms")));
        }
        let is_dead = holder.opener().is_some_and(|opener| !db.host.is_alive(opener));
        Ok(is_dead.then(|| "the process that held it has ended".to_owned()))
    }

    /// Does nothing if it is no longer there.
    pub fn beat(self, db: &mut Db) -> Result<()> {
        let Some((last_ms, holder)) = self.pulse(db)?.filter(|(last_ms, _)| *last_ms != db.now) else { return Ok(()) };
        match self {
            Self::Txn(id) => {
                let txn = OPEN_TXNS.expect(db, id)?;
                if is_too_old(db, &txn)? {
                    return Ok(());
                }
                OPEN_TXNS.put(db, id, &Txn { heartbeat_ms: db.now, ..txn });
            }
            Self::Lock(id) => LOCKS.put(db, id, &LockRequest { heartbeat_ms: db.now, ..LOCKS.expect(db, id)? }),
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

pub(crate) fn heartbeat(db: &mut Db, args: Heartbeat) -> Result<()> {
    // In Hive's calls 0 stands for none.
    if let Some(id) = args.txn_id.filter(|id| id.0 != 0) {
        Owner::Txn(require_open(db, id)?.id).beat(db)?;
    }
    if let Some(id) = args.lock_id.filter(|id| id.0 != 0) {
        Owner::Lock(require(db, id)?.id).beat(db)?;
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

/// Whether a transaction has outlived what its user is allowed, so that heartbeats no longer keep it.
fn is_too_old(db: &Db, txn: &Txn) -> Result<bool> {
    match &txn.holder.owner {
        Some(user) if db.is_older(txn.started_ms, db.settings.max_user_txn_ms) => Ok(!is_admin(db, user)?),
        _ => Ok(false),
    }
}

/// Why a user may no longer keep a transaction or a stand-alone lock, if they may not.
fn why_forfeited(db: &Db, held: Owner, user: &str) -> Result<Option<String>> {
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
    for request in requests_of(db, id) {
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
        if let Some(why) = lacks(db, user, privilege, &object(db, &component.target)?)? {
            return Ok(Some(why));
        }
    }
    Ok(None)
}

fn lacks(db: &Db, user: &str, privilege: Privilege, object: &Object) -> Result<Option<String>> {
    let why = || format!("the user {} no longer has the {privilege} privilege on {object}", quoted(user));
    Ok((!object.is_granted(db, user, privilege)?).then(why))
}
