//! Requests for locks, held or waiting.

use serde::{Deserialize, Serialize};

use super::{DatabaseName, Holder, TableName, Touch};
use crate::ids::{LockId, TableId, TxnId};
use crate::values::LockType;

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
    /// The turn to commit new primary keys.
    Keys(TableName),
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
