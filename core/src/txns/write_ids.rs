//! Write ids, counted per table, which name the directories that a write makes.

use std::collections::BTreeMap;

use super::touches::edit_written;
use super::{optional, resolve, write_sets};
use crate::prelude::*;
use crate::records::{LAST_WRITE_IDS, Table, TableName, Txn, UNSETTLED, Unsettled, VACATED_LOCATIONS};

pub(crate) fn last(db: &Db, table: TableId) -> Result<WriteId> {
    Ok(LAST_WRITE_IDS.get(db, table)?.unwrap_or_default())
}

/// A new id that reads as committed.
pub(crate) fn take_settled(db: &mut Db, table: TableId) -> Result<WriteId> {
    let id = last(db, table)? + 1;
    LAST_WRITE_IDS.put(db, table, &id);
    Ok(id)
}

pub(crate) fn skip_to(db: &mut Db, table: TableId, id: WriteId) -> Result<()> {
    debug_assert!(id >= last(db, table)?, "a write id is never given twice");
    LAST_WRITE_IDS.put(db, table, &id);
    Ok(())
}

/// Where the directories of a write id may be.
#[derive(PartialEq)]
pub(crate) enum Reach {
    NamedPartitions,
    AnyPartition,
}

pub(crate) fn take_next(db: &mut Db, txn: TxnId, table: TableId, reach: Reach) -> Result<WriteId> {
    let is_anywhere = reach == Reach::AnyPartition;
    let id = take_settled(db, table)?;
    UNSETTLED.put(db, (table, id), &Unsettled { txn, is_aborted: false, is_anywhere });
    edit_written(db, txn, table, |written| {
        written.write_ids.push(id);
        written.allocated = is_anywhere.then_some(id).or(written.allocated);
    })?;
    Ok(id)
}

pub(crate) fn mark_aborted(db: &mut Db, table: TableId, txn: TxnId, ids: &[WriteId]) {
    ids.iter().for_each(|id| UNSETTLED.put(db, (table, *id), &Unsettled { txn, is_aborted: true, is_anywhere: false }));
}

pub(crate) fn settle(db: &mut Db, table: TableId, ids: &[WriteId]) {
    ids.iter().for_each(|id| UNSETTLED.remove(db, (table, *id)));
}

/// For a table that is dropped. A cleaner or a writer of it that has stalled may yet delete its
/// directories by name, so the next table in its place must never use those names.
pub(crate) fn bequeath(db: &mut Db, table: &Table) -> Result<()> {
    let last = last(db, table.id)?;
    if table.is_managed() && last > 0 {
        VACATED_LOCATIONS.put(db, &table.location, &last);
    }
    Ok(())
}

pub(crate) fn inherit(db: &mut Db, table: &Table) -> Result<()> {
    if let Some(used) = VACATED_LOCATIONS.take(db, &table.location)? {
        LAST_WRITE_IDS.put(db, table.id, &used.max(last(db, table.id)?));
    }
    Ok(())
}

pub(crate) fn get_valid_write_ids(db: &Db, args: TableInTxn) -> Result<WriteIdList> {
    let (name, reader) = (TableName::parse(&args.table)?, optional(db, args.txn_id)?);
    reader.iter().try_for_each(Txn::require_present)?;
    match resolve::target(db, &name, reader.as_ref())? {
        Some(table) => seen_by(db, table.id, &name, reader.as_ref()),
        None => Ok(WriteIdList::new(&name.to_string(), 0, Vec::new(), Vec::new())),
    }
}

fn seen_by(db: &Db, table: TableId, name: &TableName, reader: Option<&Txn>) -> Result<WriteIdList> {
    let mut unseen = BTreeMap::new();
    for entry in UNSETTLED.under(db, (table,)).iter() {
        let ((_, id), writer) = entry?;
        if writer.is_aborted || reader.is_none_or(|reader| reader.id != writer.txn) {
            unseen.insert(id, (writer.txn, writer.is_aborted));
        }
    }
    let mut high_water_mark = last(db, table)?;
    if let Some(reader) = reader {
        for later in write_sets::since(db, table, reader.snapshot) {
            let later = later?;
            unseen.extend(later.write_ids.iter().map(|id| (*id, (later.txn, false))));
        }
        // As in Hive, younger transactions do not lengthen a reader's list.
        while unseen.get(&high_water_mark).is_some_and(|(writer, _)| *writer > reader.id) {
            unseen.remove(&high_water_mark);
            high_water_mark -= 1;
        }
    }
    let ids =
        |aborted| unseen.iter().filter(|(_, (_, is_aborted))| *is_aborted == aborted).map(|(id, _)| *id).collect();
    Ok(WriteIdList::new(&name.to_string(), high_water_mark, ids(false), ids(true)))
}
