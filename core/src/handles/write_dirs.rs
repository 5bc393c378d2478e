//! Directories that a transaction hands to other writers. What is in one counts as written: a read
//! or an edit of its partition first has the host record the files that are there.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{Transaction, Write, WriteSpec};
use crate::catalog::partitioning::Partition;
use crate::catalog::selection::{Partitions, Replace};
use crate::error::{Error, Result};
use crate::operations::{DataFile, DescribeTable, WriteDirectory};
use crate::values::Schema;

/// A directory that was handed to another writer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteDir {
    pub table: String,
    /// The partition as the caller gave it.
    pub partition: Partition,
    #[doc(hidden)]
    pub write: Write,
    /// Whether its files replace the partition's.
    #[doc(hidden)]
    pub overwrites: bool,
    /// Whether it is settled which of its files count.
    is_filled: bool,
    /// None if the host cannot look in it.
    inspector: Option<Arc<dyn Inspector>>,
}

/// A host's way to look in a [`WriteDir`].
pub trait Inspector: fmt::Debug + Send + Sync {
    /// For a read or an edit: records the files that are in it now. False if there is none.
    fn record_present(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool>;
    /// For the commit: records all its files, even if there is none.
    fn record_all(&self, txn: &Transaction, directory: &WriteDir) -> Result<()>;
    /// Records the files that the caller names, with the caller's figures.
    fn record_named(&self, txn: &Transaction, directory: &WriteDir, files: Vec<DataFile>) -> Result<()>;
}

impl WriteDir {
    /// The directory, as the write knows it.
    #[doc(hidden)]
    pub fn directory(&self) -> &WriteDirectory {
        &self.write.directories[0]
    }

    fn is(&self, other: &Self) -> bool {
        (self.write.table_id, self.write.write_id) == (other.write.table_id, other.write.write_id)
    }

    /// Its full path.
    pub fn path(&self) -> String {
        format!("{}/{}", self.write.root, self.directory().path)
    }
}

impl Transaction {
    /// Locks a partition and names a new directory in it, which the caller makes and fills.
    pub fn write_dir(&self, table: &str, partition: Option<Partition>, overwrite: bool) -> Result<WriteDir> {
        let _turn = self.turn()?;
        let (table, partition) = (self.table_for_write(table)?, partition.unwrap_or_else(|| "".into()));
        let replace = overwrite.then(|| Replace::Only(Partitions::List(vec![partition.clone()])));
        let write = self
            .begin_write(&table, WriteSpec { partitions: vec![partition.clone()], overwrite, replace, edit: None })?;
        let directory =
            WriteDir { table: table.name, partition, write, overwrites: overwrite, is_filled: false, inspector: None };
        self.session.live()?.write_dirs.push(directory.clone());
        Ok(directory)
    }

    /// For a directory that the host has made, and can look in.
    #[doc(hidden)]
    pub fn inspect_with(&self, directory: &WriteDir, inspector: Arc<dyn Inspector>) -> Result<()> {
        self.edit_write_dir(directory, |given| given.inspector = Some(inspector))
    }

    /// Takes back a directory that could not be made, so that the commit leaves its partition as it is.
    #[doc(hidden)]
    pub fn give_up(&self, directory: &WriteDir) {
        if let Ok(mut state) = self.session.state() {
            state.write_dirs.retain(|given| !given.is(directory));
        }
    }

    /// The latest directory that [`Self::write_dir`] has given for a partition.
    fn find_write_dir(&self, table: &str, partition: Option<Partition>) -> Result<WriteDir> {
        let table = self.table_for_write(table)?;
        let partition = table.partitioning().resolve(&partition.unwrap_or_else(|| "".into()))?;
        let is_there = |given: &&WriteDir| given.write.table_id == table.id && given.directory().partition == partition;
        self.session.state()?.write_dirs.iter().rfind(is_there).cloned().ok_or_else(|| {
            Error::invalid(format!("this transaction has no directory there in {}; call write_dir first", table.name))
        })
    }

    /// Records files, already synced, that were put in the partition's latest [`Self::write_dir`].
    pub fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        let _turn = self.turn()?;
        let directory = self.find_write_dir(table, partition)?;
        match &directory.inspector {
            Some(inspector) => self.unless_aborted(inspector.record_named(self, &directory, files))?,
            None => self.record_files(&directory, files, None)?,
        }
        self.edit_write_dir(&directory, |given| given.is_filled = true)
    }

    /// For an [`Inspector`]: records some of a directory's files, with the columns that they add or type.
    #[doc(hidden)]
    pub fn record_files(&self, directory: &WriteDir, files: Vec<DataFile>, schema: Option<Schema>) -> Result<()> {
        // So that the store knows of a later edit, after which no file can come.
        self.session.send_writes()?;
        let files = [(directory.directory().partition.clone(), files)].into();
        self.store().ops().add_files(directory.write.adding(files, schema))
    }

    /// Before the commit, every directory must count, with whatever is in it.
    pub(super) fn fill_write_dirs(&self) -> Result<()> {
        for directory in self.unfilled_write_dirs()? {
            match &directory.inspector {
                Some(inspector) => {
                    self.unless_aborted(inspector.record_all(self, &directory))?;
                    self.edit_write_dir(&directory, |given| given.is_filled = true)?;
                }
                None => self.finish_write(&directory.write, BTreeMap::new(), None)?,
            }
        }
        Ok(())
    }

    fn unfilled_write_dirs(&self) -> Result<Vec<WriteDir>> {
        Ok(self.session.state()?.write_dirs.iter().filter(|given| !given.is_filled).cloned().collect())
    }

    /// The cleaner takes an aborted transaction's directories, so what is amiss in one is then no cause.
    fn unless_aborted<T>(&self, inspected: Result<T>) -> Result<T> {
        inspected.map_err(|error| self.require_open().err().filter(|ended| ended.kind().is_abort()).unwrap_or(error))
    }

    fn edit_write_dir(&self, directory: &WriteDir, edit: impl FnOnce(&mut WriteDir)) -> Result<()> {
        self.session.live()?.write_dirs.iter_mut().find(|given| given.is(directory)).map(edit);
        Ok(())
    }

    /// Records what is in the directories of these partitions, and gives those that are still empty.
    pub(super) fn record_write_dirs(&self, table: &str, partitions: Option<&Partitions>) -> Result<Vec<WriteDir>> {
        let mut empty = Vec::new();
        let unfilled = self.unfilled_write_dirs()?;
        if unfilled.is_empty() {
            return Ok(empty);
        }
        let txn_id = Some(self.session.opened()?);
        let table =
            self.store().ops().table(DescribeTable { table: table.to_owned(), txn_id, ..Default::default() })?;
        let selection = table.partitioning().select(partitions)?;
        for directory in unfilled {
            if directory.write.table_id != table.id || !selection.matches(&directory.directory().partition) {
                continue;
            }
            match &directory.inspector {
                Some(inspector) if self.unless_aborted(inspector.record_present(self, &directory))? => {}
                _ => empty.push(directory),
            }
        }
        Ok(empty)
    }
}
