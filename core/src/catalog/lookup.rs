//! From a name to a table, as of a snapshot.

use super::schemas;
use crate::error::suggestion;
use crate::partitions::fold_keys;
use crate::prelude::*;
use crate::records::{Binding, DatabaseName, Kind, NAMES, Object, TABLES, Table, TableName, UNREGISTERED};

pub(super) fn bindings(db: &Db, name: &TableName) -> Result<Vec<Binding>> {
    Ok(NAMES.get(db, (&name.database.to_string(), &name.name))?.unwrap_or_default())
}

fn bound_at(bindings: &[Binding], snapshot: CommitNumber) -> Option<TableId> {
    let holds = |binding: &&Binding| binding.from <= snapshot && binding.until.is_none_or(|until| snapshot < until);
    bindings.iter().find(holds).map(|binding| binding.table)
}

/// The table that has this name now.
pub(crate) fn registered(db: &Db, name: &TableName) -> Result<Option<Table>> {
    bound_at(&bindings(db, name)?, db.counters.commit).map(|id| TABLES.expect(db, id)).transpose()
}

pub(crate) fn require(db: &Db, name: &TableName) -> Result<Table> {
    registered(db, name)?.ok_or_else(|| not_found(db, name))
}

/// As [`registered`], or else the records of a name that was never created.
pub(crate) fn any(db: &Db, name: &TableName) -> Result<Option<Table>> {
    id_from(db, name, db.counters.commit)?.map(|id| TABLES.expect(db, id)).transpose()
}

/// The table that had this name at a snapshot, or else one made since, or else a name that was never created.
pub(crate) fn id_from(db: &Db, name: &TableName, snapshot: CommitNumber) -> Result<Option<TableId>> {
    let bindings = bindings(db, name)?;
    match bound_at(&bindings, snapshot).or(bound_at(&bindings, db.counters.commit)) {
        None => UNREGISTERED.get(db, (&name.database.to_string(), &name.name)),
        found => Ok(found),
    }
}

/// The table that has this name, and those that had it when they were dropped. Fails if there is none.
pub(crate) fn with_dropped(db: &Db, name: &TableName) -> Result<Vec<TableId>> {
    let mut tables = Vec::new();
    for binding in bindings(db, name)? {
        tables.extend((TABLES.expect(db, binding.table)?.name == *name).then_some(binding.table));
    }
    if tables.is_empty() { Err(not_found(db, name)) } else { Ok(tables) }
}

/// What a grant on this name is on.
pub(crate) fn object(db: &Db, name: &TableName) -> Result<Object> {
    Ok(Object::Table(name.clone(), id_from(db, name, db.counters.commit)?))
}

/// The table that had this name at a snapshot.
pub(crate) fn as_of(db: &Db, name: &TableName, snapshot: CommitNumber) -> Result<Table> {
    TABLES.expect(db, id_as_of(db, name, snapshot)?.ok_or_else(|| not_found(db, name))?)
}

pub(crate) fn id_as_of(db: &Db, name: &TableName, snapshot: CommitNumber) -> Result<Option<TableId>> {
    Ok(bound_at(&bindings(db, name)?, snapshot))
}

/// The commit that gave a table its latest name.
pub(crate) fn named_at(db: &Db, table: &Table) -> Result<CommitNumber> {
    let its_own = bindings(db, &table.name)?.into_iter().filter(|binding| binding.table == table.id);
    Ok(its_own.map(|binding| binding.from).max().unwrap_or_default())
}

/// Whether other tables have had this name, as far as that is still known, and this one never has.
pub(crate) fn is_anothers_name(db: &Db, name: &TableName, table: TableId) -> Result<bool> {
    let bindings = bindings(db, name)?;
    Ok(!bindings.is_empty() && bindings.iter().all(|binding| binding.table != table))
}

/// The last commit that took a table out of another database than its present one, or 0.
pub(crate) fn moved_at(db: &Db, table: &Table) -> Result<CommitNumber> {
    let mut last = 0;
    for name in table.former_names.iter().filter(|name| name.database != table.name.database) {
        let its_own = bindings(db, name)?.into_iter().filter(|binding| binding.table == table.id);
        last = its_own.filter_map(|binding| binding.until).fold(last, CommitNumber::max);
    }
    Ok(last)
}

/// It reads no table's record, whose size is up to that table's writers.
fn is_listed(db: &Db, (database, name): &(String, String), bindings: &[Binding]) -> Result<bool> {
    let Some(id) = bound_at(bindings, db.counters.commit) else { return Ok(false) };
    let name = TableName { database: DatabaseName::parse(database)?, name: name.clone() };
    Object::Table(name, Some(id)).allows(db, Privilege::Read)
}

pub(crate) fn not_found(db: &Db, name: &TableName) -> Error {
    let neighbours = NAMES.under(db, (&name.database.to_string(),)).iter().take(1000).filter_map(Result::ok);
    let neighbours: Vec<_> =
        neighbours.filter(|(key, bindings)| is_listed(db, key, bindings).unwrap_or_default()).collect();
    let nearest = suggestion(&name.name, neighbours.iter().map(|((_, name), _)| name.as_str()));
    Error::no_table(name, format!("there is no table {name}{nearest}"))
}

/// The canonical name of a partition that one of Hive's operations names; "" for the whole table.
/// Only a managed table insists on a name that fits its keys.
pub(crate) fn partition_name(db: &Db, table: Option<&Table>, partition: Option<&Partition>) -> Result<String> {
    let Some(partition) = partition else { return Ok(String::new()) };
    let resolved = table.filter(|table| table.kind != Kind::Unregistered);
    let resolved = resolved.map(|table| schemas::latest(db, table.id)?.partitioning(table).resolve(partition));
    match (resolved, partition) {
        (Some(Ok(name)), _) => Ok(name),
        (Some(Err(error)), _) if table.is_some_and(Table::is_managed) => Err(error),
        (_, Partition::Name(name)) => {
            limits::check_text("the partition's name", name, limits::TEXT_BYTES).map(|()| fold_keys(name))
        }
        (Some(Err(error)), _) => Err(error),
        (None, _) => {
            Err(Error::invalid("a table that was never created has no keys; give the partition's name, key=value"))
        }
    }
}

pub(crate) fn tables(db: &Db, args: Tables) -> Result<Vec<String>> {
    let found = match args.database.as_deref().map(DatabaseName::parse).transpose()? {
        Some(database) => NAMES.under(db, (&database.to_string(),)),
        None => NAMES.all(db),
    };
    let mut names = Vec::new();
    for entry in found.iter() {
        let (key, bindings) = entry?;
        let (database, name) = &key;
        names.extend(is_listed(db, &key, &bindings)?.then(|| format!("{database}.{name}")));
    }
    names.sort();
    Ok(names)
}

/// The tables of a database, with the names that were never created.
pub(crate) fn in_database(db: &Db, database: &DatabaseName) -> Result<Vec<Table>> {
    let (database, now) = (database.to_string(), db.counters.commit);
    let created =
        NAMES.under(db, (&database,)).value_list()?.into_iter().filter_map(|bindings| bound_at(&bindings, now));
    created.chain(UNREGISTERED.under(db, (&database,)).value_list()?).map(|id| TABLES.expect(db, id)).collect()
}
