use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use super::session::Session;
use super::write_dirs::Intent;
use super::{Snapshot, Turn, Write, WriteSpec};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{CommitNumber, TxnId};
use crate::interrupt;
use crate::operations::*;
use crate::partitions::{Partitions, Replace};
use crate::values::Schema;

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
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self(Snapshot::new(session))
    }

    /// Waits for the calls that came before, and keeps out others while a call of several steps runs.
    #[doc(hidden)]
    pub fn turn(&self) -> Result<Turn<'_>> {
        self.session.turn()
    }

    /// The definition that a write has to fit: the latest, with this transaction's own columns.
    #[doc(hidden)]
    pub fn table_for_write(&self, table: &str) -> Result<TableInfo> {
        let _turn = self.turn()?;
        let has_unsent_columns = self.session.live()?.unsent.iter().any(|write| write.schema.is_some());
        if has_unsent_columns {
            self.session.send_writes()?;
        }
        self.store().table_for_write(table, self.txn_id_if_opened())
    }

    /// As [`Self::table_for_write`]. A table with no schema first takes that of the files in its own directories.
    #[doc(hidden)]
    pub fn table_for_edit(&self, name: &str) -> Result<TableInfo> {
        let (_turn, table) = (self.turn()?, self.table_for_write(name)?);
        if !table.schema.is_empty() {
            return Ok(table);
        }
        self.record_write_dirs_of(&table)?;
        self.table_for_write(name)
    }

    /// Opens the transaction if need be, waits for the write's locks, and takes its write id.
    #[doc(hidden)]
    pub fn begin_write(&self, table: &TableInfo, spec: WriteSpec) -> Result<Write> {
        let _turn = self.turn()?;
        let WriteSpec { partitions, overwrite, replace, edit } = spec;
        let overwrites = overwrite && edit.is_none();
        let request = BeginWrite { partitions: Some(partitions), overwrite, replace, edit, ..Default::default() };
        let WriteBegun { txn_id, write_id, location, directories, .. } = self.lock(table, request)?;
        let write_id =
            write_id.ok_or_else(|| Error::new(ErrorKind::Internal, "a write got its locks but no write id"))?;
        let root = self.store().resolve(&location);
        let write = Write { txn_id, table_id: table.id, write_id, overwrites, root, location, directories };
        self.record_replaced_write_dirs(&write).map(|()| write)
    }

    /// Locks what an edit may replace, and gives the snapshot that it reads, with the files of the `listed` partitions.
    /// It is a conflict if the locked ones have changed since. The caller holds the turn until the edit is finished.
    #[doc(hidden)]
    pub fn begin_edit(
        &self,
        table: &TableInfo,
        locked: Option<Partitions>,
        listed: Option<Partitions>,
        figures: bool,
    ) -> Result<(CommitNumber, FileListing)> {
        let replace = Some(locked.clone().map_or(Replace::All, Replace::Only));
        let request = BeginWrite {
            partitions: Some(Vec::new()),
            overwrite: true,
            replace,
            lock_only: true,
            ..Default::default()
        };
        self.lock(table, request)?;
        let txn_id = self.note_read(&table.name, locked.as_ref(), Intent::Edit)?;
        let listing =
            ListFiles { table: table.name.clone(), txn_id, partitions: listed, figures, ..Default::default() };
        Ok((self.commit_number()?, self.store().ops().list_files(listing)?))
    }

    /// A table's files with their figures at a commit, with this transaction's own writes on top.
    #[doc(hidden)]
    pub fn files_at(&self, table: &str, at: CommitNumber) -> Result<FileListing> {
        self.store().ops().list_files(ListFiles {
            table: table.to_owned(),
            txn_id: Some(self.session.opened()?),
            at: Some(at),
            figures: true,
            ..Default::default()
        })
    }

    fn lock(&self, table: &TableInfo, mut request: BeginWrite) -> Result<WriteBegun> {
        let (_turn, options) = (self.turn()?, &self.session.options);
        if let Some(doubt) = self.session.doubt() {
            // That commit would land without this write, and its repeat would then report success.
            return Err(doubt.about("the transaction takes no more writes, so commit it again or abort it"));
        }
        if request.overwrite {
            // So that the store knows which of this transaction's own files it replaces.
            self.session.send_writes()?;
        }
        (request.table, request.table_id) = (table.name.clone(), Some(table.id));
        (request.tables, request.label) = (options.tables.clone(), options.label.clone());
        request.scope = Some(self.store().scope_for_lock()?);
        loop {
            let begun = self.send_lock_request(request.clone())?;
            let Some(lock) = begun.lock.as_ref().filter(|lock| lock.state == LockState::Waiting) else {
                return Ok(begun);
            };
            self.store().wait_for(lock, Some(begun.txn_id), options.timeout, &table.name)?;
            request.lock_id = Some(lock.lock_id);
        }
    }

    fn send_lock_request(&self, mut request: BeginWrite) -> Result<WriteBegun> {
        let mut state = self.session.live()?;
        request.txn_id = state.opened.map(|(txn, _)| txn);
        request.read = request.overwrite.then(|| state.read.clone());
        // First, since the store may act even if its answer is lost.
        state.has_written = true;
        state.has_overwritten |= request.overwrite;
        state.may_have_moved |= request.overwrite && state.read.snapshot.is_none();
        drop(state);
        match self.store().ops().begin_write(request) {
            Ok(begun) => self.session.note_opened(begun.txn_id, begun.snapshot).map(|()| begun),
            Err(error) if error.kind() == ErrorKind::WriteConflict => {
                let _ = self.session.end(Err(error.clone()));
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Gives a write its synced files, by partition, and the columns that it adds or types. They
    /// travel with the commit, which is where a fault in them shows.
    #[doc(hidden)]
    pub fn finish_write(
        &self,
        write: &Write,
        files: BTreeMap<String, Vec<DataFile>>,
        schema: Option<Schema>,
    ) -> Result<()> {
        let (_turn, mut state) = (self.turn()?, self.session.live()?);
        let added = write.adding(files, schema);
        state.close_replaced_write_dirs(write);
        state.note_later_rows(&added);
        state.unsent.push(added);
        let id_is_known = state.id_is_known;
        drop(state);
        if id_is_known {
            // If this fails, they still travel with the commit.
            let _ = self.session.send_writes();
        }
        Ok(())
    }

    /// The transaction, for other processes that [`Store::join`](super::Store::join) it only to append.
    #[doc(hidden)]
    pub fn id_for_guests(&self) -> Result<TxnId> {
        let _turn = self.turn()?;
        self.session.send_writes().and_then(|()| self.session.opened())
    }

    /// The finished writes of a handle from `join`, which count only if the transaction's own handle accepts them.
    #[doc(hidden)]
    pub fn unsent_writes(&self) -> Result<Vec<AddFiles>> {
        Ok(std::mem::take(&mut self.session.live()?.unsent))
    }

    /// Makes such writes part of it. Their partitions must be among `within`.
    #[doc(hidden)]
    pub fn accept(&self, table: &str, writes: Vec<AddFiles>, within: Option<Partitions>) -> Result<()> {
        let _turn = self.turn()?;
        let written: Vec<_> = writes.iter().flat_map(|write| write.files.keys().cloned()).collect();
        let within = within.map_or(Replace::All, Replace::Only);
        self.table_for_write(table)?.partitioning().replaced(Some(&within), &written)?;
        let mut state = self.session.live()?;
        state.has_written = true;
        writes.iter().for_each(|added| state.note_later_rows(added));
        state.unsent.extend(writes);
        drop(state);
        self.session.send_writes()
    }

    /// Sets custom statistics with the commit, which is a write conflict unless those in `expect`
    /// then have those values, or with `None` are absent.
    pub fn update_statistics(&self, table: &str, values: StatisticValues, expect: Option<Expected>) -> Result<()> {
        let _turn = self.turn()?;
        let txn_id = Some(self.session.opened()?);
        self.session.live()?.has_written = true;
        self.store().ops().update_statistics(UpdateStatistics {
            table: table.to_owned(),
            values,
            expect,
            txn_id,
            ..Default::default()
        })
    }

    /// Has the commit take back the custom statistics that were committed with a table's rows after `at`.
    #[doc(hidden)]
    pub fn restore_statistics(&self, table: &str, at: CommitNumber) -> Result<()> {
        let request =
            RestoreStatistics { table: table.to_owned(), txn_id: self.session.opened()?, at, ..Default::default() };
        self.store().ops().restore_statistics(request)
    }

    /// Commits every write, or none. Repeating it tells the outcome.
    pub fn commit(&self) -> Result<Commit> {
        let _turn = self.turn()?;
        self.commit_with_write_dirs()
    }

    /// Undoes every write, and releases the locks.
    pub fn abort(&self) -> Result<()> {
        self.session.abort()
    }

    /// Whether it is known to be aborted, so that its files may be deleted.
    #[doc(hidden)]
    pub fn is_aborted(&self) -> bool {
        self.session.is_aborted()
    }

    /// Whether it came through a `fork`, in which case it is the parent's to use and to end.
    #[doc(hidden)]
    pub fn is_inherited(&self) -> bool {
        self.session.is_inherited()
    }

    /// Ends it after `error` has stopped its work, and gives the error to report.
    #[doc(hidden)]
    pub fn fail(&self, error: Error) -> Error {
        match error.kind() {
            // Aborting now would wait as long again.
            ErrorKind::Unavailable if !interrupt::is_interruption(&error) => self.session.abandon(),
            ErrorKind::OutcomeUnknown if self.abort().is_ok() => {
                return error.about("it was then aborted").as_kind(ErrorKind::Io);
            }
            _ => drop(self.close()),
        }
        error
    }
}
