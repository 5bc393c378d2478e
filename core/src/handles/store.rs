use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::{LockGuard, Snapshot, Table, Transaction};
use crate::error::Result;
use crate::ids::{CommitNumber, LockId, TxnId};
use crate::operations::{
    AsOf, Connection, CreateTable, CreateTag, DropTag, LockType, Ops, TableInfo, Tables, WaitForCommit,
};
use crate::partitions::Partition;
use crate::sessions::{Blocking, Elsewhere, Kept, KeptOpener, LockOptions, Opener, TransactionOptions, When, block_on};

/// An open store. Clones share it, across threads too, and it survives `fork`.
#[derive(Clone)]
pub struct Store {
    opener: Arc<Opener<Blocking>>,
    /// What keeps its transactions and snapshots: that opener, or one elsewhere.
    keeper: KeptOpener,
}

impl Store {
    /// The store at the other end of a connection.
    #[doc(hidden)]
    pub fn over(connection: Arc<dyn Connection>) -> Self {
        let opener = Opener::new(Blocking(Ops::new(connection)));
        Self { keeper: Kept::Here(opener.clone()), opener }
    }

    /// The same store, whose transactions and snapshots are kept by an opener elsewhere.
    #[doc(hidden)]
    #[must_use]
    pub fn kept_by(self, opener: Arc<dyn Elsewhere>) -> Self {
        Self { keeper: Kept::Elsewhere(opener), ..self }
    }

    /// A handle for a transaction or a snapshot that is kept elsewhere.
    #[doc(hidden)]
    pub fn borrow(&self, session: Arc<dyn Elsewhere>) -> Transaction {
        Transaction::new(self, Kept::Elsewhere(session))
    }

    /// As [`Self::table`], for a name that it has given.
    #[doc(hidden)]
    pub fn table_named(&self, name: String) -> Table {
        Table::new(self, name)
    }

    pub(super) fn opener(&self) -> &Arc<Opener<Blocking>> {
        &self.opener
    }

    /// Every operation, as a typed method.
    pub fn ops(&self) -> &Ops {
        &self.opener.ops().0
    }

    /// An operation by name, with JSON for its arguments and result.
    pub fn call(&self, operation: &str, arguments: Json) -> Result<Json> {
        self.ops().call(operation, arguments)
    }

    /// The full path or URL of a location as operations give it, or of a path inside one.
    pub fn resolve(&self, location: &str) -> String {
        self.ops().connection().resolve(location)
    }

    /// Makes a table.
    pub fn create_table(&self, definition: CreateTable) -> Result<Table> {
        Ok(Table::new(self, self.ops().create_table(definition)?.name))
    }

    /// The table of this name.
    pub fn table(&self, name: &str) -> Result<Table> {
        Ok(Table::new(self, block_on(self.opener.table(name, None))?.name))
    }

    /// The definition that a write has to fit: the latest, with the columns that this transaction has sent.
    #[doc(hidden)]
    pub fn table_for_write(&self, table: &str, txn_id: Option<TxnId>) -> Result<TableInfo> {
        block_on(self.opener.table_for_write(table, txn_id))
    }

    /// The names of the tables, in one database or in all.
    pub fn tables(&self, database: Option<&str>) -> Result<Vec<String>> {
        self.ops().tables(Tables { database: database.map(str::to_owned), ..Default::default() })
    }

    /// Renames a table once those who hold locks on it are done. It keeps its location.
    pub fn rename_table(&self, name: &str, new_name: &str) -> Result<()> {
        block_on(self.opener.rename_table(name, new_name))
    }

    /// Drops a table once those who hold locks on it are done. Open snapshots can still read it.
    pub fn drop_table(&self, name: &str) -> Result<()> {
        block_on(self.opener.drop_table(name))
    }

    /// A transaction, which opens at its first use, or at once if it asks for a lock.
    pub fn transaction(&self, options: TransactionOptions) -> Result<Transaction> {
        Ok(Transaction::new(self, self.keeper.transaction(options)?))
    }

    /// A way to write for a transaction that another handle has opened, and will end.
    #[doc(hidden)]
    pub fn join(&self, txn_id: TxnId) -> Result<Transaction> {
        Ok(Transaction::new(self, Kept::Here(block_on(self.opener.join(txn_id))?)))
    }

    /// A snapshot of the present, of these tables or of all. It takes no lock.
    pub fn read(&self, tables: Option<Vec<String>>) -> Result<Snapshot> {
        self.read_when(tables, When::default())
    }

