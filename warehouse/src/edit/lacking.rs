//! The columns, and fields of structs, that an upsert's data lacks. It replaces whole rows, so it must find NULL there.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, Result, Schema, quoted};

use crate::columns::unexpected;
use crate::read::batches::column_named;

pub(super) struct Lacking(Vec<(Column, Vec<Path>)>);

/// The names of the fields that lead from a column to a part of it, through any lists and maps. Empty for all of it.
pub(super) type Path = Vec<String>;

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

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.0.iter().map(|(column, _)| column)
    }

    /// Fails if one of these rows has a value there.
    pub fn require_null(&self, replaced: &RecordBatch) -> Result<()> {
        for (Column { name, .. }, paths) in &self.0 {
            let values = column_named(replaced, name)?;
            for path in paths {
                if has_value(values, 0..values.len(), path)? {
                    return Err(refusal(name, path));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn paths(wanted: &DataType, given: Option<&DataType>) -> Vec<Path> {
    use DataType::*;
    match (wanted, given) {
        (_, None) => vec![Path::new()],
        (Struct(wanted), Some(Struct(given))) => {
            let mut found = Vec::new();
            for Column { name, data_type, .. } in wanted {
                let given = given.iter().find(|field| field.name == *name).map(|field| &field.data_type);
                found.extend(paths(data_type, given).into_iter().map(|rest| [vec![name.clone()], rest].concat()));
            }
            found
        }
        (List(wanted) | FixedSizeList(wanted, _), Some(List(given) | FixedSizeList(given, _)))
        | (Map(_, wanted), Some(Map(_, given))) => paths(wanted, Some(given)),
        _ => Vec::new(),
    }
}

/// Whether one of these rows of a column in its normal form has a value there.
pub(super) fn has_value(array: &ArrayRef, rows: impl IntoIterator<Item = usize>, path: &[String]) -> Result<bool> {
    let nulls = array.logical_nulls();
    let mut present = rows.into_iter().filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    let Some((name, rest)) = path.split_first() else { return Ok(present.next().is_some()) };
    // This leaves out the nested values of every other row.
    let present =
        take(array, &UInt64Array::from_iter_values(present.map(|row| row as u64)), None).map_err(unexpected)?;
    let (inner, path) = match present.data_type() {
        Arrow::Struct(_) => (present.as_struct().column_by_name(name), rest),
        Arrow::List(_) => (Some(present.as_list::<i32>().values()), path),
        Arrow::FixedSizeList(..) => (Some(present.as_fixed_size_list().values()), path),
        Arrow::Map(..) => (Some(present.as_map().values()), path),
        _ => (None, path),
    };
    inner.map_or(Ok(false), |inner| has_value(inner, 0..inner.len(), path))
}

fn refusal(column: &str, path: &[String]) -> Error {
    let fields = path.iter().rev().map(|name| format!("field {} of ", quoted(name)));
    let what = format!("{}column {}", String::from_iter(fields), quoted(column));
    Error::invalid(format!(
        "the data lacks {what}, and an upsert replaces whole rows, so it would erase a value; \
         add it to the data, as NULL if that is meant"
    ))
    .with("column", column)
}
