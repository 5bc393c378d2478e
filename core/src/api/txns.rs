use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AddFiles, DataOperation, LockStatus};
use crate::error::Result;
use crate::extensible::{arguments, results, words};
use crate::ids::{CommitNumber, LockId, TableId, TxnId};
use crate::partitions::{Partition, Partitions};
use crate::values::{LockType, Value};

words!(
    pub enum TxnState {
        #[default]
        Open,
        Aborted,
    }
);

arguments!(
    pub struct OpenTxns {
        /// How many; one by default.
        pub count: Option<u64>,
        pub user: Option<String>,
        pub host: Option<String>,
        /// Limits them to these tables, so that they hold back the cleaning of no others.
        pub tables: Option<Vec<String>>,
    }

    pub struct AbortTxns {
        pub txn_ids: Vec<TxnId>,
    }

    pub struct Heartbeat {
        pub txn_id: Option<TxnId>,
        pub lock_id: Option<LockId>,
    }

    pub struct HeartbeatTxnRange {
        pub min: TxnId,
        pub max: TxnId,
    }

    pub struct KeepAlive {
        #[serde(default)]
        pub txn_ids: Vec<TxnId>,
        #[serde(default)]
        pub lock_ids: Vec<LockId>,
    }

    pub struct AddDynamicPartitions {
        pub txn_id: TxnId,
        pub table: String,
        pub partitions: Vec<Partition>,
        /// `insert`, `update` or `delete`; by default `update`, as in Hive.
        pub operation: Option<DataOperation>,
    }

    pub struct AllocateWriteId {
        pub txn_id: TxnId,
        pub table: String,
        /// Gives a fresh id. The old one counts as aborted.
        #[serde(default)]
        pub reallocate: bool,
    }

    pub struct Begin {
        /// Limits it to these tables.
        pub tables: Option<Vec<String>>,
        /// A lock to take on those tables before the snapshot.
        pub lock: Option<LockType>,
        /// Narrows that lock to these partitions.
        pub partitions: Option<Partitions>,
        /// Takes its snapshot in the past, within the retention. It can then only read.
        pub as_of: Option<AsOf>,
        /// Shown with its locks and in the history.
        pub label: Option<String>,
        /// Ends it when the calling process dies. The number tells that process's threads apart.
        pub scope: Option<u64>,
        /// Takes its snapshot at a tag, and limits it to the tag's tables.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub tag: Option<String>,
        /// In the past, limits it to this table, whatever that was called then.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub table_id: Option<TableId>,
        /// Opens it for `list_changes`.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub changes: Option<super::ChangeRange>,
    }

    pub struct CommitWrites {
        pub txn_id: TxnId,
        #[serde(default)]
        pub writes: Vec<AddFiles>,
        /// An overwrite of a table that it has read conflicts with every write there since its snapshot.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub read: Option<ReadSet>,
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub keys: Vec<super::CheckedKeys>,
    }

    /// What a transaction has read.
    pub struct ReadSet {
        /// The snapshot that it read. None if it has read nothing.
        pub snapshot: Option<CommitNumber>,
        /// The tables whose rows or statistics it read, by their names at that snapshot.
        #[serde(default)]
        pub tables: BTreeSet<String>,
        /// Tells that it may have read any table.
        #[serde(default)]
        pub all_tables: bool,
    }

    pub struct History {
        pub table: String,
        /// At most this many.
        pub limit: Option<u64>,
        /// Only the commits before this one. The last of a page gives the next page.
        // A server of version 0.1.0 would refuse it, even as null.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub before: Option<CommitNumber>,
    }
);

results!(
    /// A transaction that was just opened.
    pub struct Begun {
        pub txn_id: TxnId,
        /// Its snapshot, unless its lock is still waiting.
        pub snapshot: CommitNumber,
        pub lock: Option<LockStatus>,
    }

    /// A transaction that has committed.
    pub struct Commit {
        pub txn_id: TxnId,
        /// Its place among the store's commits. If it wrote nothing, that of the latest one.
        pub commit_number: CommitNumber,
        /// The rows that it wrote, and those that an edit deleted.
        pub rows: u64,
        /// The rows that it added.
        #[serde(default)]
        pub inserted: u64,
        /// The rows that an update, an upsert or a merge replaced.
        #[serde(default)]
        pub updated: u64,
        /// The rows that it removed, with those that it overwrote.
        #[serde(default)]
        pub deleted: u64,
    }

    /// A transaction that is open or aborted.
    pub struct TxnInfo {
        pub id: TxnId,
        pub state: TxnState,
        pub user: Option<String>,
        pub host: Option<String>,
        pub pid: Option<u32>,
        pub label: Option<String>,
        pub started_ms: u64,
        pub last_heartbeat_ms: u64,
    }

    /// The ids in a range that are not open.
    pub struct MissedHeartbeats {
        pub aborted: Vec<TxnId>,
        /// Committed, forgotten or never opened.
        pub nosuch: Vec<TxnId>,
    }

    /// What one round of housekeeping did.
    pub struct Housekeeping {
        /// The transactions and stand-alone locks that it ended.
        pub timed_out: u64,
        /// Whether another round would find more to do.
        pub more: bool,
    }

    /// A commit that changed a table.
    pub struct HistoryEntry {
        pub commit_number: CommitNumber,
        /// None for a change that needed no transaction.
        pub txn_id: Option<TxnId>,
        /// In milliseconds since 1970.
        pub time_ms: u64,
        pub user: Option<String>,
        pub label: Option<String>,
        /// `append`, `overwrite`, `delete`, `update`, `upsert`, `merge`, `restore`, `adopt`, `rename`, `update_statistics`
        /// or `drop_statistics`. A commit with several kinds of write has them in order, as in `delete+append`.
        pub operation: String,
        /// The rows that it wrote, and those that an edit deleted.
        pub rows: u64,
        /// As in a commit. These three are none where version 0.1.0 did not count them.
        pub inserted: Option<u64>,
        pub updated: Option<u64>,
        pub deleted: Option<u64>,
    }
);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneTxn {
    pub txn_id: TxnId,
}

/// A point in the past: a commit number, or a time as a tagged timestamp with its zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", into = "Value")]
#[schemars(with = "Value")]
#[non_exhaustive]
pub enum AsOf {
    /// Just after this commit.
    Commit(CommitNumber),
    /// In milliseconds since 1970.
    Time(i64),
}

const NANOS_PER_MS: i128 = 1_000_000;

impl From<AsOf> for Value {
    fn from(as_of: AsOf) -> Self {
        match as_of {
            AsOf::Commit(commit) => Self::Integer(commit.into()),
            AsOf::Time(ms) => Self::Timestamp { nanos: i128::from(ms) * NANOS_PER_MS, zoned: true },
        }
    }
}

impl TryFrom<Value> for AsOf {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let as_of = match value {
            Value::Integer(commit) => commit.try_into().ok().map(Self::Commit),
            Value::Timestamp { nanos, zoned: true } => nanos.div_euclid(NANOS_PER_MS).try_into().ok().map(Self::Time),
            _ => None,
        };
        as_of.ok_or("expected a commit number, or a time with its zone")
    }
}

impl std::fmt::Display for AsOf {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if matches!(self, Self::Commit(_)) { "commit " } else { "" }, Value::from(*self))
    }
}
