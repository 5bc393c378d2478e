use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use indexmap::IndexMap;

use super::{Store, owned};
use crate::error::Result;
use crate::operations::*;
use crate::partitions::Partitions;
use crate::sessions::{Answers, block_on};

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
        self.store.ops().partitions(TableInTxn { table: self.name.clone(), ..Default::default() })
    }

    /// Its data files by directory. Nothing pins them, so they stay only for the retention period once replaced.
    pub fn list_files(&self, partitions: Option<Partitions>, figures: bool) -> Result<FileListing> {
        self.store.ops().list_files(ListFiles { table: self.name.clone(), partitions, figures, ..Default::default() })
    }

    /// Exact aggregates from statistics, or `stats_unavailable`.
    pub fn aggregate(&self, expressions: &[impl AsRef<str>], partitions: Option<Partitions>) -> Result<Answers> {
        block_on(self.store.opener().aggregate(&self.name, owned(expressions), partitions))
    }

    /// Its commits within the retention, newest first.
    pub fn history(&self, limit: Option<u64>) -> Result<Vec<HistoryEntry>> {
        self.store.ops().history(History { table: self.name.clone(), limit, ..Default::default() })
    }

    /// Its reserved and custom statistics, by name.
    pub fn list_statistics(&self) -> Result<Statistics> {
        self.store.ops().list_statistics(TableInTxn { table: self.name.clone(), ..Default::default() })
    }

    /// Sets custom statistics, and leaves the others.
    pub fn update_statistics(&self, values: StatisticValues) -> Result<()> {
        self.store.ops().update_statistics(UpdateStatistics { table: self.name.clone(), values, ..Default::default() })
    }

    /// Removes custom statistics, and tells whether any existed.
    pub fn drop_statistics(&self, names: Vec<String>) -> Result<bool> {
        self.store.ops().drop_statistics(DropStatistics { table: self.name.clone(), names, ..Default::default() })
    }

    /// The statistics of the partitions whose names are in a range, in order.
    pub fn list_partition_statistics<'a>(
        &self,
        names: impl RangeBounds<&'a str>,
    ) -> Result<IndexMap<String, Statistics>> {
        let split = |bound: Bound<&&str>| match bound {
            Bound::Included(name) => (Some((*name).to_owned()), Some(true)),
            Bound::Excluded(name) => (Some((*name).to_owned()), Some(false)),
            Bound::Unbounded => (None, None),
        };
        let ((start, start_inclusive), (end, end_inclusive)) = (split(names.start_bound()), split(names.end_bound()));
        let table = self.name.clone();
        let range = ListPartitionStatistics { table, start, end, start_inclusive, end_inclusive, ..Default::default() };
        self.store.ops().list_partition_statistics(range)
    }

    /// The statistics of the partitions whose keys have these values, in the order of their names.
    pub fn list_partition_statistics_of(&self, partitions: Partitions) -> Result<IndexMap<String, Statistics>> {
        let (table, partitions) = (self.name.clone(), Some(partitions));
        self.store.ops().list_partition_statistics(ListPartitionStatistics { table, partitions, ..Default::default() })
    }

    /// Sets custom statistics of partitions, all or none. The partitions' names are the caller's own.
    pub fn update_partition_statistics(&self, values: BTreeMap<String, StatisticValues>) -> Result<()> {
        self.store.ops().update_partition_statistics(UpdatePartitionStatistics {
            table: self.name.clone(),
            values,
            ..Default::default()
        })
    }

    /// Removes custom statistics of partitions, and tells whether any existed.
    pub fn drop_partition_statistics(&self, names: BTreeMap<String, Vec<String>>) -> Result<bool> {
        self.store.ops().drop_partition_statistics(DropPartitionStatistics {
            table: self.name.clone(),
            names,
            ..Default::default()
        })
    }
}
