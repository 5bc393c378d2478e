//! Locks on names, granted first in, first out.

pub(crate) mod api;
mod blockers;
pub(crate) mod check;
pub(crate) mod deadlock;
pub(crate) mod listing;
pub(crate) mod queue;
pub(crate) mod requests;
mod scopes;

use serde::{Deserialize, Serialize};

use self::api::{LockState, LockType};
use crate::catalog::names::{DatabaseName, TableName};
use crate::catalog::selection::Selection;
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{LockId, TableId, TxnId};
use crate::txns::timeouts::Owner;
use crate::txns::touches::Touch;
use crate::txns::{Holder, outcomes};

pub(crate) const LOCKS: Shelf<LockId, LockRequest> = Shelf::new(Tag::Locks);

/// Each transaction's requests, and whether each is held.
const TXN_LOCKS: Shelf<(TxnId, LockId), bool> = Shelf::new(Tag::TxnLocks);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LockRequest {
    pub id: LockId,
    pub txn: Option<TxnId>,
    pub holder: Holder,
    pub components: Vec<Component>,
    /// The request whose release has this one looked at again; `None` once it is held.
    pub parked_on: Option<LockId>,
    pub since_ms: u64,
    /// Only for one that stands alone.
    pub heartbeat_ms: u64,
    /// Its transaction's snapshot is taken at the grant.
    pub takes_snapshot: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Component {
    pub target: Target,
    pub lock_type: LockType,
    /// The write that the grant records, so that one who gives up waiting has written nothing.
    pub write: Option<(TableId, Touch)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Target {
    Database(DatabaseName),
    /// With "", the whole table.
    Partition(TableName, String),
    Mutex(String),
}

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
        self.components.iter().filter(|component| !matches!(component.target, Target::Mutex(_))).count() as u64
    }
}

/// How log lines name a request.
impl std::fmt::Display for LockRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.txn {
            Some(txn) => write!(f, "{} of {txn}", self.id),
            None => self.id.fmt(f),
        }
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

pub(crate) fn require(db: &Db, id: LockId) -> Result<LockRequest> {
    if let Some(request) = LOCKS.get(db, id)? {
        return Ok(request);
    }
    let error = match deadlock::DEADLOCKED.get(db, id)? {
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

/// Whether one of a transaction's requests counts as a write to this table once it is granted.
pub(crate) fn will_write(db: &Db, txn: TxnId, table: TableId) -> Result<bool> {
    for request in requests_of(db, txn) {
        if request?.components.iter().any(|component| component.write.is_some_and(|(written, _)| written == table)) {
            return Ok(true);
        }
    }
    Ok(false)
}
