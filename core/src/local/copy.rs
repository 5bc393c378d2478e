//! The records of a backup: a copy of one consistent state, cut loose from all that was going on.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::host::Machine;
use super::storage::FileStorage;
use crate::catalog::{TABLES, alter, locations};
use crate::db::Db;
use crate::error::Result;
use crate::handles::Store;
use crate::locks::{self, LOCKS};
use crate::operations::SetConf;
use crate::storage::Storage;
use crate::txns::{self, OPEN_TXNS};
use crate::{erasure, identity, settings, upgrade};

/// A managed table of a copy, which still needs its data files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopiedTable {
    pub name: String,
    /// Its location in the store that was copied.
    pub source: String,
}

impl Store {
    /// The first half of a backup: makes a store with these records in an empty directory, and
    /// gives the tables whose files must follow. A snapshot that is older must keep those files.
    #[doc(hidden)]
    pub fn copy_records(&self, directory: &Path) -> Result<Vec<CopiedTable>> {
        let (copy, mut tables) = (FileStorage::open(directory, true, true)?, Vec::new());
        self.ops().connection().export(&mut |mut page| {
            copy.write(Duration::ZERO, &mut |_| Ok(page.drain(..).map(|(key, value)| (key, Some(value))).collect()))
        })?;
        let machine = Machine::new(directory, None, None)?;
        upgrade::finish(&copy, &machine)?;
        copy.write(Duration::ZERO, &mut |view| {
            let mut db = Db::new(view, &machine, Arc::default())?;
            tables = cut_loose(&mut db)?;
            Ok(db.into_changes())
        })?;
        // What was just removed must not stay in the file.
        copy.vacuum(Duration::ZERO).map(|()| tables)
    }
}

/// Leaves no open transaction, lock or replaced data.
fn cut_loose(db: &mut Db) -> Result<Vec<CopiedTable>> {
    for txn in OPEN_TXNS.all(db).rev().keys().collect::<Result<Vec<_>>>()? {
        txns::abort::abort_because(db, txn, "it was open when this backup was made")?;
    }
    for lock in LOCKS.all(db).rev().keys().collect::<Result<Vec<_>>>()? {
        locks::queue::release(db, lock)?;
    }
    identity::forget(db);
    txns::history::advance_horizon(db, 0)?;
    settings::set_conf(db, SetConf { settings: [("warehouse".to_owned(), "".into())].into(), ..Default::default() })?;
    let mut copied = Vec::new();
    for (_, mut table) in TABLES.all(db).to_vec()? {
        if table.is_dropped {
            alter::purge(db, &table)?;
        } else if table.is_managed() {
            copied.push(CopiedTable { name: table.name.to_string(), source: table.location.clone() });
            // Or else the copy's cleaner would delete the original's files.
            locations::move_inside(db, &mut table)?;
        }
    }
    erasure::forget_the_past(db)?;
    Ok(copied)
}
