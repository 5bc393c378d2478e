//! What is certain about each data file, in the form that a query engine prunes by.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray, StructArray, UInt64Array};
use arrow_schema::{Field, SchemaRef};
use txnstore_core::operations::{ColumnFigures, DataFile, FileListing, TableInfo};
use txnstore_core::{DataType, Result, Store, Value};

use super::file::{KeyValues, key_values};
use crate::columns::types::{to_arrow_schema, to_field};
use crate::columns::unexpected;
use crate::columns::values::column_of;
use crate::files::join;

/// A table's files, for an engine that reads them itself.
#[non_exhaustive]
pub struct FileFacts {
    /// The table's schema, partition keys included.
    pub schema: SchemaRef,
    pub table: TableInfo,
    /// A row for each file: `path` (or URL), `size`, `partition`, and then for each column of the table a struct of
    /// `min`, `max`, `has_nulls` and `has_values`. NULL in any of those is "not known". A
    /// partition key's `min` is its value.
    pub files: RecordBatch,
}

impl FileFacts {
    /// From a listing with figures.
    pub(crate) fn new(store: &Store, listing: &FileListing) -> Result<Self> {
        let table = &listing.table;
        let keys = listing
            .directories
            .iter()
            .map(|directory| key_values(table, &directory.partition))
            .collect::<Result<Vec<_>>>()?;
        let directories = listing.directories.iter().zip(&keys);
        let files: Vec<_> = directories
            .flat_map(|(directory, keys)| directory.files.iter().map(move |file| (directory, file, keys)))
            .collect();

        let paths = StringArray::from_iter_values(
            files.iter().map(|(directory, file, _)| store.resolve(&join(&table.location, &directory.path_of(file)))),
        );
        let sizes = UInt64Array::from_iter_values(files.iter().map(|(_, file, _)| file.size));
        let partitions = StringArray::from_iter_values(files.iter().map(|(directory, ..)| &directory.partition));
        let mut columns: Vec<(String, ArrayRef)> = vec![
            ("path".into(), Arc::new(paths)),
            ("size".into(), Arc::new(sizes)),
            ("partition".into(), Arc::new(partitions)),
        ];
        for (place, column) in table.schema.columns().enumerate() {
            let facts: Vec<_> = files.iter().map(|(_, file, keys)| Facts::of(file, keys, &column.name)).collect();
            columns.push((place.to_string(), to_struct(&facts, &column.data_type)?));
        }
        let files = RecordBatch::try_from_iter(columns).map_err(unexpected)?;
        Ok(Self { schema: to_arrow_schema(&table.schema).into(), table: table.clone(), files })
    }
}

struct Facts {
    min: Option<Value>,
    max: Option<Value>,
    has_nulls: Option<bool>,
    has_values: Option<bool>,
}

impl Facts {
    fn of(file: &DataFile, keys: &KeyValues, column: &str) -> Self {
        if let Some(value) = keys.get(column) {
            return Self {
                min: value.clone(),
                max: value.clone(),
                has_nulls: Some(value.is_none()),
                has_values: Some(value.is_some()),
            };
        }
        let ColumnFigures { null_count, min, max, bounds_exact, .. } = &*file.column(column);
        // Engines disagree on where NaN sorts, so a file that may hold one has no bounds.
        let may_hold_nan = matches!((min, max), (Some(Value::Float(_)), None))
            || matches!(max, Some(Value::Float(max)) if max.is_nan());
        let bound = |bound: &Option<Value>| bound.clone().filter(|_| *bounds_exact && !may_hold_nan);
        Self {
            min: bound(min),
            max: bound(max),
            has_nulls: null_count.map(|nulls| nulls > 0),
            // A count of no rows may come from a footer that had its total wrong.
            has_values: null_count.zip(file.row_count.filter(|rows| *rows > 0)).map(|(nulls, rows)| nulls < rows),
        }
    }
}

fn to_struct(facts: &[Facts], data_type: &DataType) -> Result<ArrayRef> {
    let bound_type = if data_type.is_nested() { &DataType::Null } else { data_type };
    let bounds = |name, pick: fn(&Facts) -> Option<&Value>| {
        let field = to_field(name, bound_type);
        column_of(facts.iter().map(pick), field.data_type()).map(|values| (Arc::new(field), values))
    };
    let flags = |name, pick: fn(&Facts) -> Option<bool>| {
        let values: ArrayRef = Arc::new(facts.iter().map(pick).collect::<BooleanArray>());
        (Arc::new(Field::new(name, values.data_type().clone(), true)), values)
    };
    Ok(Arc::new(StructArray::from(vec![
        bounds("min", |facts| facts.min.as_ref())?,
        bounds("max", |facts| facts.max.as_ref())?,
        flags("has_nulls", |facts| facts.has_nulls),
        flags("has_values", |facts| facts.has_values),
    ])))
}
