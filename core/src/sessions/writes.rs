//! The steps of a transaction's writes: lock, take a write id, and count the files.

use std::collections::BTreeMap;

use super::write_dirs::Intent;
use super::{Platform, Session, Write, WriteSpec};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{CommitNumber, TxnId};
use crate::operations::*;
use crate::partitions::{Partitions, Replace};
use crate::values::{Schema, SchemaVersion};

fn alters(write: &AddFiles) -> bool {
    write.effects.as_ref().is_some_and(|effects| effects.definition.is_some())
}

impl<P: Platform> Session<P> {
    /// The definition that a write has to fit: the latest, with this transaction's own columns.
    pub async fn table_for_write(&self, table: &str) -> Result<TableInfo> {
        let _turn = self.turn().await?;
        let has_unsent_columns = self.live()?.unsent.iter().any(|write| write.schema.is_some() || alters(write));
        if has_unsent_columns {
            self.send_writes().await?;
        }
        self.opener.table_for_write(table, self.txn_id_if_opened()).await
    }

    /// As [`Self::table_for_write`]. A table with no schema first takes that of the files in its own directories.
    pub async fn table_for_edit(&self, name: &str) -> Result<TableInfo> {
        let (_turn, table) = (self.turn().await?, self.table_for_write(name).await?);
        if !table.schema.is_empty() {
            return Ok(table);
        }
        self.record_write_dirs_of(&table).await?;
        self.table_for_write(name).await
    }

    /// Opens the transaction if need be, waits for the write's locks, and takes its write id.
    pub async fn begin_write(&self, table: &TableInfo, spec: WriteSpec) -> Result<Write> {
        let _turn = self.turn().await?;
        let WriteSpec { partitions, overwrite, replace, edit } = spec;
        let overwrites = overwrite && edit.is_none();
        let request = BeginWrite {
            partitions: Some(partitions),
            overwrite,
            replace,
            edit,
            version: Some(table.lineage.version),
            ..Default::default()
        };
        let WriteBegun { txn_id, write_id, snapshot, latest: locked_at, location, directories, .. } =
            self.lock(table, request).await?;
        let write_id =
            write_id.ok_or_else(|| Error::new(ErrorKind::Internal, "a write got its locks but no write id"))?;
        let root = self.ops().resolve(&location);
        let write = Write {
            txn_id,
            table_id: table.id,
            write_id,
            locked_at,
            snapshot,
            overwrites,
            root,
            location,
            directories,
        };
        self.record_replaced_write_dirs(&write).await.map(|()| write)
    }

    /// Locks what an edit may replace, and gives the snapshot that it reads, with the table as it then is.
    /// It is a conflict if the locked ones have changed since, or the schema is not of the version that the edit's
    /// data was `fitted` to. The caller holds the turn until the edit is finished.
    pub async fn begin_edit(
        &self,
        table: &TableInfo,
        locked: Option<Partitions>,
        fitted: Option<SchemaVersion>,
    ) -> Result<(CommitNumber, TableInfo)> {
        let replace = Some(locked.clone().map_or(Replace::All, Replace::Only));
        let request = BeginWrite {
            partitions: Some(Vec::new()),
            overwrite: true,
            replace,
            lock_only: true,
            version: fitted,
            ..Default::default()
        };
        self.lock(table, request).await?;
        let txn_id = self.note_read(&table.name, locked.as_ref(), Intent::Edit).await?;
        Ok((self.commit_number().await?, self.opener.table(&table.name, Some(txn_id)).await?))
    }

    /// A table's files for one of its writes, which is no read of it.
    pub async fn files_for_write(&self, request: ListFiles) -> Result<FileListing> {
        let _turn = self.turn().await?;
        self.send_writes().await?;
        self.ops().list_files(ListFiles { txn_id: Some(self.opened().await?), ..request }).await
    }

    /// Waits for the turn to commit new primary keys, and gives the files to look for them in.
    pub async fn lock_keys(&self) -> Result<Vec<KeyedFiles>> {
        let _turn = self.turn().await?;
        self.send_writes().await?;
        let (txn_id, scope) = (self.opened().await?, Some(self.opener.scope_for_lock().await?));
        let mut request = LockKeys { txn_id, scope, ..Default::default() };
        loop {
            let KeysToCheck { lock, tables } = self.ops().lock_keys(request.clone()).await?;
            let Some(lock) = lock.filter(|lock| lock.state == LockState::Waiting) else { return Ok(tables) };
            self.opener.wait_for(&lock, Some(txn_id), self.options.timeout, "the turn to commit primary keys").await?;
            request.lock_id = Some(lock.lock_id);
        }
    }

    /// Has the commit say that these were looked for.
    pub async fn confirm_keys(&self, checked: Vec<CheckedKeys>) -> Result<()> {
        self.live()?.checked_keys = checked;
        Ok(())
    }

