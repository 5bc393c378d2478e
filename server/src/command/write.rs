//! Writing the rows of files to a table: `append`, `overwrite`, `upsert`, `merge` and `adopt`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use txnstore::interchange::rows::LeftOut;
use txnstore::location::Location;
use txnstore::operations::{Commit, CreateTable, TableInfo};
use txnstore::{
    Error, ErrorKind, MergeOptions, MergeUpdate, Partitioning, Replace, Result, Store, Table, Transaction,
    TransactionOptions, WriteOptions,
};

use super::args::{distinct, pair};
use super::load::{self, Load, Purpose};
use super::sql::Params;
use super::target::{OneTable, SomePartitions};
use super::words::{count, number};
use super::{Output, progress, show};

/// One commit into one table.
#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    pub of: OneTable,
    /// Shown with the commit in the table's history
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Wait so long for each lock; by default the store's lock_timeout_ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl Change {
    pub fn commit(&self, store: &Store, write: impl FnOnce(&Transaction) -> Result<()>) -> Result<Commit> {
        let (tables, label, timeout) = (Some(vec![self.of.table.clone()]), self.label.clone(), self.timeout);
        let txn = store.transaction(TransactionOptions { tables, label, timeout, ..Default::default() })?;
        // The first error is the one to tell. If the abort fails too, the end of this process does its work.
        write(&txn).and_then(|()| txn.commit()).inspect_err(|_| drop(txn.close()))
    }

    /// The table, for a call that makes its own commit.
    pub fn table(&self, store: &Store) -> Result<Table> {
        Ok(store.table(&self.of.table)?.with_label(self.label.clone()).with_timeout(self.timeout))
    }
}

#[derive(Args)]
struct Files {
    /// Parquet, CSV, TSV or JSON Lines; - is standard input
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    paths: Vec<PathBuf>,
    /// Add the columns that the table lacks, where otherwise they are refused
    #[arg(long)]
    add_columns: bool,
    /// Widen a column's type where the data needs it, and no value is lost
    #[arg(long)]
    widen: bool,
}

impl Files {
    fn options(&self) -> WriteOptions {
        WriteOptions { add_columns: self.add_columns, widen: self.widen, ..Default::default() }
    }
}

#[derive(Args)]
pub struct Append {
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    files: Files,
    /// The partition keys of the table, if this makes it
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    partition_by: Vec<String>,
    #[command(flatten)]
    reading: load::Options,
}

#[derive(Args)]
pub struct Overwrite {
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    partitions: SomePartitions,
    /// Replace the partitions that the new rows fall in
    #[arg(long, conflicts_with = "SomePartitions")]
    dynamic: bool,
    /// Replace every partition
    #[arg(long, conflicts_with_all = ["SomePartitions", "dynamic"])]
    all: bool,
    /// With every row replaced, the files' columns become the table's
    #[arg(long)]
    replace_schema: bool,
    #[command(flatten)]
    reading: load::Options,
}

#[derive(Args)]
struct Key {
    /// The columns of the key; by default those of the primary key
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    on: Vec<String>,
}

#[derive(Args)]
pub struct Upsert {
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    key: Key,
    #[command(flatten)]
    reading: load::Options,
}

#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    key: Key,
    /// A match gets only these columns; by default all that the files have
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    update: Vec<String>,
    /// A match gets this column from SQL over source.COLUMN and target.COLUMN; may be repeated
    #[arg(long, value_name = "COLUMN=SQL", value_parser = pair, conflicts_with = "update")]
    set: Vec<(String, String)>,
    /// Leave the matches as they are
    #[arg(long, conflicts_with_all = ["update", "set", "update_if"])]
    no_update: bool,
    /// Do not add the rows that have no match
    #[arg(long)]
    no_insert: bool,
    /// A match is updated only if this holds
    #[arg(long, value_name = "SQL")]
    update_if: Option<String>,
    /// A row for which this holds deletes its match, and is never inserted
    #[arg(long, value_name = "SQL")]
    delete_if: Option<String>,
    /// Of the rows with one key, the one with the greatest value here counts
    #[arg(long, value_name = "COLUMN")]
    latest_by: Option<String>,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    reading: load::Options,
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

