//! Transactional Parquet tables that many processes share.
//!
//! The handles here are those of [`txnstore_core`] with the methods that read and write Parquet.
//! Each dereferences to its core handle for the rest.
//!
//! ```
//! use std::sync::Arc;
//!
//! use txnstore::arrow_array::{ArrayRef, Int64Array, RecordBatch};
//! use txnstore::operations::CreateTable;
//! use txnstore::{Store, Value};
//!
//! let store = Store::open(":memory:", Default::default())?;
//! let table = store.create_table(CreateTable { table: "app.events".into(), ..Default::default() })?;
//! let ids: ArrayRef = Arc::new(Int64Array::from(vec![3, 1, 2]));
//! table.append(RecordBatch::try_from_iter([("id", ids)])?, Default::default())?;
//!
//! assert_eq!(table.aggregate(&["max(id)"], None)?["max(id)"].value, Some(Value::Integer(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adopt;
mod columns;
#[doc(hidden)]
pub mod data_calls;
mod edit;
mod export;
mod expression;
#[doc(hidden)]
pub mod files;
mod filter;
mod guard;
mod handles;
mod iceberg;
#[doc(hidden)]
pub mod interchange;
mod other_formats;
mod parallel;
mod read;
mod sql;
mod upkeep;
mod write;

#[doc(no_inline)]
pub use txnstore_core::*;
pub use {arrow_array, arrow_schema};

pub use self::columns::types::{from_arrow_schema, to_arrow_schema};
#[doc(hidden)]
pub use self::columns::{
    about_column, build::column_from_given, given::Given, growth::Growth, layouts, shown::shown, values::value_at,
};
#[doc(hidden)]
pub use self::edit::gaps::Omitted;
pub use self::edit::merge::{MergeOptions, MergeUpdate};
pub use self::edit::restore::RestoreOptions;
pub use self::edit::update::Update;
pub use self::export::{Export, ExportOptions};
#[doc(hidden)]
pub use self::filter::Wanted;
pub use self::filter::{Filter, Values, Where};
pub use self::handles::{Snapshot, Store, Table, Transaction, WriteOptions};
#[doc(hidden)]
pub use self::iceberg::{IcebergTable, IfAbsent, uri_of as iceberg_uri};
pub use self::read::aggregates::AggregateOptions;
#[doc(hidden)]
pub use self::read::chosen::{ChosenBatches, ChosenFile, FileReader};
pub use self::read::feed::ChangesOptions;
#[doc(hidden)]
pub use self::read::file_facts::FileFacts;
#[doc(hidden)]
#[cfg(unix)]
pub use self::read::loose::LooseFile;
pub use self::read::scan::{Batches, Scan, ScanOptions};
pub use self::upkeep::analyze::Analysis;
pub use self::upkeep::check::CheckOptions;
pub use self::upkeep::claim::Claim;
pub use self::upkeep::{Backup, MaintainOptions, Maintenance, Progress, Stage};
#[doc(hidden)]
pub use self::write::handed_out::HandedOut;
#[doc(hidden)]
#[cfg(feature = "threads")]
pub use self::write::held::WriterRows;
pub use self::write::input::Data;
#[cfg(feature = "threads")]
pub use self::write::writer::{Writer, WriterOptions};
