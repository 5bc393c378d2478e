//! The records of a backup: one consistent state, cut loose from all that was going on.

use super::erasure::Deleted;
use super::{erasure, settings};
use crate::catalog::locations;
use crate::db::{identity, run_to_end, sweeps};
use crate::lifecycle::abort;
use crate::locks;
use crate::prelude::*;
use crate::records::{LOCKS, OPEN_TXNS, TABLES};
use crate::segments::deleted;
use crate::segments::listing::unplain;
use crate::segments::view::TableView;
use crate::statistics::custom;
use crate::tables::{dropping, leftovers};
use crate::txns::{debris, history, outcomes, replies, write_sets};

/// A managed table of a copy, which still needs its data files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopiedTable {
    pub name: String,
    /// Its location in the store that was copied.
    pub source: String,
    /// Whether its files hold deleted rows or dropped columns, which are no part of a backup.
    pub needs_purge: bool,
}

/// Leaves no open transaction, lock or replaced data.
pub(crate) fn cut_loose(db: &mut Db) -> Result<Vec<CopiedTable>> {
    for txn in OPEN_TXNS.all(db).rev().key_list()? {
        abort::abort_because(db, txn, "it was open when this backup was made")?;
    }
    for lock in LOCKS.all(db).rev().key_list()? {
        locks::queue::release(db, lock)?;
    }
    identity::forget(db);
    history::advance_horizon(db, 0)?;
    settings::set_conf(db, SetConf { settings: [("warehouse".to_owned(), "".into())].into(), ..Default::default() })?;
    let mut copied = Vec::new();
    for (_, mut table) in TABLES.all(db).to_vec()? {
        if table.is_dropped {
            dropping::purge(db, &table)?;
        } else if table.is_managed() {
            let needs_purge = unplain(db, &TableView::of(db, table.name.clone(), table.clone(), None)?)?.is_some();
            copied.push(CopiedTable { name: table.name.to_string(), source: table.location.clone(), needs_purge });
            // Or else the copy's cleaner would delete the original's files.
            locations::move_inside(db, &mut table)?;
        }
    }
    forget_the_past(db)?;
    Ok(copied)
}

/// A backup has only the live files, no open transaction and no past.
fn forget_the_past(db: &mut Db) -> Result<()> {
    for (id, table) in TABLES.all(db).to_vec()? {
        custom::prune(db, id, usize::MAX)?;
        deleted::prune(db, id, usize::MAX)?;
        if table.is_managed() {
            erasure::forget_deleted(db, &table, &Deleted { through: db.counters.commit, paths: None })?;
            debris::scrub(db, id, |_, _| Ok(true))?;
        }
        leftovers::refresh(db, &table)?;
    }
    run_to_end(db, write_sets::prune_seen)?;
    run_to_end(db, outcomes::scrub)?;
    run_to_end(db, replies::scrub)?;
    sweeps::rewind(db)
}
