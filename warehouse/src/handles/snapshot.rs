use std::path::Path;

use txnstore_core::operations::{AsOf, ChangeRange, CheckSnapshot};
use txnstore_core::{Answers, Partitions, Result, TableId};

use super::{Store, extends};
use crate::export::{Export, ExportOptions, export};
use crate::files::Home;
use crate::filter::Filter;
use crate::read::aggregates::{AggregateOptions, aggregate};
use crate::read::feed::ChangesOptions;
use crate::read::file_facts::FileFacts;
use crate::read::scan::{Scan, ScanOptions};

/// One consistent view of every table. Its files are kept until it is closed or its last clone is dropped.
#[derive(Clone)]
pub struct Snapshot(pub(super) txnstore_core::Snapshot, pub(super) Store);

extends!(Snapshot, 0: txnstore_core::Snapshot);

impl Snapshot {
    pub(crate) fn home(&self, location: &str) -> Result<Home> {
        self.1.home(location)
    }

    /// A table's rows, read lazily.
    pub fn scan(&self, table: &str, options: ScanOptions) -> Result<Scan> {
        Scan::new(self, table, options)
    }

    /// What the commits after `since` did to a table, in their order, up to this snapshot. Each row has its `_commit`,
    /// and a `_change` of `insert`, `delete`, `update_before` or `update_after`. The scan has a snapshot of its own.
    pub fn changes(&self, table: &str, since: AsOf, options: ChangesOptions) -> Result<Scan> {
        let (table_id, latest) = self.table_for_changes(table)?;
        let range =
            ChangeRange { table_id, since, until: options.until, latest: Some(latest), columns: options.columns };
        Scan::of_changes(&self.1, range)
    }

    /// Copies a table's rows to a new or empty directory of plain, Hive-partitioned Parquet files of one schema.
    /// It appears whole or not at all.
    pub fn export(&self, table: &str, directory: impl AsRef<Path>, options: ExportOptions) -> Result<Export> {
        export(self, table, directory.as_ref(), options)
    }

    /// The path or URL of Iceberg metadata for a table, over its own files. It is written if there is none yet,
    /// and stays for as long as this snapshot could be opened again.
    pub fn export_iceberg(&self, table: &str) -> Result<String> {
        self.table_for_changes(table)?;
        self.1.export_iceberg(table, self.txn_id_if_opened()).map_err(|error| self.explain(error))
    }

    /// Fails if the cleaner may have taken files that it sees of a table.
    pub(crate) fn require_whole(&self, table_id: TableId) -> Result<()> {
        self.require_open()?;
        let Some(txn_id) = self.txn_id_if_opened().filter(|txn| txn.is_unrecorded()) else { return Ok(()) };
        self.store().ops().check_snapshot(CheckSnapshot { txn_id, table_id, ..Default::default() })
    }

    /// A table's files with their bounds, for an engine that reads them itself.
    #[doc(hidden)]
    pub fn file_facts(
        &self,
        table: &str,
        partitions: Option<Partitions>,
        filter: Option<&Filter>,
    ) -> Result<FileFacts> {
        FileFacts::at(self, table, partitions, filter)
    }

    /// As `aggregate`, of the rows that match a filter.
    pub fn aggregate_with(
        &self,
        table: &str,
        expressions: &[impl AsRef<str>],
        options: AggregateOptions,
    ) -> Result<Answers> {
        aggregate(self, table, expressions, options)
    }

    /// As `aggregate`, and reads the files and columns whose figures fall short.
    pub fn aggregate_or_scan(
        &self,
        table: &str,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        self.aggregate_with(table, expressions, AggregateOptions { partitions, may_scan: true, ..Default::default() })
    }
}
