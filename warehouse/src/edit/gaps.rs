//! What some rows of an upsert or a merge left out. A host's objects need not all have the same columns, or the same
//! fields of a struct. Arrow has NULL in those gaps, so the host tells of them in the column's metadata.

use std::collections::{BTreeSet, HashMap, HashSet};

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType as Arrow, Field, FieldRef, Schema as ArrowSchema};
use txnstore_core::{Column, DataType, Error, Result, quoted};

use super::lacking::{Path, has_value};
use crate::columns::about_column;
use crate::columns::given::Given;
use crate::read::batches::column_named;

const METADATA_KEY: &str = "txnstore:omitted";
const MASK_KEY: &str = "txnstore:omitted_rows";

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

    /// Each with its column's name, from the schema of some data or of a batch of it.
    pub(super) fn paths_in(schema: &ArrowSchema) -> impl Iterator<Item = (&String, Path)> {
        schema.fields().iter().flat_map(|field| {
            let paths =
                field.metadata().get(METADATA_KEY).and_then(|paths| serde_json::from_str::<Vec<Path>>(paths).ok());
            paths.into_iter().flatten().map(|path| (field.name(), path))
        })
    }

    /// After its own columns, a merge's data may have one of these for each, which tells the rows that left it out.
    pub(crate) fn mask() -> Field {
        Field::new("", Arrow::Boolean, false).with_metadata(HashMap::from([(MASK_KEY.to_owned(), String::new())]))
    }

    pub(super) fn is_mask(field: &Field) -> bool {
        *field == Self::mask()
    }
}

/// The data's columns, without those that only tell what its rows left out.
pub(crate) fn own_fields(data: &ArrowSchema) -> &[FieldRef] {
    &data.fields()[..data.fields().iter().take_while(|field| !Omitted::is_mask(field)).count()]
}

/// One part of a column that some rows left out. The rows that they replace must have NULL there.
pub(super) struct Gaps {
    pub column: Column,
    pub path: Path,
    /// The numbers of the rows with no value there.
    rows: HashSet<usize>,
}

impl Gaps {
    pub fn new(column: Column, path: Path) -> Self {
        Self { column, path, rows: HashSet::new() }
    }

    /// Notes the gaps in some of an upsert's rows. In a key, a field that is left out is NULL, as in a filter.
    pub fn add(&mut self, values: &ArrayRef, first_row: usize, is_key: bool) -> Result<()> {
        for row in 0..values.len() {
            match self.may_be_in(values, row)? {
                true if is_key && self.path.is_empty() => {
                    return Err(Self::lacking_key(&self.column.name, (first_row + row) as u64));
                }
                true => drop(self.rows.insert(first_row + row)),
                false => {}
            }
        }
        Ok(())
    }

    /// Fails if one of these stored rows has a value that the row which replaces it, by its number, left out.
    pub fn require_null(&self, replaced: &RecordBatch, numbers: &[usize]) -> Result<()> {
        let values = column_named(replaced, &self.column.name)?;
        for (row, number) in numbers.iter().enumerate() {
            if self.rows.contains(number) && self.has_value(values, row)? {
                let why = "some rows lack it, and an upsert replaces whole rows, so this one would erase a value; \
                           give it in every row, as NULL if that is meant";
                return Err(self.refusal(*number as u64, why));
            }
        }
        Ok(())
    }

    pub fn lacking_key(column: &str, row: u64) -> Error {
        Self::new(Column::new(column, DataType::Null), Path::new())
            .refusal(row, "it is a key, and some rows lack it; give it in every row")
    }

    /// Whether this row of the data may have left it out. A struct that is NULL has left out no field.
    pub fn may_be_in(&self, column: &ArrayRef, row: usize) -> Result<bool> {
        Ok((self.path.is_empty() || column.is_valid(row)) && !self.has_value(column, row)?)
    }

    pub fn has_value(&self, column: &ArrayRef, row: usize) -> Result<bool> {
        has_value(column, [row], &self.path)
    }

    pub fn refusal(&self, row: u64, why: &str) -> Error {
        let fields = String::from_iter(self.path.iter().map(|name| format!("field {}: ", quoted(name))));
        about_column(&self.column.name)(Error::invalid(format!("row {row}: {fields}{why}")).with("row", row))
    }
}
