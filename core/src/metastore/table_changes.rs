//! Creating, altering and dropping tables for Hive's clients.
//!
//! They take the locks that they want themselves, so a change to a foreign table heeds none.

use super::tables::{EXTERNAL, INSERT_ONLY, MANAGED};
use super::{Parameters, check_kept, checked_location, databases, figures, partitions, stamp, tables, types};
use crate::access::checks;
use crate::catalog::lookup;
use crate::compaction;
use crate::location::join;
use crate::partitions::escape;
use crate::prelude::*;
use crate::records::{HIVE_TABLES, TABLES, Table, TableDetails, TableName};
use crate::tables::{alter, create, dropping};

pub(crate) fn change(db: &mut Db, mut args: ChangeHiveTable) -> Result<()> {
    let name = TableName::parse(&args.table)?;
    match (args.change, args.definition.take()) {
        (HiveChange::Drop, _) => remove(db, lookup::require(db, &name)?),
        (HiveChange::Create, Some(new)) => create(db, &name, normalized(new)?),
        (HiveChange::Alter, Some(new)) => alter(db, lookup::require(db, &name)?, normalized(new)?, &args),
        (_, None) => Err(Error::invalid("creating or altering a table needs its definition")),
    }
}

pub(super) fn remove(db: &mut Db, table: Table) -> Result<()> {
    match table.is_managed() {
        true => dropping::drop_table(db, DropTable { table: table.name.to_string(), ..Default::default() }),
        false => dropping::remove(db, table),
    }
}

fn is_transactional(parameters: &Parameters) -> bool {
    parameters
        .iter()
        .any(|(key, value)| key.eq_ignore_ascii_case("transactional") && value.eq_ignore_ascii_case("true"))
}

fn normalized(mut table: HiveTable) -> Result<HiveTable> {
    check_kept(&table.parameters, &table.columns, table.extra.as_deref())?;
    check_kept(&Parameters::new(), &table.partition_keys, None)?;
    limits::check_optional_text("owner", table.owner.as_deref())?;
    limits::check_text("table_type", &table.table_type, limits::TEXT_BYTES)?;
    table
        .columns
        .iter_mut()
        .chain(&mut table.partition_keys)
        .for_each(|column| column.name = column.name.to_lowercase());
    // Hive deletes and moves the files of its own tables. txnstore does neither, and so says, as
    // Hive 4 does, that they are external: clients then expect their files to stay where they are.
    if ["", MANAGED].contains(&table.table_type.as_str()) {
        let is_external = !is_transactional(&table.parameters);
        table.table_type = if is_external { EXTERNAL } else { MANAGED }.to_owned();
        table.parameters.extend(is_external.then(|| ("EXTERNAL".to_owned(), "TRUE".to_owned())));
    }
    Ok(table)
}

fn create(db: &mut Db, name: &TableName, mut new: HiveTable) -> Result<()> {
    let home = databases::require(db, &name.database)?.location.unwrap_or_default();
    // A dropped table leaves its directories, whose write ids would pass for the new one's.
    let needs_fresh_directory = is_transactional(&new.parameters);
    let location = match &new.location {
        Some(given) => Some(checked_location(db, given, None, &home)?),
        None if home == databases::default_location(db, &name.database) => None,
        None if needs_fresh_directory => Some(format!("{home}/{}.{}", escape(&name.name), db.counters.commit + 1)),
        None => Some(join(&home, &escape(&name.name))),
    };
    let stated = figures::are_kept_for_whole(&new).then(|| figures::take(&mut new.parameters));
    stamp(db, &mut new.parameters);
    let definition = CreateTable {
        table: name.to_string(),
        schema: Some(types::schema(&new.columns, &new.partition_keys)?),
        partition_keys: new.partition_keys.iter().map(|key| key.name.clone()).collect(),
        location,
        properties: std::mem::take(&mut new.parameters),
        managed: Some(false),
        default_location_is_taken: needs_fresh_directory,
        ..CreateTable::default()
    };
    let id = create::create_table(db, definition)?.id;
    let table = TABLES.expect(db, id)?;
    save_details(db, &table, new);
    stated.map_or(Ok(()), |stated| figures::start(db, &table, "", stated))
}

fn save_details(db: &mut Db, table: &Table, new: HiveTable) {
    let HiveTable { table_type, owner, columns, partition_keys, extra, .. } = new;
    let (columns, partition_keys) = (convert_all(columns), convert_all(partition_keys));
    HIVE_TABLES.put(db, table.id, &TableDetails { table_type, owner, columns, partition_keys, extra });
}

fn alter(db: &mut Db, table: Table, mut new: HiveTable, args: &ChangeHiveTable) -> Result<()> {
    let old = tables::definition(db, &table)?;
    check_expected(&old, &args.expect)?;
    let new_name = if new.name.is_empty() { table.name.clone() } else { TableName::parse(&new.name)? };
    checks::table(db, Privilege::Modify, &new_name.to_string(), None)?;
    let home = databases::location(db, &new_name.database)?;
    let location =
        new.location.as_ref().map(|given| checked_location(db, given, Some(&table.location), &home)).transpose()?;
    if !agree(&old.partition_keys, &new.partition_keys) {
        return Err(cannot_alter(&old, "its partition keys cannot be changed"));
    }
    new.location = location;
    if old.managed {
        alter_managed(db, table, &old, new, new_name)
    } else {
        alter_foreign(db, table, &old, new, new_name, args)
    }
}

