use std::path::Path;
use std::time::Duration;

use txnstore_core::operations::{Alteration, AsOf, ChangeRange, Commit, CompactionType, FindNeededCompactions};
use txnstore_core::sessions::When;
use txnstore_core::{Answers, Error, ErrorKind, Partitions, Replace, Result, TransactionOptions};

use super::{Snapshot, Store, Transaction, WriteOptions, extends};
use crate::edit::merge::MergeOptions;
use crate::edit::restore::RestoreOptions;
use crate::edit::update::Update;
use crate::export::{Export, ExportOptions};
use crate::filter::{Filter, Where};
use crate::read::aggregates::AggregateOptions;
use crate::read::feed::ChangesOptions;
use crate::read::file_facts::FileFacts;
use crate::read::scan::{Scan, ScanOptions};
use crate::read::search;
use crate::upkeep::analyze::{Analysis, analyze};
use crate::upkeep::{Maintenance, Reporter, compact};
use crate::write::input::Data;

/// Whichever table has a name. Each call is a transaction or a snapshot of its own.
#[derive(Clone)]
pub struct Table {
    table: txnstore_core::Table,
    store: Store,
    /// For the transaction of each write.
    options: TransactionOptions,
}

extends!(Table, table: txnstore_core::Table);

impl Table {
    pub(super) fn new(table: txnstore_core::Table, store: &Store) -> Self {
        Self { table, store: store.clone(), options: TransactionOptions::default() }
    }

    /// The same table, whose writes show this label with their locks, and keep it with their commits.
    pub fn with_label(mut self, label: Option<String>) -> Self {
        self.options.label = label;
        self
    }

    /// The same table, whose writes wait so long for each lock; by default the store's `lock_timeout_ms`.
    pub fn with_timeout(mut self, timeout: Option<Duration>) -> Self {
        self.options.timeout = timeout;
        self
    }

