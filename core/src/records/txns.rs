//! Transactions: those that are open, what they have written, and how the others ended.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::TableSchema;
use crate::error::ErrorKind;
use crate::ids::{CommitNumber, CompactionId, LockId, OpenerId, TableId, TxnId, WriteId};
use crate::values::SchemaVersion;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Txn {
    pub id: TxnId,
    pub snapshot: CommitNumber,
    pub holder: Holder,
    pub started_ms: u64,
    pub heartbeat_ms: u64,
    /// The only tables that it may use, if it declared them.
    pub tables: Option<Vec<TableId>>,
    /// The job that it runs.
    pub compaction: Option<CompactionId>,
    /// Whether its snapshot was already past when it opened, so that what came since cannot be checked for conflicts.
    pub is_historic: bool,
    /// Saves looking for figures that were sent ahead.
    #[serde(default)]
    pub has_sent_figures: bool,
    #[serde(default)]
    pub opened_by: OpenedBy,
    /// If it reads the changes after its snapshot: the last commit among them.
    #[serde(default)]
    pub changes_until: Option<CommitNumber>,
}

/// What has kept the snapshot of a transaction that declared no tables.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum OpenedBy {
    /// The store's retention. A table with a shorter one may have lost it.
    #[default]
    Retention,
    /// A tag of all tables.
    Tag,
    /// The tags and retentions of some tables, to which it is limited.
    SomeTables,
}

/// Who has a transaction or a lock.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Holder {
    pub user: Option<String>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub label: Option<String>,
    /// For a handle's: the process that it lives no longer than, and the thread that asked.
    pub scope: Option<(OpenerId, u64)>,
    /// The user who may drive it, where `user` is only a label. None if it is the store's owner's.
    pub owner: Option<String>,
}

impl Holder {
    /// The name that audits and the history give.
    pub fn author(&self) -> Option<String> {
        self.owner.clone().or_else(|| self.user.clone())
    }

    pub fn opener(&self) -> Option<OpenerId> {
        self.scope.map(|(opener, _)| opener).filter(|opener| *opener != OpenerId::REMOTE)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Written {
    pub write_ids: Vec<WriteId>,
    /// The one of them that `allocate_write_id` gives.
    pub allocated: Option<WriteId>,
    pub schema: TableSchema,
    /// Whether it has staged a foreign table's figures, or custom statistics. Most have not, and need no look.
    pub has_reports: bool,
    pub has_custom: bool,
    /// The committed version of the schema that its files were written in.
    #[serde(default)]
    pub version: Option<SchemaVersion>,
    /// If it has altered the table. `schema` then has only what it has added since.
    #[serde(default)]
    pub definition: Option<StagedDefinition>,
    #[serde(default)]
    pub keys: KeyCheck,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StagedDefinition {
    pub schema: TableSchema,
    /// None removes one.
    pub properties: BTreeMap<String, Option<String>>,
    /// The commit whose schema it was made from.
    pub since: CommitNumber,
}

/// Whether the keys that a transaction has written were looked for in their table.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum KeyCheck {
    /// It has written none.
    #[default]
    Needless,
    /// They differ from one another, and from those of this commit.
    MadeAt(CommitNumber),
    Due,
}

impl Written {
    pub fn is_nothing(&self) -> bool {
        self.write_ids.is_empty() && !self.has_reports && !self.has_custom
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Effect {
    Insert,
    /// An update, a delete or an overwrite.
    Change,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Touch {
    pub known: Option<Effect>,
    /// Stands for the whole table until the partitions of a dynamic write are told.
    pub placeholder: Option<Effect>,
}

impl Touch {
    pub fn effect(self) -> Option<Effect> {
        self.known.max(self.placeholder)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Unsettled {
    pub txn: TxnId,
    pub is_aborted: bool,
    /// Whether it was taken without naming its partitions.
    pub is_anywhere: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WriteSet {
    pub txn: TxnId,
    pub write_ids: Vec<WriteId>,
    /// By partition, where "" is the whole table.
    pub effects: BTreeMap<String, Effect>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Debris {
    pub write_ids: Vec<WriteId>,
    /// "" if it is not known where in the table.
    pub partitions: BTreeSet<String>,
    /// In a managed table, the directories, relative to the table.
    pub directories: BTreeSet<String>,
    /// When it was left, or once swept, when that was.
    pub time_ms: u64,
    /// Tells whether it was there when a compaction was claimed.
    pub serial: u64,
    /// Those of the write ids that were handed out with no directories, which may be in any partition.
    #[serde(default)]
    pub unlisted: Vec<WriteId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ended {
    pub time_ms: u64,
    pub outcome: Outcome,
    pub owner: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    Committed(Committed),
    /// Why, and the locks that it was waiting for in a deadlock.
    Aborted(StoredError, Vec<LockId>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Committed {
    pub txn_id: TxnId,
    pub commit_number: CommitNumber,
    pub rows: u64,
    #[serde(default)]
    pub inserted: u64,
    #[serde(default)]
    pub updated: u64,
    #[serde(default)]
    pub deleted: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredError {
    pub kind: ErrorKind,
    pub message: String,
    pub is_retryable: bool,
    pub context: serde_json::Map<String, Json>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LoggedCommit {
    /// The store's time, which retention goes by, and the wall clock's, which people go by.
    pub store_ms: u64,
    pub time_ms: u64,
    pub txn: Option<TxnId>,
    pub user: Option<String>,
    pub label: Option<String>,
    /// Each with the commit of its table's change before it.
    pub changes: Vec<(Change, CommitNumber)>,
    /// The table that it created or compacted, which is in no table's history.
    #[serde(default)]
    pub concerns: Option<TableId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub table: TableId,
    pub operation: String,
    pub rows: u64,
    /// None if the writer did not count them.
    #[serde(default)]
    pub counts: Option<RowCounts>,
}

impl Change {
    pub fn of_no_rows(table: TableId, operation: &str) -> Self {
        Self { table, operation: operation.to_owned(), rows: 0, counts: Some(RowCounts::default()) }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowCounts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
}

impl std::ops::Add for RowCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            inserted: self.inserted.saturating_add(other.inserted),
            updated: self.updated.saturating_add(other.updated),
            deleted: self.deleted.saturating_add(other.deleted),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    /// Tells a repeat from another request under the same id.
    pub fingerprint: u64,
    pub result: Json,
    /// The ended transaction that the result was for, if that has been scrubbed.
    #[serde(default)]
    pub scrubbed: Option<TxnId>,
}
