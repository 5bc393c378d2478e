//! One write of a transaction: what it asks for, and the directories that it is given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ids::{CommitNumber, TableId, TxnId, WriteId};
use crate::operations::{AddFiles, DataFile, Edit, WriteDirectory};
use crate::partitions::{Partition, Replace};
use crate::values::Schema;

/// What a write will touch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WriteSpec {
    /// The partitions that get files; `""` in an unpartitioned table.
    pub partitions: Vec<Partition>,
    pub overwrite: bool,
    /// What an overwrite replaces. A partitioned table must say.
    pub replace: Option<Replace>,
    /// Says that it is part of an edit or a restore.
    pub edit: Option<Edit>,
}

/// A write that holds its locks. It has no effect until it is finished.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Write {
    pub(super) txn_id: TxnId,
    pub(super) table_id: TableId,
    pub write_id: WriteId,
    /// The latest commit when it got its locks.
    pub locked_at: CommitNumber,
    /// Its transaction's, at that moment.
    pub snapshot: CommitNumber,
    /// Whether its files take the place of the partitions' rows. An edit's carry those rows over.
    pub(super) overwrites: bool,
    /// The table's location, and its full path or URL.
    pub location: String,
    pub root: String,
    /// One for each partition asked for, in order, and then one for each that an overwrite empties.
    pub directories: Vec<WriteDirectory>,
}

impl Write {
    pub(super) fn adding(&self, files: BTreeMap<String, Vec<DataFile>>, schema: Option<Schema>) -> AddFiles {
        AddFiles {
            txn_id: self.txn_id,
            table_id: self.table_id,
            write_id: self.write_id,
            files,
            schema,
            is_placed: true,
            ..Default::default()
        }
    }
}
