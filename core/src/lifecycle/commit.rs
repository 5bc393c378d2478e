//! Committing: look for conflicts in every table, then apply to every table.

use std::collections::BTreeMap;
use std::ops::Add;

use super::{abort, adding, altering, close, keys, publish};
use crate::compaction::initiator;
use crate::prelude::*;
use crate::records::{
    Change, CustomUpdate, Effect, OPEN_TXNS, Outcome, Report, RowCounts, Selection, TABLES, TOUCHES, TXN_TABLES, Table,
    TableSchema, Txn, WriteSet, Written,
};
use crate::segments::staging::{self, Staged};
use crate::statistics::custom;
use crate::statistics::foreign::reports;
use crate::txns::write_sets::conflict;
use crate::txns::{history, outcomes, pins, write_ids, write_sets};

pub(crate) fn commit_txn(db: &mut Db, OneTxn { txn_id }: OneTxn) -> Result<()> {
    commit(db, CommitWrites { txn_id, ..Default::default() }).map(drop)
}

pub(crate) fn commit(db: &mut Db, args: CommitWrites) -> Result<Commit> {
    let Some(txn) = OPEN_TXNS.get(db, args.txn_id)? else {
        return match outcomes::get(db, args.txn_id)? {
            Some(Outcome::Committed(commit)) => Ok(commit.into()),
            _ => Err(outcomes::why_not_open(db, args.txn_id)?),
        };
    };
    if txn.compaction.is_some() {
        return Err(Error::invalid(format!("{} runs a compaction, and ends with publish_compaction", txn.id)));
    }
    for write in args.writes {
        if write.txn_id != txn.id {
            return Err(Error::invalid(format!("the commit of {} holds a write of {}", txn.id, write.txn_id)));
        }
        adding::add_files(db, write)?;
    }
    match prepare(db, &txn, &args.read.unwrap_or_default(), &args.keys) {
        Ok(tables) => apply(db, &txn, tables),
        Err(cause) => Err(abort::if_conflict(db, &txn, cause)?),
    }
}

/// All that a transaction commits to one table.
struct TableCommit {
    table: Table,
    written: Written,
    /// What Hive's operations said it wrote, by partition.
    touches: BTreeMap<String, Effect>,
    staged: Staged,
    new_schema: Option<TableSchema>,
    custom: Option<CustomUpdate>,
}

fn prepare(db: &Db, txn: &Txn, read: &ReadSet, checked_keys: &[CheckedKeys]) -> Result<Vec<TableCommit>> {
    let mut tables = Vec::new();
    for ((_, id), written) in TXN_TABLES.under(db, (txn.id,)).to_vec()? {
        let table = TABLES.expect(db, id)?;
        if table.is_dropped {
            return Err(conflict(&table, "", format!("the table {} was dropped", table.name)));
        }
        table.require_known_features()?;
        pins::require_held(db, txn, &table).map_err(|lost| conflict(&table, "", lost.message().to_owned()))?;
        let touches = TOUCHES.under(db, (txn.id, id)).to_vec()?.into_iter();
        let touches: BTreeMap<_, _> =
            touches.filter_map(|((.., partition), touch)| Some((partition, touch.effect()?))).collect();
        let changed =
            touches.iter().filter(|(_, effect)| **effect == Effect::Change).map(|(partition, _)| partition.clone());
        match Selection::Names(changed.collect()) {
            Selection::Names(none) if none.is_empty() => {}
            whole if whole.matches("") => write_sets::check(db, &table, &Selection::All, txn.snapshot, Effect::Change)?,
            some => write_sets::check(db, &table, &some, txn.snapshot, Effect::Change)?,
        }
        let staged = staging::load(db, txn.id, id)?;
        read.check_snapshot(txn, &table)?;
        let has_read = staged.overwrites().next().is_some() && read.covers(db, &table)?;
        for (replaced, locked_at) in staged.overwrites() {
            let since = if has_read { locked_at.min(txn.snapshot) } else { locked_at };
            write_sets::check(db, &table, replaced, since, Effect::Insert)?;
        }
        for read_at in staged.whole_table_reads() {
            write_sets::check(db, &table, &Selection::All, read_at, Effect::Insert)?;
        }
        publish::check_nothing_is_hidden(db, &table, &staged)?;
        publish::check_deletions(db, &table, &staged)?;
        let new_schema = publish::merged_schema(db, &table, &written)?;
        let custom = written.has_custom.then(|| custom::staged(db, txn.id, id)).transpose()?;
        custom.iter().try_for_each(|update| update.check(db, &table))?;
        tables.push(TableCommit { table, written, touches, staged, new_schema, custom });
    }
    // Last, since it only puts the commit off.
    for TableCommit { table, written, staged, .. } in &tables {
        keys::require_checked(db, txn, table, written, staged, checked_keys)?;
    }
    Ok(tables)
}

