use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use txnstore_core::operations::{Commit, DataFile, Expected, StatisticValues};
use txnstore_core::{Error, Partition, Replace, Result, Write};

use super::{Snapshot, extends};
use crate::disk;
use crate::write::input::Data;
use crate::write::{self, Mode, handed_out};

/// A [`Snapshot`] that sees its own writes. Unless it commits, it aborts when its last clone is dropped.
#[derive(Clone)]
pub struct Transaction {
    txn: txnstore_core::Transaction,
    snapshot: Snapshot,
    /// Those whose directories are on disk.
    writes: Arc<Mutex<Vec<Write>>>,
}

extends!(Transaction, snapshot: Snapshot);

/// How to write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Adds the data's unknown columns to the table, where otherwise they are refused.
    pub add_columns: bool,
}

impl Transaction {
    pub(super) fn new(txn: txnstore_core::Transaction) -> Self {
        Self { snapshot: Snapshot((*txn).clone()), txn, writes: Arc::default() }
    }

    /// Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and
    /// anything else is refused. A write that fails leaves the transaction as it was.
    pub fn append<'a>(&self, table: &str, data: impl Into<Data<'a>>, options: WriteOptions) -> Result<()> {
        self.track(write::write(&self.txn, table, data.into(), Mode::Append, options.add_columns)?);
        Ok(())
    }

    /// Replaces the rows of a table. A partitioned table must say which partitions.
    pub fn overwrite<'a>(
        &self,
        table: &str,
        data: impl Into<Data<'a>>,
        partitions: Option<Replace>,
        options: WriteOptions,
    ) -> Result<()> {
        self.track(write::write(&self.txn, table, data.into(), Mode::Overwrite(partitions), options.add_columns)?);
        Ok(())
    }

    /// A new directory for any Parquet writer. At the commit its files are checked, synced and
    /// recorded, with the figures that their footers prove.
    pub fn write_dir(&self, table: &str, partition: Option<Partition>, overwrite: bool) -> Result<PathBuf> {
        let directory = self.txn.write_dir(table, partition, overwrite)?;
        let path = PathBuf::from(directory.path());
        disk::create_directory(Path::new(&path)).inspect_err(|_| self.txn.give_up(&directory))?;
        self.track(directory.write);
        Ok(path)
    }

    /// Syncs and records files in the partition's latest [`Self::write_dir`], with the caller's
    /// own figures. That directory's other files are then no part of the table.
    pub fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        handed_out::add_files(&self.txn, &self.txn.find_write_dir(table, partition)?, files)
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
            .try_for_each(|directory| handed_out::seal(&self.txn, directory));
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

    fn track(&self, write: Write) {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner).push(write);
    }

    /// Only after a definite abort, since a commit whose outcome is unknown may need its files.
    fn discard_if_aborted(&self) {
        if self.txn.is_aborted() {
            std::mem::take(&mut *self.writes.lock().unwrap_or_else(PoisonError::into_inner))
                .iter()
                .for_each(write::discard);
        }
    }
}
