//! Locks on names, granted first in, first out.

mod blockers;
pub(crate) mod check;
pub(crate) mod deadlock;
pub(crate) mod heartbeats;
pub(crate) mod listing;
pub(crate) mod queue;
pub(crate) mod requests;
mod scopes;

use self::heartbeats::Owner;
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{
    Component, DEADLOCKED, Holder, LOCK_QUEUE, LOCKS, LockRequest, Object, Selection, TXN_LOCKS, TableName, Target,
};
use crate::txns::outcomes;

impl LockRequest {
    pub fn new(txn: Option<TxnId>, holder: Holder, components: Vec<Component>) -> Self {
        Self {
            id: LockId(0),
            txn,
            holder,
            components,
            parked_on: None,
            since_ms: 0,
            heartbeat_ms: 0,
            takes_snapshot: false,
        }
    }

    pub fn state(&self) -> LockState {
        if self.parked_on.is_some() { LockState::Waiting } else { LockState::Acquired }
    }

    pub fn owner(&self) -> Owner {
        self.txn.map_or(Owner::Lock(self.id), Owner::Txn)
    }

    /// How many rows it has in `show_locks`.
    fn listed_components(&self) -> u64 {
        self.components
            .iter()
            .filter(|component| !matches!(component.target, Target::Mutex(_) | Target::Keys(_)))
            .count() as u64
    }
}

impl Component {
    pub fn new(target: Target, lock_type: LockType) -> Self {
        Self { target, lock_type, write: None }
    }

    /// The selected partitions, or the whole table if more could come to match.
    pub fn covering(table: &TableName, selection: &Selection, lock_type: LockType) -> Vec<Self> {
        let component = |partition: &str| Self::new(Target::Partition(table.clone(), partition.to_owned()), lock_type);
        match selection {
            Selection::Names(names) => names.iter().map(|name| component(name)).collect(),
            Selection::All | Selection::Segments(_) => vec![component("")],
        }
    }
}

/// The transaction, if any, of the first request that is just such a component. None if there is no such request.
pub(crate) fn first_in_line(db: &Db, component: &Component) -> Result<Option<Option<TxnId>>> {
    let Some((scope, code)) = scopes::entries(std::slice::from_ref(component)).pop_last() else { return Ok(None) };
    Ok(LOCK_QUEUE.under(db, (&*scope, code)).first()?.map(|(_, txn)| txn))
}

pub(crate) fn require(db: &Db, id: LockId) -> Result<LockRequest> {
    if let Some(request) = LOCKS.get(db, id)? {
        return Ok(request);
    }
    let error = match DEADLOCKED.get(db, id)? {
        Some(victim) => outcomes::why_not_open(db, victim)?,
        None => Error::new(
            ErrorKind::NoSuchLock,
            format!("there is no {id}: it was released, timed out or never asked for"),
        ),
    };
    Err(error.with("lock_id", id))
}

/// A transaction's requests, held or waiting.
pub(crate) fn requests_of(db: &Db, txn: TxnId) -> impl Iterator<Item = Result<LockRequest>> {
    TXN_LOCKS.under(db, (txn,)).keys().map(|key| LOCKS.expect(db, key?.1))
}

/// What a right to lock this is a right on.
pub(crate) fn object(db: &Db, target: &Target) -> Result<Object> {
    match target {
        Target::Database(database) => Ok(Object::Database(database.clone())),
        Target::Partition(table, _) | Target::Keys(table) => lookup::object(db, table),
        Target::Mutex(_) => Ok(Object::Store),
    }
}
