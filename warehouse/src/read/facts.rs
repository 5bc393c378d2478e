//! What is certain about each data file, in the form that a query engine prunes by.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray, StructArray, UInt64Array};
use arrow_schema::{Field, Schema as ArrowSchema, SchemaRef};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::statistics::Statistics;
use txnstore_core::location::join;
use txnstore_core::operations::{ColumnFigures, DataFile, FileListing, TableInfo};
use txnstore_core::{Column, DataType, Result, Schema, Store, Value};

use super::file::{KeyValues, ParquetFile, key_values};
use super::irregular::{is_arrows, is_misleading};
use super::writers::Writer;
use crate::columns::types::{from_arrow_schema, to_arrow_schema, to_field};
use crate::columns::values::{column_of, value_at};
use crate::columns::widen::holds_every;
use crate::columns::{cast, unexpected};

/// A table's files, for an engine that reads them itself.
#[non_exhaustive]
pub struct FileFacts {
    /// The table's schema, partition keys included.
    pub schema: SchemaRef,
    pub table: TableInfo,
    /// A row for each file: `path` (or URL), `size`, `rows`, `partition`, and then for each column of the table a
    /// struct of `min`, `max`, `has_nulls` and `has_values`. NULL in any of those is "not known". A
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
        let rows: UInt64Array = files.iter().map(|(_, file, _)| file.row_count).collect();
        let partitions = StringArray::from_iter_values(files.iter().map(|(directory, ..)| &directory.partition));
        let mut columns: Vec<(String, ArrayRef)> = vec![
            ("path".into(), Arc::new(paths)),
            ("size".into(), Arc::new(sizes)),
            ("rows".into(), Arc::new(rows)),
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

/// A row for each row group, with a struct for each of the `chosen` columns, named by its place in `table`.
pub(super) fn of_row_groups(files: &[ParquetFile], table: &Schema, chosen: &Schema) -> Result<RecordBatch> {
    let groups = || files.iter().flat_map(|file| (0..file.footer().num_row_groups()).map(move |place| (file, place)));
    let paths: StringArray = groups().map(|(file, _)| Some(&*file.path)).collect();
    let places: UInt64Array = groups().map(|(_, place)| Some(place as u64)).collect();
    let mut columns: Vec<(String, ArrayRef)> =
        vec![("path".into(), Arc::new(paths)), ("row_group".into(), Arc::new(places))];
    for (place, column) in table.columns().enumerate().filter(|(_, column)| chosen.column(&column.name).is_some()) {
        let mut facts = Vec::new();
        for file in files {
            let unknown = || vec![Facts::default(); file.footer().num_row_groups()];
            facts.extend(Facts::of_row_groups(file, column).unwrap_or_else(unknown));
        }
        columns.push((place.to_string(), to_struct(&facts, &column.data_type)?));
    }
    RecordBatch::try_from_iter(columns).map_err(unexpected)
}

#[derive(Clone, Default)]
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

    /// `None` if the footer is not believed about the column.
    fn of_row_groups(file: &ParquetFile, column: &Column) -> Option<Vec<Self>> {
        let (footer, groups) = (file.footer(), file.footer().row_groups());
        let converter =
            StatisticsConverter::try_new(&column.name, file.schema(), footer.file_metadata().schema_descr()).ok()?;
        let leaf = converter.parquet_column_index().filter(|_| !column.data_type.is_nested())?;
        let stored = from_arrow_schema(&ArrowSchema::new(vec![converter.arrow_field().clone()])).ok()?;
        let stored = &stored.column(&column.name)?.data_type;
        let is_believed = is_arrows(file) || Writer::of(footer).is_believed_about(stored);
        if !is_believed || !holds_every(&column.data_type, stored) {
            return None;
        }
        let field = to_field(&column.name, &column.data_type);
        let mins = cast::lossless(&converter.row_group_mins(groups).ok()?, field.data_type()).ok()?;
        let maxes = cast::lossless(&converter.row_group_maxes(groups).ok()?, field.data_type()).ok()?;

        let mut facts = Vec::new();
        for (place, group) in groups.iter().enumerate() {
            let chunk = group.column(leaf);
            let statistics = chunk.statistics().filter(|found| !found.is_min_max_deprecated() && !is_misleading(chunk));
            let nulls = statistics.and_then(Statistics::null_count_opt);
            facts.push(Self {
                min: statistics.and_then(|_| value_at(&mins, place)),
                max: statistics.and_then(|_| value_at(&maxes, place)),
                has_nulls: nulls.map(|nulls| nulls > 0),
                has_values: nulls.map(|nulls| nulls < group.num_rows() as u64),
            });
        }
        Some(facts)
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
