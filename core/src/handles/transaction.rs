use std::collections::BTreeMap;
use std::ops::Deref;

use super::{Snapshot, Store};
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, TxnId};
use crate::operations::{
    AddFiles, CheckedKeys, Commit, DataFile, Effects, Expected, FileListing, KeyedFiles, ListFiles, StatisticValues,
    TableInfo,
};
use crate::partitions::{Partition, Partitions};
use crate::sessions::{HeldTurn, Inspector, KeptSession, Write, WriteDir, WriteSpec, block_on};
use crate::values::{Schema, SchemaVersion};

/// A [`Snapshot`] that sees its own writes. Unless it commits, it aborts when its last clone is dropped.
///
/// Calls from several threads act as if made one after another.
#[derive(Clone)]
pub struct Transaction(Snapshot);

impl Deref for Transaction {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.0
    }
}

impl Transaction {
    pub(super) fn new(store: &Store, session: KeptSession) -> Self {
        Self(Snapshot::new(store, session))
    }

    #[doc(hidden)]
    pub fn turn(&self) -> Result<HeldTurn<'_>> {
        self.session().turn()
    }

    #[doc(hidden)]
    pub fn table_for_write(&self, table: &str) -> Result<TableInfo> {
        self.session().table_for_write(table)
    }

    #[doc(hidden)]
    pub fn table_for_edit(&self, name: &str) -> Result<TableInfo> {
        self.session().table_for_edit(name)
    }

    #[doc(hidden)]
    pub fn begin_write(&self, table: &TableInfo, spec: WriteSpec) -> Result<Write> {
        self.session().begin_write(table, spec)
    }

    #[doc(hidden)]
    pub fn begin_edit(
        &self,
        table: &TableInfo,
        locked: Option<Partitions>,
        fitted: Option<SchemaVersion>,
    ) -> Result<(CommitNumber, TableInfo)> {
        self.session().begin_edit(table, locked, fitted)
    }

    #[doc(hidden)]
    pub fn files_for_write(&self, request: ListFiles) -> Result<FileListing> {
        self.session().files_for_write(request)
    }

    #[doc(hidden)]
    pub fn lock_keys(&self) -> Result<Vec<KeyedFiles>> {
        self.session().lock_keys()
    }

    #[doc(hidden)]
    pub fn confirm_keys(&self, checked: Vec<CheckedKeys>) -> Result<()> {
        self.session().confirm_keys(checked)
    }

    #[doc(hidden)]
    pub fn finish_write(
        &self,
        write: &Write,
        files: BTreeMap<String, Vec<DataFile>>,
        schema: Option<Schema>,
        effects: Option<Effects>,
    ) -> Result<()> {
        self.session().finish_write(write, files, schema, effects)
    }

    #[doc(hidden)]
    pub fn id_for_guests(&self) -> Result<TxnId> {
        block_on(self.session().here()?.id_for_guests())
    }

    #[doc(hidden)]
    pub fn unsent_writes(&self) -> Result<Vec<AddFiles>> {
        self.session().here()?.unsent_writes()
    }

    #[doc(hidden)]
    pub fn accept(&self, table: &str, writes: Vec<AddFiles>, within: Option<Partitions>) -> Result<()> {
        block_on(self.session().here()?.accept(table, writes, within))
    }

    /// Locks a partition and names a new directory in it, which the caller makes and fills.
    pub fn write_dir(&self, table: &str, partition: Option<Partition>, overwrite: bool) -> Result<WriteDir> {
        block_on(self.session().here()?.write_dir(table, partition, overwrite, async |_| Ok(None)))
    }

    #[doc(hidden)]
    pub fn inspected_write_dir(
        &self,
        table: &str,
        partition: Option<Partition>,
        overwrite: bool,
        make: impl FnOnce(&WriteDir) -> Result<Box<dyn Inspector>>,
    ) -> Result<WriteDir> {
        block_on(
            self.session().here()?.write_dir(table, partition, overwrite, async |directory| make(directory).map(Some)),
        )
    }

    /// Records files, already synced, that were put in the partition's latest [`Self::write_dir`].
    pub fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        block_on(self.session().here()?.add_files(table, files, partition))
    }

    /// Sets custom statistics with the commit, which is a write conflict unless those in `expect`
    /// then have those values, or with `None` are absent.
    pub fn update_statistics(&self, table: &str, values: StatisticValues, expect: Option<Expected>) -> Result<()> {
        block_on(self.session().here()?.update_statistics(table, values, expect))
    }

    /// As [`Self::update_statistics`], by partition. The partitions' names are the caller's own.
    pub fn update_partition_statistics(
        &self,
        table: &str,
        values: BTreeMap<String, StatisticValues>,
        expect: Option<BTreeMap<String, Expected>>,
    ) -> Result<()> {
        block_on(self.session().here()?.update_partition_statistics(table, values, expect))
    }

    #[doc(hidden)]
    pub fn restore_statistics(&self, table: &str, at: CommitNumber) -> Result<()> {
        self.session().restore_statistics(table, at)
    }

    /// Commits every write, or none. Repeating it tells the outcome.
    pub fn commit(&self) -> Result<Commit> {
        self.session().commit()
    }

    #[doc(hidden)]
    pub fn finish(&self) -> Result<()> {
        block_on(self.session().here()?.finish())
    }

    /// Undoes every write, and releases the locks.
    pub fn abort(&self) -> Result<()> {
        block_on(self.session().here()?.abort())
    }

    #[doc(hidden)]
    pub fn is_aborted(&self) -> bool {
        self.session().has_aborted().unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn fail(&self, error: Error) -> Error {
        self.session().failed(error.clone().into()).map_or(error, Error::from)
    }
}
