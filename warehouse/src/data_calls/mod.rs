//! The table of data calls: what a host's handles can do with rows and files.
//!
//! A host reaches them all through [`DataCall::run`], and `xtask` writes its typed methods. The form
//! of a declaration is in `CONTRIBUTING.md`.

mod define;
mod dispatch;

use std::collections::BTreeMap;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use txnstore_core::operations::{Alteration, AsOf, Commit, CompactionType, DataFile};
use txnstore_core::sessions::When;
use txnstore_core::{DataType, Error, Partition, Partitions, Replace, Result};

use self::define::{Aggregates, AnyFilter, Argument, Changes, FilterOrKeys, KeyedData, Listener, Returned, data_calls};
pub use self::define::{DataCall, Handle, Kind, Method, Notes, Parameter};
pub use self::dispatch::{Callback, Host, Outcome, Target};
use crate::{
    AggregateOptions, Analysis, Backup, ChangesOptions, CheckOptions, Claim, Data, Export, ExportOptions, Filter,
    MaintainOptions, Maintenance, MergeOptions, MergeUpdate, RestoreOptions, Scan, ScanOptions, Update, Values,
    WriteOptions,
};

/// A host lets one name stand for a list of it.
type Names = Vec<String>;

/// By the name of a column or a nested field.
type Types = IndexMap<String, DataType>;
type NewNames = IndexMap<String, String>;

type Properties = BTreeMap<String, Option<String>>;

fn pairs<T>(mapping: Option<IndexMap<String, T>>) -> Vec<(String, T)> {
    mapping.into_iter().flatten().collect()
}

/// To the handles no columns mean the primary key, but a caller who gives an empty list has made a mistake.
fn key_columns(on: Option<Names>) -> Result<Names> {
    if on.as_ref().is_some_and(Vec::is_empty) {
        Err(Error::invalid("on names no key column"))
    } else {
        Ok(on.unwrap_or_default())
    }
}

/// What answers an aggregate when the statistics cannot.
#[derive(Deserialize)]
#[serde(try_from = "String")]
enum Fallback {
    Scan,
}

impl TryFrom<String> for Fallback {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        if word == "scan" { Ok(Self::Scan) } else { Err(r#"a fallback must be "scan", or left out"#) }
    }
}

/// SQL, by the column that it sets.
type Expressions = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a boolean, a list of columns, or a mapping of columns to SQL text")]
enum ColumnsToUpdate {
    AllOrNone(bool),
    One(String),
    Columns(Names),
    Expressions(Expressions),
}

impl From<ColumnsToUpdate> for MergeUpdate {
    fn from(update: ColumnsToUpdate) -> Self {
        match update {
            ColumnsToUpdate::AllOrNone(true) => Self::All,
            ColumnsToUpdate::AllOrNone(false) => Self::None,
            ColumnsToUpdate::One(name) => Self::Columns(vec![name]),
            ColumnsToUpdate::Columns(names) => Self::Columns(names),
            ColumnsToUpdate::Expressions(texts) => Self::Expressions(texts),
        }
    }
}

fn aggregating(partitions: Option<Partitions>, filter: Option<Filter>, fallback: Option<Fallback>) -> AggregateOptions {
    AggregateOptions { partitions, filter, may_scan: fallback.is_some(), ..Default::default() }
}

data_calls! {
    // Writing

    append(
        data: Data;
        /// Adds the data's unknown columns and nested fields to the table.
        #[javascript = "Adds the data's unknown columns and nested fields to the table, where otherwise they are refused."]
        add_columns: bool = false,
        /// Widens a column's type where the data needs it, and no value is lost.
        widen: bool = false
    ) {
        /// Adds rows from pandas, Polars, PyArrow, DuckDB or any Arrow stream.
        ///
        /// Columns match by name. A missing one is NULL, a lossless cast is made, and anything else is
        /// refused. A named pandas index becomes a column; an unnamed one is left out if it is integers,
        /// and refused otherwise.
        #[javascript = "Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and anything
            else is refused."]
        Transaction -> () = |txn, table| txn.append(table, data, WriteOptions { add_columns, widen, ..Default::default() });
        /// Adds rows, as [`Transaction::append`] does, and commits. Appends never conflict over rows.
        Table -> Commit;
    }

    #[extends = "append"]
    overwrite(
        data: Data;
        /// A partitioned table must say which: a selection (rows outside it are
        /// refused), `"dynamic"` for those in the data, or `"all"`.
        #[javascript = r#"A partitioned table must say which: a selection, `"dynamic"` for those in the data, or
            `"all"`."#]
        partitions: Option<Replace>,
        add_columns: bool = false,
        widen: bool = false,
        /// With every row replaced, the data's schema becomes the table's.
        replace_schema: bool = false
    ) {
        /// Replaces rows with those of `data`.
        Transaction -> () = |txn, table| {
            txn.overwrite(table, data, partitions, WriteOptions { add_columns, widen, replace_schema, ..Default::default() })
        };
        /// Replaces rows, as [`Transaction::overwrite`] does, and commits.
        Table -> Commit;
    }

    delete(
        /// SQL text; or for each column a value, or a list or a column of values, all of which must
        /// match, where `None` matches NULL; or a frame whose rows are the keys to delete.
        r#where: FilterOrKeys;
        /// The values of each `$name` in the SQL.
        params: Values
    ) {
        /// Removes the rows that match.
        Transaction -> () = |txn, table| match r#where {
            FilterOrKeys::Filter(filter) => txn.delete_where(table, filter.params(params)),
            FilterOrKeys::Keys(keys) => txn.delete_keys(table, keys),
        };
        /// Removes rows, as [`Transaction::delete`] does, and commits. `rows` counts those removed.
        Table -> Commit;
    }

