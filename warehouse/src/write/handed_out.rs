//! Directories that were handed to other writers: checking, syncing and recording what they put there.

use std::path::{Path, PathBuf};

use txnstore_core::operations::{DataFile, TableInfo};
use txnstore_core::{Column, Error, ErrorKind, Partition, Result, Schema, Transaction, WriteDir, quoted};

use super::fit;
use crate::columns::types::from_arrow_schema;
use crate::disk::{self, Syncs};
use crate::read::file::ParquetFile;
use crate::read::footer;

/// Records every file in the directory, with the figures that its footer proves.
pub(crate) fn seal(txn: &Transaction, directory: &WriteDir) -> Result<()> {
    let (mut table, path) = (txn.table_for_write(&directory.table)?, PathBuf::from(directory.path()));
    let (mut files, mut declared, may_add_columns) = (Vec::new(), None, table.schema.is_empty());
    for name in data_file_names(&path)? {
        let inspected = inspect(&path, name.clone(), &mut table, &directory.partition, may_add_columns);
        let (file, columns) = inspected.map_err(|error| refusal(error, &path.join(&name)))?;
        for column in columns.iter().flat_map(Schema::columns) {
            declared.get_or_insert_with(Schema::default).set(column.clone())?;
        }
        files.push(file);
    }
    record(txn, directory, files, declared)
}

/// Records the files that the caller names, with the caller's figures.
pub(crate) fn add_files(txn: &Transaction, directory: &WriteDir, files: Vec<DataFile>) -> Result<()> {
    let (table, path) = (txn.table_for_write(&directory.table)?, PathBuf::from(directory.path()));
    let present = disk::list(&path)?
        .into_iter()
        .filter_map(|entry| Some((entry.file_name(), entry.metadata().ok().filter(|file| file.is_file())?.len())));
    let present: std::collections::HashMap<_, _> = present.collect();
    for file in &files {
        match present.get(std::ffi::OsStr::new(&file.name)) {
            Some(size) if *size == file.size => {}
            Some(size) => {
                return Err(Error::invalid(format!(
                    "the file {} has {size} bytes, not {}",
                    quoted(&file.name),
                    file.size
                )));
            }
            None => {
                return Err(Error::invalid(format!("there is no file {} in {}", quoted(&file.name), path.display())));
            }
        }
    }
    // A table with no schema takes that of the first file, if that is Parquet.
    let first = files
        .first()
        .filter(|_| table.schema.is_empty())
        .and_then(|file| ParquetFile::open(&path.join(&file.name), None).ok());
    let declared = first
        .map(|file| fit::merge(&table, &columns_with_keys(&file, &table, &directory.partition)?, true))
        .transpose()?;
    record(txn, directory, files, declared.and_then(|(_, declared)| declared))
}

fn record(txn: &Transaction, directory: &WriteDir, files: Vec<DataFile>, declared: Option<Schema>) -> Result<()> {
    let (mut syncs, names) = (Syncs::default(), files.iter().map(|file| file.name.as_str()));
    syncs.new_directory(
        Path::new(&directory.path()),
        names,
        Path::new(&directory.write.root),
        directory.directory().is_first,
    );
    syncs.run()?;
    txn.fill(directory, files, declared)
}

/// As in Hive, a name that begins with `_` or `.` is no data.
fn data_file_names(directory: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in disk::list(directory)? {
        let refuse = |why: &str| Err(refusal(Error::invalid(why), &entry.path()));
        match entry.file_name().into_string() {
            Ok(name) if name.starts_with(['_', '.']) => {}
            Ok(name) if entry.file_type().is_ok_and(|kind| kind.is_file()) => names.push(name),
            Ok(_) => {
                return refuse("it is not a plain file; write each partition's files straight into its own write_dir");
            }
            Err(_) => return refuse("its name is not UTF-8"),
        }
    }
    names.sort();
    Ok(names)
}

/// A bad file here is bad input, not damage to the store.
fn refusal(error: Error, file: &Path) -> Error {
    match error.kind() {
        ErrorKind::Corrupted => error.as_kind(ErrorKind::InvalidArgument),
        _ if error.context().contains_key("path") => error,
        _ => error.about(file.display()).with("path", file),
    }
}

/// Also gives the columns that the file adds or types, and puts them in `table`.
fn inspect(
    directory: &Path,
    name: String,
    table: &mut TableInfo,
    partition: &Partition,
    may_add_columns: bool,
) -> Result<(DataFile, Option<Schema>)> {
    let file = ParquetFile::open(&directory.join(&name), None)?;
    let given = columns_with_keys(&file, table, partition)?;
    let (schema, declared) = fit::merge(table, &given, may_add_columns)?;
    if let Some((given, known)) = given
        .columns()
        .filter_map(|given| Some((given, schema.column(&given.name)?)))
        .find(|(given, known)| given.name != known.name)
    {
        return Err(Error::invalid(format!(
            "its column {} must be spelt as the table's is, {}",
            quoted(&given.name),
            quoted(&known.name)
        )));
    }
    table.schema = schema;
    let figures = footer::figures(&file, &table.schema)?;
    for column in declared.iter().flat_map(Schema::columns) {
        if figures.get(&column.name).is_some_and(|figures| figures.is_all_null(Some(file.rows()))) {
            table.tentative_columns.insert(column.name.clone());
        } else {
            table.tentative_columns.remove(&column.name);
        }
    }
    footer::check_keys(&file, &table.partitioning(), partition, &table.schema)?;
    Ok((
        DataFile { name, size: file.size(), row_count: Some(file.rows()), columns: figures, all_columns: true },
        declared,
    ))
}

/// A key that neither the table nor the file has a type for takes that of the caller's value.
fn columns_with_keys(file: &ParquetFile, table: &TableInfo, partition: &Partition) -> Result<Schema> {
    let (mut columns, partitioning) = (from_arrow_schema(file.schema())?, table.partitioning());
    for (key, value) in partitioning.keys().iter().zip(partitioning.values(partition)?) {
        if columns.column(&key.name).is_none() && key.data_type == txnstore_core::DataType::Null {
            columns.set(Column::new(&key.name, value.map_or(key.data_type.clone(), |value| value.natural_type())))?;
        }
    }
    Ok(columns)
}
