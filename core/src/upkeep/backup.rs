//! The records of a backup: one consistent state, cut loose from all that was going on.

use std::collections::BTreeSet;

use super::erasure::Deleted;
use super::{erasure, settings};
use crate::catalog::locations;
use crate::db::{identity, run_to_end, sweeps};
use crate::lifecycle::abort;
use crate::locks;
use crate::prelude::*;
use crate::records::{DROPPED, LOCKS, OPEN_TXNS, RETIRED, Retired, Selection, TABLES, Table};
use crate::segments::listing;
use crate::segments::view::{TableView, Wanted};
use crate::tables::{dropping, leftovers};
use crate::txns::{debris, history, outcomes, past, replies, tags, write_sets};

/// A managed table of a copy, which still needs its data files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopiedTable {
    /// Its live files and those that tags need, with no figures.
    pub listing: FileListing,
    /// Its location in the store that was copied.
    pub source: String,
    /// Whether its files hold deleted rows or dropped columns, which are no part of a backup.
    pub needs_purge: bool,
}

/// Leaves no open transaction or lock, and only the replaced data that tags need.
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
    for (id, mut table) in TABLES.all(db).to_vec()? {
        past::advance_horizon(db, id, Some(0))?;
        if table.is_dropped && (!table.is_managed() || table.is_unreachable(db)?) {
            dropping::purge(db, &table)?;
            continue;
        }
        let source = table.location.clone();
        if table.is_managed() {
            // Or else the copy's cleaner would delete the original's files.
            locations::move_inside(db, &mut table)?;
        }
        forget_the_past(db, &table)?;
        if table.is_managed() {
            copied.push(files_to_copy(db, table, source)?);
        }
    }
    run_to_end(db, write_sets::prune_seen)?;
    run_to_end(db, outcomes::scrub)?;
    run_to_end(db, replies::scrub)?;
    sweeps::rewind(db).map(|()| copied)
}

fn forget_the_past(db: &mut Db, table: &Table) -> Result<()> {
    let oldest = past::release(db, table.id)?;
    if let Some(dropped) = DROPPED.get(db, table.id)?.filter(|dropped| dropped.commit <= oldest) {
        dropping::strip(db, table.id, &dropped)?;
    }
    leftovers::prune_past_records(db, table.id, oldest, usize::MAX)?;
    if table.is_managed() {
        erasure::forget_deleted(db, table, &Deleted { through: db.counters.commit, paths: None })?;
        debris::scrub(db, table.id, |_, _| Ok(true))?;
    }
    leftovers::refresh(db, table)
}

fn files_to_copy(db: &Db, table: Table, source: String) -> Result<CopiedTable> {
    let (id, view) = (table.id, TableView::of(db, table.name.clone(), table, None)?);
    let (schema, mut live) = (view.schema()?, Vec::new());
    view.for_each_segment(&schema, &Selection::All, Wanted::None, |seen| live.push(seen))?;
    let latest = db.counters.commit;
    let is_tagged = tags::last_before(db, id, latest)?.is_some() || past::unbroken_from(db, id)? < latest;
    // A file that has lost every row is of use only to a tag.
    let mut directories = match is_tagged {
        true => live.into_iter().map(|seen| seen.directory).collect(),
        false => listing::in_order(live, Wanted::None),
    };
    for entry in RETIRED.under(db, (id,)).with_figures_of(Some(&BTreeSet::new())).iter() {
        let ((_, _, partition, _), Retired { segment, .. }) = entry?;
        directories.push(Directory {
            path: segment.name.path(&partition),
            partition,
            files: convert_all(segment.files),
        });
    }
    let needs_purge = !view.table.is_dropped && listing::unplain(db, &view)?.is_some();
    let listing = FileListing { table: view.table.info(db, &view.name, schema), directories };
    Ok(CopiedTable { listing, source, needs_purge })
}
