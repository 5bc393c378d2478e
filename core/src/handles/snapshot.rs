use std::sync::Arc;

use indexmap::IndexMap;

use super::session::Session;
use super::write_dirs::Intent;
use super::{Store, Transaction, Turn};
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, TxnId};
use crate::location::join;
use crate::operations::{
    Aggregate, AggregatePlan, Answer, DescribeTable, FileListing, ListFiles, OneTxn, Ops, Statistics, TableInTxn,
    TableInfo,
};
use crate::partitions::Partitions;
use crate::records::TableName;
use crate::values::Schema;

/// The values of some aggregates, by expression.
pub type Answers = IndexMap<String, Answer>;

/// One consistent view of every table. Its files are kept until it is closed or its last clone is dropped.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) session: Arc<Session>,
}

pub(super) fn aggregate_args(
    table: &str,
    expressions: &[impl AsRef<str>],
    partitions: Option<Partitions>,
    txn_id: Option<TxnId>,
) -> Aggregate {
    Aggregate {
        table: table.to_owned(),
        expressions: expressions.iter().map(|text| text.as_ref().to_owned()).collect(),
        partitions,
        txn_id,
        ..Default::default()
    }
}

impl Snapshot {
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self { session }
    }

    /// The store that it is of.
    pub fn store(&self) -> &Store {
        &self.session.store
    }

    /// The transaction that holds it. Whoever has that can read any table, so it then counts as having read them all.
    pub fn txn_id(&self) -> Result<TxnId> {
        let _turn = self.session.turn()?;
        let (txn_id, _) = self.session.fix_snapshot()?;
        self.session.state().map(|mut state| (state.id_is_known, state.read.all_tables) = (true, true))?;
        self.session.send_writes().map(|()| txn_id)
    }

    /// The last commit that it sees.
    pub fn commit_number(&self) -> Result<CommitNumber> {
        let _turn = self.session.turn()?;
        Ok(self.session.fix_snapshot()?.1)
    }

    /// The transaction, if it has been opened.
    #[doc(hidden)]
    pub fn txn_id_if_opened(&self) -> Option<TxnId> {
        self.session.state().ok()?.opened.map(|(txn, _)| txn)
    }

    /// Whether this handle has committed, aborted or closed it.
    pub fn has_ended(&self) -> bool {
        self.session.has_ended()
    }

    /// Fails if it has ended in any way, after which its files may be gone.
    #[doc(hidden)]
    pub fn require_open(&self) -> Result<()> {
        let txn_id = self.session.opened()?;
        drop(self.session.live()?);
        self.store().ops().get_snapshot(OneTxn { txn_id }).map(drop)
    }

    /// The error to report for work on files. Once the transaction is over the cleaner may take them, so its end is the cause.
    #[doc(hidden)]
    pub fn explain(&self, error: Error) -> Error {
        if error.retryable() || self.txn_id_if_opened().is_none() {
            return error;
        }
        self.require_open()
            .err()
            .filter(|ended| ended.kind().is_txn_over() || self.store().is_closed())
            .unwrap_or(error)
    }

    /// A table's definition.
    pub fn table_info(&self, table: &str) -> Result<TableInfo> {
        let _turn = self.session.turn()?;
        let txn_id = Some(self.ready()?);
        self.store().ops().table(DescribeTable { table: table.to_owned(), txn_id, ..Default::default() })
    }

    /// A table's schema.
    pub fn schema(&self, table: &str) -> Result<Schema> {
        Ok(self.table_info(table)?.schema)
    }

    /// The visible data files by directory, with their figures if asked.
    pub fn list_files(&self, table: &str, partitions: Option<Partitions>, figures: bool) -> Result<FileListing> {
        let (_turn, txn_id) = self.reading(table, partitions.as_ref())?;
        self.store().ops().list_files(ListFiles {
            table: table.to_owned(),
            txn_id,
            partitions,
            figures,
            ..Default::default()
        })
    }

    /// The full paths or URLs of the visible data files.
    pub fn files(&self, table: &str, partitions: Option<Partitions>) -> Result<Vec<String>> {
        let listing = self.list_files(table, partitions, false)?;
        let paths =
            listing.directories.iter().flat_map(|directory| directory.files.iter().map(|file| directory.path_of(file)));
        Ok(paths.map(|path| self.store().resolve(&join(&listing.table.location, &path))).collect())
    }

    /// The names of the partitions that hold files, in order.
    pub fn partitions(&self, table: &str) -> Result<Vec<String>> {
        self.read_whole(table, Ops::partitions)
    }

    /// The write ids that it sees of a table, in Hive's text form.
    pub fn valid_write_ids(&self, table: &str) -> Result<String> {
        Ok(self.read_whole(table, Ops::get_valid_write_ids)?.text)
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
        let (_turn, txn_id) = self.reading(table, partitions.as_ref())?;
        self.store().ops().plan_aggregate(aggregate_args(table, expressions, partitions, txn_id))
    }

    /// A table's reserved and custom statistics, by name.
    pub fn list_statistics(&self, table: &str) -> Result<Statistics> {
        self.read_whole(table, Ops::list_statistics)
    }

    /// Lets go of it, for every clone. A transaction's writes are aborted.
    pub fn close(&self) -> Result<()> {
        self.session.close()
    }

    fn read_whole<T>(&self, table: &str, operation: impl FnOnce(&Ops, TableInTxn) -> Result<T>) -> Result<T> {
        let (_turn, txn_id) = self.reading(table, None)?;
        operation(self.store().ops(), TableInTxn { table: table.to_owned(), txn_id, ..Default::default() })
    }

    /// Takes the turn for a read of a table's rows or statistics, which must be made before the turn ends.
    fn reading(&self, table: &str, partitions: Option<&Partitions>) -> Result<(Turn<'_>, Option<TxnId>)> {
        Ok((self.session.turn()?, self.note_read(table, partitions, Intent::Read)?))
    }

    pub(super) fn note_read(
        &self,
        table: &str,
        partitions: Option<&Partitions>,
        intent: Intent,
    ) -> Result<Option<TxnId>> {
        let (name, txn_id) = (TableName::parse(table)?.to_string(), self.ready()?);
        Transaction::new(self.session.clone()).record_write_dirs(table, partitions, intent)?;
        self.session.live()?.read.tables.insert(name);
        Ok(Some(txn_id))
    }

    /// Fixes the snapshot, and tells the store of the transaction's own writes.
    fn ready(&self) -> Result<TxnId> {
        let (txn_id, _) = self.session.fix_snapshot()?;
        drop(self.session.live()?);
        self.session.send_writes().map(|()| txn_id)
    }
}
