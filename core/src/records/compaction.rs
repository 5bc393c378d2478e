//! Compaction jobs, and the partitions that may need one.

use serde::{Deserialize, Serialize};

use super::DirectoryName;
use crate::ids::{CommitNumber, CompactionId, TableId, TxnId};
use crate::values::{CompactionState, CompactionType, SchemaVersion};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Job {
    pub id: CompactionId,
    pub table: TableId,
    pub partition: String,
    pub is_managed: bool,
    pub kind: CompactionType,
    pub state: CompactionState,
    pub run_as: Option<String>,
    pub too_many_aborts: bool,
    pub queued_ms: u64,
    pub claim: Option<Claim>,
    pub highest_txn: Option<TxnId>,
    /// Snapshots from this commit on no longer read what it replaced.
    pub compacted_at: CommitNumber,
    pub ended_ms: Option<u64>,
    pub error: Option<String>,
    /// Once it has finished: when the history of its partition must next be trimmed for its sake.
    #[serde(default)]
    pub trim_at_ms: u64,
    /// How long its worker had it, once that is over.
    #[serde(default)]
    pub took_ms: Option<u64>,
}

/// A job covers nothing that happened after it was claimed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub worker: String,
    pub started_ms: u64,
    pub commit: CommitNumber,
    pub debris_serial: u64,
    /// For a managed table: the transaction that fences the worker, and its merges.
    pub txn: Option<TxnId>,
    pub merges: Vec<PlannedMerge>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PlannedMerge {
    pub partition: String,
    pub inputs: Vec<DirectoryName>,
    pub output: DirectoryName,
    /// That of the schema which the output is written in.
    #[serde(default)]
    pub version: SchemaVersion,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LastWrite {
    /// The highest that has written there, which need not be the last.
    pub txn: TxnId,
    pub commit: CommitNumber,
}
