//! From a name to a table, as a transaction sees it.

use super::{optional, pins, uncreated};
use crate::catalog::{lookup, schemas};
use crate::prelude::*;
use crate::records::{Kind, Object, SCHEMAS, TABLES, TXN_TABLES, Table, TableName, TableSchema, Txn};

/// What a write to this name goes to, which may be a name that was never created.
pub(crate) fn target(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Option<Table>> {
    let table = even_if_lost(db, name, txn)?;
    if let (Some(table), Some(txn)) = (&table, txn) {
        pins::require_held(db, txn, table)?;
    }
    Ok(table)
}

/// As [`target`], even if the transaction's snapshot no longer holds it.
pub(crate) fn even_if_lost(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Option<Table>> {
    let id = lookup::id_from(db, name, txn.map_or(db.counters.commit, |txn| txn.snapshot))?;
    if let Some(txn) = txn {
        txn.require_declared(id, name)?;
    }
    id.map(|id| TABLES.expect(db, id)).transpose()
}

/// As [`target`], and starts the records of a name that has none.
pub(crate) fn intern(db: &mut Db, name: &TableName, txn: Option<&Txn>) -> Result<Table> {
    txn.into_iter().try_for_each(Txn::require_present)?;
    let mut table = match target(db, name, txn)? {
        Some(table) => table,
        None => uncreated::make_room(db, 1).and_then(|()| uncreated::start(db, name))?,
    };
    table.require_known_features()?;
    if table.is_only_named && txn.is_some() {
        table.is_only_named = false;
        table.save(db);
    }
    Ok(table)
}

/// The created table that a write to this name goes to.
pub(crate) fn for_write(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Table> {
    txn.into_iter().try_for_each(Txn::require_present)?;
    match target(db, name, txn)? {
        Some(table) if table.is_dropped => {
            let message = format!("the table {name} was dropped after the transaction began; open a new one");
            Err(Error::no_table(name, message))
        }
        Some(table) if table.kind != Kind::Unregistered => table.require_known_features().map(|()| table),
        _ => Err(lookup::not_found(db, name)),
    }
}

/// The table that a reader sees under this name: at its snapshot, or because it wrote to it.
pub(crate) fn for_read(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Table> {
    let Some(txn) = txn else { return lookup::require(db, name) };
    let seen = lookup::id_as_of(db, name, txn.snapshot)?.is_some();
    match target(db, name, Some(txn))? {
        Some(table) if table.kind != Kind::Unregistered && (seen || TXN_TABLES.contains(db, (txn.id, table.id))?) => {
            Ok(table)
        }
        Some(table) if table.kind != Kind::Unregistered => {
            let newer = format!("the table {name} is newer than the snapshot of {}", txn.id);
            let message = format!("{newer}; open a new one, or use the name that the table had then");
            Err(Error::no_table(name, message))
        }
        _ => Err(lookup::not_found(db, name)),
    }
}

/// By its id, which passes no check of names.
pub(crate) fn readable(db: &Db, id: TableId) -> Result<Table> {
    let table = TABLES.get(db, id)?.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no {id}")))?;
    Object::of(&table).require_unnamed(db, Privilege::Read, "the table").map(|()| table)
}

/// The schema at a snapshot, with the columns that the transaction itself has written.
pub(crate) fn schema(db: &Db, table: TableId, snapshot: CommitNumber, txn: Option<&Txn>) -> Result<TableSchema> {
    let mut schema = schemas::as_of(db, table, snapshot)?;
    if let Some(txn) = txn
        && let Some(written) = TXN_TABLES.get(db, (txn.id, table))?
    {
        // A table made after the snapshot starts from the schema that it was made with.
        if let Some((_, first)) = SCHEMAS.under(db, (table,)).first()?.filter(|_| schema.columns.is_empty()) {
            schema = first;
        }
        schema = written.definition.map_or(schema, |staged| staged.schema);
        schema.overlay(&written.schema)?;
    }
    Ok(schema)
}

pub(crate) fn table(db: &Db, args: DescribeTable) -> Result<TableInfo> {
    let (name, txn) = (TableName::parse(&args.table)?, optional(db, args.txn_id)?);
    let (table, snapshot) = if args.for_write {
        let table = for_write(db, &name, txn.as_ref())?;
        table.require_managed()?;
        (table, db.counters.commit)
    } else {
        (for_read(db, &name, txn.as_ref())?, txn.as_ref().map_or(db.counters.commit, |txn| txn.snapshot))
    };
    Ok(table.info(db, &name, schema(db, table.id, snapshot, txn.as_ref())?))
}
