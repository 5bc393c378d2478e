//! Making a table.

use super::{adoption, leftovers};
use crate::catalog::{self, locations, lookup, properties, schemas};
use crate::compaction;
use crate::db::identity;
use crate::error::Reason;
use crate::location::Location;
use crate::prelude::*;
use crate::records::{Change, Kind, RowCounts, SCHEMAS, TABLES, Table, TableName, TableSchema, UNREGISTERED};
use crate::statistics::foreign;
use crate::txns::{history, past, write_ids};

pub(crate) fn create_table(db: &mut Db, args: CreateTable) -> Result<TableInfo> {
    let wanted = Wanted::parse(&args)?;
    if args.managed.unwrap_or(true) { create_managed(db, wanted, args) } else { create_foreign(db, wanted, args) }
}

fn create_managed(db: &mut Db, mut wanted: Wanted, mut args: CreateTable) -> Result<TableInfo> {
    wanted.schema.lineage.grow(&wanted.schema.columns);
    let Wanted { name, schema, keys } = &wanted;
    if !schema.columns.is_empty() {
        Partitioning::new(keys, &schema.columns, &schema.tentative).check_fits(&schema.columns)?;
    }
    properties::check(db, &args.properties)?;
    if (args.adopt || args.adopted.is_some()) && !(args.adopt && args.location.is_some()) {
        return Err(Error::invalid(CANNOT_ADOPT));
    }
    args.location = args.location.map(|given| locations::normalize(db, &given, true)).transpose()?;
    if let Some(existing) = lookup::registered(db, name)? {
        return accept_existing(db, &existing, Kind::Managed, &args);
    }
    schema.columns.check_width(&Schema::default())?;
    let mut table = wanted.draft(db, Kind::Managed, &mut args)?;
    table.note_features(schema);
    if !table.has_its_files_cleaned() {
        properties::may_stop_cleaner(db)?;
    }
    let (commit, mut changes) = (register(db, &table, schema)?, Vec::new());
    if args.adopt {
        let unread = || {
            Error::invalid("adopt needs a host that reads Parquet")
                .with("needs_files", true)
                .because(Reason::NeedsFiles)
        };
        let all = adoption::adopt(db, &table, schema, commit, args.adopted.ok_or_else(unread)?, args.figures_txn)?;
        let rows = all.row_count.unwrap_or_default();
        let counts = Some(RowCounts { inserted: rows, ..RowCounts::default() });
        changes.push(Change { table: table.id, operation: "adopt".into(), rows, counts });
    }
    history::record_concerning(db, commit, None, changes, Some(table.id))?;
    past::follow_properties(db, &table, &Default::default())?;
    write_ids::inherit(db, &table)?;
    // The name may have had figures and jobs before it was created.
    foreign::forget_table(db, table.id)?;
    compaction::queue::hand_to_own_workers(db, table.id)?;
    leftovers::refresh(db, &table)?;
    Ok(table.info(db, name, schema.clone()))
}

fn create_foreign(db: &mut Db, wanted: Wanted, mut args: CreateTable) -> Result<TableInfo> {
    properties::check(db, &args.properties)?;
    if args.adopt || args.adopted.is_some() {
        return Err(Error::invalid(CANNOT_ADOPT));
    }
    if wanted.schema.rules != Rules::default() {
        return Err(Error::invalid("primary_key, not_null, sort_by and merge_on_read need a managed table"));
    }
    args.location = args.location.map(|given| locations::normalize(db, &given, false)).transpose()?;
    if let Some(existing) = lookup::registered(db, &wanted.name)? {
        return accept_existing(db, &existing, Kind::Foreign, &args);
    }
    let table = wanted.draft(db, Kind::Foreign, &mut args)?;
    let commit = register(db, &table, &wanted.schema)?;
    history::record(db, commit, None, Vec::new())?;
    Ok(table.info(db, &wanted.name, wanted.schema))
}

const CANNOT_ADOPT: &str = "adopt needs a managed table, and the location of its files";

struct Wanted {
    name: TableName,
    schema: TableSchema,
    /// As the schema spells them.
    keys: Vec<String>,
}

