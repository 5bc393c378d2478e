//! How some data's columns go into a table: by name, with NULL for a missing one and a lossless
//! cast where the types differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, Partitioning, Result, Schema};

use crate::columns::check::admit;
use crate::columns::extensions::{has_bool8, refuse_codes, with_booleans, without_bool8};
use crate::columns::types::{from_arrow_schema, to_arrow_schema};
use crate::columns::{about_column, unexpected};

/// How the refusal of an unknown column ends.
pub(super) const TO_ADD: &str = " (add_columns would add it)";

pub(crate) struct Fit {
    /// The table's columns once this write has committed.
    pub arrow: SchemaRef,
    pub partitioning: Partitioning,
    /// The data's columns, if they add to the table's or fix a type.
    pub declared: Option<Schema>,
    pub schema: Schema,
    /// For each of the table's columns, its place in the data.
    sources: Vec<Option<usize>>,
}

impl Fit {
    pub fn new(table: &TableInfo, data: &ArrowSchema, add_columns: bool) -> Result<Self> {
        let mut fields = Vec::with_capacity(data.fields().len());
        for field in data.fields() {
            refuse_codes(field).map_err(about_column(field.name()))?;
            let known =
                table.schema.column(field.name()).filter(|known| !table.tentative_columns.contains(&known.name));
            let known = known.map_or(&DataType::Null, |known| &known.data_type);
            fields.push(if gives_booleans(field, known) { without_bool8(field) } else { field.clone() });
        }
        let given = from_arrow_schema(&ArrowSchema::new(fields))?;
        if given.is_empty() {
            return Err(Error::invalid("the data has no columns"));
        }
        let (schema, declared) = merge(table, &given, add_columns)?;
        let partitioning = Partitioning::new(&table.partition_keys, &schema, &BTreeSet::new());
        partitioning.check_fits(&schema)?;
        partitioning.check_types()?;
        if table.schema.is_empty() {
            table.check_rules(&schema)?;
        }
        let sources = schema.columns().map(|column| given.position(&column.name)).collect();
        Ok(Self { arrow: Arc::new(to_arrow_schema(&schema)), partitioning, declared, schema, sources })
    }

    /// The table as it will be once this write has committed.
    pub fn table(&self, before: &TableInfo) -> TableInfo {
        let mut table = before.clone();
        table.tentative_columns.retain(|name| self.declared.as_ref().is_none_or(|own| own.column(name).is_none()));
        table.schema = self.schema.clone();
        table
    }

    /// The rows as the table will have them. `first_row` is the batch's place in the whole of the data.
    pub fn conform(&self, batch: &RecordBatch, first_row: u64) -> Result<RecordBatch> {
        let mut columns = Vec::with_capacity(self.sources.len());
        for ((column, field), source) in self.schema.columns().zip(self.arrow.fields()).zip(&self.sources) {
            let Some(source) = *source else {
                columns.push(new_null_array(field.data_type(), batch.num_rows()));
                continue;
            };
            let (given, mut values) = (&batch.schema_ref().fields()[source], batch.column(source).clone());
            if gives_booleans(given, &column.data_type) {
                values = with_booleans(&values, given)?;
            }
            columns
                .push(admit(&values, &column.data_type).map_err(|misfit| misfit.in_column(&column.name, first_row))?);
        }
        RecordBatch::try_new(self.arrow.clone(), columns).map_err(unexpected)
    }
}

/// A `bool8` is a boolean, except to a column that holds such values as integers.
fn gives_booleans(given: &Field, column: &DataType) -> bool {
    has_bool8(given) && column.contains(&|part| matches!(part, DataType::Boolean | DataType::Null))
}

/// The table's schema with the given columns, and those columns as the table will have them if
/// the commit needs telling.
pub(crate) fn merge(table: &TableInfo, given: &Schema, add_columns: bool) -> Result<(Schema, Option<Schema>)> {
    let (mut schema, mut declared, mut is_news) = (table.schema.clone(), Schema::default(), false);
    let keys = table.partitioning();
    for column in given.columns() {
        let fitted = match table.schema.require(&column.name) {
            Ok(known) if table.tentative_columns.contains(&known.name) && column.data_type != DataType::Null => {
                is_news = true;
                Column::new(&known.name, column.data_type.clone())
            }
            Ok(known) => {
                let data_type = filled(&known.data_type, &column.data_type, add_columns);
                is_news |= data_type != known.data_type;
                Column::new(&known.name, data_type)
            }
            Err(_) if add_columns || table.schema.is_empty() => {
                is_news = true;
                let name = keys.position(&column.name).map_or(&column.name, |key| &table.partition_keys[key]);
                Column::new(name, column.data_type.clone())
            }
            Err(unknown) => {
                let message = format!("{}: {unknown}{TO_ADD}", table.name);
                return Err(Error::invalid(message).with("table", &table.name).with("column", &column.name));
            }
        };
        declared.set(fitted.clone())?;
        schema.set(fitted)?;
    }
    schema.check_width(&table.schema)?;
    Ok((schema, is_news.then_some(declared)))
}

/// The table's type, with the data's in each part that has none yet, and if it `adds_fields` with the data's other
/// fields. The other parts are left to the cast.
pub(super) fn filled(known: &DataType, given: &DataType, adds_fields: bool) -> DataType {
    use DataType::{FixedSizeList, List, Map, Null, Struct};
    let inner = |known, given| Box::new(filled(known, given, adds_fields));
    match (known, given) {
        (Null, _) => given.clone(),
        _ if known == given || !(adds_fields || known.contains(&|part| *part == Null)) => known.clone(),
        (List(item), List(its) | FixedSizeList(its, _)) => List(inner(item, its)),
        (FixedSizeList(item, size), List(its) | FixedSizeList(its, _)) => FixedSizeList(inner(item, its), *size),
        (Map(key, value), Map(its_key, its_value)) => Map(inner(key, its_key), inner(value, its_value)),
        (Struct(fields), Struct(its)) => {
            let field = |field: &Column| match its.iter().find(|its| its.name == field.name) {
                Some(its) => Column::new(&field.name, filled(&field.data_type, &its.data_type, adds_fields)),
                None => field.clone(),
            };
            let is_new = |its: &&Column| adds_fields && fields.iter().all(|field| field.name != its.name);
            Struct(fields.iter().map(field).chain(its.iter().filter(is_new).cloned()).collect())
        }
        _ => known.clone(),
    }
}
