//! Tables: their names, locations and schemas.

pub(crate) mod check;
pub(crate) mod cleaning;
pub(crate) mod locations;
pub(crate) mod lookup;
pub(crate) mod properties;
pub(crate) mod schemas;

use crate::db::Budget;
use crate::prelude::*;
use crate::records::{Binding, DEBRIS, JOBS_BY_TARGET, KINDS, Kind, NAMES, TABLES, Table, TableName, TableSchema};
use crate::rights;

impl Table {
    pub fn info(&self, db: &Db, name: &TableName, schema: TableSchema) -> TableInfo {
        let Rules { primary_key, not_null, sort_by, sorted_since, merge_on_read } = schema.rules;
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
            primary_key,
            not_null,
            sort_by,
            merge_on_read,
            sorted_since,
            lineage: schema.lineage,
        }
    }

    pub fn unregistered(db: &mut Db, name: &TableName) -> Self {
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
            features: Default::default(),
        }
    }

    pub fn save(&self, db: &mut Db) {
        TABLES.put(db, self.id, self);
    }
}

/// Removes every record of a table that has no job and no debris.
pub(crate) fn forget(db: &mut Db, table: &Table) -> Result<()> {
    debug_assert!(table.is_dropped || table.kind == Kind::Unregistered, "a table is dropped before it is forgotten");
    debug_assert!(DEBRIS.under(db, (table.id,)).is_empty()? && JOBS_BY_TARGET.under(db, (table.id,)).is_empty()?);
    for name in table.former_names.iter().chain([&table.name]) {
        edit_bindings(db, name, |bindings| bindings.retain(|binding| binding.table != table.id))?;
    }
    locations::release(db, table)?;
    cleaning::set(db, table.id, None)?;
    rights::forget_table(db, table)?;
    for kind in KINDS.iter().filter(|kind| kind.of_table.is_some()) {
        kind.clear_table(db, table.id, &Budget::UNLIMITED)?;
    }
    Ok(())
}

pub(crate) fn bind(db: &mut Db, name: &TableName, table: TableId, from: CommitNumber) -> Result<()> {
    edit_bindings(db, name, |bindings| {
        debug_assert!(bindings.iter().all(|earlier| earlier.until.is_some()), "a name means one table at a time");
        bindings.push(Binding { table, from, until: None });
    })
}

pub(crate) fn unbind(db: &mut Db, name: &TableName, until: CommitNumber) -> Result<()> {
    edit_bindings(db, name, |bindings| {
        bindings.iter_mut().for_each(|binding| binding.until = binding.until.or(Some(until)))
    })
}

fn edit_bindings(db: &mut Db, name: &TableName, edit: impl FnOnce(&mut Vec<Binding>)) -> Result<()> {
    let (database, mut bindings) = (name.database.to_string(), lookup::bindings(db, name)?);
    edit(&mut bindings);
    if bindings.is_empty() {
        NAMES.remove(db, (&database, &name.name));
    } else {
        NAMES.put(db, (&database, &name.name), &bindings);
    }
    Ok(())
}
