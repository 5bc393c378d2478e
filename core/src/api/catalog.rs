use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DataFile;
use crate::extensible::{arguments, results};
use crate::ids::{LockId, TableId, TxnId};
use crate::partitions::Partitioning;
use crate::values::Schema;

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
        /// The transaction in which their figures were sent ahead.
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
    }
);

impl TableInfo {
    /// How the table's partitions are named.
    #[doc(hidden)]
    pub fn partitioning(&self) -> Partitioning {
        Partitioning::new(&self.partition_keys, &self.schema, &self.tentative_columns)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneTable {
    pub table: String,
}
