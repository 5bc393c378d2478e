//! Changing the rows that match: `update` and `delete`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use txnstore::interchange::rows::LeftOut;
use txnstore::{Result, WriteOptions};

use super::args::{distinct, pair};
use super::load::{self, Load, Purpose};
use super::sql::{self, Params};
use super::words::count;
use super::write::{Change, report};
use super::{Output, progress};

#[derive(Args)]
pub struct Update {
    #[command(flatten)]
    change: Change,
    /// Set this column to SQL over the old row; may be repeated
    #[arg(long, value_name = "COLUMN=SQL", value_parser = pair, required_unless_present = "values")]
    set: Vec<(String, String)>,
    /// Set the columns of this JSON object to its values
    #[arg(long, value_name = "JSON")]
    values: Option<String>,
    /// SQL, or a JSON object of columns; true is every row
    #[arg(long = "where", value_name = "WHERE", allow_hyphen_values = true)]
    condition: String,
    #[command(flatten)]
    params: Params,
}

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    change: Change,
    /// SQL; or a JSON object of columns, each with a value or a list of them, all of which must match
    #[arg(value_name = "WHERE", required_unless_present = "keys")]
    condition: Option<String>,
    #[command(flatten)]
    params: Params,
    /// Delete the rows that equal a row of this file in all its columns; may be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["condition", "params"])]
    keys: Vec<PathBuf>,
    #[command(flatten)]
    reading: load::Options,
}

pub fn update(Update { change, set, values, condition, params }: Update, output: Output) -> Result<()> {
    let (values, expressions) = (sql::values(values.as_deref(), "--values")?, distinct("--set", set)?);
    let update = txnstore::Update { values, expressions, params: params.values()?, ..Default::default() };
    let (filter, table) = (params.filter(&condition)?, &change.of.table);
    let commit = change.commit(&*change.of.target.open()?, |txn| {
        progress::spinning(output, format!("update {table}"), || txn.update(table, update, filter))
    })?;
    report(&commit, format!("Updated {} of {table}", count(commit.updated, "row")), output)
}

pub fn delete(Delete { change, condition, params, keys, reading }: Delete, output: Output) -> Result<()> {
    let filter = condition.map(|condition| params.filter(&condition)).transpose()?;
    let (store, table) = (change.of.target.open()?, &change.of.table);
    let doing = format!("delete {table}");
    let commit = change.commit(&store, |txn| match filter {
        Some(filter) => progress::spinning(output, doing, || txn.delete_where(table, filter)),
        None => {
            let purpose = Purpose::of(&store, table, WriteOptions::default(), LeftOut::NullIfHarmless)?;
            let load = Load::prepare(keys, reading, purpose, output)?;
            // A key that is left out would be NULL, and its line would match nothing.
            load.require_same_keys()?;
            load.write_all(doing, |keys| txn.delete_keys(table, keys))
        }
    })?;
    report(&commit, format!("Deleted {} from {table}", count(commit.rows, "row")), output)
}
