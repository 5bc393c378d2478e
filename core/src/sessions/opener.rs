//! One opener of a store, with the transactions and locks that it holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::keeper::Keeper;
use super::reads::aggregate_args;
use super::session::Purpose;
use super::{Answers, Platform, Session, When};
use crate::error::Result;
use crate::extensible::Extensible;
use crate::ids::{LockId, TxnId};
use crate::locks::heartbeats::Owner;
use crate::operations::{AbortTxns, DescribeTable, DropTable, LockType, OneTxn, RenameTable, TableInfo};
use crate::partitions::Partitions;
use crate::records::TableName;

/// What every clone of a store's handle shares.
pub struct Opener<P> {
    platform: P,
    pub(super) keeper: Keeper,
    is_closed: AtomicBool,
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

impl<P: Platform> Opener<P> {
    pub fn new(platform: P) -> Arc<Self> {
        Arc::new(Self { platform, keeper: Keeper::default(), is_closed: AtomicBool::default() })
    }

    pub fn ops(&self) -> &P {
        &self.platform
    }

    /// A table's definition as a transaction sees it, or with none as it is now.
    pub async fn table(&self, table: &str, txn_id: Option<TxnId>) -> Result<TableInfo> {
        self.ops().table(DescribeTable { table: table.to_owned(), txn_id, ..Default::default() }).await
    }

    /// The definition that a write has to fit: the latest, with the columns that this transaction has sent.
    pub async fn table_for_write(&self, table: &str, txn_id: Option<TxnId>) -> Result<TableInfo> {
        self.ops().table(DescribeTable { table: table.to_owned(), txn_id, for_write: true, ..Default::default() }).await
    }

    /// Of the latest state, with no transaction.
    pub async fn aggregate(
        &self,
        table: &str,
        expressions: Vec<String>,
        partitions: Option<Partitions>,
    ) -> Result<Answers> {
        self.ops().plan_aggregate(aggregate_args(table, expressions, partitions, None)).await?.answers()
    }

    pub async fn rename_table(self: &Arc<Self>, name: &str, new_name: &str) -> Result<()> {
        TableName::parse(new_name)?;
        let lock_id = self.alone_with(name).await?;
        let (table, new_name) = (name.to_owned(), new_name.to_owned());
        let request = RenameTable { table, new_name, lock_id: Some(lock_id), ..Default::default() };
        self.released_by(lock_id, self.ops().rename_table(request).await).await
    }

    pub async fn drop_table(self: &Arc<Self>, name: &str) -> Result<()> {
        let lock_id = self.alone_with(name).await?;
        let request = DropTable { table: name.into(), lock_id: Some(lock_id), ..Default::default() };
        self.released_by(lock_id, self.ops().drop_table(request).await).await
    }

    async fn alone_with(self: &Arc<Self>, table: &str) -> Result<LockId> {
        self.table(table, None).await?;
        self.locked(table, LockType::Exclusive, None, Default::default()).await
    }

    /// For an operation that releases a lock if it succeeds.
    async fn released_by(&self, lock: LockId, outcome: Result<()>) -> Result<()> {
        match outcome {
            Ok(()) => self.keeper.forget(Owner::Lock(lock)),
            Err(_) => self.let_go_of_lock(lock).await,
        }
        outcome
    }

    /// It opens at its first use, or at once if it asks for a lock.
    pub async fn transaction(self: &Arc<Self>, options: TransactionOptions) -> Result<Session<P>> {
        let opens_now = options.lock.is_some() || options.partitions.is_some();
        let session = Session::new(self, options, Purpose::Write)?;
        if opens_now { session.opened_now().await } else { Ok(session) }
    }

    /// A snapshot of the past, or of the present.
    pub async fn read(self: &Arc<Self>, tables: Option<Vec<String>>, when: When) -> Result<Session<P>> {
        Session::new(self, TransactionOptions { tables, ..Default::default() }, Purpose::Read(when))?.opened_now().await
    }

    /// A way to write for a transaction that another session has opened, and will end.
    pub async fn join(self: &Arc<Self>, txn_id: TxnId) -> Result<Session<P>> {
        let snapshot = self.ops().get_snapshot(OneTxn { txn_id }).await?;
        let session = Session::new(self, TransactionOptions::default(), Purpose::Write)?;
        session.state()?.is_guest = true;
        session.note_opened(txn_id, snapshot).map(|()| session)
    }

    /// Keeps alive a transaction that an operation opened, until [`Self::stop_keeping`].
    pub(super) async fn keep_txn(self: &Arc<Self>, txn: TxnId) -> Result<()> {
        self.keep(Owner::Txn(txn));
        Ok(())
    }

    pub(super) async fn stop_keeping(&self, txn: TxnId, aborts: bool) -> Result<()> {
        let abort = AbortTxns { txn_ids: vec![txn], ..Default::default() };
        if aborts && self.ops().abort_txns(abort).await.is_err() {
            self.keeper.abandon(Owner::Txn(txn));
        } else {
            self.keeper.forget(Owner::Txn(txn));
        }
        Ok(())
    }

    /// Aborts its transactions and releases its locks. True for the first to call, who then closes the connection.
    pub async fn close(&self) -> bool {
        let is_first = !self.is_closed.swap(true, Relaxed);
        if is_first {
            // If this fails, they still end with this opener's sign of life.
            let _ = self.end_all().await;
        }
        is_first
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}
