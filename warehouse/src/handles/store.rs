use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use txnstore_core::location::Location;
use txnstore_core::operations::{AddFiles, AsOf, Authorize, CreateTable, OneTable, Privilege};
use txnstore_core::sessions::{Elsewhere, When};
use txnstore_core::{Client, Error, Result, TransactionOptions, TxnId};

use super::{Snapshot, Table, Transaction, WriteOptions, extends};
use crate::files::{Files, Home, Part, Volume, machine};
use crate::guard::Guard;
use crate::upkeep::check::CheckOptions;
use crate::upkeep::claim::{Claim, claim};
use crate::upkeep::{self, Backup, MaintainOptions, Maintenance, Reporter};
use crate::{Data, adopt};

/// An open store. Clones share it, across threads too, and it survives `fork`.
#[derive(Clone)]
pub struct Store(pub(super) txnstore_core::Store, pub(super) Files);

extends!(Store, 0: txnstore_core::Store);

impl Store {
    /// For a host that brings its own connection and disk.
    #[doc(hidden)]
    pub fn on_disk(store: txnstore_core::Store, disk: Arc<dyn Volume>) -> Self {
        Self::guarded(store, Files::on(disk))
    }

    /// For a browser, whose files no other store can reach and whose page passes no guard.
    #[doc(hidden)]
    pub fn unguarded(store: txnstore_core::Store, disk: Arc<dyn Volume>) -> Self {
        Self(store, Files::on(disk))
    }

    /// A handle for a transaction or a snapshot that is kept elsewhere.
    #[doc(hidden)]
    pub fn borrow(&self, session: Arc<dyn Elsewhere>) -> Transaction {
        Transaction::new(self.0.borrow(session), self)
    }

    /// As [`Self::table`], for a name that it has given.
    #[doc(hidden)]
    pub fn table_named(&self, name: String) -> Table {
        Table::new(self.0.table_named(name), self)
    }

    pub(super) fn guarded(store: txnstore_core::Store, files: Files) -> Self {
        Self(Guard::new(store, &files).into_store(), files)
    }

    /// The same store, with only this user's rights. A store that is itself limited needs `admin` for it.
    pub fn acting_as(&self, user: &str) -> Result<Self> {
        Ok(Self(self.0.acting_as(user)?, self.1.acting_as(user)))
    }

    /// The same store, for a server's client: what it opens carries its labels, and does not end
    /// with this process.
    #[doc(hidden)]
    pub fn for_client(&self, client: Client) -> Self {
        Self(self.0.for_client(client), self.1.clone())
    }

    /// The same store, whose calls fail once this token is revoked.
    #[doc(hidden)]
    pub fn while_valid(&self, token: &str) -> Self {
        Self(self.0.while_valid(token), self.1.clone())
    }

