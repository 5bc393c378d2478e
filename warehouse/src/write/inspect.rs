//! Checking that a file which another writer made fits its table, and taking its record.

use std::path::Path;

use txnstore_core::operations::{DataFile, TableInfo};
use txnstore_core::{Column, Error, ErrorKind, Partition, Reason, Result, Schema, quoted};

use super::fit;
use crate::columns::types::from_arrow_schema;
use crate::read::file::ParquetFile;
use crate::read::footer;

/// A bad file here is bad input, not damage to the store.
pub(crate) fn refusal(error: Error, file: &Path) -> Error {
    match error.kind() {
        ErrorKind::Corrupted => error.as_kind(ErrorKind::InvalidArgument),
        _ if error.is(Reason::NamesFile) => error,
        _ => error.about(file.display()).of_file(file.to_string_lossy()),
    }
}

/// Also gives the columns that the file adds or types, and puts them in `table`.
pub(super) fn inspect(
    file: &ParquetFile,
    name: String,
    table: &mut TableInfo,
    partition: &Partition,
    may_add_columns: bool,
) -> Result<(DataFile, Option<Schema>)> {
    let given = columns_with_keys(file, table, partition)?;
    let (schema, declared) = fit::merge(table, &given, may_add_columns)?;
    check_spelling(&given, &schema)?;
    table.schema = schema;
    let mut figures = footer::figures(file, &table.schema)?;
    footer::count_nulls(file, &mut figures, &table.schema, &table.not_null)?;
    for column in declared.iter().flat_map(Schema::columns) {
        if figures.get(&column.name).is_some_and(|figures| figures.is_all_null(Some(file.rows()))) {
            table.tentative_columns.insert(column.name.clone());
        } else {
            table.tentative_columns.remove(&column.name);
        }
    }
    table.check_rules(&table.schema)?;
    footer::check_keys(file, &figures, &table.partitioning(), partition, &table.schema)?;
    let record = DataFile {
        name,
        size: file.size(),
        row_count: Some(file.rows()),
        columns: figures,
        all_columns: true,
        ..Default::default()
    };
    // The store gives a file the figures of its partition keys, and checks those.
    record.require_no_null(
        table.not_null.iter().filter(|name| table.partitioning().position(name).is_none()),
        &table.schema,
    )?;
    Ok((record, declared))
}

/// A key that neither the table nor the file has a type for takes that of the caller's value.
pub(super) fn columns_with_keys(file: &ParquetFile, table: &TableInfo, partition: &Partition) -> Result<Schema> {
    let (mut columns, partitioning) = (from_arrow_schema(file.schema())?, table.partitioning());
    for (key, value) in partitioning.keys().iter().zip(partitioning.values(partition)?) {
        if columns.column(&key.name).is_none() && key.data_type == txnstore_core::DataType::Null {
            columns.set(Column::new(&key.name, value.map_or(key.data_type.clone(), |value| value.natural_type())))?;
        }
    }
    Ok(columns)
}

/// PyArrow matches a file's columns to the table's exactly.
pub(crate) fn check_spelling(given: &Schema, table: &Schema) -> Result<()> {
    let mut pairs = given.columns().filter_map(|given| Some((&given.name, &table.column(&given.name)?.name)));
    match pairs.find(|(given, known)| given != known) {
        None => Ok(()),
        Some((given, known)) => Err(Error::invalid(format!(
            "its column {} must be spelt as the table's is, {}",
            quoted(given),
            quoted(known)
        ))),
    }
}
