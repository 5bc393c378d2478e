use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AsOf, Directory, TableInfo};
use crate::extensible::{arguments, results};
use crate::ids::{CommitNumber, TableId, TxnId};
use crate::values::SomeRows;

arguments!(
    pub struct CreateTag {
        pub name: String,
        /// By default the latest commit.
        pub as_of: Option<AsOf>,
        /// By default all.
        pub tables: Option<Vec<String>>,
        /// Also keeps all that comes after it, as a consumer of the change feed needs.
        #[serde(default)]
        pub hold_history: bool,
        /// Moves a tag that has this name already.
        #[serde(default)]
        pub replace: bool,
    }

    pub struct DropTag {
        pub name: String,
    }

    pub struct WaitForCommit {
        pub after: CommitNumber,
        /// Counts only the commits that changed one of these.
        pub tables: Option<Vec<String>>,
        /// How long to wait for one; by default not at all.
        pub wait_ms: Option<u64>,
    }

    /// What a round of maintenance covers.
    pub struct Round {
        /// By default all.
        pub table_ids: Option<Vec<TableId>>,
        /// By default each table's own.
        pub retention_ms: Option<u64>,
    }

    pub struct CheckSnapshot {
        pub txn_id: TxnId,
        pub table_id: TableId,
    }

    /// For a transaction that was opened on a range of changes.
    pub struct ListChanges {
        pub txn_id: TxnId,
        /// What the page before gave as `next`.
        pub start: Option<Vec<u64>>,
    }
);

results!(
    /// A commit that is kept under a name.
    pub struct TagInfo {
        pub name: String,
        pub commit_number: CommitNumber,
        /// By their latest names. None if it is of all tables.
        pub tables: Option<Vec<String>>,
        pub hold_history: bool,
        pub user: Option<String>,
        pub created_ms: u64,
    }

    /// A snapshot or a tag that keeps files of a table which are past their retention.
    /// With neither, it is the `location` of a dropped table, or else the table's property that `label` names.
    pub struct HeldBack {
        pub table: String,
        /// The commit that it sees.
        pub commit_number: CommitNumber,
        /// None for a snapshot.
        pub tag: Option<String>,
        /// None for a tag.
        pub txn_id: Option<TxnId>,
        pub user: Option<String>,
        pub host: Option<String>,
        pub pid: Option<u32>,
        pub label: Option<String>,
        /// Where a dropped table's files stay, because its creator chose the place.
        pub location: Option<String>,
    }

    /// One page of a table's changes.
    pub struct ChangeListing {
        /// As it was at `until`.
        pub table: TableInfo,
        pub until: CommitNumber,
        #[schemars(skip)]
        pub changes: Vec<ChangedRows>,
        pub next: Option<Vec<u64>>,
    }

    /// An analyzed table that has been written since.
    pub struct StaleSketches {
        pub table: String,
        /// Each with the commit up to which its sketches hold its rows, or 0 if it has none.
        pub partitions: BTreeMap<String, CommitNumber>,
    }
);

/// Rows of one file that a commit added or removed.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedRows {
    pub commit: CommitNumber,
    pub is_removal: bool,
    /// It has that one file, with all its rows and no figures.
    pub directory: Directory,
    pub rows: SomeRows,
    /// Those of them that are the old or the new form of an updated row.
    pub updated: SomeRows,
}

/// The commits after `since`, up to `until`.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeRange {
    pub table_id: TableId,
    pub since: AsOf,
    pub until: Option<AsOf>,
    /// The snapshot of a reader that must see no later commit.
    pub latest: Option<CommitNumber>,
    /// Those that will be read; by default all.
    pub columns: Option<Vec<String>>,
}

impl Round {
    pub(crate) fn covers(&self, table: TableId) -> bool {
        self.table_ids.as_ref().is_none_or(|ids| ids.contains(&table))
    }
}