    /// The same store, which refuses every write. Closing it closes this one.
    #[doc(hidden)]
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self(self.0.read_only(), self.1.read_only())
    }

    pub(crate) fn files(&self) -> &Files {
        &self.1
    }

    pub(crate) fn home(&self, location: &str) -> Result<Home> {
        Home::new(&self.1, self, location)
    }

    /// Makes a table. A managed table's location must be empty, unless it adopts what is there.
    pub fn create_table(&self, mut definition: CreateTable) -> Result<Table> {
        self.look_at_location(&mut definition)?;
        Ok(Table::new(self.0.create_table(definition)?, self))
    }

    /// As [`Self::create_table`], where a relative location starts at the working directory, unless it is a server's.
    #[doc(hidden)]
    pub fn create_table_from_here(&self, mut definition: CreateTable) -> Result<Table> {
        if let Some(location) = &mut definition.location
            && !(location.is_empty() || Location::of(location).is_url() || self.1.is_servers(location))
        {
            *location = machine::full_path(location)?;
        }
        self.create_table(definition)
    }

    /// Whether such a table's files would be on a disk, and not in a bucket.
    #[doc(hidden)]
    pub fn is_on_disk(&self, definition: &CreateTable) -> Result<bool> {
        let default = || self.ops().default_location(OneTable { table: definition.table.clone() });
        Ok(!Location::of(&definition.location.clone().map_or_else(default, Ok)?).is_url())
    }

    /// The part of [`Self::create_table`] that needs files. A server does it for those on its own disk.
    #[doc(hidden)]
    pub fn look_at_location(&self, definition: &mut CreateTable) -> Result<()> {
        let Some(location) = definition.location.clone() else {
            let default = self.ops().default_location(OneTable { table: definition.table.clone() })?;
            // Making a foreign table in a bucket takes no credentials.
            let is_ours =
                !self.1.is_servers(&default) && (definition.managed != Some(false) || !Location::of(&default).is_url());
            definition.default_location_is_taken |= is_ours && self.home(&default)?.holds_anything()?;
            return Ok(());
        };
        // Before any look, which would tell a stranger what is there.
        self.ops().authorize(Authorize { privilege: Privilege::Admin, ..Default::default() })?;
        if definition.managed == Some(false) || definition.adopted.is_some() || self.1.is_servers(&location) {
            return Ok(());
        }
        if definition.adopt {
            // This makes no table, and meets every other refusal before a file is read.
            return match self.ops().create_table(CreateTable { schema: None, ..definition.clone() }) {
                Err(error) if error.is(txnstore_core::Reason::NeedsFiles) => {
                    adopt::inspect(&self.home(&location)?, definition)
                }
                // It was adopted before, and the schema that was given may be only that of the keys.
                probed => probed.map(|_| definition.schema = None),
            };
        }
        let home = self.home(&txnstore_core::location::checked_url(&location)?)?;
        let why = if home.holds_anything()? {
            "is not empty; adopt takes over the Parquet files in it".to_owned()
        } else if let Some(above) = home.marked_above() {
            format!("would be a partition of {above}, which is a table of another store")
        } else {
            return Ok(());
        };
        // What is there may be another table's, or that of this one, just made by another process.
        match self.ops().create_table(CreateTable { adopt: true, ..definition.clone() }) {
            Err(error) if error.is(txnstore_core::Reason::NeedsFiles) => {
                Err(Error::invalid(format!("the location {location} {why}")).with("location", location))
            }
            probed => probed.map(drop),
        }
    }

    /// The table of this name.
    pub fn table(&self, name: &str) -> Result<Table> {
        Ok(Table::new(self.0.table(name)?, self))
    }

    /// A transaction, which opens at its first use, or at once if it asks for a lock.
    pub fn transaction(&self, options: TransactionOptions) -> Result<Transaction> {
        Ok(Transaction::new(self.0.transaction(options)?, self))
    }

    /// A snapshot of the present, of these tables or of all. It takes no lock.
    pub fn read(&self, tables: Option<Vec<String>>) -> Result<Snapshot> {
        Ok(Snapshot(self.0.read(tables)?, self.clone()))
    }

    /// A snapshot of the past, with the names, schemas and statistics of that moment. One that is
    /// older than the retention is `not_found`.
    pub fn read_as_of(&self, tables: Option<Vec<String>>, as_of: AsOf) -> Result<Snapshot> {
        Ok(Snapshot(self.0.read_as_of(tables, as_of)?, self.clone()))
    }

    /// A snapshot at a tag, of these tables or of all the tag's.
    pub fn read_tag(&self, tables: Option<Vec<String>>, tag: &str) -> Result<Snapshot> {
        self.read_when(tables, When { tag: Some(tag.to_owned()), ..Default::default() })
    }

    #[doc(hidden)]
    pub fn read_when(&self, tables: Option<Vec<String>>, when: When) -> Result<Snapshot> {
        Ok(Snapshot(self.0.read_when(tables, when)?, self.clone()))
    }

    /// Some bytes of a data file, by the path or URL that a snapshot gave, wherever it is kept.
    #[doc(hidden)]
    pub fn read_file(&self, path: &str, range: std::ops::Range<u64>) -> Result<Bytes> {
        if range.is_empty() { Ok(Bytes::new()) } else { Ok(self.1.open(path)?.read(Part::Range(range))?.1) }
    }

    /// Appends rows for a transaction that another process opened, and gives what that one needs to
    /// count them. If it is never told, they are cleaned away.
    #[doc(hidden)]
    pub fn append_share(
        &self,
        txn_id: TxnId,
        table: &str,
        data: Data<'_>,
        options: WriteOptions,
    ) -> Result<Vec<AddFiles>> {
        let guest = self.0.join(txn_id)?;
        Transaction::new(guest.clone(), self).append(table, data, options)?;
        guest.unsent_writes()
    }

    /// Copies the store, while it is in use, into a new or empty directory of this machine. The
    /// copy holds every managed table's live files and what tags keep, and no open transaction, lock or other past.
    pub fn backup(&self, directory: impl AsRef<Path>, progress: Option<Reporter<'_>>) -> Result<Backup> {
        upkeep::backup::backup(self, directory.as_ref(), progress)
    }

    /// One round of time-outs, compaction by Hive's thresholds, cleaning and pruning. Any number
    /// of processes may run it at once.
    pub fn maintain(&self, options: MaintainOptions<'_>) -> Result<Maintenance> {
        upkeep::maintain(self, options)
    }

    /// Takes over the locations that this store can only read, because it may be a copy of their owner
    /// or because its records are older than their files. Their former owner can then only read them.
    pub fn claim(&self) -> Result<Claim> {
        claim(self)
    }

    /// What is wrong with the records or the live data files; nothing if the store is sound.
    pub fn check(&self) -> Result<Vec<String>> {
        self.check_with(CheckOptions::default())
    }

    /// As [`Self::check`], with options.
    pub fn check_with(&self, options: CheckOptions) -> Result<Vec<String>> {
        upkeep::check::check(self, options)
    }
}