fn alter_managed(db: &mut Db, mut table: Table, old: &HiveTable, mut new: HiveTable, name: TableName) -> Result<()> {
    // A writer's copy may lack the columns that another has added since.
    if !agree(&old.columns[..new.columns.len().min(old.columns.len())], &new.columns) {
        return Err(cannot_alter(old, "it is a managed table, whose columns come from its files"));
    }
    if new.location.is_some() && new.location != old.location {
        return Err(cannot_alter(old, "it is a managed table, which cannot be moved"));
    }
    require_still_transactional(old, &new)?;
    figures::take(&mut new.parameters);
    new.parameters.retain(|key, _| INSERT_ONLY.iter().all(|(implied, _)| implied != key));
    let properties = std::mem::take(&mut new.parameters);
    if table.properties != properties {
        compaction::request_review(db);
    }
    alter::redefine(db, &mut table, CreateTable { properties, ..CreateTable::default() })?;
    save_details(db, &table, new);
    if name == table.name {
        return Ok(());
    }
    require_free(db, &name)?;
    alter::rename_table(
        db,
        RenameTable { table: table.name.to_string(), new_name: name.to_string(), ..Default::default() },
    )
}

fn alter_foreign(
    db: &mut Db,
    mut table: Table,
    old: &HiveTable,
    mut new: HiveTable,
    name: TableName,
    args: &ChangeHiveTable,
) -> Result<()> {
    require_still_transactional(old, &new)?;
    let stated = figures::are_kept_for_whole(&new).then(|| figures::take(&mut new.parameters));
    stamp(db, &mut new.parameters);
    let definition = CreateTable {
        schema: Some(types::schema(&new.columns, &new.partition_keys)?),
        location: new.location.take(),
        properties: std::mem::take(&mut new.parameters),
        ..CreateTable::default()
    };
    alter::redefine(db, &mut table, definition)?;
    stated.map_or(Ok(()), |stated| figures::restate(db, &table, "", stated, args.writer.as_ref()))?;
    follow_columns(db, &table, &old.columns, &new.columns, args.cascade)?;
    save_details(db, &table, new);
    if name == table.name {
        return Ok(());
    }
    require_free(db, &name)?;
    alter::rename(db, table, name)
}

/// Iceberg tells a lost race from other failures by these words.
fn check_expected(table: &HiveTable, expected: &Parameters) -> Result<()> {
    let Some((key, value)) = expected.iter().find(|(key, value)| table.parameters.get(*key) != Some(value)) else {
        return Ok(());
    };
    let found = table.parameters.get(key).map_or("null", String::as_str);
    let message = format!(
        "The table has been modified. The parameter value for key '{key:.1024}' is '{found:.1024}', not '{value:.1024}'"
    );
    Err(Error::new(ErrorKind::WriteConflict, message).with("table", &table.name))
}

fn require_still_transactional(old: &HiveTable, new: &HiveTable) -> Result<()> {
    let stops = is_transactional(&old.parameters) && !is_transactional(&new.parameters);
    if stops { Err(cannot_alter(old, "a transactional table stays so")) } else { Ok(()) }
}

fn cannot_alter(table: &HiveTable, why: &str) -> Error {
    Error::invalid(format!("cannot alter {}: {why}", table.name)).with("table", &table.name)
}

fn agree(old: &[HiveColumn], new: &[HiveColumn]) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(is_same)
}

fn is_same((old, new): (&HiveColumn, &HiveColumn)) -> bool {
    old.name == new.name && old.r#type.eq_ignore_ascii_case(&new.r#type)
}

/// A column that is dropped, renamed or retyped loses its figures.
fn follow_columns(db: &mut Db, table: &Table, old: &[HiveColumn], new: &[HiveColumn], cascade: bool) -> Result<()> {
    if cascade {
        partitions::set_all_columns(db, table, new)?;
    }
    if old == new {
        return Ok(());
    }
    let kept: std::collections::BTreeMap<_, _> = new.iter().map(|column| (&column.name, column)).collect();
    let gone = old.iter().filter(|old| kept.get(&old.name).is_none_or(|new| !is_same((old, new))));
    figures::forget_columns(db, table, gone.map(|column| column.name.clone()).collect())
}

fn require_free(db: &Db, new_name: &TableName) -> Result<()> {
    databases::require(db, &new_name.database)?;
    if lookup::registered(db, new_name)?.is_some() {
        // Iceberg looks for these words.
        let message = format!("new table {new_name} already exists");
        return Err(Error::new(ErrorKind::AlreadyExists, message).with("table", new_name.to_string()));
    }
    Ok(())
}