    /// Adds rows, as [`Transaction::append`] does, and commits.
    pub fn append<'a>(&self, data: impl Into<Data<'a>>, options: WriteOptions) -> Result<Commit> {
        self.transact(|txn| txn.append(self.name(), data, options))
    }

    /// Replaces rows, as [`Transaction::overwrite`] does, and commits.
    pub fn overwrite<'a>(
        &self,
        data: impl Into<Data<'a>>,
        partitions: Option<Replace>,
        options: WriteOptions,
    ) -> Result<Commit> {
        self.transact(|txn| txn.overwrite(self.name(), data, partitions, options))
    }

    /// Removes rows, as [`Transaction::delete`] does, and commits.
    pub fn delete(&self, r#where: &Where) -> Result<Commit> {
        self.transact(|txn| txn.delete(self.name(), r#where))
    }

    /// Replaces and adds rows by key, as [`Transaction::upsert`] does, and commits.
    pub fn upsert<'a>(&self, data: impl Into<Data<'a>>, on: &[String]) -> Result<Commit> {
        self.transact(|txn| txn.upsert(self.name(), data, on))
    }

    /// As [`Self::upsert`], with options.
    pub fn upsert_with<'a>(&self, data: impl Into<Data<'a>>, on: &[String], options: WriteOptions) -> Result<Commit> {
        self.transact(|txn| txn.upsert_with(self.name(), data, on, options))
    }

    /// Removes rows, as [`Transaction::delete_where`] does, and commits.
    pub fn delete_where(&self, filter: impl Into<Filter>) -> Result<Commit> {
        self.transact(|txn| txn.delete_where(self.name(), filter))
    }

    /// Removes rows, as [`Transaction::delete_keys`] does, and commits.
    pub fn delete_keys<'a>(&self, keys: impl Into<Data<'a>>) -> Result<Commit> {
        self.transact(|txn| txn.delete_keys(self.name(), keys))
    }

    /// Changes rows, as [`Transaction::update`] does, and commits.
    pub fn update(&self, update: Update, filter: impl Into<Filter>) -> Result<Commit> {
        self.transact(|txn| txn.update(self.name(), update, filter))
    }

    /// Applies the data by key, as [`Transaction::merge`] does, and commits.
    pub fn merge<'a>(&self, data: impl Into<Data<'a>>, on: &[String], options: MergeOptions) -> Result<Commit> {
        self.transact(|txn| txn.merge(self.name(), data, on, options))
    }

    /// Brings back the rows that it had at a point within the retention. That is a commit like any
    /// other, so it can be undone too. No data is copied where files can be linked.
    pub fn restore(&self, as_of: AsOf) -> Result<Commit> {
        self.restore_with(as_of, RestoreOptions::default())
    }

    /// As [`Self::restore`], with options.
    pub fn restore_with(&self, as_of: AsOf, options: RestoreOptions) -> Result<Commit> {
        self.restore_to(When { as_of: Some(as_of), ..Default::default() }, options)
    }

    /// As [`Self::restore_with`], for the rows that it had at a tag.
    pub fn restore_tag(&self, tag: &str, options: RestoreOptions) -> Result<Commit> {
        self.restore_to(When { tag: Some(tag.to_owned()), ..Default::default() }, options)
    }

    pub(crate) fn restore_to(&self, when: When, options: RestoreOptions) -> Result<Commit> {
        if when.as_of.is_none() && when.tag.is_none() {
            return Err(Error::invalid("restore needs as_of or tag"));
        }
        self.transact(|txn| txn.restore(self.name(), when, options))
    }

    /// Changes its columns, rules or properties, as [`Transaction::alter`] does, and commits.
    pub fn alter(&self, change: Alteration) -> Result<Commit> {
        self.transact(|txn| txn.alter(self.name(), change))
    }

    /// Its rows as they are now, read lazily. The scan holds a snapshot until it is dropped.
    pub fn scan(&self, options: ScanOptions) -> Result<Scan> {
        self.snapshot()?.scan(self.name(), options)
    }

    /// What the commits after `since` did to it, as [`Snapshot::changes`] gives that.
    pub fn changes(&self, since: AsOf, options: ChangesOptions) -> Result<Scan> {
        let range = ChangeRange {
            table_id: self.info()?.id,
            since,
            until: options.until,
            latest: None,
            columns: options.columns,
        };
        Scan::of_changes(&self.store, range)
    }

    /// Copies its rows to a directory of plain Parquet, as [`Snapshot::export`] does.
    pub fn export(&self, directory: impl AsRef<Path>, options: ExportOptions) -> Result<Export> {
        self.snapshot()?.export(self.name(), directory, options)
    }

    /// As [`Snapshot::export_iceberg`], for its latest commit. If that has been exported already, nothing is written.
    pub fn export_iceberg(&self) -> Result<String> {
        self.store.export_iceberg(self.name(), None)
    }

    /// A way to gather many threads' small writes into shared appends.
    #[cfg(feature = "threads")]
    pub fn writer(&self, options: crate::WriterOptions) -> Result<crate::Writer> {
        crate::Writer::new(self.clone(), options)
    }

    /// Its files with their bounds, for an engine that reads them itself. Nothing pins them, so
    /// once replaced they stay only for the retention period.
    #[doc(hidden)]
    pub fn file_facts(&self, partitions: Option<Partitions>, filter: Option<&Filter>) -> Result<FileFacts> {
        match filter {
            None => FileFacts::new(
                self.store(),
                &self.store.ops().list_files(search::request(self.name(), partitions, true))?,
                &[],
                0,
            ),
            Some(_) => self.snapshot()?.file_facts(self.name(), partitions, filter),
        }
    }

    /// As `aggregate`, of the rows that match a filter.
    pub fn aggregate_with(&self, expressions: &[impl AsRef<str>], options: AggregateOptions) -> Result<Answers> {
        if options.filter.is_none() {
            match self.aggregate(expressions, options.partitions.clone()) {
                Err(error) if options.may_scan && error.kind() == ErrorKind::StatsUnavailable => {}
                answered => return answered,
            }
        }
        self.snapshot()?.aggregate_with(self.name(), expressions, options)
    }

    /// As `aggregate`, and reads the files and columns whose figures fall short.
    pub fn aggregate_or_scan(
        &self,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        self.aggregate_with(expressions, AggregateOptions { partitions, may_scan: true, ..Default::default() })
    }

    /// Merges small files and purges deleted rows now, whatever the thresholds say.
    pub fn compact(
        &self,
        r#type: CompactionType,
        partitions: Option<Partitions>,
        progress: Option<Reporter<'_>>,
    ) -> Result<Maintenance> {
        compact::now(
            &self.store,
            FindNeededCompactions {
                table: Some(self.name().to_owned()),
                partitions,
                r#type: Some(r#type),
                ..Default::default()
            },
            progress,
        )
    }

    /// Takes every figure afresh from the files, and adds estimates of distinct counts. It blocks nobody.
    pub fn analyze(&self, partitions: Option<Partitions>, progress: Option<Reporter<'_>>) -> Result<Analysis> {
        let snapshot = self.snapshot()?;
        analyze(&snapshot, self.name(), partitions, progress).map_err(|error| snapshot.explain(error))
    }

    fn only_this(&self) -> Option<Vec<String>> {
        Some(vec![self.name().to_owned()])
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        self.store.read(self.only_this())
    }

    pub(crate) fn transact(&self, write: impl FnOnce(&Transaction) -> Result<()>) -> Result<Commit> {
        let txn = self.store.transaction(TransactionOptions { tables: self.only_this(), ..self.options.clone() })?;
        write(&txn).and_then(|()| txn.commit()).map_err(|error| txn.fail(error))
    }
}
