use std::collections::BTreeMap;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use txnstore_core::Extensible;
use txnstore_core::operations::{AddFiles, Alteration, Commit, DataFile, Expected, StatisticValues, TableInfo};
use txnstore_core::sessions::When;
use txnstore_core::{Error, ErrorKind, Partition, Partitions, Reason, Replace, Result, TxnId, Write};

use super::{Snapshot, Store, extends};
use crate::edit::merge::{self, MergeOptions};
use crate::edit::restore::{self, RestoreOptions};
use crate::edit::update::{self, Update};
use crate::edit::{self, alter, upsert};
use crate::files::Home;
use crate::filter::{Filter, Where};
use crate::write::handed_out::HandedOut;
use crate::write::input::Data;
use crate::write::{self, Mode, unique, widening};

/// A [`Snapshot`] that sees its own writes. Unless it commits, it aborts when its last clone is dropped.
///
/// Calls from several threads act as if made one after another.
#[derive(Clone)]
pub struct Transaction {
    txn: txnstore_core::Transaction,
    snapshot: Snapshot,
    /// The writes whose directories exist.
    made: Arc<Mutex<Vec<Write>>>,
}

extends!(Transaction, snapshot: Snapshot);

/// How to write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Adds the data's unknown columns and nested fields to the table, where otherwise they are refused.
    pub add_columns: bool,
    /// Widens a column's type where the data needs it, and no value is lost.
    pub widen: bool,
    /// For an overwrite of the whole table: the data's schema becomes the table's.
    pub replace_schema: bool,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl WriteOptions {
    fn refuse_replacing(self) -> Result<()> {
        if self.replace_schema { Err(Error::invalid("only an overwrite can replace the schema")) } else { Ok(()) }
    }
}

fn key_of<'a>(table: &'a TableInfo, on: &'a [String]) -> Result<&'a [String]> {
    match (on, &table.primary_key[..]) {
        ([], []) => Err(Error::invalid(format!("on names no key column, and {} has no primary key", table.name))),
        ([], key) | (key, _) => Ok(key),
    }
}

impl Transaction {
    pub(super) fn new(txn: txnstore_core::Transaction, store: &Store) -> Self {
        Self { snapshot: Snapshot((*txn).clone(), store.clone()), txn, made: Arc::default() }
    }

