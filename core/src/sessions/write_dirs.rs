//! Directories that a transaction hands to other writers. What is in one counts as written: a read
//! or an edit of its partition first has the host record the files that are there.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::inspection::Watched;
use super::session::State;
use super::{Inspector, Platform, Session, Write, WriteSpec};
use crate::error::{Error, Result};
use crate::operations::{AddFiles, DataFile, TableInfo, WriteDirectory};
use crate::partitions::{Partition, Partitions, Replace};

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
    pub(super) is_closed: bool,
    /// Whether a later write has put rows in the partition, which this directory's files do not replace.
    has_later_rows: bool,
    /// Whether it is settled which of its files count.
    is_filled: bool,
    /// None if the host cannot look in it.
    pub(super) watched: Option<Arc<Watched>>,
}

/// Why a transaction looks at a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Edit,
}

impl WriteDir {
    /// The directory, as the write knows it.
    #[doc(hidden)]
    pub fn directory(&self) -> &WriteDirectory {
        &self.write.directories[0]
    }

    /// Whether its files replace the partition's.
    pub(super) fn overwrites(&self) -> bool {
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

impl<P: Platform> Session<P> {
    /// Locks a partition and names a new directory in it. `make` makes it, and gives a way to look in it if the
    /// host has one. If that fails, the commit leaves the partition as it is.
    pub async fn write_dir(
        &self,
        table: &str,
        partition: Option<Partition>,
        overwrite: bool,
        make: impl AsyncFnOnce(&WriteDir) -> Result<Option<Box<dyn Inspector>>>,
    ) -> Result<WriteDir> {
        let _turn = self.turn().await?;
        let (table, partition) = (self.table_for_write(table).await?, partition.unwrap_or_else(|| "".into()));
        let replace = overwrite.then(|| Replace::Only(Partitions::List(vec![partition.clone()])));
        let spec = WriteSpec { partitions: vec![partition.clone()], overwrite, replace, edit: None };
        let write = self.begin_write(&table, spec).await?;
        debug_assert_eq!(write.directories.len(), 1, "it replaces no partition but its own");
        let mut directory = WriteDir {
            table: table.name,
            partition,
            write,
            is_closed: false,
            has_later_rows: false,
            is_filled: false,
            watched: None,
        };
        directory.watched = make(&directory).await?.map(|inspector| Arc::new(Watched::new(inspector)));
        let mut state = self.live()?;
        if directory.watched.is_some() {
            state.close_replaced_write_dirs(&directory.write);
        }
        state.write_dirs.push(directory.clone());
        Ok(directory)
    }

    /// Records files that were put in the partition's latest [`Self::write_dir`].
    pub async fn add_files(&self, table: &str, files: Vec<DataFile>, partition: Option<Partition>) -> Result<()> {
        let (_turn, table) = (self.turn().await?, self.table_for_write(table).await?);
        let partition = table.partitioning().resolve(&partition.unwrap_or_else(|| "".into()))?;
        let is_there = |given: &&WriteDir| given.write.table_id == table.id && given.directory().partition == partition;
        let directory = self.state()?.write_dirs.iter().rfind(is_there).cloned().ok_or_else(|| {
            Error::invalid(format!("this transaction has no directory there in {}; call write_dir first", table.name))
        })?;
        match self.record_named(&directory, table, files).await {
            Ok(()) => self.edit_write_dir(&directory, |given| given.is_filled = true),
            Err(error) => Err(self.explain(error).await),
        }
    }

    /// For the commit: records whatever is in each directory.
    pub(super) async fn fill_write_dirs(&self) -> Result<()> {
        let mut empty = Vec::new();
        for directory in self.unfilled_write_dirs()? {
            match &directory.watched {
                Some(watched) if self.record_new_files(&directory, watched).await? => {
                    watched.require_same_bytes().await?
                }
                _ => empty.push(directory),
            }
        }
        // Last, so that a fault in another directory leaves these to be filled.
        for directory in empty {
            match directory.watched {
                Some(_) => {
                    self.record_named(&directory, self.table_for_write(&directory.table).await?, Vec::new()).await?
                }
                None => self.finish_write(&directory.write, BTreeMap::new(), None, None).await?,
            }
            self.edit_write_dir(&directory, |given| given.is_closed |= given.overwrites())?;
        }
        Ok(())
    }

    /// After a commit that failed, so that the next attempt sees a change to a file that this one recorded.
    pub(super) async fn remember_write_dirs(&self) -> Result<()> {
        for watched in self.unfilled_write_dirs()?.into_iter().filter_map(|given| given.watched) {
            // A file that cannot be read still has its size.
            let _ = watched.hash_found().await;
        }
        Ok(())
    }

    fn unfilled_write_dirs(&self) -> Result<Vec<WriteDir>> {
        Ok(self.state()?.write_dirs.iter().filter(|given| !given.is_filled).cloned().collect())
    }

    fn edit_write_dir(&self, directory: &WriteDir, edit: impl FnOnce(&mut WriteDir)) -> Result<()> {
        self.live()?.write_dirs.iter_mut().find(|given| given.is(directory)).map(edit);
        Ok(())
    }

    /// Before a read or an edit: records what is in the directories of these partitions.
    ///
    /// One that overwrites and is empty leaves the old rows in sight, so that they can be copied into it. An
    /// edit of them would be lost, and rows that were added later would be there twice.
    pub(super) async fn record_write_dirs(
        &self,
        table: &str,
        partitions: Option<&Partitions>,
        intent: Intent,
    ) -> Result<()> {
        if self.unfilled_write_dirs()?.is_empty() {
            return Ok(());
        }
        let table = self.opener.table(table, Some(self.opened().await?)).await?;
        let (selection, edits) = (table.partitioning().select(partitions)?, intent == Intent::Edit);
        let is_chosen =
            |given: &WriteDir| given.write.table_id == table.id && selection.matches(&given.directory().partition);
        let empty = self.record_present(&is_chosen).await?;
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
    pub(super) async fn record_replaced_write_dirs(&self, write: &Write) -> Result<()> {
        self.record_present(&|given| given.is_replaced_by(write)).await.map(drop)
    }

    pub(super) async fn record_write_dirs_of(&self, table: &TableInfo) -> Result<()> {
        self.record_present(&|given| given.write.table_id == table.id).await.map(drop)
    }

    /// Gives the chosen directories that are still empty.
    async fn record_present(&self, is_chosen: &dyn Fn(&WriteDir) -> bool) -> Result<Vec<WriteDir>> {
        let mut holding_files = Vec::new();
        for directory in self.unfilled_write_dirs()?.into_iter().filter(is_chosen) {
            let Some(watched) = &directory.watched else { continue };
            let record = async {
                let has_files = self.record_new_files(&directory, watched).await?;
                watched.hash_found().await.map(|()| has_files)
            };
            match record.await {
                Ok(true) => holding_files.push(directory),
                Ok(false) => {}
                Err(error) => return Err(self.explain(error).await),
            }
        }
        // Afresh, since the files of one are later rows to another.
        let mut empty = self.unfilled_write_dirs()?;
        empty.retain(|given| is_chosen(given) && !holding_files.iter().any(|other| other.is(given)));
        Ok(empty)
    }
}
