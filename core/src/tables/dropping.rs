//! Dropping a table, and forgetting it once no snapshot can see it.

use super::leftovers;
use crate::catalog::{self, locations, lookup};
use crate::compaction::{self, cleanup};
use crate::db::{Budget, sweeps};
use crate::lifecycle::{abort, locking};
use crate::prelude::*;
use crate::records::{DROPPED, Dropped, KINDS, LIVE, OfTable, PASTS, Past, RETIRED, Retired, Table, TableName, Tag};
use crate::segments;
use crate::txns::{debris, history, past, tags, write_ids};

pub(crate) fn drop_table(db: &mut Db, args: DropTable) -> Result<()> {
    let name = TableName::parse(&args.table)?;
    let table = lookup::require(db, &name)?;
    locking::use_exclusively(db, &name, args.lock_id)?;
    remove(db, table)
}

/// Whoever holds a lock on the table.
pub(crate) fn remove(db: &mut Db, table: Table) -> Result<()> {
    let commit = history::record_catalog_change(db, table.id, "drop")?;
    catalog::unbind(db, &table.name, commit)?;
    log!(db, INFO, "dropped the table {}", table.name);
    mark_dropped(db, table, commit)
}

pub(super) fn mark_dropped(db: &mut Db, mut table: Table, commit: CommitNumber) -> Result<()> {
    debug_assert!(!table.is_dropped, "a dropped table has no name to be dropped by");
    if !table.deletes_files_when_dropped() {
        locations::release(db, &table)?;
        debris::forget_table(db, table.id)?;
    }
    write_ids::bequeath(db, &table)?;
    end_compactions(db, table.id)?;
    DROPPED.put(db, table.id, &Dropped { commit, time_ms: db.now });
    table.is_dropped = true;
    table.save(db);
    leftovers::refresh(db, &table)
}

fn end_compactions(db: &mut Db, table: TableId) -> Result<()> {
    for job in compaction::in_line(db, CompactionState::Working, true).collect::<Result<Vec<_>>>()? {
        if let Some(txn) = job.claim.and_then(|claim| claim.txn).filter(|_| job.table == table) {
            abort::abort_because(db, txn, "the table that it was compacting was dropped")?;
        }
    }
    if !cleanup::forget_within(db, table, &Budget::new(db))? {
        compaction::request_review(db);
    }
    Ok(())
}

/// For a dropped table that only tags can see: leaves the cleaner the live segments that none of them does.
pub(crate) fn strip(db: &mut Db, table: TableId, dropped: &Dropped) -> Result<()> {
    let past = past::get(db, table)?;
    if past.is_stripped {
        return Ok(());
    }
    for (_, partition, id) in LIVE.under(db, (table,)).key_list()? {
        let segment = LIVE.expect(db, (table, &partition, id))?;
        if !segment.files.is_empty() && !tags::need(db, table, &segment, dropped.commit)? {
            segments::retire(db, table, &partition, segment.clone(), dropped.commit)?;
            RETIRED.put(
                db,
                (table, dropped.commit, &partition, id),
                &Retired { time_ms: dropped.time_ms, segment, changed_at: 0 },
            );
        }
    }
    PASTS.put(db, table, &Past { is_stripped: true, judged: past.judged.min(dropped.commit - 1), ..past });
    Ok(())
}

/// Removes an unreachable table's records that grow with its partitions or commits, so that [`purge`]
/// has little left to do. False if the budget ran out first.
pub(crate) fn shrink(db: &mut Db, table: &Table, budget: &Budget) -> Result<bool> {
    let can_go = |kind: &&Tag| match kind.of_table {
        Some(OfTable::Many) => true,
        Some(OfTable::Files) => !table.deletes_files_when_dropped(),
        Some(OfTable::Few) | None => false,
    };
    for kind in KINDS.iter().filter(can_go) {
        if !kind.clear_table(db, table.id, budget)? {
            return Ok(false);
        }
    }
    cleanup::forget_within(db, table.id, budget)
}

/// Removes every record of a dropped table that nobody can see any more.
pub(crate) fn purge(db: &mut Db, table: &Table) -> Result<()> {
    cleanup::forget_within(db, table.id, &Budget::UNLIMITED)?;
    debris::forget_table(db, table.id)?;
    if !table.partition_keys.is_empty() {
        sweeps::request_scrub(db);
    }
    catalog::forget(db, table)
}