fn apply(db: &mut Db, txn: &Txn, tables: Vec<TableCommit>) -> Result<Commit> {
    let (wrote, is_any_managed) = (!tables.is_empty(), tables.iter().any(|work| work.table.is_managed()));
    let commit_number = if wrote { db.next_commit() } else { db.counters.commit };
    // Before the write sets are recorded, so that they are not kept for this transaction's sake.
    close(db, txn)?;
    let mut changes = Vec::new();
    for table in tables {
        changes.extend(apply_to_table(db, txn, commit_number, table)?);
    }
    let rows = changes.iter().map(|change| change.rows).fold(0, u64::saturating_add);
    let RowCounts { inserted, updated, deleted } =
        changes.iter().filter_map(|change| change.counts).fold(RowCounts::default(), Add::add);
    let commit = Commit { txn_id: txn.id, commit_number, rows, inserted, updated, deleted };
    // Even if its only write failed, since a time is resolved by the commits around it.
    if is_any_managed || !changes.is_empty() {
        history::record(db, commit_number, Some(txn), changes)?;
    }
    if wrote {
        outcomes::record(db, txn, Outcome::Committed(commit.clone().into()));
    }
    log!(db, DEBUG, "committed {} at commit {commit_number}", txn.id);
    Ok(commit)
}

fn apply_to_table(db: &mut Db, txn: &Txn, commit: CommitNumber, work: TableCommit) -> Result<Option<Change>> {
    let TableCommit { table, written, touches, staged, new_schema, custom } = work;
    TXN_TABLES.remove(db, (txn.id, table.id));
    if !touches.is_empty() {
        TOUCHES.clear(db, (txn.id, table.id))?;
    }
    // Taken in any case, since the name may have become a managed table after they were staged.
    let reports = if written.has_reports { reports::take(db, txn.id, table.id)? } else { BTreeMap::new() };
    let mut write_set = WriteSet { txn: txn.id, write_ids: written.write_ids, effects: touches };
    let mut change = if table.is_managed() {
        altering::apply(db, &table, commit, new_schema.as_ref(), written.definition.as_ref())?;
        publish::publish(db, &table, commit, (staged, written.definition.is_some()), &mut write_set)?
    } else {
        debug_assert!(staged.writes.is_empty() && new_schema.is_none(), "only a managed table is given files");
        apply_to_foreign(db, &table, txn, commit, reports, &mut write_set)?;
        None
    };
    if let Some(update) = custom {
        custom::unstage(db, txn.id, table.id);
        update.apply(db, table.id, txn.holder.author(), commit, change.is_some())?;
        change.get_or_insert_with(|| Change::of_no_rows(table.id, "update_statistics"));
    }
    write_sets::record(db, table.id, commit, &write_set)?;
    Ok(change)
}

fn apply_to_foreign(
    db: &mut Db,
    table: &Table,
    txn: &Txn,
    commit: CommitNumber,
    reports: BTreeMap<String, Report>,
    WriteSet { write_ids, effects, .. }: &mut WriteSet,
) -> Result<()> {
    write_ids::settle(db, table.id, write_ids);
    if effects.is_empty() && !write_ids.is_empty() {
        // It took a write id and never said where it wrote, unless its figures do.
        let places = reports.keys().cloned().chain(reports.is_empty().then(String::new));
        effects.extend(places.map(|partition| (partition, Effect::Insert)));
    } else if write_ids.is_empty() && !effects.is_empty() && !reports.is_empty() {
        // So that a list of write ids can tell the figures before it from those after.
        write_ids.push(write_ids::take_settled(db, table.id)?);
    }
    reports::apply(db, table, txn, commit, effects, write_ids, reports)?;
    effects.keys().try_for_each(|partition| initiator::nominate_foreign(db, table.id, partition, txn.id, commit))
}
