use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, quoted};
use crate::extensible::{arguments, results, words};
use crate::ids::{LockId, TxnId};
use crate::partitions::Partition;
use crate::values::LockType;

words!(
    /// What a transaction will do under a lock.
    pub enum DataOperation {
        Select,
        Insert,
        Update,
        Delete,
        #[default]
        NoTxn,
    }

    pub enum LockState {
        Acquired,
        #[default]
        Waiting,
    }
);

arguments!(
    /// One thing to lock: a database, a table or a partition. It need not exist.
    pub struct LockComponent {
        pub r#type: LockType,
        pub database: Option<String>,
        pub table: Option<String>,
        pub partition: Option<Partition>,
        /// In a transaction, `insert`, `update` and `delete` count as a write once the lock is granted.
        pub operation: Option<DataOperation>,
        /// The write's partitions will be told by `add_dynamic_partitions`.
        #[serde(default)]
        pub dynamic: bool,
    }

    pub struct Lock {
        pub components: Vec<LockComponent>,
        /// With none the lock stands alone, and needs heartbeats of its own.
        pub txn_id: Option<TxnId>,
        pub user: Option<String>,
        pub host: Option<String>,
        pub agent: Option<String>,
        /// Releases it when the calling process dies. The number tells that process's threads apart.
        pub scope: Option<u64>,
    }

    pub struct AcquireMutex {
        pub key: String,
        /// Releases it when the calling process dies. The number tells that process's threads apart.
        pub scope: Option<u64>,
        /// Shown with it, and to those who wait for it.
        pub label: Option<String>,
    }

    pub struct CheckLock {
        pub lock_id: LockId,
        pub wait_ms: Option<u64>,
    }

    /// Each filter is an exact match, so one on a table hides a lock on its database.
    pub struct ShowLocks {
        pub database: Option<String>,
        pub table: Option<String>,
        pub partition: Option<Partition>,
        /// Lists the mutexes too, which Hive does not. Any filter hides them.
        #[serde(default)]
        pub mutexes: bool,
    }
);

results!(
    /// A lock request, which is granted whole or not at all.
    pub struct LockStatus {
        pub lock_id: LockId,
        pub state: LockState,
    }

    /// A lock request as its waiter sees it.
    pub struct LockDetails {
        pub state: LockState,
        /// Whether `check_lock` has work to do: a heartbeat is due, or someone in the way has lapsed.
        pub needs_check: bool,
        pub blocked_by: Vec<Blocker>,
    }

    /// A request that is in another's way.
    pub struct Blocker {
        pub lock_id: LockId,
        pub txn_id: Option<TxnId>,
        pub state: LockState,
        pub user: Option<String>,
        pub host: Option<String>,
        pub pid: Option<u32>,
        pub label: Option<String>,
        /// When it was granted, or if it is waiting, when it was asked for.
        pub since_ms: u64,
    }

    /// One component of a lock request.
    pub struct LockInfo {
        pub lock_id: LockId,
        /// Its place in the request, from 1.
        pub part: u64,
        pub txn_id: Option<TxnId>,
        pub state: LockState,
        pub r#type: LockType,
        /// Empty for a mutex.
        pub database: String,
        pub table: Option<String>,
        pub partition: Option<String>,
        /// Its key, if it is a mutex.
        pub mutex: Option<String>,
        /// The first few requests in its way, oldest first.
        pub blocked_by: Vec<Blocker>,
        pub user: Option<String>,
        pub host: Option<String>,
        pub pid: Option<u32>,
        /// The request's agent, or its transaction's label.
        pub agent: Option<String>,
        /// When it was granted, or if it is waiting, when it was asked for.
        pub since_ms: u64,
        pub last_heartbeat_ms: u64,
    }
);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneLock {
    pub lock_id: LockId,
}

/// The error of a wait for a lock on `what` that has run out, for a host that does its own waiting.
#[doc(hidden)]
pub fn lock_timeout_error(what: &str, waited_ms: u64, blocked_by: &[Blocker]) -> Error {
    let describe = |Blocker { lock_id, txn_id, label, user, host, pid, .. }: &Blocker| {
        let facts = txn_id.map(|txn| txn.to_string()).into_iter().chain(label.as_deref().map(quoted));
        let facts: Vec<_> = facts.chain(describe_client(user.as_deref(), host.as_deref(), *pid)).collect();
        let remedy = txn_id.map_or_else(|| format!("unlock {lock_id}"), |txn| format!("abort {txn}"));
        format!("{lock_id} ({}) is in the way; wait longer, or {remedy} if it is stuck", facts.join(", "))
    };
    let why = blocked_by.first().map_or("another request is in the way; wait longer".to_owned(), describe);
    let message = format!("no lock on {what} after {waited_ms} ms: {why}");
    Error::new(ErrorKind::LockTimeout, message).with("blocked_by", blocked_by)
}

/// What is known of a client, in the words of a message.
pub(crate) fn describe_client(user: Option<&str>, host: Option<&str>, pid: Option<u32>) -> Vec<String> {
    let named = |what, name: Option<&str>| name.map(|name| format!("{what} {}", quoted(name)));
    [named("user", user), named("host", host), pid.map(|pid| format!("pid {pid}"))].into_iter().flatten().collect()
}
