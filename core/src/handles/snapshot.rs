use std::sync::Arc;

use super::{Store, owned};
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, TableId, TxnId};
use crate::operations::{AggregatePlan, FileListing, ListFiles, Statistics, TableInfo};
use crate::partitions::Partitions;
use crate::sessions::{Answers, KeptSession, block_on};
use crate::values::Schema;

/// One consistent view of every table. Its files are kept until it is closed or its last clone is dropped.
#[derive(Clone)]
pub struct Snapshot(Arc<Shared>);

struct Shared {
    session: KeptSession,
    store: Store,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Ok(session) = self.session.here() {
            block_on(session.let_go());
        }
    }
}

impl Snapshot {
    pub(super) fn new(store: &Store, session: KeptSession) -> Self {
        Self(Arc::new(Shared { session, store: store.clone() }))
    }

    pub(super) fn session(&self) -> &KeptSession {
        &self.0.session
    }

    /// The store that it is of.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// The transaction that holds it. Whoever has that can read any table, so it then counts as having read them all.
    pub fn txn_id(&self) -> Result<TxnId> {
        self.session().txn_id()
    }

    /// The last commit that it sees.
    pub fn commit_number(&self) -> Result<CommitNumber> {
        self.session().commit_number()
    }

    /// The transaction, if it has been opened.
    #[doc(hidden)]
    pub fn txn_id_if_opened(&self) -> Option<TxnId> {
        self.session().here().ok()?.txn_id_if_opened()
    }

    /// Whether this handle has committed, aborted or closed it.
    pub fn has_ended(&self) -> bool {
        self.session().here().is_ok_and(|session| session.has_ended())
    }

    /// Fails if it has ended in any way, after which its files may be gone.
    #[doc(hidden)]
    pub fn require_open(&self) -> Result<()> {
        self.session().require_open()
    }

    /// The error to report for work on files. Once the transaction is over the cleaner may take them, so its end is the cause.
    #[doc(hidden)]
    pub fn explain(&self, error: Error) -> Error {
        self.session().explained(error.clone().into()).map_or(error, Error::from)
    }

    /// A table's definition.
    pub fn table_info(&self, table: &str) -> Result<TableInfo> {
        self.session().table_info(table)
    }

    /// The table's id and the snapshot's commit, for a reader of its changes.
    #[doc(hidden)]
    pub fn table_for_changes(&self, table: &str) -> Result<(TableId, CommitNumber)> {
        self.session().table_for_changes(table)
    }

    /// A table's schema.
    pub fn schema(&self, table: &str) -> Result<Schema> {
        Ok(self.table_info(table)?.schema)
    }

    /// The visible data files by directory, with their figures if asked. Fails unless they alone are the table.
    pub fn list_files(&self, table: &str, partitions: Option<Partitions>, figures: bool) -> Result<FileListing> {
        self.listing(ListFiles { table: table.to_owned(), partitions, figures, ..Default::default() })
    }

    #[doc(hidden)]
    pub fn listing(&self, request: ListFiles) -> Result<FileListing> {
        self.session().list_files(request)
    }

    /// The full paths or URLs of the visible data files.
    pub fn files(&self, table: &str, partitions: Option<Partitions>) -> Result<Vec<String>> {
        block_on(self.session().here()?.files(table, partitions))
    }

    /// The names of the partitions that hold files, in order.
    pub fn partitions(&self, table: &str) -> Result<Vec<String>> {
        self.session().partitions(table)
    }

    /// The write ids that it sees of a table, in Hive's text form.
    pub fn valid_write_ids(&self, table: &str) -> Result<String> {
        block_on(self.session().here()?.valid_write_ids(table))
    }

    /// Exact aggregates from statistics, or `stats_unavailable`.
    pub fn aggregate(
        &self,
        table: &str,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        self.plan_aggregate(table, expressions, partitions)?.answers()
    }

    /// As [`Self::aggregate`], for a host that can read the files whose figures fall short.
    #[doc(hidden)]
    pub fn plan_aggregate(
        &self,
        table: &str,
        expressions: &[impl AsRef<str>],
        partitions: Option<Partitions>,
    ) -> Result<AggregatePlan> {
        self.session().plan_aggregate(table, owned(expressions), partitions)
    }

    /// A table's reserved and custom statistics, by name.
    pub fn list_statistics(&self, table: &str) -> Result<Statistics> {
        block_on(self.session().here()?.list_statistics(table))
    }

    /// Lets go of it, for every clone. A transaction's writes are aborted.
    pub fn close(&self) -> Result<()> {
        self.session().close()
    }
}
