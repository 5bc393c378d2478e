//! The columns, and fields of structs, that an upsert's data lacks. It replaces whole rows, so it must find NULL there.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::Schema as ArrowSchema;
use txnstore_core::operations::{DataFile, TableInfo};
use txnstore_core::{Column, DataType, Error, Result, Schema, interrupt, quoted};

use crate::columns::types::to_field;
use crate::columns::unexpected;
use crate::read::file::{KeyValues, ParquetFile};

#[derive(Default)]
pub(super) struct Lacking(Vec<(Column, Vec<Path>)>);

/// The way down from a column to a part of it. Empty for all of it.
type Path = Vec<Step>;

#[derive(Clone)]
enum Step {
    Field(String),
    Items,
    Keys,
    Values,
}

impl Lacking {
    pub fn new(table: &TableInfo, given: &Schema) -> Self {
        let mut lacking = Vec::new();
        for column in table.schema.columns() {
            let paths = paths(&column.data_type, given.column(&column.name).map(|given| &given.data_type));
            if !paths.is_empty() {
                lacking.push((column.clone(), paths));
            }
        }
        Self(lacking)
    }

    /// Fails if one of the `replaced` rows of a file has a value there.
    pub fn require_null(
        &self,
        file: &ParquetFile,
        record: &DataFile,
        keys: &KeyValues,
        replaced: &BooleanBuffer,
    ) -> Result<()> {
        let has_values = |(column, _): &&(Column, _)| !record.column(&column.name).is_all_null(record.row_count);
        let columns: Vec<_> = self.0.iter().filter(has_values).collect();
        if columns.is_empty() {
            return Ok(());
        }
        let fields: Vec<_> = columns.iter().map(|(column, _)| to_field(&column.name, &column.data_type)).collect();
        let mut read = 0;
        for batch in file.read(Arc::new(ArrowSchema::new(fields)), keys)? {
            let batch = interrupt::check().and(batch)?;
            let replaced = replaced.slice(read, batch.num_rows());
            read += batch.num_rows();
            for ((column, paths), array) in columns.iter().zip(batch.columns()) {
                let old = rows_of(array, replaced.clone())?;
                for path in paths {
                    if has_value(&old, path)? {
                        return Err(refusal(&column.name, path));
                    }
                }
            }
        }
        Ok(())
    }
}

fn paths(wanted: &DataType, given: Option<&DataType>) -> Vec<Path> {
    use DataType::*;
    let below = |step: Step, wanted, given| {
        paths(wanted, given).into_iter().map(move |rest| [vec![step.clone()], rest].concat())
    };
    match (wanted, given) {
        (_, None) => vec![Path::new()],
        (Struct(wanted), Some(Struct(given))) => {
            let given = |name: &str| given.iter().find(|field| field.name == name).map(|field| &field.data_type);
            let of_field = wanted.iter().map(|field| (field, given(&field.name)));
            of_field
                .flat_map(|(field, given)| below(Step::Field(field.name.clone()), &field.data_type, given))
                .collect()
        }
        (List(wanted) | FixedSizeList(wanted, _), Some(List(given) | FixedSizeList(given, _))) => {
            below(Step::Items, wanted, Some(given)).collect()
        }
        (Map(key, value), Some(Map(given_key, given_value))) => {
            below(Step::Keys, key, Some(given_key)).chain(below(Step::Values, value, Some(given_value))).collect()
        }
        _ => Vec::new(),
    }
}

/// The chosen rows that are not NULL, with no nested value of any other row.
fn rows_of(array: &ArrayRef, chosen: BooleanBuffer) -> Result<ArrayRef> {
    let rows = chosen.set_indices().filter(|row| array.is_valid(*row)).map(|row| row as u64);
    arrow_select::take::take(array, &UInt64Array::from_iter_values(rows), None).map_err(unexpected)
}

/// `array` is in its normal form, and comes from [`rows_of`].
fn has_value(array: &ArrayRef, path: &[Step]) -> Result<bool> {
    let Some((step, rest)) = path.split_first() else { return Ok(array.logical_null_count() < array.len()) };
    let inner = match step {
        Step::Field(name) => array.as_struct().column_by_name(name),
        Step::Items => array
            .as_list_opt::<i32>()
            .map(|list| list.values())
            .or(array.as_fixed_size_list_opt().map(|list| list.values())),
        Step::Keys => Some(array.as_map().keys()),
        Step::Values => Some(array.as_map().values()),
    };
    inner.map_or(Ok(false), |inner| has_value(&rows_of(inner, BooleanBuffer::new_set(inner.len()))?, rest))
}

fn refusal(column: &str, path: &[Step]) -> Error {
    let fields = path.iter().rev().filter_map(|step| match step {
        Step::Field(name) => Some(format!("field {} of ", quoted(name))),
        _ => None,
    });
    let what = format!("{}column {}", String::from_iter(fields), quoted(column));
    Error::invalid(format!(
        "the data lacks {what}, and an upsert replaces whole rows, so it would erase a value; \
         add it to the data, as NULL if that is meant"
    ))
    .with("column", column)
}
