//! What a caller asks to lock, and what it is told of its request.

use super::listing::blocked_by;
use super::{queue, require};
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Component, DatabaseName, Holder, LockRequest, TableName, Target, Touch, Txn};
use crate::txns::{self, resolve};

pub(crate) fn parse(db: &mut Db, args: Lock) -> Result<LockRequest> {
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
    Ok(LockRequest::new(txn.map(|txn| txn.id), holder, components))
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
        Some(_) => Some(resolve::intern(db, &name, txn)?),
        None if given.partition.is_some() => lookup::any(db, &name)?,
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