    update(
        /// Plain values, by column. `"a.b"` is a field of a struct.
        #[typescript = "Values | null"]
        values: Values;
        /// SQL over the old row, by column. Its result must fit the column exactly.
        expressions: Option<Expressions>,
        /// SQL text, or values for some columns. `"true"` is every row.
        r#where: Filter,
        /// The values of each `$name` in any of the SQL.
        params: Values
    ) {
        /// Sets some columns of the rows that match. A row moves to the partition that its new values call for.
        Transaction -> () = |txn, table| {
            let expressions = expressions.unwrap_or_default();
            let update = Update { values, expressions, params: params.clone(), ..Default::default() };
            txn.update(table, update, r#where.params(params))
        };
        /// Changes rows, as [`Transaction::update`] does, and commits.
        Table -> Commit;
    }

    upsert(
        data: KeyedData;
        /// The key columns; by default those of the primary key.
        #[python = "by place"]
        on: Option<Names>,
        /// Adds the data's unknown columns and nested fields to the table.
        add_columns: bool = false,
        /// Widens a column's type where the data needs it, and no value is lost.
        widen: bool = false
    ) {
        /// Adds rows, and removes those, in any partition, that have the same values in the `on` columns.
        ///
        /// Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.
        #[javascript = "Adds rows, and removes those, in any partition, with the same key. Data that repeats a key is
            refused, as is a row that would erase a value by leaving it out."]
        Transaction -> () = |txn, table| {
            txn.upsert_with(table, data.0, &key_columns(on)?, WriteOptions { add_columns, widen, ..Default::default() })
        };
        /// Replaces and adds rows by key, as [`Transaction::upsert`] does, and commits.
        Table -> Commit;
    }

    merge(
        data: Changes;
        /// The key columns; by default those of the primary key.
        #[python = "by place"]
        on: Option<Names>,
        /// What a match gets: the data's columns, nothing, some of those columns, or a
        /// mapping of columns to SQL.
        update: ColumnsToUpdate = true,
        /// Whether a row with no match is added.
        insert: bool = true,
        /// SQL: a match is updated only if this holds.
        update_if: Option<String>,
        /// SQL: a row for which this holds deletes its match, and is never inserted.
        delete_if: Option<String>,
        /// Of the rows with one key, the one with the greatest value in this column counts.
        /// If the table has the column, a row that is no newer than its match changes nothing.
        latest_by: Option<String>,
        /// Adds the data's unknown columns to the table, but for those that only these arguments read.
        add_columns: bool = false,
        /// Widens a column's type where the data needs it, and no value is lost.
        widen: bool = false,
        /// The values of each `$name` in any of the SQL.
        params: Values
    ) {
        /// Updates or deletes the rows that have the same key as a row of the data, and inserts its other rows.
        ///
        /// A match keeps the columns that the data lacks. SQL calls the data's columns `source.c`, and the
        /// table's `target.c`. The data may be larger than memory.
        Transaction -> () = |txn, table| {
            let (update, rest) = (update.into(), MergeOptions::default());
            let options =
                MergeOptions { update, insert, update_if, delete_if, latest_by, add_columns, widen, params, ..rest };
            txn.merge(table, data.0, &key_columns(on)?, options)
        };
        /// Applies the data by key, as [`Transaction::merge`] does, and commits.
        Table -> Commit;
    }

    alter(
        ;
        /// New columns or nested fields, with their types. They are NULL in the rows that are there.
        add: Option<Types>,
        /// Old names, each with its new one. Renames come first.
        rename: Option<NewNames>,
        drop: Option<Names>,
        /// Columns or nested fields, with their new types.
        cast: Option<Types>,
        /// All the columns that are to hold no NULL.
        not_null: Option<Names>,
        sort_by: Option<Names>,
        /// An empty list removes the key.
        primary_key: Option<Names>,
        merge_on_read: Option<bool>,
        /// One that is set to `None` is removed.
        #[javascript = "One that is set to `null` is removed."]
        properties: Option<Properties>
    ) {
        /// Changes the table's columns, rules or properties. A change that would lose a value is refused.
        ///
        /// `"a.b"` is a nested field, unless a column has that name.
        Transaction -> () = |txn, table| {
            let (add, cast) = (pairs(add), pairs(cast));
            let (rename, drop, properties) = (pairs(rename), drop.unwrap_or_default(), properties.unwrap_or_default());
            let rules = Alteration { not_null, sort_by, primary_key, merge_on_read, ..Default::default() };
            txn.alter(table, Alteration { add, rename, drop, cast, properties, ..rules })
        };
        /// Changes its columns, rules or properties, as [`Transaction::alter`] does, in one commit.
        Table -> Commit;
    }

    restore(
        #[typescript = "AsOf | null"]
        as_of: Option<AsOf>;
        /// In place of a commit number or a time.
        tag: Option<String>,
        /// Also brings back the columns, the key and the other rules of that moment.
        schema: bool = false
    ) {
        /// Brings back the rows that it had at a commit number, a time or a tag, in a new commit that can be undone too.
        ///
        /// The custom statistics that were committed with rows go back with them.
        #[javascript = "Brings back the rows that it had, and the statistics committed with them, in a new commit that
            can be undone too."]
        Table -> Commit = |table| {
            table.restore_to(When { as_of, tag, ..Default::default() }, RestoreOptions { schema, ..Default::default() })
        };
    }

    write_dir(
        #[typescript = "PartitionArgument | null"]
        partition: Option<Partition>;
        #[javascript = "The directory's files replace the partition's."]
        overwrite: bool = false
    ) {
        /// A new directory for any Parquet writer.
        ///
        /// Its files are checked, synced and recorded at the commit, or when the transaction reads or
        /// edits that partition. Names that begin with `_` or `.` are passed over.
        #[javascript = "Locks a partition, and makes a new directory in it for any Parquet writer. The commit records
            its files."]
        Transaction -> String = |txn, table| {
            txn.write_dir(table, partition, overwrite).map(|path| path.to_string_lossy().into_owned())
        };
    }

    #[options = "CallOptions & { partition?: PartitionArgument }"]
    add_files(
        /// Each is `{name, size, row_count?, columns?}`. The directory's other files are
        /// no part of the table.
        files: Vec<DataFile>;
        partition: Option<Partition>
    ) {
        /// Records files in the partition's latest [`write_dir`], with the caller's own figures.
        #[javascript = "Records files in the partition's latest `writeDir`, with the caller's own figures. That
            directory's other files are then no part of the table."]
        Transaction -> () = |txn, table| txn.add_files(table, files, partition);
    }

    // Reading

    scan(
        ;
        #[javascript = "These columns, in this order; by default all."]
        #[typescript = "readonly string[]"]
        columns: Option<Names>,
        partitions: Option<Partitions>,
        /// Only the rows that match: SQL text, or values for some columns.
        r#where: AnyFilter,
        /// The values of each `$name` in the SQL.
        params: Values,
        /// Only the first so many rows.
        limit: Option<u64>
    ) {
        /// The table's rows as a lazy Arrow stream, which needs no PyArrow.
        #[javascript = "The table's rows. They can be read for as long as the snapshot is open."]
        #[javascript_in_transaction = "The table's rows, with this transaction's own."]
        Snapshot -> Scan = |snapshot, table| {
            snapshot.scan(table, ScanOptions { columns, partitions, filter: r#where.with(params), limit, ..Default::default() })
        };
        /// As [`Snapshot::scan`], with a snapshot that lasts as long as the scan.
        #[javascript = "Its rows. Each reading has a snapshot of its own, taken as it starts."]
        Table -> Scan;
    }

    head(n: u64 = 10) {
        /// A scan of the first rows.
        Snapshot -> Scan = |snapshot, table| snapshot.scan(table, ScanOptions { limit: Some(n), ..Default::default() });
        /// A scan of its first rows.
        Table -> Scan;
    }

    changes(
        /// A commit number or a time. The changes of that commit itself are left out.
        since: AsOf;
        /// The last commit that counts; by default the latest. The rows have the columns of that moment.
        #[python = "by place"]
        until: Option<AsOf>,
        /// These of the table's columns, in this order; by default all.
        #[typescript = "readonly string[]"]
        columns: Option<Names>
    ) {
        /// A scan of what the commits after `since` did, in their order, up to this snapshot.
        ///
        /// Each row also has its `_commit`, and a `_change` of `"insert"`, `"delete"`, `"update_before"`
        /// or `"update_after"`.
        #[raises = "NotFoundError: Those changes are past the retention."]
        Snapshot -> Scan = |snapshot, table| {
            snapshot.changes(table, since, ChangesOptions { until, columns, ..Default::default() })
        };
        /// A scan of what the commits after `since` did, as [`Snapshot::changes`] gives that.
        Table -> Scan = |table| table.changes(since, ChangesOptions { until, columns, ..Default::default() });
    }

    aggregate(
        /// `count(*)`, `count(c)`, `min(c)`, `max(c)`, and `sum(c)` of
        /// integers and decimals. `"` quotes a name.
        #[typescript = "Expression | readonly Expression[]"]
        expressions: Names;
        partitions: Option<Partitions>,
        /// Only the rows that match. Statistics answer for the files that match wholly or not at all.
        r#where: AnyFilter,
        /// The values of each `$name` in the SQL.
        params: Values,
        /// With `"scan"`, reads the files and columns whose figures fall short.
        fallback: Option<Fallback>
    ) {
        /// Exact aggregates from statistics, by expression, with `None` where SQL gives NULL.
        #[raises = "StatsUnavailableError: The statistics cannot answer exactly."]
        #[javascript = r#"Exact aggregates from statistics, or `stats_unavailable`: `count(*)`, `count(c)`, `min(c)`,
            `max(c)`, and `sum(c)` of integers and decimals. `"` quotes a name."#]
        Snapshot -> Aggregates = |snapshot, table| {
            let options = aggregating(partitions, r#where.with(params), fallback);
            snapshot.aggregate_with(table, &expressions, options).map(Aggregates)
        };
        /// As [`Snapshot::aggregate`]. An answer from statistics reads no file.
        #[javascript = "As a snapshot's. An answer from statistics reads no file."]
        Table -> Aggregates = |table| {
            table.aggregate_with(&expressions, aggregating(partitions, r#where.with(params), fallback)).map(Aggregates)
        };
    }

    files(; partitions: Option<Partitions>) {
        /// The absolute paths or URLs of the visible data files. Partition columns are in the paths.
        ///
        /// It fails while they hold deleted rows or earlier names of columns, which `compact` takes out.
        #[javascript = "The full paths of the visible data files. Partition columns are in the paths, not the files."]
        Snapshot -> Vec<String> = |snapshot, table| snapshot.files(table, partitions);
    }

    #[options = ""]
    partitions() {
        /// The names of the partitions that hold files, in order.
        Snapshot -> Vec<String> = |snapshot, table| snapshot.partitions(table);
    }

    #[options = ""]
    valid_write_ids() {
        /// The write ids that it sees of the table, in Hive's text form.
        Snapshot -> String = |snapshot, table| snapshot.valid_write_ids(table);
    }

    // Other engines

    #[not_in_browser]
    export(
        /// A new or empty directory of this machine.
        directory: PathBuf;
        /// Only the rows that match: SQL text, or values for some columns.
        r#where: AnyFilter,
        /// The values of each `$name` in the SQL.
        params: Values
    ) {
        /// Copies the table's rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once.
        Snapshot -> Export = |snapshot, table| {
            snapshot.export(table, directory, ExportOptions { filter: r#where.with(params), ..Default::default() })
        };
        /// Copies its rows to plain, Hive-partitioned Parquet files of one schema, which appear all at once.
        Table -> Export;
    }

    #[not_in_browser]
    #[options = ""]
    export_iceberg() {
        /// The path or URL of Iceberg metadata for the table, over its own files.
        ///
        /// It stays for as long as this snapshot could be opened again: for the retention, or while a tag holds it.
        Snapshot -> String = |snapshot, table| snapshot.export_iceberg(table);
        /// The path or URL of Iceberg metadata for its latest commit, over its own files.
        ///
        /// It stays for the retention after the table's next change, or while a tag holds it.
        Table -> String = |table| table.export_iceberg();
    }

    // Upkeep

    compact(
        /// `"major"` leaves a partition one directory; `"minor"` leaves its base as it is.
        r#type: CompactionType = "major";
        partitions: Option<Partitions>,
        progress: Listener
    ) {
        /// Merges small files and purges deleted rows now, beside readers and writers. [`Store::maintain`] deletes the old files.
        #[javascript = r#"Merges small files and purges deleted rows now, beside readers and writers. `"minor"` leaves a
            partition's base as it is."#]
        Table -> Maintenance = |table| table.compact(r#type, partitions, Some(&mut progress.callback()));
    }

    #[options = "CompactOptions"]
    analyze(; partitions: Option<Partitions>, progress: Listener) {
        /// Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody.
        Table -> Analysis = |table| table.analyze(partitions, Some(&mut progress.callback()));
    }

    maintain(
        ;
        /// How long replaced data is kept; by default each table's retention. With 0,
        /// every data file that no open snapshot or tag needs is deleted.
        retention_ms: Option<u64>,
        /// Only these tables. Every other keeps its past.
        tables: Option<Names>,
        /// Called at each step. An exception from it stops the round.
        progress: Listener
    ) {
        /// One round of time-outs, compaction by Hive's thresholds, cleaning and pruning.
        ///
        /// Any number of processes may run it at once.
        #[javascript = "One round of time-outs, compaction, cleaning and pruning. Any number may run at once."]
        Store -> Maintenance = |store| {
            let mut progress = progress.callback();
            store.maintain(MaintainOptions { retention_ms, tables, progress: Some(&mut progress), ..Default::default() })
        };
    }

    check(
        ;
        /// Also reads every byte of the live files.
        deep: bool = false
    ) {
        /// What is wrong with the records or the live data files; nothing if the store is sound.
        Store -> Vec<String> = |store| store.check_with(CheckOptions { deep, ..Default::default() });
    }

    #[not_in_browser]
    #[options = ""]
    claim() {
        /// Takes over the locations that this store can only read. Their former owner can then only read them.
        ///
        /// That is needed after a move that cannot be told from a copy, and after older records were put back.
        Store -> Claim = |store| store.claim();
    }

    #[native]
    backup(path: PathBuf; progress: Listener) {
        /// Copies the store, while it is in use, into a new or empty directory, which then opens as a store.
        ///
        /// The copy holds every managed table's live files and what tags keep, and no open transaction or lock.
        #[javascript = "Copies the store, while it is in use, into a new or empty directory, which then opens as a
            store."]
        Store -> Backup = |store| store.backup(path, Some(&mut progress.callback()));
    }
}
