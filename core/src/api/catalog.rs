use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DataFile, FileState};
use crate::error::Result;
use crate::extensible::{arguments, results};
use crate::ids::{LockId, TableId, TxnId};
use crate::partitions::Partitioning;
use crate::values::{Lineage, Renames, Rules, Schema, SchemaVersion};

arguments!(
    pub struct CreateTable {
        /// `[catalog.]database.table`.
        #[serde(alias = "name")]
        pub table: String,
        /// With none, the first committed write sets it.
        pub schema: Option<Schema>,
        #[serde(default)]
        pub partition_keys: Vec<String>,
        /// An absolute path, one relative to the store, or a URL. By default `<database>.db/<table>` in the `warehouse`.
        pub location: Option<String>,
        #[serde(default)]
        pub properties: BTreeMap<String, String>,
        /// Whether txnstore keeps the table's files, as it does by default.
        pub managed: Option<bool>,
        /// Gives the table if it exists and agrees with the other arguments.
        #[serde(default)]
        pub exist_ok: bool,
        /// Tells that the default directory holds others' files, so that the table gets another.
        #[serde(default)]
        pub default_location_is_taken: bool,
        /// Takes over the Parquet files at `location`.
        #[serde(default)]
        pub adopt: bool,
        /// Those files, by partition, already synced. The handles find them.
        pub adopted: Option<BTreeMap<String, Vec<DataFile>>>,
        /// The columns whose values no two rows may share. They hold no NULL.
        #[serde(default)]
        pub primary_key: Vec<String>,
        /// The columns that may hold no NULL.
        #[serde(default)]
        pub not_null: Vec<String>,
        /// The columns that the rows of each file are sorted by.
        #[serde(default)]
        pub sort_by: Vec<String>,
        /// Whether an edit marks rows as deleted, and rewrites no file. By default, if it has a primary key.
        pub merge_on_read: Option<bool>,
        /// The transaction in which the adopted files' figures were sent ahead.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub figures_txn: Option<TxnId>,
    }

    pub struct DescribeTable {
        pub table: String,
        /// As this transaction sees it; with none, the latest.
        pub txn_id: Option<TxnId>,
        /// Gives the latest schema, which is the one that a write has to fit.
        #[serde(default)]
        pub for_write: bool,
    }

    pub struct TableInTxn {
        pub table: String,
        /// As this transaction sees it; with none, the latest.
        pub txn_id: Option<TxnId>,
    }

    pub struct Tables {
        /// `[catalog.]database`; with none, all of them.
        pub database: Option<String>,
    }

    pub struct RenameTable {
        #[serde(alias = "name")]
        pub table: String,
        pub new_name: String,
        /// The caller's own stand-alone lock on the table, which this releases.
        pub lock_id: Option<LockId>,
    }

    pub struct DropTable {
        #[serde(alias = "name")]
        pub table: String,
        /// The caller's own stand-alone lock on the table, which this releases.
        pub lock_id: Option<LockId>,
    }
);

results!(
    /// A table's definition.
    pub struct TableInfo {
        pub id: TableId,
        pub name: String,
        pub managed: bool,
        /// Relative to the store, if inside it.
        pub location: String,
        pub partition_keys: Vec<String>,
        pub properties: BTreeMap<String, String>,
        pub schema: Schema,
        /// The columns that have held only NULLs, whose type the first value may still change.
        pub tentative_columns: BTreeSet<String>,
        /// The size in bytes at which its writers start another file.
        pub target_file_size: u64,
        pub primary_key: Vec<String>,
        /// The columns that may hold no NULL, with those of the primary key.
        pub not_null: Vec<String>,
        pub sort_by: Vec<String>,
        pub merge_on_read: bool,
        #[doc(hidden)]
        #[schemars(skip)]
        pub sorted_since: SchemaVersion,
        #[doc(hidden)]
        #[schemars(skip)]
        pub lineage: Lineage,
    }
);

impl CreateTable {
    pub(crate) fn rules(&self, schema: &Schema) -> Result<Rules> {
        let rules = Rules {
            primary_key: self.primary_key.clone(),
            not_null: self.not_null.clone(),
            sort_by: self.sort_by.clone(),
            sorted_since: 0,
            merge_on_read: self.merge_on_read.unwrap_or(!self.primary_key.is_empty()),
        };
        rules.checked(schema)
    }
}

impl TableInfo {
    /// How the table's partitions are named.
    #[doc(hidden)]
    pub fn partitioning(&self) -> Partitioning {
        Partitioning::new(&self.partition_keys, &self.schema, &self.tentative_columns)
    }

    /// Enough of a table that is about to be made to read its files by.
    #[doc(hidden)]
    pub fn to_be(definition: &CreateTable) -> Result<Self> {
        let schema = definition.schema.clone().unwrap_or_default();
        let Rules { primary_key, not_null, sort_by, sorted_since, merge_on_read } = definition.rules(&schema)?;
        Ok(Self {
            id: TableId::default(),
            name: definition.table.clone(),
            managed: true,
            location: String::new(),
            partition_keys: definition
                .partition_keys
                .iter()
                .map(|key| schema.column(key).map_or(key, |column| &column.name).clone())
                .collect(),
            properties: BTreeMap::new(),
            schema,
            tentative_columns: BTreeSet::new(),
            target_file_size: u64::MAX,
            primary_key,
            not_null,
            sort_by,
            merge_on_read,
            sorted_since,
            lineage: Lineage::default(),
        })
    }

    /// What a file's columns are now called; None if they are read by their own names.
    #[doc(hidden)]
    pub fn renames_in(&self, file: &FileState) -> Option<Renames> {
        self.lineage.renames_since(file.version?)
    }

    /// Whether a file's rows and names are the table's, so that any reader gets it right.
    #[doc(hidden)]
    pub fn has_plain(&self, file: &FileState) -> bool {
        file.deleted.is_empty() && self.renames_in(file).is_none()
    }

    /// Whether a file's rows are in the order that the table has now.
    #[doc(hidden)]
    pub fn has_sorted(&self, file: &FileState) -> bool {
        file.is_sorted && file.version.is_none_or(|version| version >= self.sorted_since)
    }

    /// Fails unless its rules suit the schema that its first write gives it.
    #[doc(hidden)]
    pub fn check_rules(&self, schema: &Schema) -> Result<()> {
        self.rules().checked(schema).map(drop)
    }

    pub(crate) fn rules(&self) -> Rules {
        Rules {
            primary_key: self.primary_key.clone(),
            not_null: self.not_null.clone(),
            sort_by: self.sort_by.clone(),
            sorted_since: self.sorted_since,
            merge_on_read: self.merge_on_read,
        }
    }

    pub(crate) fn set_rules(&mut self, Rules { primary_key, not_null, sort_by, sorted_since, merge_on_read }: Rules) {
        (self.primary_key, self.not_null, self.sort_by) = (primary_key, not_null, sort_by);
        (self.sorted_since, self.merge_on_read) = (sorted_since, merge_on_read);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneTable {
    pub table: String,
}
