use std::path::Path;

use txnstore_core::operations::{Authorize, CreateTable, Privilege};
use txnstore_core::{Client, Error, ErrorKind, OpenOptions, Result, TransactionOptions};

use super::{Snapshot, Table, Transaction, extends};
use crate::disk;
use crate::upkeep::{self, MaintainOptions, Maintenance};

/// An open store. Clones share it, across threads too, and it survives `fork`.
#[derive(Clone)]
pub struct Store(txnstore_core::Store);

extends!(Store, 0: txnstore_core::Store);

impl Store {
    /// Opens the store in a directory, or with `":memory:"` one that keeps nothing.
    pub fn open(target: impl AsRef<Path>, options: OpenOptions) -> Result<Self> {
        txnstore_core::Store::open(target, options).map(Self)
    }

    /// The same store, with only this user's rights. A store that is itself limited needs `admin` for it.
    pub fn acting_as(&self, user: &str) -> Result<Self> {
        self.0.acting_as(user).map(Self)
    }

    /// The same store, for a server's client: what it opens carries its labels, and does not end
    /// with this process.
    pub fn for_client(&self, client: Client) -> Self {
        Self(self.0.for_client(client))
    }

    /// Makes a table. A managed table's location must be empty.
    pub fn create_table(&self, mut definition: CreateTable) -> Result<Table> {
        if definition.location.is_some() {
            // Before the look at the disk, which would tell a stranger what is there.
            self.ops().authorize(Authorize { privilege: Privilege::Admin, ..Default::default() })?;
        }
        match &definition.location {
            None => {
                definition.default_location_is_taken =
                    disk::holds_anything(Path::new(&self.default_location(&definition.table)?))
            }
            Some(location)
                if definition.managed != Some(false) && disk::holds_anything(Path::new(&self.resolve(location))) =>
            {
                // The files may be the table's own, if it exists.
                self.table(&definition.table).map_err(|error| match error.kind() {
                    ErrorKind::NotFound => {
                        Error::invalid(format!("the location {location} is not empty")).with("location", location)
                    }
                    _ => error,
                })?;
            }
            Some(_) => {}
        }
        self.0.create_table(definition).map(Table)
    }

    /// The table of this name.
    pub fn table(&self, name: &str) -> Result<Table> {
        self.0.table(name).map(Table)
    }

    /// A transaction, which opens at its first use, or at once if it asks for a lock.
    pub fn transaction(&self, options: TransactionOptions) -> Result<Transaction> {
        self.0.transaction(options).map(Transaction::new)
    }

    /// A snapshot of the present, of these tables or of all. It takes no lock.
    pub fn read(&self, tables: Option<Vec<String>>) -> Result<Snapshot> {
        self.0.read(tables).map(Snapshot)
    }

    /// One round of time-outs, compaction by Hive's thresholds, cleaning and pruning. Any number
    /// of processes may run it at once.
    pub fn maintain(&self, options: MaintainOptions<'_>) -> Result<Maintenance> {
        upkeep::maintain(self, options)
    }

    /// What is wrong with the records or the live data files; nothing if the store is sound.
    pub fn check(&self) -> Result<Vec<String>> {
        upkeep::check::check(self)
    }
}
