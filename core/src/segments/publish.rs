//! A commit's part in a managed table: its writes become segments.

use super::staging::Staged;
use super::{LIVE, Segment};
use crate::catalog::Table;
use crate::catalog::partitioning::Partition;
use crate::catalog::schemas::{self, TableSchema};
use crate::catalog::selection::Selection;
use crate::db::Db;
use crate::error::Result;
use crate::ids::CommitNumber;
use crate::statistics::managed;
use crate::txns::history::Change;
use crate::txns::write_sets::conflict;

/// Hive's readers go by write ids, so a write must not sort under a directory that would hide
/// it, nor an overwrite under one that it should hide. Locks rule this out for the handles.
pub(crate) fn check_nothing_is_hidden(db: &Db, table: &Table, staged: &Staged) -> Result<()> {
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
pub(crate) fn merged_schema(db: &Db, table: &Table, written: &TableSchema) -> Result<Option<TableSchema>> {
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
        for entry in managed::partitions(db, table.id, &Selection::All) {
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
pub(crate) fn publish(db: &mut Db, table: &Table, commit: CommitNumber, staged: Staged) -> Result<Option<Change>> {
    if !staged.writes.values().any(|write| write.is_finished) {
        staged.remove(db);
        return Ok(None);
    }
    let mut figures = managed::Update::begin(db, table, commit)?;
    for (partition, name, _) in staged.finished() {
        if name.is_base() {
            for replaced in super::live_in(db, table.id, partition)? {
                super::retire(db, table.id, partition, replaced, commit)?;
            }
        }
        let segment = Segment { name, added: commit, files: staged.files(db, partition, name)? };
        super::add(db, table.id, partition, &segment)?;
        figures.written(db, partition, name, &segment.files)?;
    }
    staged.remove(db);
    figures.finish(db);
    let (operation, rows) = staged.summary();
    Ok(Some(Change { table: table.id, operation, rows }))
}
