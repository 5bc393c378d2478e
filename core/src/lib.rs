//! Apache Hive's transaction layer as a library: transactions, locks, a compaction queue, and
//! statistics that answer aggregates. This crate knows no Parquet, network or async runtime.
//!
//! ```
//! use txnstore_core::operations::{CreateTable, DataFile};
//! use txnstore_core::{Store, Value};
//!
//! let store = Store::open(":memory:", Default::default())?;
//! let events = store.create_table(CreateTable { table: "app.events".into(), ..Default::default() })?;
//!
//! let txn = store.transaction(Default::default())?;
//! let directory = txn.write_dir("app.events", None, false)?;
//! assert!(directory.path().ends_with("app.db/events/delta_0000001_0000001_0000"));
//! // Write and sync `part-0.parquet` there, with any library, and then:
//! let file = DataFile { name: "part-0.parquet".into(), size: 4096, row_count: Some(100), ..Default::default() };
//! txn.add_files("app.events", vec![file], None)?;
//! txn.commit()?;
//!
//! assert_eq!(events.aggregate(&["count(*)"], None)?["count(*)"].value, Some(Value::Integer(100)));
//! # Ok::<(), txnstore_core::Error>(())
//! ```

mod access;
#[doc(hidden)]
pub mod allowance;
mod api;
mod catalog;
mod compaction;
mod copying;
mod db;
mod engine;
mod error;
mod extensible;
mod fork;
mod handles;
mod host;
mod ids;
#[doc(hidden)]
pub mod interrupt;
mod lifecycle;
#[doc(hidden)]
pub mod limits;
#[cfg(unix)]
mod local;
#[doc(hidden)]
pub mod location;
mod locks;
mod metastore;
mod moving;
pub mod operations;
mod ownership;
mod partitions;
mod prelude;
mod records;
mod rights;
mod segments;
#[doc(hidden)]
pub mod sessions;
mod statistics;
#[doc(hidden)]
pub mod storage;
mod sync;
mod tables;
mod txns;
mod upgrade;
mod upkeep;
mod values;

pub use self::error::{Error, ErrorKind, Result};
pub use self::handles::{LockGuard, Snapshot, Store, Table, Transaction};
pub use self::host::ManualClock;
pub use self::ids::{CommitNumber, CompactionId, LockId, OpenerId, TableId, TxnId, WriteId};
#[cfg(unix)]
pub use self::local::{MEMORY, OpenOptions};
#[cfg(unix)]
#[doc(hidden)]
pub use self::local::{RECORDS_FILE, open_records, reserve::RESERVE_FILE, temporary::TemporaryDirectory};
pub use self::partitions::{OneOrMany, Partition, Partitions, Replace};
pub use self::segments::directories::{Directories, select_directories};
#[doc(inline)]
pub use self::sessions::{Answers, LockOptions, TransactionOptions, WriteDir};
pub use self::values::{Column, DataType, Decimal, Schema, TimeUnit, Value};
// What is hidden is for this workspace's other crates, and any release may change it.
#[doc(hidden)]
pub use self::{
    copying::{Readable, copy_records},
    engine::Engine,
    error::{Carried, Reason, catch_panics_with, panic_text, quoted, suggestion, without_panic},
    extensible::Extensible,
    host::{Caller, Doorbell, Host},
    ids::FileId,
    moving::{Destination, move_records},
    operations::Client,
    ownership::marks::{CONTESTED, MARKS, Mark, Standing, is_write_directory},
    partitions::Partitioning,
    records::Accuracy,
    segments::exports::EXPORTS_DIRECTORY,
    sessions::{HeldTurn, Write, WriteSpec},
    statistics::managed::sketches::DistinctSketch,
    upkeep::backup::CopiedTable,
    values::{Checksum, Field, Lineage, Rename, Renames, RowSet, SchemaVersion, SomeRows},
};
