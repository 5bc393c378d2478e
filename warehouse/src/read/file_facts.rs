//! What is certain about each data file, in the form that a query engine prunes by.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray, StructArray, UInt64Array};
use arrow_schema::{Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::location::join;
use txnstore_core::operations::{DataFile, Directory, FileListing, TableInfo};
use txnstore_core::{DataType, Partitions, Result, Schema, Snapshot, Store, Value};

use super::batches::batch_of;
use super::chosen::ChosenFile;
use super::facts::Facts;
use super::file::{ParquetFile, key_values};
use super::search::{Reach, Search, list};
use crate::columns::types::{to_arrow_schema, to_field};
use crate::columns::unexpected;
use crate::columns::values::column_of;
use crate::expression::bounds::Verdict;
use crate::files::machine;
use crate::filter::{Filter, Predicate};

/// A table's files, for an engine that reads them itself.
#[non_exhaustive]
pub struct FileFacts {
    /// The table's schema, partition keys included.
    pub schema: SchemaRef,
    pub table: TableInfo,
    pub files: Vec<ChosenFile>,
    /// A row for each file, with a struct for each column of the table, named by its place: `min`, `max`, `has_nulls`
    /// and `has_values`. NULL in any of those is "not known". A partition key's `min` is its value.
    pub bounds: RecordBatch,
    /// What `now()` is to its filter.
    pub now_ms: u64,
}

impl FileFacts {
    /// Of the files that may hold a match.
    pub(crate) fn at(
        snapshot: &Snapshot,
        table: &str,
        partitions: Option<Partitions>,
        filter: Option<&Filter>,
    ) -> Result<Self> {
        let Some(filter) = filter else {
            return Self::new(snapshot.store(), &list(snapshot, table, partitions, true)?, &[], 0);
        };
        let (reach, now_ms) = (Reach { partitions, needs_figures: true, is_latest: false }, machine::now_ms());
        let search = Search::new(snapshot, table, reach, |table| Predicate::new(filter, table, now_ms))?.narrowed();
        Self::new(snapshot.store(), &search.listing, &search.verdicts, now_ms)
    }

    /// From a listing with figures. With no filter there are no `verdicts`.
    pub(crate) fn new(store: &Store, listing: &FileListing, verdicts: &[Verdict], now_ms: u64) -> Result<Self> {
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

        let chosen = |(place, (directory, file, _)): (usize, &(&Directory, &DataFile, _))| ChosenFile {
            path: store.resolve(&join(&table.location, &directory.path_of(file))),
            size: file.size,
            rows: file.row_count,
            partition: directory.partition.clone(),
            is_partial: verdicts.get(place) == Some(&Verdict::Some),
            row_groups: None,
            state: file.state.clone(),
            is_plain: table.has_plain(&file.state),
        };
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (place, column) in table.schema.columns().enumerate() {
            let facts: Vec<_> = files
                .iter()
                .map(|(_, file, keys)| Facts::of(Some(file), keys, &column.name).for_any_engine())
                .collect();
            columns.push(to_struct(&facts, &column.data_type)?);
            fields.push(Field::new(place.to_string(), columns[place].data_type().clone(), false));
        }
        let bounds = batch_of(Arc::new(ArrowSchema::new(fields)), columns, files.len())?;
        let files = files.iter().enumerate().map(chosen).collect();
        Ok(Self { schema: to_arrow_schema(&table.schema).into(), table: table.clone(), files, bounds, now_ms })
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
