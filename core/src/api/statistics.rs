use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::DataFile;
use crate::extensible::{arguments, results, words};
use crate::ids::{CommitNumber, TxnId};
use crate::partitions::{Partition, Partitions};
use crate::values::{ColumnFigures, StatisticsMode, Value};

words!(
    /// Why figures are not valid for a reader.
    pub enum InvalidReason {
        /// The reader sees a write that has not committed, or holds the figures' writer to be aborted.
        WriterNotCommitted,
        /// A write brought no figures, or brought stale ones.
        #[default]
        NotAccurate,
        /// They reflect other commits than the reader's snapshot holds.
        SnapshotDiffers,
    }
);

arguments!(
    pub struct Aggregate {
        pub table: String,
        /// `count(*)`, `count(c)`, `min(c)`, `max(c)` or `sum(c)`, where `"` quotes a name.
        pub expressions: Vec<String>,
        pub partitions: Option<Partitions>,
        /// As this transaction sees the table; with none, the latest.
        pub txn_id: Option<TxnId>,
        /// As in `list_files`, for the files that must be read.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reader: Option<super::Reader>,
    }

    pub struct SetTableStatistics {
        pub txn_id: TxnId,
        pub table: String,
        /// A partitioned table must say which.
        pub partition: Option<Partition>,
        pub mode: StatisticsMode,
        /// For `replace`: the writes that the figures reflect, if not those of the transaction's snapshot.
        pub valid_write_ids: Option<String>,
        pub row_count: Option<u64>,
        pub file_count: Option<u64>,
        pub total_size: Option<u64>,
        #[serde(default)]
        pub columns: BTreeMap<String, ColumnFigures>,
        /// Hive's `COLUMN_STATS_ACCURATE`: which of these figures are accurate. By default, all.
        pub column_stats_accurate: Option<String>,
    }

    pub struct GetTableStatistics {
        pub table: String,
        pub partition: Option<Partition>,
        /// Gives figures only if they are valid for this transaction.
        pub txn_id: Option<TxnId>,
        /// In place of `txn_id`: Hive's text for the reader's write ids. With neither, the latest figures, valid or not.
        pub valid_write_ids: Option<String>,
    }

    pub struct UpdateStatistics {
        pub table: String,
        /// Each name begins with `custom-`.
        pub values: StatisticValues,
        /// Makes it a write conflict unless these statistics have these values, or with null are absent.
        pub expect: Option<Expected>,
        /// Sets them, and tests `expect`, with this transaction's commit.
        pub txn_id: Option<TxnId>,
    }

    pub struct RestoreStatistics {
        pub table: String,
        pub txn_id: TxnId,
        /// The commit to go back to, which an open snapshot must keep from the cleaner.
        pub at: CommitNumber,
    }

    pub struct DropStatistics {
        pub table: String,
        pub names: Vec<String>,
        /// Makes it a write conflict unless these statistics have these values, or with null are absent.
        pub expect: Option<Expected>,
    }

    pub struct ListPartitionStatistics {
        pub table: String,
        /// Names compare as plain text.
        pub start: Option<String>,
        pub end: Option<String>,
        /// True by default.
        pub start_inclusive: Option<bool>,
        /// False by default.
        pub end_inclusive: Option<bool>,
        /// At most this many partitions.
        pub limit: Option<u64>,
        /// Only these, chosen by the typed values of their keys.
        pub partitions: Option<Partitions>,
    }

    pub struct UpdatePartitionStatistics {
        pub table: String,
        /// By partition, under names of the caller's own.
        pub values: BTreeMap<String, StatisticValues>,
        /// By partition. Makes it a write conflict unless these statistics have these values, or with null are absent.
        pub expect: Option<BTreeMap<String, Expected>>,
        /// Sets them, and tests `expect`, with this transaction's commit.
        pub txn_id: Option<TxnId>,
    }

    pub struct DropPartitionStatistics {
        pub table: String,
        /// By partition.
        pub names: BTreeMap<String, Vec<String>>,
        /// By partition. Makes it a write conflict unless these statistics have these values, or with null are absent.
        pub expect: Option<BTreeMap<String, Expected>>,
    }

    pub struct RecordAnalysis {
        /// The transaction whose snapshot was read.
        pub txn_id: TxnId,
        pub table: String,
        pub partitions: Vec<PartitionAnalysis>,
    }

    /// What the files of one partition hold.
    pub struct PartitionAnalysis {
        pub partition: String,
        /// By directory, as `list_files` names it.
        pub files: BTreeMap<String, Vec<DataFile>>,
        /// For each column, an Apache DataSketches HLL sketch of its values, in Base64.
        pub sketches: BTreeMap<String, String>,
        /// Says that the sketches hold only the rows that came after this commit, and are to join those of it.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub adds_to: Option<u64>,
    }
);

results!(
    /// The figures of a table or a partition.
    #[derive(Default)]
    pub struct TableStatistics {
        /// Whether the three figures are exact for the reader.
        pub valid: bool,
        pub reason: Option<InvalidReason>,
        pub row_count: Option<u64>,
        pub file_count: Option<u64>,
        pub total_size: Option<u64>,
        pub columns: BTreeMap<String, ColumnStatistics>,
        /// What is valid, in the form of Hive's `COLUMN_STATS_ACCURATE`.
        pub column_stats_accurate: String,
    }

    /// The figures of a column. One that is missing is unknown, unless every row is NULL.
    #[derive(Default)]
    pub struct ColumnStatistics {
        /// Whether they hold for the reader.
        pub valid: bool,
        pub null_count: Option<u64>,
        pub min: Option<Value>,
        pub max: Option<Value>,
        /// Whether `min` and `max` are values that the column holds.
        pub bounds_exact: bool,
        pub sum: Option<Value>,
        /// An estimate.
        pub distinct_count: Option<u64>,
        /// In bytes.
        pub max_length: Option<u64>,
        /// In bytes, over the values that are not NULL.
        pub avg_length: Option<f64>,
        pub true_count: Option<u64>,
    }

    /// A named statistic, as in Gravitino.
    #[derive(Default)]
    pub struct Statistic {
        pub name: String,
        /// None for a reserved one while it is stale.
        pub value: Option<StatisticValue>,
        pub reserved: bool,
        pub modifiable: bool,
        pub audit: Audit,
    }

    /// Who first and last set a statistic, and when, in milliseconds since 1970.
    #[derive(Default)]
    pub struct Audit {
        pub creator: Option<String>,
        pub created_ms: u64,
        pub last_modifier: Option<String>,
        pub last_modified_ms: u64,
    }
);

/// Statistics by name: the reserved ones, and then the custom ones in order.
pub type Statistics = IndexMap<String, Statistic>;

/// Values of custom statistics, by name.
pub type StatisticValues = BTreeMap<String, StatisticValue>;

/// The values that custom statistics must have; `None` for one that must be absent.
pub type Expected = BTreeMap<String, Option<StatisticValue>>;

/// The value of a statistic: a boolean, a 64-bit integer, a finite float, text, or a list or an
/// object of those that is not empty. A list's items are of one type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StatisticValue(pub Json);

impl<T: Into<Json>> From<T> for StatisticValue {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl JsonSchema for StatisticValue {
    fn schema_name() -> Cow<'static, str> {
        "StatisticValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A boolean, a long, a double, text, or a list or an object of those.",
            "type": ["boolean", "integer", "number", "string", "array", "object"]
        })
    }
}
