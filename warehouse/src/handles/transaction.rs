use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use txnstore_core::Extensible;
use txnstore_core::operations::{AddFiles, AsOf, Commit, DataFile, Expected, StatisticValues, TableInfo};
use txnstore_core::{Error, Partition, Partitions, Replace, Result, Write, WriteDir};

use super::{Snapshot, Store, extends};
use crate::edit::filter::Filter;
use crate::edit::{self, Where};
use crate::files::Home;
use crate::write::handed_out::HandedOut;
use crate::write::input::Data;
use crate::write::{self, Mode};

/// A [`Snapshot`] that sees its own writes. Unless it commits, it aborts when its last clone is dropped.
#[derive(Clone)]
pub struct Transaction {
    txn: txnstore_core::Transaction,
    snapshot: Snapshot,
    made: Arc<Mutex<Made>>,
}

#[derive(Default)]
struct Made {
    /// The writes whose directories exist.
    writes: Vec<Write>,
    /// By the full path of the directory that each stands for.
    handed_out: HashMap<String, Arc<HandedOut>>,
}

extends!(Transaction, snapshot: Snapshot);

/// How to write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Adds the data's unknown columns to the table, where otherwise they are refused.
    pub add_columns: bool,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl Transaction {
    pub(super) fn new(txn: txnstore_core::Transaction, store: &Store) -> Self {
        Self { snapshot: Snapshot((*txn).clone(), store.clone()), txn, made: Arc::default() }
    }

    /// Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and
    /// anything else is refused. A write that fails leaves the transaction as it was.
    pub fn append<'a>(&self, table: &str, data: impl Into<Data<'a>>, options: WriteOptions) -> Result<()> {
        self.change(table, |home, table| {
            write::write(&self.txn, home, table, data.into(), Mode::Append, options.add_columns)
        })
    }

    /// Replaces the rows of a table. A partitioned table must say which partitions.
    pub fn overwrite<'a>(
        &self,
        table: &str,
        data: impl Into<Data<'a>>,
        partitions: Option<Replace>,
        options: WriteOptions,
    ) -> Result<()> {
        let mode = Mode::Overwrite(partitions);
        self.change(table, |home, table| write::write(&self.txn, home, table, data.into(), mode, options.add_columns))
    }

    /// Removes the rows that match. Only the files that hold one are written again.
    pub fn delete(&self, table: &str, r#where: &Where) -> Result<()> {
        self.delete_matching(table, &r#where.into())
    }

    /// As [`Self::delete`], with a host's own values.
    #[doc(hidden)]
    pub fn delete_matching(&self, table: &str, filter: &Filter) -> Result<()> {
        self.change(table, |home, table| edit::delete(&self.txn, home, table, filter))
    }

    /// Adds rows, and removes those, in any partition, that have the same values in the `on`
    /// columns. Data that repeats a key is refused.
    pub fn upsert<'a>(&self, table: &str, data: impl Into<Data<'a>>, on: &[String]) -> Result<()> {
        self.change(table, |home, table| edit::upsert(&self.txn, home, table, data.into(), on))
    }

    /// Counts the rows of [`Store::append_share`], which must all fall in `within`.
    #[doc(hidden)]
    pub fn accept_shares(&self, table: &str, shares: Vec<AddFiles>, within: Option<Partitions>) -> Result<()> {
        self.txn.accept(table, shares, within)
    }

    pub(super) fn restore(&self, table: &str, as_of: AsOf) -> Result<()> {
        self.change(table, |home, table| edit::restore(&self.txn, home, table, as_of))
    }

    fn change<W: IntoIterator<Item = Write>>(
        &self,
        table: &str,
        write: impl FnOnce(&Home, &TableInfo) -> Result<W>,
    ) -> Result<()> {
        let table = self.txn.table_for_write(table)?;
        let writes = write(&self.home(&table.location)?, &table).map_err(|error| self.explain(error))?;
        self.made().writes.extend(writes);
        Ok(())
    }

    /// A new directory for any Parquet writer. At the commit its files are checked, synced and
    /// recorded, with the figures that their footers prove. For a table that is not on this
    /// machine it is a temporary directory, whose files are then sent.
    pub fn write_dir(&self, table: &str, partition: Option<Partition>, overwrite: bool) -> Result<PathBuf> {
        let directory = self.txn.write_dir(table, partition, overwrite)?;
        let handed_out = self.home(&directory.write.location).and_then(|home| HandedOut::new(home, &directory));
        let (handed_out, mut made) = (handed_out.inspect_err(|_| self.txn.give_up(&directory))?, self.made());
        let path = handed_out.path.clone();
        made.handed_out.insert(directory.path(), handed_out.into());
        made.writes.push(directory.write);
        Ok(path)
    }

    fn handed_out(&self, directory: &WriteDir) -> Result<Arc<HandedOut>> {
        let unknown = || Error::invalid("that directory was not made by this handle's write_dir");
        self.made().handed_out.get(&directory.path()).cloned().ok_or_else(unknown)
    }

    /// Syncs and records files in the partition's latest [`Self::write_dir`], with the caller's
    /// own figures. That directory's other files are then no part of the table.
    pub fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        let directory = self.txn.find_write_dir(table, partition)?;
        self.handed_out(&directory)?.add_files(&self.txn, &directory, files).map_err(|error| self.unless_aborted(error))
    }

    /// Sets custom statistics with the commit, which is a write conflict unless those in `expect`
    /// then have those values, or with `None` are absent.
    pub fn update_statistics(&self, table: &str, values: StatisticValues, expect: Option<Expected>) -> Result<()> {
        self.txn.update_statistics(table, values, expect)
    }

    /// Commits every write, or none. Repeating it tells the outcome.
    pub fn commit(&self) -> Result<Commit> {
        let unsealed = if self.has_ended() { Vec::new() } else { self.txn.write_dirs()? };
        let sealed = unsealed
            .iter()
            .filter(|directory| !directory.is_filled)
            .try_for_each(|directory| self.handed_out(directory)?.seal(&self.txn, directory))
            .map_err(|error| self.unless_aborted(error));
        sealed.and_then(|()| self.txn.commit()).inspect_err(|_| self.discard_if_aborted())
    }

    /// Undoes every write, and releases the locks.
    pub fn abort(&self) -> Result<()> {
        self.txn.abort().map(|()| self.discard_if_aborted())
    }

    /// Aborts it, unless it has ended or belongs to the process that this one was forked from.
    pub fn close(&self) -> Result<()> {
        self.txn.close().map(|()| self.discard_if_aborted())
    }

    /// For the end of a block that went well: commits, unless there is nothing to commit or it
    /// belongs to the process that this one was forked from.
    #[doc(hidden)]
    pub fn finish(&self) -> Result<()> {
        if self.txn.is_inherited() || self.has_ended() || self.txn_id_if_opened().is_none() {
            return self.close();
        }
        self.commit().map(drop).map_err(|error| self.fail(error))
    }

    pub(super) fn fail(&self, error: Error) -> Error {
        let error = self.txn.fail(error);
        self.discard_if_aborted();
        error
    }

    /// The cleaner takes an aborted transaction's directories, so what is amiss in one is then no cause.
    fn unless_aborted(&self, error: Error) -> Error {
        self.require_open().err().filter(|ended| ended.kind().is_abort()).unwrap_or(error)
    }

    fn made(&self) -> MutexGuard<'_, Made> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only after a definite abort, since a commit whose outcome is unknown may need its files.
    fn discard_if_aborted(&self) {
        if self.txn.is_aborted() {
            let made = std::mem::take(&mut *self.made());
            for write in &made.writes {
                self.home(&write.location).iter().for_each(|home| write::discard(home, write));
            }
        }
    }
}
