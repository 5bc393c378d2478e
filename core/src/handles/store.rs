use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value as Json;

use super::keeper::Keeper;
use super::session::{Purpose, Session};
use super::{LockGuard, Snapshot, Table, Transaction};
use crate::error::{Result, quoted};
use crate::extensible::Extensible;
use crate::ids::{LockId, TxnId};
use crate::locks::heartbeats::Owner;
use crate::operations::{
    AbortTxns, AcquireMutex, AsOf, Connection, CreateTable, DescribeTable, DropTable, Lock, LockComponent, LockType,
    OneTxn, Ops, RenameTable, TableInfo, Tables,
};
use crate::partitions::{Partition, Partitions};
use crate::records::TableName;

/// An open store. Clones share it, across threads too, and it survives `fork`.
#[derive(Clone)]
pub struct Store {
    pub(super) keeper: Arc<Keeper>,
    is_closed: Arc<AtomicBool>,
}

/// How to open a transaction.
#[derive(Clone, Debug, Default)]
pub struct TransactionOptions {
    /// Limits it to these tables.
    pub tables: Option<Vec<String>>,
    /// A lock to take on them before the snapshot, so that reading and then overwriting cannot conflict.
    pub lock: Option<LockType>,
    /// Narrows that lock to these partitions.
    pub partitions: Option<Partitions>,
    /// How long it waits for each lock; by default the store's `lock_timeout_ms`.
    pub timeout: Option<Duration>,
    /// Shown with its locks and kept with its commit.
    pub label: Option<String>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl Store {
    /// The store at the other end of a connection.
    #[doc(hidden)]
    pub fn over(connection: Arc<dyn Connection>) -> Self {
        Self { keeper: Keeper::new(Ops::new(connection)), is_closed: Arc::default() }
    }

    /// Every operation, as a typed method.
    pub fn ops(&self) -> &Ops {
        &self.keeper.ops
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
        Ok(Table::new(self, self.ops().table(DescribeTable { table: name.to_owned(), ..Default::default() })?.name))
    }

    /// The definition that a write has to fit: the latest, with the columns that this transaction has sent.
    #[doc(hidden)]
    pub fn table_for_write(&self, table: &str, txn_id: Option<TxnId>) -> Result<TableInfo> {
        self.ops().table(DescribeTable { table: table.to_owned(), txn_id, for_write: true, ..Default::default() })
    }

    /// The names of the tables, in one database or in all.
    pub fn tables(&self, database: Option<&str>) -> Result<Vec<String>> {
        self.ops().tables(Tables { database: database.map(str::to_owned), ..Default::default() })
    }

    /// Renames a table once those who hold locks on it are done. It keeps its location.
    pub fn rename_table(&self, name: &str, new_name: &str) -> Result<()> {
        TableName::parse(new_name)?;
        self.alone_with(name, |lock_id| {
            self.ops().rename_table(RenameTable {
                table: name.into(),
                new_name: new_name.into(),
                lock_id,
                ..Default::default()
            })
        })
    }

    /// Drops a table once those who hold locks on it are done. Open snapshots can still read it.
    pub fn drop_table(&self, name: &str) -> Result<()> {
        self.alone_with(name, |lock_id| {
            self.ops().drop_table(DropTable { table: name.into(), lock_id, ..Default::default() })
        })
    }

    fn alone_with(&self, table: &str, change: impl FnOnce(Option<LockId>) -> Result<()>) -> Result<()> {
        self.table(table)?;
        let guard = self.locked(table, LockType::Exclusive, None, None)?;
        change(Some(guard.id())).map(|()| guard.forget())
    }

    /// A transaction, which opens at its first use, or at once if it asks for a lock.
    pub fn transaction(&self, options: TransactionOptions) -> Result<Transaction> {
        let opens_now = options.lock.is_some() || options.partitions.is_some();
        let session = Session::new(self, options, Purpose::Write)?;
        if opens_now {
            session.opened()?;
        }
        Ok(Transaction::new(session))
    }

    /// A way to write for a transaction that another handle has opened, and will end.
    #[doc(hidden)]
    pub fn join(&self, txn_id: TxnId) -> Result<Transaction> {
        let snapshot = self.ops().get_snapshot(OneTxn { txn_id })?;
        let session = Session::new(self, TransactionOptions::default(), Purpose::Write)?;
        session.state()?.is_guest = true;
        session.note_opened(txn_id, snapshot)?;
        Ok(Transaction::new(session))
    }

    /// A snapshot of the present, of these tables or of all. It takes no lock.
    pub fn read(&self, tables: Option<Vec<String>>) -> Result<Snapshot> {
        self.snapshot(tables, None)
    }

    /// A snapshot of the past, with the names, schemas and statistics of that moment. One that is
    /// older than the retention is `not_found`.
    pub fn read_as_of(&self, tables: Option<Vec<String>>, as_of: AsOf) -> Result<Snapshot> {
        self.snapshot(tables, Some(as_of))
    }

    fn snapshot(&self, tables: Option<Vec<String>>, as_of: Option<AsOf>) -> Result<Snapshot> {
        let session = Session::new(self, TransactionOptions { tables, ..Default::default() }, Purpose::Read(as_of))?;
        session.opened()?;
        Ok(Snapshot::new(session))
    }

    /// Holds a lock on a table or one partition. A thread that would wait for itself gets `deadlock`.
    pub fn locked(
        &self,
        table: &str,
        r#type: LockType,
        partition: Option<Partition>,
        timeout: Option<Duration>,
    ) -> Result<LockGuard> {
        let components = vec![LockComponent { r#type, table: Some(table.to_owned()), partition, ..Default::default() }];
        self.hold(
            &self.ops().lock(Lock { components, scope: Some(self.scope_for_lock()?), ..Default::default() })?,
            timeout,
            table,
        )
    }

    /// Holds a named mutex. A thread that would wait for itself gets `deadlock`.
    pub fn mutex(&self, key: &str, timeout: Option<Duration>) -> Result<LockGuard> {
        let status = self.ops().acquire_mutex(AcquireMutex {
            key: key.to_owned(),
            scope: Some(self.scope_for_lock()?),
            ..Default::default()
        })?;
        self.hold(&status, timeout, &format!("the mutex {}", quoted(key)))
    }

    /// Runs `work` while a transaction that an operation opened is kept alive. If `work` fails
    /// and leaves it open, it is aborted.
    #[doc(hidden)]
    pub fn keeping_alive<T>(&self, txn: TxnId, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.keeper.keep(Owner::Txn(txn));
        let result = work();
        match result.is_ok() || self.ops().abort_txns(AbortTxns { txn_ids: vec![txn], ..Default::default() }).is_ok() {
            true => self.keeper.forget(Owner::Txn(txn)),
            false => self.keeper.abandon(Owner::Txn(txn)),
        }
        result
    }

    /// Ends the transactions and locks that were given up while the store could not be written.
    #[doc(hidden)]
    pub fn end_abandoned(&self) -> Result<()> {
        self.keeper.end_abandoned()
    }

    /// Keeps the handles' transactions and locks alive, for a host that has no threads.
    #[doc(hidden)]
    pub fn send_heartbeat(&self) -> Result<()> {
        self.keeper.beat()
    }

    /// Aborts this opener's transactions, releases its locks, and lets go of the store.
    pub fn close(&self) {
        if !self.is_closed.swap(true, Relaxed) {
            // If this fails, they still end with this opener's sign of life.
            let _ = self.keeper.end_all();
            self.ops().connection().close();
        }
    }

    /// Whether [`Self::close`] has been called.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}
