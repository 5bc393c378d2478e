use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TableInfo;
use crate::extensible::{arguments, words};
use crate::ids::{TableId, WriteId};
use crate::values::ColumnFigures;

words!(
    /// What to do to a database, a table or partitions.
    pub enum HiveChange {
        #[default]
        Create,
        /// Replaces the whole definition.
        Alter,
        Drop,
    }
);

arguments!(
    /// A database, as Hive's clients see it.
    #[derive(PartialEq)]
    #[serde(default)]
    pub struct HiveDatabase {
        /// `[catalog.]database`.
        pub name: String,
        /// Where its foreign tables go by default. Relative to the store, if inside it.
        pub location: Option<String>,
        pub parameters: BTreeMap<String, String>,
        pub created_ms: u64,
        /// Kept for the caller, and never read.
        pub extra: Option<String>,
    }

    /// A column with Hive's name for its type.
    #[derive(PartialEq)]
    pub struct HiveColumn {
        pub name: String,
        pub r#type: String,
        pub comment: Option<String>,
    }

    /// A table, as Hive's clients see it. A managed one is an insert-only transactional table.
    #[derive(PartialEq)]
    #[serde(default)]
    pub struct HiveTable {
        /// `[catalog.]database.table`. In an alter, another name renames it.
        pub name: String,
        pub id: TableId,
        pub managed: bool,
        /// Such as `EXTERNAL_TABLE` or `VIRTUAL_VIEW`.
        pub table_type: String,
        pub owner: Option<String>,
        /// Relative to the store, if inside it. A view has none.
        pub location: Option<String>,
        /// Without the partition keys.
        pub columns: Vec<HiveColumn>,
        pub partition_keys: Vec<HiveColumn>,
        /// Its properties, and its basic figures under Hive's names.
        pub parameters: BTreeMap<String, String>,
        /// Whether those figures are valid for the reader.
        pub statistics_valid: bool,
        pub created_ms: u64,
        /// Kept for the caller, and never read.
        pub extra: Option<String>,
    }

    /// A partition, as Hive's clients see it.
    #[derive(PartialEq)]
    #[serde(default)]
    pub struct HivePartition {
        /// `key=value/key=value`. In a change it may be left out; if it is not that of `key_values`, an alter renames it.
        pub name: String,
        pub key_values: Vec<String>,
        /// Relative to the store, if inside it.
        pub location: Option<String>,
        /// By default, the table's.
        pub columns: Option<Vec<HiveColumn>>,
        /// With its basic figures under Hive's names.
        pub parameters: BTreeMap<String, String>,
        /// Whether those figures are valid for the reader.
        pub statistics_valid: bool,
        pub created_ms: u64,
        /// Kept for the caller, and never read. By default, the table's.
        pub extra: Option<String>,
    }

    /// The write that figures belong to. They count once it commits.
    pub struct HiveWriter {
        pub write_id: WriteId,
        /// The writes that the figures reflect, if not those of its transaction's snapshot.
        pub valid_write_ids: Option<String>,
    }

    pub struct HiveDatabases {
        /// Just this one, `[catalog.]database`, which must exist.
        pub database: Option<String>,
        pub catalog: Option<String>,
        /// Hive's pattern for their names: `*` is any text, and `|` separates choices.
        pub pattern: Option<String>,
    }

    pub struct ChangeHiveDatabase {
        pub change: HiveChange,
        pub database: HiveDatabase,
        /// Drops its tables with it.
        #[serde(default)]
        pub cascade: bool,
    }

    pub struct HiveTables {
        /// `[catalog.]database`.
        pub database: String,
        /// Just this one, which must exist.
        pub table: Option<String>,
        /// Just those of these names that exist.
        pub names: Option<Vec<String>>,
        /// Hive's pattern for their names: `*` is any text, and `|` separates choices.
        pub pattern: Option<String>,
        /// Hive's filter, such as `hive_filter_field_params__table_type = "ICEBERG"`.
        pub filter: Option<String>,
        pub limit: Option<u64>,
        /// Leaves out columns, figures and `extra`.
        #[serde(default)]
        pub brief: bool,
        /// Tells that the caller reads insert-only tables by their write ids. If not, it gets none of them in full.
        #[serde(default)]
        pub reads_insert_only: bool,
        /// Hive's text for the reader's write ids, which the figures are judged by.
        pub valid_write_ids: Option<String>,
    }

    pub struct ChangeHiveTable {
        pub change: HiveChange,
        pub table: String,
        pub definition: Option<HiveTable>,
        /// Makes an alter a write conflict unless these parameters have these values.
        #[serde(default)]
        pub expect: BTreeMap<String, String>,
        /// Gives the altered columns to every partition.
        #[serde(default)]
        pub cascade: bool,
        pub writer: Option<HiveWriter>,
    }

    pub struct HivePartitions {
        pub table: String,
        /// Just those of these names that exist.
        pub names: Option<Vec<String>>,
        /// The values of the first keys, where an empty one matches any.
        #[serde(default)]
        pub key_values: Vec<String>,
        /// Hive's filter, such as `year >= 2013 and origin like "J.*"`.
        pub filter: Option<String>,
        pub limit: Option<u64>,
        /// Gives only names and values.
        #[serde(default)]
        pub brief: bool,
        /// Hive's text for the reader's write ids, which the figures are judged by.
        pub valid_write_ids: Option<String>,
    }

    pub struct ChangeHivePartitions {
        pub change: HiveChange,
        pub table: String,
        pub partitions: Vec<HivePartition>,
        /// Passes over those that are to be created and exist, or are to be dropped and do not.
        #[serde(default)]
        pub lenient: bool,
        pub writer: Option<HiveWriter>,
    }

    pub struct ChangeHiveStatistics {
        pub table: String,
        /// By partition, which is "" in an unpartitioned table, and by column. Null removes a column's.
        pub columns: BTreeMap<String, BTreeMap<String, Option<ColumnFigures>>>,
        /// Tells that they are of added rows alone.
        #[serde(default)]
        pub merge: bool,
        pub writer: Option<HiveWriter>,
    }
);

/// A write id in a managed table, whose directories must be listed before its commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UnlistedWrite {
    pub table: TableInfo,
    pub write_id: WriteId,
    /// The partitions that its transaction said it writes; none if it may be any.
    pub partitions: Option<Vec<String>>,
}
