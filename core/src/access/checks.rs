//! What the table of operations can ask of a user. They run before the rule, and the store's owner passes all.

use super::api::Privilege;
use super::{Object, denied, may_drive};
use crate::catalog::names::TableName;
use crate::catalog::{TABLES, lookup};
use crate::compaction;
use crate::db::Db;
use crate::error::Result;
use crate::ids::{CompactionId, LockId, TxnId};
use crate::limits;
use crate::locks::LOCKS;
use crate::locks::api::{LockComponent, LockType};
use crate::txns::touches::TXN_TABLES;
use crate::txns::{OPEN_TXNS, outcomes};

impl LockType {
    pub(crate) fn privilege(self) -> Privilege {
        if self == Self::SharedRead { Privilege::Read } else { Privilege::Modify }
    }
}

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
    Object::parse(db, catalog, database, table)?.require(db, privilege)
}

/// On the table that the name means to this transaction, which must be the caller's own.
pub(crate) fn table(db: &Db, privilege: Privilege, name: &str, txn: Option<TxnId>) -> Result<()> {
    own_txns(db, txn)?;
    named(db, privilege, &TableName::parse(name)?, txn)
}

fn named(db: &Db, privilege: Privilege, name: &TableName, txn: Option<TxnId>) -> Result<()> {
    let txn = txn.map(|id| OPEN_TXNS.get(db, id)).transpose()?.flatten();
    let found = lookup::target(db, name, txn.as_ref())?;
    found.map_or_else(|| Object::Table(name.clone(), None), |table| Object::of(&table)).require(db, privilege)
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
    let mut written = TXN_TABLES.under(db, (txn,)).keys();
    written.try_for_each(|key| Object::of(&TABLES.expect(db, key?.1)?).require(db, Privilege::Modify))
}

pub(crate) fn table_of_job(db: &Db, id: CompactionId) -> Result<()> {
    match compaction::table_and_txn(db, id)? {
        Some((table, _)) => Object::of(&TABLES.expect(db, table)?).require(db, Privilege::Modify),
        None => Ok(()),
    }
}

/// An admin, or the user whose transaction runs the job.
pub(crate) fn worker_of(db: &Db, id: Option<CompactionId>) -> Result<()> {
    match id.map(|id| compaction::table_and_txn(db, id)).transpose()?.flatten() {
        Some((_, Some(txn))) if OPEN_TXNS.contains(db, txn)? => own_txns(db, [txn]),
        _ => store(db, Privilege::Admin),
    }
}
