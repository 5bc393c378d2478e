//! A table's definition: `create`, `alter` and `drop`.

use clap::{ArgGroup, Args, ValueHint};
use serde_json::json;
use txnstore::operations::{Alteration, CreateTable, TableInfo};
use txnstore::{Column, DataType, Result, Schema};

use super::args::{distinct, pair, typed_column};
use super::target::OneTable;
use super::write::{Change, report};
use super::{Output, progress};

#[derive(Args)]
pub struct Create {
    #[command(flatten)]
    of: OneTable,
    /// Such as id=int64; with none, the first write gives them
    #[arg(value_name = "COLUMN=TYPE", value_parser = typed_column)]
    columns: Vec<(String, DataType)>,
    /// The partition keys, outermost first
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,
    #[command(flatten)]
    rules: Rules,
    /// The directory or s3:// URL of its files; by default inside the store
    #[arg(long, value_hint = ValueHint::DirPath)]
    location: Option<String>,
    /// Succeed if the table is there already, and agrees with these arguments
    #[arg(long)]
    exist_ok: bool,
}

#[derive(Args)]
#[group(skip)]
struct Rules {
    /// The columns whose values no two rows may share; '' is none
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    primary_key: Option<Vec<String>>,
    /// All the columns that may hold no NULL; '' is none
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    not_null: Option<Vec<String>>,
    /// The columns that each file is sorted by; '' is none
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    sort_by: Option<Vec<String>>,
    /// Whether an edit marks rows as deleted and rewrites no file, as in a new table with a primary key
    #[arg(long, value_name = "BOOL")]
    merge_on_read: Option<bool>,
    /// Set a property, such as retention_ms=7d; may be repeated
    #[arg(long = "property", value_name = "NAME=VALUE", value_parser = pair)]
    properties: Vec<(String, String)>,
}

const CHANGES: [&str; 10] = [
    "add",
    "rename",
    "drop",
    "cast",
    "primary_key",
    "not_null",
    "sort_by",
    "merge_on_read",
    "properties",
    "drop_property",
];

#[derive(Args)]
#[command(group = ArgGroup::new("changes").args(CHANGES).multiple(true).required(true))]
pub struct Alter {
    #[command(flatten)]
    change: Change,
    /// Add a column, or a nested field such as a.b; may be repeated
    #[arg(long, value_name = "COLUMN=TYPE", value_parser = typed_column)]
    add: Vec<(String, DataType)>,
    /// Rename one, before the other changes; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
    rename: Vec<(String, String)>,
    /// Drop these
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    drop: Vec<String>,
    /// Change one's type, if no value is lost; may be repeated
    #[arg(long, value_name = "COLUMN=TYPE", value_parser = typed_column)]
    cast: Vec<(String, DataType)>,
    #[command(flatten)]
    rules: Rules,
    /// Remove a property; may be repeated
    #[arg(long, value_name = "NAME")]
    drop_property: Vec<String>,
}

/// An empty argument is an empty list.
fn names(given: Option<Vec<String>>) -> Option<Vec<String>> {
    given.map(|names| if names == [""] { Vec::new() } else { names })
}

pub fn create(Create { of, columns, partition_by, rules, location, exist_ok }: Create, output: Output) -> Result<()> {
    let schema = Schema::new(columns.into_iter().map(|(name, data_type)| Column::new(name, data_type)))?;
    let definition = CreateTable {
        table: of.table,
        schema: Some(schema).filter(|schema| !schema.is_empty()),
        partition_keys: partition_by,
        primary_key: names(rules.primary_key).unwrap_or_default(),
        not_null: names(rules.not_null).unwrap_or_default(),
        sort_by: names(rules.sort_by).unwrap_or_default(),
        merge_on_read: rules.merge_on_read,
        properties: distinct("--property", rules.properties)?,
        location,
        exist_ok,
        ..Default::default()
    };
    // So that a wrong rule leaves no store behind.
    TableInfo::to_be(&definition)?;
    let store = of.target.open_or_create()?;
    let table = store.create_table_from_here(definition)?.info()?;
    output.line(&table, format!("The table {} is ready.", table.name))
}

pub fn alter(Alter { change, add, rename, drop, cast, rules, drop_property }: Alter, output: Output) -> Result<()> {
    let set = rules.properties.into_iter().map(|(name, value)| (name, Some(value)));
    let properties = distinct("--property", set.chain(drop_property.into_iter().map(|name| (name, None))))?;
    let alteration = Alteration {
        add,
        rename,
        drop,
        cast,
        primary_key: names(rules.primary_key),
        not_null: names(rules.not_null),
        sort_by: names(rules.sort_by),
        merge_on_read: rules.merge_on_read,
        properties,
        ..Default::default()
    };
    let table = &change.of.table;
    let commit = change.commit(&*change.of.target.open()?, |txn| {
        progress::spinning(output, format!("alter {table}"), || txn.alter(table, alteration))
    })?;
    report(&commit, format!("Altered {table}"), output)
}

pub fn drop(OneTable { target, table }: OneTable, output: Output) -> Result<()> {
    let store = target.open()?;
    progress::spinning(output, format!("drop {table}"), || store.drop_table(&table))?;
    output.line(&json!({"dropped": table}), format!("Dropped {table}."))
}
