//! Directories that a transaction hands to other writers. What is in one counts as written: a read
//! or an edit of its partition first has the host record the files that are there.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::session::State;
use super::{Transaction, Write, WriteSpec};
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::operations::{AddFiles, Commit, DataFile, DescribeTable, TableInfo, WriteDirectory};
use crate::partitions::{Partition, Partitions, Replace};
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
    /// Whether the transaction has replaced the partition's rows without waiting for more files here.
    #[doc(hidden)]
    pub is_closed: bool,
    /// Whether a later write has put rows in the partition, which this directory's files do not replace.
    has_later_rows: bool,
    /// Whether it is settled which of its files count.
    is_filled: bool,
    /// None if the host cannot look in it.
    inspector: Option<Arc<dyn Inspector>>,
}

/// Why a transaction looks at a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Edit,
}

/// A host's way to look in a [`WriteDir`].
pub trait Inspector: fmt::Debug + Send + Sync {
    /// For a read or an edit: records the files that are in it now. False if there is none.
    fn record_present(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool>;
    /// For the commit: the same, and fails if a file that was recorded is not as it was.
    fn record_all(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool>;
    /// After a commit that failed: notes what the recorded files hold, so that a change to one shows.
    fn remember(&self);
    /// Records the files that the caller names, with the caller's figures.
    fn record_named(&self, txn: &Transaction, directory: &WriteDir, files: Vec<DataFile>) -> Result<()>;
}

impl WriteDir {
    /// The directory, as the write knows it.
    #[doc(hidden)]
    pub fn directory(&self) -> &WriteDirectory {
        &self.write.directories[0]
    }

    /// Whether its files replace the partition's.
    #[doc(hidden)]
    pub fn overwrites(&self) -> bool {
        self.write.overwrites
    }

    /// Whether `write` is a later one that takes the place of its files.
    fn is_replaced_by(&self, write: &Write) -> bool {
        write.overwrites
            && self.write.table_id == write.table_id
            && self.write.write_id < write.write_id
            && write.directories.iter().any(|other| other.partition == self.directory().partition)
    }

    fn is(&self, other: &Self) -> bool {
        (self.write.table_id, self.write.write_id) == (other.write.table_id, other.write.write_id)
    }

    /// Its full path.
    pub fn path(&self) -> String {
        format!("{}/{}", self.write.root, self.directory().path)
    }
}

impl State {
    /// For a write that now counts.
    pub(super) fn close_replaced_write_dirs(&mut self, write: &Write) {
        self.write_dirs.iter_mut().for_each(|given| given.is_closed |= given.is_replaced_by(write));
    }

    pub(super) fn note_later_rows(&mut self, added: &AddFiles) {
        for given in &mut self.write_dirs {
            given.has_later_rows |= given.write.table_id == added.table_id
                && given.write.write_id < added.write_id
                && added.files.get(&given.directory().partition).is_some_and(|files| !files.is_empty());
        }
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
        debug_assert_eq!(write.directories.len(), 1, "it replaces no partition but its own");
        let directory = WriteDir {
            table: table.name,
            partition,
            write,
            is_closed: false,
            has_later_rows: false,
            is_filled: false,
            inspector: None,
        };
        self.session.live()?.write_dirs.push(directory.clone());
        Ok(directory)
    }

    /// For a directory that the host has made, and can look in.
    #[doc(hidden)]
    pub fn inspect_with(&self, directory: &WriteDir, inspector: Arc<dyn Inspector>) -> Result<()> {
        self.session.live()?.close_replaced_write_dirs(&directory.write);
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
            Some(inspector) => inspector.record_named(self, &directory, files).map_err(|error| self.explain(error))?,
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
        let added = AddFiles { is_placed: directory.inspector.is_some(), ..directory.write.adding(files, schema) };
        self.session.live()?.note_later_rows(&added);
        self.store().ops().add_files(added)
    }

    /// Commits, with whatever is in each directory. After a failure they are still watched, for the next attempt.
    pub(super) fn commit_with_write_dirs(&self) -> Result<Commit> {
        let committed = match self.fill_write_dirs() {
            Err(error) if !self.require_open().is_err_and(|ended| ended.kind().is_txn_over()) => {
                match self.session.doubt() {
                    Some(_) => Err(error.about("an earlier commit may have landed").as_kind(ErrorKind::OutcomeUnknown)),
                    None => Err(error),
                }
            }
            // If it has ended in the store, perhaps by an earlier attempt, the outcome is the answer.
            _ => self.session.commit(),
        };
        if committed.as_ref().is_err_and(|error| !interrupt::is_interruption(error)) {
            for directory in self.unfilled_write_dirs()? {
                directory.inspector.iter().for_each(|inspector| inspector.remember());
            }
        }
        committed
    }

    fn fill_write_dirs(&self) -> Result<()> {
        let mut empty = Vec::new();
        for directory in self.unfilled_write_dirs()? {
            match &directory.inspector {
                Some(inspector) if inspector.record_all(self, &directory)? => {}
                _ => empty.push(directory),
            }
        }
        // Last, so that a fault in another directory leaves these to be filled.
        for directory in empty {
            match &directory.inspector {
                Some(inspector) => inspector.record_named(self, &directory, Vec::new())?,
                None => self.finish_write(&directory.write, BTreeMap::new(), None)?,
            }
            self.edit_write_dir(&directory, |given| given.is_closed |= given.overwrites())?;
        }
        Ok(())
    }

    fn unfilled_write_dirs(&self) -> Result<Vec<WriteDir>> {
        Ok(self.session.state()?.write_dirs.iter().filter(|given| !given.is_filled).cloned().collect())
    }

    fn edit_write_dir(&self, directory: &WriteDir, edit: impl FnOnce(&mut WriteDir)) -> Result<()> {
        self.session.live()?.write_dirs.iter_mut().find(|given| given.is(directory)).map(edit);
        Ok(())
    }

    /// Before a read or an edit: records what is in the directories of these partitions.
    ///
    /// One that overwrites and is empty leaves the old rows in sight, so that they can be copied into it. An
    /// edit of them would be lost, and rows that were added later would be there twice.
    pub(super) fn record_write_dirs(&self, table: &str, partitions: Option<&Partitions>, intent: Intent) -> Result<()> {
        let edits = intent == Intent::Edit;
        if self.unfilled_write_dirs()?.is_empty() {
            return Ok(());
        }
        let txn_id = Some(self.session.opened()?);
        let table =
            self.store().ops().table(DescribeTable { table: table.to_owned(), txn_id, ..Default::default() })?;
        let selection = table.partitioning().select(partitions)?;
        let empty = self.record_present(|given| {
            given.write.table_id == table.id && selection.matches(&given.directory().partition)
        })?;
        let Some(unready) =
            empty.iter().find(|given| given.overwrites() && !given.is_closed && (edits || given.has_later_rows))
        else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "{} is to replace rows of {}, and has no file yet; fill it before {}",
            unready.path(),
            table.name,
            if edits { "editing them" } else { "reading the rows that were added after it" }
        )))
    }

    /// Records what an overwrite replaces in earlier directories, so that a file that comes later can be told apart.
    pub(super) fn record_replaced_write_dirs(&self, write: &Write) -> Result<()> {
        self.record_present(|given| given.is_replaced_by(write)).map(drop)
    }

    pub(super) fn record_write_dirs_of(&self, table: &TableInfo) -> Result<()> {
        self.record_present(|given| given.write.table_id == table.id).map(drop)
    }

    /// Gives the chosen directories that are still empty.
    fn record_present(&self, is_chosen: impl Fn(&WriteDir) -> bool) -> Result<Vec<WriteDir>> {
        let mut holding_files = Vec::new();
        for directory in self.unfilled_write_dirs()?.into_iter().filter(&is_chosen) {
            if let Some(inspector) = &directory.inspector
                && inspector.record_present(self, &directory).map_err(|error| self.explain(error))?
            {
                holding_files.push(directory);
            }
        }
        // Afresh, since the files of one are later rows to another.
        let mut empty = self.unfilled_write_dirs()?;
        empty.retain(|given| is_chosen(given) && !holding_files.iter().any(|other| other.is(given)));
        Ok(empty)
    }
}
