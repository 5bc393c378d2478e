//! What a table asks of its rows, and how it keeps them.

use serde::{Deserialize, Serialize};

use super::{Column, DataType, Schema, SchemaVersion};
use crate::error::{Error, Result, quoted};
use crate::limits;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub primary_key: Vec<String>,
    /// With those of the key.
    pub not_null: Vec<String>,
    pub sort_by: Vec<String>,
    /// Files of earlier versions are in another order.
    pub sorted_since: SchemaVersion,
    pub merge_on_read: bool,
}

impl Rules {
    /// As the schema spells them. A table with no schema yet can name any columns, which its first write must have.
    pub fn checked(mut self, schema: &Schema) -> Result<Self> {
        self.primary_key = spelt("primary_key", &self.primary_key, schema, true)?;
        self.sort_by = spelt("sort_by", &self.sort_by, schema, true)?;
        let listed = spelt("not_null", &self.not_null, schema, false)?;
        let mut not_null = Schema::default();
        for name in self.primary_key.iter().chain(&listed) {
            not_null.set(Column::new(name, DataType::Null))?;
        }
        self.not_null = not_null.columns().map(|column| column.name.clone()).collect();
        Ok(self)
    }
}

fn spelt(argument: &str, names: &[String], schema: &Schema, needs_order: bool) -> Result<Vec<String>> {
    limits::check_count(&format!("columns in {argument}"), names.len(), limits::COLUMNS)?;
    let mut found = Schema::default();
    for name in names {
        let column = match schema.is_empty() {
            true => Column::new(name, DataType::Null),
            false => schema.require(name).map_err(|error| error.about(argument))?.clone(),
        };
        let refuse =
            |why: String| Error::invalid(format!("{argument}: column {} {why}", quoted(name))).with("column", name);
        if needs_order && column.data_type.is_nested() {
            return Err(refuse(format!("is of type {}, which has no order", column.data_type)));
        }
        if found.column(name).is_some() {
            return Err(refuse("is named twice".into()));
        }
        found.set(column).map_err(|error| error.about(argument))?;
    }
    Ok(found.columns().map(|column| column.name.clone()).collect())
}
