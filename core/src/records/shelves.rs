//! Every kind of record: its leading byte, and the types of its key and value.
//!
//! Small shelves that every transaction writes come first and side by side, so that they share pages.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde_json::Value as Json;

use super::*;
use crate::ids::{CommitNumber, CompactionId, FileId, LockId, OpenerId, TableId, TxnId, WriteId};
use crate::values::{CompactionState, RowSet, Value};

/// A kind of record, whatever its types.
#[derive(Clone, Copy)]
pub(crate) struct Tag {
    pub byte: u8,
    pub name: &'static str,
    pub of_table: Option<OfTable>,
}

/// Marks a kind whose keys begin with a table's id, and that can go with the table without a change to any index.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OfTable {
    Few,
    /// They grow with its partitions or commits, so they are removed a page at a time.
    Many,
    /// As many, but they must stay until the files that they name are deleted.
    Files,
}

/// The records of one kind.
pub(crate) struct Shelf<K, V> {
    pub tag: Tag,
    types: PhantomData<fn() -> (K, V)>,
}

macro_rules! shelves {
    (@of) => { None };
    (@of $of_table:ident) => { Some(OfTable::$of_table) };
    ($($(#[$doc:meta])* $byte:literal $name:ident: $key:ty => $value:ty $(, $of_table:ident)?;)*) => {
        $($(#[$doc])*
        pub(crate) const $name: Shelf<$key, $value> = Shelf {
            tag: Tag { byte: $byte, name: stringify!($name), of_table: shelves!(@of $($of_table)?) },
            types: PhantomData,
        };)*

        pub(crate) const KINDS: &[Tag] = &[$($name.tag),*];

        // Two kinds with one byte do not compile.
        #[expect(dead_code, non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bytes { $($name = $byte),* }
    };
}

shelves! {
    // The store
    0x01 COUNTERS: () => Counters;
    /// Only what was set is stored, by name, so that a later release may change a default.
    0x02 SETTINGS: () => BTreeMap<String, Json>;
    0x03 IDENTITY: () => Identity;
    0x0f SWEEPS: u64 => Cursor;

    // Open transactions and locks
    0x10 OPEN_TXNS: TxnId => Txn;
    /// By the time of the last heartbeat, then 0 for a transaction or 1 for a lock, then its id.
    0x11 HEARTBEATS: (u64, u64, u64) => Option<OpenerId>;
    /// Each has its transaction's user, or none for the store's owner.
    0x12 PINS: (TableId, CommitNumber, TxnId) => Option<String>;
    0x13 LOCKS: LockId => LockRequest;
    /// Every request, held or waiting, at each of its places.
    0x14 LOCK_QUEUE: (String, u64, LockId) => Option<TxnId>;
    /// Each transaction's requests, and whether each is held.
    0x15 TXN_LOCKS: (TxnId, LockId) => bool;
    /// The blocker, then the waiter.
    0x16 PARKED: (LockId, LockId) => ();
    /// There is one of these for every table that a transaction has anything to commit to.
    0x17 TXN_TABLES: (TxnId, TableId) => Written;
    /// By partition, where "" is the whole table.
    0x18 TOUCHES: (TxnId, TableId, String) => Touch;
    0x19 WRITES: (TxnId, TableId, WriteId) => StagedWrite;
    /// There is one of these, at first empty, for each directory of each write.
    0x1a STAGED_FILES: (TxnId, TableId, String, WriteId) => Vec<File>;
    0x1b STAGED_REPORTS: (TxnId, TableId, String) => Report;
    0x1c STAGED_CUSTOM: (TxnId, TableId) => CustomUpdate;
    0x1d SENT_FIGURES: (TxnId, String) => Sent;
    0x1e STAGED_DELETIONS: (TxnId, TableId, WriteId) => Vec<StagedDeletion>;

    // What each table has had written, and its figures
    /// The head of each table's chain of changes.
    0x1f LAST_CHANGES: TableId => CommitNumber, Few;
    /// The ids that are open, or aborted and not yet cleaned. Every other one reads as committed.
    0x20 UNSETTLED: (TableId, WriteId) => Unsettled, Few;
    0x21 LAST_WRITE_IDS: TableId => WriteId, Few;
    0x22 WRITE_SETS: (TableId, CommitNumber) => WriteSet, Many;
    /// Apart from the columns' figures, so that `count(*)` decodes little.
    0x23 MANAGED_TOTALS: TableId => ManagedTotals, Few;
    /// The partitions written since they were last compacted: Hive's "completed components".
    0x24 CANDIDATES: (TableId, String) => LastWrite;
    0x25 FOREIGN_TOTALS: TableId => ForeignTotals, Few;
    0x26 FOREIGN_FIGURES: (TableId, String) => Version, Many;
    0x27 TABLE_FIGURES: TableId => Folded, Few;
    0x28 PARTITION_FIGURES: (TableId, String) => PartitionFigures, Many;
    /// In place of the whole one: the fold of the partitions before this name.
    0x29 PARTIAL_FOLDS: (TableId, String) => Folded, Few;
    /// Those of managed tables that are past the thresholds, or were written since they were last found not to be.
    0x2a WATCHED: (TableId, String) => ();
    /// The tables whose files may hold dropped columns, for which no write need have nominated a partition.
    0x2b RESHAPED: TableId => (), Few;

    // The catalog
    0x30 TABLES: TableId => Table, Few;
    /// Which table each name has meant, oldest first, by database and name.
    0x31 NAMES: (String, String) => Vec<Binding>;
    /// Names that were written to or queued for compaction, but never created.
    0x32 UNREGISTERED: (String, String) => TableId;
    0x33 SCHEMAS: (TableId, CommitNumber) => TableSchema, Few;
    0x34 LOCATIONS: (String, ()) => TableId;
    /// When each dropped table that still has records was dropped.
    0x35 DROPPED: TableId => Dropped, Few;

    // Users
    /// By object, user and level.
    0x38 GRANTS: (String, String, u64) => Granted;
    /// The user, by the token's hash.
    0x39 TOKENS: String => (String,);
    /// By user, quota and the id of the thing, so that a user's oldest come first.
    0x3a CHARGES: (String, u64, u64) => Charge;
    /// The sum of the amounts, by user and quota.
    0x3b CHARGE_TOTALS: (String, u64) => u64;

    // Hive's catalog
    0x3c HIVE_DATABASES: (String, ()) => StoredDatabase;
    /// A table that no client of Hive has defined has none.
    0x3d HIVE_TABLES: TableId => TableDetails, Few;
    /// The lists of columns that a table's partitions have, each stored once.
    0x3e HIVE_LAYOUTS: (TableId, u64) => Vec<StoredColumn>, Many;
    /// By the canonical name, which locks and figures use too.
    0x3f HIVE_PARTITIONS: (TableId, String) => StoredPartition, Many;

    // Aborts
    /// The aborted transactions that snapshots still list. An id that is not listed reads as
    /// committed, so one stays here for as long as its files may exist.
    0x40 ABORTED: TxnId => Txn;
    /// The requests that victims were waiting on, so that `check_lock` can tell them why they are gone.
    0x41 DEADLOCKED: LockId => TxnId;
    0x42 DEBRIS: (TableId, TxnId) => Debris;
    0x43 TXN_DEBRIS: (TxnId, TableId) => ();
    /// Debris that was deleted once, and is looked for again in case its writer had only stalled.
    0x44 SWEPT: (TableId, TxnId) => Debris, Many;

    // Vacuuming
    0x4f REMOVALS: () => Removals;

    // Compactions
    0x50 JOBS: CompactionId => Job;
    0x51 JOBS_BY_TARGET: (TableId, String, CompactionId) => CompactionState;
    /// The unfinished jobs, by their state and whether their table is managed.
    0x52 JOBS_BY_STATE: (u64, CompactionId) => TableId;
    /// The jobs of managed tables that are ready for cleaning, by `compacted_at`.
    0x53 JOBS_TO_CLEAN: (TableId, CommitNumber, CompactionId) => ();
    /// The finished jobs, by `trim_at_ms`, unless that is `u64::MAX`.
    0x54 JOBS_TO_TRIM: (u64, CompactionId) => ();

    // Segments, and their cleaning
    /// By partition and highest write id. The live segments of a partition cover no id twice.
    0x60 LIVE: (TableId, String, WriteId) => Segment, Files;
    /// By the commit that removed them, so that a recent snapshot pays only for recent changes.
    0x61 RETIRED: (TableId, CommitNumber, String, WriteId) => Retired, Files;
    /// The live bases of partitions that hold no file, by the commit that added them. Such a base only hides what
    /// it replaced from Hive's readers, and goes once that has gone.
    0x62 EMPTY_BASES: (TableId, CommitNumber, String) => DirectoryName, Many;
    /// For each table that has something to clean: a commit no later than the first that left any of it.
    0x63 CLEANING_BY_TABLE: TableId => CommitNumber;
    0x64 CLEANING_BY_COMMIT: (CommitNumber, TableId) => ();
    /// The files that have lost rows, by partition.
    0x65 THINNED: (TableId, String, FileId) => Thinned, Many;
    /// All the rows that each has lost, in chunks.
    0x66 DELETED_ROWS: (TableId, FileId, u64) => RowSet, Many;
    /// The rows that each commit deleted, while a snapshot can be older.
    0x67 DELETIONS: (TableId, CommitNumber, FileId) => RowSet, Many;

    // Custom statistics and sketches
    0x68 CUSTOM: (TableId, String) => CustomStatistic, Many;
    /// What each commit replaced, so that a snapshot pays only for the changes since it.
    0x69 REPLACED_CUSTOM: (TableId, CommitNumber, String) => Option<CustomStatistic>, Many;
    /// By partition, then statistic.
    0x6a PARTITION_CUSTOM: (TableId, String, String) => CustomStatistic, Many;
    /// The snapshot that was read, and the bytes of each column's sketch.
    0x6b SKETCHES: (TableId, String) => (CommitNumber, BTreeMap<String, Value>), Many;
    /// The partitions of analyzed tables that were written since. Each has a commit after which it has only gained rows.
    0x6c UNSKETCHED: (TableId, String) => CommitNumber, Many;

    // The past
    0x70 OUTCOMES: TxnId => Ended;
    0x71 HISTORY: CommitNumber => LoggedCommit;
    0x72 REPLIES: String => Reply;
    /// Each has the user that it is counted against, and the id of that charge.
    0x73 REPLIES_BY_AGE: (u64, String) => Option<(String, u64)>;
    /// The last id that a dropped table used in each location.
    0x74 VACATED_LOCATIONS: String => WriteId;
    0x75 PASTS: TableId => Past, Few;
    /// The commits that have left the store's history, of a table whose own is kept for longer.
    0x76 OLD_HISTORY: (TableId, CommitNumber) => LoggedCommit, Many;
    0x77 TAGS: String => StoredTag;
    /// By table or 0 for all, then 1 if it holds history, its commit and its name. Each has the last file id at its making.
    0x78 TAGGED: (TableId, u64, CommitNumber, String) => FileId;
    /// Each commit's changes, in order and in numbered runs.
    0x79 CHANGES: (TableId, CommitNumber, u64) => Vec<RowChange>, Many;
    /// The last commit whose changes were forgotten, or never recorded.
    0x7a FEED_STARTS: TableId => CommitNumber, Few;
    /// By the first commit that each shows, or 0 while it is unfinished, and then by a number of its own.
    0x7b EXPORTS: (TableId, CommitNumber, u64) => Export, Files;
}
