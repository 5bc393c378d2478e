//! Changing a table's rows.

use std::path::Path;

use txnstore::operations::{Commit, CreateTable};
use txnstore::{Error, ErrorKind, Result, Store, TransactionOptions, WriteOptions, from_arrow_schema, quoted};

use super::args::Append;
use super::parquet_files::{self, Input};
use super::words::count;
use super::{Output, progress};

pub fn append(args: Append, output: Output) -> Result<()> {
    // Before anything is made, so that a wrong file or key leaves no store or table behind.
    let inputs = args.files.into_iter().map(Input::inspect).collect::<Result<Vec<_>>>()?;
    for input in &inputs {
        let schema = from_arrow_schema(&input.schema)?;
        if let Some(key) = args.partition_by.iter().find(|key| schema.column(key).is_none()) {
            return Err(Error::invalid(format!("cannot partition by {}: a file has no such column", quoted(key))));
        }
    }
    let (store, table) = (args.of.target.open_or_create()?, args.of.table);
    ensure_table(&store, &table, args.partition_by)?;

    let txn = store.transaction(TransactionOptions {
        tables: Some(vec![table.clone()]),
        label: args.label,
        ..Default::default()
    })?;
    let bar = progress::rows(output, format!("append {table}"), inputs.iter().map(|input| input.rows).sum());
    let options = WriteOptions { add_columns: args.add_columns };
    let committed = parquet_files::streams(&inputs, &bar)
        .try_for_each(|(path, rows)| txn.append(&table, rows, options).map_err(|error| blame(path, error)))
        .and_then(|()| txn.commit());
    bar.finish_and_clear();
    let _ = txn.close();
    let commit = committed?;
    report(&commit, format!("Appended {} to {table}", count(commit.rows, "row")), output)
}

fn blame(file: &Path, error: Error) -> Error {
    if error.kind() == ErrorKind::InvalidArgument { error.about(file.display()) } else { error }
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

fn report(commit: &Commit, done: String, output: Output) -> Result<()> {
    output.line(commit, format!("{done} in commit {}.", commit.commit_number))
}
