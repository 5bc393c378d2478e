//! Renaming and redefining tables. Older snapshots go on seeing the names they knew.

use super::{dropping, leftovers};
use crate::catalog::{self, locations, lookup, properties, schemas};
use crate::lifecycle::locking;
use crate::prelude::*;
use crate::records::{GRANTS, Object, TABLES, Table, TableName, TableSchema, UNREGISTERED};
use crate::rights::has_grants;
use crate::txns::{history, past};

pub(crate) fn rename_table(db: &mut Db, args: RenameTable) -> Result<()> {
    let (name, new_name) = (TableName::parse(&args.table)?, TableName::parse(&args.new_name)?);
    let table = lookup::require(db, &name)?;
    rename(db, table, new_name)?;
    locking::use_exclusively(db, &name, args.lock_id)
}

/// Whoever holds a lock on the table.
pub(crate) fn rename(db: &mut Db, mut table: Table, new_name: TableName) -> Result<()> {
    let name = table.name.clone();
    if lookup::registered(db, &new_name)?.is_some() {
        let message = format!("the table {new_name} already exists");
        return Err(Error::new(ErrorKind::AlreadyExists, message).with("table", new_name.to_string()));
    }
    may_rename(db, &table, &new_name)?;
    let commit = history::record_catalog_change(db, table.id, "rename")?;
    if let Some(shadowed) = UNREGISTERED.take(db, (&new_name.database.to_string(), &new_name.name))? {
        let shadowed = TABLES.expect(db, shadowed)?;
        dropping::mark_dropped(db, shadowed, commit)?;
    }
    catalog::unbind(db, &name, commit)?;
    catalog::bind(db, &new_name, table.id, commit)?;
    log!(db, INFO, "renamed the table {name} to {new_name}");
    table.former_names.retain(|former| *former != name);
    table.former_names.push(name);
    table.name = new_name;
    table.save(db);
    Ok(())
}

/// Replaces a table's properties, and its schema and location if they are given.
pub(crate) fn redefine(db: &mut Db, table: &mut Table, new: CreateTable) -> Result<()> {
    properties::check_change(db, table, &Table { properties: new.properties.clone(), ..table.clone() })?;
    if let Some(location) = new.location.filter(|location| *location != table.location) {
        locations::release(db, table)?;
        (table.location, table.chose_location) = (location, false);
        locations::claim(db, table)?;
    }
    let schema = new.schema.map(|columns| TableSchema::new(columns, |_| false));
    let old_schema = schemas::latest(db, table.id)?;
    if let Some(schema) = schema.filter(|schema| *schema != old_schema) {
        schema.columns.check_types()?;
        let commit = history::record_catalog_change(db, table.id, "alter")?;
        schemas::save(db, table.id, commit, &schema);
    }
    let old_properties = std::mem::replace(&mut table.properties, new.properties);
    past::follow_properties(db, table, &old_properties)?;
    table.save(db);
    leftovers::refresh(db, table)
}

/// A move to another database, or into another table's place, is a way to grant, so it needs what such a grant would.
fn may_rename(db: &Db, table: &Table, new_name: &TableName) -> Result<()> {
    let stays = table.name.database == new_name.database;
    if db.acting_as.is_none() || (stays && !lookup::is_anothers_name(db, new_name, table.id)?) {
        return Ok(());
    }
    let (here, there) = (Object::of(table), lookup::object(db, new_name)?);
    if has_grants(db, table)? {
        there
            .require(db, Privilege::Admin)
            .map_err(|error| error.about("the rename would bring the table's grants"))?;
    }
    if here.allows(db, Privilege::Admin)? {
        return Ok(());
    }
    for above in Object::Database(new_name.database.clone()).and_above() {
        for key in GRANTS.under(db, (&above.key(),)).keys() {
            let (_, user, level) = key?;
            if level == Privilege::Admin as u64 && !here.is_granted(db, &user, Privilege::Admin)? {
                return Err(here.refusal(db, Privilege::Admin).about("the move would give the table another admin"));
            }
        }
    }
    Ok(())
}
