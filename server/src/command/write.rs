//! Changing a table's rows: `append`, `upsert`, `delete` and `adopt`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use txnstore::interchange::json;
use txnstore::location::Location;
use txnstore::operations::{Commit, CreateTable};
use txnstore::{
    Error, ErrorKind, Result, Store, Transaction, TransactionOptions, WriteOptions, from_arrow_schema, quoted,
};

use super::parquet_files::{self, Input};
use super::target::OneTable;
use super::words::count;
use super::{Output, progress, show};

#[derive(Args)]
pub struct Append {
    #[command(flatten)]
    change: Change,
    /// Parquet files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The partition keys of the table, if this makes it
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,
    /// Add the columns that the table lacks, where otherwise they are refused
    #[arg(long)]
    add_columns: bool,
}

#[derive(Args)]
pub struct Upsert {
    #[command(flatten)]
    change: Change,
    /// Parquet files with the same columns
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The columns of the key
    #[arg(long, required = true, value_name = "COLUMN", value_delimiter = ',')]
    on: Vec<String>,
}

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    change: Change,
    /// SQL; or a JSON object of columns, each with a value or a list of them, all of which must match
    #[arg(value_name = "WHERE")]
    condition: String,
}

#[derive(Args)]
pub struct Adopt {
    #[command(flatten)]
    of: OneTable,
    /// From now on its files are txnstore's, which deletes them once they are replaced
    #[arg(value_hint = ValueHint::DirPath)]
    directory: String,
    /// The keys in the names of its subdirectories, outermost first
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,
}

/// One commit into one table.
#[derive(Args)]
struct Change {
    #[command(flatten)]
    of: OneTable,
    /// Shown with the commit in the table's history
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
}

impl Change {
    fn commit(&self, store: &Store, write: impl FnOnce(&Transaction) -> Result<()>) -> Result<Commit> {
        let (tables, label) = (Some(vec![self.of.table.clone()]), self.label.clone());
        let txn = store.transaction(TransactionOptions { tables, label, ..Default::default() })?;
        // The first error is the one to tell. If the abort fails too, the end of this process does its work.
        write(&txn).and_then(|()| txn.commit()).inspect_err(|_| drop(txn.close()))
    }
}

pub fn append(Append { change, files, partition_by, add_columns }: Append, output: Output) -> Result<()> {
    // Before anything is made, so that a wrong file or key leaves no store or table behind.
    let inputs = files.into_iter().map(Input::inspect).collect::<Result<Vec<_>>>()?;
    for input in &inputs {
        let schema = from_arrow_schema(&input.schema).map_err(|error| blame(std::slice::from_ref(input), error))?;
        if let Some(key) = partition_by.iter().find(|key| schema.column(key).is_none()) {
            return Err(Error::invalid(format!(
                "{} has no column {} to partition by",
                input.path.display(),
                quoted(key)
            )));
        }
    }
    let (opened, table) = (change.of.target.open(), &change.of.table);
    // A table that is there already loses nothing by an append that fails halfway.
    if !opened.as_ref().is_ok_and(|store| store.table(table).is_ok()) {
        inputs.iter().try_for_each(Input::verify)?;
    }
    let store = opened.or_else(|_| change.of.target.open_or_create())?;
    ensure_table(&store, table, partition_by)?;

    let commit = change.commit(&store, |txn| {
        let bar = progress::rows(output, format!("append {table}"), inputs.iter().map(|input| input.rows).sum());
        // One stream for each run of like files, so that many small ones make a few large ones.
        inputs.chunk_by(Input::is_like).try_for_each(|run| {
            let rows = parquet_files::stream(run, &bar);
            txn.append(table, rows, WriteOptions { add_columns, ..Default::default() })
                .map_err(|error| blame(run, error))
        })
    })?;
    report(&commit, format!("Appended {} to {table}", count(commit.rows, "row")), output)
}

/// A row in the error is counted through all these files.
fn blame(files: &[Input], error: Error) -> Error {
    match files {
        _ if error.kind() != ErrorKind::InvalidArgument => error,
        [first, .., last] => error.about(format!("{} to {}", first.path.display(), last.path.display())),
        [only] => error.about(only.path.display()),
        [] => error,
    }
}

fn ensure_table(store: &Store, name: &str, partition_keys: Vec<String>) -> Result<()> {
    match store.table(name) {
        Ok(_) if partition_keys.is_empty() => Ok(()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => {
            let definition = CreateTable { table: name.into(), partition_keys, exist_ok: true, ..Default::default() };
            store.create_table(definition).map(drop)
        }
    }
}

pub fn upsert(Upsert { change, files, on }: Upsert, output: Output) -> Result<()> {
    let inputs = files.into_iter().map(Input::inspect).collect::<Result<Vec<_>>>()?;
    if let Some(unlike) = inputs.iter().find(|input| !input.is_like(&inputs[0])) {
        let (unlike, first) = (unlike.path.display(), inputs[0].path.display());
        return Err(Error::invalid(format!("{unlike} has other columns than {first}; upsert it on its own")));
    }
    let table = &change.of.table;
    let commit = change.commit(&*change.of.target.open()?, |txn| {
        let bar = progress::rows(output, format!("upsert {table}"), inputs.iter().map(|input| input.rows).sum());
        txn.upsert(table, parquet_files::stream(&inputs, &bar), &on)
    })?;
    report(&commit, format!("Upserted {} into {table}", count(commit.rows, "row")), output)
}

pub fn delete(Delete { change, condition }: Delete, output: Output) -> Result<()> {
    // No SQL begins with a brace.
    let filter = match condition.trim_start().starts_with('{') {
        true => json::parse(&condition)
            .map_err(|error| error.about("WHERE"))
            .and_then(|given| json::filter(given, "WHERE"))?,
        false => condition.as_str().into(),
    };
    let table = &change.of.table;
    let commit = change.commit(&*change.of.target.open()?, |txn| {
        progress::spinning(output, format!("delete {table}"), || txn.delete_where(table, filter))
    })?;
    report(&commit, format!("Deleted {} from {table}", count(commit.rows, "row")), output)
}

pub fn adopt(Adopt { of, directory, partition_by }: Adopt, output: Output) -> Result<()> {
    // The library would take a relative location to be inside the store.
    let location = match Location::of(&directory).is_url() {
        true => directory,
        false => {
            let found = std::fs::canonicalize(&directory);
            let found = found.map_err(|cause| Error::invalid(format!("cannot adopt {directory}: {cause}")))?;
            found.to_string_lossy().into_owned()
        }
    };
    let (store, table, location) = (of.target.open_or_create()?, of.table.clone(), Some(location));
    let definition = CreateTable { table, location, partition_keys: partition_by, adopt: true, ..Default::default() };
    progress::spinning(output, format!("adopt {}", of.table), || store.create_table(definition))?;
    let table = show::summarize(&store, &of.table)?;
    let (rows, files) = (count(table.row_count.unwrap_or(0), "row"), count(table.file_count.unwrap_or(0), "file"));
    output.line(&table, format!("Adopted {rows} in {files} as {}.", of.table))
}

pub fn report(commit: &Commit, done: String, output: Output) -> Result<()> {
    output.line(commit, format!("{done} in commit {}.", commit.commit_number))
}