    async fn lock(&self, table: &TableInfo, mut request: BeginWrite) -> Result<WriteBegun> {
        debug_assert!(self.has_turn());
        if let Some(doubt) = self.doubt() {
            // That commit would land without this write, and its repeat would then report success.
            return Err(doubt.about("the transaction takes no more writes, so commit it again or abort it"));
        }
        if request.overwrite || self.live()?.unsent.iter().any(alters) {
            // So that the store knows which of this transaction's own files it replaces, and which schema it must fit.
            self.send_writes().await?;
        }
        (request.table, request.table_id) = (table.name.clone(), Some(table.id));
        (request.tables, request.label) = (self.options.tables.clone(), self.options.label.clone());
        request.scope = Some(self.opener.scope_for_lock().await?);
        loop {
            let begun = self.send_lock_request(request.clone()).await?;
            let Some(lock) = begun.lock.as_ref().filter(|lock| lock.state == LockState::Waiting) else {
                return Ok(begun);
            };
            self.opener.wait_for(lock, Some(begun.txn_id), self.options.timeout, &table.name).await?;
            request.lock_id = Some(lock.lock_id);
        }
    }

    async fn send_lock_request(&self, mut request: BeginWrite) -> Result<WriteBegun> {
        {
            let mut state = self.live()?;
            request.txn_id = state.opened.map(|(txn, _)| txn);
            // A guest cannot tell what its transaction has read.
            request.read = (!state.is_guest).then(|| state.read.clone());
            // First, since the store may act even if its answer is lost.
            state.has_written = true;
            state.has_overwritten |= request.overwrite;
            state.may_have_moved |= state.read.snapshot.is_none();
        }
        match self.ops().begin_write(request).await {
            Ok(begun) => self.note_opened(begun.txn_id, begun.snapshot).map(|()| begun),
            Err(error) if error.kind() == ErrorKind::WriteConflict => {
                let _ = self.end(Err(error.clone()));
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Gives a write its synced files, by partition, and the columns that it adds or types. They
    /// travel with the commit, which is where a fault in them shows.
    pub async fn finish_write(
        &self,
        write: &Write,
        files: BTreeMap<String, Vec<DataFile>>,
        schema: Option<Schema>,
        effects: Option<Effects>,
    ) -> Result<()> {
        let (_turn, added) = (self.turn().await?, AddFiles { effects, ..write.adding(files, schema) });
        let id_is_known = {
            let mut state = self.live()?;
            state.close_replaced_write_dirs(write);
            state.note_later_rows(&added);
            state.unsent.push(added);
            state.id_is_known
        };
        if id_is_known {
            // If this fails, they still travel with the commit.
            let _ = self.send_writes().await;
        }
        Ok(())
    }

    /// The transaction, for other processes that [`join`](super::Opener::join) it only to append.
    pub async fn id_for_guests(&self) -> Result<TxnId> {
        let _turn = self.turn().await?;
        self.send_writes().await?;
        self.opened().await
    }

    /// The finished writes of a guest, which count only if the transaction's own session accepts them.
    pub fn unsent_writes(&self) -> Result<Vec<AddFiles>> {
        let mut writes = std::mem::take(&mut self.live()?.unsent);
        // It has not seen the keys of other guests.
        writes.iter_mut().flat_map(|write| &mut write.effects).for_each(|effects| effects.keys_checked_at = None);
        Ok(writes)
    }

    /// Makes such writes part of it. Their partitions must be among `within`.
    pub async fn accept(&self, table: &str, writes: Vec<AddFiles>, within: Option<Partitions>) -> Result<()> {
        let _turn = self.turn().await?;
        let written: Vec<_> = writes.iter().flat_map(|write| write.files.keys().cloned()).collect();
        let within = within.map_or(Replace::All, Replace::Only);
        self.table_for_write(table).await?.partitioning().replaced(Some(&within), &written)?;
        {
            let mut state = self.live()?;
            state.has_written = true;
            writes.iter().for_each(|added| state.note_later_rows(added));
            state.unsent.extend(writes);
        }
        self.send_writes().await
    }

    pub async fn update_statistics(
        &self,
        table: &str,
        values: StatisticValues,
        expect: Option<Expected>,
    ) -> Result<()> {
        let _turn = self.turn().await?;
        let (table, txn_id) = (table.to_owned(), Some(self.opened().await?));
        self.live()?.has_written = true;
        self.ops().update_statistics(UpdateStatistics { table, values, expect, txn_id, ..Default::default() }).await
    }

    pub async fn update_partition_statistics(
        &self,
        table: &str,
        values: BTreeMap<String, StatisticValues>,
        expect: Option<BTreeMap<String, Expected>>,
    ) -> Result<()> {
        let _turn = self.turn().await?;
        let (table, txn_id) = (table.to_owned(), Some(self.opened().await?));
        self.live()?.has_written = true;
        let request = UpdatePartitionStatistics { table, values, expect, txn_id, ..Default::default() };
        self.ops().update_partition_statistics(request).await
    }

    /// Has the commit take back the custom statistics that were committed with a table's rows after `at`.
    pub async fn restore_statistics(&self, table: &str, at: CommitNumber) -> Result<()> {
        let (table, txn_id) = (table.to_owned(), self.opened().await?);
        self.ops().restore_statistics(RestoreStatistics { table, txn_id, at, ..Default::default() }).await
    }
}
