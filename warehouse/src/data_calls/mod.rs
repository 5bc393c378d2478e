//! The table of data calls: what a host's handles can do with rows and files.
//!
//! A host reaches them all through [`DataCall::run`], and `xtask` writes its typed methods. The form
//! of a declaration is in `CONTRIBUTING.md`.

mod define;
mod dispatch;

use std::path::PathBuf;

use serde::Deserialize;
use txnstore_core::operations::{AsOf, Commit, CompactionType, DataFile};
use txnstore_core::{Partition, Partitions, Replace};

use self::define::{Aggregates, Argument, KeyedData, Listener, Returned, data_calls};
pub use self::define::{DataCall, Handle, Kind, Method, Notes, Parameter};
pub use self::dispatch::{Callback, Host, Outcome, Target};
use crate::{Analysis, Backup, Claim, Data, Filter, MaintainOptions, Maintenance, Scan, ScanOptions, WriteOptions};

/// A host lets one name stand for a list of it.
type Names = Vec<String>;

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

data_calls! {
    // Writing

    append(
        data: Data;
        /// Adds the data's unknown columns to the table.
        #[javascript = "Adds the data's unknown columns to the table, where otherwise they are refused."]
        add_columns: bool = false
    ) {
        /// Adds rows from pandas, Polars, PyArrow, DuckDB or any Arrow stream.
        ///
        /// Columns match by name. A missing one is NULL, a lossless cast is made, and anything else is
        /// refused. A named pandas index becomes a column; an unnamed one is left out if it is integers,
        /// and refused otherwise.
        #[javascript = "Adds rows. Columns match by name: a missing one is NULL, a lossless cast is made, and anything
            else is refused."]
        Transaction -> () = |txn, table| txn.append(table, data, WriteOptions { add_columns, ..Default::default() });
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
        add_columns: bool = false
    ) {
        /// Replaces rows with those of `data`.
        Transaction -> () = |txn, table| {
            txn.overwrite(table, data, partitions, WriteOptions { add_columns, ..Default::default() })
        };
        /// Replaces rows, as [`Transaction::overwrite`] does, and commits.
        Table -> Commit;
    }

    delete(
        /// For each column a value, or a list or a column of values, all of which must match.
        /// `None` matches NULL.
        r#where: Filter
    ) {
        /// Removes the rows that match. Only the files that hold one are written again.
        Transaction -> () = |txn, table| txn.delete_matching(table, &r#where);
        /// Removes rows, as [`Transaction::delete`] does, and commits. `rows` counts those removed.
        Table -> Commit;
    }

    upsert(data: KeyedData; #[javascript = "The key columns."] on: Names) {
        /// Adds rows, and removes those, in any partition, that have the same values in the `on` columns.
        ///
        /// Data that repeats a key is refused, as is data that lacks a column in which such a row has a value.
        #[javascript = "Adds rows, and removes those, in any partition, with the same key. Data that repeats a key is
            refused, as is a row that would erase a value by leaving it out."]
        Transaction -> () = |txn, table| txn.upsert(table, data.0, &on);
        /// Replaces and adds rows by key, as [`Transaction::upsert`] does, and commits.
        Table -> Commit;
    }

    restore(as_of: AsOf) {
        /// Brings back the rows that it had at a commit number or a time, in a new commit that can be undone too.
        ///
        /// The custom statistics that were committed with rows go back with them.
        #[javascript = "Brings back the rows that it had, and the statistics committed with them, in a new commit that
            can be undone too."]
        Table -> Commit = |table| table.restore(as_of);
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
        partitions: Option<Partitions>
    ) {
        /// The table's rows as a lazy Arrow stream, which needs no PyArrow.
        #[javascript = "The table's rows. They can be read for as long as the snapshot is open."]
        #[javascript_in_transaction = "The table's rows, with this transaction's own."]
        Snapshot -> Scan = |snapshot, table| {
            snapshot.scan(table, ScanOptions { columns, partitions, ..Default::default() })
        };
        /// As [`Snapshot::scan`], with a snapshot that lasts as long as the scan.
        #[javascript = "Its rows. Each reading has a snapshot of its own, taken as it starts."]
        Table -> Scan;
    }

    aggregate(
        /// `count(*)`, `count(c)`, `min(c)`, `max(c)`, and `sum(c)` of
        /// integers and decimals. `"` quotes a name.
        #[typescript = "Expression | readonly Expression[]"]
        expressions: Names;
        partitions: Option<Partitions>,
        /// With `"scan"`, reads the files and columns whose figures fall short.
        fallback: Option<Fallback>
    ) {
        /// Exact aggregates from statistics, by expression, with `None` where SQL gives NULL.
        #[raises = "StatsUnavailableError: The statistics cannot answer exactly."]
        #[javascript = r#"Exact aggregates from statistics, or `stats_unavailable`: `count(*)`, `count(c)`, `min(c)`,
            `max(c)`, and `sum(c)` of integers and decimals. `"` quotes a name."#]
        Snapshot -> Aggregates = |snapshot, table| match fallback {
            Some(Fallback::Scan) => snapshot.aggregate_or_scan(table, &expressions, partitions).map(Aggregates),
            None => snapshot.aggregate(table, &expressions, partitions).map(Aggregates),
        };
        /// As [`Snapshot::aggregate`]. An answer from statistics reads no file and writes nothing.
        #[javascript = "As a snapshot's. An answer from statistics reads no file and writes nothing."]
        Table -> Aggregates = |table| match fallback {
            Some(Fallback::Scan) => table.aggregate_or_scan(&expressions, partitions).map(Aggregates),
            None => table.aggregate(&expressions, partitions).map(Aggregates),
        };
    }

    files(; partitions: Option<Partitions>) {
        /// The absolute paths or URLs of the visible data files. Partition columns are in the paths.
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

    // Upkeep

    compact(
        /// `"major"` rewrites a partition whole; `"minor"` leaves its base as it is.
        r#type: CompactionType = "major";
        partitions: Option<Partitions>,
        progress: Listener
    ) {
        /// Merges small files now, blocking no reader and no writer. [`Store::maintain`] deletes the old ones.
        #[javascript = r#"Merges small files now, blocking no reader and no writer. `"minor"` leaves a partition's base
            as it is."#]
        Table -> Maintenance = |table| table.compact(r#type, partitions, Some(&mut progress.callback()));
    }

    #[options = "CompactOptions"]
    analyze(; partitions: Option<Partitions>, progress: Listener) {
        /// Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody.
        Table -> Analysis = |table| table.analyze(partitions, Some(&mut progress.callback()));
    }

    maintain(
        ;
        /// How long replaced data is kept; by default the store's setting. With 0,
        /// every data file that no open snapshot needs is deleted.
        #[javascript = "How long replaced data is kept; by default the store's setting. With 0, only while a snapshot
            needs it."]
        retention_ms: Option<u64>,
        /// Called at each step. An exception from it stops the round.
        progress: Listener
    ) {
        /// One round of time-outs, compaction by Hive's thresholds, cleaning and pruning.
        ///
        /// Any number of processes may run it at once.
        #[javascript = "One round of time-outs, compaction, cleaning and pruning. Any number may run at once."]
        Store -> Maintenance = |store| {
            let mut progress = progress.callback();
            store.maintain(MaintainOptions { retention_ms, progress: Some(&mut progress), ..Default::default() })
        };
    }

    check() {
        /// What is wrong with the records or the live data files; nothing if the store is sound.
        Store -> Vec<String> = |store| store.check();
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
        /// The copy holds every managed table's live files, and no open transaction, lock or past snapshot.
        #[javascript = "Copies the store, while it is in use, into a new or empty directory, which then opens as a
            store."]
        Store -> Backup = |store| store.backup(path, Some(&mut progress.callback()));
    }
}
