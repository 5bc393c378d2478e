//! The records of names that Hive's operations have used, although no table was created under them.

use super::pins;
use crate::catalog::{self, lookup};
use crate::prelude::*;
use crate::records::{Charge, JOBS_BY_TARGET, Kind, Quota, TABLES, Table, TableName, UNREGISTERED};
use crate::rights;

/// The table of each name, with records started for those that have none.
pub(crate) fn intern_all(db: &mut Db, names: &[TableName]) -> Result<Vec<TableId>> {
    // Once and first, since nothing yet keeps these names from being forgotten to make room.
    make_room(db, names.len())?;
    let intern = |name| lookup::any(db, name)?.map_or_else(|| start(db, name), Ok).map(|table| table.id);
    names.iter().map(intern).collect()
}

pub(super) fn make_room(db: &mut Db, names: usize) -> Result<()> {
    db.acting_as.clone().map_or(Ok(()), |user| Quota::Names.make_room(db, &user, names as u64, forget_if_unused))
}

pub(super) fn start(db: &mut Db, name: &TableName) -> Result<Table> {
    let table = Table { is_only_named: true, ..Table::unregistered(db, name) };
    if let Some(user) = db.acting_as.clone() {
        Quota::Names.take(db, &user, table.id.0, Charge::of(1))?;
    }
    UNREGISTERED.put(db, (&name.database.to_string(), &name.name), &table.id);
    table.save(db);
    Ok(table)
}

/// Tells whether it is now gone, or has become a table. One that was written to stays, since write ids are never reused.
pub(crate) fn forget_if_unused(db: &mut Db, id: u64, _: &Charge) -> Result<bool> {
    let id = TableId(id);
    let Some(table) = TABLES.get(db, id)?.filter(|table| table.kind == Kind::Unregistered && !table.is_dropped) else {
        return Ok(true);
    };
    let is_used = !table.is_only_named
        || pins::is_declared(db, id)?
        || rights::has_grants(db, &table)?
        || !JOBS_BY_TARGET.under(db, (id,)).is_empty()?;
    if !is_used {
        UNREGISTERED.remove(db, (&table.name.database.to_string(), &table.name.name));
        catalog::forget(db, &table)?;
    }
    Ok(!is_used)
}
