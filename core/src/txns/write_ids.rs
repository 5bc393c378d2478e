//! Write ids, counted per table, which name the directories that a write makes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::api::{AllocateWriteId, WriteIdList};
use super::debris::{self, Debris};
use super::touches::{TXN_TABLES, edit_written};
use super::{Txn, optional, require_open, write_sets};
use crate::catalog::api::TableInTxn;
use crate::catalog::names::TableName;
use crate::catalog::{Table, lookup};
use crate::db::{Db, Shelf, Tag, log};
use crate::error::Result;
use crate::ids::{TableId, TxnId, WriteId};
use crate::segments::staging;

const LAST: Shelf<TableId, WriteId> = Shelf::new(Tag::LastWriteIds);

/// The last id that a dropped table used in each location.
const VACATED: Shelf<String, WriteId> = Shelf::new(Tag::VacatedLocations);

/// The ids that are open, or aborted and not yet cleaned. Every other one reads as committed.
pub(crate) const UNSETTLED: Shelf<(TableId, WriteId), Unsettled> = Shelf::new(Tag::UnsettledWriteIds);

#[derive(Serialize, Deserialize)]
pub(crate) struct Unsettled {
    pub txn: TxnId,
    pub is_aborted: bool,
    /// Whether it was taken without naming its partitions.
    pub is_anywhere: bool,
}

pub(crate) fn last(db: &Db, table: TableId) -> Result<WriteId> {
    Ok(LAST.get(db, table)?.unwrap_or_default())
}

/// A new id that reads as committed.
pub(super) fn take_settled(db: &mut Db, table: TableId) -> Result<WriteId> {
    let id = last(db, table)? + 1;
    LAST.put(db, table, &id);
    Ok(id)
}

pub(crate) fn skip_to(db: &mut Db, table: TableId, last: WriteId) {
    LAST.put(db, table, &last);
}

pub(crate) fn take_next(db: &mut Db, txn: TxnId, table: TableId, is_anywhere: bool) -> Result<WriteId> {
    let id = take_settled(db, table)?;
    UNSETTLED.put(db, (table, id), &Unsettled { txn, is_aborted: false, is_anywhere });
    edit_written(db, txn, table, |written| {
        written.write_ids.push(id);
        written.allocated = is_anywhere.then_some(id).or(written.allocated);
    })?;
    Ok(id)
}

pub(super) fn mark_aborted(db: &mut Db, table: TableId, txn: TxnId, ids: &[WriteId]) {
    ids.iter().for_each(|id| UNSETTLED.put(db, (table, *id), &Unsettled { txn, is_aborted: true, is_anywhere: false }));
}

pub(super) fn settle(db: &mut Db, table: TableId, ids: &[WriteId]) {
    ids.iter().for_each(|id| UNSETTLED.remove(db, (table, *id)));
}

/// For a table that is dropped. A cleaner or a writer of it that has stalled may yet delete its
/// directories by name, so the next table in its place must never use those names.
pub(crate) fn bequeath(db: &mut Db, table: &Table) -> Result<()> {
    let last = last(db, table.id)?;
    if table.is_managed() && last > 0 {
        VACATED.put(db, &table.location, &last);
    }
    Ok(())
}

pub(crate) fn inherit(db: &mut Db, table: &Table) -> Result<()> {
    if let Some(used) = VACATED.take(db, &table.location)? {
        LAST.put(db, table.id, &used.max(last(db, table.id)?));
    }
    Ok(())
}

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    LAST.remove(db, table);
    UNSETTLED.clear(db, (table,))
}

pub(crate) fn allocate_write_id(db: &mut Db, args: AllocateWriteId) -> Result<WriteId> {
    let (name, txn) = (TableName::parse(&args.table)?, require_open(db, args.txn_id)?);
    let table = lookup::intern(db, &name, Some(&txn))?.id;
    match TXN_TABLES.get(db, (txn.id, table))?.and_then(|written| written.allocated) {
        Some(id) if !args.reallocate => return Ok(id),
        Some(old) => {
            edit_written(db, txn.id, table, |written| written.write_ids.retain(|id| *id != old))?;
            let directories = staging::discard(db, txn.id, table, old)?;
            debris::record(
                db,
                table,
                txn.id,
                Debris { write_ids: vec![old], unlisted: vec![old], directories, ..Debris::default() },
            )?;
        }
        None => {}
    }
    let id = take_next(db, txn.id, table, true)?;
    log!(db, DEBUG, "{} has write id {id} of {name}", txn.id);
    Ok(id)
}

pub(crate) fn get_valid_write_ids(db: &Db, args: TableInTxn) -> Result<WriteIdList> {
    let (name, reader) = (TableName::parse(&args.table)?, optional(db, args.txn_id)?);
    reader.iter().try_for_each(Txn::require_present)?;
    match lookup::target(db, &name, reader.as_ref())? {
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
