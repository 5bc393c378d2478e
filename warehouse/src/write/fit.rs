//! How some data's columns go into a table: by name, with NULL for a missing one and a lossless
//! cast where the types differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, Partitioning, Result, Schema};

use crate::columns::types::{from_arrow_schema, to_arrow_schema};
use crate::columns::{about_column, cast, unexpected};

pub(crate) struct Fit {
    /// The table's columns once this write has committed.
    pub arrow: SchemaRef,
    pub partitioning: Partitioning,
    /// The data's columns, if they add to the table's or fix a type.
    pub declared: Option<Schema>,
    /// For each of the table's columns, its place in the data.
    sources: Vec<Option<usize>>,
}

impl Fit {
    pub fn new(table: &TableInfo, data: &ArrowSchema, add_columns: bool) -> Result<Self> {
        let given = from_arrow_schema(data)?;
        if given.is_empty() {
            return Err(Error::invalid("the data has no columns"));
        }
        let (schema, declared) = merge(table, &given, add_columns)?;
        let partitioning = Partitioning::new(&table.partition_keys, &schema, &BTreeSet::new());
        partitioning.check_fits(&schema)?;
        partitioning.check_types()?;
        let sources = schema.columns().map(|column| given.position(&column.name)).collect();
        Ok(Self { arrow: Arc::new(to_arrow_schema(&schema)), partitioning, declared, sources })
    }

    pub fn conform(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.arrow.fields().iter().zip(&self.sources).map(|(field, source)| match source {
            Some(source) => {
                cast::lossless(batch.column(*source), field.data_type()).map_err(about_column(field.name()))
            }
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        });
        RecordBatch::try_new(self.arrow.clone(), columns.collect::<Result<_>>()?).map_err(unexpected)
    }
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
                let data_type = known.data_type.unify(&column.data_type).unwrap_or_else(|| known.data_type.clone());
                is_news |= data_type != known.data_type;
                Column::new(&known.name, data_type)
            }
            Err(_) if add_columns || table.schema.is_empty() => {
                is_news = true;
                let name = keys.position(&column.name).map_or(&column.name, |key| &table.partition_keys[key]);
                Column::new(name, column.data_type.clone())
            }
            Err(unknown) => {
                let message = format!("{}: {unknown} (add_columns would add it)", table.name);
                return Err(Error::invalid(message).with("table", &table.name).with("column", &column.name));
            }
        };
        declared.set(fitted.clone())?;
        schema.set(fitted)?;
    }
    Ok((schema, is_news.then_some(declared)))
}
