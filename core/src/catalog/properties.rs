//! A table's properties, and who may change them.

use std::collections::BTreeMap;

use crate::prelude::*;
use crate::records::{Object, Table};

pub(crate) fn check(db: &Db, properties: &BTreeMap<String, String>) -> Result<()> {
    limits::check_count("properties", properties.len(), limits::COLUMNS)?;
    for (key, value) in properties {
        limits::check_text("a property's name", key, limits::TEXT_BYTES)?;
        limits::check_text(&format!("the property {}", quoted(key)), value, limits::LONG_TEXT_BYTES)?;
    }
    db.settings.for_table(properties).map(drop)
}

pub(crate) fn check_change(db: &Db, old: &Table, new: &Table) -> Result<()> {
    check(db, &new.properties)?;
    if new.is_managed() && old.properties.get(RETENTION_PROPERTY) != new.properties.get(RETENTION_PROPERTY) {
        Settings::retention_among(&new.properties)?;
    }
    if old.has_its_files_cleaned() && !new.has_its_files_cleaned() { may_stop_cleaner(db) } else { Ok(()) }
}

/// `None` removes a property.
pub(crate) fn changed(table: &Table, changes: &BTreeMap<String, Option<String>>) -> Table {
    let mut table = table.clone();
    for (name, value) in changes {
        match value {
            Some(value) => table.properties.insert(name.clone(), value.clone()),
            None => table.properties.remove(name),
        };
    }
    table
}

/// Stopping the cleaner keeps deleted rows from being erased, so it takes the right to run it.
pub(crate) fn may_stop_cleaner(db: &Db) -> Result<()> {
    Object::Store
        .require(db, Privilege::Admin)
        .map_err(|error| error.about("no_cleanup keeps deleted rows from being erased"))
}
