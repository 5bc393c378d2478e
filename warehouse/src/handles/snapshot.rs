use txnstore_core::{Answers, Partitions, Result};

use super::{Store, extends};
use crate::files::Home;
use crate::read::facts::FileFacts;
use crate::read::fallback;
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

    /// A table's files with their bounds, for an engine that reads them itself.
    #[doc(hidden)]
    pub fn file_facts(&self, table: &str, partitions: Option<Partitions>) -> Result<FileFacts> {
        FileFacts::new(self.store(), &self.list_files(table, partitions, true)?)
    }

    /// As `aggregate`, and reads the files and columns whose figures fall short.
    pub fn aggregate_or_scan(
        &self,
        table: &str,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        fallback::finish(self, self.plan_aggregate(table, expressions, partitions)?)
    }
}
