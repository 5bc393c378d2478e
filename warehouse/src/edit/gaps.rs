//! What some rows of an upsert left out. A host's objects need not all have the same columns, or the same
//! fields of a struct. Arrow has NULL in those gaps, so the host tells of them in the column's metadata.

use std::collections::{BTreeSet, HashMap};

use arrow_array::{Array, ArrayRef};
use arrow_schema::Field;
use txnstore_core::{DataType, Error, Result, quoted};

use super::lacking::{Path, has_value};
use crate::columns::about_column;
use crate::columns::given::Given;

const METADATA_KEY: &str = "txnstore:omitted";

/// The parts of one column that some of its rows left out.
#[derive(Clone, Debug, Default)]
pub struct Omitted(BTreeSet<Path>);

impl Omitted {
    /// Some rows left out all of it.
    pub fn whole_column() -> Self {
        Self([Path::new()].into())
    }

    /// Notes the fields of structs that these values lack.
    pub fn note(&mut self, values: &[Given], declared: &DataType) {
        if declared.contains(&|part| matches!(part, DataType::Struct(_))) {
            values.iter().for_each(|value| self.note_below(&mut Vec::new(), value, declared));
        }
    }

    fn note_below<'a>(&mut self, path: &mut Vec<&'a str>, given: &Given, declared: &'a DataType) {
        match (given, declared) {
            (Given::Record(_) | Given::Map(_), DataType::Struct(fields)) => {
                let record = if let Given::Record(record) = given { record.as_slice() } else { &[] };
                for (place, field) in fields.iter().enumerate() {
                    path.push(&field.name);
                    // Most records have the fields in their order.
                    match record.iter().cycle().skip(place).take(record.len()).find(|(name, _)| *name == field.name) {
                        Some((_, value)) => self.note_below(path, value, &field.data_type),
                        None => drop(self.0.insert(path.iter().map(|name| (*name).to_owned()).collect())),
                    }
                    path.pop();
                }
            }
            (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
                items.iter().for_each(|given| self.note_below(path, given, item));
            }
            (Given::List(pairs), DataType::Map(_, value)) => {
                pairs.iter().filter_map(Given::as_pair).for_each(|(_, given)| self.note_below(path, given, value));
            }
            (Given::Record(entries), DataType::Map(_, value)) => {
                entries.iter().for_each(|(_, given)| self.note_below(path, given, value));
            }
            (Given::Map(entries), DataType::Map(_, value)) => {
                entries.iter().for_each(|(_, given)| self.note_below(path, given, value));
            }
            _ => {}
        }
    }

    /// The column's field, for the schema of the data or of one batch of it.
    pub fn mark(&self, mut field: Field) -> Field {
        if !self.0.is_empty() {
            field.metadata_mut().insert(METADATA_KEY.to_owned(), serde_json::json!(self.0).to_string());
        }
        field
    }

    pub(super) fn paths_in(field: &Field) -> Vec<Path> {
        field.metadata().get(METADATA_KEY).and_then(|paths| serde_json::from_str(paths).ok()).unwrap_or_default()
    }
}

/// One part of a column that some rows left out. The rows that they replace must have NULL there.
pub(super) struct Gaps {
    pub field: Field,
    pub path: Path,
    /// The numbers of the rows with no value there, by their keys.
    pub rows: HashMap<Box<[u8]>, u64>,
}

impl Gaps {
    /// Whether this row of the data may have left it out. A struct that is NULL has left out no field.
    pub fn may_be_in(&self, column: &ArrayRef, row: usize) -> Result<bool> {
        Ok((self.path.is_empty() || column.is_valid(row)) && !self.has_value(column, row)?)
    }

    pub fn has_value(&self, column: &ArrayRef, row: usize) -> Result<bool> {
        has_value(column, [row], &self.path)
    }

    pub fn refusal(&self, row: u64, why: &str) -> Error {
        let fields = String::from_iter(self.path.iter().map(|name| format!("field {}: ", quoted(name))));
        about_column(self.field.name())(Error::invalid(format!("row {row}: {fields}{why}")).with("row", row))
    }
}
