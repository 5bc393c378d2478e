use super::snapshot::aggregate_args;
use super::{Answers, Store};
use crate::catalog::selection::Partitions;
use crate::error::Result;
use crate::operations::{DescribeTable, FileListing, ListFiles, TableInTxn, TableInfo};

/// Whichever table has a name. Each call sees its latest state, and writes nothing to read it.
#[derive(Clone)]
pub struct Table {
    store: Store,
    name: String,
}

impl Table {
    pub(super) fn new(store: &Store, name: String) -> Self {
        Self { store: store.clone(), name }
    }

    /// The store that it is in.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// `[catalog.]database.table`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its schema, partition keys and properties.
    pub fn info(&self) -> Result<TableInfo> {
        self.store.ops().table(DescribeTable { table: self.name.clone(), ..Default::default() })
    }

    /// The full path of its directory.
    pub fn location(&self) -> Result<String> {
        Ok(self.store.resolve(&self.info()?.location))
    }

    /// The names of the partitions that hold files, in order.
    pub fn partitions(&self) -> Result<Vec<String>> {
        self.store.ops().partitions(TableInTxn { table: self.name.clone(), txn_id: None })
    }

    /// Its data files by directory. Nothing pins them, so they stay only for the retention period once replaced.
    pub fn list_files(&self, partitions: Option<Partitions>, figures: bool) -> Result<FileListing> {
        self.store.ops().list_files(ListFiles { table: self.name.clone(), txn_id: None, partitions, figures })
    }

    /// Exact aggregates from statistics, or `stats_unavailable`.
    pub fn aggregate(&self, expressions: &[impl AsRef<str>], partitions: Option<Partitions>) -> Result<Answers> {
        self.store.ops().plan_aggregate(aggregate_args(&self.name, expressions, partitions, None))?.answers()
    }
}
