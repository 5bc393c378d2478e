//! From a name to a table, as of a snapshot.

use super::api::{DescribeTable, TableInfo, Tables};
use super::names::{DatabaseName, TableName};
use super::partitioning::{Partition, fold_keys};
use super::schemas::{self, TableSchema};
use super::{Binding, Kind, NAMES, TABLES, Table, UNREGISTERED, uncreated};
use crate::access::Object;
use crate::access::api::Privilege;
use crate::db::Db;
use crate::error::{Error, Result, suggestion};
use crate::ids::{CommitNumber, TableId};
use crate::limits;
use crate::txns::touches::TXN_TABLES;
use crate::txns::{self, Txn, pins};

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

/// The table that had this name at a snapshot.
pub(crate) fn as_of(db: &Db, name: &TableName, snapshot: CommitNumber) -> Result<Table> {
    TABLES.expect(db, id_as_of(db, name, snapshot)?.ok_or_else(|| not_found(db, name))?)
}

pub(crate) fn id_as_of(db: &Db, name: &TableName, snapshot: CommitNumber) -> Result<Option<TableId>> {
    Ok(bound_at(&bindings(db, name)?, snapshot))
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

/// What a write to this name goes to: the table that the transaction sees, or else one made
/// since, or else the records of a name that was never created.
pub(crate) fn target(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Option<Table>> {
    let table = resolve(db, name, txn)?;
    if let (Some(table), Some(txn)) = (&table, txn) {
        pins::require_held(db, txn, table)?;
    }
    Ok(table)
}

/// As [`target`], even if the transaction's snapshot no longer holds it.
pub(crate) fn resolve(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Option<Table>> {
    let bindings = bindings(db, name)?;
    let id = match txn.and_then(|txn| bound_at(&bindings, txn.snapshot)).or(bound_at(&bindings, db.counters.commit)) {
        None => UNREGISTERED.get(db, (&name.database.to_string(), &name.name))?,
        found => found,
    };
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
        Some(table) if table.kind != Kind::Unregistered => Ok(table),
        _ => Err(not_found(db, name)),
    }
}

/// The table that a reader sees under this name: at its snapshot, or because it wrote to it.
pub(crate) fn for_read(db: &Db, name: &TableName, txn: Option<&Txn>) -> Result<Table> {
    let Some(txn) = txn else { return registered(db, name)?.ok_or_else(|| not_found(db, name)) };
    let seen = bound_at(&bindings(db, name)?, txn.snapshot).is_some();
    match target(db, name, Some(txn))? {
        Some(table) if table.kind != Kind::Unregistered && (seen || TXN_TABLES.contains(db, (txn.id, table.id))?) => {
            Ok(table)
        }
        Some(table) if table.kind != Kind::Unregistered => {
            let message = format!("the table {name} is newer than the snapshot of {}; open a new one", txn.id);
            Err(Error::no_table(name, message))
        }
        _ => Err(not_found(db, name)),
    }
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

/// The schema at a snapshot, with the columns that the transaction itself has written.
pub(crate) fn schema(db: &Db, table: TableId, snapshot: CommitNumber, txn: Option<&Txn>) -> Result<TableSchema> {
    let mut schema = schemas::as_of(db, table, snapshot)?;
    if let Some(txn) = txn
        && let Some(written) = TXN_TABLES.get(db, (txn.id, table))?
    {
        // A table made after the snapshot starts from the schema that it was made with.
        if let Some((_, first)) = schemas::SCHEMAS.under(db, (table,)).first()?.filter(|_| schema.columns.is_empty()) {
            schema = first;
        }
        schema.overlay(&written.schema)?;
    }
    Ok(schema)
}

impl Table {
    pub fn info(&self, db: &Db, name: &TableName, schema: TableSchema) -> TableInfo {
        TableInfo {
            id: self.id,
            name: name.to_string(),
            managed: self.is_managed(),
            location: self.location.clone(),
            partition_keys: self.partition_keys.clone(),
            properties: self.properties.clone(),
            schema: schema.columns,
            tentative_columns: schema.tentative,
            target_file_size: db.settings.target_file_size,
        }
    }

    pub(super) fn unregistered(db: &mut Db, name: &TableName) -> Self {
        db.counters.table += 1;
        Self {
            id: TableId(db.counters.table),
            name: name.clone(),
            kind: Kind::Unregistered,
            location: String::new(),
            chose_location: false,
            partition_keys: Vec::new(),
            properties: Default::default(),
            is_dropped: false,
            former_names: Vec::new(),
            creator: db.caller.user.clone(),
            created_ms: db.wall_ms,
            is_only_named: false,
        }
    }
}

pub(crate) fn table(db: &Db, args: DescribeTable) -> Result<TableInfo> {
    let (name, txn) = (TableName::parse(&args.table)?, txns::optional(db, args.txn_id)?);
    let (table, snapshot) = match (args.for_write, &txn) {
        (true, _) => (for_write(db, &name, txn.as_ref())?, db.counters.commit),
        (false, txn) => {
            (for_read(db, &name, txn.as_ref())?, txn.as_ref().map_or(db.counters.commit, |txn| txn.snapshot))
        }
    };
    if args.for_write {
        table.require_managed()?;
    }
    Ok(table.info(db, &name, schema(db, table.id, snapshot, txn.as_ref())?))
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
    let database = database.to_string();
    let created = NAMES
        .under(db, (&database,))
        .to_vec()?
        .into_iter()
        .filter_map(|(_, bindings)| bound_at(&bindings, db.counters.commit));
    let others = UNREGISTERED.under(db, (&database,)).to_vec()?.into_iter().map(|(_, id)| id);
    created.chain(others).map(|id| TABLES.expect(db, id)).collect()
}
