//! The figures of managed and of foreign tables, and custom statistics.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::ids::{CommitNumber, WriteId};
use crate::values::{Figures, FiguresByColumn, StatisticsMode};

#[derive(Serialize, Deserialize)]
pub(crate) struct PartitionFigures {
    pub changed_at: CommitNumber,
    /// Unlike `changed_at`, a compaction leaves this.
    pub rows_changed_at: CommitNumber,
    #[serde(with = "super::figures::FiguresLayout")]
    pub figures: Figures,
}

/// The counts over a table, which can be taken from as well as added to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ManagedTotals {
    pub changed_at: CommitNumber,
    pub rows: u64,
    pub uncounted_partitions: u64,
    pub files: u64,
    pub size: u64,
}

/// Rows, files and bytes.
pub(crate) type Counts = [Option<u64>; 3];

/// Figures, which are kept when they go stale, and their flags.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Flagged {
    pub counts: Counts,
    #[serde(with = "super::figures::by_column")]
    pub columns: FiguresByColumn,
    pub accuracy: Accuracy,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Version {
    pub figures: Flagged,
    /// The last commit that wrote rows here.
    pub changed_at: CommitNumber,
    pub writers: Writers,
    pub stored_at: CommitNumber,
}

/// The counts over a table's partitions, so that `count(*)` need not visit them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ForeignTotals {
    pub partitions: u64,
    pub changed_at: CommitNumber,
    /// For each count: the partitions that have it accurate, and its sum over them.
    pub sums: [(u64, u64); 3],
}

/// Which figures are accurate. It prints as, and parses from, Hive's `COLUMN_STATS_ACCURATE`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accuracy {
    /// The counts of rows, files and bytes.
    pub basic: bool,
    pub columns: BTreeSet<String>,
}

/// The write ids that have committed in one place.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Writers {
    /// The latest to commit, oldest first.
    pub recent: Vec<WriteId>,
    /// The highest of the rest.
    pub floor: WriteId,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub mode: StatisticsMode,
    pub figures: Flagged,
    pub valid_write_ids: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CustomStatistic {
    pub value: Json,
    pub audit: StoredAudit,
    /// The last commit that set it together with rows.
    #[serde(default)]
    pub with_rows_at: CommitNumber,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredAudit {
    pub creator: Option<String>,
    pub created_ms: u64,
    pub last_modifier: Option<String>,
    pub last_modified_ms: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CustomUpdate {
    /// Null among them removes a statistic.
    pub values: BTreeMap<String, Json>,
    pub expect: Vec<(String, Option<Json>)>,
    /// The same for each of the table's partitions.
    #[serde(default)]
    pub partitions: BTreeMap<String, CustomUpdate>,
}
