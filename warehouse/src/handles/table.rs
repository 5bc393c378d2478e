use txnstore_core::operations::{AsOf, Commit, CompactionType, FindNeededCompactions};
use txnstore_core::{Answers, ErrorKind, Partitions, Replace, Result, TransactionOptions};

use super::{Snapshot, Store, Transaction, WriteOptions, extends};
use crate::edit::Where;
use crate::read::facts::FileFacts;
use crate::read::scan::{Scan, ScanOptions};
use crate::upkeep::analyze::{Analysis, analyze};
use crate::upkeep::{Maintenance, Reporter, compact};
use crate::write::input::Data;

/// Whichever table has a name. Each call is a transaction or a snapshot of its own.
#[derive(Clone)]
pub struct Table(pub(super) txnstore_core::Table, pub(super) Store);

extends!(Table, 0: txnstore_core::Table);

impl Table {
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

    /// Brings back the rows that it had at a point within the retention. That is a commit like any
    /// other, so it can be undone too. No data is copied where files can be linked.
    pub fn restore(&self, as_of: AsOf) -> Result<Commit> {
        self.transact(|txn| txn.restore(self.name(), as_of))
    }

    /// Its rows as they are now, read lazily. The scan holds a snapshot until it is dropped.
    pub fn scan(&self, options: ScanOptions) -> Result<Scan> {
        self.snapshot()?.scan(self.name(), options)
    }

    /// Its files with their bounds, for an engine that reads them itself. Nothing pins them, so
    /// once replaced they stay only for the retention period.
    #[doc(hidden)]
    pub fn file_facts(&self, partitions: Option<Partitions>) -> Result<FileFacts> {
        FileFacts::new(self.store(), &self.list_files(partitions, true)?)
    }

    /// As `aggregate`, and reads the files and columns whose figures fall short.
    pub fn aggregate_or_scan(
        &self,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        match self.aggregate(expressions, partitions.clone()) {
            Err(error) if error.kind() == ErrorKind::StatsUnavailable => {
                self.snapshot()?.aggregate_or_scan(self.name(), expressions, partitions)
            }
            answered => answered,
        }
    }

    /// Merges small files now, whatever the thresholds say. It blocks no reader and no writer.
    pub fn compact(
        &self,
        r#type: CompactionType,
        partitions: Option<Partitions>,
        progress: Option<Reporter<'_>>,
    ) -> Result<Maintenance> {
        compact::now(
            &self.1,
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
        self.1.read(self.only_this())
    }

    pub(crate) fn transact(&self, write: impl FnOnce(&Transaction) -> Result<()>) -> Result<Commit> {
        let txn = self.1.transaction(TransactionOptions { tables: self.only_this(), ..Default::default() })?;
        write(&txn).and_then(|()| txn.commit()).map_err(|error| txn.fail(error))
    }
}
