//! Looking at locks.

use std::collections::BTreeSet;

use super::blockers::Blockers;
use super::queue::FIRST_FEW;
use super::{object, scopes};
use crate::catalog::lookup;
use crate::partitions::{fold_keys, shown};
use crate::prelude::*;
use crate::records::{DatabaseName, Holder, LOCK_QUEUE, LOCKS, LockRequest, Object, TableName, Target};

pub(crate) fn blocked_by(db: &Db, request: &LockRequest) -> Result<Vec<Blocker>> {
    if request.parked_on.is_none() {
        return Ok(Vec::new());
    }
    let describe = |lock_id| {
        let blocker = LOCKS.expect(db, lock_id)?;
        let (state, Holder { user, host, pid, label, .. }) = (blocker.state(), blocker.holder);
        Ok(Blocker { lock_id, txn_id: blocker.txn, state, user, host, pid, label, since_ms: blocker.since_ms })
    };
    Blockers::of(db, request).oldest(FIRST_FEW)?.into_iter().map(describe).collect()
}

pub(crate) fn show_locks(db: &Db, args: ShowLocks) -> Result<Vec<LockInfo>> {
    // In Hive's calls an empty filter is none.
    let (database, table) = (args.database.filter(|name| !name.is_empty()), args.table.filter(|name| !name.is_empty()));
    let table = table.map(|table| TableName::parse_in(database.as_deref(), &table)).transpose()?;
    let database = database.as_deref().map(DatabaseName::parse).transpose()?;
    let known = match table.as_ref().map(|table| lookup::any(db, table)).transpose()?.flatten() {
        // An error about the partition would tell a stranger the table's keys.
        Some(table) if Object::of(&table).allows(db, Privilege::Read)? => Some(table),
        _ => None,
    };
    let partition = fold_keys(&lookup::partition_name(db, known.as_ref(), args.partition.as_ref())?);

    let mut rows = Vec::new();
    for id in requests_on(db, table.as_ref())? {
        let request = LOCKS.expect(db, id)?;
        let (blocked_by, pulse) = (blocked_by(db, &request)?, request.owner().pulse(db)?);
        for (part, component) in (1..).zip(&request.components) {
            let (its_database, its_table, its_partition, mutex) = match &component.target {
                Target::Database(database) => (Some(database), None, "", None),
                Target::Partition(table, partition) => (Some(&table.database), Some(table), partition.as_str(), None),
                Target::Mutex(key) if args.mutexes => (None, None, "", Some(key)),
                Target::Mutex(_) | Target::Keys(_) => continue,
            };
            if (database.is_none() || database.as_ref() == its_database)
                && (table.is_none() || table.as_ref() == its_table)
                && (partition.is_empty() || partition == fold_keys(its_partition))
                && is_visible(db, &request, &component.target)?
            {
                let Holder { user, host, pid, label, .. } = request.holder.clone();
                rows.push(LockInfo {
                    lock_id: id,
                    part,
                    txn_id: request.txn,
                    state: request.state(),
                    r#type: component.lock_type,
                    database: its_database.map(DatabaseName::to_string).unwrap_or_default(),
                    table: its_table.map(TableName::to_string),
                    partition: shown(its_partition),
                    mutex: mutex.cloned(),
                    blocked_by: blocked_by.clone(),
                    user,
                    host,
                    pid,
                    agent: label,
                    since_ms: request.since_ms,
                    last_heartbeat_ms: pulse.as_ref().map_or(0, |(heartbeat_ms, _)| *heartbeat_ms),
                });
            }
        }
    }
    Ok(rows)
}

fn is_visible(db: &Db, request: &LockRequest, target: &Target) -> Result<bool> {
    if request.holder.is_driven_by_caller(db)? {
        return Ok(true);
    }
    object(db, target)?.allows(db, Privilege::Read)
}

fn requests_on(db: &Db, table: Option<&TableName>) -> Result<BTreeSet<LockId>> {
    let Some(table) = table else { return LOCKS.all(db).keys().collect() };
    scopes::table_scopes(table)
        .iter()
        .flat_map(|scope| LOCK_QUEUE.under(db, (scope,)).keys())
        .map(|key| Ok(key?.2))
        .collect()
}

pub(crate) fn num_locks_in_lock_table(db: &Db) -> Result<u64> {
    Ok(db.counters.lock_components)
}
