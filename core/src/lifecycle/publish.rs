//! A commit's part in a managed table: its writes become segments.

use crate::catalog::schemas;
use crate::compaction::initiator;
use crate::prelude::*;
use crate::records::{Change, Debris, LIVE, RowCounts, Segment, Selection, Table, TableSchema, WriteSet};
use crate::segments;
use crate::segments::staging::Staged;
use crate::statistics::managed;
use crate::txns::write_sets::conflict;
use crate::txns::{debris, write_ids};

/// Hive's readers go by write ids, so a write must not sort under a directory that would hide
/// it, nor an overwrite under one that it should hide. Locks rule this out for the handles.
pub(super) fn check_nothing_is_hidden(db: &Db, table: &Table, staged: &Staged) -> Result<()> {
    for (partition, name, _) in staged.finished() {
        let above = LIVE.under(db, (table.id, partition)).from((table.id, partition, name.high)).first()?;
        if let Some((_, above)) =
            above.filter(|(_, above)| name.is_base() || above.name.low.is_none_or(|low| low <= name.high))
        {
            let cause = format!("its write id {} is below {} in {}", name.high, above.name, table.describe(partition));
            return Err(conflict(table, partition, cause));
        }
    }
    Ok(())
}

/// The table's schema with the written columns, if that is a change.
pub(super) fn merged_schema(db: &Db, table: &Table, written: &TableSchema) -> Result<Option<TableSchema>> {
    if written.columns.is_empty() {
        return Ok(None);
    }
    let old = schemas::latest(db, table.id)?;
    let mut new = old.clone();
    new.merge(written).map_err(|clash| clash.about(&table.name).with("table", table.name.to_string()))?;
    if new == old {
        return Ok(None);
    }
    new.columns.check_width(&old.columns)?;
    let partitioning = new.partitioning(table);
    if partitioning.keys() != old.partitioning(table).keys() {
        // Files that were added with no schema may have named partitions before the keys had types.
        for entry in segments::partitions(db, table.id, &Selection::All) {
            let (name, _) = entry?;
            if partitioning.resolve(&Partition::from(name.as_str())).ok().as_ref() != Some(&name) {
                return Err(conflict(
                    table,
                    &name,
                    format!("{} does not fit the types written for its keys", table.describe(&name)),
                ));
            }
        }
    }
    Ok(Some(new))
}

/// Gives the table's line in the history, if anything was written.
pub(super) fn publish(
    db: &mut Db,
    table: &Table,
    commit: CommitNumber,
    staged: Staged,
    new_schema: Option<TableSchema>,
    WriteSet { txn, write_ids, effects }: &mut WriteSet,
) -> Result<Option<Change>> {
    let mut unused = Debris::default();
    staged.abandon_unused(&mut unused);
    write_ids.retain(|id| !unused.write_ids.contains(id));
    write_ids::settle(db, table.id, write_ids);
    debris::record(db, table.id, *txn, unused)?;
    if let Some(schema) = new_schema {
        schemas::save(db, table.id, commit, &schema);
    }
    staged.add_effects(effects);
    for partition in effects.keys() {
        initiator::nominate_managed(db, table.id, partition, *txn, commit)?;
    }
    if !staged.writes.values().any(|write| write.is_finished) {
        staged.remove(db);
        return Ok(None);
    }
    let mut figures = managed::Update::begin(db, table, commit)?;
    let mut counts = RowCounts::default();
    for (partition, name, _) in staged.finished() {
        let mut deleted = 0;
        if name.is_base() {
            for replaced in segments::live_in(db, table.id, partition)? {
                deleted = replaced.rows().saturating_add(deleted);
                segments::retire(db, table.id, partition, replaced, commit)?;
            }
        }
        let segment = Segment { name, added: commit, files: staged.files(db, partition, name)? };
        segments::add(db, table.id, partition, &segment)?;
        figures.written(db, partition, name, &segment.files)?;
        if !staged.counts_its_own_rows(name.high) {
            counts = counts + RowCounts { inserted: segment.rows(), updated: 0, deleted };
        }
    }
    staged.remove(db);
    figures.finish(db);
    let (operation, rows) = staged.summary();
    Ok(Some(Change { table: table.id, operation, rows, counts: staged.edited_rows().map(|edited| edited + counts) }))
}