    /// Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and
    /// anything else is refused. A write that fails leaves the transaction as it was.
    pub fn append<'a>(&self, table: &str, data: impl Into<Data<'a>>, options: WriteOptions) -> Result<()> {
        options.refuse_replacing()?;
        self.take_in(self.txn.table_for_write(table)?, data.into(), options.widen, |home, table, data| {
            write::write(&self.txn, home, table, data, Mode::Append, options.add_columns)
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
        let table = self.txn.table_for_write(table)?;
        if options.replace_schema {
            if !table.partition_keys.is_empty() && partitions != Some(Replace::All) {
                return Err(Error::invalid(r#"replace_schema needs every row replaced; give partitions="all""#));
            }
            return self.change(table, |home, table| write::replace_schema(&self.txn, home, table, data.into()));
        }
        self.take_in(table, data.into(), options.widen, |home, table, data| {
            write::write(&self.txn, home, table, data, Mode::Overwrite(partitions), options.add_columns)
        })
    }

    /// As [`Self::delete_where`], for the rows that have these values.
    pub fn delete(&self, table: &str, r#where: &Where) -> Result<()> {
        self.delete_where(table, r#where)
    }

    /// Removes the rows that match.
    pub fn delete_where(&self, table: &str, filter: impl Into<Filter>) -> Result<()> {
        self.edit(table, |home, table| edit::delete(&self.txn, home, table, &filter.into()))
    }

    /// Removes the rows that equal one of these in all its columns.
    pub fn delete_keys<'a>(&self, table: &str, keys: impl Into<Data<'a>>) -> Result<()> {
        self.edit(table, |home, table| merge::delete_keys(&self.txn, home, table, keys.into()))
    }

    /// Sets some columns of the rows that match. A row moves to the partition that its new values call for.
    pub fn update(&self, table: &str, update: Update, filter: impl Into<Filter>) -> Result<()> {
        self.edit(table, |home, table| update::update(&self.txn, home, table, &update, &filter.into()))
    }

    /// Updates or deletes the rows that have the same values in the `on` columns as a row of the data, and
    /// inserts the data's other rows. The data may be larger than memory. With no `on` columns, they are the primary key's.
    pub fn merge<'a>(
        &self,
        table: &str,
        data: impl Into<Data<'a>>,
        on: &[String],
        options: MergeOptions,
    ) -> Result<()> {
        self.take_in(self.txn.table_for_edit(table)?, data.into(), options.widen, |home, table, data| {
            merge::merge(&self.txn, home, table, data, key_of(table, on)?, &options)
        })
    }

    /// Adds rows, and removes those, in any partition, that have the same values in the `on`
    /// columns, or with none in the primary key. Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.
    pub fn upsert<'a>(&self, table: &str, data: impl Into<Data<'a>>, on: &[String]) -> Result<()> {
        self.upsert_with(table, data, on, WriteOptions::default())
    }

    /// As [`Self::upsert`], with options.
    pub fn upsert_with<'a>(
        &self,
        table: &str,
        data: impl Into<Data<'a>>,
        on: &[String],
        options: WriteOptions,
    ) -> Result<()> {
        options.refuse_replacing()?;
        self.take_in(self.txn.table_for_edit(table)?, data.into(), options.widen, |home, table, data| {
            upsert::upsert(&self.txn, home, table, data, key_of(table, on)?, options.add_columns)
        })
    }

    /// Adds, renames, drops and casts columns, and changes the table's rules and properties. A change that would lose
    /// a value is refused.
    pub fn alter(&self, table: &str, change: Alteration) -> Result<()> {
        self.edit(table, |home, table| alter::alter(&self.txn, home, table, &change))
    }

    /// The definition that a write has to fit. Asking opens no transaction, and is no read of the table.
    #[doc(hidden)]
    pub fn table_for_write(&self, table: &str) -> Result<TableInfo> {
        self.txn.table_for_write(table)
    }

    /// The transaction, for [`Store::append_share`].
    #[doc(hidden)]
    pub fn id_for_shares(&self) -> Result<TxnId> {
        self.txn.id_for_guests()
    }

    /// Counts the rows of [`Store::append_share`], which must all fall in `within`.
    #[doc(hidden)]
    pub fn accept_shares(&self, table: &str, shares: Vec<AddFiles>, within: Option<Partitions>) -> Result<()> {
        self.txn.accept(table, shares, within)
    }

    pub(super) fn restore(&self, table: &str, when: When, options: RestoreOptions) -> Result<()> {
        self.edit(table, |home, table| restore::restore(&self.txn, home, table, when, options))
    }

    /// A write of data, after the alter that it may need if it is to `widen` columns.
    fn take_in<'a, W: IntoIterator<Item = Write>>(
        &self,
        table: TableInfo,
        data: Data<'a>,
        widen: bool,
        write: impl FnOnce(&Home, &TableInfo, Data<'a>) -> Result<W>,
    ) -> Result<()> {
        let (data, cast) =
            if widen { widening::look(&table, data, &self.home(&table.location)?)? } else { (data, Vec::new()) };
        if cast.is_empty() {
            return self.change(table, |home, table| write(home, table, data));
        }
        let (name, _turn) = (table.name.clone(), self.txn.turn()?);
        self.change(table, |home, table| alter::widen(&self.txn, home, table, &cast))?;
        let written = self
            .txn
            .table_for_write(&name)
            .and_then(|table| self.change(table, |home, table| write(home, table, data)));
        // The alter cannot be taken back by itself.
        written.map_err(|error| self.fail(error))
    }

    fn edit<W: IntoIterator<Item = Write>>(
        &self,
        table: &str,
        edit: impl FnOnce(&Home, &TableInfo) -> Result<W>,
    ) -> Result<()> {
        self.change(self.txn.table_for_edit(table)?, edit)
    }

    fn change<W: IntoIterator<Item = Write>>(
        &self,
        table: TableInfo,
        write: impl FnOnce(&Home, &TableInfo) -> Result<W>,
    ) -> Result<()> {
        let writes = write(&self.home(&table.location)?, &table).map_err(|error| self.explain(error));
        // Some conflicts are found in the files, and end the transaction as the store's do.
        let abort = |error: Error| if error.kind() == ErrorKind::WriteConflict { self.fail(error) } else { error };
        let writes = writes.map_err(abort).inspect_err(|_| self.discard_if_aborted())?;
        self.made().extend(writes);
        Ok(())
    }

    /// A new directory for any Parquet writer. Its files are checked, synced and recorded, with the
    /// figures that their footers prove, at the commit or when the transaction reads or edits that
    /// partition. For a table that is not on this machine it is a temporary directory, whose files
    /// are then sent.
    pub fn write_dir(&self, table: &str, partition: Option<Partition>, overwrite: bool) -> Result<PathBuf> {
        let mut path = PathBuf::new();
        self.txn.inspected_write_dir(table, partition, overwrite, |directory| {
            let handed_out = HandedOut::new(self.home(&directory.write.location)?, directory)?;
            path.clone_from(&handed_out.path);
            self.made().push(directory.write.clone());
            Ok(Box::new(handed_out))
        })?;
        Ok(path)
    }

    /// Syncs and records files in the partition's latest [`Self::write_dir`], with the caller's
    /// own figures. That directory's other files are then no part of the table.
    pub fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        self.txn.add_files(table, files, partition)
    }

    /// Sets custom statistics with the commit, which is a write conflict unless those in `expect`
    /// then have those values, or with `None` are absent.
    pub fn update_statistics(&self, table: &str, values: StatisticValues, expect: Option<Expected>) -> Result<()> {
        self.txn.update_statistics(table, values, expect)
    }

    /// As [`Self::update_statistics`], by partition. The partitions' names are the caller's own.
    pub fn update_partition_statistics(
        &self,
        table: &str,
        values: BTreeMap<String, StatisticValues>,
        expect: Option<BTreeMap<String, Expected>>,
    ) -> Result<()> {
        self.txn.update_partition_statistics(table, values, expect)
    }

    /// Commits every write, or none. Repeating it tells the outcome.
    pub fn commit(&self) -> Result<Commit> {
        self.with_keys_checked(|| self.txn.commit()).inspect_err(|_| self.discard_if_aborted())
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
        let finished = self.with_keys_checked(|| self.txn.finish()).map_err(|error| self.txn.fail(error));
        self.discard_if_aborted();
        finished
    }

    /// Commits again, if a commit is put off until its primary keys have been looked for.
    fn with_keys_checked<T>(&self, commit: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            match commit() {
                Err(error) if error.is(Reason::UncheckedKeys) => {}
                outcome => return outcome,
            }
            match unique::check_for_commit(&self.snapshot.1, &self.txn) {
                Ok(checked) => self.txn.confirm_keys(checked)?,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(self.txn.fail(error)),
                Err(error) => return Err(self.explain(error)),
            }
        }
    }

    pub(super) fn fail(&self, error: Error) -> Error {
        let error = self.txn.fail(error);
        self.discard_if_aborted();
        error
    }

    fn made(&self) -> MutexGuard<'_, Vec<Write>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only after a definite abort, since a commit whose outcome is unknown may need its files.
    fn discard_if_aborted(&self) {
        if self.txn.is_aborted() {
            let made = std::mem::take(&mut *self.made());
            for write in &made {
                self.home(&write.location).iter().for_each(|home| write::discard(home, write));
            }
        }
    }
}