impl Wanted {
    fn parse(args: &CreateTable) -> Result<Self> {
        let name = TableName::parse(&args.table)?;
        let mut schema = TableSchema::new(args.schema.clone().unwrap_or_default(), |_| false);
        schema.rules = args.rules(&schema.columns)?;
        limits::check_count("partition keys", args.partition_keys.len(), limits::DEPTH)?;
        schema.columns.check_types()?;
        let spelt = |key: &String| schema.columns.column(key).map_or(key, |column| &column.name).clone();
        let keys: Vec<_> = args.partition_keys.iter().map(spelt).collect();
        Schema::new(keys.iter().map(|key| Column::new(key, DataType::Null)))
            .map_err(|error| error.about("partition_keys"))?;
        Partitioning::new(&keys, &schema.columns, &schema.tentative).check_types()?;
        Ok(Self { name, schema, keys })
    }

    /// The table's record, which takes over that of its name if it has one.
    fn draft(&self, db: &mut Db, kind: Kind, args: &mut CreateTable) -> Result<Table> {
        let name = &self.name;
        let inherited = UNREGISTERED.take(db, (&name.database.to_string(), &name.name))?;
        let blank = match inherited {
            Some(id) => TABLES.expect(db, id)?,
            None => Table::unregistered(db, name),
        };
        let mut default = locations::default_for(db, name);
        if args.default_location_is_taken || locations::overlapping(db, &default)?.is_some() {
            // No name holds a dot, so this is no other table's default.
            default = format!("{default}.{}", blank.id.0);
            if args.default_location_is_taken && Location::of(&default) != Location::Inside {
                // Other stores may have a table of this name and id in the same warehouse.
                default = format!("{default}.{:08x}", identity::current(db)?.id >> 32);
            }
        }
        Ok(Table {
            kind,
            chose_location: args.location.is_none(),
            location: args.location.take().unwrap_or(default),
            partition_keys: self.keys.clone(),
            properties: std::mem::take(&mut args.properties),
            creator: db.caller.user.clone(),
            created_ms: db.wall_ms,
            ..blank
        })
    }
}

/// Gives the commit that makes it.
fn register(db: &mut Db, table: &Table, schema: &TableSchema) -> Result<CommitNumber> {
    locations::claim(db, table)?;
    table.save(db);
    let commit = db.next_commit();
    catalog::bind(db, &table.name, table.id, commit)?;
    schemas::save(db, table.id, commit, schema);
    log!(db, INFO, "created the table {}", table.name);
    Ok(commit)
}

fn accept_existing(db: &Db, table: &Table, kind: Kind, args: &CreateTable) -> Result<TableInfo> {
    let latest = schemas::latest(db, table.id)?;
    let first = SCHEMAS.under(db, (table.id,)).first()?.map(|(_, schema)| schema.columns).unwrap_or_default();
    let folded = |keys: &[String]| keys.iter().map(|key| key.to_lowercase()).collect::<Vec<_>>();
    let typed = |schema: &Schema| {
        schema.columns().map(|column| (column.name.to_lowercase(), column.data_type.clone())).collect::<Vec<_>>()
    };
    let rules = &latest.rules;
    let difference = if !args.exist_ok {
        "; pass exist_ok to use it".to_owned()
    } else if kind != table.kind {
        format!(", with managed = {}", table.is_managed())
    } else if !args.partition_keys.is_empty() && folded(&args.partition_keys) != folded(&table.partition_keys) {
        format!(", with the partition keys {:?}", table.partition_keys)
    } else if !args.primary_key.is_empty() && folded(&args.primary_key) != folded(&rules.primary_key) {
        format!(", with the primary key {:?}", rules.primary_key)
    } else if !args.sort_by.is_empty() && folded(&args.sort_by) != folded(&rules.sort_by) {
        format!(", with sort_by = {:?}", rules.sort_by)
    } else if folded(&args.not_null).iter().any(|name| !folded(&rules.not_null).contains(name)) {
        format!(", with not_null = {:?}", rules.not_null)
    } else if args.merge_on_read.is_some_and(|wanted| wanted != rules.merge_on_read) {
        format!(", with merge_on_read = {}", rules.merge_on_read)
    } else if args.location.as_ref().is_some_and(|location| *location != table.location) {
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
