//! Asking for a lock, checking on it and giving it up.

use super::api::{AcquireMutex, CheckLock, Lock, LockComponent, LockDetails, LockState, LockStatus, LockType, OneLock};
use super::listing::{blocked_by, lock_timeout_error};
use super::{Component, LOCKS, LockRequest, Target, deadlock, queue, require};
use crate::catalog::lookup;
use crate::catalog::names::{DatabaseName, TableName};
use crate::db::Db;
use crate::error::{Error, ErrorKind, Result};
use crate::ids::LockId;
use crate::limits;
use crate::txns::touches::Touch;
use crate::txns::{self, Holder, Txn};

pub(crate) fn lock(db: &mut Db, args: Lock) -> Result<LockStatus> {
    if args.components.is_empty() {
        return Err(Error::invalid("a lock needs at least one component"));
    }
    limits::check_count("lock components", args.components.len(), limits::ITEMS)?;
    // In Hive's calls 0 stands for none.
    let txn = txns::optional(db, args.txn_id.filter(|id| id.0 != 0))?;
    let inherited = txn.as_ref().map(|txn| txn.holder.clone()).unwrap_or_default();
    let host = args.host.or(inherited.host).filter(|host| db.caller.host.as_ref() != Some(host));
    let holder = Holder::new(db, args.user.or(inherited.user), host, args.agent.or(inherited.label), args.scope)?;
    let components =
        args.components.into_iter().map(|given| component(db, given, txn.as_ref())).collect::<Result<_>>()?;
    let request = LockRequest::new(txn.map(|txn| txn.id), holder, components);
    request.owner().beat(db)?;
    queue::enqueue(db, request)
}

fn component(db: &mut Db, given: LockComponent, txn: Option<&Txn>) -> Result<Component> {
    let name = match (given.database.as_deref(), &given.table) {
        (database, Some(table)) => TableName::parse_in(database, table)?,
        (Some(database), None) if given.partition.is_none() => {
            return Ok(Component::new(Target::Database(DatabaseName::parse(database)?), given.r#type));
        }
        _ => return Err(Error::invalid("a lock component needs a table, or just a database")),
    };
    let effect = txn.and(given.operation).and_then(|operation| operation.effect());
    let table = match effect {
        Some(_) => Some(lookup::intern(db, &name, txn)?),
        None if given.partition.is_some() => lookup::target(db, &name, None)?,
        None => None,
    };
    let partition = lookup::partition_name(db, table.as_ref(), given.partition.as_ref())?;
    let touch = match given.dynamic && partition.is_empty() {
        true => Touch { known: None, placeholder: effect },
        false => Touch { known: effect, placeholder: None },
    };
    let write = effect.and(table).map(|table| (table.id, touch));
    Ok(Component { target: Target::Partition(name, partition), lock_type: given.r#type, write })
}

pub(crate) fn acquire_mutex(db: &mut Db, args: AcquireMutex) -> Result<LockStatus> {
    limits::check_text("the mutex's key", &args.key, limits::TEXT_BYTES)?;
    let holder = Holder::new(db, None, None, None, args.scope)?;
    queue::enqueue(
        db,
        LockRequest::new(None, holder, vec![Component::new(Target::Mutex(args.key), LockType::Exclusive)]),
    )
}

/// The engine does the waiting that `wait_ms` asks for, since a rule never blocks.
pub(crate) fn check_lock(db: &mut Db, CheckLock { lock_id, .. }: CheckLock) -> Result<LockStatus> {
    require(db, lock_id)?.owner().beat(db)?;
    queue::expire_lapsed_blockers(db, lock_id)?;
    Ok(LockStatus { lock_id, state: require(db, lock_id)?.state() })
}

pub(crate) fn peek_lock(db: &Db, OneLock { lock_id }: OneLock) -> Result<LockDetails> {
    let (state, needs_check) = glance(db, lock_id)?;
    Ok(LockDetails { state, needs_check, blocked_by: blocked_by(db, &require(db, lock_id)?)? })
}

/// A request's state, and whether `check_lock` has work to do.
pub(crate) fn glance(db: &Db, lock_id: LockId) -> Result<(LockState, bool)> {
    let request = require(db, lock_id)?;
    let heartbeat_ms = request.owner().pulse(db)?.map_or(0, |(heartbeat_ms, _)| heartbeat_ms);
    let mut needs_check = db.is_older(heartbeat_ms, db.settings.txn_timeout_ms / 4) || db.clock_went_back();
    for owner in queue::owners_in_the_way(db, &request)? {
        needs_check |= owner.lapse(db)?.is_some();
    }
    Ok((request.state(), needs_check))
}

pub(crate) fn unlock(db: &mut Db, OneLock { lock_id }: OneLock) -> Result<()> {
    match LOCKS.get(db, lock_id)? {
        Some(LockRequest { txn: Some(txn), parked_on: None, .. }) => {
            let message = format!("{lock_id} is held by {txn}, and is released when that commits or aborts");
            Err(Error::new(ErrorKind::TxnOpen, message).with("lock_id", lock_id).with("txn_id", txn))
        }
        Some(LockRequest { txn: Some(txn), .. }) => {
            queue::release(db, lock_id)?;
            deadlock::resolve_after_withdrawal(db, txn)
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
        None => queue::enqueue(db, LockRequest::new(None, Holder::default(), vec![wanted.clone()]))?.lock_id,
    };
    let request = require(db, lock_id)?;
    let covers = |held: &Component| held.target == wanted.target && held.lock_type == wanted.lock_type;
    if request.txn.is_some() || !request.components.iter().any(covers) {
        return Err(Error::invalid(format!("{lock_id} is not a stand-alone exclusive lock on {table}")));
    }
    if request.state() == LockState::Waiting {
        return Err(lock_timeout_error(&table.to_string(), 0, &blocked_by(db, &request)?));
    }
    queue::release(db, lock_id)
}
