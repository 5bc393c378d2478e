//! What is kept of a table's past: its own retention, tags, and the rows that each commit changed.

use serde::{Deserialize, Serialize};

use crate::ids::{CommitNumber, FileId, TableId, TxnId};
use crate::values::SomeRows;

/// A table has one only once its past differs from the store's.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Past {
    /// Its property of that name.
    pub retention_ms: Option<u64>,
    /// With the wall clock when it became the latest. Without a retention of its own, the store's counts too.
    pub horizon: CommitNumber,
    pub horizon_ms: u64,
    /// Of the snapshots before this one, only the tagged ones are whole.
    pub released: CommitNumber,
    /// Whether the cleaner has ever passed a tag.
    pub has_passed_tags: bool,
    /// The segments that were replaced up to this commit, and are still there, are needed by tags.
    pub judged: CommitNumber,
    /// For a dropped table: that tags need all its live segments.
    pub is_stripped: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTag {
    pub commit: CommitNumber,
    /// None for all.
    pub tables: Option<Vec<TableId>>,
    pub holds_history: bool,
    pub user: Option<String>,
    pub created_ms: u64,
}

/// A directory of Iceberg metadata. It shows its table from the commit in its key on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Export {
    /// Relative to the table's.
    pub directory: String,
    /// The first commit that it does not show. None while it is the latest.
    pub until: Option<CommitNumber>,
    /// None once it is finished.
    pub writer: Option<TxnId>,
}

/// Rows of one file that came to a table, or left it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RowChange {
    pub is_removal: bool,
    pub partition: String,
    pub file: FileId,
    pub rows: SomeRows,
    /// Those of them that are the old or the new form of an updated row.
    pub updated: SomeRows,
}

/// What an edit says of its own changes, where its files do not show them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StagedChanges {
    /// The rows that its bases leave out.
    pub removed: Vec<RowChange>,
    /// By partition and name, the updated rows in each new file that has any.
    pub updated: Vec<(String, String, SomeRows)>,
}