    /// A snapshot of the past, with the names, schemas and statistics of that moment. One that is
    /// older than the retention is `not_found`.
    pub fn read_as_of(&self, tables: Option<Vec<String>>, as_of: AsOf) -> Result<Snapshot> {
        self.read_when(tables, When { as_of: Some(as_of), ..Default::default() })
    }

    #[doc(hidden)]
    pub fn read_when(&self, tables: Option<Vec<String>>, when: When) -> Result<Snapshot> {
        Ok(Snapshot::new(self, self.keeper.read(tables, when)?))
    }

    /// Keeps a commit under a name, whatever the retention, and gives its number.
    pub fn tag(&self, tag: CreateTag) -> Result<CommitNumber> {
        self.ops().create_tag(tag)
    }

    /// The commit of each tag, by its name.
    pub fn tags(&self) -> Result<BTreeMap<String, CommitNumber>> {
        Ok(self.ops().list_tags()?.into_iter().map(|tag| (tag.name, tag.commit_number)).collect())
    }

    /// Removes a tag. The cleaner then deletes what only it needed.
    pub fn drop_tag(&self, name: &str) -> Result<()> {
        self.ops().drop_tag(DropTag { name: name.to_owned(), ..Default::default() })
    }

    /// Waits for a commit later than `after`, to one of these tables or to any, and gives the latest such.
    /// Compactions do not count. It gives `None` once the timeout has passed.
    pub fn wait_for_commit(
        &self,
        after: CommitNumber,
        tables: Option<Vec<String>>,
        timeout: Option<Duration>,
    ) -> Result<Option<CommitNumber>> {
        let wait_ms = Some(timeout.and_then(|timeout| timeout.as_millis().try_into().ok()).unwrap_or(u64::MAX));
        self.ops().wait_for_commit(WaitForCommit { after, tables, wait_ms, ..Default::default() })
    }

    /// Holds a lock on a table or one partition. A thread that would wait for itself gets `deadlock`.
    pub fn locked(
        &self,
        table: &str,
        r#type: LockType,
        partition: Option<Partition>,
        timeout: Option<Duration>,
    ) -> Result<LockGuard> {
        self.locked_with(table, r#type, partition, LockOptions { timeout, ..Default::default() })
    }

    /// As [`Self::locked`], with options.
    pub fn locked_with(
        &self,
        table: &str,
        r#type: LockType,
        partition: Option<Partition>,
        options: LockOptions,
    ) -> Result<LockGuard> {
        Ok(LockGuard::new(self, block_on(self.opener.locked(table, r#type, partition, options))?))
    }

    /// Holds a named mutex. A thread that would wait for itself gets `deadlock`.
    pub fn mutex(&self, key: &str, timeout: Option<Duration>) -> Result<LockGuard> {
        self.mutex_with(key, LockOptions { timeout, ..Default::default() })
    }

    /// As [`Self::mutex`], with options.
    pub fn mutex_with(&self, key: &str, options: LockOptions) -> Result<LockGuard> {
        Ok(LockGuard::new(self, block_on(self.opener.mutex(key, options))?))
    }

    /// As [`LockGuard::check`], for a host whose handle outlives the guard.
    #[doc(hidden)]
    pub fn require_held(&self, lock: LockId) -> Result<()> {
        block_on(self.opener.check(lock))
    }

    /// Runs `work` while a transaction that an operation opened is kept alive. If `work` fails
    /// and leaves it open, it is aborted.
    #[doc(hidden)]
    pub fn keeping_alive<T>(&self, txn: TxnId, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.keeper.keep_txn(txn)?;
        let outcome = work();
        self.keeper.stop_keeping(txn, outcome.is_err()).and(outcome)
    }

    /// Lets others work meanwhile. Fails on a host where none can.
    #[doc(hidden)]
    pub fn pause(&self, time: Duration) -> Result<()> {
        self.keeper.pause(time)
    }

    /// Ends the transactions and locks that were given up while the store could not be written.
    #[doc(hidden)]
    pub fn end_abandoned(&self) -> Result<()> {
        self.keeper.end_abandoned()
    }

    /// Keeps the handles' transactions and locks alive, for a host that has no threads.
    #[doc(hidden)]
    pub fn send_heartbeat(&self) -> Result<()> {
        block_on(self.opener.beat())
    }

    /// Aborts this opener's transactions, releases its locks, and lets go of the store.
    pub fn close(&self) {
        if block_on(self.opener.close()) {
            self.ops().connection().close();
        }
    }

    /// Whether [`Self::close`] has been called.
    pub fn is_closed(&self) -> bool {
        self.opener.is_closed()
    }
}
