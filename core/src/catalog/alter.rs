//! Renaming and dropping tables. Older snapshots go on seeing the names they knew.

use super::api::{CreateTable, DropTable, RenameTable};
use super::names::TableName;
use super::schemas::{self, SCHEMAS, TableSchema};
use super::{Binding, DROPPED, Dropped, NAMES, TABLES, Table, UNREGISTERED, create, locations, lookup};
use crate::db::{Budget, Db, Tag, log};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{CommitNumber, TableId};
use crate::txns::{debris, history, pins, write_ids, write_sets};
use crate::{access, compaction, erasure, locks, metastore, segments, statistics};

pub(crate) fn rename_table(db: &mut Db, args: RenameTable) -> Result<()> {
    let (name, new_name) = (TableName::parse(&args.table)?, TableName::parse(&args.new_name)?);
    let table = lookup::for_read(db, &name, None)?;
    rename(db, table, new_name)?;
    locks::requests::use_exclusively(db, &name, args.lock_id)
}

/// Whoever holds a lock on the table.
pub(crate) fn rename(db: &mut Db, mut table: Table, new_name: TableName) -> Result<()> {
    let name = table.name.clone();
    if lookup::registered(db, &new_name)?.is_some() {
        let message = format!("the table {new_name} already exists");
        return Err(Error::new(ErrorKind::AlreadyExists, message).with("table", new_name.to_string()));
    }
    access::checks::may_rename(db, &table, &new_name)?;
    let commit = history::record_catalog_change(db, table.id, "rename")?;
    if let Some(shadowed) = UNREGISTERED.take(db, (&new_name.database.to_string(), &new_name.name))? {
        let shadowed = TABLES.expect(db, shadowed)?;
        mark_dropped(db, shadowed, commit)?;
    }
    unbind(db, &name, commit)?;
    bind(db, &new_name, table.id, commit)?;
    log!(db, INFO, "renamed the table {name} to {new_name}");
    table.former_names.retain(|former| *former != name);
    table.former_names.push(name);
    table.name = new_name;
    table.save(db);
    Ok(())
}

pub(crate) fn drop_table(db: &mut Db, args: DropTable) -> Result<()> {
    let name = TableName::parse(&args.table)?;
    let table = lookup::for_read(db, &name, None)?;
    locks::requests::use_exclusively(db, &name, args.lock_id)?;
    remove(db, table)
}

/// Whoever holds a lock on the table.
pub(crate) fn remove(db: &mut Db, table: Table) -> Result<()> {
    let commit = history::record_catalog_change(db, table.id, "drop")?;
    unbind(db, &table.name, commit)?;
    log!(db, INFO, "dropped the table {}", table.name);
    mark_dropped(db, table, commit)
}

/// Replaces a table's properties, and its schema and location if they are given.
pub(crate) fn redefine(db: &mut Db, table: &mut Table, new: CreateTable) -> Result<()> {
    create::check_properties(db, &new)?;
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
    if table.is_managed() && table.properties != new.properties {
        compaction::request_review(db);
    }
    let was_cleaned = table.has_its_files_cleaned();
    table.properties = new.properties;
    if was_cleaned && !table.has_its_files_cleaned() {
        access::checks::may_stop_cleaner(db)?;
    }
    table.save(db);
    segments::schedule::refresh(db, table)
}

fn mark_dropped(db: &mut Db, mut table: Table, commit: CommitNumber) -> Result<()> {
    if !table.deletes_files_when_dropped() {
        locations::release(db, &table)?;
        debris::forget_table(db, table.id)?;
    }
    write_ids::bequeath(db, &table)?;
    compaction::cleanup::forget_table(db, table.id)?;
    DROPPED.put(db, table.id, &Dropped { commit, time_ms: db.now });
    table.is_dropped = true;
    table.save(db);
    segments::schedule::refresh(db, &table)
}

impl Table {
    pub fn deletes_files_when_dropped(&self) -> bool {
        self.is_managed() && self.chose_location
    }

    pub fn has_its_files_cleaned(&self) -> bool {
        if self.is_dropped {
            self.deletes_files_when_dropped()
        } else {
            self.is_managed() && !self.has_flag("no_cleanup")
        }
    }

    /// Whether it was dropped before any snapshot that is open, or can still be opened.
    pub fn is_unreachable(&self, db: &Db) -> Result<bool> {
        Ok(self.is_dropped && DROPPED.expect(db, self.id)?.commit <= pins::oldest_reachable(db, self.id)?)
    }
}

/// Removes an unreachable table's records that grow with its partitions or commits, so that [`purge`]
/// has little left to do. False if the budget ran out first.
pub(crate) fn shrink(db: &mut Db, table: &Table, budget: &Budget) -> Result<bool> {
    const MANY: [Tag; 11] = [
        Tag::EmptyBases,
        Tag::PartitionFigures,
        Tag::Sketches,
        Tag::ForeignFigures,
        Tag::Custom,
        Tag::ReplacedCustom,
        Tag::PartitionCustom,
        Tag::HivePartitions,
        Tag::HiveLayouts,
        Tag::WriteSets,
        Tag::SweptDebris,
    ];
    // Where the files are deleted, their records stay until that is done.
    let segments = [Tag::Segments, Tag::RetiredSegments].into_iter().filter(|_| !table.deletes_files_when_dropped());
    for kind in MANY.into_iter().chain(segments) {
        if !kind.clear_table(db, table.id, budget)? {
            return Ok(false);
        }
    }
    compaction::cleanup::forget_within(db, table.id, budget)
}

/// Removes every record of a dropped table that nobody can see any more.
pub(crate) fn purge(db: &mut Db, table: &Table) -> Result<()> {
    for name in table.former_names.iter().chain([&table.name]) {
        edit_bindings(db, name, |bindings| bindings.retain(|binding| binding.table != table.id))?;
    }
    locations::release(db, table)?;
    compaction::cleanup::forget_rest(db, table.id)?;
    if !table.partition_keys.is_empty() {
        erasure::request_scrub(db);
    }
    debris::forget_table(db, table.id)?;
    write_ids::forget_table(db, table.id)?;
    history::forget_table(db, table.id);
    write_sets::forget_table(db, table.id)?;
    segments::forget_table(db, table.id)?;
    statistics::forget_table(db, table.id)?;
    access::forget_table(db, table)?;
    metastore::forget_table(db, table.id)?;
    SCHEMAS.clear(db, (table.id,))?;
    DROPPED.remove(db, table.id);
    TABLES.remove(db, table.id);
    Ok(())
}

pub(super) fn bind(db: &mut Db, name: &TableName, table: TableId, from: CommitNumber) -> Result<()> {
    edit_bindings(db, name, |bindings| bindings.push(Binding { table, from, until: None }))
}

fn unbind(db: &mut Db, name: &TableName, until: CommitNumber) -> Result<()> {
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
