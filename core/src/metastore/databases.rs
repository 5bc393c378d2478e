//! Databases. One exists if it was created, if it holds a table, or if it is `default`.

use std::collections::BTreeSet;

use super::patterns::Pattern;
use super::{check_kept, checked_location, table_changes};
use crate::catalog::{locations, lookup};
use crate::error::Reason;
use crate::prelude::*;
use crate::records::{CatalogName, DatabaseName, HIVE_DATABASES, Kind, Object, StoredDatabase, TableName};

const DEFAULT: &str = "default";

pub(crate) fn list(db: &Db, args: HiveDatabases) -> Result<Vec<HiveDatabase>> {
    if let Some(name) = &args.database {
        return require(db, &DatabaseName::parse(name)?).map(|database| vec![database]);
    }
    let catalog = args.catalog.as_deref().map(CatalogName::parse).transpose()?;
    let pattern = Pattern::of_names(args.pattern.as_deref())?;
    let mut names = BTreeSet::from([DEFAULT.to_owned()]);
    let tables = lookup::tables(db, Tables::default())?;
    names.extend(tables.iter().filter_map(|table| Some(table.rsplit_once('.')?.0.to_owned())));
    for key in HIVE_DATABASES.all(db).keys() {
        let (name, ()) = key?;
        names.extend(may_read(db, &DatabaseName::parse(&name)?)?.then_some(name));
    }
    let mut databases = Vec::new();
    for text in names.iter().filter(|name| pattern.matches(name.rsplit('.').next().unwrap_or(name))) {
        let name = DatabaseName::parse(text)?;
        if catalog.as_ref().is_none_or(|catalog| *catalog == name.catalog) {
            databases.push(shown(db, &name)?);
        }
    }
    Ok(databases)
}

fn may_read(db: &Db, name: &DatabaseName) -> Result<bool> {
    Object::Database(name.clone()).allows(db, Privilege::Read)
}

/// As far as the caller may know.
fn exists(db: &Db, name: &DatabaseName) -> Result<bool> {
    let text = name.to_string();
    Ok(text == DEFAULT
        || (HIVE_DATABASES.contains(db, (&text, ()))? && may_read(db, name)?)
        || !lookup::tables(db, Tables { database: Some(text), ..Default::default() })?.is_empty())
}

pub(super) fn require(db: &Db, name: &DatabaseName) -> Result<HiveDatabase> {
    if exists(db, name)? {
        return shown(db, name);
    }
    let missing = Error::new(ErrorKind::NotFound, format!("there is no database {name}"));
    Err(missing.with("database", name.to_string()).because(Reason::NoDatabase))
}

fn shown(db: &Db, name: &DatabaseName) -> Result<HiveDatabase> {
    let stored = HIVE_DATABASES.get(db, (&name.to_string(), ()))?.unwrap_or_default();
    let StoredDatabase { location, parameters, created_ms, extra, .. } = stored;
    let location = location.or_else(|| Some(default_location(db, name)));
    Ok(HiveDatabase { name: name.to_string(), location, parameters, created_ms, extra, ..HiveDatabase::default() })
}

/// The directory that holds its tables' default ones.
pub(super) fn default_location(db: &Db, database: &DatabaseName) -> String {
    let nameless = TableName { database: database.clone(), name: String::new() };
    locations::default_for(db, &nameless).trim_end_matches('/').to_owned()
}

pub(super) fn location(db: &Db, name: &DatabaseName) -> Result<String> {
    Ok(shown(db, name)?.location.unwrap_or_default())
}

pub(crate) fn change(
    db: &mut Db,
    ChangeHiveDatabase { change, database, cascade, .. }: ChangeHiveDatabase,
) -> Result<()> {
    let name = DatabaseName::parse(&database.name)?;
    let old = match change {
        HiveChange::Create if exists(db, &name)? => {
            let message = format!("the database {name} already exists");
            return Err(Error::new(ErrorKind::AlreadyExists, message).with("database", name.to_string()));
        }
        HiveChange::Create => HiveDatabase { created_ms: db.wall_ms, ..HiveDatabase::default() },
        HiveChange::Alter => require(db, &name)?,
        HiveChange::Drop => return remove(db, &name, cascade),
    };
    check_kept(&database.parameters, &[], database.extra.as_deref())?;
    let checked = |given: String| checked_location(db, &given, old.location.as_deref(), &default_location(db, &name));
    let location = database.location.map(checked).transpose()?.or(old.location);
    let HiveDatabase { parameters, extra, .. } = database;
    let stored = StoredDatabase { name: String::new(), location, parameters, created_ms: old.created_ms, extra };
    HIVE_DATABASES.put(db, (&name.to_string(), ()), &stored);
    Ok(())
}

fn remove(db: &mut Db, name: &DatabaseName, cascade: bool) -> Result<()> {
    if require(db, name)?.name == DEFAULT {
        return Err(Error::invalid("the default database cannot be dropped"));
    }
    for table in lookup::in_database(db, name)?.into_iter().filter(|table| table.kind != Kind::Unregistered) {
        if !cascade {
            let message = format!("Database {name} is not empty: it holds {}", table.name);
            return Err(Error::invalid(message).with("database", name.to_string()));
        }
        table_changes::remove(db, table)?;
    }
    HIVE_DATABASES.remove(db, (&name.to_string(), ()));
    log!(db, INFO, "dropped the database {name}");
    Ok(())
}
