//! Making a table.

use super::api::{CreateTable, OneTable, TableInfo};
use super::names::TableName;
use super::partitioning::Partitioning;
use super::schemas::{self, SCHEMAS, TableSchema};
use super::{Kind, TABLES, Table, UNREGISTERED, alter, join, locations, lookup};
use crate::db::{Db, log};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::location::Location;
use crate::segments::{adoption, schedule};
use crate::txns::history::{self, Change};
use crate::txns::write_ids;
use crate::values::{Column, DataType, Schema};
use crate::{access, compaction, identity, limits, statistics};

pub(crate) fn create_table(db: &mut Db, args: CreateTable) -> Result<TableInfo> {
    let name = TableName::parse(&args.table)?;
    let managed = args.managed.unwrap_or(true);
    let schema = TableSchema::new(args.schema.clone().unwrap_or_default(), |_| false);
    let partition_keys = checked_keys(&args.partition_keys, &schema, managed)?;
    check_properties(db, &args)?;
    if (args.adopt || args.adopted.is_some()) && !(args.adopt && managed && args.location.is_some()) {
        return Err(Error::invalid("adopt needs a managed table, and the location of its files"));
    }
    let location = args.location.as_deref().map(|given| locations::normalize(db, given, managed)).transpose()?;
    if let Some(existing) = lookup::registered(db, &name)? {
        return accept_existing(db, &existing, &args, location.as_deref());
    }

    if managed {
        schema.columns.check_width(&Schema::default())?;
    }
    let inherited = UNREGISTERED.take(db, (&name.database.to_string(), &name.name))?;
    let blank = match inherited {
        Some(id) => TABLES.expect(db, id)?,
        None => Table::unregistered(db, &name),
    };
    let mut default = default_for(db, &name);
    if args.default_location_is_taken || locations::overlapping(db, &default)?.is_some() {
        // No name holds a dot, so this is no other table's default.
        default = format!("{default}.{}", blank.id.0);
        if args.default_location_is_taken && Location::of(&default) != Location::Inside {
            // Other stores may have a table of this name and id in the same warehouse.
            default = format!("{default}.{:08x}", identity::current(db)?.id >> 32);
        }
    }
    let table = Table {
        kind: if managed { Kind::Managed } else { Kind::Foreign },
        chose_location: location.is_none(),
        location: location.unwrap_or(default),
        partition_keys,
        properties: args.properties,
        creator: db.caller.user.clone(),
        created_ms: db.wall_ms,
        ..blank
    };
    if managed && !table.has_its_files_cleaned() {
        access::checks::may_stop_cleaner(db)?;
    }
    locations::claim(db, &table)?;
    table.save(db);
    let (commit, mut changes) = (db.next_commit(), Vec::new());
    if args.adopt {
        let unread = || Error::invalid("adopt needs a host that reads Parquet").with("needs_files", true);
        let all = adoption::adopt(db, &table, &schema, commit, args.adopted.ok_or_else(unread)?, args.figures_txn)?;
        changes.push(Change { table: table.id, operation: "adopt".into(), rows: all.row_count.unwrap_or_default() });
    }
    history::record(db, commit, None, changes)?;
    alter::bind(db, &name, table.id, commit)?;
    schemas::save(db, table.id, commit, &schema);
    if managed {
        write_ids::inherit(db, &table)?;
        statistics::foreign::forget_table(db, table.id)?;
        compaction::queue::hand_to_own_workers(db, table.id)?;
        schedule::refresh(db, &table)?;
    }
    log!(db, INFO, "created the table {name}");
    Ok(table.info(db, &name, schema))
}

pub(crate) fn default_for(db: &Db, name: &TableName) -> String {
    join(db.settings.warehouse.as_deref().unwrap_or_default(), &name.default_location())
}

pub(crate) fn default_location(db: &Db, args: OneTable) -> Result<String> {
    Ok(default_for(db, &TableName::parse(&args.table)?))
}

/// The keys as the schema spells them.
fn checked_keys(keys: &[String], schema: &TableSchema, managed: bool) -> Result<Vec<String>> {
    limits::check_count("partition keys", keys.len(), limits::DEPTH)?;
    schema.columns.check_types()?;
    let keys: Vec<_> =
        keys.iter().map(|key| schema.columns.column(key).map_or(key, |column| &column.name).clone()).collect();
    Schema::new(keys.iter().map(|key| Column::new(key, DataType::Null)))
        .map_err(|error| error.about("partition_keys"))?;
    let partitioning = Partitioning::new(&keys, &schema.columns, &schema.tentative);
    partitioning.check_types()?;
    if managed && !schema.columns.is_empty() {
        partitioning.check_fits(&schema.columns)?;
    }
    Ok(keys)
}

pub(super) fn check_properties(db: &Db, args: &CreateTable) -> Result<()> {
    limits::check_count("properties", args.properties.len(), limits::COLUMNS)?;
    for (key, value) in &args.properties {
        limits::check_text("a property's name", key, limits::TEXT_BYTES)?;
        limits::check_text(&format!("the property {}", quoted(key)), value, limits::LONG_TEXT_BYTES)?;
    }
    db.settings.for_table(&args.properties).map(drop)
}

fn accept_existing(db: &Db, table: &Table, args: &CreateTable, location: Option<&str>) -> Result<TableInfo> {
    let latest = schemas::latest(db, table.id)?;
    let first = SCHEMAS.under(db, (table.id,)).first()?.map(|(_, schema)| schema.columns).unwrap_or_default();
    let folded = |keys: &[String]| keys.iter().map(|key| key.to_lowercase()).collect::<Vec<_>>();
    let typed = |schema: &Schema| {
        schema.columns().map(|column| (column.name.to_lowercase(), column.data_type.clone())).collect::<Vec<_>>()
    };
    let difference = if !args.exist_ok {
        "; pass exist_ok to use it".to_owned()
    } else if args.managed.unwrap_or(true) != table.is_managed() {
        format!(", with managed = {}", table.is_managed())
    } else if !args.partition_keys.is_empty() && folded(&args.partition_keys) != folded(&table.partition_keys) {
        format!(", with the partition keys {:?}", table.partition_keys)
    } else if location.is_some_and(|location| location != table.location) {
        format!(", with the location {}", quoted(&table.location))
    } else if args.properties.iter().any(|(key, value)| table.properties.get(key) != Some(value)) {
        ", with other properties".to_owned()
    } else if args.schema.as_ref().is_some_and(|given| ![typed(&first), typed(&latest.columns)].contains(&typed(given)))
    {
        // The first schema counts too, so that a job that has since added columns can start again.
        ", with another schema".to_owned()
    } else {
        return Ok(table.info(db, &table.name, latest));
    };
    let message = format!("the table {} already exists{difference}", table.name);
    Err(Error::new(ErrorKind::AlreadyExists, message).with("table", table.name.to_string()))
}
