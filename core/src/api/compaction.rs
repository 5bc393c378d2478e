use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DataFile, Directory, TableInfo};
use crate::extensible::{arguments, results};
use crate::ids::{CompactionId, TableId, TxnId};
use crate::partitions::{Partition, Partitions};
use crate::values::{CompactionState, CompactionType};

arguments!(
    #[derive(PartialEq)]
    pub struct Compact {
        pub table: String,
        pub partition: Option<Partition>,
        pub r#type: CompactionType,
        pub run_as: Option<String>,
    }

    pub struct FindPotentialCompactions {
        /// More aborted transactions than this are too many; by default `aborted_txn_threshold`.
        pub max_aborted: Option<u64>,
    }

    pub struct FindNextToCompact {
        /// `<host>-<suffix>`.
        pub worker_id: String,
    }

    pub struct SetRunAs {
        pub id: CompactionId,
        pub user: String,
    }

    pub struct SetCompactionHighestTxnId {
        pub id: CompactionId,
        pub highest_txn_id: TxnId,
    }

    pub struct MarkCompacted {
        pub id: CompactionId,
        /// Refuses a worker that the job was taken back from.
        pub worker_id: Option<String>,
    }

    pub struct MarkFailed {
        pub id: Option<CompactionId>,
        /// Refuses a worker that the job was taken back from.
        pub worker_id: Option<String>,
        pub error: Option<String>,
        /// In place of `id`: records that a job for this table could not be queued.
        pub table: Option<String>,
        pub partition: Option<Partition>,
        pub r#type: Option<CompactionType>,
    }

    pub struct RevokeFromLocalWorkers {
        pub hostname: String,
    }

    pub struct RevokeTimedoutWorkers {
        pub timeout_ms: u64,
    }

    pub struct CleanupRecords {
        pub database: Option<String>,
        pub table: Option<String>,
        pub partitions: Option<Vec<Partition>>,
    }

    pub struct FindNeededCompactions {
        /// With none, whatever Hive's thresholds call for in any table, and the jobs already queued.
        pub table: Option<String>,
        pub partitions: Option<Partitions>,
        pub r#type: Option<CompactionType>,
        /// What deleted rows are judged by, where no table is named; by default each table's retention.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub retention_ms: Option<u64>,
        /// Where no table is named, looks only at these.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub table_ids: Option<Vec<TableId>>,
    }

    pub struct ClaimCompaction {
        pub id: CompactionId,
        /// Puts the job back when the calling process dies. The number tells its threads apart.
        pub scope: Option<u64>,
        /// What deleted rows are judged by: with 0 all are purged. By default the table's retention.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub retention_ms: Option<u64>,
        /// A worker of version 0.1.0 knows nothing of deleted rows, and does not say so.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub can_purge: bool,
    }

    pub struct PublishCompaction {
        pub txn_id: TxnId,
        /// The files, already synced, of each of the plan's merges.
        pub outputs: Vec<Vec<DataFile>>,
        /// How many rows the rewritten files had lost when the worker last looked.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub deleted_rows: Option<u64>,
    }
);

results!(
    /// The answer to `compact`.
    pub struct Queued {
        pub id: CompactionId,
        pub state: CompactionState,
        /// False if this is a job that was there already.
        pub accepted: bool,
    }

    /// A job in the queue or its history.
    pub struct Compaction {
        pub id: CompactionId,
        pub table: String,
        pub partition: Option<String>,
        pub r#type: CompactionType,
        pub state: CompactionState,
        pub worker_id: Option<String>,
        pub run_as: Option<String>,
        /// The highest transaction that it covers, once it has been claimed.
        pub highest_txn_id: Option<TxnId>,
        /// Whether the partition was past `aborted_txn_threshold` when the job was queued.
        pub too_many_aborts: bool,
        pub queued_ms: u64,
        pub started_ms: Option<u64>,
        pub ended_ms: Option<u64>,
        pub error: Option<String>,
        /// How long its worker took, once it has finished. `ended_ms` also waits for the cleaner.
        pub took_ms: Option<u64>,
    }

    /// A partition that may need compacting.
    pub struct Candidate {
        pub table: String,
        pub partition: Option<String>,
        pub too_many_aborts: bool,
    }

    /// A partition whose files have lost rows since their figures were taken.
    pub struct StalePartition {
        pub table: String,
        pub partition: String,
    }

    pub struct FailedCompactions {
        pub too_many_failures: bool,
    }

    /// The work of a claimed job of a managed table.
    pub struct CompactionPlan {
        /// The transaction that it runs in, which needs heartbeats.
        pub txn_id: TxnId,
        pub worker_id: String,
        pub table: TableInfo,
        pub merges: Vec<Merge>,
    }

    /// Directories of one partition, whose rows are to be written again in one.
    pub struct Merge {
        pub inputs: Vec<Directory>,
        /// Relative to the table's directory.
        pub output: String,
    }
);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneCompaction {
    pub id: CompactionId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnePartition {
    pub table: String,
    pub partition: Option<Partition>,
}