pub fn append(Append { change, files, partition_by, reading }: Append, output: Output) -> Result<()> {
    let (table, options) = (&change.of.table, files.options());
    let opened = unless_missing(change.of.target.open())?;
    let found = opened.as_ref().map(|store| unless_missing(store.table_for_write(table, None))).transpose()?.flatten();
    let definition = CreateTable { table: table.clone(), exist_ok: true, ..Default::default() };
    let (is_new, known) = (found.is_none(), found.map_or_else(|| TableInfo::to_be(&definition), Ok)?);
    let has_no_columns = known.schema.is_empty();

    // Before anything is made, so that a wrong file or key leaves no store or table behind.
    let purpose = Purpose { table: known, is_new, options, left_out: LeftOut::Null };
    let load = Load::prepare(files.paths, reading, purpose, output)?;
    partition_by.iter().try_for_each(|key| load.require_partition_key(key))?;
    if load.schema().is_empty() && is_new {
        return Err(Error::invalid(format!("there is no table {table}, and the data has no columns to make one of")));
    }
    if is_new {
        let partitioning = Partitioning::new(&partition_by, load.schema(), &BTreeSet::new());
        partitioning.check_fits(load.schema()).and_then(|()| partitioning.check_types())?;
    }

    // The first file alone would settle the columns, and the table is to have those of all.
    let add_columns = options.add_columns || (has_no_columns && load.has_unlike_files());
    let options = WriteOptions { add_columns, ..options };

    let store = opened.map_or_else(|| change.of.target.open_or_create(), Ok)?;
    if is_new || !partition_by.is_empty() {
        store.create_table(CreateTable { partition_keys: partition_by, ..definition })?;
    }
    let commit = change
        .commit(&store, |txn| load.write_each(format!("append {table}"), |rows| txn.append(table, rows, options)))?;
    report(&commit, format!("Appended {} to {table}", count(commit.rows, "row")), output)
}

fn unless_missing<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

pub fn overwrite(args: Overwrite, output: Output) -> Result<()> {
    let Overwrite { change, files, partitions, dynamic, all, replace_schema, reading } = args;
    let replace = match partitions.selection() {
        _ if all => Some(Replace::All),
        _ if dynamic => Some(Replace::Dynamic),
        selection => selection.map(Replace::Only),
    };
    let (store, table) = (change.of.target.open()?, &change.of.table);
    let purpose = Purpose::of(&store, table, WriteOptions { replace_schema, ..files.options() }, LeftOut::Null)?;
    if replace.is_none() && !purpose.table.partition_keys.is_empty() {
        return Err(Error::invalid(format!("{table} has partitions; say which with --partition, --dynamic or --all")));
    }
    let (options, load) = (purpose.options, Load::prepare(files.paths, reading, purpose, output)?);
    let commit = change.commit(&store, |txn| {
        load.write_all(format!("overwrite {table}"), |rows| txn.overwrite(table, rows, replace.clone(), options))
    })?;
    report(&commit, format!("Overwrote {table} with {}", count(commit.rows, "row")), output)
}

pub fn upsert(Upsert { change, files, key, reading }: Upsert, output: Output) -> Result<()> {
    let (store, table, options) = (change.of.target.open()?, &change.of.table, files.options());
    let load =
        Load::prepare(files.paths, reading, Purpose::of(&store, table, options, LeftOut::NullIfHarmless)?, output)?;
    let commit = change.commit(&store, |txn| {
        load.write_all(format!("upsert {table}"), |rows| txn.upsert_with(table, rows, &key.on, options))
    })?;
    report(&commit, format!("Upserted {} into {table}", count(commit.rows, "row")), output)
}

pub fn merge(args: Merge, output: Output) -> Result<()> {
    let Merge { change, files, key, update_if, delete_if, latest_by, reading, .. } = args;
    let update = match (args.update, args.set) {
        _ if args.no_update => MergeUpdate::None,
        (columns, _) if !columns.is_empty() => MergeUpdate::Columns(columns),
        (_, expressions) if !expressions.is_empty() => MergeUpdate::Expressions(distinct("--set", expressions)?),
        _ => MergeUpdate::All,
    };
    let (insert, params, Files { add_columns, widen, .. }) = (!args.no_insert, args.params.values()?, &files);
    let rest = MergeOptions { add_columns: *add_columns, widen: *widen, ..Default::default() };
    let options = MergeOptions { update, insert, update_if, delete_if, latest_by, params, ..rest };

    let (store, table) = (change.of.target.open()?, &change.of.table);
    let purpose = Purpose::of(&store, table, files.options(), LeftOut::Kept)?;
    let load = Load::prepare(files.paths, reading, purpose, output)?;
    let commit = change.commit(&store, |txn| {
        load.write_all(format!("merge {table}"), |rows| txn.merge(table, rows, &key.on, options.clone()))
    })?;
    let [inserted, updated, deleted] = [commit.inserted, commit.updated, commit.deleted].map(number);
    report(
        &commit,
        format!("Merged into {table}: {inserted} inserted, {updated} updated and {deleted} deleted"),
        output,
    )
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
