//! What the table of operations can ask of a user. They run before the rule, and the store's owner passes all.

use crate::catalog::lookup;
use crate::compaction;
use crate::prelude::*;
use crate::records::{CatalogName, DatabaseName, LOCKS, OPEN_TXNS, Object, TABLES, TXN_TABLES, TableName};
use crate::rights::{denied, may_drive};
use crate::txns::{outcomes, resolve};

pub(crate) fn nothing(_: &Db) -> Result<()> {
    Ok(())
}

pub(crate) fn store(db: &Db, privilege: Privilege) -> Result<()> {
    Object::Store.require(db, privilege)
}

pub(crate) fn admin_if(db: &Db, is_needed: bool) -> Result<()> {
    if is_needed { store(db, Privilege::Admin) } else { Ok(()) }
}

type Name = Option<String>;

pub(crate) fn object(db: &Db, privilege: Privilege, catalog: &Name, database: &Name, table: &Name) -> Result<()> {
    parse_object(db, catalog, database, table)?.require(db, privilege)
}

/// On the table that the name means to this transaction, which must be the caller's own.
pub(crate) fn table(db: &Db, privilege: Privilege, name: &str, txn: Option<TxnId>) -> Result<()> {
    own_txns(db, txn)?;
    named(db, privilege, &TableName::parse(name)?, txn)
}

fn named(db: &Db, privilege: Privilege, name: &TableName, txn: Option<TxnId>) -> Result<()> {
    let txn = txn.map(|id| OPEN_TXNS.get(db, id)).transpose()?.flatten();
    // The refusal has the name that was given, and not one that the table has taken since.
    let given = Object::Table(name.clone(), None);
    let found = resolve::even_if_lost(db, name, txn.as_ref())?.as_ref().map(Object::of);
    if found.as_ref().unwrap_or(&given).allows(db, privilege)? { Ok(()) } else { Err(given.refusal(db, privilege)) }
}

/// A worker takes on that user's rights to the files.
pub(crate) fn may_run_as(db: &Db, user: &Name) -> Result<()> {
    admin_if(db, user.is_some() && user.as_deref() != db.acting_as.as_deref())
}

pub(crate) fn tables(db: &Db, privilege: Privilege, names: &Option<Vec<String>>) -> Result<()> {
    limits::check_count("tables", names.as_ref().map_or(0, Vec::len), limits::TABLES_IN_TXN)?;
    names.iter().flatten().try_for_each(|name| table(db, privilege, name, None))
}

pub(crate) fn table_or_admin(db: &Db, privilege: Privilege, name: &Name) -> Result<()> {
    name.as_ref().map_or_else(|| store(db, Privilege::Admin), |name| table(db, privilege, name, None))
}

pub(crate) fn components(db: &Db, components: &[LockComponent], txn: Option<TxnId>) -> Result<()> {
    limits::check_count("lock components", components.len(), limits::ITEMS)?;
    own_txns(db, txn)?;
    for component in components {
        let writes = component.operation.is_some_and(|operation| operation.effect().is_some());
        let privilege = if writes { Privilege::Modify } else { component.r#type.privilege() };
        // The lock hangs on the name as it is now, and the write goes to the transaction's table.
        object(db, privilege, &None, &component.database, &component.table)?;
        if let Some(table) = component.table.as_ref().filter(|_| writes) {
            named(db, privilege, &TableName::parse_in(component.database.as_deref(), table)?, txn)?;
        }
    }
    Ok(())
}

fn own(db: &Db, owner: Option<&str>, what: impl std::fmt::Display) -> Result<()> {
    if may_drive(db, owner)? { Ok(()) } else { Err(denied(db, format!("neither owns {what} nor is an admin"))) }
}

/// An id that nothing is known of passes, and the rule says so.
pub(crate) fn own_txns(db: &Db, ids: impl IntoIterator<Item = TxnId>) -> Result<()> {
    for id in ids.into_iter().take(limits::ITEMS + 1) {
        let open = OPEN_TXNS.get(db, id)?.map(|txn| txn.holder.owner);
        if let Some(owner) = open.map_or_else(|| outcomes::owner(db, id), |owner| Ok(Some(owner)))? {
            own(db, owner.as_deref(), id)?;
        }
    }
    Ok(())
}

pub(crate) fn own_range(db: &Db, min: TxnId, max: TxnId) -> Result<()> {
    let mut open = OPEN_TXNS.all(db).from(min).before(TxnId(max.0.saturating_add(1))).iter();
    open.try_for_each(|entry| entry.and_then(|(id, txn)| own(db, txn.holder.owner.as_deref(), id)))
}

pub(crate) fn own_locks(db: &Db, ids: impl IntoIterator<Item = LockId>) -> Result<()> {
    for id in ids.into_iter().take(limits::ITEMS + 1) {
        match LOCKS.get(db, id)? {
            Some(lock) if lock.txn.is_some() => own_txns(db, lock.txn)?,
            Some(lock) => own(db, lock.holder.owner.as_deref(), id)?,
            None => {}
        }
    }
    Ok(())
}

/// A right may have been revoked since the write began.
pub(crate) fn may_commit(db: &Db, txn: TxnId) -> Result<()> {
    own_txns(db, [txn])?;
    let compacted = OPEN_TXNS.get(db, txn)?.and_then(|txn| txn.compacted_table());
    let mut written = TXN_TABLES.under(db, (txn,)).keys().map(|key| Ok(key?.1)).chain(compacted.map(Ok));
    written.try_for_each(|table: Result<_>| Object::of(&TABLES.expect(db, table?)?).require(db, Privilege::Modify))
}

pub(crate) fn table_of_job(db: &Db, id: CompactionId) -> Result<()> {
    match compaction::table_and_txn(db, id)? {
        Some((table, _)) => {
            Object::of(&TABLES.expect(db, table)?).require_unnamed(db, Privilege::Modify, "the job's table")
        }
        None => Ok(()),
    }
}

/// An admin, or the user whose transaction runs the job.
pub(crate) fn worker_of(db: &Db, id: Option<CompactionId>) -> Result<()> {
    match id.map(|id| compaction::table_and_txn(db, id)).transpose()?.flatten() {
        Some((_, Some(txn))) if OPEN_TXNS.contains(db, txn)? => may_commit(db, txn),
        _ => store(db, Privilege::Admin),
    }
}

pub(super) fn parse_object(db: &Db, catalog: &Name, database: &Name, table: &Name) -> Result<Object> {
    let database = match (catalog, database) {
        (Some(catalog), Some(database)) => Some(format!("{catalog}.{database}")),
        (Some(_), None) if table.is_some() => return Err(Error::invalid("give the catalog in the table's name")),
        (_, database) => database.clone(),
    };
    match (catalog, database, table) {
        (_, database, Some(table)) => lookup::object(db, &TableName::parse_in(database.as_deref(), table)?),
        (_, Some(database), None) => DatabaseName::parse(&database).map(Object::Database),
        (Some(catalog), None, None) => CatalogName::parse(catalog).map(Object::Catalog),
        (None, None, None) => Ok(Object::Store),
    }
}
