//! A commit's part in a managed table: its writes become segments.

use std::collections::{BTreeMap, BTreeSet};

use super::altering;
use crate::catalog::schemas;
use crate::compaction::initiator;
use crate::prelude::*;
use crate::records::{
    Change, Debris, DirectoryName, Effect, LIVE, PARTITION_FIGURES, RowCounts, Segment, Selection, StagedDeletion,
    Table, TableSchema, WriteSet, Written,
};
use crate::segments::changes::Log;
use crate::segments::staging::Staged;
use crate::segments::{self, deleted};
use crate::statistics::managed;
use crate::txns::write_sets::conflict;
use crate::txns::{debris, write_ids, write_sets};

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

/// Rows are deleted from the files that the edit read. Locks rule out a change to those for the handles.
pub(super) fn check_deletions(db: &Db, table: &Table, staged: &Staged) -> Result<()> {
    let mut by_partition = BTreeMap::<&str, (CommitNumber, BTreeSet<FileId>)>::new();
    for (id, deletion) in &staged.deletions {
        let read_at = staged.writes.get(id).and_then(|write| write.edit.as_ref()).map_or(0, |edit| edit.read_at);
        by_partition.entry(&deletion.partition).or_insert((read_at, BTreeSet::new())).1.insert(deletion.file);
    }
    for (partition, (read_at, mut files)) in by_partition {
        if PARTITION_FIGURES.get(db, (table.id, partition))?.is_some_and(|stored| stored.changed_at <= read_at) {
            continue;
        }
        write_sets::check(db, table, &Selection::one(partition), read_at, Effect::Insert)?;
        let mut present =
            Vec::from_iter(segments::live_in(db, table.id, partition)?.into_iter().map(|live| live.files));
        for (_, name, _) in staged.finished().filter(|(own, ..)| *own == partition) {
            present.push(staged.files(db, partition, name)?);
        }
        for file in present.iter().flatten() {
            files.remove(&file.id);
        }
        if !files.is_empty() {
            let cause = format!("it deleted rows from a file that is no longer in {}", table.describe(partition));
            return Err(conflict(table, partition, cause));
        }
    }
    Ok(())
}

/// The table's schema with the written columns, if that is a change.
pub(super) fn merged_schema(db: &Db, table: &Table, written: &Written) -> Result<Option<TableSchema>> {
    if written.version.is_none() && written.schema.columns.is_empty() {
        return Ok(None);
    }
    let old = schemas::latest(db, table.id)?;
    altering::require_unaltered(db, table, written, &old)?;
    if written.definition.is_none() && written.schema.columns.is_empty() {
        return Ok(None);
    }
    let mut new = written.definition.as_ref().map_or(&old, |staged| &staged.schema).clone();
    new.merge(&written.schema).map_err(|clash| clash.about(&table.name).with("table", table.name.to_string()))?;
    if new == old {
        return Ok(None);
    }
    new.columns.check_width(&old.columns)?;
    new.lineage.grow(&new.columns);
    new.rules = new.rules.checked(&new.columns)?;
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

/// What one write does in one partition.
#[derive(Default)]
struct Step<'a> {
    directory: Option<DirectoryName>,
    deletions: Vec<&'a StagedDeletion>,
}

fn steps(staged: &Staged) -> BTreeMap<(&str, WriteId), Step<'_>> {
    let mut steps = BTreeMap::<_, Step<'_>>::new();
    for (partition, name, _) in staged.finished() {
        steps.entry((partition, name.high)).or_default().directory = Some(name);
    }
    for (id, deletion) in &staged.deletions {
        steps.entry((&deletion.partition, *id)).or_default().deletions.push(deletion);
    }
    steps
}

/// Gives the table's line in the history, if anything was written.
pub(super) fn publish(
    db: &mut Db,
    table: &Table,
    commit: CommitNumber,
    (staged, is_altered): (Staged, bool),
    WriteSet { txn, write_ids, effects }: &mut WriteSet,
) -> Result<Option<Change>> {
    let mut unused = Debris::default();
    staged.abandon_unused(&mut unused);
    write_ids.retain(|id| !unused.write_ids.contains(id));
    write_ids::settle(db, table.id, write_ids);
    debris::record(db, table.id, *txn, unused)?;
    staged.add_effects(effects);
    for partition in effects.keys() {
        initiator::nominate_managed(db, table.id, partition, *txn, commit)?;
    }
    if !staged.writes.values().any(|write| write.is_finished) {
        staged.remove(db);
        return Ok(None);
    }
    let mut figures = managed::Update::begin(db, table, commit)?;
    let (mut counts, mut log) = (RowCounts::default(), Log::default());
    for (id, write) in staged.writes.iter().filter(|(_, write)| write.is_finished) {
        write.changes.iter().for_each(|stated| log.stated(*id, stated));
    }
    for ((partition, id), Step { directory, deletions }) in steps(&staged) {
        let mut own = RowCounts::default();
        let stated = staged.writes.get(&id).and_then(|write| write.changes.as_ref());
        if !directory.is_some_and(|name| name.is_base()) {
            deletions.iter().for_each(|deletion| log.removed(id, deletion));
        }
        if let Some(name) = directory {
            let segment = Segment { name, added: commit, files: staged.files(db, partition, name)? };
            if name.is_base() {
                own.deleted = figures.rows_in(db, partition)?;
                let replaced = segments::live_in(db, table.id, partition)?;
                if stated.is_none() {
                    // Under another schema, the same bytes may be other rows.
                    let pairs_files = staged.is_restore(id) && !is_altered;
                    log.replaced(db, (table.id, partition), (&replaced, &segment), &deletions, pairs_files)?;
                }
                log.has_seen(&replaced);
                replaced.into_iter().try_for_each(|old| segments::retire(db, table.id, partition, old, commit))?;
            } else {
                log.added(partition, &segment, stated);
            }
            segments::add(db, table.id, partition, &segment)?;
            figures.written(db, partition, name, &segment.files)?;
            own.inserted = segment.rows();
        }
        let mut gone = 0;
        for StagedDeletion { file, rows, .. } in deletions {
            gone += deleted::delete(db, table.id, partition, *file, rows, commit)?;
        }
        figures.deleted(db, partition, gone)?;
        if !staged.counts_its_own_rows(id) {
            // A restore brings files back with the deletions that they had.
            counts = counts + RowCounts { inserted: own.inserted.saturating_sub(gone), ..own };
        }
    }
    staged.remove(db);
    figures.finish(db);
    log.save(db, table.id, commit)?;
    let (operation, rows) = staged.summary();
    Ok(Some(Change { table: table.id, operation, rows, counts: staged.edited_rows().map(|edited| edited + counts) }))
}
