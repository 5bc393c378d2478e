//! Tables as Hive's clients see them.

use std::borrow::Cow;

use super::filter::{Filter, Operand};
use super::patterns::Pattern;
use super::{figures, most, types};
use crate::access::checks;
use crate::catalog::{lookup, schemas};
use crate::prelude::*;
use crate::records::{DatabaseName, HIVE_TABLES, StoredColumn, Table, TableDetails, TableName};
use crate::rights;
use crate::statistics::stated;

pub(super) const MANAGED: &str = "MANAGED_TABLE";
pub(super) const EXTERNAL: &str = "EXTERNAL_TABLE";
pub(super) const VIEW: &str = "VIRTUAL_VIEW";
pub(super) const INSERT_ONLY: [(&str, &str); 2] =
    [("transactional", "true"), ("transactional_properties", "insert_only")];

pub(crate) fn list(db: &Db, args: HiveTables) -> Result<Vec<HiveTable>> {
    let database = DatabaseName::parse(&args.database)?;
    let named = |name: &str| TableName::parse_in(Some(&args.database), name);
    if let Some(name) = args.table.as_deref().map(named).transpose()? {
        checks::table(db, Privilege::Read, &name.to_string(), None)?;
        let table = definition(db, &lookup::require(db, &name)?)?;
        if is_withheld(&table, &args) {
            let why = "is an insert-only table, which a client without the INSERT_ONLY_TABLES capability would misread";
            return Err(Error::invalid(format!("{name} {why}")).with("table", name.to_string()));
        }
        return Ok(vec![finish(db, table, &args)?]);
    }

    let (pattern, filter) =
        (Pattern::of_names(args.pattern.as_deref())?, Filter::parse(args.filter.as_deref(), field)?);
    limits::check_count("tables", args.names.as_ref().map_or(0, Vec::len), limits::ITEMS)?;
    let names = args.names.clone().map_or_else(
        || lookup::tables(db, Tables { database: Some(database.to_string()), ..Default::default() }),
        Ok,
    )?;
    let mut names: Vec<_> =
        names.iter().filter_map(|name| named(name).ok()).filter(|name| pattern.matches(&name.name)).collect();
    names.sort_by(|a, b| a.name.cmp(&b.name));
    names.dedup();
    let mut tables = Vec::new();
    for name in names {
        if tables.len() >= most(args.limit) {
            break;
        }
        let Some(table) = lookup::registered(db, &name)? else { continue };
        let shown = definition(db, &table)?;
        let text_of = |field: &Field| match field {
            Field::Name => Some(name.name.as_str()),
            Field::Type => Some(shown.table_type.as_str()),
            Field::Owner => shown.owner.as_deref(),
            Field::Parameter(key) => shown.parameters.get(key).map(String::as_str),
        };
        let operand = |field: &Field| Some(Cow::Owned(Operand::new(text_of(field)?, &DataType::String)));
        if rights::may_read(db, table.id)? && !is_withheld(&shown, &args) && filter.matches(&operand) {
            tables.push(finish(db, shown, &args)?);
        }
    }
    Ok(tables)
}

/// Such a reader would take every directory, aborted and replaced ones too.
fn is_withheld(table: &HiveTable, args: &HiveTables) -> bool {
    let has =
        |(key, value): &(&str, &str)| table.parameters.get(*key).is_some_and(|own| own.eq_ignore_ascii_case(value));
    !args.brief && !args.reads_insert_only && INSERT_ONLY.iter().all(has)
}

fn finish(db: &Db, mut table: HiveTable, args: &HiveTables) -> Result<HiveTable> {
    if args.brief {
        return Ok(HiveTable { columns: Vec::new(), partition_keys: Vec::new(), extra: None, ..table });
    }
    if table.managed || figures::are_kept_for_whole(&table) {
        let reader = stated::Reader::new(db, &table.name, args.valid_write_ids.as_deref())?;
        table.statistics_valid = figures::show(&reader, "", &mut table.parameters)?;
    }
    Ok(table)
}

#[derive(Clone)]
enum Field {
    Name,
    Type,
    Owner,
    Parameter(String),
}

fn field(name: &str) -> Result<(Field, DataType)> {
    let field = match name.strip_prefix("hive_filter_field_").and_then(|rest| rest.split_once("__")) {
        Some(("tableName", "")) => Field::Name,
        Some(("tableType", "")) => Field::Type,
        Some(("owner", "")) => Field::Owner,
        Some(("params", key)) => Field::Parameter(key.to_owned()),
        _ => return Err(Error::invalid(format!("{} is not a table's name, type, owner or parameter", quoted(name)))),
    };
    Ok((field, DataType::String))
}

/// Without its figures.
pub(super) fn definition(db: &Db, table: &Table) -> Result<HiveTable> {
    let (given, managed, mut parameters) =
        (HIVE_TABLES.get(db, table.id)?, table.is_managed(), table.properties.clone());
    let details = if managed {
        parameters.extend(INSERT_ONLY.map(|(key, value)| (key.to_owned(), value.to_owned())));
        derived(db, table, MANAGED, given)?
    } else {
        given.map_or_else(|| derived(db, table, EXTERNAL, None), Ok)?
    };
    Ok(HiveTable {
        name: table.name.to_string(),
        id: table.id,
        managed,
        location: (details.table_type != VIEW).then(|| table.location.clone()),
        table_type: details.table_type,
        owner: details.owner,
        columns: convert_all(details.columns),
        partition_keys: convert_all(details.partition_keys),
        parameters,
        created_ms: table.created_ms,
        extra: details.extra,
        ..Default::default()
    })
}

/// From the core's schema, with the owner and the comments that a client has given.
fn derived(db: &Db, table: &Table, table_type: &str, given: Option<TableDetails>) -> Result<TableDetails> {
    let schema = schemas::latest(db, table.id)?;
    let partitioning = schema.partitioning(table);
    let given = given.unwrap_or_else(|| TableDetails { owner: table.creator.clone(), ..TableDetails::default() });
    let commented: Vec<_> =
        given.columns.iter().chain(&given.partition_keys).filter(|old| old.comment.is_some()).collect();
    let column = |column: &Column, data_type: &DataType| {
        let name = column.name.to_lowercase();
        let comment = commented.iter().find(|old| old.name == name).and_then(|old| old.comment.clone());
        StoredColumn { name, r#type: types::hive_name(data_type), comment }
    };
    let key = |key: &Column| match key.data_type {
        DataType::Null | DataType::Time(_) => column(key, &DataType::String),
        _ => column(key, &key.data_type),
    };
    let columns = schema.columns.columns().filter(|column| partitioning.position(&column.name).is_none());
    Ok(TableDetails {
        table_type: table_type.to_owned(),
        owner: given.owner.clone(),
        columns: columns.map(|found| column(found, &found.data_type)).collect(),
        partition_keys: partitioning.keys().iter().map(key).collect(),
        extra: None,
    })
}
