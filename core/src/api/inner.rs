//! What only txnstore's own handles send and are told. Version 0.1.0 sends none of it, and so is never told any.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Directory, FileListing, LockStatus, TableInfo};
use crate::error::{Error, Result};
use crate::extensible::{arguments, results};
use crate::ids::{CommitNumber, FileId, LockId, TableId, TxnId};
use crate::values::{Checksum, RowSet, SchemaVersion, SomeRows};

/// What it takes to read a file rightly, beside its bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileState {
    /// A writer gives it only for a file that it has linked.
    pub id: FileId,
    /// That of the schema whose names it has. A writer leaves it out for the present one.
    pub version: Option<SchemaVersion>,
    pub checksum: Option<Checksum>,
    /// Whether its rows are in the order that the table had in that version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_sorted: bool,
    /// The file's count of rows and its figures leave these out.
    #[serde(skip_serializing_if = "RowSet::is_empty")]
    pub deleted: RowSet,
    /// Whether its bounds hold every value that is left, even though they are not exact.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_loose_bounds: bool,
    /// Whether a compaction is to link it as it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_kept: bool,
}

impl FileState {
    pub(crate) fn is_absent(&self) -> bool {
        *self == Self::default()
    }
}

/// A reader that honours each file's state, and what it wants.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reader {
    /// The figures of only these columns.
    pub columns: Option<Vec<String>>,
    /// The latest commit in place of the snapshot, with the transaction's own writes on top.
    pub is_latest: bool,
    /// Counts and figures that include the deleted rows, and none of the transaction's own writes.
    pub is_for_restore: bool,
}

/// Rows to mark as deleted in one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    pub partition: String,
    pub file: FileId,
    pub rows: RowSet,
    /// Those of them that come again with other values.
    pub updated: SomeRows,
}

/// What an edit changes, where its files do not show it. The files of its bases then count as no change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatedChanges {
    /// The rows that its bases leave out.
    pub removed: Vec<Removal>,
    /// By partition and name, the updated rows in each new file that has any.
    pub updated: Vec<(String, String, SomeRows)>,
}

/// Rows of one file that an edit leaves out as it replaces their partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    pub partition: String,
    pub file: FileId,
    pub rows: SomeRows,
    pub updated: SomeRows,
}

/// What a table is to become.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewDefinition {
    /// Its schema and its rules count.
    pub table: TableInfo,
    /// `None` removes one.
    pub properties: BTreeMap<String, Option<String>>,
}

/// What a write does beside adding files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    pub deleted: Vec<Deletion>,
    /// It counts before the files do.
    pub definition: Option<Box<NewDefinition>>,
    /// The commit in which its primary keys were looked for.
    pub keys_checked_at: Option<CommitNumber>,
    pub changes: Option<StatedChanges>,
}

arguments!(
    pub struct LockKeys {
        pub txn_id: TxnId,
        /// The lock that the same call had to wait for.
        pub lock_id: Option<LockId>,
        /// Tells the caller's threads apart.
        pub scope: Option<u64>,
    }

    /// Says that the keys in a transaction's files, which were so many, were looked for while it had the table's turn.
    #[derive(PartialEq)]
    pub struct CheckedKeys {
        pub table_id: TableId,
        pub files: u64,
    }
);

results!(
    /// The turn to commit new primary keys, and once it is granted the files to look in.
    pub struct KeysToCheck {
        pub lock: Option<LockStatus>,
        #[schemars(skip)]
        pub tables: Vec<KeyedFiles>,
    }
);

/// No key of a transaction's `own` files may be there twice, or in the `others`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeyedFiles {
    pub table: TableInfo,
    pub own: Vec<Directory>,
    /// Whether the first is known already.
    pub own_are_distinct: bool,
    pub others: Vec<Directory>,
    /// What the commit then says.
    pub checked: CheckedKeys,
}

impl FileListing {
    /// For a reader that takes the files' rows and names as they are. Fails unless that gives the table.
    pub(crate) fn for_plain_reader(mut self) -> Result<Self> {
        for file in self.directories.iter_mut().flat_map(|directory| &mut directory.files) {
            let what = if !file.state.deleted.is_empty() {
                "rows that were deleted"
            } else if self.table.renames_in(&file.state).is_some() {
                "columns that were renamed or dropped"
            } else {
                file.state = FileState::default();
                continue;
            };
            let table = &self.table.name;
            let message = format!(
                "the files of {table} still hold {what}, so they cannot be read by themselves; \
                 compact the table first, or scan it with txnstore 0.2 or later"
            );
            return Err(Error::invalid(message).with("table", table).with("needs_compaction", true));
        }
        Ok(self)
    }
}
