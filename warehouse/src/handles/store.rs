use std::path::Path;

use txnstore_core::operations::CreateTable;
use txnstore_core::{Error, ErrorKind, OpenOptions, Result, TransactionOptions};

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

    /// Makes a table. A managed table's location must be empty.
    pub fn create_table(&self, mut definition: CreateTable) -> Result<Table> {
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
